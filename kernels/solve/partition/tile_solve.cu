// The partition method on a tile of systems: load, eliminate, solve the reduced system, substitute, check, store.
#include "solve/partition/block_solve.cuh"

constexpr bool CHECKS = Config::CHECKS;
constexpr bool GIVEN = Config::GIVEN && SCOPE != FIRST_PASS;  // The answers are another solver's, in `CANDIDATE`.

// Stores `x`. With `withholds`, a rejected system keeps what it had; `rejects` is true in one of its threads.
// Staging reuses the tile, which must be finished with.
template <Operand K>
__device__ void store(const Block& block, const OperandTile<K>& operand, const Value (&x)[ROWS], bool withholds,
                      bool rejects) {
  if constexpr (OperandTile<K>::STAGED) {
    if (block.coords.has_rows()) operand.stage(x);
    if (!__syncthreads_or(withholds && rejects)) return operand.flush();
  } else if (withholds && !ALONE) {
    __syncthreads();
  }
  if (block.coords.has_rows() && !(withholds && (ALONE ? rejects : block.is_rejected()))) operand.store(x);
}

// Fills `x` with the thread's rows of a column, as `Elimination::substitute` would.
template <Operand K> __device__ void copy_rows(Value (&x)[ROWS], const OperandTile<K>& operand) {
  x[ROWS - 1] = operand.at(operand.coords.own_rows() - 1);
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (operand.coords.stops_before(i)) break;
    x[i] = operand.at(i);
  }
}

// In place, the second pass overwrites the right-hand side before its verdict is known, and may begin as soon as the
// first has published its reduced rows. So this comes before that.
__device__ inline void back_up(const Block& block, const OwnRows& rows, const OperandTile<BACKUP>& backup) {
  Value rhs[ROWS];
  if (block.coords.has_rows()) copy_rows(rhs, rows.rhs);
  __syncthreads();
  store(block, backup, rhs, false, false);
}

// Finds the thread's unknowns, and returns the one before them.
__device__ inline Value solve(const Block& block, const OwnRows& rows, const OperandTile<BACKUP>& backup,
                              Value (&x)[ROWS]) {
  const TileCoords& coords = block.coords;
  Elimination elimination(block.tiling, coords);
  ReducedRows reduced;
  if (coords.has_rows()) reduced = elimination.eliminate(rows);
  // A branch of its own, in which the back substitutions need no registers.
  if (Config::BACKS_UP && coords.is_first_pass) {
    back_up(block, rows, backup), block.solve_reduced(reduced);
    return {};
  }
  if constexpr (!ALONE) block.solve_reduced(reduced);
  if (coords.is_first_pass || !coords.has_rows()) return {};
  Value last = ALONE ? reduced.last_unknown() : block.own_slot()[1].boundary.x;
  Value before = ALONE ? wrapped(last) : block.own_slot()->boundary.x;
  elimination.substitute(x, coords, before, last);
  return before;
}

__device__ inline ResidualNorms check(const Block& block, const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  bool has_rows = block.coords.has_rows();
  if constexpr (!ALONE) {
    if (has_rows) block.own_slot()->first = x[0];
    __syncthreads();
  }
  PartialResidual found;
  if (has_rows) found = check_rows(rows, before, x);
  if constexpr (ALONE) return gather_partials([&](int) { return &found; }, has_rows, 0, 1);
  else return block.collect(found);
}

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) tile_solve(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Tiling tiling = known_tiling(p.tiling);
  TileCoords coords(p.systems, tiling, p.tiles, TileAssignment::of_block(p.lag));
  Offsets offsets(p.systems, coords.first_system, coords.outer);
  Block block(p, tiling, coords, offsets);
  OperandTile<BACKUP> backup(p.systems, tiling, coords, offsets);
  OperandTile<CANDIDATE> candidate(p.systems, tiling, coords, offsets);
  wait_for_previous_kernel();

  if constexpr (GIVEN) candidate.fetch(candidate.is_plainly_inside());
  OwnRows rows(p.systems, tiling, coords, offsets);
  if constexpr (Config::STAGES_INPUT) wait_for_copies(), __syncthreads();

  Value x[ROWS], before{};
  if constexpr (!GIVEN) {
    before = solve(block, rows, backup, x);
  } else if (coords.has_rows()) {
    copy_rows(x, candidate);
    if (!coords.starts_system()) before = coords.strip > 0 ? candidate.at(-1) : candidate.before_tile();
  }

  bool finishes_systems = SCOPE == BOTH_PASSES && coords.is_last_partition;
  if (coords.is_first_pass) {
    if (finishes_systems) block.whole_systems().solve();
    return;
  }

  constexpr bool DECIDES = CHECKS && !HAS_PASSES;
  ResidualNorms norms;
  if constexpr (CHECKS) norms = check(block, rows, before, x);
  // In place, repair needs a rejected system's right-hand side. Otherwise a cluster need not wait for its verdict.
  bool withholds = DECIDES && p.systems.in_place, decides_late = SCOPE == CLUSTER && !withholds, rejects = false;
  if constexpr (DECIDES && ALONE) rejects = coords.has_rows() && !block.record_verdict(coords.system, norms);
  else if (DECIDES && !decides_late) rejects = block.check_residual(norms);
  if constexpr (Config::STORES) {
    if constexpr (ALONE && OperandTile<SOLUTION>::STAGED) __syncthreads();
    store(block, OperandTile<SOLUTION>(p.systems, tiling, coords, offsets), x, withholds, rejects);
  }
  if (DECIDES && decides_late) block.check_residual(norms);
  if (CHECKS && finishes_systems) block.check_whole_systems();
}
