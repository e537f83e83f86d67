// One thread's rows of a shared system: a leaf of its tree. Unrolling these loops would double the time that the
// pivoting kernel takes to compile, which every first plan waits for.
#pragma once
#include "solve/pivoting.cuh"
#include "solve/span.cuh"

constexpr int LEAF_ROWS = Config::LEAF_ROWS;

// A doubt, beside those of `Evidence`: the input holds NaN or infinity.
constexpr u32 TAINTED = 1u << 31;

// Brings the row's largest entry near 1.
__device__ inline Row equilibrated(const Row& row) {
  Real off_diagonal = larger(modulus_at_least(row.lower), modulus_at_least(row.upper));
  Real scale = normalizer(larger(off_diagonal, modulus_at_least(row.diag)));
  return {scale * row.rhs, scale * row.lower, scale * row.diag, scale * row.upper};
}

struct Leaf {
  // What substitution needs from the reduction.
  struct Memory {
    Row rows[LEAF_ROWS];
    Equation<5> pivots[LEAF_ROWS - 2];
  };

  const Band& band;
  i64 first;
  int count;

  // A span needs two rows, so the last leaf may take one from its neighbour.
  __device__ Leaf(const Band& band, i64 index) : band(band) {
    i64 n = band.systems.n, next = (index + 1) * LEAF_ROWS;
    first = min(index * LEAF_ROWS, n - 2), count = (next < n ? min(next, n - 2) : n) - first;
  }

  __device__ Span reduce(bool equilibrates, bool remembers, Memory& memory) const {
    Span span{};
#pragma unroll 1
    for (int i = 0; i < count; i++) {
      Row row = band.given_row(first + i);
      if (remembers) memory.rows[i] = row;
      if (equilibrates) row = equilibrated(row);
      if (i == 0) span.equations[0] = {row.rhs, {row.upper, {}, row.lower, row.diag}};
      else if (i == 1) span.equations[1] = {row.rhs, {row.diag, row.upper, {}, row.lower}};
      else if (Equation<5> pivot = span.append(row); remembers) memory.pivots[i - 2] = pivot;
    }
    return span;
  }

  // Finds the unknowns, last first, and gives each to `take`.
  // Neighbours are handed the same seam, so the check sees the very unknowns that they find.
  template <class Take> __device__ Evidence substitute(const Seams& seams, const Memory& memory, Take take) const {
    const Seam& start = seams.start;
    Value here = seams.end.before, after = seams.end.after;
    Evidence evidence{};
    Taint input;
#pragma unroll 1
    for (int i = count - 1; i >= 0; i--) {
      Row row = memory.rows[i];
      Value before = i == 0 ? start.before : start.after;
      if (i >= 2) before = memory.pivots[i - 2].first_unknown(here, after, start.before, start.after);
      Equation<3> given{row.rhs, {row.lower, row.diag, row.upper}};
      Value unknowns[] = {before, here, after};
      if (!add_residual(evidence, given, unknowns)) evidence.doubts |= Evidence::OUT_OF_RANGE;
      evidence.add_dominance(row);
      input.add(given);
      take(first + i, here);
      after = here, here = before;
    }
    if (!input.is_clean()) evidence.doubts |= TAINTED;
    return evidence;
  }
};
