// One system as a band matrix, for a thread that solves it alone. Taking a periodic system's unknowns in the order
// 0, n-1, 1, n-2, ... moves its corners into a band of five diagonals.
#pragma once
#include "solve/pivot/system.cuh"

constexpr int HALF_WIDTH = ENDS == PERIODIC ? 2 : 1, WIDTH = 2 * HALF_WIDTH + 1;
constexpr int INTERVAL = Config::INTERVAL;  // Rows that are loaded, and held in registers, together.

// Mirrors `Task` in src/cuda/solve/native/pivot/band.rs.
enum Task { SOLVE, FACTOR, SUBSTITUTE };
constexpr Task TASK = Task(Config::TASK);
constexpr bool HAS_RHS = TASK != FACTOR;

// A serial LU that is only the last resort is kept quick to compile instead.
constexpr int SERIAL_UNROLL = Config::UNROLLS_SERIAL_LU ? INTERVAL : 1;

// `at[HALF_WIDTH]` is on the diagonal.
struct BandRow {
  Value rhs;
  Matrix at[WIDTH];

  __device__ static BandRow identity() {
    BandRow row{};
    row.at[HALF_WIDTH] = convert<Matrix>(1.0f);
    return row;
  }
};

struct Band : System {
  using System::System;

  __device__ int n() const { return int(systems.n); }
  __device__ int last_interval() const { return u32(n() - 1) / INTERVAL; }

  // Rows past the end are those of the identity. Without `with_matrix`, only the right-hand side is sure to be set.
  __device__ void load(BandRow (&rows)[INTERVAL], int first, bool with_matrix = true) const {
    if (ENDS != PERIODIC && Config::UNROLLS_SERIAL_LU && first < n()) {
      Row given[INTERVAL]{};
      System::load(given, first, with_matrix, HAS_RHS);
#pragma unroll
      for (int k = 0; k < INTERVAL; k++) rows[k] = {given[k].rhs, {given[k].lower, given[k].diag, given[k].upper}};
    } else if (ENDS != PERIODIC && Config::UNROLLS_SERIAL_LU) {
#pragma unroll
      for (BandRow& row : rows) row = BandRow::identity();
    } else {
#pragma unroll SERIAL_UNROLL
      for (int k = 0; k < INTERVAL; k++) rows[k] = row_at(first + k);
    }
  }

  __device__ void store(const Value (&x)[INTERVAL], int first) const {
    if constexpr (ENDS != PERIODIC) {
      System::store<INTERVAL>(x, first, n() - first);
    } else {
#pragma unroll SERIAL_UNROLL
      for (int k = 0; k < INTERVAL; k++)
        if (first + k < n()) *address<SOLUTION>(index_at(first + k)) = convert<Stored<SOLUTION>>(x[k]);
    }
  }

  // How many entries beside the diagonal the row has in a system that is not cut.
  __device__ int neighbours_at(int position) const {
    if (position >= n() || !has_row(position)) return 0;
    return ENDS == PERIODIC ? 2 : (position > int(first_row)) + (position < n() - 1);
  }

  __device__ int index_at(int position) const {
    return ENDS != PERIODIC ? position : position & 1 ? n() - 1 - (position >> 1) : position >> 1;
  }

  __device__ BandRow row_at(int position) const {
    Row given = row(index_at(position), position < n(), HAS_RHS);
    return ENDS == PERIODIC ? reordered(given, position) : BandRow{given.rhs, {given.lower, given.diag, given.upper}};
  }

  // Neighbours lie two places away, except where the two halves of the system meet, at either end of the order.
  __device__ BandRow reordered(const Row& row, int position) const {
    Matrix earlier = position & 1 ? row.upper : row.lower, later = position & 1 ? row.lower : row.upper;
    int left = n() - 1 - position;
    int to_earlier = position > 1 ? -2 : position == 1 ? -1 : 1, to_later = left > 1 ? 2 : left == 1 ? 1 : -1;
    BandRow band{row.rhs, {}};
#pragma unroll
    for (int k = -HALF_WIDTH; k <= HALF_WIDTH; k++)
      band.at[HALF_WIDTH + k] = k == 0 ? row.diag : k == to_earlier ? earlier : k == to_later ? later : Matrix{};
    return band;
  }
};
