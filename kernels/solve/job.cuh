// The arguments of the pivoting kernel. Mirrors src/cuda/solve/native/pivot.rs.
#pragma once
#include "solve/factors.cuh"
#include "solve/tree.cuh"
#include "solve/turns.cuh"

constexpr int WARPS = Config::THREADS / WARP;

// Mirrors `Trees` in src/cuda/solve/native/sharing.rs.
struct Trees {
  Node* nodes;  // Of each system in turn, level by level, but for the leaves and the root.
  Tickets* tickets;
  i64 leaves;
  u32 root_level;
  u32 systems_first;  // Neighbouring systems lie closer together than neighbouring rows.
  u32 lanes, group;  // Where lanes share: those that join a system's leaves, and the systems that a warp takes at once.
};

struct Parameters {
  Systems systems;
  Ledger ledger;
  Store store;  // Unless the task is `SOLVE`.
  Trees trees;  // Unless nobody shares.
  Front* checkpoints;
  i64 batch;
  u32 warps, lanes;  // Those that have checkpoints to work with.
  u32 solves_all, unused;
};

// Only the thread that walks a matrix is sure to find it as singular as factoring did.
__device__ inline bool is_shared(const Parameters& p, const Offsets& offsets) {
  return TASK == SOLVE || p.store.kind_of(offsets) <= UNFACTORED;
}

// As the grid left it.
__device__ inline Standing standing_of(const Parameters& p, const Offsets& offsets) {
  return is_shared(p, offsets) ? Standing(p.ledger.statuses[offsets.status]) : UNSOLVED;
}
