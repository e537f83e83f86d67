// Counts a block's repairs and failures, and adds them to the plan's.
#pragma once
#include "solve/common/statuses.cuh"

struct Tally {
  u32 repaired = 0, failed = 0;

  __device__ void add(Status status) { status == SOLVED ? repaired++ : failed++; }

  // The whole block must call it. Returns whether every other block has done so already.
  __device__ bool hand_in(Counts* counts) const {
    __shared__ u32 of_block[2];
    if (threadIdx.x < 2) of_block[threadIdx.x] = 0;
    __syncthreads();
    if (repaired) atomicAdd(&of_block[0], repaired);
    if (failed) atomicAdd(&of_block[1], failed);
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0) {
      if (of_block[0]) atomicAdd(&counts->repaired, u64(of_block[0]));
      if (of_block[1]) atomicAdd(&counts->failures, u64(of_block[1]));
      __threadfence();
      is_last = atomicAdd(&counts->finished_blocks, 1u) == gridDim.x - 1;
      if (is_last) __threadfence(), counts->finished_blocks = 0;
    }
    return __syncthreads_or(is_last);
  }
};

// For one thread of a solve's last block. Leaves the counts ready for the next solve.
__device__ inline void publish_repairs(Counts* counts, bool are_repairs) {
  u64 repaired = atomicExch(&counts->repaired, 0ull);
  counts->last_repaired = are_repairs ? repaired : 0;
  counts->any_rejected = 0;
}
