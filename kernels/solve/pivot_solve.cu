// Solves the rejected systems, or all of them, with pivoting: a thread to a system.
// Mirrors src/cuda/solve/native/pivot.rs.
#include "solve/pivoting.cuh"

struct Parameters {
  Systems systems;
  Ledger ledger;
  Front* checkpoints;
  i64 batch;
  u32 warps, lanes;  // Those that have checkpoints to work with.
  u32 solves_all, unused;
};

// The last block to finish publishes the count of repairs, and leaves the rest ready for the next solve.
__device__ inline void close_counts(Counts* counts) {
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicAdd(&counts->finished_blocks, 1u) != gridDim.x - 1) return;
  __threadfence();
  counts->last_repaired = atomicExch(&counts->repaired, 0ull);
  counts->any_rejected = counts->finished_blocks = 0;
}

extern "C" __global__ void __launch_bounds__(Config::THREADS) pivot_solve(const __grid_constant__ Parameters p) {
  __shared__ i64 queues[Config::THREADS / WARP][2 * WARP];
  wait_for_previous_kernel();
  Counts* counts = p.ledger.counts;
  if (!p.solves_all && !counts->any_rejected) {
    if (blockIdx.x == 0 && threadIdx.x == 0) counts->last_repaired = 0;
    return;
  }

  // Consecutive warps belong to different blocks, so that a few systems spread over the whole device.
  u32 warp = threadIdx.x / WARP * gridDim.x + blockIdx.x, lane = threadIdx.x % WARP;
  i64 workers = i64(p.warps) * p.lanes, next = warp < p.warps ? i64(warp) * p.lanes : p.batch;
  Checkpoints checkpoints{p.checkpoints + next + lane, workers};
  i64* queue = queues[threadIdx.x / WARP];
  u32 waiting = 0;
  u64 solved = 0, failed = 0;
  while (next < p.batch || waiting) {
    // Rejected systems are scattered, so a warp collects one for each of its lanes before it starts.
    for (; next < p.batch && waiting < p.lanes; next += workers) {
      bool wanted = lane < p.lanes && next + lane < p.batch &&
                    (p.solves_all || p.ledger.statuses[Offsets::of_number(p.systems, next + lane).status] == REJECTED);
      u32 found = __ballot_sync(WHOLE_WARP, wanted);
      if (wanted) queue[waiting + __popc(found & ((1u << lane) - 1))] = next + lane;
      waiting += __popc(found);
    }
    __syncwarp();
    u32 taken = min(waiting, p.lanes);
    waiting -= taken;
    if (lane < taken) {
      Offsets offsets = Offsets::of_number(p.systems, queue[waiting + lane]);
      Status status = solve_with_pivoting(Band(p.systems, offsets), checkpoints);
      p.ledger.statuses[offsets.status] = status;
      status == SOLVED ? solved++ : failed++;
    }
    __syncwarp();
  }
  if (failed) atomicAdd(&counts->failures, failed);
  if (p.solves_all) return;
  if (solved) atomicAdd(&counts->repaired, solved);
  close_counts(counts);
}
