// The residual check. docs/accuracy.md states its conditions and why each is there.
#pragma once
#include "solve/common/dominance.cuh"

// Unless a row's `terms` are zero, products that underflow can hide two of the smallest subnormals from its residual.
__device__ inline f32 with_underflow(f32 residual, f32 terms) { return fma(2.0f, fminf(terms, 0x1p-149f), residual); }
__device__ inline f64 with_underflow(f64 residual, f64 terms) { return residual + (terms != 0 ? 0x1p-1073 : 0); }

// Adds the magnitude of a product. It rounds up, so that one which underflows still shows.
__device__ inline f32 plus_term(f32 terms, f32 entry, f32 x) { return __fmaf_ru(entry, x, terms); }
__device__ inline f64 plus_term(f64 terms, f64 entry, f64 x) { return __fma_ru(entry, x, terms); }

// Adds those of a row's two couplings.
__device__ inline Real plus_couplings(Real terms, const Row& row, Value before, Value after) {
  terms = plus_term(terms, modulus_at_least(row.upper), modulus_at_least(after));
  return plus_term(terms, modulus_at_least(row.lower), modulus_at_least(before));
}

// The last row of a partition, which cannot be checked without the first unknown of the next.
struct LastRow {
  Value before_last, last, rhs;
  Matrix entries[sizeof(Matrix) < sizeof(Value) ? 4 : 3];  // The spare one leaves no padding.

  __device__ static LastRow of(const Row& row, Value before_last, Value last) {
    return {before_last, last, row.rhs, {row.lower, row.diag, row.upper}};
  }
  // A row of the identity, whose unknown is zero, adds nothing to the norms.
  __device__ static LastRow harmless() { return of(Row::identity(), {}, {}); }

  __device__ Row row() const { return {rhs, entries[0], entries[1], entries[2]}; }
};

// A row's residual, and the magnitudes that it is measured against.
struct Residual {
  Real scaled;   // |r| / w, where w is the sum of the row's magnitudes.
  Real inverse;  // 1 / w, or 0 if that is out of range.
  Real size, load;

  // `terms` need only be nonzero if any product is.
  __device__ Residual(Value residual, Real weight, Value rhs, Value x, Real terms)
      : inverse(reciprocal_estimate(weight)), size(modulus_at_least(x)), load(modulus_at_least(rhs)) {
    scaled = with_underflow(modulus_at_most(residual), terms) * inverse;
  }

  __device__ static Residual of(const Row& row, Value before, Value x, Value after, Real terms) {
    Value residual =
        minus_product(minus_product(minus_product(row.rhs, row.diag, x), row.lower, before), row.upper, after);
    return {residual, weight_of(row), row.rhs, x, terms};
  }

  __device__ static Residual of(const Row& row, Value before, Value x, Value after) {
    return of(row, before, x, after, plus_couplings(modulus_at_least(x), row, before, after));
  }

  // For a check of the matrix alone.
  __device__ static bool is_row_in_range(const Row& row) {
    return Residual({}, weight_of(row), {}, {}, 0).is_in_range(row.diag);
  }

  // Row sums and rotations both round a diagonal entry at the scale of its whole row. Where it is tiny that loses its
  // digits, and can hide a column of zeros, so it counts as out of range.
  __device__ bool is_in_range(Matrix diag) const {
    return Config::BLURS_DIAGONAL ? modulus_at_least(diag) * inverse > Real(0x1p-16) : inverse > 0;
  }
};

// What the check needs to know about some rows. A NaN anywhere ends up in one of the sums.
struct ResidualNorms {
  enum Doubt : u32 {
    OUT_OF_RANGE = 1,
    NO_PROOF_BY_UPPER = 2,
    NO_PROOF_BY_LOWER = 4,
    NO_PROOF = 2 | 4,
    CUT = 8,
    LOCALLY_LARGE = 16,  // A residual is large beside the unknowns near it.
    FLOATS_FROM = 32,    // A balanced row is not coupled to the one before it.
    FLOATS_TO = 64,
    ANCHORED = 128,  // A row is not balanced.
    NEARLY_BALANCED = 256,
    NOISY_SUM = 512,  // A balanced row misses dominance by rounding alone.
  };

  Real residuals, worst_residual;  // Of |r| / w.
  Real unknowns, largest_unknown;  // Of |x|, in coupled rows.
  Real loads;                      // The sum of |rhs| / w.
  Bits doubts;                     // Wide enough to leave no padding.

  __device__ bool has_all(u32 wanted) const { return (u32(doubts) & wanted) == wanted; }

  __device__ void add_scaled(Real scaled) { residuals += scaled, worst_residual = larger(worst_residual, scaled); }

  __device__ void add_coupled(const Residual& residual) {
    add_scaled(residual.scaled);
    unknowns += residual.size, largest_unknown = larger(largest_unknown, residual.size);
    loads = fma(residual.load, residual.inverse, loads);
  }

  // The floor allows for multipliers that underflow on their way from a much larger unknown.
  __device__ void compare_locally(Real scaled, Real size) {
    if (scaled > fma(1024 * EPS, size, 65536 * TINY)) doubts |= LOCALLY_LARGE;
  }

  // `terms` is the sum of the magnitudes of the row's products. A decoupled row may hold a huge fill value, which must
  // not hide the errors of other rows.
  __device__ void add_residual(const Residual& residual, bool is_decoupled, Real terms) {
    if (!is_decoupled) {
      add_coupled(residual);
      compare_locally(residual.scaled, terms * residual.inverse);
    } else {
      if (!(residual.scaled <= 8 * EPS * (residual.size + TINY))) add_scaled(residual.scaled);
      if (!fits_solution(residual.size)) doubts |= OUT_OF_RANGE;
    }
  }

  __device__ Residual add_row(const Row& row, Value before, Value x, Value after) {
    Real terms =
        plus_couplings(plus_term(Real(0), modulus_at_least(row.diag), modulus_at_least(x)), row, before, after);
    Residual residual = Residual::of(row, before, x, after, terms);
    add_residual(residual, is_decoupled(row), terms);
    if (!residual.is_in_range(row.diag)) doubts |= OUT_OF_RANGE;
    return residual;
  }

  __device__ void add_last_row(const LastRow& last_row, Value after) {
    add_row(last_row.row(), last_row.before_last, last_row.last, after);
  }

  // What the row shows about whether the matrix is singular.
  __device__ void add_structure(const Row& row) {
    bool starts = is_zero(row.lower), ends = is_zero(row.upper);
    if constexpr (CAN_PROVE) {
      bool strict = is_strictly_dominant(row), weak = is_dominant(row);
      if (!(strict || (weak && !ends))) doubts |= NO_PROOF_BY_UPPER;
      if (!(strict || (weak && !starts))) doubts |= NO_PROOF_BY_LOWER;
    }
    if constexpr (Config::VERIFIED) {
      bool is_noisy = !is_dominant(row) && 2 * modulus_at_least(row.diag) > off_diagonal(row);
      u32 if_balanced = (starts ? FLOATS_FROM : 0) | (ends ? FLOATS_TO : 0) | (is_noisy ? NOISY_SUM : 0);
      doubts |= is_balanced(row) ? if_balanced : ANCHORED;
    }
    if (DISTRUSTS && is_balanced(row, 1024)) doubts |= NEARLY_BALANCED;
  }

  __device__ void add(const ResidualNorms& other) {
    residuals += other.residuals, worst_residual = larger(worst_residual, other.worst_residual);
    unknowns += other.unknowns, largest_unknown = larger(largest_unknown, other.largest_unknown);
    loads += other.loads, doubts |= other.doubts;
  }

  // That of the lane whose number differs in the bits of `distance`. The whole warp must call it.
  __device__ ResidualNorms of_lane_at(int distance) const {
    auto other = [&](auto mine) { return __shfl_xor_sync(WHOLE_WARP, mine, distance); };
    return {other(residuals),       other(worst_residual), other(unknowns),
            other(largest_unknown), other(loads),          other(u32(doubts))};
  }

  // Sums over aligned groups of `lanes` lanes. The whole warp must call it.
  __device__ void add_across(int lanes) {
#pragma unroll UNROLL
    for (int distance = lanes / 2; distance; distance /= 2) add(of_lane_at(distance));
  }

  // Conditions 1 and 2, for a whole system of `n` rows. A whole block waits for a verdict, so none of these branches.
  __device__ bool has_small_residual(i64 n) const {
    Real total = unknowns + Real(n) * TINY;
    return !has_all(OUT_OF_RANGE) & is_finite(total) & (residuals <= 8 * EPS * total) &
           (worst_residual <= 32 * EPS * (largest_unknown + TINY));
  }

  // Condition 3.
  __device__ bool is_good_in_each_part() const { return !has_all(CUT | LOCALLY_LARGE); }

  // Condition 4.
  __device__ bool looks_regular() const {
    bool may_float = Config::VERIFIED & (!has_all(ANCHORED) | has_all(CUT | FLOATS_FROM | FLOATS_TO));
    bool is_modest = (DISTRUSTS ? 1024 : 8) * EPS * unknowns <= loads;
    return !may_float & (is_modest | (CAN_PROVE & !has_all(NO_PROOF)));
  }

  // Noise in the sums bends x by about n^1.5 eps, which may reach 2^-8. Without row sums the error is n^2 eps.
  __device__ bool may_be_bent(i64 n) const {
    constexpr i64 MOST_NOISY_ROWS = IS_SINGLE ? 1625 : 1 << 30, MOST_BALANCED_ROWS = IS_SINGLE ? 181 : 1 << 22;
    return (has_all(NOISY_SUM) & (n > MOST_NOISY_ROWS)) |
           (DISTRUSTS & has_all(NEARLY_BALANCED) & (n > MOST_BALANCED_ROWS));
  }

  // A range may have any number of rows up to `n`.
  __device__ bool is_accepted(i64 n) const {
    return has_small_residual(IS_RANGED ? 1 : n) & is_good_in_each_part() & looks_regular() & !may_be_bent(n) &
           fits_solution(largest_unknown);
  }

  // Another solver does not eliminate on row sums, so its error grows with the condition number.
  static constexpr bool DISTRUSTS = Config::GIVEN && Config::VERIFIED;
  // Whether diagonal dominance can show that the matrix is not singular.
  static constexpr bool CAN_PROVE = !IS_COMPLEX<Matrix> && ENDS != PERIODIC && !DISTRUSTS;
};

// What a thread, or a block, knows about its partition of a system.
struct PartialResidual {
  Value first;
  LastRow last_row;
  ResidualNorms norms;
};

// This lane's share of the norms of a system, from the partial residuals of its partitions.
template <class PartialOn> __device__ ResidualNorms gather_partials(PartialOn on, int partitions, int lane, int lanes) {
  ResidualNorms norms{};
  for (int partition = lane; partition < partitions; partition += lanes) {
    PartialResidual found = *on(partition);
    Value after = partition + 1 < partitions ? on(partition + 1)->first : ENDS == PERIODIC ? on(0)->first : Value{};
    found.norms.add_last_row(found.last_row, after);
    norms.add(found.norms);
  }
  return norms;
}
