// Where the systems lie in global memory. Mirrors src/cuda/solve/native/systems.rs.
#pragma once
#include "solve/common/arithmetic.cuh"

// `Operand` and `Role` are generated from the table in src/problem/operand.rs. Two operands are the kernels' own:
// `BACKUP` keeps the right-hand side for repair, and `CANDIDATE` holds another solver's answers.

// Folded systems are periodic with n <= 2: once the corners are added to the entries they overlap, they are open.
enum Ends { OPEN, PERIODIC, FOLDED };
constexpr Ends ENDS = Ends(Config::ENDS);

// A rank has only some rows of each system. Where another has rows beside them, the corner on that side couples the two.
constexpr bool IS_OF_RANK = Config::IS_OF_RANK;
constexpr bool HAS_START = ENDS != PERIODIC && !Config::FOLLOWS_RANK,
               HAS_END = ENDS != PERIODIC && !Config::PRECEDES_RANK;

constexpr int MOST_OUTER_AXES = 6, MOST_SIDES = 8;

// Right-hand sides in separate buffers. They are the last outer axis, whose strides are zero.
constexpr int SIDES = Config::SIDES;
constexpr bool IS_RANGED = Role<START>::EXISTS;

// A wide matrix has five diagonals, or blocks. The unknowns of a block are the last outer axis, which has no statuses.
constexpr bool IS_PENTADIAGONAL = Role<LOWER2>::EXISTS;
constexpr int BLOCK = Config::BLOCK;
constexpr bool IS_WIDE = IS_PENTADIAGONAL || BLOCK > 1;

// The rows at the start of an operand, and those at its end, whose entries are corners.
template <Operand K> constexpr int FIRST_CORNERS = K == LOWER2 ? 2 : K == LOWER;
template <Operand K> constexpr int LAST_CORNERS = K == UPPER2 ? 2 : K == UPPER;

// For loops whose counts are constant only in a kernel that is fixed to one problem.
constexpr int UNROLL = Config::FIXED ? 32 : 1;

// Strides and offsets count elements.
struct Array {
  u64 row_zero;    // The address of row 0 of the first system, even if that row is not stored.
  u64 begin, end;  // No address outside these may be touched.
  i64 row_stride, system_stride;
  i64 corner;  // From row 0 to the first entry that a periodic system keeps in a corner.
};

struct OuterAxis {
  i64 strides[OPERANDS], status_stride, matrix_stride;
  Divisor extent;
  u32 unused;
};

// Systems are numbered along the inner batch axis first, then along the outer ones.
struct Systems {
  Array arrays[OPERANDS];
  OuterAxis outer[MOST_OUTER_AXES];
  i64 n, inner_extent, status_stride, matrix_stride;
  i64 side_offsets[3 * MOST_SIDES];  // From the first side's buffer to each one's, for the operands of `side_offset`.
  i64 column_strides[3];             // Within the blocks of each diagonal.
  f64 doubles[4];                    // The real and imaginary parts of alpha, and then of beta.
  f32 singles[4];
  u32 outer_axes, in_place;
};

enum Scalar { ALPHA, BETA };

template <class T> __device__ T scalar_of(const Systems& systems, Scalar scalar) {
  auto part = [&](int at) { return IS_SINGLE ? Real(systems.singles[at]) : Real(systems.doubles[at]); };
  if constexpr (IS_COMPLEX<T>) return {part(2 * scalar), part(2 * scalar + 1)};
  else return part(2 * scalar);
}

__device__ inline i64 side_offset(const Systems& systems, int operand, int side) {
  int own = operand == RHS ? 0 : operand == SOLUTION ? 1 : operand == SOURCE ? 2 : -1;
  return SIDES > 1 && own >= 0 ? systems.side_offsets[own * MOST_SIDES + side] : 0;
}

// One system's offset in each array, its index among the statuses, and that of its matrix among the distinct ones.
struct Offsets {
  i64 of[OPERANDS], status, matrix;

  __device__ Offsets(const Systems& systems, i64 inner, u32 outer) {
#pragma unroll
    for (int k = 0; k < OPERANDS; k++) of[k] = inner * systems.arrays[k].system_stride;
    status = inner * systems.status_stride, matrix = inner * systems.matrix_stride;
#pragma unroll 1
    for (u32 axis = 0; axis < systems.outer_axes; axis++) {
      i64 index = systems.outer[axis].extent.split(outer);
#pragma unroll
      for (int k = 0; k < OPERANDS; k++) {
        of[k] += index * systems.outer[axis].strides[k];
        if (SIDES > 1 && axis + 1 == systems.outer_axes) of[k] += side_offset(systems, k, index);
      }
      status += index * systems.outer[axis].status_stride, matrix += index * systems.outer[axis].matrix_stride;
    }
  }

  __device__ static Offsets of_number(const Systems& systems, i64 number) {
    i64 outer = systems.outer_axes ? number / systems.inner_extent : 0;
    return Offsets(systems, number - outer * systems.inner_extent, u32(outer));
  }
};

// The type that each operand is stored in, and the type that it is computed in.
template <Operand K> using Stored = typename Role<K>::Stored;
template <Operand K> using Loaded = typename Role<K>::Loaded;

template <Operand K> __device__ Loaded<K> loaded(Stored<K> entry) {
  Loaded<K> value = convert<Loaded<K>>(entry);
  return Role<K>::IS_MATRIX && Config::CONJUGATED ? conjugate(value) : value;
}

template <Operand K> __device__ Stored<K>* address_of(const Systems& systems, i64 offset) {
  return (Stored<K>*)systems.arrays[K].row_zero + offset;
}

// Whether a value stays finite once it is stored as the solution.
__device__ inline bool fits_solution(Real value) {
  return is_finite(convert<Real>(convert<RealOf<Stored<SOLUTION>>>(value)));
}
__device__ inline bool fits_solution(Pair value) { return fits_solution(value.re) && fits_solution(value.im); }
