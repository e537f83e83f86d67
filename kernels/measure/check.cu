// The worst of LAPACK's residual ratios: the twin of `CheckedSystems::ratio` in src/measure/benchmarks/ratio.rs.
#include "measure/any_element.cuh"

enum Operand { LOWER, DIAG, UPPER, RHS, X, OPERANDS };

struct CheckedArray {
  u64 origin;
  i64 row_zero, row_stride, corner, batch_strides[MAX_AXES];
  u64 element;
};

struct CheckedSystems {
  CheckedArray arrays[OPERANDS];
  u64 extents[MAX_AXES];
  u32 axis_count, periodic, conjugated, complex;
  u64 n, batch;
  f64 eps, tiny;
};

// The 1-norms of one system, as far as its threads have got.
struct Sums {
  f64 residual, answer;
  u64 matrix_bits, finished_parts;
};

// `parts` threads share a system, taking its rows in turn.
struct CheckParameters {
  CheckedSystems systems;
  u64 parts, rows_are_adjacent;
  Sums* sums;
  u64* worst_bits;
};

// A sum, and the rounding errors made on the way to it. The intrinsics are never fused.
struct ExactSum {
  f64 sum, error;

  __device__ void add_product(f64 a, f64 b) {
    f64 product = __dmul_rn(a, b), next = __dadd_rn(sum, product), taken = next - sum;
    error += (sum - (next - taken)) + (product - taken) + __fma_rn(a, b, -product);
    sum = next;
  }
};

struct Load {
  i64 position;

  template <class T> __device__ c64 operator()(const T* origin) const { return convert<c64>(origin[position]); }
};

struct System {
  const CheckedSystems& systems;
  i64 starts[OPERANDS] = {};

  __device__ System(const CheckedSystems& systems, u64 number) : systems(systems) {
#pragma unroll
    for (int axis = 0; axis < MAX_AXES; axis++) {
      if (axis >= systems.axis_count) break;
      i64 step = split_off(number, systems.extents[axis]);
#pragma unroll
      for (int i = 0; i < OPERANDS; i++) starts[i] += step * systems.arrays[i].batch_strides[axis];
    }
  }

  template <Operand OPERAND> __device__ c64 at(u64 row) const {
    const CheckedArray& array = systems.arrays[OPERAND];
    bool is_corner = (OPERAND == LOWER && row == 0) || (OPERAND == UPPER && row == systems.n - 1);
    if (is_corner && !systems.periodic) return {0, 0};
    i64 position = starts[OPERAND] + (is_corner ? array.corner : array.row_zero + i64(row) * array.row_stride);
    c64 value = as_typed(array.origin, array.element, Load{position});
    if (OPERAND < RHS && systems.conjugated) value.im = -value.im;
    return value;
  }

  __device__ f64 size(c64 value) const {
    return systems.complex ? sqrt(value.re * value.re + value.im * value.im) : fabs(value.re);
  }

  __device__ void add_row(u64 row, Sums& sums) const {
    u64 before = (row ? row : systems.n) - 1, after = row + 1 < systems.n ? row + 1 : 0;
    c64 rhs = at<RHS>(row), a[] = {at<LOWER>(row), at<DIAG>(row), at<UPPER>(row)};
    c64 x[] = {at<X>(before), at<X>(row), at<X>(after)};
    ExactSum re = {rhs.re, 0}, im = {rhs.im, 0};
#pragma unroll
    for (int i = 0; i < 3; i++) {
      re.add_product(-a[i].re, x[i].re);
      if (!systems.complex) continue;
      re.add_product(a[i].im, x[i].im);
      im.add_product(-a[i].re, x[i].im);
      im.add_product(-a[i].im, x[i].re);
    }
    sums.residual += size({re.sum + re.error, im.sum + im.error});
    sums.answer += size(x[1]);
    // Numbers that are not negative are ordered as their bits are.
    u64 column_bits = __double_as_longlong(size(at<UPPER>(before)) + size(a[1]) + size(at<LOWER>(after)));
    if (column_bits > sums.matrix_bits) sums.matrix_bits = column_bits;
  }
};

// Adds one thread's sums to its system's. The last thread to do so gets true, and the totals.
__device__ bool merge(Sums& own, Sums* shared, u64 parts) {
  atomicAdd(&shared->residual, own.residual);
  atomicAdd(&shared->answer, own.answer);
  atomicMax(&shared->matrix_bits, own.matrix_bits);
  __threadfence();
  if (atomicAdd(&shared->finished_parts, 1ull) + 1 < parts) return false;
  __threadfence();
  const volatile Sums* total = shared;
  own = {total->residual, total->answer, total->matrix_bits, parts};
  return true;
}

extern "C" __global__ void check(const CheckParameters parameters) {
  const CheckedSystems& systems = parameters.systems;
  u64 slow = blockIdx.x * u64(blockDim.x) + threadIdx.x;
  if (slow >= systems.batch * parameters.parts) return;
  u64 fast = split_off(slow, parameters.rows_are_adjacent ? parameters.parts : systems.batch);
  u64 number = parameters.rows_are_adjacent ? slow : fast, part = parameters.rows_are_adjacent ? fast : slow;

  System system(systems, number);
  Sums sums = {};
#pragma unroll 1
  for (u64 row = part; row < systems.n; row += parameters.parts) system.add_row(row, sums);
  if (parameters.parts > 1 && !merge(sums, parameters.sums + number, parameters.parts)) return;

  f64 ratio =
      sums.residual / __longlong_as_double(sums.matrix_bits) / (sums.answer + systems.n * systems.tiny) / systems.eps;
  constexpr u64 INFINITY_BITS = 0x7ffull << 52;
  u64 bits = isfinite(ratio) && isfinite(sums.answer) ? __double_as_longlong(ratio) : INFINITY_BITS;
  if (bits > *(volatile u64*)parameters.worst_bits) atomicMax(parameters.worst_bits, bits);
}
