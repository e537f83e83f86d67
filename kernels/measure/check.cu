// The worst of LAPACK's residual ratios: the twin of `CheckedSystems::ratio` in src/measure/benchmarks/ratio.rs.
#include "measure/any_element.cuh"

enum Operand { LOWER2, LOWER, DIAG, UPPER, UPPER2, RHS, X, OPERANDS };

struct CheckedArray {
  u64 origin;
  i64 row_zero, row_stride, corner, block_strides[2], batch_strides[MAX_AXES];
  u64 element;
};

struct CheckedSystems {
  CheckedArray arrays[OPERANDS];
  u64 extents[MAX_AXES];
  u32 axis_count, periodic, conjugated, complex, reach, block;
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

  // Entry (i, j) of a row's block.
  __device__ c64 at(int operand, i64 row, u32 i, u32 j = 0) const {
    const CheckedArray& array = systems.arrays[operand];
    i64 n = systems.n, offset = operand < RHS ? operand - DIAG : 0, along = array.row_zero + row * array.row_stride;
    if (u64(row + offset) >= systems.n) {
      if (!systems.periodic) return {0, 0};
      along = array.corner + (row - (offset > 0 ? max(n - offset, i64(0)) : 0)) * array.row_stride;
    }
    i64 position = starts[operand] + along + i * array.block_strides[0] + j * array.block_strides[1];
    c64 value = as_typed(array.origin, array.element, Load{position});
    if (operand < RHS && systems.conjugated) value.im = -value.im;
    return value;
  }

  // For a row that is at most two past an end.
  __device__ i64 wrapped(i64 row) const {
    i64 n = systems.n;
    return n == 1 ? 0 : row < 0 ? row + n : row >= n ? row - n : row;
  }

  __device__ f64 size(c64 value) const {
    return systems.complex ? sqrt(value.re * value.re + value.im * value.im) : fabs(value.re);
  }

  __device__ void add_equation(i64 row, u32 own, Sums& sums) const {
    c64 rhs = at(RHS, row, own);
    ExactSum re = {rhs.re, 0}, im = {rhs.im, 0};
    f64 column = 0;
#pragma unroll
    for (int offset = -2; offset <= 2; offset++) {
#pragma unroll 1
      for (u32 other = 0; other < systems.block && offset * offset <= systems.reach * systems.reach; other++) {
        c64 a = at(DIAG + offset, row, own, other), x = at(X, wrapped(row + offset), other);
        column += size(at(DIAG + offset, wrapped(row - offset), other, own));
        re.add_product(-a.re, x.re);
        if (!systems.complex) continue;
        re.add_product(a.im, x.im);
        im.add_product(-a.re, x.im);
        im.add_product(-a.im, x.re);
      }
    }
    sums.residual += size({re.sum + re.error, im.sum + im.error});
    sums.answer += size(at(X, row, own));
    // Numbers that are not negative are ordered as their bits are.
    u64 column_bits = __double_as_longlong(column);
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
  for (u64 row = part; row < systems.n; row += parameters.parts)
    for (u32 own = 0; own < systems.block; own++) system.add_equation(row, own, sums);
  if (parameters.parts > 1 && !merge(sums, parameters.sums + number, parameters.parts)) return;

  f64 ratio = sums.residual / __longlong_as_double(sums.matrix_bits) /
              (sums.answer + systems.n * systems.block * systems.tiny) / systems.eps;
  constexpr u64 INFINITY_BITS = 0x7ffull << 52;
  u64 bits = isfinite(ratio) && isfinite(sums.answer) ? __double_as_longlong(ratio) : INFINITY_BITS;
  if (bits > *(volatile u64*)parameters.worst_bits) atomicMax(parameters.worst_bits, bits);
}
