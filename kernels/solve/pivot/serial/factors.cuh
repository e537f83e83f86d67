// Pivoted LU factors that are kept between solves. Mirrors src/cuda/solve/native/factors.rs.
#pragma once
#include "solve/pivot/serial/elimination.cuh"

// What a slot holds. All but the first two hold no factors.
enum Kind : u8 { OF_PLAIN_ROWS, OF_EQUILIBRATED_ROWS, UNFACTORED, SINGULAR_MATRIX, NON_FINITE_MATRIX };

// An interval of steps has a plane for each entry of their pivot rows, whose first is inverted, and for each multiplier.
constexpr int PLANES = WIDTH + HALF_WIDTH;
using Plane = Packed<Matrix, INTERVAL>;
static_assert(INTERVAL * HALF_WIDTH <= 16, "a interval's swaps fit 16 bits");

// Slots lie side by side, as the threads that read them do. One interval past the last empties the front.
struct Store {
  const i64* slot_of_matrix;  // Negative for a matrix that needs no pivoting.
  Kind* kinds;
  Plane* entries;
  u16* swaps;
  i64 slots;

  __device__ i64 slot_of(const Offsets& offsets) const { return slot_of_matrix[offsets.matrix]; }
  __device__ Plane& plane(i64 slot, int interval, int k) const {
    return entries[(interval * PLANES + k) * slots + slot];
  }
  __device__ u16& swaps_in(i64 slot, int interval) const { return swaps[interval * slots + slot]; }
};

// The lower factor's part of an interval.
struct Multipliers {
  Plane planes[HALF_WIDTH];
  u32 swaps;

  __device__ Multipliers(const Store& store, i64 slot, int interval) : swaps(store.swaps_in(slot, interval)) {
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) planes[r] = store.plane(slot, interval, WIDTH + r);
  }

  // Does to the right-hand side what `Front::advance` did in step `i`, and returns that of the pivot row.
  __device__ Value replay(int i, Front& front, Value entering) const {
    Value pivot = front.rows[0].rhs, others[HALF_WIDTH];
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) {
      Value other = r + 1 < HALF_WIDTH ? front.rows[(r + 1) % HALF_WIDTH].rhs : entering;
      bool is_swapped = swaps >> (i * HALF_WIDTH + r) & 1;
      others[r] = is_swapped ? pivot : other, pivot = is_swapped ? other : pivot;
    }
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) front.rows[r].rhs = minus_product(others[r], planes[r].entries[i], pivot);
    return pivot;
  }
};

__device__ inline void load_pivot_rows(BandRow (&pivots)[INTERVAL], const Store& store, i64 slot, int interval) {
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    Plane plane = store.plane(slot, interval, k);
#pragma unroll
    for (int i = 0; i < INTERVAL; i++) pivots[i].at[k] = plane.entries[i];
  }
}

// Factoring has no right-hand side, so it makes one up: each row's weight, with a sign that has no pattern.
__device__ inline void load_rows(BandRow (&rows)[INTERVAL], const Band& band, int interval, bool with_matrix,
                                 bool equilibrates) {
  band.load(rows, interval * INTERVAL, with_matrix || equilibrates || !HAS_RHS);
  if constexpr (!HAS_RHS) {
    u32 signs = u32(interval + 1) * 0x9e3779b9u;
#pragma unroll
    for (int i = 0; i < INTERVAL; i++) {
      Real weight = 0;
#pragma unroll
      for (Matrix entry : rows[i].at) weight += modulus_at_least(entry);
      rows[i].rhs = convert<Value>(signs >> (31 - i) & 1 ? -weight : weight);
    }
  }
  if (equilibrates) equilibrate(rows);
}

// As `sweep`, from stored factors. The matrix is read for the check.
__device__ inline Outcome substitute(const Band& band, const Checkpoints& checkpoints, const Store& store, i64 slot,
                                     bool equilibrates, bool stores) {
  int last_interval = band.last_interval();
  Front front{};
  Ascent<true> ascent;
#pragma unroll 1
  for (CheckpointSchedule schedule{last_interval}; schedule.goes_on(); schedule.advance()) {
    int interval = schedule.interval;
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) {
      if (schedule.resumes) front.rows[r].rhs = interval ? checkpoints.of(schedule).rows[r].rhs : Value{};
      if (schedule.leaves_checkpoint()) checkpoints.of(schedule).rows[r].rhs = front.rows[r].rhs;
    }
    BandRow rows[INTERVAL], pivots[INTERVAL];
    Multipliers multipliers(store, slot, interval);
    if (!schedule.descends()) load_pivot_rows(pivots, store, slot, interval);
    load_rows(rows, band, interval, !schedule.descends(), equilibrates);
#pragma unroll
    for (int i = 0; i < INTERVAL; i++) pivots[i].rhs = multipliers.replay(i, front, rows[i].rhs);
    if (schedule.descends()) continue;

    if (interval == last_interval) {
      BandRow tail[INTERVAL];
      Multipliers of_tail(store, slot, interval + 1);
      load_pivot_rows(tail, store, slot, interval + 1);
#pragma unroll
      for (int i = 0; i < HALF_WIDTH; i++) tail[i].rhs = of_tail.replay(i, front, {});
      ascent.start(tail);
    }
    ascent.climb(band, interval, rows, pivots, stores);
  }
  return ascent.outcome();
}

// Eliminates as `sweep` does, and so meets the same zero pivots.
__device__ inline Kind store_factors(const Band& band, const Store& store, i64 slot, bool equilibrates) {
  Front front = Front::initial();
  Taint input;
  bool met_zero_pivot = false;
#pragma unroll 1
  for (int interval = 0; interval <= band.last_interval() + 1; interval++) {
    BandRow rows[INTERVAL]{};
    band.load(rows, interval * INTERVAL);
    if (equilibrates) equilibrate(rows);
    Plane planes[PLANES];
    u32 swaps = 0;
#pragma unroll
    for (int i = 0; i < INTERVAL; i++) {
      add_row(input, rows[i]);
      Step step = front.advance(rows[i]);
      met_zero_pivot |= modulus_at_most(step.pivot.at[0]) == 0;
      step.pivot.at[0] = quotient(convert<Matrix>(1.0f), step.pivot.at[0]);
#pragma unroll
      for (int k = 0; k < WIDTH; k++) planes[k].entries[i] = step.pivot.at[k];
#pragma unroll
      for (int r = 0; r < HALF_WIDTH; r++) planes[WIDTH + r].entries[i] = step.multipliers[r];
      swaps |= step.swaps << (i * HALF_WIDTH);
    }
#pragma unroll
    for (int k = 0; k < PLANES; k++) store.plane(slot, interval, k) = planes[k];
    store.swaps_in(slot, interval) = swaps;
  }
  if (!input.is_clean()) return NON_FINITE_MATRIX;
  return met_zero_pivot ? SINGULAR_MATRIX : equilibrates ? OF_EQUILIBRATED_ROWS : OF_PLAIN_ROWS;
}

// Keeps LAPACK's factors, or those of equilibrated rows, on the terms of `solve_with_pivoting` for a made-up
// right-hand side.
__device__ inline Kind factor(const Band& band, const Checkpoints& checkpoints, const Store& store, i64 slot) {
  bool met_zero_pivot = false;
  if (IS_WIDE && band.balance().floats()) return SINGULAR_MATRIX;
#pragma unroll 1
  for (bool equilibrates = false;; equilibrates = true) {
    Kind kind = store_factors(band, store, slot, equilibrates);
    if (kind == NON_FINITE_MATRIX) return kind;
    if (kind == SINGULAR_MATRIX) {
      if (equilibrates) return met_zero_pivot ? kind : UNFACTORED;
      met_zero_pivot = true;
      continue;
    }
    if (equilibrates && !met_zero_pivot) return kind;
    Trial trial = substitute(band, checkpoints, store, slot, equilibrates, false).trial;
    // The made-up answer is never stored, so it need not fit the solution's type.
    bool passes = trial.norms.has_small_residual(band.n());
    if (equilibrates) return passes && trial.is_modest() ? kind : SINGULAR_MATRIX;
    if (passes && trial.norms.is_good_in_each_part()) return kind;
  }
}

// Keeps an answer on the terms of `solve_with_pivoting`, which is left an intact right-hand side if this fails.
__device__ inline bool solve_with_factors(const Band& band, const Checkpoints& checkpoints, const Store& store,
                                          i64 slot) {
  Kind kind = store.kinds[slot];
  if (kind >= UNFACTORED) return false;
  bool equilibrates = kind == OF_EQUILIBRATED_ROWS;
#pragma unroll 1
  for (bool stores = !band.systems.in_place;; stores = true) {
    Outcome outcome = substitute(band, checkpoints, store, slot, equilibrates, stores);
    if (!(equilibrates ? outcome.has_answer() : outcome.is_good(band.n()))) return false;
    if (IS_WIDE && outcome.trial.is_refuted(band.n())) return false;
    if (stores) return true;
  }
}
