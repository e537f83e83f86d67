// Gaussian elimination without pivoting, as an operation that joins neighbouring runs of rows.
// Threads, blocks and clusters all use it, each on the results of the level below.
#pragma once
#include "solve/common/dominance.cuh"

// A share of one row: sum * x + other * (y - x) = rhs, where x is the row's own unknown.
//
// Keeping the row's sum instead of its diagonal makes elimination free of cancellation on diffusion matrices,
// whose rows sum to nearly nothing. Otherwise rounding makes a long f32 Poisson problem indefinite.
struct Equation {
  Value rhs;
  Matrix sum, other;
};

// An eliminated unknown, in terms of the two that outlived it.
struct BackSubstitution {
  Value constant;
  Matrix left, right;

  __device__ Value between(Value x_left, Value x_right) const {
    return minus_product(minus_product(constant, left, x_left), right, x_right);
  }
};

// A run of rows with all but its last unknown eliminated. What remains couples that unknown to the one just
// before the run: `last` is the run's last row, and `before` is what the run adds to the row before it.
struct ReducedRows {
  Equation before, last;

  __device__ static ReducedRows of_row(Matrix upper_before, const Row& row) {
    // Adding -0 changes nothing, so the compiler drops it; adding +0 it must keep.
    return {{-Value{}, -Matrix{}, upper_before}, {row.rhs, row_sum(row), row.lower}};
  }

  // Extends the run by the one after it, eliminating the unknown between them.
  __device__ BackSubstitution absorb(const ReducedRows& next) {
    Matrix sum = last.sum + next.before.sum;
    Matrix inverse = reciprocal(sum - (last.other + next.before.other));
    BackSubstitution substitution{inverse * (last.rhs + next.before.rhs), inverse * last.other,
                                  inverse * next.before.other};
    sum = inverse * sum;
    auto without_middle = [&](const Equation& row, Matrix far) {
      return Equation{minus_product(row.rhs, row.other, substitution.constant), minus_product(row.sum, row.other, sum),
                      -row.other * far};
    };
    before = without_middle(before, substitution.right);
    last = without_middle(next.last, substitution.left);
    return substitution;
  }

  // The last unknown, when the run is a whole system.
  __device__ Value last_unknown() const {
    if constexpr (ENDS == PERIODIC) return reciprocal(last.sum + before.sum) * (last.rhs + before.rhs);
    else return reciprocal(last.sum) * last.rhs;
  }
};

// The unknown before a system's first row, given its last one.
__device__ inline Value wrapped(Value x) { return ENDS == PERIODIC ? x : Value{}; }
