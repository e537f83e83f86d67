// Neighbouring lanes of a warp that share a row of blocks, each with some of its equations.
#pragma once
#include "solve/common/arithmetic.cuh"

template <int LANES> struct Team {
  static constexpr int PER_WARP = WARP / LANES;
  static constexpr u32 NONE = 1024;  // The number of a warp's spare lanes. No block has such a team.

  u32 first, lane, mask;

  __device__ Team()
      : first(threadIdx.x % WARP / LANES * LANES),
        lane(threadIdx.x % WARP - first),
        mask(((1u << LANES) - 1) << first) {}

  // Among the block's teams.
  __device__ static u32 number() {
    if constexpr (WARP % LANES == 0) return threadIdx.x / LANES;
    u32 in_warp = threadIdx.x % WARP / LANES;
    return in_warp < PER_WARP ? threadIdx.x / WARP * PER_WARP + in_warp : NONE;
  }

  // The thread's number, if spare lanes are not counted.
  __device__ static u32 rank() { return WARP % LANES == 0 ? threadIdx.x : number() * LANES + Team().lane; }

  // The whole team must make each of these calls.
  template <class T> __device__ T of_lane(u32 source, const T& own) const {
    if constexpr (LANES == 1) return own;
    u32 words[sizeof(T) / sizeof(u32)];
    memcpy(words, &own, sizeof(T));
#pragma unroll
    for (u32& word : words) word = __shfl_sync(mask, word, first + source);
    T theirs;
    memcpy(&theirs, words, sizeof(T));
    return theirs;
  }

  // A vote would take the teams of a warp one by one.
  __device__ u32 largest(u32 own) const {
#pragma unroll
    for (int step = 1; step < LANES; step *= 2) own = max(own, of_lane((lane + step) % LANES, own));
    return own;
  }

  // A row's bid to be the pivot: the leading bits of its `size`, and its `number`, which is below `WARP`.
  __device__ static u32 bid(bool is_candidate, Real size, u32 number) {
    u32 leading = IS_SINGLE ? __float_as_uint(f32(size)) : __double2hiint(size);
    return (is_candidate ? (leading & 0x7fffffe0) + (size != 0 ? 2 * WARP : WARP) : 0) | (WARP - 1 - number);
  }

  // The number of the row with the highest bid. Every lane agrees, even about NaN.
  __device__ u32 winner(u32 bid) const { return WARP - 1 - largest(bid) % WARP; }
};
