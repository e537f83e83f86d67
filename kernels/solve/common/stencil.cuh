// A right-hand side that is a weighted sum of the input's neighbouring rows.
#pragma once
#include "solve/common/systems.cuh"

// `Config::TAPS` has the taps of the inner rows, and then those of each end row, padded with zeros.
constexpr int MOST_TAPS = 9, INNER_TAPS = Config::INNER_TAPS;
constexpr int FIRST_ROWS = Config::FIRST_ROWS, LAST_ROWS = Config::LAST_ROWS, END_ROWS = FIRST_ROWS + LAST_ROWS;
constexpr bool HAS_STENCIL = INNER_TAPS > 0;

// `input(step)` is the input that many rows further on.
template <class Input> __device__ Value inner_stencil(Input input) {
  Value sum = -Value{};
#pragma unroll
  for (int k = 0; k < INNER_TAPS; k++)
    if (Config::TAPS[k] != 0) sum = minus_product(sum, -Real(Config::TAPS[k]), input(k - INNER_TAPS / 2));
  return sum;
}

// The number of a row among the end rows, or -1. It has `before` rows before it in its system, and `after` after it.
template <class Index> __device__ int end_row_number(Index before, Index after) {
  return before < FIRST_ROWS ? int(before) : after < LAST_ROWS ? END_ROWS - 1 - int(after) : -1;
}

// `input(i)` is the input in row `i` of the system. Taps count from the nearer end.
template <class Input> __device__ Value end_stencil(int number, i64 n, Input input) {
  Value sum{};
#pragma unroll
  for (int k = 0; k < MOST_TAPS; k++) {
    Real tap = 0;
#pragma unroll
    for (int row = 0; row < END_ROWS; row++) tap = row == number ? Real(Config::TAPS[(row + 1) * MOST_TAPS + k]) : tap;
    if (tap != 0) sum = minus_product(sum, -tap, input(number < FIRST_ROWS ? k : n - 1 - k));
  }
  return sum;
}
