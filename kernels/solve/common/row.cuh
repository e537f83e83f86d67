// The one place where a row of a system is made from the operands. The fast method, the check and repair all read
// rows through it.
#pragma once
#include "solve/common/systems.cuh"

struct Row {
  Value rhs;
  Matrix lower, diag, upper;

  __device__ static Row identity() { return {{}, {}, convert<Matrix>(1.0f), {}}; }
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
};

template <class Source, class Index> __device__ Matrix diagonal_of(const Source& source, Index i) {
  Matrix diag = source.template entry<DIAG>(i);
  if constexpr (Role<WEIGHT>::EXISTS)
    return minus_product(diag, -source.template entry<SHIFT>(i), source.template entry<WEIGHT>(i));
  else if constexpr (Role<SHIFT>::EXISTS) return diag + source.template entry<SHIFT>(i);
  else return diag;
}

// The row that `source.entry<K>(i)` holds. The flags say whether it is the first or the last of its system.
template <class Source, class Index>
__device__ Row make_row(const Source& source, Index i, const Corners& corners, bool is_first, bool is_last,
                        bool with_rhs = true) {
  Row row{with_rhs ? source.template entry<RHS>(i) : Value{},
          is_first ? corners.lower : source.template entry<LOWER>(i), diagonal_of(source, i),
          is_last ? corners.upper : source.template entry<UPPER>(i)};
  if constexpr (ENDS != FOLDED) return row;
  Matrix both = row.lower + row.upper;
  if (is_first && is_last) return {row.rhs, {}, row.diag + both, {}};
  return {row.rhs, is_first ? Matrix{} : both, row.diag, is_first ? both : Matrix{}};
}
