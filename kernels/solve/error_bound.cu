// The work between the solves that bound an error. src/error_bound.rs explains the stages, and `SOLUTION` is their
// vector. `MASS` holds the weights, and `SOURCE` the answers. Mirrors src/cuda/solve/native/error_bound.rs.
#include "solve/pivot/system.cuh"

constexpr int THREADS = Config::THREADS;

enum Stage : u32 { STARTING, MEASURING, PICKING, LEVELLING, ALTERNATING };

struct Parameters {
  Systems systems;
  Real* bounds;
  i64 batch;
  u32 lanes;  // The threads of each system, a power of two.
  Stage stage;
};

__device__ inline Real infinity() { return __uint_as_float(0x7f800000); }

// Infinite if it is not finite, so that comparisons keep it.
__device__ inline Real modulus(Real a) { return is_finite(a) ? fabs(a) : infinity(); }
__device__ inline Real modulus(Pair a) {
  Real large = modulus_at_least(a), re = a.re / large, im = a.im / large;
  return !is_finite(a) ? infinity() : large == 0 ? 0 : large * sqrt(re * re + im * im);
}

__device__ inline Real sign_of(Real a) { return a < 0 ? -1 : 1; }
__device__ inline Pair sign_of(Pair a) { return modulus(a) > TINY ? (1 / modulus(a)) * a : Pair{1, 0}; }

// Combines a value from each thread of a system, and gives all the result. The whole block must call it.
template <class T, class Combine> __device__ T across_lanes(T value, u32 lanes, Combine combine) {
  __shared__ T values[THREADS];
  for (u32 distance = 1; distance < lanes; distance *= 2) {
    values[threadIdx.x] = value;
    __syncthreads();
    value = combine(values[threadIdx.x & ~distance], values[threadIdx.x | distance]);
    __syncthreads();
  }
  return value;
}

struct Peak {
  f64 size;
  i64 row;
};

// The size of the residual, and what rounding may hide of it.
__device__ inline Real weight_of_row(const System& system, i64 i, Value& residual) {
  Edges edges{i == system.first_row, i == system.systems.n - 1};
  Row row = operator_row(system, i, system.corners, edges);
  Value rhs = system.entry<RHS>(i);
  Real terms = modulus(rhs) + modulus(row.diag) * modulus(system.entry<SOURCE>(i));
  if (!edges.starts()) terms += modulus(row.lower) * modulus(system.beside<SOURCE>(i, -1));
  if (!edges.ends()) terms += modulus(row.upper) * modulus(system.beside<SOURCE>(i, 1));
  residual = rhs - product_of<SOURCE>(row, system, i, edges);
  return modulus(residual) + 4 * EPS * terms + (EPS * terms > 4 * TINY ? 0 : 4 * TINY);
}

extern "C" __global__ void __launch_bounds__(THREADS) error_bound(const __grid_constant__ Parameters p) {
  i64 number = i64(blockIdx.x) * (THREADS / p.lanes) + threadIdx.x / p.lanes, n = p.systems.n;
  u32 lane = threadIdx.x % p.lanes;
  bool exists = number < p.batch, leads = exists && lane == 0;
  Offsets offsets = Offsets::of_number(p.systems, exists ? number : 0);
  Real& bound = p.bounds[offsets.status];
  if (n == 0 && leads) bound = 0;
  if (n == 0) return;

  System system(p.systems, offsets);
  Real rows = Real(n - system.first_row);
  auto each_row = [&](auto visit) {
    for (i64 i = system.first_row + lane; exists && i < n; i += p.lanes)
      visit(i, *system.address<SOLUTION>(i), *system.address<MASS>(i));
  };
  if (p.stage == STARTING) {
    Real largest = 0;
    each_row([&](i64 i, Value&, Real&) { largest = larger(largest, modulus(system.entry<SOURCE>(i))); });
    largest = across_lanes(largest, p.lanes, [](Real a, Real b) { return larger(a, b); });
    each_row(
        [&](i64 i, Value& v, Real& weight) { weight = weight_of_row(system, i, v) / (largest > 0 ? largest : 1); });
    if (leads) bound = system.is_in_bounds ? 0 : infinity();
  } else if (p.stage == MEASURING) {
    f64 sum = 0;
    each_row([&](i64, Value& v, Real& weight) { sum += modulus(weight * v), v = weight * sign_of(v); });
    sum = across_lanes(sum, p.lanes, [](f64 a, f64 b) { return a + b; });
    if (leads) bound = larger(bound, Real(sum));
  } else if (p.stage == PICKING) {
    Peak peak{-1, 0};
    each_row([&](i64 i, Value& v, Real&) { peak = modulus(v) > peak.size ? Peak{modulus(v), i} : peak; });
    peak = across_lanes(peak, p.lanes, [](Peak a, Peak b) { return b.size > a.size ? b : a; });
    each_row([&](i64 i, Value& v, Real&) { v = convert<Value>(Real(i == peak.row)); });
    if (leads && peak.size == infinity()) bound = infinity();
  } else if (p.stage == LEVELLING) {
    each_row([&](i64, Value& v, Real&) { v = convert<Value>(1 / rows); });
  } else {
    each_row([&](i64 i, Value& v, Real&) {
      Real size = (1 + Real(i - system.first_row) / larger(rows - 1, Real(1))) * 2 / (3 * rows);
      v = convert<Value>((i - system.first_row) % 2 ? -size : size);
    });
  }
}
