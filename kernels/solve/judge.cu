// After the second pass: from each piece's findings, reaches the verdict on a system.
#include "solve/pieces.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) judge(const __grid_constant__ Parameters p) {
  __shared__ Evidence of_warp[WARP];
  release_next_kernel();
  wait_for_previous_kernel();
  auto on = [&](int piece) { return p.findings + blockIdx.x * p.pieces + piece; };
  Evidence evidence = gather_findings(on, p.pieces, threadIdx.x, blockDim.x);
  evidence.add_across(WARP);
  if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = evidence;
  __syncthreads();
  if (threadIdx.x >= WARP) return;
  evidence = threadIdx.x < blockDim.x / WARP ? of_warp[threadIdx.x] : Evidence{};
  evidence.add_across(WARP);
  if (threadIdx.x != 0) return;
  i64 index = Offsets::of_number(p.systems, blockIdx.x).status;
  p.ledger.record_verdict(index, evidence.is_accepted(p.systems.n) && !p.ledger.is_vetoed(index));
}
