// Between the two passes: from each piece's segment, finds the unknowns between the pieces.
#include "solve/pieces.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) couple(const __grid_constant__ Parameters p) {
  release_next_kernel();
  wait_for_previous_kernel();
  Team<true>(p.slots + blockIdx.x * (p.pieces + 1), p.pieces, p.pieces, threadIdx.x, blockDim.x).solve();
}
