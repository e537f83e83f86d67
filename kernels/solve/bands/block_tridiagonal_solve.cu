// The fast method for blocks.
#include "solve/bands/band_solve.cuh"
#include "solve/bands/blocks.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS)
    block_tridiagonal_solve(const __grid_constant__ Parameters p) {
  solve_tile<Strip>(p);
}
