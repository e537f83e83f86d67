// What one row says about its matrix. docs/accuracy.md defines these words.
#pragma once
#include "solve/common/row.cuh"

__device__ inline bool is_zero(Matrix entry) { return modulus_at_most(entry) == 0; }

__device__ inline Real off_diagonal(const Row& row) {
  return modulus_at_least(row.lower) + modulus_at_least(row.upper);
}
__device__ inline Real weight_of(const Row& row) { return off_diagonal(row) + modulus_at_least(row.diag); }

// In this order it is exactly zero where the diagonal was made by adding two conductances.
__device__ inline Matrix row_sum(const Row& row) { return HAS_SUMS ? row.sum : (row.lower + row.upper) + row.diag; }

__device__ inline bool is_dominant(const Row& row) { return modulus_at_least(row.diag) >= off_diagonal(row); }
// By more than rounding, and so not balanced.
__device__ inline bool is_strictly_dominant(const Row& row) {
  return modulus_at_least(row.diag) > off_diagonal(row) * (1 + 8 * EPS);
}
__device__ inline bool is_decoupled(const Row& row) { return off_diagonal(row) == 0; }

// Whether the row sums to zero within `roundings` of its weight. One whose weight overflows does not. An exact
// sum has no noise to allow for.
__device__ inline bool is_balanced(const Row& row, Real roundings = 2) {
  Real weight = weight_of(row);
  return modulus_at_least(row_sum(row)) <= fma(HAS_SUMS ? Real(0) : roundings * EPS, weight, weight - weight);
}
