// The one place where a row of a system is made from the operands. The fast method, the check and repair all read
// rows through it.
//
// A `Source` has `systems`, and gives row i's `entry<K>(i)`. `beside<K>(i, step)` is that of a nearby row of the same
// system, wrapped if it is periodic. With a stencil it has `end_number(i)` and `end_side(number)` too.
#pragma once
#include "solve/common/range.cuh"
#include "solve/common/stencil.cuh"

constexpr bool IS_STEP = Config::IS_STEP;
// Conductances give each row's sum exactly, where the diagonal would round it away.
constexpr bool HAS_SUMS = Role<CONDUCTANCE>::EXISTS;
// Whether a row needs more than its own entries of three diagonals, a shift and a right-hand side.
constexpr bool IS_COMPOSED = IS_STEP || HAS_STENCIL || HAS_SUMS || IS_RANGED;

struct Row {
  Value rhs;
  Matrix lower, diag, upper;
  Matrix sum;  // Only with `HAS_SUMS`.

  __device__ static Row identity() { return {{}, {}, convert<Matrix>(1.0f), {}, convert<Matrix>(1.0f)}; }
  __device__ static Row of_sum(Matrix lower, Matrix sum, Matrix upper) {
    return {{}, lower, sum - (lower + upper), upper, sum};
  }

  // Neighbouring rows of conductances get the very same flux through their face, so it cancels in the total.
  __device__ Value times(Value before, Value x, Value after) const {
    if constexpr (HAS_SUMS) return minus_product(minus_product(lower * (before - x), upper, x - after), -sum, x);
    else return minus_product(minus_product(lower * before, -upper, after), -diag, x);
  }
};

// What stands for lower[0] and upper[n-1], which are never read. With conductances, `upper` is the last face's.
struct Corners {
  Matrix lower{}, upper{};

  // `offset_of(k)` is that of operand k's row 0, and the system's rows end before `stop`.
  template <class OffsetOf> __device__ void load(const Systems& systems, i64 stop, OffsetOf offset_of) {
    if constexpr (HAS_SUMS && !Config::ENDS_INSULATED) {
      i64 along = ENDS == OPEN ? stop * systems.arrays[CONDUCTANCE].row_stride : 0;
      upper = loaded<CONDUCTANCE>(*address_of<CONDUCTANCE>(systems, offset_of(CONDUCTANCE) + along));
    } else {
      if constexpr (ENDS != OPEN || !HAS_START)
        lower = loaded<LOWER>(*address_of<LOWER>(systems, offset_of(LOWER) + systems.arrays[LOWER].corner));
      if constexpr (ENDS != OPEN || !HAS_END)
        upper = loaded<UPPER>(*address_of<UPPER>(systems, offset_of(UPPER) + systems.arrays[UPPER].corner));
    }
  }
};

// Whether a row is the first or the last of its system.
struct Edges {
  bool is_first, is_last;

  __device__ bool starts() const { return ENDS == OPEN && is_first; }
  __device__ bool ends() const { return ENDS == OPEN && is_last; }
};

template <class Source, class Index> __device__ Matrix shifted(Matrix entry, const Source& source, Index i) {
  if constexpr (Role<WEIGHT>::EXISTS)
    return minus_product(entry, -source.template entry<SHIFT>(i), source.template entry<WEIGHT>(i));
  else if constexpr (Role<SHIFT>::EXISTS) return entry + source.template entry<SHIFT>(i);
  else return entry;
}

// A row of the problem's matrix, A.
template <class Source, class Index>
__device__ Row operator_row(const Source& source, Index i, const Corners& corners, Edges edges) {
  if constexpr (HAS_SUMS) {
    Matrix before = edges.is_first && Config::STARTS_INSULATED ? Matrix{} : source.template entry<CONDUCTANCE>(i);
    Matrix after = edges.is_last ? corners.upper : source.template beside<CONDUCTANCE>(i, 1);
    // Adding -0 changes nothing, so the compiler drops it.
    Matrix to_walls = (edges.starts() ? before : -Matrix{}) + (edges.ends() ? after : -Matrix{});
    return Row::of_sum(edges.starts() ? Matrix{} : -before, shifted(to_walls, source, i),
                       edges.ends() ? Matrix{} : -after);
  } else {
    return {{},
            edges.is_first ? corners.lower : source.template entry<LOWER>(i),
            shifted(source.template entry<DIAG>(i), source, i),
            edges.is_last ? corners.upper : source.template entry<UPPER>(i)};
  }
}

// From a row of A, that of M + alpha A or of M + beta A.
template <class Source, class Index> __device__ Row stepped(const Row& row, const Source& source, Index i, Scalar by) {
  Matrix scalar = scalar_of<Matrix>(source.systems, by), mass = convert<Matrix>(1.0f);
  if constexpr (Role<MASS>::EXISTS) mass = source.template entry<MASS>(i);
  if constexpr (HAS_SUMS)
    return Row::of_sum(scalar * row.lower, minus_product(mass, -scalar, row.sum), scalar * row.upper);
  else return {{}, scalar * row.lower, minus_product(mass, -scalar, row.diag), scalar * row.upper};
}

// From a row of A, that of the matrix to solve with.
template <class Source, class Index> __device__ Row implicit_row(Row row, const Source& source, Index i, Edges edges) {
  if constexpr (IS_STEP) row = stepped(row, source, i, ALPHA);
  if constexpr (ENDS != FOLDED) return row;
  Matrix both = row.lower + row.upper;
  if (edges.is_first && edges.is_last) return {{}, {}, HAS_SUMS ? row.sum : row.diag + both, {}, row.sum};
  return {{}, edges.is_first ? Matrix{} : both, row.diag, edges.is_first ? both : Matrix{}, row.sum};
}

// A row times the vector in operand K.
template <Operand K, class Source, class Index>
__device__ Value product_of(const Row& row, const Source& source, Index i, Edges edges) {
  return row.times(edges.starts() ? Value{} : source.template beside<K>(i, -1), source.template entry<K>(i),
                   edges.ends() ? Value{} : source.template beside<K>(i, 1));
}

// A row's right-hand side. In a step, `explicit_row()` gives its row of M + beta A.
template <class Source, class Index, class ExplicitRow>
__device__ Value side_of(const Source& source, Index i, Edges edges, ExplicitRow explicit_row) {
  if constexpr (IS_STEP) {
    Value product = product_of<RHS>(explicit_row(), source, i, edges);
    if constexpr (Role<SOURCE>::EXISTS) return product + source.template entry<SOURCE>(i);
    else return product;
  } else if constexpr (HAS_STENCIL) {
    if (int number = END_ROWS ? source.end_number(i) : -1; number >= 0) return source.end_side(number);
    return inner_stencil([&](int step) { return source.template beside<RHS>(i, step); });
  } else {
    return source.template entry<RHS>(i);
  }
}

template <class Source, class Index>
__device__ Row make_row(const Source& source, Index i, const Corners& corners, Edges edges, bool with_rhs = true) {
  Row given = operator_row(source, i, corners, edges), row = implicit_row(given, source, i, edges);
  if (with_rhs) row.rhs = side_of(source, i, edges, [&] { return stepped(given, source, i, BETA); });
  return row;
}
