// Gaussian elimination on wide systems, as an operation that joins neighbouring runs of rows.
#pragma once
#include "solve/bands/gauss_jordan.cuh"
#include "solve/common/wide_row.cuh"

// A share of one equation of an interface: own . x + other . y = rhs, where x is that interface.
struct WideEquation {
  Value rhs;
  Matrix own[SPAN], other[SPAN];
};

// A run of rows with all but its interface eliminated. What remains couples that to the interface just before the run:
// `last` are the run's last equations, and `before` what the run adds to those before it.
struct WideReducedRows {
  WideEquation before[HELD], last[HELD];

  // Extends the run by the one after it, eliminating the interface between them.
  __device__ WideSubstitution absorb(const WideReducedRows& next) {
    MiddleRow<3> rows[3 * HELD]{};
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      MiddleRow<3>&pivot = rows[h], &earlier = rows[HELD + h], &later = rows[2 * HELD + h];
      pivot.rhs = last[h].rhs + next.before[h].rhs, earlier.rhs = before[h].rhs, later.rhs = next.last[h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        pivot.at[MIDDLE + j] = last[h].own[j] + next.before[h].own[j];
        pivot.at[LEFT + j] = last[h].other[j], pivot.at[RIGHT + j] = next.before[h].other[j];
        earlier.at[LEFT + j] = before[h].own[j], earlier.at[MIDDLE + j] = before[h].other[j];
        later.at[MIDDLE + j] = next.last[h].other[j], later.at[RIGHT + j] = next.last[h].own[j];
      }
    }
    WideSubstitution substitution = eliminate_middle(rows);
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      const MiddleRow<3>&earlier = rows[HELD + h], &later = rows[2 * HELD + h];
      before[h].rhs = earlier.rhs, last[h].rhs = later.rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        before[h].own[j] = earlier.at[LEFT + j], before[h].other[j] = earlier.at[RIGHT + j];
        last[h].own[j] = later.at[RIGHT + j], last[h].other[j] = later.at[LEFT + j];
      }
    }
    return substitution;
  }

  // When the run is a whole system.
  __device__ InterfaceValues ends() const {
    MiddleRow<1> rows[HELD];
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      rows[h].rhs = ENDS == OPEN ? last[h].rhs : last[h].rhs + before[h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++)
        rows[h].at[j] = ENDS == OPEN ? last[h].own[j]
                                     : (last[h].own[j] + before[h].own[j]) + (last[h].other[j] + before[h].other[j]);
    }
    Held x = eliminate_middle(rows).given({});
    return {wrapped(x), x};
  }
};
static_assert(sizeof(WideReducedRows) == Config::REDUCED_BYTES, "the host sizes these");

// The same for a run from the start of an open system, which has nothing on its left: the block Thomas algorithm.
struct Front {
  MiddleRow<1> last[HELD];

  // The unknowns before the system are zero.
  __device__ static Front at_start() {
    Front front{};
#pragma unroll
    for (int k = 0; k < SPAN; k++) front.last[k / TEAM].at[k] = convert<Matrix>(Real(Team<TEAM>().lane == k % TEAM));
    return front;
  }

  __device__ WideSubstitution absorb(const WideReducedRows& next) {
    MiddleRow<2> rows[2 * HELD];
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      MiddleRow<2>&pivot = rows[h], &later = rows[HELD + h];
      pivot.rhs = last[h].rhs + next.before[h].rhs, later.rhs = next.last[h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++) {
        pivot.at[MIDDLE + j] = last[h].at[j] + next.before[h].own[j], pivot.at[RIGHT + j] = next.before[h].other[j];
        later.at[MIDDLE + j] = next.last[h].other[j], later.at[RIGHT + j] = next.last[h].own[j];
      }
    }
    WideSubstitution substitution = eliminate_middle(rows);
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      last[h].rhs = rows[HELD + h].rhs;
#pragma unroll
      for (int j = 0; j < SPAN; j++) last[h].at[j] = rows[HELD + h].at[RIGHT + j];
    }
    return substitution;
  }

  // When the run is the whole system.
  __device__ Held last_unknowns() { return eliminate_middle(last).given({}); }
};
static_assert(sizeof(Front) == Config::FRONT_BYTES, "the host sizes these");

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

// The sum of the norms of a team's lanes.
__device__ inline ResidualNorms of_team(const ResidualNorms& own) {
  if constexpr (TEAM == 1) return own;
  ResidualNorms total{};
#pragma unroll 1
  for (int lane = 0; lane < TEAM; lane++) total.add(Team<TEAM>().of_lane(lane, own));
  return total;
}
