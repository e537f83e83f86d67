// What kind of system a rejected one is. Each row contributes some traits, and a system has those of all its rows.
#pragma once
#include "solve/pivot/floating.cuh"

__device__ inline bool is_real(Real) { return true; }
__device__ inline bool is_real(Pair a) { return a.im == 0; }

struct Traits {
  // They lie above the doubts of a `Trial`, with which they may travel. Signs are relative to the diagonal's.
  enum Trait : u32 {
    NOT_FINITE = 1 << 13,
    ZERO_ROW = 1 << 14,
    NONZERO_SUM = 1 << 15,
    UNBALANCED = 1 << 16,
    NOT_POSITIVE = 1 << 17,
    NEGATIVE = 1 << 18,
    NOT_DIFFUSION = 1 << 19,
    FLOATS_FROM = 1 << 20,
    FLOATS_TO = 1 << 21,
    SMALL_SUM = 1 << 22,  // Positive, in a balanced row.
    CUT = 1 << 23,
    OF_ROWS = (1 << 24) - NOT_FINITE,

    // What the attempts so far have found.
    MET_ZERO_PIVOT = 1 << 24,
    PLAIN_MET_ZERO_PIVOT = 1 << 25,
    PLAIN_HAS_ANSWER = 1 << 26,
    SUMS_OVERFLOWED = 1 << 27,
    SETTLED = 1 << 28,
  };

  u32 bits;

  __device__ bool has(Trait trait) const { return bits & trait; }
  __device__ void set(Trait trait, bool holds = true) { bits = holds ? bits | trait : bits & ~trait; }
  __device__ void add(Trait trait, bool holds) { bits |= holds ? trait : 0; }

  __device__ void add_row(const Row& row) {
    Taint taint;
    taint.add(row);
    add(NOT_FINITE, !taint.is_clean());
    add(ZERO_ROW, weight_of(row) == 0);
    if constexpr (Config::VERIFIED) {
      add_signs(row);
    } else {
      // A sum that is zero in every order was not rounded to it.
      Matrix others[] = {(row.diag + row.lower) + row.upper, (row.diag + row.upper) + row.lower};
      add(NONZERO_SUM, !is_zero(row_sum(row)) || !is_zero(others[0]) || !is_zero(others[1]));
    }
  }

  __device__ void add_signs(const Row& row) {
    Real sum = along(row_sum(row), row.diag);
    bool has_signs = !is_zero(row.diag) && is_real(row.lower) && is_real(row.diag) && is_real(row.upper);
    bool opposes = along(row.lower, row.diag) <= 0 && along(row.upper, row.diag) <= 0;
    bool balanced = is_balanced(row), positive = sum > 0;
    add(UNBALANCED, !balanced), add(NOT_POSITIVE, !positive), add(NEGATIVE, sum < 0);
    add(SMALL_SUM, balanced && positive);
    add(NOT_DIFFUSION, !(has_signs && opposes && (balanced || positive)));
    add(FLOATS_FROM, balanced && is_zero(row.lower)), add(FLOATS_TO, balanced && is_zero(row.upper));
  }

  // Adding a constant to x changes nothing, so the last unknown is pinned to zero and its row is dropped.
  __device__ bool floats() const { return Config::VERIFIED && !has(UNBALANCED) && has(NOT_POSITIVE); }
  __device__ bool may_have_floating_part() const { return floats() || (has(FLOATS_FROM) && has(FLOATS_TO)); }

  // Balanced sums are then set to zero, so a part that floats shows as a zero pivot.
  __device__ bool sums_are_noise() const { return has(NEGATIVE) || floats(); }

  // Whether a small sum may be noise in one part, and a mass in another.
  __device__ bool parts_may_differ() const { return has(CUT) && has(SMALL_SUM) && has(NOT_POSITIVE) && !floats(); }
};
