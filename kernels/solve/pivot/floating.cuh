// Systems whose rows all sum to zero. The last unknown is pinned to zero, and its row is dropped.
#pragma once
#include "solve/common/wide_row.cuh"
#include "solve/pivot/quotient.cuh"
#include "solve/pivot/trial.cuh"

// Positive where `a` points the way of `diag`.
__device__ inline Real along(Real a, Real diag) { return diag > 0 ? a : diag < 0 ? -a : 0; }
__device__ inline Real along(Pair a, Pair diag) {
  diag = normalizer(modulus_at_least(diag)) * diag;
  return a.re * diag.re + a.im * diag.im;
}

struct DroppedRow {
  Real residual, scaled;

  template <class BandRow, int WIDTH> __device__ static DroppedRow of(const BandRow& row, const Value (&x)[WIDTH]) {
    RowCheck check = RowCheck::of(row.rhs, {}, {});
#pragma unroll
    for (int k = 0; k < WIDTH; k++) check.add(row.at[k], x[k]);
    Real residual = modulus_at_most(check.products.remainder);
    return {residual, quotient(residual, check.weight)};
  }

  // Its residual is the net source, but the weights that add up to it are not known: they are 1 where the matrix is
  // symmetric, and nearer 1 / w where its rows were scaled afterwards. `sources` is the sum of |rhs|.
  __device__ bool holds(const ResidualNorms& norms, Real sources, Real n) const {
    Real rounding = 32 * EPS * sqrt(n), most = Real(0x1p-8);
    bool is_rounding = residual <= rounding * sources || scaled <= rounding * norms.loads;
    bool is_small = residual <= most * sources && scaled <= most * norms.loads;
    return is_rounding && is_small && norms.residuals + scaled <= 8 * EPS * (norms.unknowns + n * TINY);
  }
};

// Whether a wide system floats, from the rows seen so far.
struct Balance {
  Real sources = 0;
  u32 is_anchored = !Config::VERIFIED, lacks_mass = false;

  // A row of zeros, or one that is not finite, is left for elimination to find.
  template <class BandRow> __device__ void add(const BandRow& row, Matrix diag) {
    RowCheck check = RowCheck::of(row.rhs, {}, {});
#pragma unroll
    for (Matrix entry : row.at) check.weigh(entry);
    is_anchored |=
        !is_balanced(check.sum, check.weight) || check.weight == 0 || !is_finite(check.sum) || !is_finite(row.rhs);
    lacks_mass |= !(along(check.sum, diag) > 0), sources += check.load;
  }
  __device__ void add(const Balance& other) {
    sources += other.sources, is_anchored |= other.is_anchored, lacks_mass |= other.lacks_mass;
  }

  __device__ bool floats() const { return !is_anchored && lacks_mass; }
};
