// Gaussian elimination on wide systems, as an operation that joins neighbouring runs of rows. The interface between two
// runs is the last two unknowns of the first, which one thread holds, or its last block, which a team shares.
#pragma once
#include "solve/common/team.cuh"
#include "solve/common/wide_row.cuh"

constexpr int SPAN = IS_PENTADIAGONAL ? 2 : BLOCK;  // The unknowns of an interface.
constexpr int HELD = SPAN / BLOCK;                  // Those of each thread.

template <int COUNT> struct Unknowns {
  Value of[COUNT];
};
using Held = Unknowns<HELD>;
using Interface = Unknowns<SPAN>;

__device__ inline Interface gathered(const Held& held) {
  Interface all;
#pragma unroll
  for (int k = 0; k < SPAN; k++) all.of[k] = BLOCK > 1 ? Team<BLOCK>().of_lane(k, held.of[0]) : held.of[k % HELD];
  return all;
}

// The unknowns before a system's first row, given its last ones.
__device__ inline Held wrapped(const Held& x) { return ENDS == PERIODIC ? x : Held{}; }

// An eliminated unknown, in terms of the two interfaces that outlived it.
struct Eliminated {
  Value constant;
  Matrix left[SPAN], right[SPAN];

  __device__ Value between(const Interface& x_left, const Interface& x_right) const {
    Value x = constant;
#pragma unroll
    for (int k = 0; k < SPAN; k++) x = minus_product(x, left[k], x_left.of[k]);
#pragma unroll
    for (int k = SPAN - 1; k >= 0; k--) x = minus_product(x, right[k], x_right.of[k]);
    return x;
  }
};

struct WideSubstitution {
  Eliminated rows[HELD];
  Bits source;  // The lane that pivoting gave this lane's unknown.

  __device__ Held between(const Interface& left, const Interface& right) const {
    Held x;
#pragma unroll
    for (int h = 0; h < HELD; h++) x.of[h] = rows[h].between(left, right);
    return BLOCK > 1 ? Team<BLOCK>().of_lane(source, x) : x;
  }
};

// An equation in the interface that is being eliminated, and in those on either side of it.
struct MiddleRow {
  Eliminated sides;
  Matrix middle[SPAN];
};

// Gauss-Jordan elimination with the first `HELD` rows as pivots. A team takes its pivots in the order of their sizes
// beside their rows, so that a block may have zeros on its diagonal.
template <bool HAS_SIDES, int COUNT> __device__ WideSubstitution eliminate_middle(MiddleRow (&rows)[COUNT]) {
  Team<BLOCK> team;
  WideSubstitution substitution{};
  Matrix inverses[HELD]{};
  Real scale = 0;
#pragma unroll
  for (Matrix entry : rows[0].middle) scale += modulus_at_least(entry);
  scale = reciprocal_estimate(scale);
  bool is_candidate = true;
#pragma unroll
  for (int k = 0; k < SPAN; k++) {
    MiddleRow pivot = rows[k % HELD];
    bool has_pivot = true;
    if constexpr (BLOCK > 1) {
      u32 lane = team.largest(is_candidate, modulus_at_least(pivot.middle[k]) * scale);
      has_pivot = lane == team.lane, is_candidate &= !has_pivot;
      if (team.lane == k) substitution.source = lane;
#pragma unroll
      for (int j = k; j < SPAN; j++) pivot.middle[j] = team.of_lane(lane, pivot.middle[j]);
      if constexpr (HAS_SIDES) pivot.sides = team.of_lane(lane, pivot.sides);
      else pivot.sides.constant = team.of_lane(lane, pivot.sides.constant);
    }
    Matrix inverse = reciprocal(pivot.middle[k]);
    if (has_pivot) inverses[k % HELD] = inverse;
#pragma unroll
    for (int h = 0; h < COUNT; h++) {
      if (BLOCK == 1 && h == k) continue;
      MiddleRow& row = rows[h];
      Matrix factor = BLOCK > 1 && h == 0 && has_pivot ? Matrix{} : row.middle[k] * inverse;
      row.sides.constant = minus_product(row.sides.constant, factor, pivot.sides.constant);
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        if (j > k) row.middle[j] = minus_product(row.middle[j], factor, pivot.middle[j]);
        if (HAS_SIDES) row.sides.left[j] = minus_product(row.sides.left[j], factor, pivot.sides.left[j]);
        if (HAS_SIDES) row.sides.right[j] = minus_product(row.sides.right[j], factor, pivot.sides.right[j]);
      }
    }
  }
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    Eliminated& row = substitution.rows[h];
    row.constant = inverses[h] * rows[h].sides.constant;
#pragma unroll
    for (int j = 0; j < SPAN && HAS_SIDES; j++)
      row.left[j] = inverses[h] * rows[h].sides.left[j], row.right[j] = inverses[h] * rows[h].sides.right[j];
  }
  return substitution;
}

// A share of one equation of an interface: own . x + other . y = rhs, where x is that interface.
struct WideEquation {
  Value rhs;
  Matrix own[SPAN], other[SPAN];
};

// A run of rows with all but its interface eliminated. What remains couples that to the interface just before the run:
// `last` are the run's last equations, and `before` what the run adds to those before it.
struct alignas(IS_PENTADIAGONAL ? VECTOR_BYTES : 2 * sizeof(Real)) WideReducedRows {
  WideEquation before[HELD], last[HELD];

  // Extends the run by the one after it, eliminating the interface between them.
  __device__ WideSubstitution absorb(const WideReducedRows& next) {
    MiddleRow rows[3 * HELD]{};
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      MiddleRow &pivot = rows[h], &earlier = rows[HELD + h], &later = rows[2 * HELD + h];
      pivot.sides.constant = last[h].rhs + next.before[h].rhs;
      earlier.sides.constant = before[h].rhs, later.sides.constant = next.last[h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        pivot.middle[j] = last[h].own[j] + next.before[h].own[j];
        pivot.sides.left[j] = last[h].other[j], pivot.sides.right[j] = next.before[h].other[j];
        earlier.sides.left[j] = before[h].own[j], earlier.middle[j] = before[h].other[j];
        later.middle[j] = next.last[h].other[j], later.sides.right[j] = next.last[h].own[j];
      }
    }
    WideSubstitution substitution = eliminate_middle<true>(rows);
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      const Eliminated &earlier = rows[HELD + h].sides, &later = rows[2 * HELD + h].sides;
      before[h].rhs = earlier.constant, last[h].rhs = later.constant;
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        before[h].own[j] = earlier.left[j], before[h].other[j] = earlier.right[j];
        last[h].own[j] = later.right[j], last[h].other[j] = later.left[j];
      }
    }
    return substitution;
  }

  // The interface, when the run is a whole system.
  __device__ Held last_unknowns() const {
    MiddleRow rows[HELD]{};
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      rows[h].sides.constant = ENDS == OPEN ? last[h].rhs : last[h].rhs + before[h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++)
        rows[h].middle[j] = ENDS == OPEN
                                ? last[h].own[j]
                                : (last[h].own[j] + before[h].own[j]) + (last[h].other[j] + before[h].other[j]);
    }
    return eliminate_middle<false>(rows).between({}, {});
  }
};
static_assert(sizeof(WideReducedRows) == Config::REDUCED_BYTES, "the host sizes these");

// The checks of an interface's rows, which lack the products with the unknowns after them.
struct OpenChecks {
  RowCheck of[HELD];
};

// Those products, from the run that has the unknowns.
struct LaterProducts {
  Products of[HELD];

  __device__ void close(OpenChecks checks, ResidualNorms& norms) const {
#pragma unroll
    for (int h = 0; h < HELD; h++) checks.of[h].products.add(of[h]), checks.of[h].add_to(norms);
  }
};

// What a thread knows about its strip once it has the unknowns.
struct StripCheck {
  ResidualNorms norms;
  OpenChecks open;
  LaterProducts for_before;
};
