// A block's tile of systems and rows, and how it gets there and back in any layout, type and alignment.
// Mirrors src/cuda/solve/native/tiling.rs.
#pragma once
#include "solve/systems.cuh"

constexpr int ROWS = Config::ROWS;    // The most that a thread takes.
constexpr bool ALONE = Config::ALONE;  // A thread takes a whole system, of exactly `ROWS` rows.
constexpr int CHUNK = 16;              // Bytes in the widest access.

// What a block holds of a system, and so what it must get from elsewhere.
enum Scope {
  WHOLE,        // All of it.
  CLUSTER,      // A piece; the other blocks of its cluster hold the rest.
  FIRST_PASS,   // A piece, which it reduces to a segment for the `couple` kernel.
  SECOND_PASS,  // A piece, whose outer unknowns that kernel has found. The `judge` kernel follows.
};
constexpr Scope SCOPE = Scope(Config::SCOPE);
constexpr bool ONE_PIECE = SCOPE == WHOLE;

// How an array reaches the threads. Runs are contiguous, and go through shared memory in whole chunks.
enum Route { DIRECT, CONSTANT, RUNS_OF_ROWS, RUNS_OF_SYSTEMS };
template <Operand K> constexpr Route ROUTE = Route(Config::ROUTES >> 2 * K & 3);

// An array's place in shared memory. Each element lies at the same position within a chunk as in global memory.
struct Staging {
  u32 offset;      // Bytes.
  u32 pitch;       // Elements from one run to the next.
  Divisor chunks;  // In a run.
  u32 hop;         // Runs this far apart start alike within a chunk. 0 for runs that are packed, and move as one.
};

struct Tiling {
  Staging staging[OPERANDS];
  Divisor systems, parts;  // In a tile: its systems, and the threads of each.
  Divisor tiles, pieces;   // Tiles along the inner batch axis, and along a system.
};

// What this block and this thread work on.
struct Place {
  i64 first_system, first_row;
  u32 outer, piece;
  bool is_last_piece;
  int systems, rows, parts;  // Of the tile, less any that lie past the end.
  int system, part, count;   // This thread's system, its rank there and its rows, which may be none.

  __device__ Place(const Systems& all, const Tiling& tiling, u32 block, bool tiles_first) {
    u32 tile = tiles_first ? tiling.tiles.split(block) : 0;
    piece = ONE_PIECE ? 0 : tiling.pieces.split(block);
    is_last_piece = ONE_PIECE || piece == tiling.pieces.value - 1;
    if (!tiles_first) tile = tiling.tiles.split(block);
    outer = block;
    first_system = i64(tile) * tiling.systems.value;
    first_row = i64(piece) * (tiling.parts.value * ROWS);
    systems = int(min(i64(tiling.systems.value), all.inner_extent - first_system));
    rows = ALONE ? ROWS : ONE_PIECE ? int(all.n) : int(min(i64(tiling.parts.value * ROWS), all.n - first_row));
    parts = (rows + ROWS - 1) / ROWS;

    u32 thread = threadIdx.x;
    if constexpr (ALONE) system = thread, part = 0;
    else if constexpr (Config::SYSTEMS_FIRST) system = tiling.systems.split(thread), part = thread;
    else part = tiling.parts.split(thread), system = thread;
    count = system < systems && part < parts ? min(ROWS, rows - part * ROWS) : 0;
  }

  // As `count` for a thread that has rows, but known to the compiler where it can be.
  __device__ int own_rows() const { return ALONE ? ROWS : count; }
  __device__ bool starts_system() const { return part == 0 && piece == 0; }
  __device__ bool ends_piece() const { return part == parts - 1; }
  __device__ bool ends_system() const { return ends_piece() && is_last_piece; }
};

// Chunks at equal steps in global and in shared memory. Of each, bytes `from` to `to` are wanted.
struct ChunkWalk {
  char *global, *shared;
  i64 global_step;
  u32 shared_step;
  int from, to;

  __device__ void advance() { global += global_step, shared += shared_step; }
};

// The parts of each chunk that lie inside the array. Only tiles at the array's two ends come here.
template <class Entry> __device__ __noinline__ void fetch_clipped(ChunkWalk walk, const char* stop, u64 begin, u64 end) {
  for (; walk.shared < stop; walk.advance()) {
    u64 address = u64(walk.global);
    if (address >= begin && address + CHUNK <= end) {
      copy_chunk_async(walk.shared, walk.global);
      continue;
    }
#pragma unroll
    for (int at = 0; at < CHUNK; at += sizeof(Entry))
      if (address + at >= begin && address + at < end) *(Entry*)(walk.shared + at) = *(Entry*)(walk.global + at);
  }
}

// One array's part of the tile. `at(i)` is row i of this thread.
template <Operand K> struct Column {
  using Entry = Stored<K>;
  static constexpr int SIZE = sizeof(Entry);
  static constexpr bool ALONG_ROWS = ROUTE<K> == RUNS_OF_ROWS, STAGED = ALONG_ROWS || ROUTE<K> == RUNS_OF_SYSTEMS;

  const Array& array;
  const Staging& staging;
  const Place& place;
  i64 offset;  // Of row 0 of the tile's first system.
  Entry* tile;
  Entry* staged;

  __device__ Column(const Systems& systems, const Tiling& tiling, const Place& place, const Offsets& offsets)
      : array(systems.arrays[K]), staging(tiling.staging[K]), place(place), offset(offsets.of[K]) {
    tile = address_of<K>(systems, offset + place.first_row * row_stride());
    int row = place.part * ROWS;
    int index = ALONG_ROWS ? place.system * staging.pitch + row : row * staging.pitch + place.system;
    staged = (Entry*)(dynamic_shared() + shared_start()) + index;
  }

  __device__ i64 row_stride() const { return ALONG_ROWS ? 1 : ROUTE<K> == CONSTANT ? 0 : array.row_stride; }
  __device__ i64 system_offset() const { return offset + place.system * array.system_stride; }
  __device__ u32 shared_start() const { return staging.offset + u32(u64(tile) % CHUNK); }

  __device__ Entry* global(int i) const {
    if constexpr (ROUTE<K> == CONSTANT) return tile;
    else return tile + place.system * array.system_stride + (place.part * ROWS + i) * row_stride();
  }

  __device__ Loaded<K> at(int i) const {
    if constexpr (STAGED) return loaded<K>(staged[ALONG_ROWS ? i : i * int(staging.pitch)]);
    else if constexpr (ROUTE<K> == CONSTANT) return loaded<K>(*tile);
    else return loaded<K>(global(0)[i * row_stride()]);
  }

  // The row before this thread's first, which for the first thread lies outside the tile.
  __device__ Loaded<K> before() const { return place.part > 0 ? at(-1) : loaded<K>(*global(-1)); }

  // In bytes. Runs that are packed count as one.
  struct Runs {
    char* global;
    u32 shared, pitch;
    i64 stride;
    int count, bytes;
  };

  __device__ Runs runs(int skip_first = 0, int skip_last = 0) const {
    Runs runs{(char*)tile, shared_start(), staging.pitch * SIZE, SIZE * (ALONG_ROWS ? array.system_stride : array.row_stride),
              (ALONG_ROWS ? place.systems : place.rows) - skip_first - skip_last, SIZE * (ALONG_ROWS ? place.rows : place.systems)};
    if (skip_first) runs.global += runs.stride, runs.shared += runs.pitch;
    if (staging.hop == 0 && runs.count > 0) runs.bytes += (runs.count - 1) * runs.pitch, runs.count = 1;
    return runs;
  }

  // Shares out the chunks that the runs touch. `visit` gets a walk, and the shared address at which it stops.
  template <class Visit> __device__ void for_each_walk(const Runs& runs, Visit visit) const {
    auto start = [&](u32 run, int at, i64 global_step, u32 shared_step) {
      u32 shared = runs.shared + run * runs.pitch;
      int from = int(shared % CHUNK) - at;
      return ChunkWalk{runs.global + run * runs.stride - from, dynamic_shared() + (shared - from), global_step, shared_step,
                       from, from + runs.bytes};
    };
    if (staging.hop == 0) {
      u32 step = blockDim.x * CHUNK;
      if (runs.count > 0) visit(start(0, threadIdx.x * CHUNK, step, step), dynamic_shared() + runs.shared + runs.bytes, true);
      return;
    }
#pragma unroll 1
    for (u32 item = threadIdx.x; item < staging.hop * staging.chunks.value; item += blockDim.x) {
      u32 run = item, chunk = staging.chunks.split(run);
      ChunkWalk walk = start(run, chunk * CHUNK, staging.hop * runs.stride, staging.hop * runs.pitch);
      if (walk.to > 0) visit(walk, walk.shared + (runs.count - int(run)) * int(runs.pitch), false);
    }
  }

  // Starts the copy to shared memory. It takes whole chunks, neighbours and all.
  __device__ void fetch() const {
    if constexpr (STAGED) {
      // Where the rows that are never read are whole runs, they are left out.
      Runs all = runs(!ALONG_ROWS && K == LOWER && place.piece == 0, !ALONG_ROWS && K == UPPER && place.is_last_piece);
      u64 first = u64(all.global), last = first + (all.count - 1) * all.stride;
      bool is_inside = all.stride >= 0 && first / CHUNK * CHUNK >= array.begin && last + all.bytes <= array.end / CHUNK * CHUNK;
      for_each_walk(all, [&](ChunkWalk walk, const char* stop, bool) {
        if (!is_inside) return fetch_clipped<Entry>(walk, stop, array.begin, array.end);
#pragma unroll 4
        for (; walk.shared < stop; walk.advance()) copy_chunk_async(walk.shared, walk.global);
      });
    }
  }

  __device__ void stage(const Value (&values)[ROWS]) const {
#pragma unroll
    for (int i = 0; i < ROWS; i++)
      if (i < place.count) staged[i] = convert<Entry>(values[i]);
  }

  // Copies what was staged to global memory, and not a byte more.
  __device__ void flush() const {
    for_each_walk(runs(), [&](ChunkWalk walk, const char* stop, bool along_run) {
#pragma unroll 1
      for (; walk.shared < stop; walk.advance()) {
        if (walk.from <= 0 && walk.to >= CHUNK) {
          *(uint4*)walk.global = *(uint4*)walk.shared;
        } else {
#pragma unroll
          for (int at = 0; at < CHUNK; at += SIZE)
            if (at >= walk.from && at < walk.to) *(Entry*)(walk.global + at) = *(Entry*)(walk.shared + at);
        }
        if (along_run) walk.from -= walk.shared_step, walk.to -= walk.shared_step;
      }
    });
  }

  __device__ void store(const Value (&values)[ROWS]) const {
    Entry* to = global(0);
#pragma unroll
    for (int i = 0; i < ROWS; i++, to += row_stride())
      if (i < place.count) *to = convert<Entry>(values[i]);
  }
};
