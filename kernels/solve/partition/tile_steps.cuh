// The partition method on a tile of systems: load, eliminate, solve the reduced system, substitute, check, store.
#pragma once
#include "solve/partition/block_solve.cuh"

// Fills `x` with the thread's rows of a column, as `Elimination::substitute` would.
__device__ inline void copy_rows(Value (&x)[ROWS], const OperandTile<CANDIDATE>& operand) {
  x[ROWS - 1] = operand.at(operand.coords.own_rows() - 1);
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (operand.coords.stops_before(i)) break;
    x[i] = operand.at(i);
  }
}

__device__ inline ResidualNorms check(const Block& block, const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  bool has_rows = block.coords.has_rows();
  if constexpr (!ALONE) {
    if (has_rows) block.own_slot()->first = x[0];
    __syncthreads();
  }
  PartialResidual found;
  forget(found);
  if (has_rows) found = IS_RANGED ? check_range(rows, before, x) : check_rows(rows, before, x);
  if constexpr (ALONE) return gather_partials([&](int) { return &found; }, has_rows, 0, 1);
  else return block.collect(found);
}

// Takes a tile through all its steps. One thread calls `report` as soon as the outcome is known.
template <class Report> __device__ __forceinline__ void solve_tile(const Block& block, Report report) {
  const Offsets& offsets = block.offsets;
  const Systems& systems = block.p.systems;
  const Tiling& tiling = block.tiling;
  const TileCoords& coords = block.coords;
  OperandTile<CANDIDATE> candidate(systems, tiling, coords, offsets);
  if constexpr (GIVEN) candidate.fetch(candidate.is_plainly_inside());
  OwnRows rows(systems, tiling, coords, offsets);
  if (HAS_PASSES && !GIVEN && coords.is_first_pass) block.prefetch_states();
  if constexpr (Config::PREFETCHES) prefetch_later_tile(block);
  if constexpr (Config::STAGES_INPUT || HAS_TABLE || END_ROWS > 0) wait_for_copies(), __syncthreads();
  if (Config::BACKS_UP && HAS_PASSES && coords.is_first_pass)
    back_up(rows.tile<RHS>(), OperandTile<BACKUP>(systems, tiling, coords, offsets));

  Value x[ROWS], before{};
  forget(x);
  if constexpr (!GIVEN) {
    Elimination elimination(rows);
    ReducedRows reduced;
    forget(reduced);
    if (coords.has_rows()) reduced = elimination.eliminate();
    bool is_solved = ALONE || block.solve_reduced(reduced);
    if (threadIdx.x == 0) report(is_solved ? FINISHED : UNFINISHED);
    if (!is_solved) return;
    if (coords.has_rows()) {
      Value last = ALONE ? reduced.last_unknown() : block.own_slot()[1].boundary.x;
      before = ALONE ? wrapped(last) : block.own_slot()->boundary.x;
      elimination.substitute(x, before, last);
    }
  } else if (coords.has_rows()) {
    copy_rows(x, candidate);
    if (!coords.starts_system()) before = coords.strip > 0 ? candidate.at(-1) : candidate.before_tile();
  }

  ResidualNorms norms{};
  if constexpr (CHECKS) norms = check(block, rows, before, x);
  // With no residual to tell, it still tells that the partition is finished.
  else if (WAITS && threadIdx.x < coords.systems) block.residual_of(threadIdx.x, coords.partition).whole.publish({});
  decide_and_store(block, &x, ALONE && OperandTile<SOLUTION>::STAGED, [&] {
    if constexpr (ALONE) return coords.has_rows() && !block.record_verdict(coords.system, norms);
    else return block.check_residual(norms);
  });
}
