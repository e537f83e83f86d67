// Elimination with partial pivoting, as in LAPACK's gtsv. It keeps no factors: the way down leaves a checkpoint
// every `INTERVAL` rows, and the way back eliminates each interval again.
#pragma once
#include "solve/pivot/attempts.cuh"
#include "solve/pivot/serial/band.cuh"
#include "solve/pivot/serial/checkpoint_schedule.cuh"

__device__ inline void equilibrate(BandRow (&rows)[INTERVAL]) {
#pragma unroll SERIAL_UNROLL
  for (BandRow& row : rows) equilibrate(row);
}

// The elimination of one column.
struct Step {
  BandRow pivot;
  Matrix multipliers[HALF_WIDTH];
  u32 swaps;  // Bit r says that the best row so far traded places with the one r + 1 below the first.
};

// The rows that have entered the elimination but have not yet been a pivot. They start at the next pivot's column.
struct Front {
  struct {
    Value rhs;
    Matrix at[WIDTH - 1];
  } rows[HALF_WIDTH];

  // Rows of the identity before the system, so that its first rows need no case of their own.
  __device__ static Front initial() {
    Front front{};
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) front.rows[r].at[r] = convert<Matrix>(1.0f);
    return front;
  }

  // Takes in the next row and eliminates a column. Ties go to the earlier row.
  __device__ Step advance(const BandRow& entering) {
    BandRow candidates[HALF_WIDTH + 1]{};
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) {
      candidates[r].rhs = rows[r].rhs;
#pragma unroll
      for (int k = 0; k < WIDTH - 1; k++) candidates[r].at[k] = rows[r].at[k];
    }
    candidates[HALF_WIDTH] = entering;
    Step step{candidates[0], {}, 0};
    BandRow& pivot = step.pivot;
#pragma unroll
    for (int r = 1; r <= HALF_WIDTH; r++) {
      BandRow other = candidates[r];
      if (modulus_at_most(other.at[0]) > modulus_at_most(pivot.at[0]))
        candidates[r] = pivot, pivot = other, step.swaps |= 1 << (r - 1);
    }
#pragma unroll
    for (int r = 0; r < HALF_WIDTH; r++) {
      const BandRow& row = candidates[r + 1];
      Matrix factor = step.multipliers[r] = quotient(row.at[0], pivot.at[0]);
      // Not fused, so that a pivot is exactly zero where LAPACK's is.
#pragma unroll
      for (int k = 1; k < WIDTH; k++) rows[r].at[k - 1] = row.at[k] - factor * pivot.at[k];
      rows[r].rhs = minus_product(row.rhs, factor, pivot.rhs);
    }
    return step;
  }
};
static_assert(sizeof(Front) == Config::CHECKPOINT_BYTES, "the host sizes the checkpoints");

struct Checkpoints {
  Front* first;
  i64 stride;

  // The first interval has none.
  __device__ Front& of(const CheckpointSchedule& schedule) const { return first[(schedule.interval - 1) * stride]; }
};

__device__ inline void add_row(Taint& taint, const BandRow& row) {
#pragma unroll
  for (Matrix entry : row.at) taint.add(entry);
  taint.add(row.rhs);
}

// The row's own unknown is the middle one.
__device__ inline void add_row(Trial& trial, const BandRow& row, int neighbours, const Value (&unknowns)[WIDTH]) {
  Value remainder = row.rhs;
  Real weight = 0, terms = 0;
  int couplings = 0;
#pragma unroll
  for (int k = 0; k < WIDTH; k++) {
    Real magnitude = modulus_at_least(row.at[k]);
    remainder = minus_product(remainder, row.at[k], unknowns[k]);
    weight += magnitude, terms = plus_term(terms, magnitude, modulus_at_least(unknowns[k]));
    couplings += k != HALF_WIDTH && magnitude != 0;
  }
  Residual residual(remainder, weight, row.rhs, unknowns[HALF_WIDTH], terms);
  trial.norms.add_residual(residual, couplings == 0, terms);
  trial.add_unknown(unknowns[HALF_WIDTH], couplings == 0);
  if (residual.inverse == 0) trial.norms.doubts |= ResidualNorms::OUT_OF_RANGE;
  if (couplings < neighbours) trial.norms.doubts |= ResidualNorms::CUT;
}

// Back substitution, with the check of what it finds. With `INVERTED`, pivots are given as their reciprocals.
template <bool INVERTED> struct Ascent {
  Value window[WIDTH]{};  // The unknowns of the row in hand.
  Trial trial{};
  Taint input;
  bool met_zero_pivot = false;
  DroppedRow dropped{};

  __device__ void take(const BandRow& pivot) {
    Value remainder = pivot.rhs;
#pragma unroll
    for (int k = WIDTH - 1; k > 0; k--)
      window[k] = window[k - 1], remainder = minus_product(remainder, pivot.at[k], window[k]);
    if constexpr (INVERTED) window[0] = pivot.at[0] * remainder;
    else window[0] = quotient(remainder, pivot.at[0]), met_zero_pivot |= modulus_at_most(pivot.at[0]) == 0;
  }

  // Begins with the pivots that lie past the last interval.
  __device__ void start(const BandRow* tail) {
#pragma unroll
    for (int i = HALF_WIDTH - 1; i >= 0; i--) take(tail[i]);
  }

  __device__ void climb(const Band& band, int interval, const BandRow (&rows)[INTERVAL],
                        const BandRow (&pivots)[INTERVAL], bool stores) {
    Value x[INTERVAL];
    Trial of_interval{};
#pragma unroll SERIAL_UNROLL
    for (int i = INTERVAL - 1; i >= 0; i--) {
      take(pivots[i]);
      x[i] = window[HALF_WIDTH];
      add_row(of_interval, rows[i], band.neighbours_at(interval * INTERVAL + i), window);
      if constexpr (!INVERTED) add_row(input, rows[i]);
      if constexpr (IS_WIDE && !INVERTED) {
        int position = interval * INTERVAL + i;
        if (band.pins && position == band.position_of(band.n() - 1))
          dropped = DroppedRow::of(band.wide_row_at(position), window);
      }
    }
    trial.add(of_interval);
    if (stores) band.store(x, interval * INTERVAL);
  }

  __device__ Outcome outcome() const { return {input.is_clean(), met_zero_pivot, trial, dropped}; }
};

// One solve from end to end. It gives the same bits each time, so a dry run foretells what storing would do.
__device__ inline Outcome sweep(const Band& band, const Checkpoints& checkpoints, bool equilibrates, bool stores) {
  int last_interval = band.last_interval();
  Front front = Front::initial();
  Ascent<false> ascent;

  // Down to the last interval and back up, in one loop so that the code of an interval exists once.
#pragma unroll 1
  for (CheckpointSchedule schedule{last_interval}; schedule.goes_on(); schedule.advance()) {
    int interval = schedule.interval;
    if (schedule.resumes) front = interval ? checkpoints.of(schedule) : Front::initial();
    if (schedule.leaves_checkpoint()) checkpoints.of(schedule) = front;
    BandRow rows[INTERVAL], pivots[INTERVAL];
    band.load(rows, interval * INTERVAL);
    if (equilibrates) equilibrate(rows);
#pragma unroll SERIAL_UNROLL
    for (int i = 0; i < INTERVAL; i++) pivots[i] = front.advance(rows[i]).pivot;
    if (schedule.descends()) continue;

    if (interval == last_interval) {
      // Rows of the identity push the last ones out of the front.
      BandRow tail[HALF_WIDTH];
#pragma unroll
      for (BandRow& pivot : tail) pivot = front.advance(BandRow::identity()).pivot;
      ascent.start(tail);
    }
    ascent.climb(band, interval, rows, pivots, stores);
  }
  return ascent.outcome();
}

__device__ inline Status solve_with_pivoting(Band band, const Checkpoints& checkpoints) {
  auto by_sweeps = [&](bool equilibrates, bool stores) { return sweep(band, checkpoints, equilibrates, stores); };
  if constexpr (!IS_WIDE) return attempt_pivoting(band.systems.in_place, band.n(), by_sweeps);
  Balance balance = band.balance();
  band.pins = balance.floats();
  return attempt_wide(band.systems.in_place, band.n() - band.first_row, balance, by_sweeps);
}
