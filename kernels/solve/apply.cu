// y = alpha A x + beta y. Each row's neighbours come from the cache.
#include "solve/common/place.cuh"

__device__ inline Value product_at(const Place& place) {
  Edges edges{place.row == place.from, place.row == place.to - 1};
  Corners corners;
  if (edges.is_first || edges.is_last)
    corners.load(place.systems, place.to, [&](Operand k) { return place.offset(k) - place.rows(k, place.row); });
  return product_of<RHS>(operator_row(place, Index(0), corners, edges), place, Index(0), edges);
}

extern "C" __global__ void __launch_bounds__(THREADS) apply(const __grid_constant__ Parameters p) {
  Value alpha = scalar_of<Value>(p.systems, ALPHA), beta = scalar_of<Value>(p.systems, BETA), results[PER_THREAD];
  Stored<SOLUTION>* targets[PER_THREAD];
  bool exists[PER_THREAD];
  // Every load comes before any store, so that all can be under way at once.
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    Place place(p, k);
    targets[k] = place.address<SOLUTION>(0), exists[k] = place.exists;
    Value old = place.exists && modulus_at_most(beta) != 0 ? place.entry<SOLUTION>(0) : Value{};
    results[k] = minus_product(alpha * (!IS_RANGED || place.exists ? product_at(place) : Value{}), -beta, old);
  }
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++)
    if (exists[k]) *targets[k] = convert<Stored<SOLUTION>>(results[k]);
}
