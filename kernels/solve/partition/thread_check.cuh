// One thread's share of the check. The residual of its last row is left to whoever knows the next unknown.
#pragma once
#include "solve/partition/thread_solve.cuh"

// An identity row at an end of a system does not cut it, unless its value dwarfs the one that depends on it.
__device__ inline bool is_like(Value end, Value next) { return modulus_at_least(end) <= 16 * modulus_at_least(next); }

// A decoupled unknown that a neighbour depends on is a boundary value, and so a load.
struct BoundaryValues {
  bool reaches_on, was_decoupled = false;

  __device__ explicit BoundaryValues(const OwnRows& rows)
      : reaches_on(!is_zero(rows.upper_before()) && !(IS_OF_RANK && rows.coords.starts_system())) {}

  __device__ void add(ResidualNorms& norms, const Row& row, Value before, Value x) {
    if (was_decoupled && !is_zero(row.lower)) norms.loads += modulus_at_least(before);
    was_decoupled = is_decoupled(row);
    if (was_decoupled && reaches_on) norms.loads += modulus_at_least(x);
    reaches_on = !is_zero(row.upper);
  }
};

// Whether a row of a range is coupled to each neighbour that it has.
__device__ inline bool is_joined(const TileCoords& coords, int i, const Row& row) {
  return ((i == coords.from) | !is_zero(row.lower)) & ((i == coords.to - 1) | !is_zero(row.upper));
}

// For rows that may belong to parts which have nothing to do with each other, so that each is judged at its own
// scale. `x` runs from the unknown before them. Any unusual rows of a range come here, whether or not they are cut.
__device__ inline ResidualNorms check_cut_rows(const OwnRows& rows, const Value* x) {
  ResidualNorms norms{};
  norms.doubts = IS_RANGED ? 0 : ResidualNorms::CUT;
  BoundaryValues boundaries(rows);
#pragma unroll 1
  for (int i = 0; i < rows.coords.own_rows(); i++) {
    bool is_last = i == rows.coords.own_rows() - 1;
    if (!rows.coords.is_in_range(i)) continue;
    Row row = rows.row(i, i == 0, is_last);
    if (IS_RANGED && !is_joined(rows.coords, i, row)) norms.doubts |= ResidualNorms::CUT;
    if (!is_last) norms.add_row(row, x[i], x[i + 1], x[i + 2]);
    norms.add_structure(row);
    boundaries.add(norms, row, x[i], x[i + 1]);
  }
  return norms;
}

// The same, quickly, for the usual mask: every row is dominant, and strictly so beside a zero. This crate's elimination
// of such rows is stable, and a decoupled one is only a division, so none needs a scale of its own. Returns false,
// with nothing of use in `norms`, for other rows.
__device__ inline bool check_masked_rows(ResidualNorms& norms, const OwnRows& rows, const Row& last_row, Value before,
                                         const Value* x) {
  if (!fits_solution(norms.largest_unknown) || !is_finite(norms.unknowns + norms.residuals)) return false;
  norms = {};
  norms.doubts = ResidualNorms::CUT | ResidualNorms::ANCHORED;
  BoundaryValues boundaries(rows);
  bool is_strict = true;
  auto add_couplings = [&](const Row& row, Value here) {
    is_strict &= is_zero(row.lower) | is_zero(row.upper) ? is_strictly_dominant(row) : is_dominant(row);
    // With a proof, the loads are not needed.
    if constexpr (!ResidualNorms::CAN_PROVE) boundaries.add(norms, row, before, here);
  };
#pragma unroll 2
  for (int i = 0; i < rows.coords.own_rows() - 1; i++) {
    Row row = rows.inner_row(i);
    Residual residual = Residual::of(row, before, x[i], x[i + 1]);
    if (!is_decoupled(row)) norms.add_coupled(residual);
    add_couplings(row, x[i]);
    before = x[i];
  }
  add_couplings(last_row, x[ROWS - 1]);
  // Bounds on a modulus prove no dominance.
  if (IS_COMPLEX<Matrix>) norms.compare_locally(norms.worst_residual, norms.largest_unknown);
  return is_strict;
}

// A copy in local memory, for loops that would take registers from the usual rows if they were unrolled.
struct Unknowns {
  Value x[ROWS + 1];

  __device__ Unknowns(Value before, const Value (&own)[ROWS]) : x{before} {
#pragma unroll
    for (int i = 0; i < ROWS; i++) x[i + 1] = own[i];
  }
};

// The usual rows of a range are coupled and dominant, and strictly so at its ends. Those outside it have no residual.
__device__ inline PartialResidual check_range(const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  const TileCoords& coords = rows.coords;
  ResidualNorms norms{};
  if (coords.is_idle()) {
    // Repair gives its status to a range that is out of bounds.
    if (coords.is_empty) norms.doubts = coords.is_in_bounds ? ResidualNorms::ANCHORED : ResidualNorms::OUT_OF_RANGE;
    return {{}, LastRow::harmless(), norms};
  }
  bool is_plain = true;
  auto add_traits = [&](int i, const Row& row) {
    bool is_end = (i == coords.from) | (i == coords.to - 1);
    is_plain &=
        !coords.is_in_range(i) | (is_joined(coords, i, row) & (is_end ? is_strictly_dominant(row) : is_dominant(row)) &
                                  Residual::is_row_in_range(row));
  };
  Value previous = before, last = x[ROWS - 1];
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (coords.stops_before(i + 1)) break;
    Row row = rows.inner_row(i);
    norms.add_coupled(Residual::of(row, previous, x[i], x[i + 1]));
    add_traits(i, row), previous = x[i];
  }
  Row last_row = rows.last_row();
  add_traits(coords.own_rows() - 1, last_row);
  if (coords.from >= 0 || coords.to <= coords.own_rows() || is_strictly_dominant(last_row))
    norms.doubts = ResidualNorms::ANCHORED;
  Real neighbours = larger(modulus_at_least(before), modulus_at_least(last));
  norms.compare_locally(norms.worst_residual, larger(norms.largest_unknown, neighbours));
  if (!is_plain) norms = check_cut_rows(rows, Unknowns(before, x).x);
  return {x[0], LastRow::of(last_row, previous, last), norms};
}

// The usual rows are coupled and dominant, and take the fewest instructions. They share one local scale, and only the
// outer two are searched for an anchor, since to miss one costs only a repair.
__device__ inline PartialResidual check_rows(const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  const TileCoords& coords = rows.coords;
  bool starts = HAS_START && coords.starts_system(), ends = HAS_END && coords.ends_system();
  ResidualNorms norms{};
  Value previous = before;
  StripTraits traits;
  // One sum stands for the terms of all the rows.
  Real nearby = modulus_at_least(before) + modulus_at_least(x[ROWS - 1]);
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (coords.stops_before(i + 1)) break;
    nearby += modulus_at_least(x[i]);
  }
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (coords.stops_before(i + 1)) break;
    Row row = rows.inner_row(i);
    norms.add_coupled(Residual::of(row, previous, x[i], x[i + 1], nearby));
    if constexpr (!HAS_TABLE) traits.add(i, row, starts);
    previous = x[i];
  }
  if constexpr (HAS_TABLE) traits = rows.table.strip->traits;
  auto [in_range, dominant, coupled, first_is_strict, starts_decoupled] = traits;
  if constexpr (ROWS > 1) coupled &= !starts_decoupled | is_like(x[0], x[1]);
  Row last_row = rows.last_row();
  Value last = x[ROWS - 1];
  bool is_boundary_value = ends & (coords.own_rows() > 1) & is_zero(last_row.lower) & is_like(last, previous);
  // A rank may hold the first row alone, and that cuts nothing.
  if (!(IS_OF_RANK && starts && coords.own_rows() == 1 && !is_zero(last_row.upper)))
    coupled &= is_boundary_value | (!is_zero(last_row.lower) & (ends | !is_zero(last_row.upper)));
  norms.loads += is_boundary_value ? modulus_at_least(last) : 0;
  bool last_is_strict = is_strictly_dominant(last_row);
  norms.doubts =
      (in_range ? 0 : ResidualNorms::OUT_OF_RANGE) | (first_is_strict | last_is_strict ? ResidualNorms::ANCHORED : 0);
  Real neighbours = larger(modulus_at_least(before), modulus_at_least(last));
  norms.compare_locally(norms.worst_residual, larger(norms.largest_unknown, neighbours));

  bool is_plain = dominant & (first_is_strict | !coords.starts_system()) &
                  (coords.ends_system() ? last_is_strict : is_dominant(last_row));
  if (!coupled && in_range) {
    Unknowns all(before, x);
    if (Config::GIVEN || !check_masked_rows(norms, rows, last_row, before, all.x + 1))
      norms = check_cut_rows(rows, all.x);
  } else if (!is_plain || ResidualNorms::DISTRUSTS) {
    if (!dominant) norms.doubts |= ResidualNorms::NO_PROOF;
    // The second row too, as both end rows of a spline may be balanced.
#pragma unroll 1
    for (int i = 0, final = coords.own_rows() - 1; i <= final; i = i == 1 ? max(final, 2) : i + 1)
      norms.add_structure(rows.row(i, i == 0, i == final));
  }
  return {x[0], LastRow::of(last_row, previous, last), norms};
}
