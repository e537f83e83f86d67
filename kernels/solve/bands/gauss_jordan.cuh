// Eliminates the interface between two runs of a wide system's rows.
#pragma once
#include "solve/bands/interface.cuh"

// Where an equation's entries start: for the interface that is being eliminated, and for those on either side of it.
constexpr int MIDDLE = 0, RIGHT = SPAN, LEFT = 2 * SPAN;

// An equation with the entries of the first one, two or three of those.
template <int INTERFACES> struct MiddleRow {
  static constexpr int WIDTH = INTERFACES * SPAN;
  Value rhs;
  Matrix at[WIDTH];
};

// What `own(h)` is for any of the team's equations.
template <class Own> __device__ auto of_equation(u32 number, Own own) {
  auto found = Team<TEAM>().of_lane(number % TEAM, own(0));
#pragma unroll
  for (int h = 1; h < HELD; h++) {
    auto other = Team<TEAM>().of_lane(number % TEAM, own(h));
    if (number / TEAM == h) found = other;
  }
  return found;
}

// A lane's equations of one block, each with the sum of its magnitudes.
struct PivotBlock {
  Matrix at[HELD][SPAN];
  Real weights[HELD];
};

constexpr int NUMBER_BITS = 4;

// The numbers of the equations that scaled partial pivoting takes, from the lowest bits up.
__device__ inline u32 pivot_order(PivotBlock block) {
  Team<TEAM> team;
  u32 order = 0, taken = 0;
#pragma unroll
  for (int k = 0; k < SPAN; k++) {
    u32 bid = 0;
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      u32 number = h * TEAM + team.lane;
      Real size = modulus_at_least(block.at[h][k]) * reciprocal_estimate(block.weights[h]);
      bid = max(bid, team.bid(!(taken >> number & 1), size, number));
    }
    u32 best = team.winner(bid);
    taken |= 1u << best, order |= best << k * NUMBER_BITS;
    // The last pivot is whichever is left.
    if (k >= SPAN - 2) continue;
    Matrix inverse = reciprocal(of_equation(best, [&](int h) { return block.at[h][k]; }));
#pragma unroll
    for (int j = k + 1; j < SPAN - 1; j++) {
      Matrix ratio = inverse * of_equation(best, [&](int h) { return block.at[h][j]; });
#pragma unroll
      for (int h = 0; h < HELD; h++) block.at[h][j] = minus_product(block.at[h][j], block.at[h][k], ratio);
    }
  }
  return order;
}

// For larger blocks, a copy in every row of a strip would crowd the instruction cache.
__device__ __noinline__ u32 call_pivot_order(PivotBlock block) { return pivot_order(block); }

// Puts the first `HELD` rows of a team in the order of their pivots, so that a block may have zeros on its diagonal.
// A dominant block is left as it is.
template <int INTERFACES> __device__ void order_pivots(MiddleRow<INTERFACES>* rows) {
  Team<TEAM> team;
  PivotBlock block;
  bool is_dominant = true;
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    Real& weight = block.weights[h] = -Real(0);
#pragma unroll
    for (int j = 0; j < SPAN; j++) weight += modulus_at_least(block.at[h][j] = rows[h].at[j]);
    is_dominant &= 2 * modulus_at_least(on_diagonal(block.at[h], h)) > weight;
  }
  if (__builtin_expect(!team.largest(!is_dominant), true)) return;

  u32 order = (SPAN == 2 ? pivot_order(block) : call_pivot_order(block)) >> team.lane * NUMBER_BITS;
  auto reorder = [&](auto entry) {
    auto moved = [&](int h) {
      return of_equation((order >> h * TEAM * NUMBER_BITS) % (1u << NUMBER_BITS),
                         [&](int from) { return entry(from); });
    };
    decltype(moved(0)) column[HELD];
#pragma unroll
    for (int h = 0; h < HELD; h++) column[h] = moved(h);
#pragma unroll
    for (int h = 0; h < HELD; h++) entry(h) = column[h];
  };
  reorder([&](int h) -> Value& { return rows[h].rhs; });
#pragma unroll
  for (int j = 0; j < INTERFACES * SPAN; j++) reorder([&](int h) -> Matrix& { return rows[h].at[j]; });
}

// Gauss-Jordan elimination of the middle interface, with the first `HELD` rows as pivots.
template <int INTERFACES, int COUNT>
__device__ WideSubstitution eliminate_middle(MiddleRow<INTERFACES> (&rows)[COUNT]) {
  if constexpr (BLOCK > 1) order_pivots(rows);
  Team<TEAM> team;
  Matrix inverses[HELD]{};
#pragma unroll
  for (int k = 0; k < SPAN; k++) {
    MiddleRow<INTERFACES> pivot = rows[k / TEAM];
#pragma unroll
    for (int j = k; j < pivot.WIDTH; j++) pivot.at[j] = team.of_lane(k % TEAM, pivot.at[j]);
    pivot.rhs = team.of_lane(k % TEAM, pivot.rhs);
    bool has_pivot = TEAM == 1 || team.lane == k % TEAM;
    Matrix inverse = reciprocal(pivot.at[k]);
    if (has_pivot) inverses[k / TEAM] = inverse;
#pragma unroll
    for (int h = 0; h < COUNT; h++) {
      if (TEAM == 1 && h == k) continue;
      MiddleRow<INTERFACES>& row = rows[h];
      Matrix factor = h == k / TEAM && has_pivot ? Matrix{} : row.at[k] * inverse;
      row.rhs = minus_product(row.rhs, factor, pivot.rhs);
#pragma unroll
      for (int j = k + 1; j < pivot.WIDTH; j++) row.at[j] = minus_product(row.at[j], factor, pivot.at[j]);
    }
  }
  WideSubstitution substitution{};
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    Eliminated& row = substitution.rows[h];
    row.constant = inverses[h] * rows[h].rhs;
#pragma unroll
    for (int j = 0; j < SPAN; j++) {
      if constexpr (INTERFACES > 1) row.right[j] = inverses[h] * rows[h].at[RIGHT + j];
      if constexpr (INTERFACES > 2) row.left[j] = inverses[h] * rows[h].at[LEFT + j];
    }
  }
  return substitution;
}
