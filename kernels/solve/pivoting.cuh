// Elimination with partial pivoting, as in LAPACK's gtsv. It keeps no factors: the way down leaves a checkpoint
// every `STRETCH` rows, and the way back eliminates each stretch again.
#pragma once
#include "solve/band.cuh"
#include "solve/check.cuh"
#include "solve/ledger.cuh"
#include "solve/quotient.cuh"
#include "solve/tour.cuh"

__device__ inline Real times_power_of_two(Real a, int exponent) { return scalbn(a, exponent); }
__device__ inline Pair times_power_of_two(Pair a, int exponent) {
  return {scalbn(a.re, exponent), scalbn(a.im, exponent)};
}

// Brings the row's largest entry into [1, 2).
__device__ inline void equilibrate(BandRow& row) {
  Real largest = 0;
#pragma unroll
  for (Matrix entry : row.at) largest = larger(largest, modulus_at_least(entry));
  int exponent = largest > 0 ? -ilogb(largest) : 0;
#pragma unroll
  for (Matrix& entry : row.at) entry = times_power_of_two(entry, exponent);
  row.rhs = times_power_of_two(row.rhs, exponent);
}

__device__ inline void equilibrate(BandRow (&rows)[STRETCH]) {
#pragma unroll WALK_UNROLL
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

  __device__ Front& of(const Tour& tour) const { return first[tour.checkpoint() * stride]; }
};

struct Outcome {
  bool input_is_finite, met_zero_pivot, answer_is_finite, has_small_residual;

  __device__ bool has_answer() const { return input_is_finite && !met_zero_pivot && answer_is_finite; }
};

// Zero until it meets NaN or infinity, at one instruction for each number.
struct Taint {
  Real sum = 0;

  __device__ void add(Real a) { sum = fma(a, Real(0), sum); }
  __device__ void add(Pair a) { add(a.re), add(a.im); }
  template <class AnyRow> __device__ void add(const AnyRow& row) {
#pragma unroll
    for (Matrix entry : row.at) add(entry);
    add(row.rhs);
  }
  __device__ bool is_clean() const { return sum == 0; }
};

// Returns whether the row is in range. Its own unknown is the middle one.
template <class AnyRow, int N>
__device__ bool add_residual(Evidence& evidence, const AnyRow& row, const Value (&unknowns)[N]) {
  Value residual = row.rhs;
  Real weight = 0;
#pragma unroll
  for (int k = 0; k < N; k++)
    residual = minus_product(residual, row.at[k], unknowns[k]), weight += modulus_at_least(row.at[k]);
  return evidence.add_residual(residual, weight, row.rhs, unknowns[N / 2]) != 0;
}

// What an unsolved system's unknowns are set to.
__device__ inline Value no_answer() { return Real(__uint_as_float(0x7fc00000)) * convert<Value>(1.0f); }

// Back substitution, with the check of what it finds. With `INVERTED`, pivots are given as their reciprocals.
template <bool INVERTED> struct Ascent {
  Value window[WIDTH]{};  // The unknowns of the row in hand.
  Evidence evidence{};
  Taint input, answer;
  bool met_zero_pivot = false;

  __device__ void take(const BandRow& pivot) {
    Value remainder = pivot.rhs;
#pragma unroll
    for (int k = WIDTH - 1; k > 0; k--)
      window[k] = window[k - 1], remainder = minus_product(remainder, pivot.at[k], window[k]);
    if constexpr (INVERTED) window[0] = pivot.at[0] * remainder;
    else window[0] = quotient(remainder, pivot.at[0]), met_zero_pivot |= modulus_at_most(pivot.at[0]) == 0;
  }

  // Begins with the pivots that lie past the last stretch.
  __device__ void start(const BandRow* tail) {
#pragma unroll
    for (int i = HALF_WIDTH - 1; i >= 0; i--) take(tail[i]);
  }

  __device__ void climb(const Band& band, i64 stretch, const BandRow (&rows)[STRETCH], const BandRow (&pivots)[STRETCH],
                        bool stores) {
    Value x[STRETCH];
    Evidence of_stretch{};
#pragma unroll WALK_UNROLL
    for (int i = STRETCH - 1; i >= 0; i--) {
      take(pivots[i]);
      x[i] = window[HALF_WIDTH];
      if (!add_residual(of_stretch, rows[i], window)) evidence.doubts = Evidence::OUT_OF_RANGE;
      if constexpr (!INVERTED) input.add(rows[i]);
      answer.add(x[i]);
    }
    evidence.add(of_stretch);
    if (stores) band.store(x, stretch * STRETCH);
  }

  __device__ Outcome outcome(i64 n) const {
    bool answer_fits = answer.is_clean() && fits_solution(evidence.largest_unknown);
    return {input.is_clean(), met_zero_pivot, answer_fits, evidence.has_small_residual(n)};
  }
};

// One solve from end to end. It gives the same bits each time, so a dry run foretells what storing would do.
__device__ inline Outcome sweep(const Band& band, const Checkpoints& checkpoints, bool equilibrates, bool stores) {
  i64 last_stretch = band.last_stretch();
  Front front = Front::initial();
  Ascent<false> ascent;

  // Down to the last stretch and back up, in one loop so that the code of a stretch exists once.
#pragma unroll 1
  for (Tour tour{last_stretch}; tour.goes_on(); tour.advance()) {
    i64 stretch = tour.stretch;
    if (tour.resumes) front = stretch ? checkpoints.of(tour) : Front::initial();
    if (tour.leaves_checkpoint()) checkpoints.of(tour) = front;
    BandRow rows[STRETCH], pivots[STRETCH];
    band.load(rows, stretch * STRETCH);
    if (tour.descends()) band.prefetch_after(stretch * STRETCH);
    if (equilibrates) equilibrate(rows);
#pragma unroll WALK_UNROLL
    for (int i = 0; i < STRETCH; i++) pivots[i] = front.advance(rows[i]).pivot;
    if (tour.descends()) continue;

    if (stretch == last_stretch) {
      // Rows of the identity push the last ones out of the front.
      BandRow tail[HALF_WIDTH];
#pragma unroll
      for (BandRow& pivot : tail) pivot = front.advance(BandRow::identity()).pivot;
      ascent.start(tail);
    }
    ascent.climb(band, stretch, rows, pivots, stores);
  }
  return ascent.outcome(band.systems.n);
}

// Solves as LAPACK would. If that leaves a large residual in some row, the answer with equilibrated rows is kept
// instead, provided there is one. In place, nothing is stored until that is decided.
__device__ inline Status solve_with_pivoting(const Band& band, const Checkpoints& checkpoints) {
  enum { PLAIN, EQUILIBRATED, FINAL } attempt = PLAIN;
  bool equilibrates = false, stores_at_once = !band.systems.in_place, plain_has_answer = false;
  Status failure = NON_FINITE;
#pragma unroll 1
  while (true) {
    Outcome outcome = sweep(band, checkpoints, equilibrates, stores_at_once || attempt == FINAL);
    if (attempt == FINAL) return SOLVED;
    bool keeps = outcome.has_answer() && (attempt == EQUILIBRATED || outcome.has_small_residual);
    if (keeps && stores_at_once) return SOLVED;
    if (keeps) {
      attempt = FINAL;
    } else if (attempt == EQUILIBRATED) {
      if (!plain_has_answer) break;
      attempt = FINAL, equilibrates = false;
    } else {
      if (outcome.input_is_finite && outcome.met_zero_pivot) failure = SINGULAR;
      if (!outcome.input_is_finite || outcome.met_zero_pivot) break;
      attempt = EQUILIBRATED, equilibrates = true, plain_has_answer = outcome.has_answer();
    }
  }
#pragma unroll 1
  for (i64 i = 0; i < band.systems.n; i++) *band.address<SOLUTION>(i) = convert<Stored<SOLUTION>>(no_answer());
  return failure;
}
