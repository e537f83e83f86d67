// Elimination on row sums, as in reduced_rows.cuh, with the operations of `PivotedRows`. On a diffusion matrix it never
// subtracts, and so is accurate at any condition number.
#pragma once
#include "solve/pivot/tree/interface.cuh"
#include "solve/common/reduced_rows.cuh"

// A row with its sum in place of its diagonal entry.
struct SummedRow {
  Value rhs;
  Matrix sum, lower, upper;
};

// A run of rows with all but its first and last unknowns eliminated.
struct SummedRows {
  using Shared = Value;

  SummedRow first, last;
  bool met_zero_pivot;

  struct Step {
    BackSubstitution substitution;

    __device__ Value unknown(Value next, Value, const Interface& start) const {
      return substitution.between(start.after, next);
    }
  };

  struct Joint {
    BackSubstitution of_before, of_after;

    __device__ Interface between(const Interface& start, const Interface& end) const {
      Value after = of_after.between(start.after, end.before);
      return {of_before.between(start.after, after), after};
    }
  };

  __device__ static SummedRow entering(const Row& row, bool zeroes_balanced) {
    return {row.rhs, zeroes_balanced && is_balanced(row) ? Matrix{} : row_sum(row), row.lower, row.upper};
  }

  __device__ static SummedRows of(const SummedRow& first, const SummedRow& second) { return {first, second, false}; }

  // Eliminates the unknown that was last.
  __device__ Step append(const SummedRow& row) {
    Matrix inverse = inverse_of(last.sum - (last.lower + last.upper)), sum = inverse * last.sum;
    BackSubstitution substitution{inverse * last.rhs, inverse * last.lower, inverse * last.upper};
    first = {minus_product(first.rhs, first.upper, substitution.constant), minus_product(first.sum, first.upper, sum),
             first.lower, -first.upper * substitution.right};
    last = {minus_product(row.rhs, row.lower, substitution.constant), minus_product(row.sum, row.lower, sum),
            -row.lower * substitution.left, row.upper};
    return {substitution};
  }

  __device__ Joint join(const SummedRows& next) {
    met_zero_pivot |= next.met_zero_pivot;
    return {append(next.first).substitution, append(next.last).substitution};
  }

  // In a whole system, each of the two rows is coupled only to the other's unknown.
  __device__ Interface close() {
    Matrix to_last = first.lower + first.upper, to_first = last.lower + last.upper;
    Matrix inverse = inverse_of(first.sum - to_last);
    Value constant = inverse * first.rhs;
    Value x = inverse_of(minus_product(last.sum, to_first, inverse * first.sum)) *
              minus_product(last.rhs, to_first, constant);
    return {x, minus_product(constant, inverse * to_last, x)};
  }

  __device__ Matrix inverse_of(Matrix pivot) {
    met_zero_pivot |= is_zero(pivot);
    return reciprocal(pivot);
  }
};
