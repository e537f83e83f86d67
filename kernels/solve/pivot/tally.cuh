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
      if (of_block[1]) atomicAdd(&counts->failed, u64(of_block[1]));
      __threadfence();
      is_last = atomicAdd(&counts->finished_blocks, 1u) == gridDim.x - 1;
      if (is_last) __threadfence(), counts->finished_blocks = 0;
    }
    return __syncthreads_or(is_last);
  }
};

// For one thread, at the end of a solve. A write to the host delays the next kernel, so only news is posted.
__device__ inline void summarise(const StatusBuffers& statuses, u64 failed, u64 repaired) {
  Summary& summary = statuses.counts->summary;
  if ((failed | summary.last_failed) == 0 && repaired == summary.last_repaired) return;
  summary = {summary.failures + failed, failed, repaired};
  if (volatile Summary* posted = statuses.posted)
    posted->failures = summary.failures, posted->last_failed = failed, posted->last_repaired = repaired;
}

// Every thread of a repair kernel gets the same answer. If there is nothing to do, that ends the solve.
__device__ inline bool needs_no_repair(const StatusBuffers& statuses) {
  if (statuses.counts->any_rejected) return false;
  if (blockIdx.x == 0 && threadIdx.x == 0) summarise(statuses, 0, 0);
  return true;
}

// For one thread of a solve's last block. Leaves the counts ready for the next solve.
__device__ inline void close_counts(const StatusBuffers& statuses, bool are_repairs) {
  Counts* counts = statuses.counts;
  u64 failed = atomicExch(&counts->failed, 0ull), repaired = atomicExch(&counts->repaired, 0ull);
  summarise(statuses, failed, are_repairs ? repaired : 0);
  counts->any_rejected = 0;
}
