// The fast method for blocks.
#include "solve/bands/band_solve.cuh"
#include "solve/bands/blocks.cuh"
#include "solve/bands/sweeps.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS, 1)
    block_tridiagonal_solve(const __grid_constant__ Parameters p) {
  if constexpr (SCOPE == SWEEPS) Sweeps<Strip>{p}.solve();
  else solve_tile<Strip>(p);
}
