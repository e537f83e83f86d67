// Pivoting that many threads can share. Consecutive rows reduce to a span: two equations in the two unknowns around
// each of its ends. Whatever is done to spans is elimination with partial pivoting, in another order of the columns.
#pragma once
#include "solve/band.cuh"
#include "solve/quotient.cuh"

// A rounded product finds more of the zero pivots that LAPACK finds. But among millions of rows of single precision
// it also makes one by chance, which would leave a regular system to one thread.
constexpr bool FUSES = IS_SINGLE && SHARING == GRID;

template <int N> struct Equation {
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

// Eliminates the first unknown, and returns the equation that was the pivot. A zero pivot gives NaN.
template <int COUNT, int N>
__device__ Equation<N> eliminate(Equation<N> (&from)[COUNT], Equation<N - 1> (&rest)[COUNT - 1]) {
  Equation<N> pivot = from[0];
#pragma unroll
  for (int r = 1; r < COUNT; r++) {
    bool is_better = modulus_at_most(from[r].at[0]) > modulus_at_most(pivot.at[0]);
#pragma unroll
    for (int k = 0; k < N; k++) swap_if(is_better, from[r].at[k], pivot.at[k]);
    swap_if(is_better, from[r].rhs, pivot.rhs);
  }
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

// The unknowns of the two rows that meet at an end of a span.
struct Seam {
  Value before, after;
};

struct Seams {
  Seam start, end;
};

// The pivots of a join, which give the seam that it closed.
struct Joint {
  Equation<6> first;
  Equation<5> second;

  __device__ Seam between(const Seam& start, const Seam& end) const {
    Value after = second.first_unknown(end.before, end.after, start.before, start.after);
    return {first.first_unknown(after, end.before, end.after, start.before, start.after), after};
  }
};

struct Span {
  Equation<4> equations[2];  // In the seam at the end, then in that at the start.

  // Returns the pivot, which is in the row's three unknowns and then the seam at the start.
  __device__ Equation<5> append(const Row& row) {
    auto widened = [](const Equation<4>& e) { return Equation<5>{e.rhs, {e.at[0], e.at[1], {}, e.at[2], e.at[3]}}; };
    Equation<5> three[] = {widened(equations[0]), widened(equations[1]), {row.rhs, {row.lower, row.diag, row.upper}}};
    return eliminate(three, equations);
  }

  __device__ Joint join(const Span& left, const Span& right) {
    Equation<6> four[4];
#pragma unroll
    for (int r = 0; r < 2; r++) {
      const Equation<4>&a = left.equations[r], &b = right.equations[r];
      four[r] = {a.rhs, {a.at[0], a.at[1], {}, {}, a.at[2], a.at[3]}};
      four[2 + r] = {b.rhs, {b.at[2], b.at[3], b.at[0], b.at[1]}};
    }
    Equation<5> three[3];
    return {eliminate(four, three), eliminate(three, equations)};
  }

  // The two seams of a whole system are one. An open system is a periodic one whose corners are zero.
  __device__ Seams closed() const {
    auto merged = [](const Equation<4>& e) { return Equation<2>{e.rhs, {e.at[0] + e.at[2], e.at[1] + e.at[3]}}; };
    Equation<2> two[] = {merged(equations[0]), merged(equations[1])};
    Equation<1> one[1];
    Equation<2> pivot = eliminate(two, one);
    Value after = one[0].first_unknown();
    Seam seam{pivot.first_unknown(after), after};
    return {seam, seam};
  }
};
