// How a problem is cut into tiles, and which rows of its tile each thread takes.
// Mirrors src/cuda/solve/native/partition/tiling.rs.
#pragma once
#include "solve/common/team.cuh"
#include "solve/partition/channels.cuh"

constexpr int ROWS = Config::ROWS;     // Of each thread, except the last of a system.
constexpr bool ALONE = Config::ALONE;  // A thread takes a whole system.

// What a block holds of a system, and so what it must get from elsewhere.
enum Scope {
  WHOLE,        // All of it.
  CLUSTER,      // A partition; the other blocks of its cluster hold the rest.
  FIRST_PASS,   // A partition, which it finishes from its neighbours if it can.
  SECOND_PASS,  // A partition that the first pass left, whose outer unknowns the `solve_reduced` kernel has found.
  OVERLAPPED,   // As either of those two, in one launch.
  SWEEPS,       // Each partition in turn, forwards and then backwards. Only blocks take this.
};
constexpr Scope SCOPE = Scope(Config::SCOPE);
constexpr bool HAS_PASSES = SCOPE != WHOLE && SCOPE != CLUSTER;

// For a variable that only some threads set. In a loop over tiles, it would otherwise hold its registers from one tile
// to the next.
template <class T> __device__ void forget(T& variable) {
  if constexpr (SCOPE == SECOND_PASS) memset(&variable, 0, sizeof(T));
}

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
  Divisor abreast;          // Consecutive threads take this many systems, before the next strip of the same ones.
  Divisor partitions;       // Tiles along a system.
  u32 last_rows;            // In the last of them.
  u32 threads, reduction_lanes, reduced_lanes, slots_per_system;
  // Bytes into shared memory, which starts with the slots.
  u32 partial_offset, table_offset, outcomes_offset, ends_offset;
};

// In a kernel that is fixed to one problem the tiling is constant, but for what the host leaves open so that
// neighbouring batch sizes share the kernel.
__device__ inline Tiling known_tiling(const Tiling& given) {
  if constexpr (!Config::FIXED) return given;
  Tiling tiling = Config::tiling<Tiling>();
  auto fill = [](u32& word, u32 value) { word = word == Config::LEFT_OPEN ? value : word; };
#pragma unroll
  for (int k = 0; k < OPERANDS; k++) {
    fill(tiling.staging[k].offset, given.staging[k].offset);
    fill(tiling.staging[k].pitch, given.staging[Config::ALIKE[k]].pitch);
  }
  return tiling;
}

__device__ inline u32 split(u32& number, const Divisor& by) {
  if constexpr (!Config::FIXED) return by.split(number);
  u32 remainder = number % by.value;
  number /= by.value;
  return remainder;
}

// The order of the tiles. A column is all the partitions of the same systems. Tiles go down a band of columns at a
// time, so that those which share sectors, and those which share seams, are on the chip together.
struct TileOrder {
  Divisor across;     // Columns along the inner batch axis.
  Divisor band;       // Columns in a band.
  u32 banded, tiles;  // The tiles in whole bands, and all. The rest make one narrower band.
  Divisor last_band;
};

// What this block and this thread work on.
struct TileCoords {
  i64 first_bundle, first_row;
  u32 column, outer, partition;
  bool is_last_partition, is_first_pass;
  u64 policy;                          // For the cache, in overlapped passes.
  bool is_flanked;                     // By a vector of systems, at least, on each side.
  int bundles, systems, rows, strips;  // Of the tile, less any that lie past the end.
  int system, strip;                   // This thread's system in the tile, and its rank there.
  int tail;                            // The rows of a system's last thread.
  // With ranges: the system's rows, counted from this thread's first. They may begin or end far outside the tile.
  int from = 0, to = 0;
  i64 origin = 0, stop = 0;
  bool is_empty = false, is_in_bounds = true;

  __device__ TileCoords(const Systems& all, const Tiling& tiling, const TileOrder& order, u32 number,
                        bool is_first_pass)
      : column(number),
        partition(0),
        is_first_pass(is_first_pass),
        policy(SCOPE == OVERLAPPED ? cache_policy(!is_first_pass) : 0) {
    if constexpr (SCOPE == CLUSTER || SCOPE == SWEEPS) {
      partition = split(column, tiling.partitions);
    } else if constexpr (HAS_PASSES) {
      bool is_banded = number < order.banded;
      u32 start = is_banded ? 0 : order.banded, band = number - start;
      u32 within = (is_banded ? order.band : order.last_band).split(band);
      partition = split(band, tiling.partitions);
      split(start, tiling.partitions);
      column = start + band * order.band.value + within;
    }
    outer = column;
    u32 tile = order.across.split(outer), width = tiling.systems.value / CHANNELS;
    is_last_partition = SCOPE == WHOLE || partition == tiling.partitions.value - 1;
    first_bundle = i64(tile) * width;
    first_row = i64(partition) * (tiling.strips.value * ROWS);
    bundles = tile < order.across.value - 1 ? width : u32(all.inner_extent) - u32(first_bundle);
    systems = bundles * CHANNELS;
    is_flanked = first_bundle >= VECTOR_BYTES && first_bundle + width + VECTOR_BYTES <= all.inner_extent;
    int last_rows = ALONE ? ROWS : tiling.last_rows, last_strips = (last_rows + ROWS - 1) / ROWS;
    rows = is_last_partition ? last_rows : tiling.strips.value * ROWS;
    strips = is_last_partition ? last_strips : tiling.strips.value;
    tail = last_rows - (last_strips - 1) * ROWS;

    u32 thread = Team<TEAM>::rank();
    if constexpr (ALONE || SCOPE == SWEEPS) {
      system = thread, strip = 0;
    } else if constexpr (Config::INTERLEAVED) {
      system = split(thread, tiling.systems), strip = thread;
    } else {
      u32 lane = split(thread, tiling.abreast);
      strip = split(thread, tiling.strips), system = thread * tiling.abreast.value + lane;
    }
  }

  // It reads global memory, so it must wait for the previous kernel.
  __device__ void load_range(const Systems& all) {
    if (!IS_RANGED || !has_rows()) return;
    Offsets offsets(all, first_bundle + bundle(), outer);
    auto offset_of = [&](Operand k) {
      return offsets.of[k] + (CHANNELS > 1 ? channel() * channel_axis(all).strides[k] : 0);
    };
    Range range(all, offset_of(START), offset_of(STOP));
    constexpr i64 FARTHEST_BACK = IS_PENTADIAGONAL ? -2 : -1;
    auto relative = [&](i64 row) { return int(max(min(row - first_row, i64(1) << 30), FARTHEST_BACK)) - strip * ROWS; };
    from = relative(range.from), to = relative(range.to);
    origin = range.origin, stop = range.to, is_empty = range.rows() == 0, is_in_bounds = range.is_valid;
  }

  // In an order whose bands are all whole.
  __device__ u32 number_in_bands(const Tiling& tiling, const Divisor& band) const {
    u32 bands_before = column, within = band.split(bands_before);
    return (bands_before * tiling.partitions.value + partition) * band.value + within;
  }

  __device__ int bundle() const { return u32(system) / CHANNELS; }
  __device__ int channel() const { return u32(system) % CHANNELS; }
  __device__ bool has_rows() const { return system < systems && strip < strips; }
  __device__ bool starts_system() const { return strip == 0 && partition == 0; }
  __device__ bool ends_partition() const { return strip == strips - 1; }
  __device__ bool ends_system() const { return ends_partition() && is_last_partition; }
  __device__ int own_rows() const { return ends_system() ? tail : ROWS; }

  // Whether a row of the tile, counted from this thread's first, is one of the system's.
  __device__ bool is_in_range(int i) const { return !IS_RANGED || (i >= from && i < to); }
  __device__ bool is_idle() const { return IS_RANGED && (from >= own_rows() || to <= 0 || from == to); }

  // Whether a thread that has rows 0 to i - 1 lacks row i. A constant tail leaves one such test in an unrolled loop.
  __device__ bool stops_before(int i) const { return i == tail && ends_system(); }
};
