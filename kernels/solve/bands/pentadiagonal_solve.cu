// The fast method for five diagonals.
#include "solve/bands/band_solve.cuh"
#include "solve/bands/five_diagonals.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS, 1)
    pentadiagonal_solve(const __grid_constant__ Parameters p) {
  solve_tile<Strip>(p);
}
