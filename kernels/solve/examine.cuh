// One thread's share of the check. The residual of its last row is left to whoever knows the next unknown.
#pragma once
#include "solve/check.cuh"
#include "solve/thread.cuh"

// Whether an off-diagonal entry is zero, other than the two outside an open system.
__device__ inline bool has_cut(const OwnRows& rows, const Row& last_row) {
  const Place& place = rows.place;
  bool is_open = ENDS != PERIODIC, starts = is_open && place.starts_system();
  bool cut = (is_zero(last_row.lower) && !(starts && place.own_rows() == 1)) ||
             (is_zero(last_row.upper) && !(is_open && place.ends_system()));
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (place.stops_before(i + 1)) break;
    Row row = rows.inner_row(i);
    cut |= (is_zero(row.lower) && !(i == 0 && starts)) | is_zero(row.upper);
  }
  return cut;
}

// The usual case, at the fewest instructions. The thread's rows share one local scale, and only the first is searched
// for an anchor, since to miss one costs only a repair. Leaves in `before` the last unknown but one.
__device__ inline Evidence examine_coupled(const OwnRows& rows, Value& before, const Value (&x)[ROWS]) {
  Evidence evidence{};
  Real neighbours = larger(modulus_at_least(before), modulus_at_least(x[ROWS - 1]));
  bool in_range = true, dominant = true;
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (rows.place.stops_before(i + 1)) break;
    Row row = rows.inner_row(i);
    Residual residual = Residual::of(row, before, x[i], x[i + 1]);
    evidence.add_coupled(residual);
    in_range &= residual.is_in_range(row.diag);
    // Both end rows of a spline may be balanced.
    if (i == 0 || (i == 1 && ALONE)) evidence.add_structure(row);
    else dominant &= is_dominant(row);
    before = x[i];
  }
  if (!in_range) evidence.doubts |= Evidence::OUT_OF_RANGE;
  if (!dominant) evidence.doubts |= Evidence::NO_PROOF;
  evidence.compare_locally(evidence.worst_residual, larger(evidence.largest_unknown, neighbours));
  return evidence;
}

// The rows may belong to parts that have nothing to do with each other, so each is judged at its own scale.
__device__ inline Evidence examine_cut(const OwnRows& rows, const Row& last_row, Value& before,
                                       const Value (&x)[ROWS]) {
  Evidence evidence{};
  evidence.doubts = Evidence::CUT;
  bool reaches_on = !is_zero(rows.upper_before()), was_decoupled = false;
  // A decoupled unknown that a neighbour depends on is a boundary value, and so a load.
  auto add_boundary_values = [&](const Row& row, Value here) {
    if (was_decoupled && !is_zero(row.lower)) evidence.loads += modulus_at_least(before);
    was_decoupled = is_decoupled(row);
    if (was_decoupled && reaches_on) evidence.loads += modulus_at_least(here);
    reaches_on = !is_zero(row.upper);
  };
#pragma unroll
  for (int i = 0; i < ROWS - 1; i++) {
    if (rows.place.stops_before(i + 1)) break;
    Row row = rows.inner_row(i);
    evidence.add_row(row, before, x[i], x[i + 1]);
    evidence.add_structure(row);
    add_boundary_values(row, x[i]);
    before = x[i];
  }
  add_boundary_values(last_row, x[ROWS - 1]);
  return evidence;
}

__device__ inline Findings examine(const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  Row last_row = rows.last_row();
  Evidence evidence =
      has_cut(rows, last_row) ? examine_cut(rows, last_row, before, x) : examine_coupled(rows, before, x);
  evidence.add_structure(last_row);
  return {x[0], LastRow::of(last_row, before, x[ROWS - 1]), evidence};
}
