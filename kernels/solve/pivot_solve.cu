// Solves the rejected systems, or all of them, with pivoting, or factors their matrices. Threads may first share a
// system as a tree; one thread walks whatever that leaves unsolved.
// Mirrors src/cuda/solve/native/pivot.rs.
#include "solve/grid.cuh"
#include "solve/lanes.cuh"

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

__device__ inline bool is_wanted(const Parameters& p, i64 number) {
  if (TASK != FACTOR && p.solves_all) return true;
  Offsets offsets = Offsets::of_number(p.systems, number);
  return TASK == FACTOR ? p.store.slot_of(offsets) >= 0 : p.ledger.statuses[offsets.status] != SOLVED;
}

struct Tally {
  u64 repaired = 0, failed = 0;
};

__device__ inline void serve(const Parameters& p, i64 number, Standing standing, const Checkpoints& checkpoints,
                             Tally& tally) {
  Offsets offsets = Offsets::of_number(p.systems, number);
  Band band(p.systems, offsets, !p.solves_all);
  if constexpr (TASK == FACTOR) {
    factor(band, checkpoints, p.store);
  } else {
    Status status = SOLVED;
    bool is_repair = true;
    if constexpr (SHARING == GRID) standing = standing_of(p, offsets);
    if (standing == POISONED) status = NON_FINITE;
    else if (standing != UNSOLVED) is_repair = TASK == SOLVE || p.store.kind_of(offsets) == UNFACTORED;
    else if (TASK == SUBSTITUTE && solve_with_factors(band, checkpoints, p.store)) is_repair = false;
    else status = solve_with_pivoting(band, checkpoints);
    if (is_repair) status == SOLVED ? tally.repaired++ : tally.failed++;
    p.ledger.statuses[offsets.status] = status;
  }
}

// On Hopper the simplest kernel fits 128 registers without spilling, if asked. 0 leaves the choice to the compiler,
// which would make the kernels that share spill.
constexpr bool IS_SIMPLEST = __CUDA_ARCH__ == 900 && TASK == SOLVE && ENDS == OPEN && sizeof(Value) == 4;
constexpr int RESIDENT_BLOCKS = IS_SIMPLEST ? 4 : SHARING == NOBODY ? 0 : 2;

static_assert(TASK == SOLVE || SHARING != LANES, "factors beat a tree of one level");

extern "C" __global__ void __launch_bounds__(Config::THREADS, RESIDENT_BLOCKS)
    pivot_solve(const __grid_constant__ Parameters p) {
  __shared__ i64 queues[WARPS][2 * WARP];
  wait_for_previous_kernel();
  Counts* counts = p.ledger.counts;
  bool is_idle = !p.solves_all && !counts->any_rejected,
       counts_repairs = !is_idle && (!p.solves_all || TASK == SUBSTITUTE);
  if (!counts_repairs && blockIdx.x == 0 && threadIdx.x == 0) counts->last_repaired = 0;
  if (is_idle) return;
  if constexpr (SHARING == GRID) share_across_grid(p);

  // Consecutive warps belong to different blocks, so that a few systems spread over the whole device.
  u32 warp = threadIdx.x / WARP * gridDim.x + blockIdx.x, lane = threadIdx.x % WARP;
  i64 workers = i64(p.warps) * p.lanes, next = warp < p.warps ? i64(warp) * p.lanes : p.batch;
  Checkpoints checkpoints{p.checkpoints + next + lane, workers};
  i64* queue = queues[threadIdx.x / WARP];
  u32 waiting = 0;
  Tally tally;
  while (next < p.batch || waiting) {
    // Rejected systems are scattered, so a warp collects one for each of its lanes before it starts.
    for (; next < p.batch && waiting < p.lanes; next += workers) {
      bool wanted = lane < p.lanes && next + lane < p.batch && is_wanted(p, next + lane);
      u32 found = __ballot_sync(WHOLE_WARP, wanted);
      if (wanted) queue[waiting + __popc(found & ((1u << lane) - 1))] = next + lane;
      waiting += __popc(found);
    }
    __syncwarp();
    u32 taken = min(waiting, p.lanes);
    waiting -= taken;
    i64 number = lane < taken ? queue[waiting + lane] : 0;
    Standing standing = UNSOLVED;
    if constexpr (SHARING == LANES) standing = share_among_lanes(p, lane < taken, number);
    if (lane < taken) serve(p, number, standing, checkpoints, tally);
    __syncwarp();
  }
  if (tally.failed) atomicAdd(&counts->failures, tally.failed);
  if (!counts_repairs) return;
  if (tally.repaired) atomicAdd(&counts->repaired, tally.repaired);
  close_counts(counts);
}
