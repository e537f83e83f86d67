// How a problem is cut into tiles, and which rows of its tile each thread takes.
// Mirrors src/cuda/solve/native/partition/tiling.rs.
#pragma once
#include "solve/common/systems.cuh"

constexpr int ROWS = Config::ROWS;     // Of each thread, except the last of a system.
constexpr bool ALONE = Config::ALONE;  // A thread takes a whole system.

// What a block holds of a system, and so what it must get from elsewhere.
enum Scope {
  WHOLE,        // All of it.
  CLUSTER,      // A partition; the other blocks of its cluster hold the rest.
  FIRST_PASS,   // A partition, which it reduces for the `solve_reduced` kernel.
  SECOND_PASS,  // A partition, whose outer unknowns that kernel has found. The `check_residual` kernel follows.
  BOTH_PASSES,  // As either of those two. The block with a system's last partition does the work of those kernels.
};
constexpr Scope SCOPE = Scope(Config::SCOPE);
constexpr bool HAS_PASSES = SCOPE != WHOLE && SCOPE != CLUSTER;

// The tile of this block, and which pass over it this is.
struct TileAssignment {
  u32 tile;
  bool is_first_pass;

  // When one launch makes both passes, the second follows `lag` tiles behind, while the cache still has the data.
  __device__ static TileAssignment of_block(u32 lag) {
    u32 block = blockIdx.x, blocks = gridDim.x;
    // A separate second pass starts where the first ended, for the same reason.
    if (SCOPE != BOTH_PASSES) return {SCOPE == SECOND_PASS ? blocks - 1 - block : block, SCOPE == FIRST_PASS};
    if (block < lag) return {block, true};
    if (block >= blocks - lag) return {block - blocks / 2, false};
    bool is_first_pass = (block - lag) % 2 == 0;
    return {(block - lag) / 2 + (is_first_pass ? lag : 0), is_first_pass};
  }
};

// An array's place in shared memory. Each element lies at the same position within a sector as in global memory:
// copies are a tenth slower if they move a vector to the other half of one.
struct Staging {
  u32 offset;       // Bytes.
  u32 pitch;        // Elements from one run to the next.
  Divisor vectors;  // In a run.
  u32 hop;          // Runs this far apart start alike within a vector. 0 for runs that are packed, and move as one.
  u32 steps;        // The most vectors in one copy.
  u32 is_aligned;   // Every run starts a vector.
  u32 is_exact;     // Every run ends one too, inside the array.
};

struct Tiling {
  Staging staging[OPERANDS];
  Divisor systems, strips;  // In a tile: its systems, and the threads of each.
  Divisor partitions;       // Tiles along a system.
  u32 last_rows;            // In the last of them.
  u32 threads, reduction_lanes, reduced_lanes, slots_per_system;
  u32 slots_offset, partial_offset, substitutions_offset;  // Bytes into shared memory.
};

// In a kernel that is fixed to one problem, the whole tiling is constant.
__device__ inline Tiling known_tiling(const Tiling& given) { return Config::FIXED ? Config::tiling<Tiling>() : given; }

__device__ inline u32 split(u32& number, const Divisor& by) {
  if constexpr (!Config::FIXED) return by.split(number);
  u32 remainder = number % by.value;
  number /= by.value;
  return remainder;
}

// What this block and this thread work on.
struct TileCoords {
  i64 first_system, first_row;
  u32 outer, partition;
  bool is_last_partition, is_first_pass;
  u64 policy;                 // For the cache, in overlapped passes.
  bool is_flanked;            // By a vector of systems, at least, on each side.
  int systems, rows, strips;  // Of the tile, less any that lie past the end.
  int system, strip;          // This thread's system in the tile, and its rank there.
  int tail;                   // The rows of a system's last thread.

  __device__ TileCoords(const Systems& all, const Tiling& tiling, const Divisor& tiles,
                        const TileAssignment& assignment)
      : is_first_pass(assignment.is_first_pass), policy(SCOPE == BOTH_PASSES ? cache_policy(!is_first_pass) : 0) {
    // Consecutive tiles are neighbours in memory, unless the partitions of a system must be worked on together.
    constexpr bool tiles_first = Config::SYSTEMS_FIRST && SCOPE != CLUSTER && SCOPE != BOTH_PASSES;
    u32 block = assignment.tile;
    u32 tile = tiles_first ? tiles.split(block) : 0;
    partition = SCOPE == WHOLE ? 0 : split(block, tiling.partitions);
    if (!tiles_first) tile = tiles.split(block);
    outer = block;
    is_last_partition = SCOPE == WHOLE || partition == tiling.partitions.value - 1;
    first_system = i64(tile) * tiling.systems.value;
    first_row = i64(partition) * (tiling.strips.value * ROWS);
    systems = tile < tiles.value - 1 ? tiling.systems.value : u32(all.inner_extent) - u32(first_system);
    is_flanked = first_system >= VECTOR_BYTES && first_system + tiling.systems.value + VECTOR_BYTES <= all.inner_extent;
    int last_rows = ALONE ? ROWS : tiling.last_rows, last_strips = (last_rows + ROWS - 1) / ROWS;
    rows = is_last_partition ? last_rows : tiling.strips.value * ROWS;
    strips = is_last_partition ? last_strips : tiling.strips.value;
    tail = last_rows - (last_strips - 1) * ROWS;

    u32 thread = threadIdx.x;
    if constexpr (ALONE) system = thread, strip = 0;
    else if constexpr (Config::SYSTEMS_FIRST) system = split(thread, tiling.systems), strip = thread;
    else strip = split(thread, tiling.strips), system = thread;
  }

  __device__ bool has_rows() const { return system < systems && strip < strips; }
  __device__ bool starts_system() const { return strip == 0 && partition == 0; }
  __device__ bool ends_partition() const { return strip == strips - 1; }
  __device__ bool ends_system() const { return ends_partition() && is_last_partition; }
  __device__ int own_rows() const { return ends_system() ? tail : ROWS; }

  // Whether a thread that has rows 0 to i - 1 lacks row i. A constant tail leaves one such test in an unrolled loop.
  __device__ bool stops_before(int i) const { return i == tail && ends_system(); }
};
