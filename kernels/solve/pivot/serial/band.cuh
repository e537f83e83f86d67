// One system as a band matrix, for a thread that solves it alone. Taking a periodic system's unknowns in the order
// 0, n-1, 1, n-2, ... moves its corners into a band that is twice as wide.
#pragma once
#include "solve/pivot/floating.cuh"
#include "solve/pivot/system.cuh"

constexpr int HALF_WIDTH = (ENDS == PERIODIC ? 2 : 1) * (IS_PENTADIAGONAL ? 2 : 1), WIDTH = 2 * HALF_WIDTH + 1;
constexpr int INTERVAL = Config::INTERVAL;  // Rows that are loaded, and held in registers, together.

// Mirrors `Task` in src/cuda/solve/native/pivot/band.rs.
enum Task { SOLVE, FACTOR, SUBSTITUTE, REPAIR };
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
  OuterCorners outer_corners;
  bool pins = false;  // Only for five diagonals.

  __device__ Band(const Systems& systems, const Offsets& given) : System(systems, given) {
    outer_corners.load(systems, [&](Operand k) { return offsets.of[k]; });
  }

  __device__ int n() const { return int(systems.n); }
  __device__ int last_interval() const { return u32(n() - 1) / INTERVAL; }

  // Rows past the end are those of the identity. Without `with_matrix`, only the right-hand side is sure to be set.
  __device__ void load(BandRow (&rows)[INTERVAL], int first, bool with_matrix = true) const {
    constexpr bool IS_BY_VECTORS = HALF_WIDTH == 1 && Config::UNROLLS_SERIAL_LU;
    if (IS_BY_VECTORS && first < n()) {
      Row given[INTERVAL]{};
      System::load(given, first, with_matrix, HAS_RHS);
#pragma unroll
      for (int k = 0; k < INTERVAL; k++) rows[k] = {given[k].rhs, {given[k].lower, given[k].diag, given[k].upper}};
    } else if (IS_BY_VECTORS) {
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
    // Any zero could cut a wide system.
    if constexpr (IS_WIDE) return WIDTH;
    return ENDS == PERIODIC ? 2 : (position > int(first_row)) + (position < n() - 1);
  }

  __device__ int index_at(int position) const { return row_in_band(position, n()); }
  __device__ int position_of(int i) const { return position_in_band(i, n()); }

  // Entries that meet in one place, as in a short periodic system, add up.
  __device__ BandRow wide_row_at(int position) const {
    int i = index_at(position);
    if (position >= n() || !has_row(i)) return BandRow::identity();
    WideRow given = outer_corners.widen(row(i, true, HAS_RHS), *this, i64(i), i - first_row, i64(n() - 1 - i));
    Matrix entries[] = {given.lower2, given.lower, given.diag, given.upper, given.upper2};
    BandRow band{given.rhs, {}};
#pragma unroll
    for (int d = 0; d < 5; d++) {
      int place = ENDS != PERIODIC ? d : HALF_WIDTH + position_of(wrapped_row(i + d - 2, n())) - position;
#pragma unroll
      for (int k = 0; k < WIDTH; k++)
        if (k == place) band.at[k] = band.at[k] + entries[d];
    }
    return band;
  }

  // The last unknown gets the row and the column of the identity, so that it is exactly zero.
  __device__ BandRow pinned(BandRow row, int position) const {
    int place = HALF_WIDTH + position_of(n() - 1) - position;
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      if (k == place) row.at[k] = {};
    return place == HALF_WIDTH ? BandRow::identity() : row;
  }

  __device__ Balance balance() const {
    Balance balance;
#pragma unroll 1
    for (int position = first_row; position < n() && !balance.is_anchored; position++) {
      BandRow row = wide_row_at(position);
      balance.add(row, row.at[HALF_WIDTH]);
    }
    return balance;
  }

  __device__ BandRow row_at(int position) const {
    if constexpr (IS_WIDE) {
      BandRow row = wide_row_at(position);
      return pins ? pinned(row, position) : row;
    }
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
