// The interface between two runs of a wide system's rows: the last two unknowns of the first run,
// which one thread holds, or its last block, which a team shares.
#pragma once
#include "solve/common/team.cuh"
#include "solve/partition/channels.cuh"

constexpr int SPAN = IS_PENTADIAGONAL ? 2 : BLOCK;  // The unknowns of an interface.
constexpr int HELD = SPAN / TEAM;                   // Those of each thread. They lie `TEAM` apart.

template <int COUNT> struct Unknowns {
  Value of[COUNT];
};
using Held = Unknowns<HELD>;
using Interface = Unknowns<SPAN>;

// The interface before a run, and its own.
struct InterfaceValues {
  Held before, last;
};

__device__ inline Interface gathered(const Held& held) {
  Interface all;
#pragma unroll
  for (int k = 0; k < SPAN; k++) all.of[k] = Team<TEAM>().of_lane(k % TEAM, held.of[k / TEAM]);
  return all;
}

// The unknowns before a system's first row, given its last ones.
__device__ inline Held wrapped(const Held& x) { return ENDS == PERIODIC ? x : Held{}; }

// An eliminated unknown, in terms of the two interfaces that outlived it.
struct Eliminated {
  Value constant;
  Matrix left[SPAN], right[SPAN];

  // Where nothing is left on the left.
  __device__ Value given(const Interface& x_right) const {
    Value x = constant;
#pragma unroll
    for (int k = SPAN - 1; k >= 0; k--) x = minus_product(x, right[k], x_right.of[k]);
    return x;
  }

  __device__ Value between(const Interface& x_left, const Interface& x_right) const {
    Eliminated rest = *this;
#pragma unroll
    for (int k = 0; k < SPAN; k++) rest.constant = minus_product(rest.constant, left[k], x_left.of[k]);
    return rest.given(x_right);
  }
};

struct WideSubstitution {
  Eliminated rows[HELD];

  __device__ Held given(const Interface& right) const {
    Held x;
#pragma unroll
    for (int h = 0; h < HELD; h++) x.of[h] = rows[h].given(right);
    return x;
  }

  __device__ Held between(const Interface& left, const Interface& right) const {
    Held x;
#pragma unroll
    for (int h = 0; h < HELD; h++) x.of[h] = rows[h].between(left, right);
    return x;
  }
};

// Of the entries of a lane's equation `h` in a block.
__device__ inline Matrix on_diagonal(const Matrix (&entries)[SPAN], int h) {
  Matrix found = entries[h * TEAM];
#pragma unroll
  for (int lane = 1; lane < TEAM; lane++)
    if (lane == Team<TEAM>().lane) found = entries[h * TEAM + lane];
  return found;
}
