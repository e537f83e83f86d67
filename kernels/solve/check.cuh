// The residual check. docs/accuracy.md states its three conditions and why each is there.
#pragma once
#include "solve/systems.cuh"

__device__ inline Real off_diagonal(const Row& row) {
  return modulus_at_least(row.lower) + modulus_at_least(row.upper);
}
__device__ inline bool is_dominant(const Row& row) { return modulus_at_least(row.diag) >= off_diagonal(row); }

// Unless x is zero, products that underflow can hide two of the smallest subnormals from a residual.
__device__ inline f32 with_underflow(f32 residual, f32 x) { return fma(2.0f, fminf(x, 0x1p-149f), residual); }
__device__ inline f64 with_underflow(f64 residual, f64 x) { return residual + (x != 0 ? 0x1p-1073 : 0); }

// The last row of a piece, which cannot be checked without the first unknown of the next.
struct LastRow {
  Value before_last, last, rhs;
  Matrix entries[sizeof(Matrix) < sizeof(Value) ? 4 : 3];  // The spare one leaves no padding.

  __device__ static LastRow of(const Row& row, Value before_last, Value last) {
    return {before_last, last, row.rhs, {row.lower, row.diag, row.upper}};
  }
  __device__ Row row() const { return {rhs, entries[0], entries[1], entries[2]}; }
};

// What the check needs to know about some rows. A NaN anywhere ends up in one of the sums.
struct Evidence {
  enum Doubt : u32 { OUT_OF_RANGE = 1, NO_PROOF_BY_UPPER = 2, NO_PROOF_BY_LOWER = 4, NO_PROOF = 2 | 4 };

  Real residuals, worst_residual;  // Of |r| / w, where w is the sum of a row's magnitudes.
  Real unknowns, largest_unknown;  // Of |x|.
  Real loads;                      // The sum of |rhs| / w.
  Bits doubts;                     // Wide enough to leave no padding.

  // Returns the reciprocal of the weight, which is 0 if the weight is out of range.
  __device__ Real add_residual(Value residual, Real weight, Value rhs, Value x) {
    Real inverse = reciprocal_estimate(weight), size = modulus_at_least(x);
    Real scaled = with_underflow(modulus_at_most(residual), size) * inverse;
    residuals += scaled, worst_residual = larger(worst_residual, scaled);
    unknowns += size, largest_unknown = larger(largest_unknown, size);
    loads = fma(modulus_at_least(rhs), inverse, loads);
    return inverse;
  }

  // Returns whether the row is in range. Row sums and rotations both round a diagonal entry at the scale of its whole
  // row. Where it is tiny that loses its digits, and can hide a column of zeros, so it counts as out of range.
  __device__ bool add_residual(const Row& row, Value before, Value x, Value after) {
    Value residual =
        minus_product(minus_product(minus_product(row.rhs, row.diag, x), row.lower, before), row.upper, after);
    Real diag = modulus_at_least(row.diag), inverse = add_residual(residual, off_diagonal(row) + diag, row.rhs, x);
    return Config::BLURS_DIAGONAL ? diag * inverse > Real(0x1p-16) : inverse > 0;
  }

  __device__ void add_dominance(const Row& row) {
    if constexpr (CAN_PROVE) {
      bool strict = modulus_at_least(row.diag) > off_diagonal(row) * (1 + 8 * EPS), weak = is_dominant(row);
      if (!(strict || (weak && modulus_at_least(row.upper) != 0))) doubts |= NO_PROOF_BY_UPPER;
      if (!(strict || (weak && modulus_at_least(row.lower) != 0))) doubts |= NO_PROOF_BY_LOWER;
    }
  }

  __device__ void add_row(const Row& row, Value before, Value x, Value after) {
    if (!add_residual(row, before, x, after)) doubts |= OUT_OF_RANGE;
    add_dominance(row);
  }

  __device__ void add_last_row(const LastRow& last_row, Value after) {
    add_row(last_row.row(), last_row.before_last, last_row.last, after);
  }

  __device__ void add(const Evidence& other) {
    residuals += other.residuals, worst_residual = larger(worst_residual, other.worst_residual);
    unknowns += other.unknowns, largest_unknown = larger(largest_unknown, other.largest_unknown);
    loads += other.loads, doubts |= other.doubts;
  }

  // Sums over aligned groups of `lanes` lanes. The whole warp must call it.
  __device__ void add_across(int lanes) {
#pragma unroll UNROLL
    for (int distance = lanes / 2; distance; distance /= 2) {
      auto other = [&](auto mine) { return __shfl_xor_sync(WHOLE_WARP, mine, distance); };
      add({other(residuals), other(worst_residual), other(unknowns), other(largest_unknown), other(loads),
           other(u32(doubts))});
    }
  }

  // Conditions 1 and 2, for a whole system of `n` rows.
  __device__ bool has_small_residual(i64 n) const {
    Real total = unknowns + Real(n) * TINY;
    return !(doubts & OUT_OF_RANGE) && is_finite(total) && residuals <= 8 * EPS * total &&
           worst_residual <= 32 * EPS * (largest_unknown + TINY);
  }

  __device__ bool is_accepted(i64 n) const {
    bool looks_regular = 8 * EPS * unknowns <= loads || (CAN_PROVE && (doubts & NO_PROOF) != NO_PROOF);
    return has_small_residual(n) && looks_regular && fits_solution(largest_unknown);
  }

  // Whether diagonal dominance can show that the matrix is not singular.
  static constexpr bool CAN_PROVE = !IS_COMPLEX<Matrix> && ENDS != PERIODIC;
};

// What a thread, or a block, knows about its piece of a system.
struct Findings {
  Value first;
  LastRow last_row;
  Evidence evidence;
};

// This lane's share of the evidence on a system, from the findings on its pieces.
template <class FindingsOn> __device__ Evidence gather_findings(FindingsOn on, int pieces, int lane, int lanes) {
  Evidence evidence{};
  for (int piece = lane; piece < pieces; piece += lanes) {
    Findings found = *on(piece);
    Value after = piece + 1 < pieces ? on(piece + 1)->first : ENDS == PERIODIC ? on(0)->first : Value{};
    found.evidence.add_last_row(found.last_row, after);
    evidence.add(found.evidence);
  }
  return evidence;
}
