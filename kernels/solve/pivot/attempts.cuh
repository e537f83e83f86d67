// The attempts that a serial elimination makes at one system, and the status that follows from them.
#pragma once
#include "solve/common/statuses.cuh"
#include "solve/pivot/floating.cuh"

__device__ inline Real times_power_of_two(Real a, int exponent) { return scalbn(a, exponent); }
__device__ inline Pair times_power_of_two(Pair a, int exponent) {
  return {scalbn(a.re, exponent), scalbn(a.im, exponent)};
}

// Brings the row's largest entry into [1, 2).
template <class BandRow> __device__ void equilibrate(BandRow& row) {
  Real largest = 0;
#pragma unroll
  for (Matrix entry : row.at) largest = larger(largest, modulus_at_least(entry));
  int exponent = largest > 0 ? -ilogb(largest) : 0;
#pragma unroll
  for (Matrix& entry : row.at) entry = times_power_of_two(entry, exponent);
  row.rhs = times_power_of_two(row.rhs, exponent);
}

struct Outcome {
  bool input_is_finite, met_zero_pivot;
  Trial trial;
  DroppedRow dropped;  // Only for a wide system that is pinned.

  __device__ bool has_answer() const { return input_is_finite && !met_zero_pivot && trial.has_answer(); }
  __device__ bool is_good(i64 n) const { return has_answer() && trial.passes(n) && trial.norms.is_good_in_each_part(); }

  // Only this much overrules a zero pivot that was met before the rows were equilibrated.
  __device__ bool is_convincing(i64 n) const { return has_answer() && trial.passes(n) && trial.is_modest(); }
};

// Solves as LAPACK would. If that meets a zero pivot, or leaves a large residual in some row, the answer with
// equilibrated rows is kept instead, provided there is one. In place, nothing is stored until that is decided.
// `sweep(equilibrates, stores)` solves once, and gives the same bits each time.
template <class Sweep> __device__ Status attempt_pivoting(bool in_place, i64 n, Sweep sweep) {
  enum { PLAIN, EQUILIBRATED, FINAL } attempt = PLAIN;
  bool equilibrates = false, stores_at_once = !in_place, plain_has_answer = false;
  Status failure = NON_FINITE;
#pragma unroll 1
  while (true) {
    Outcome outcome = sweep(equilibrates, stores_at_once || attempt == FINAL);
    if (attempt == FINAL) return SOLVED;
    bool keeps = attempt == PLAIN      ? outcome.is_good(n)
                 : failure == SINGULAR ? outcome.is_convincing(n)
                                       : outcome.has_answer();
    if (keeps && stores_at_once) return SOLVED;
    if (keeps) {
      attempt = FINAL;
    } else if (attempt == EQUILIBRATED) {
      // If equilibrated rows overflow, so does the true answer, and the plain one has lost it on the way.
      if (!plain_has_answer || !outcome.met_zero_pivot) break;
      attempt = FINAL, equilibrates = false;
    } else {
      if (!outcome.input_is_finite) break;
      if (outcome.met_zero_pivot) failure = SINGULAR;
      attempt = EQUILIBRATED, equilibrates = true, plain_has_answer = outcome.has_answer();
    }
  }
  return failure;
}

// The same for a wide system, which the sweeps pin if it floats. It may have further null vectors, which only the size of
// the answer betrays.
template <class Sweep> __device__ Status attempt_wide(bool in_place, i64 n, const Balance& balance, Sweep sweep) {
  Outcome last;
  Status status =
      attempt_pivoting(in_place, n, [&](bool equilibrates, bool stores) { return last = sweep(equilibrates, stores); });
  if (status != SOLVED) return status;
  bool is_consistent = last.dropped.holds(last.trial.norms, balance.sources, Real(n)) && last.trial.is_modest();
  return last.trial.is_refuted(n) || (balance.floats() && !is_consistent) ? SINGULAR : SOLVED;
}
