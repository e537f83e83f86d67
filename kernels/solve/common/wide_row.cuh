// Rows of five diagonals, and the check of any row that has more than three entries.
#pragma once
#include "solve/common/residual_check.cuh"

// A row of the inner three diagonals, with the outer two.
struct WideRow : Row {
  Matrix lower2, upper2;
};

// What stands for the first two entries of lower2 and the last two of upper2.
struct OuterCorners {
  Matrix lower[2]{}, upper[2]{};  // Each counts from its end of the system.

  // `offset_of(k)` is that of operand k's row 0.
  template <class OffsetOf> __device__ void load(const Systems& systems, OffsetOf offset_of) {
    if constexpr (IS_PENTADIAGONAL && ENDS != OPEN) {
      auto offset = [&](Operand k, bool is_second) {
        return offset_of(k) + systems.arrays[k].corner +
               (is_second && systems.n > 1 ? systems.arrays[k].row_stride : 0);
      };
#pragma unroll
      for (int k = 0; k < 2; k++) {
        lower[k] = loaded<LOWER2>(*address_of<LOWER2>(systems, offset(LOWER2, k == 1)));
        upper[k] = loaded<UPPER2>(*address_of<UPPER2>(systems, offset(UPPER2, k == 0)));
      }
    }
  }

  // Row `i` has `before` rows before it in its system, and `after` after it.
  template <class Source, class Index>
  __device__ WideRow widen(const Row& row, const Source& source, Index i, Index before, Index after) const {
    return {row,
            before > 1    ? source.template entry<LOWER2>(i)
            : before == 1 ? lower[1]
                          : lower[0],
            after > 1    ? source.template entry<UPPER2>(i)
            : after == 1 ? upper[1]
                         : upper[0]};
  }
};

// Some of a row's entries times their unknowns.
struct Products {
  Value remainder;  // Minus their sum, plus any right-hand side.
  Real terms;       // The sum of their magnitudes.

  __device__ void add(Matrix entry, Value x) {
    remainder = minus_product(remainder, entry, x);
    terms = plus_term(terms, modulus_at_least(entry), modulus_at_least(x));
  }
  __device__ void add(const Products& other) { remainder = remainder + other.remainder, terms += other.terms; }
};

// Whether a row sums to zero within rounding. One whose weight overflows does not.
__device__ inline bool is_balanced(Matrix sum, Real weight) {
  return modulus_at_least(sum) <= fma(4 * EPS, weight, weight - weight);
}

// One row's check, to which its entries are added one by one.
struct RowCheck {
  Products products;
  Matrix sum;
  Real weight, diag, size, load;

  // `entry` is the one on the diagonal, and `x` its unknown. They must be added too.
  __device__ static RowCheck of(Value rhs, Matrix entry, Value x) {
    return {{rhs, -Real(0)}, -Matrix{}, -Real(0), modulus_at_least(entry), modulus_at_least(x), modulus_at_least(rhs)};
  }

  // That of a row which is not the system's. It adds nothing to any norms.
  __device__ static RowCheck harmless() { return {{}, {}, 1, 1, 0, 0}; }

  // For an entry whose product is added later.
  __device__ void weigh(Matrix entry) { sum = sum + entry, weight += modulus_at_least(entry); }
  __device__ void add(Matrix entry, Value x) { weigh(entry), products.add(entry, x); }

  // Any zero could cut a wide system, so condition 3 always applies, and dominance proves nothing.
  __device__ void add_to(ResidualNorms& norms) const {
    Residual residual(products.remainder, weight, convert<Value>(load), convert<Value>(size), products.terms);
    bool is_decoupled = weight == diag;
    norms.add_residual(residual, is_decoupled, products.terms);
    norms.loads += is_decoupled ? size : 0;
    norms.doubts |= ResidualNorms::CUT | ResidualNorms::NO_PROOF;
    if (!(residual.inverse > 0)) norms.doubts |= ResidualNorms::OUT_OF_RANGE;
    if (!is_balanced(sum, weight)) norms.doubts |= ResidualNorms::ANCHORED;
  }
};
