// A block's tile of systems and rows, and how it gets there and back in any layout, type and alignment.
// Mirrors src/cuda/solve/native/tiling.rs.
#pragma once
#include "solve/systems.cuh"

constexpr int ROWS = Config::ROWS;    // The most that a thread takes.
constexpr bool ALONE = Config::ALONE;  // A thread takes a whole system, of exactly `ROWS` rows.
constexpr int CHUNK = 16;              // Bytes in the widest access.

// How an array reaches the threads. Runs are contiguous, and go through shared memory in whole chunks.
enum Route { DIRECT, CONSTANT, RUNS_OF_ROWS, RUNS_OF_SYSTEMS };
template <Operand K> constexpr Route ROUTE = Route(Config::ROUTES >> 2 * K & 3);

// An array's place in shared memory. Each element lies at the same position within a chunk as in global memory.
struct Staging {
  u32 offset;      // Bytes.
  u32 pitch;       // Elements from one run to the next.
  Divisor chunks;  // In a run; 1 stands for runs that are packed as in global memory, and move as one.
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
  int systems, rows, parts;  // Of the tile, less any that lie past the end.
  int system, part, count;   // This thread's system, its rank there and its rows, which may be none.

  __device__ Place(const Systems& all, const Tiling& tiling, u32 block, bool tiles_first) {
    u32 tile = tiles_first ? tiling.tiles.split(block) : 0;
    piece = ALONE ? 0 : tiling.pieces.split(block);
    if (!tiles_first) tile = tiling.tiles.split(block);
    outer = block;
    first_system = i64(tile) * tiling.systems.value;
    first_row = i64(piece) * (tiling.parts.value * ROWS);
    systems = int(min(i64(tiling.systems.value), all.inner_extent - first_system));
    rows = ALONE ? ROWS : int(min(i64(tiling.parts.value * ROWS), all.n - first_row));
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
  __device__ bool ends_system(const Systems& all) const { return ALONE || (ends_piece() && first_row + rows == all.n); }
};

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

  // Shares out the chunks that the runs touch. `visit` gets a chunk's two addresses, and the range of its bytes
  // that belongs to the run, which can reach past either end.
  template <class Visit> __device__ void for_each_chunk(Visit visit) const {
    int runs = ALONG_ROWS ? place.systems : place.rows, bytes = SIZE * (ALONG_ROWS ? place.rows : place.systems);
    u32 pitch = staging.pitch * SIZE;
    auto visit_in_run = [&](char* global_run, u32 shared_run, int at) {
      int lead = shared_run % CHUNK;
      if (at < lead + bytes) visit(global_run + (at - lead), dynamic_shared() + (shared_run + at - lead), lead - at, lead + bytes - at);
    };
    if (staging.chunks.value == 1) {
      bytes += (runs - 1) * pitch;
#pragma unroll 1
      for (int at = threadIdx.x * CHUNK; at < bytes + CHUNK; at += blockDim.x * CHUNK) visit_in_run((char*)tile, shared_start(), at);
    } else {
      i64 stride = SIZE * (ALONG_ROWS ? array.system_stride : array.row_stride);
#pragma unroll 1
      for (u32 item = threadIdx.x; item < runs * staging.chunks.value; item += blockDim.x) {
        u32 run = item, chunk = staging.chunks.split(run);
        visit_in_run((char*)tile + run * stride, shared_start() + run * pitch, chunk * CHUNK);
      }
    }
  }

  // Starts the copy to shared memory. It takes whole chunks, neighbours and all, except at the array's two ends.
  __device__ void fetch() const {
    if constexpr (STAGED) {
      for_each_chunk([&](char* global, char* shared, int, int) {
        if (u64(global) >= array.begin && u64(global) <= array.end - CHUNK) return copy_chunk_async(shared, global);
#pragma unroll 1
        for (int at = 0; at < CHUNK; at += SIZE)
          if (u64(global + at) >= array.begin && u64(global + at) < array.end) *(Entry*)(shared + at) = *(Entry*)(global + at);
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
    for_each_chunk([&](char* global, char* shared, int from, int to) {
      if (from <= 0 && to >= CHUNK) return void(*(uint4*)global = *(uint4*)shared);
#pragma unroll 1
      for (int at = max(from, 0); at < min(to, CHUNK); at += SIZE) *(Entry*)(global + at) = *(Entry*)(shared + at);
    });
  }

  __device__ void store(const Value (&values)[ROWS]) const {
    Entry* to = global(0);
#pragma unroll
    for (int i = 0; i < ROWS; i++, to += row_stride())
      if (i < place.count) *to = convert<Entry>(values[i]);
  }
};
