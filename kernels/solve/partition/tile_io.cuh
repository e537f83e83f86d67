// How a tile gets to its threads and back, in any layout, type and alignment.
// Mirrors src/cuda/solve/native/partition/staging.rs.
#pragma once
#include "solve/partition/tile_coords.cuh"

// Runs are contiguous in global memory, and go through shared memory in whole vectors. A constant is the same in
// every row of a system. Systems that have their own ranges or buffers bring their elements to shared memory one by
// one, and the last algorithm knows that those are neighbours.
enum LoadAlgorithm { DIRECT, CONSTANT, RUNS_OF_ROWS, RUNS_OF_BUNDLES, RUNS_OF_SYSTEMS, ELEMENTS, ELEMENTS_OF_ROWS };
template <Operand K> constexpr LoadAlgorithm ALGORITHM = LoadAlgorithm(Config::ALGORITHMS[K]);

// The first operand that has the same strides. Taking them from there lets the compiler share their arithmetic.
template <Operand K> constexpr Operand ALIKE = Operand(Config::ALIKE[K]);

// An array's runs in this tile, in bytes. Runs that are packed count as one.
struct Runs {
  char* global;
  i64 stride;
  u32 shared, pitch;
  int count, bytes;
};

// Vectors at equal steps in global and in shared memory. It ends once it has gone `length`, in steps of `pace`.
struct CopyCursor {
  char* global;
  i64 global_step;
  int shared, shared_step;
  int length, pace, gone = 0;

  __device__ bool goes_on() const { return gone < length; }
  __device__ char* in_shared() const { return dynamic_shared() + shared; }
  __device__ void advance() { global += global_step, shared += shared_step, gone += pace; }
};

// Fetches what lies inside the array. Only tiles at the array's two ends come here.
template <class Entry> __device__ __noinline__ void fetch_clipped(CopyCursor cursor, u64 begin, u64 end) {
#pragma unroll 1
  for (; cursor.goes_on(); cursor.advance()) {
    u64 address = u64(cursor.global);
    if (address >= begin && address + VECTOR_BYTES <= end) {
      copy_vector_async(cursor.in_shared(), cursor.global);
      continue;
    }
#pragma unroll
    for (int at = 0; at < VECTOR_BYTES; at += sizeof(Entry))
      if (address + at >= begin && address + at < end)
        *(Entry*)(cursor.in_shared() + at) = *(Entry*)(cursor.global + at);
  }
}

// Leaves out a line at the start of a run that the tile before it has too. Each of `lanes` threads takes some runs or,
// if there are few, some lines of each.
__device__ inline void prefetch_runs(const Runs& all, int lane, int lanes) {
  bool takes_runs = all.count * LINE > all.bytes;
  int first = takes_runs ? lane : 0, step = takes_runs ? lanes : 1;
#pragma unroll 1
  for (int at = all.bytes - 1 - (lane - first) * LINE; at >= 0; at -= (takes_runs ? 1 : lanes) * LINE) {
    char* address = all.global + first * all.stride + at;
#pragma unroll 4
    for (int run = first; run < all.count; run += step, address += step * all.stride) prefetch_line(address);
  }
}

// One array's part of the tile. `at(i)` is row i of this thread.
template <Operand K> struct OperandTile {
  using Entry = Stored<K>;
  static constexpr int SIZE = sizeof(Entry), PER_VECTOR = VECTOR_BYTES / SIZE;
  static constexpr bool ALONG_ROWS = ALGORITHM<K> == RUNS_OF_ROWS || ALGORITHM<K> == RUNS_OF_BUNDLES,
                        IN_RUNS = ALONG_ROWS || ALGORITHM<K> == RUNS_OF_SYSTEMS,
                        BY_ELEMENTS = ALGORITHM<K> == ELEMENTS || ALGORITHM<K> == ELEMENTS_OF_ROWS,
                        STAGED = IN_RUNS || BY_ELEMENTS;
  // Elements, in a run along rows.
  static constexpr int PER_ROW =
      ALGORITHM<K> == RUNS_OF_BUNDLES ? CHANNELS * EQUATIONS * (Role<K>::IS_MATRIX ? BLOCK : 1) : 1;

  const Systems& systems;
  const Array &array, &alike;
  const OuterAxis& channels;
  const Tiling& tiling;
  const TileCoords& coords;
  i64 offset;   // Of row 0 of the tile's first system.
  Entry* tile;  // Its first element in global memory.
  Entry* staged;

  __device__ OperandTile(const Systems& systems, const Tiling& tiling, const TileCoords& coords, const Offsets& offsets)
      : systems(systems),
        array(systems.arrays[K]),
        alike(systems.arrays[ALIKE<K>]),
        channels(channel_axis(systems)),
        tiling(tiling),
        coords(coords),
        offset(offsets.of[ALIKE<K>]) {
    tile = address_of<K>(systems, offset + coords.first_row * row_stride());
    int row = coords.strip * ROWS;
    int index = ALONG_ROWS ? coords.bundle() * staging().pitch + row * PER_ROW + (PER_ROW > 1 ? coords.channel() : 0)
                           : row * staging().pitch + coords.bundle();
    if constexpr (BY_ELEMENTS)
      index = row * staged_step() + coords.system * (Config::INTERLEAVED ? 1 : staging().pitch);
    staged = (Entry*)(dynamic_shared() + shared_start()) + index;
  }

  __device__ const Staging& staging() const { return tiling.staging[K]; }
  __device__ i64 row_stride() const {
    return ALONG_ROWS || ALGORITHM<K> == ELEMENTS_OF_ROWS ? PER_ROW : ALGORITHM<K> == CONSTANT ? 0 : alike.row_stride;
  }
  __device__ int staged_step() const {
    return ALONG_ROWS || (BY_ELEMENTS && !Config::INTERLEAVED) ? PER_ROW : staging().pitch;
  }
  __device__ i64 from_first_system() const {
    return coords.bundle() * alike.system_stride + coords.channel() * channels.strides[ALIKE<K>] +
           side_offset(systems, K, coords.channel()) + (is_packed(K) ? coords.origin * row_stride() : 0);
  }
  __device__ i64 system_offset() const { return offset + from_first_system(); }
  __device__ int lead(u32 address) const { return staging().is_aligned ? 0 : address % VECTOR_BYTES; }
  __device__ u32 shared_start() const {
    if constexpr (BY_ELEMENTS) return staging().offset;
    return staging().offset + (u64(tile) & (SECTOR - (staging().is_aligned ? VECTOR_BYTES : 1)));
  }

  __device__ Entry* global() const { return tile + from_first_system() + coords.strip * ROWS * row_stride(); }

  // The same, where a thread's elements are those of another of its equations. It cannot be fetched or flushed.
  __device__ OperandTile of_equation(int h) const {
    OperandTile shifted = *this;
    shifted.tile += h * TEAM * channels.strides[ALIKE<K>], shifted.staged += h * TEAM;
    return shifted;
  }

  __device__ Loaded<K> at(int i) const {
    if constexpr (STAGED) return loaded<K>(staged[i * staged_step()]);
    else return loaded<K>(global()[i * row_stride()]);
  }

  // A row of the system that may lie in another tile or, if it is periodic, beyond an end.
  __device__ Loaded<K> anywhere(int i) const {
    int in_tile = coords.strip * ROWS + i;
    if constexpr (SCOPE == WHOLE)
      return at(ENDS == OPEN ? i : in_tile < 0 ? i + coords.rows : in_tile >= coords.rows ? i - coords.rows : i);
    i64 row = coords.first_row + in_tile, turn = ENDS == OPEN       ? 0
                                                 : row < 0          ? systems.n
                                                 : row >= systems.n ? -systems.n
                                                                    : 0;
    const Entry* far = global() + (i + turn) * row_stride();
    // Choosing the address takes no branch, so the compiler can share the load between rows.
    return loaded<K>(*(STAGED && u32(in_tile) < u32(coords.rows) ? staged + i * staged_step() : far));
  }

  // Shares a system's rows in the tile among its threads, so that neighbouring threads take neighbouring elements.
  // `visit` gets rows counted from the thread's first. The corners are left out.
  template <class Visit> __device__ void for_each_element(Visit visit) const {
    if (!coords.has_rows()) return;
    int row = Config::INTERLEAVED ? 0 : coords.strip * (1 - ROWS), step = Config::INTERLEAVED ? 1 : coords.strips;
    int end = coords.rows - coords.strip * ROWS;
    if (IS_RANGED) end = min(end, coords.to - LAST_CORNERS<K>);
    Entry* place = global() + row * row_stride();
#pragma unroll(BY_ELEMENTS ? ROWS : 8)
    for (int k = 0; k < ROWS; k++, row += step, place += step * row_stride())
      if (row < end && (!IS_RANGED || row >= coords.from + FIRST_CORNERS<K>)) visit(row, place);
  }

  // The row before this thread's first, which for the first thread lies outside the tile.
  __device__ Loaded<K> before_tile() const { return loaded<K>(global()[-row_stride()]); }

  __device__ Runs runs(int skip_first = 0, int skip_last = 0) const {
    Runs runs{(char*)tile,
              SIZE * (ALONG_ROWS ? alike.system_stride : alike.row_stride),
              shared_start(),
              staging().pitch * SIZE,
              (ALONG_ROWS ? coords.bundles : coords.rows) - skip_first - skip_last,
              SIZE * (ALONG_ROWS ? coords.rows * PER_ROW : coords.bundles)};
    if (skip_first) runs.global += skip_first * runs.stride, runs.shared += skip_first * runs.pitch;
    if (staging().hop == 0 && (ALONG_ROWS || runs.count > 0))
      runs.bytes += (runs.count - 1) * runs.pitch, runs.count = 1;
    return runs;
  }

  // Where the rows that are never read are whole runs, they are left out.
  __device__ Runs runs_to_read() const {
    return runs(!ALONG_ROWS && coords.partition == 0 ? FIRST_CORNERS<K> : 0,
                !ALONG_ROWS && coords.is_last_partition ? LAST_CORNERS<K> : 0);
  }

  // Shares out the vectors that the runs touch, or with `INNER` just those that they fill.
  template <bool INNER, class Visit> __device__ void for_each_cursor(const Runs& runs, Visit visit) const {
    const Staging& staging = this->staging();
    if (staging.hop == 0) {
      int step = tiling.threads * VECTOR_BYTES, lead = this->lead(runs.shared);
      int at = threadIdx.x * VECTOR_BYTES - lead + (INNER && lead ? VECTOR_BYTES : 0);
      int length = runs.count > 0 ? runs.bytes - (INNER ? VECTOR_BYTES - 1 : 0) - at : 0;
      visit(CopyCursor{runs.global + at, step, int(runs.shared) + at, step, length, step});
      return;
    }
    u32 items = staging.hop * staging.vectors.value;
#pragma unroll 1
    for (u32 first = 0; first < items; first += tiling.threads) {
      u32 run = first + threadIdx.x, vector = split(run, staging.vectors);
      int shared = runs.shared + run * runs.pitch, at = vector * VECTOR_BYTES - lead(shared);
      bool is_wanted = run < staging.hop && (INNER ? at >= 0 && at + VECTOR_BYTES <= runs.bytes : at < runs.bytes);
      visit(CopyCursor{runs.global + run * runs.stride + at, staging.hop * runs.stride, shared + at,
                       int(staging.hop * runs.pitch), is_wanted ? runs.count - int(run) : 0, int(staging.hop)});
    }
  }

  // Whether it is plain, without looking at addresses, that every vector of the tile lies inside the array.
  __device__ bool is_plainly_inside() const {
    return !IN_RUNS || staging().is_exact || (!ALONG_ROWS && coords.is_flanked);
  }

  // Between overlapped passes the cache is precious, so whatever will not be read again is the first to leave it.
  __device__ void copy_vector(const CopyCursor& cursor) const {
    if constexpr (SCOPE != OVERLAPPED) copy_vector_async<!ALONG_ROWS>(cursor.in_shared(), cursor.global);
    else copy_vector_async<!ALONG_ROWS>(cursor.in_shared(), cursor.global, coords.policy);
  }
  template <class T> __device__ static void put(T* global, T value) {
    if constexpr (SCOPE != OVERLAPPED) *global = value;
    else store_streaming(global, value);
  }

  // Starts the copy to shared memory. Runs come in whole vectors, neighbours and all.
  __device__ void fetch(bool is_known_inside) const {
    if constexpr (BY_ELEMENTS) {
      for_each_element([&](int row, Entry* place) { copy_element_async(staged + row * staged_step(), place); });
    } else if constexpr (IN_RUNS) {
      Runs all = runs_to_read();
      u64 first = u64(all.global), end = first + (all.count - 1) * all.stride + all.bytes;
      bool is_inside = is_known_inside || staging().is_exact ||
                       (all.stride >= 0 && first / VECTOR_BYTES * VECTOR_BYTES >= array.begin &&
                        end <= array.end / VECTOR_BYTES * VECTOR_BYTES);
      for_each_cursor<false>(all, [&](CopyCursor cursor) {
        if (!is_inside) return fetch_clipped<Entry>(cursor, array.begin, array.end);
#pragma unroll UNROLL
        for (u32 step = 0; step < staging().steps; step++, cursor.advance())
          if (cursor.goes_on()) copy_vector(cursor);
      });
    }
  }

  // Brings the tile to the L2 cache. Rows outside a range are not wanted there.
  __device__ void prefetch(int lane, int lanes) const {
    if constexpr (IN_RUNS) {
      prefetch_runs(runs_to_read(), lane, lanes);
    } else if constexpr (BY_ELEMENTS && !IS_RANGED && Config::INTERLEAVED) {
#pragma unroll 1
      for (int side = 0; side < CHANNELS && alike.system_stride == 1; side++) {
        char* first = (char*)(tile + side_offset(systems, K, side));
        prefetch_runs({first, SIZE * alike.row_stride, 0, 0, coords.rows, SIZE * coords.bundles}, lane, lanes);
      }
    }
  }

  __device__ void stage(const Value (&values)[ROWS]) const {
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      if (coords.stops_before(i)) break;
      staged[i * staged_step()] = convert<Entry>(values[i]);
    }
  }

  // Copies what was staged to global memory, and not a byte more.
  __device__ void flush() const {
    if constexpr (BY_ELEMENTS)
      return for_each_element([&](int row, Entry* place) { put(place, staged[row * staged_step()]); });
    Runs all = runs();
    for_each_cursor<true>(all, [&](CopyCursor cursor) {
#pragma unroll UNROLL
      for (u32 step = 0; step < staging().steps; step++, cursor.advance())
        if (cursor.goes_on()) put((uint4*)cursor.global, *(uint4*)cursor.in_shared());
    });
    if (staging().is_exact) return;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < all.count * 2 * PER_VECTOR; item += tiling.threads) {
      u32 run = item / (2 * PER_VECTOR), shared = all.shared + run * all.pitch;
      int head = min(int(-shared % VECTOR_BYTES), all.bytes), at = item % PER_VECTOR * SIZE;
      bool in_head = item / PER_VECTOR % 2 == 0;
      if (!in_head) at += head + (all.bytes - head) / VECTOR_BYTES * VECTOR_BYTES;
      if (at < (in_head ? head : all.bytes))
        *(Entry*)(all.global + run * all.stride + at) = *(Entry*)(dynamic_shared() + shared + at);
    }
  }

  __device__ void store(const Value (&values)[ROWS]) const {
    Entry* to = global();
#pragma unroll
    for (int i = 0; i < ROWS; i++, to += row_stride()) {
      if (coords.stops_before(i)) break;
      if (coords.is_in_range(i)) put(to, convert<Entry>(values[i]));
    }
  }
};
