// What ranks send each other: a record for each system, in the order of the statuses. Mirrors src/ranks/split.rs.
#pragma once
#include "solve/partition/exchange.cuh"

// The right-hand sides of a rank's reduced rows, which are all that changes while the matrix is kept.
struct ReducedSides {
  Value before, last;
};

// A rank does not know the `upper` of the row before its own. So it takes that as 1, and sends that of its last row.
struct ReducedRecord {
  ReducedSides sides;
  Matrix before_sum, before_other, last_sum, last_other, upper;

  __device__ ReducedRows rows(const ReducedSides& of_solve, Matrix upper_before) const {
    return {{upper_before * of_solve.before, upper_before * before_sum, upper_before * before_other},
            {of_solve.last, last_sum, last_other}};
  }
};

// A rank checks its last row against the next unknown that the row implies. Its neighbour then has the true one.
struct RankResidual {
  Value first, after;
  Real coupling, size;  // The last row's |upper| over its weight, and the size of its unknown.
  ResidualNorms norms;
};

// One system's records.
struct Records {
  const MessageBuffers& buffers;
  i64 index;

  __device__ ReducedRecord& reduced() const { return ((ReducedRecord*)buffers.outgoing)[index]; }
  __device__ RankResidual& residual() const { return ((RankResidual*)buffers.outgoing)[index]; }
  __device__ InterfaceValues interfaces() const { return ((const InterfaceValues*)buffers.incoming)[index]; }

  // All but the last row's `upper`.
  __device__ void send(const ReducedRows& rows) const {
    if (!buffers.sends_matrix) {
      ((ReducedSides*)buffers.outgoing)[index] = {rows.before.rhs, rows.last.rhs};
      return;
    }
    ReducedRecord& record = reduced();
    record.sides = {rows.before.rhs, rows.last.rhs};
    record.before_sum = rows.before.sum, record.before_other = rows.before.other;
    record.last_sum = rows.last.sum, record.last_other = rows.last.other;
  }
};
