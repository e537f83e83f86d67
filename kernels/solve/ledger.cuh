// A plan's statuses and counts. Mirrors src/cuda/solve/ledger.rs.
#pragma once
#include "element.cuh"

// `REJECTED` lasts only until the pivoting kernel has run.
enum Status : u8 { SOLVED, SINGULAR, NON_FINITE, REJECTED = 255 };

// The last three are zero between solves, so that no solve has to begin by clearing them.
struct Counts {
  u64 failures, last_repaired, repaired;
  u32 any_rejected, finished_blocks;
};

struct Ledger {
  Status* statuses;
  Counts* counts;
  const bool* vetoes;  // Null, or for each system whether it is to be rejected whatever its answer.

  __device__ bool is_vetoed(i64 index) const { return vetoes && vetoes[index]; }

  __device__ void record_verdict(i64 index, bool accepted) const {
    statuses[index] = accepted ? SOLVED : REJECTED;
    if (!accepted) counts->any_rejected = 1;
  }
};
