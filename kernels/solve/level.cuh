// The arguments of the kernels that run between and after two separate passes. Where a system has more pieces than a
// block can hold, each run of them is one piece of the level above. Mirrors src/cuda/solve/native/levels.rs.
#pragma once
#include "solve/pieces.cuh"

struct Level {
  Post post, above;
  i64 batch;
  u32 pieces, run_pieces, width, lanes;
  Divisor runs;  // Of a system.
  u32 descends;  // The level above has been solved.

  __device__ bool is_top() const { return runs.value == 1; }
  __device__ u32 run_number() const { return blockIdx.x - runs.quotient(blockIdx.x) * runs.value; }

  __device__ Run run() const {
    i64 first_system = i64(runs.quotient(blockIdx.x)) * width;
    u32 first_piece = run_number() * run_pieces;
    int systems = min(batch - first_system, i64(width)), count = min(pieces - first_piece, run_pieces);
    return Run(post, first_system, systems, width, first_piece, count, run_pieces, lanes);
  }
};

struct Parameters {
  Systems systems;
  Ledger ledger;
  Level level;
};
