// y = alpha A x + beta y. Threads follow the order of y in memory, and each row's neighbours come from the cache.
// Mirrors src/cuda/solve/native/apply.rs.
#include "solve/common/row.cuh"

constexpr int AXES = Config::AXES, THREADS = Config::THREADS, PER_THREAD = Config::PER_THREAD;

// Counts and offsets are narrow wherever they fit, which saves a third of the instructions.
template <bool> struct Integer {
  using Type = int;
};
template <> struct Integer<true> {
  using Type = i64;
};
using Index = Integer<Config::IS_WIDE>::Type;

struct Axis {
  i64 strides[OPERANDS], extent;
  Divisor divisor;  // The extent, unless offsets are wide.
  u32 unused;
};

struct Parameters {
  Systems systems;
  Axis axes[MOST_OUTER_AXES + 2];  // The rows and the batch axes, fastest first.
  i64 unknowns;
  f64 alpha[2], beta[2];  // Real and imaginary parts.
  u32 reads_y, unused;
};

// One row of one system.
struct Place {
  const Systems& systems;
  Index offsets[OPERANDS] = {}, row = 0;

  __device__ Place(const Parameters& p, Index number) : systems(p.systems) {
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      const Axis& along = p.axes[axis];
      Index rest = axis == AXES - 1 ? 0 : Config::IS_WIDE ? number / along.extent : along.divisor.quotient(number);
      Index index = number - rest * Index(along.extent);
#pragma unroll
      for (int k = 0; k < OPERANDS; k++) offsets[k] += index * Index(along.strides[k]);
      if (axis == Config::ROW_AXIS) row = index;
      number = rest;
    }
  }

  // Operands with the same strides share their arithmetic.
  template <Operand K> __device__ Index offset() const {
    constexpr int ALIKE = Config::ALIKE[K];
    return offsets[ALIKE];
  }
  template <Operand K> __device__ Index rows(Index count) const { return count * Index(systems.arrays[K].row_stride); }
  template <Operand K> __device__ Stored<K>* address(Index rows_on) const {
    return address_of<K>(systems, Index(offset<K>() + rows<K>(rows_on)));
  }
  template <Operand K> __device__ Loaded<K> entry(Index rows_on) const { return loaded<K>(*address<K>(rows_on)); }

  __device__ Value product() const {
    Index last = systems.n - 1;
    bool is_first = row == 0, is_last = row == last;
    Corners corners;
    if (is_first || is_last)
      corners.load(systems, offset<LOWER>() - rows<LOWER>(row), offset<UPPER>() - rows<UPPER>(row));
    Row own = make_row(*this, Index(0), corners, is_first, is_last);
    Value before = ENDS == PERIODIC || !is_first ? entry<RHS>(is_first ? last : -1) : Value{};
    Value after = ENDS == PERIODIC || !is_last ? entry<RHS>(is_last ? -last : 1) : Value{};
    return minus_product(minus_product(own.lower * before, -own.upper, after), -own.diag, own.rhs);
  }
};

template <class T> __device__ T as(const f64 (&parts)[2]) {
  if constexpr (IS_COMPLEX<T>) return {Real(parts[0]), Real(parts[1])};
  else return Real(parts[0]);
}

extern "C" __global__ void __launch_bounds__(THREADS) apply(const __grid_constant__ Parameters p) {
  Index first = Index(blockIdx.x) * (THREADS * PER_THREAD) + threadIdx.x;
  Value alpha = as<Value>(p.alpha), beta = as<Value>(p.beta), results[PER_THREAD];
  Stored<SOLUTION>* targets[PER_THREAD];
  // Every load comes before any store, so that all can be under way at once.
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    Index number = first + k * THREADS;
    Place place(p, number < Index(p.unknowns) ? number : 0);
    targets[k] = place.address<SOLUTION>(0);
    Value old = p.reads_y && number < Index(p.unknowns) ? place.entry<SOLUTION>(0) : Value{};
    results[k] = minus_product(alpha * place.product(), -beta, old);
  }
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++)
    if (first + k * THREADS < Index(p.unknowns)) *targets[k] = convert<Stored<SOLUTION>>(results[k]);
}
