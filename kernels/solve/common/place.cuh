// One row of one system, for kernels whose threads follow the order of their output in memory.
// Mirrors src/cuda/solve/native/walk.rs.
#pragma once
#include "solve/common/row.cuh"

constexpr int AXES = Config::AXES, THREADS = Config::THREADS, PER_THREAD = Config::PER_THREAD;

// Counts and offsets are narrow wherever they fit, which saves a third of the instructions.
template <bool> struct Integer {
  using Type = int;
};
template <> struct Integer<true> {
  using Type = i64;
};
using Index = Integer<Config::HAS_WIDE_OFFSETS>::Type;

struct Axis {
  i64 strides[OPERANDS], extent;
  Divisor divisor;  // The extent, unless offsets are wide.
  u32 unused;
};

struct Parameters {
  Systems systems;
  Axis axes[MOST_OUTER_AXES + 2];  // The rows and the batch axes, fastest first.
  i64 unknowns;
};

struct Place {
  const Systems& systems;
  Index offsets[OPERANDS] = {}, row = 0, origin = 0, from = 0, to;
  int side = 0;
  bool exists;  // It lies within the problem, and within its system's range.

  // The thread's `k`th.
  __device__ Place(const Parameters& p, int k) : systems(p.systems), to(p.systems.n) {
    Index number = Index(blockIdx.x) * (THREADS * PER_THREAD) + k * THREADS + threadIdx.x;
    exists = number < Index(p.unknowns), number = exists ? number : 0;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      const Axis& along = p.axes[axis];
      Index rest = axis == AXES - 1           ? 0
                   : Config::HAS_WIDE_OFFSETS ? number / along.extent
                                              : along.divisor.quotient(number);
      Index index = number - rest * Index(along.extent);
#pragma unroll
      for (int k = 0; k < OPERANDS; k++) offsets[k] += index * Index(along.strides[k]);
      if (axis == Config::ROW_AXIS) row = index;
      if (axis == Config::SIDE_AXIS) side = index;
      number = rest;
    }
    if constexpr (IS_RANGED) {
      Range range(systems, offset(START), offset(STOP));
      origin = range.origin, from = range.from, to = range.to, exists &= row >= from && row < to;
    }
  }

  // Operands with the same strides share their arithmetic.
  __device__ Index offset(Operand k) const { return offsets[Config::ALIKE[k]]; }
  __device__ Index rows(Operand k, Index count) const { return count * Index(systems.arrays[k].row_stride); }

  template <Operand K> __device__ Stored<K>* address(Index rows_on) const {
    Index along = rows(K, is_packed(K) ? origin + rows_on : rows_on);
    return address_of<K>(systems, Index(offset(K) + along)) + side_offset(systems, K, side);
  }
  template <Operand K> __device__ Loaded<K> entry(Index rows_on) const { return loaded<K>(*address<K>(rows_on)); }

  // Only for the place's own row, and a step of one.
  template <Operand K> __device__ Loaded<K> beside(Index, int step) const {
    bool wraps = ENDS != OPEN && row == (step < 0 ? 0 : to - 1);
    return entry<K>(wraps ? step * (1 - to) : step);
  }
};
