// A thread to each system: solves with pivoting, repairs five diagonals, factors the matrices that have a slot, or solves with those factors.
#include "solve/pivot/serial/factors.cuh"
#include "solve/pivot/tally.cuh"

constexpr bool USES_STORE = TASK == FACTOR || TASK == SUBSTITUTE;

// Mirrors src/cuda/solve/native/pivot/serial.rs.
struct Parameters {
  Systems systems;
  StatusBuffers statuses;
  Store store;  // Only where it `USES_STORE`.
  Front* checkpoints;
  i64 batch;
  u32 warps, lanes;  // Those that have checkpoints to work with.
  u32 ends_solve, unused;
};

__device__ inline bool is_wanted(const Parameters& p, i64 number) {
  if constexpr (TASK == REPAIR) return p.statuses.codes[Offsets::of_number(p.systems, number).status] == REJECTED;
  return TASK == SOLVE || p.store.slot_of(Offsets::of_number(p.systems, number)) >= 0;
}

__device__ inline void serve(const Parameters& p, i64 number, const Checkpoints& checkpoints, Tally& tally) {
  Band band(p.systems, Offsets::of_number(p.systems, number));
  i64 slot = USES_STORE ? p.store.slot_of(band.offsets) : -1;
  if constexpr (TASK == FACTOR) {
    p.store.kinds[slot] = factor(band, checkpoints, p.store, slot);
  } else {
    Status status = SOLVED;
    if (!USES_STORE || !solve_with_factors(band, checkpoints, p.store, slot))
      tally.add(status = band.is_in_bounds ? solve_with_pivoting(band, checkpoints) : OUT_OF_BOUNDS);
    if (Config::CHECKS) p.statuses.codes[band.offsets.status] = status;
#pragma unroll 1
    for (int i = band.first_row; status != SOLVED && i < band.n(); i++)
      *band.address<SOLUTION>(i) = convert<Stored<SOLUTION>>(no_answer());
  }
}

// On Hopper the simplest kernel fits 128 registers without spilling, if asked. 0 leaves the choice to the compiler.
constexpr bool IS_SIMPLEST =
    __CUDA_ARCH__ == 900 && TASK == SOLVE && HALF_WIDTH == 1 && ENDS == OPEN && sizeof(Value) == 4;

extern "C" __global__ void __launch_bounds__(Config::THREADS, IS_SIMPLEST ? 4 : 0)
    serial_lu(const __grid_constant__ Parameters p) {
  __shared__ i64 queues[Config::THREADS / WARP][2 * WARP];
  wait_for_previous_kernel();
  if (TASK == REPAIR && needs_no_repair(p.statuses)) return;

  // Consecutive warps belong to different blocks, so that a few systems spread over the whole device.
  u32 warp = threadIdx.x / WARP * gridDim.x + blockIdx.x, lane = threadIdx.x % WARP;
  i64 workers = i64(p.warps) * p.lanes, next = warp < p.warps ? i64(warp) * p.lanes : p.batch;
  Checkpoints checkpoints{p.checkpoints + next + lane, workers};
  i64* queue = queues[threadIdx.x / WARP];
  u32 waiting = 0;
  Tally tally;
  while (next < p.batch || waiting) {
    // Systems with factors may be scattered, so a warp collects one for each of its lanes before it starts.
    for (; next < p.batch && waiting < p.lanes; next += workers) {
      bool wanted = lane < p.lanes && next + lane < p.batch && is_wanted(p, next + lane);
      u32 found = __ballot_sync(WHOLE_WARP, wanted);
      if (wanted) queue[waiting + __popc(found & ((1u << lane) - 1))] = next + lane;
      waiting += __popc(found);
    }
    __syncwarp();
    u32 taken = min(waiting, p.lanes);
    waiting -= taken;
    if (lane < taken) serve(p, queue[waiting + lane], checkpoints, tally);
    __syncwarp();
  }
  if (tally.hand_in(p.statuses.counts) && threadIdx.x == 0 && p.ends_solve) close_counts(p.statuses, TASK != SOLVE);
}
