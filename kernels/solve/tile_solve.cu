// Solves a tile of systems on the chip: load, eliminate, couple, substitute, check, store.
#include "solve/block.cuh"

constexpr bool CHECKS = Config::CHECKS;
constexpr bool GIVEN = Config::GIVEN;  // The answers are another solver's, in `SPARE`.

// Stores `x`, except that in place a rejected system must keep its right-hand side.
// `rejects` is true in one thread of each such system. Staging reuses the tile, which must be finished with.
template <Operand K> __device__ void store(const Block& block, const Column<K>& column, const Value (&x)[ROWS], bool rejects) {
  bool withholds = CHECKS && (SCOPE == WHOLE || SCOPE == CLUSTER) && block.p.systems.in_place;
  if constexpr (Column<K>::STAGED) {
    column.stage(x);
    if (!__syncthreads_or(withholds && rejects)) return column.flush();
  } else if (withholds && !ALONE) {
    __syncthreads();
  }
  if (block.place.count && !(withholds && (ALONE ? rejects : block.is_rejected()))) column.store(x);
}

// Fills `x` with the thread's rows of a column, as `Elimination::substitute` would.
template <Operand K> __device__ void copy_rows(Value (&x)[ROWS], const Column<K>& column) {
#pragma unroll
  for (int i = 0; i < ROWS; i++) x[i] = column.at(min(i, column.place.own_rows() - 1));
}

// Finds the thread's unknowns, and returns the one before them.
__device__ inline Value solve(const Block& block, const OwnRows& rows, Value (&x)[ROWS]) {
  const Place& place = block.place;
  Elimination elimination;
  Segment segment;
  if (place.count) segment = elimination.eliminate(rows);
  if constexpr (!ALONE) block.couple(segment);
  if (SCOPE == FIRST_PASS || place.count == 0) return {};
  Value last = ALONE ? segment.last_unknown() : block.own_slot()[1].boundary.x;
  Value before = ALONE ? wrapped(last) : block.own_slot()->boundary.x;
  elimination.substitute(x, place.own_rows(), before, last);
  return before;
}

// True in one thread of each system that fails.
__device__ inline bool check(const Block& block, const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  const Place& place = block.place;
  if constexpr (ALONE) {
    if (place.count == 0) return false;
    Findings found = examine(rows, before, x);
    return !block.record_verdict(place.system, gather_findings([&](int) { return &found; }, 1, 0, 1));
  } else {
    if (place.count) block.own_slot()->first = x[0];
    __syncthreads();
    Findings found;
    if (place.count) found = examine(rows, before, x);
    return block.judge(found);
  }
}

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS)
    tile_solve(const __grid_constant__ Parameters p) {
  release_next_kernel();
  // The second pass starts where the first ended, on data that is still in the cache.
  u32 index = SCOPE == SECOND_PASS ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  // Blocks that run together take neighbouring memory, except that a cluster must hold whole systems.
  Place place(p.systems, p.tiling, index, Config::SYSTEMS_FIRST && SCOPE != CLUSTER);
  Offsets offsets(p.systems, place.first_system, place.outer);
  Block block(p, place, offsets);
  Column<SPARE> spare(p.systems, p.tiling, place, offsets);
  wait_for_previous_kernel();

  if constexpr (GIVEN) spare.fetch();
  OwnRows rows(p.systems, p.tiling, place, offsets);
  if constexpr (Config::STAGES_INPUT) wait_for_copies(), __syncthreads();

  Value x[ROWS], before{};
  if constexpr (!GIVEN) {
    before = solve(block, rows, x);
  } else if (place.count) {
    copy_rows(x, spare);
    if (!place.starts_system()) before = spare.before();
  }

  bool rejects = false;
  if constexpr (CHECKS) rejects = check(block, rows, before, x);
  Block::finish_reading_cluster();

  if constexpr (Config::STORES && SCOPE == FIRST_PASS) {
    // In place, the second pass overwrites the right-hand side before its verdict is known.
    if (place.count) copy_rows(x, rows.rhs);
    __syncthreads();
    store(block, spare, x, false);
  } else if constexpr (Config::STORES) {
    if constexpr (ALONE && Column<SOLUTION>::STAGED) __syncthreads();
    store(block, Column<SOLUTION>(p.systems, p.tiling, place, offsets), x, rejects);
  }
  Block::outlive_readers();
}
