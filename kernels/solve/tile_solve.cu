// Solves a tile of systems on the chip: load, eliminate, couple, substitute, check, store.
#include "solve/block.cuh"

constexpr bool CHECKS = Config::CHECKS;
constexpr bool GIVEN = Config::GIVEN && SCOPE != FIRST_PASS;  // The answers are another solver's, in `CANDIDATE`.

// Stores `x`. With `withholds`, a rejected system keeps what it had; `rejects` is true in one of its threads.
// Staging reuses the tile, which must be finished with.
template <Operand K>
__device__ void store(const Block& block, const Column<K>& column, const Value (&x)[ROWS], bool withholds,
                      bool rejects) {
  if constexpr (Column<K>::STAGED) {
    if (block.place.has_rows()) column.stage(x);
    if (!__syncthreads_or(withholds && rejects)) return column.flush();
  } else if (withholds && !ALONE) {
    __syncthreads();
  }
  if (block.place.has_rows() && !(withholds && (ALONE ? rejects : block.is_rejected()))) column.store(x);
}

// Fills `x` with the thread's rows of a column, as `Elimination::substitute` would.
template <Operand K> __device__ void copy_rows(Value (&x)[ROWS], const Column<K>& column) {
  x[ROWS - 1] = column.at(column.place.own_rows() - 1);
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (column.place.stops_before(i)) break;
    x[i] = column.at(i);
  }
}

// In place, the second pass overwrites the right-hand side before its verdict is known, and may begin as soon as the
// first has posted its segments. So this comes before that.
__device__ inline void back_up(const Block& block, const OwnRows& rows, const Column<BACKUP>& backup) {
  if (!Config::BACKS_UP || !block.place.is_first_pass) return;
  Value rhs[ROWS];
  if (block.place.has_rows()) copy_rows(rhs, rows.rhs);
  __syncthreads();
  store(block, backup, rhs, false, false);
}

// Finds the thread's unknowns, and returns the one before them.
__device__ inline Value solve(const Block& block, const OwnRows& rows, const Column<BACKUP>& backup, Value (&x)[ROWS]) {
  const Place& place = block.place;
  Elimination elimination(block.tiling, place);
  Segment segment;
  if (place.has_rows()) segment = elimination.eliminate(rows);
  back_up(block, rows, backup);
  if constexpr (!ALONE) block.couple(segment);
  if (place.is_first_pass || !place.has_rows()) return {};
  Value last = ALONE ? segment.last_unknown() : block.own_slot()[1].boundary.x;
  Value before = ALONE ? wrapped(last) : block.own_slot()->boundary.x;
  elimination.substitute(x, place, before, last);
  return before;
}

__device__ inline Evidence check(const Block& block, const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  bool has_rows = block.place.has_rows();
  if constexpr (!ALONE) {
    if (has_rows) block.own_slot()->first = x[0];
    __syncthreads();
  }
  Findings found;
  if (has_rows) found = examine(rows, before, x);
  if constexpr (ALONE) return gather_findings([&](int) { return &found; }, has_rows, 0, 1);
  else return block.collect(found);
}

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) tile_solve(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Tiling tiling = known_tiling(p.tiling);
  Place place(p.systems, tiling, p.tiles, Turn::of_block(p.lag));
  Offsets offsets(p.systems, place.first_system, place.outer);
  Block block(p, tiling, place, offsets);
  Column<BACKUP> backup(p.systems, tiling, place, offsets);
  Column<CANDIDATE> candidate(p.systems, tiling, place, offsets);
  wait_for_previous_kernel();

  if constexpr (GIVEN) candidate.fetch(candidate.is_plainly_inside());
  OwnRows rows(p.systems, tiling, place, offsets);
  if constexpr (Config::STAGES_INPUT) wait_for_copies(), __syncthreads();

  Value x[ROWS], before{};
  if constexpr (!GIVEN) {
    before = solve(block, rows, backup, x);
  } else if (place.has_rows()) {
    copy_rows(x, candidate);
    if (!place.starts_system()) before = place.part > 0 ? candidate.at(-1) : candidate.before_tile();
  }

  bool finishes_systems = SCOPE == BOTH_PASSES && place.is_last_piece;
  if (place.is_first_pass) {
    if (finishes_systems) block.whole_systems().solve();
    return;
  }

  constexpr bool JUDGES = CHECKS && !HAS_PASSES;
  Evidence evidence;
  if constexpr (CHECKS) evidence = check(block, rows, before, x);
  // In place, repair needs a rejected system's right-hand side. Otherwise a cluster need not wait for its verdict.
  bool withholds = JUDGES && p.systems.in_place, judges_late = SCOPE == CLUSTER && !withholds, rejects = false;
  if constexpr (JUDGES && ALONE) rejects = place.has_rows() && !block.record_verdict(place.system, evidence);
  else if (JUDGES && !judges_late) rejects = block.judge(evidence);
  if constexpr (Config::STORES) {
    if constexpr (ALONE && Column<SOLUTION>::STAGED) __syncthreads();
    store(block, Column<SOLUTION>(p.systems, tiling, place, offsets), x, withholds, rejects);
  }
  if (JUDGES && judges_late) block.judge(evidence);
  if (CHECKS && finishes_systems) block.judge_whole_systems();
}
