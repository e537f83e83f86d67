// The arguments of the kernels that work on the pieces of long systems, a block to a system.
// Mirrors src/cuda/solve/native/fast.rs.
#pragma once
#include "solve/ledger.cuh"
#include "solve/team.cuh"

struct Parameters {
  Systems systems;
  Ledger ledger;
  Slot* slots;
  Findings* findings;
  i64 pieces;
};
