// Copies the input of a solve in place, where rows would otherwise overwrite what their neighbours have yet to read.
#include "solve/common/place.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) back_up(const __grid_constant__ Parameters p) {
  Value values[PER_THREAD], *targets[PER_THREAD];
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    Place place(p, k);
    targets[k] = place.exists ? place.address<BACKUP>(0) : nullptr;
    values[k] = place.exists ? place.entry<RHS>(0) : Value{};
  }
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++)
    if (targets[k]) *targets[k] = values[k];
}
