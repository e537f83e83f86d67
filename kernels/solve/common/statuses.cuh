// A plan's statuses and counts. Mirrors src/cuda/solve/statuses.rs.
#pragma once
#include "element.cuh"

// `REJECTED` lasts only until the pivoting kernel has run.
enum Status : u8 { SOLVED, SINGULAR, NON_FINITE, OUT_OF_BOUNDS, REJECTED = 255 };

// Mirrors src/cuda/solve/summary.rs.
struct Summary {
  u64 failures, last_failed, last_repaired;
};

// All but the summary is zero between solves, so that no solve has to begin by clearing it.
struct Counts {
  Summary summary;
  u64 failed, repaired;
  u32 any_rejected, finished_blocks;
};

struct StatusBuffers {
  Status* codes;
  Counts* counts;
  const bool* vetoes;        // Null, or for each system whether it is to be rejected whatever its answer.
  volatile Summary* posted;  // Null, or a copy of the summary in host memory.

  // Gives the verdict, and stores it if `records`.
  __device__ bool record_verdict(i64 index, bool passes_check, bool records = true) const {
    bool accepted = passes_check && !(vetoes && vetoes[index]);
    if (records) codes[index] = accepted ? SOLVED : REJECTED;
    if (records && !accepted) counts->any_rejected = 1;
    return accepted;
  }
};
