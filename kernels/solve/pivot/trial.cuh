// What an attempt at repair found, for a tree and for a serial elimination alike.
#pragma once
#include "solve/common/residual_check.cuh"

// Zero until it meets NaN or infinity, at one instruction for each number.
struct Taint {
  Real sum = 0;

  __device__ void add(Real a) { sum = fma(a, Real(0), sum); }
  __device__ void add(Pair a) { add(a.re), add(a.im); }
  __device__ void add(const Row& row) { add(row.lower), add(row.diag), add(row.upper), add(row.rhs); }
  __device__ bool is_clean() const { return sum == 0; }
};

struct Trial {
  // Beside the doubts of `ResidualNorms`.
  enum Doubt : u32 { NO_ANSWER = 1 << 12 };  // An unknown is not finite as it would be stored.

  ResidualNorms norms;
  Real decoupled;  // The sum of |x| in decoupled rows.

  __device__ bool has_answer() const { return !norms.has_all(NO_ANSWER); }
  __device__ bool passes(i64 n) const { return has_answer() && norms.has_small_residual(n); }

  // Whether the answer is too small to betray a singular matrix.
  __device__ bool is_modest() const { return 8 * EPS * norms.unknowns <= norms.loads + decoupled; }

  // Whether the residual is known to break the promise of `Solved`.
  __device__ bool is_refuted(i64 n) const {
    return norms.residuals > 30 * EPS * (norms.unknowns + decoupled + Real(n) * TINY);
  }

  __device__ void add_unknown(Value x, bool is_decoupled) {
    if (!fits_solution(x)) norms.doubts |= NO_ANSWER;
    if (is_decoupled) decoupled += modulus_at_least(x);
  }

  __device__ void add(const Trial& other) { norms.add(other.norms), decoupled += other.decoupled; }
};
