// Where the systems lie in global memory. Mirrors src/cuda/solve/native/systems.rs.
#pragma once
#include "solve/arithmetic.cuh"

// `SPARE` is a copy of the right-hand side, or another solver's answers.
enum Operand { LOWER, DIAG, UPPER, RHS, SOLUTION, SPARE, OPERANDS };

// Folded systems are periodic with n <= 2: once the corners are added to the entries they overlap, they are open.
enum Ends { OPEN, PERIODIC, FOLDED };
constexpr Ends ENDS = Ends(Config::ENDS);

constexpr int MOST_OUTER_AXES = 6;

// For loops whose counts are constant only in a kernel that is fixed to one problem.
constexpr int UNROLL = Config::FIXED ? 32 : 1;

// Strides and offsets count elements.
struct Array {
  u64 row_zero;    // The address of row 0 of the first system, even if that row is not stored.
  u64 begin, end;  // No address outside these may be touched.
  i64 row_stride, system_stride;
  i64 corner;  // From row 0 to the entry that a periodic system keeps in a corner.
};

struct OuterAxis {
  i64 strides[OPERANDS], status_stride;
  Divisor extent;
  u32 unused;
};

// Systems are numbered along the inner batch axis first, then along the outer ones.
struct Systems {
  Array arrays[OPERANDS];
  OuterAxis outer[MOST_OUTER_AXES];
  i64 n, inner_extent, status_stride;
  u32 outer_axes, in_place;
};

// One system's offset in each array, and its index among the statuses.
struct Offsets {
  i64 of[OPERANDS], status;

  __device__ Offsets(const Systems& systems, i64 inner, u32 outer) {
#pragma unroll
    for (int k = 0; k < OPERANDS; k++) of[k] = inner * systems.arrays[k].system_stride;
    status = inner * systems.status_stride;
#pragma unroll 1
    for (u32 axis = 0; axis < systems.outer_axes; axis++) {
      i64 index = systems.outer[axis].extent.split(outer);
#pragma unroll
      for (int k = 0; k < OPERANDS; k++) of[k] += index * systems.outer[axis].strides[k];
      status += index * systems.outer[axis].status_stride;
    }
  }

  __device__ static Offsets of_number(const Systems& systems, i64 number) {
    i64 outer = systems.outer_axes ? number / systems.inner_extent : 0;
    return Offsets(systems, number - outer * systems.inner_extent, u32(outer));
  }
};

// The type that each operand is stored in, and the type that it is computed in.
template <Operand> struct Types {
  using Stored = Value;
  using Loaded = Value;
};
template <> struct Types<LOWER> {
  using Stored = Config::Lower;
  using Loaded = Matrix;
};
template <> struct Types<DIAG> {
  using Stored = Config::Diag;
  using Loaded = Matrix;
};
template <> struct Types<UPPER> {
  using Stored = Config::Upper;
  using Loaded = Matrix;
};
template <> struct Types<RHS> {
  using Stored = Config::Rhs;
  using Loaded = Value;
};
template <> struct Types<SOLUTION> {
  using Stored = Config::Solution;
  using Loaded = Value;
};
template <Operand K> using Stored = typename Types<K>::Stored;
template <Operand K> using Loaded = typename Types<K>::Loaded;

template <Operand K> __device__ Loaded<K> loaded(Stored<K> entry) {
  Loaded<K> value = convert<Loaded<K>>(entry);
  return K < RHS && Config::CONJUGATED ? conjugate(value) : value;
}

template <Operand K> __device__ Stored<K>* address_of(const Systems& systems, i64 offset) {
  return (Stored<K>*)systems.arrays[K].row_zero + offset;
}

// Whether a value stays finite once it is stored as the solution.
__device__ inline bool fits_solution(Real value) {
  return is_finite(convert<Real>(convert<RealOf<Stored<SOLUTION>>>(value)));
}
__device__ inline bool fits_solution(Pair value) { return fits_solution(value.re) && fits_solution(value.im); }

struct Row {
  Value rhs;
  Matrix lower, diag, upper;
};

// What stands for lower[0] and upper[n-1]. Those two places are never read.
struct Corners {
  Matrix lower{}, upper{};

  __device__ void load(const Systems& systems, i64 lower_offset, i64 upper_offset) {
    if constexpr (ENDS != OPEN) {
      lower = loaded<LOWER>(*address_of<LOWER>(systems, lower_offset + systems.arrays[LOWER].corner));
      upper = loaded<UPPER>(*address_of<UPPER>(systems, upper_offset + systems.arrays[UPPER].corner));
    }
  }

  // Row `i` of a folded system of `n` rows, given as if the system were periodic.
  __device__ static Row folded(Row row, int i, int n) {
    Matrix both = row.lower + row.upper;
    if (n == 1) return {row.rhs, {}, row.diag + both, {}};
    return {row.rhs, i == 0 ? Matrix{} : both, row.diag, i == 0 ? both : Matrix{}};
  }
};
