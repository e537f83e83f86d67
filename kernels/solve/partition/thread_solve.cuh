// One thread's rows: eliminated in registers, while the originals stay in the tile.
#pragma once
#include "solve/partition/own_rows.cuh"

// Each of a thread's unknowns but the last, in terms of the next one and the one before the thread's rows.
struct Elimination {
  const OwnRows& rows;
  BackSubstitution substitutions[ROWS > 1 ? ROWS - 1 : 1];  // With a table, only their constants take registers.

  __device__ explicit Elimination(const OwnRows& rows) : rows(rows) { forget(substitutions); }

  __device__ ReducedRows eliminate() {
    if constexpr (HAS_TABLE) return follow_table();
    if (rows.coords.is_idle()) return ReducedRows::of_row({}, Row::identity());
    Row row = rows.row(0);
    ReducedRows reduced = ReducedRows::of_row(rows.upper_before(), row);
#pragma unroll
    for (int i = 1; i < ROWS; i++) {
      if (rows.coords.stops_before(i)) break;
      Matrix upper_before = row.upper;
      row = rows.row(i);
      substitutions[i - 1] = reduced.absorb(ReducedRows::of_row(upper_before, row));
    }
    return reduced;
  }

  __device__ ReducedRows follow_table() {
    const MatrixTable& table = rows.table;
    Value before{}, last = rows.row(0).rhs;
#pragma unroll
    for (int i = 0; i < ROWS - 1; i++) {
      if (rows.coords.stops_before(i + 1)) break;
      MatrixTable::Multipliers multipliers = table.multipliers[i];
      substitutions[i].constant = multipliers.inverse_pivot * last;
      before = minus_product(before, multipliers.backward, last);
      last = minus_product(rows.row(i + 1).rhs, table.entries[i + 1].lower, substitutions[i].constant);
    }
    const MatrixTable::Strip& strip = *table.strip;
    return {{before, strip.before_sum, strip.before_other}, {last, strip.last_sum, strip.last_other}};
  }

  __device__ BackSubstitution substitution(int i) const {
    if constexpr (!HAS_TABLE) return substitutions[i];
    MatrixTable::Multipliers multipliers = rows.table.multipliers[i];
    return {substitutions[i].constant, multipliers.left, multipliers.right};
  }

  // The last entry of `x` is the thread's last unknown. Any others past its rows mean nothing.
  __device__ void substitute(Value (&x)[ROWS], Value before, Value last) const {
    x[ROWS - 1] = last;
    if (rows.coords.is_idle()) {
#pragma unroll
      for (Value& unknown : x) unknown = {};
      return;
    }
#pragma unroll
    for (int i = ROWS - 2; i >= 0; i--)
      x[i] = rows.coords.stops_before(i + 1) ? last : substitution(i).between(before, x[i + 1]);
  }
};
