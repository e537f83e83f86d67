// Pivoting that many threads can share. A run of rows reduces to two equations in the unknowns of its interfaces.
// Whatever is done to runs is elimination with partial pivoting, in another order of the columns.
#pragma once
#include "solve/pivot/quotient.cuh"
#include "solve/pivot/tree/interface.cuh"
#include "solve/common/dominance.cuh"

// A rounded product finds more of the zero pivots that LAPACK finds. But among millions of rows of single precision
// it also makes one by chance.
constexpr bool FUSES = IS_SINGLE && !Config::HAS_SERIAL_LU;

template <int N> struct DenseRow {
  Value rhs;
  Matrix at[N];

  template <class... Values> __device__ Value first_unknown(Values... others) const {
    Value remainder = rhs;
    int k = 0;
    ((remainder = minus_product(remainder, at[++k], others)), ...);
    return quotient(remainder, at[0]);
  }
};

// Without a branch, on which the lanes would disagree.
template <class T> __device__ void swap_if(bool condition, T& a, T& b) {
  T old_a = a, old_b = b;
  a = condition ? old_b : old_a, b = condition ? old_a : old_b;
}

struct PivotedRows {
  using Shared = Value;

  DenseRow<4> equations[2];  // In the interface at the end, then in that at the start.
  bool met_zero_pivot;

  // The pivot row that gives an unknown from the next two.
  struct Step {
    DenseRow<5> pivot;

    __device__ Value unknown(Value next, Value after_next, const Interface& start) const {
      return pivot.first_unknown(next, after_next, start.before, start.after);
    }
  };

  // The pivot rows of a join, which give the interface that it closed.
  struct Joint {
    DenseRow<6> first;
    DenseRow<5> second;

    __device__ Interface between(const Interface& start, const Interface& end) const {
      Value after = second.first_unknown(end.before, end.after, start.before, start.after);
      return {first.first_unknown(after, end.before, end.after, start.before, start.after), after};
    }
  };

  __device__ static Row entering(const Row& row, bool) { return row; }

  __device__ static PivotedRows of(const Row& first, const Row& second) {
    return {{{first.rhs, {first.upper, {}, first.lower, first.diag}},
             {second.rhs, {second.diag, second.upper, {}, second.lower}}},
            false};
  }

  __device__ Step append(const Row& row) {
    auto widened = [](const DenseRow<4>& e) { return DenseRow<5>{e.rhs, {e.at[0], e.at[1], {}, e.at[2], e.at[3]}}; };
    DenseRow<5> three[] = {widened(equations[0]), widened(equations[1]), {row.rhs, {row.lower, row.diag, row.upper}}};
    return {eliminate(three, equations)};
  }

  __device__ Joint join(const PivotedRows& next) {
    DenseRow<6> four[4];
#pragma unroll
    for (int r = 0; r < 2; r++) {
      const DenseRow<4>&a = equations[r], &b = next.equations[r];
      four[r] = {a.rhs, {a.at[0], a.at[1], {}, {}, a.at[2], a.at[3]}};
      four[2 + r] = {b.rhs, {b.at[2], b.at[3], b.at[0], b.at[1]}};
    }
    met_zero_pivot |= next.met_zero_pivot;
    DenseRow<5> three[3];
    return {eliminate(four, three), eliminate(three, equations)};
  }

  // The two interfaces of a whole system are one. An open system is a periodic one whose corners are zero.
  __device__ Interface close() {
    auto merged = [](const DenseRow<4>& e) { return DenseRow<2>{e.rhs, {e.at[0] + e.at[2], e.at[1] + e.at[3]}}; };
    DenseRow<2> two[] = {merged(equations[0]), merged(equations[1])};
    DenseRow<1> one[1];
    DenseRow<2> pivot = eliminate(two, one);
    met_zero_pivot |= is_zero(one[0].at[0]);
    Value after = one[0].first_unknown();
    return {pivot.first_unknown(after), after};
  }

  // Eliminates the first unknown, and returns the pivot row.
  template <int COUNT, int N>
  __device__ DenseRow<N> eliminate(DenseRow<N> (&from)[COUNT], DenseRow<N - 1> (&rest)[COUNT - 1]) {
    DenseRow<N> pivot = from[0];
#pragma unroll
    for (int r = 1; r < COUNT; r++) {
      bool is_better = modulus_at_most(from[r].at[0]) > modulus_at_most(pivot.at[0]);
#pragma unroll
      for (int k = 0; k < N; k++) swap_if(is_better, from[r].at[k], pivot.at[k]);
      swap_if(is_better, from[r].rhs, pivot.rhs);
    }
    met_zero_pivot |= is_zero(pivot.at[0]);
#pragma unroll
    for (int r = 1; r < COUNT; r++) {
      Matrix factor = quotient(from[r].at[0], pivot.at[0]);
#pragma unroll
      for (int k = 1; k < N; k++)
        rest[r - 1].at[k - 1] =
            FUSES ? minus_product(from[r].at[k], factor, pivot.at[k]) : from[r].at[k] - factor * pivot.at[k];
      rest[r - 1].rhs = minus_product(from[r].rhs, factor, pivot.rhs);
    }
    return pivot;
  }
};
