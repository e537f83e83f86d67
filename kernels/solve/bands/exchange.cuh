// What the partitions of a long wide system leave for later launches. Each lane of a team has states of its own.
// Mirrors src/cuda/solve/native/partition/tile_state.rs.
#pragma once
#include "solve/bands/reduced_rows.cuh"
#include "solve/partition/tile_state.cuh"

// Three threads publish it, and only a team's first lane has norms.
struct PartitionResidual {
  Payload<OpenChecks> open;
  Payload<ResidualNorms> norms;
  Payload<LaterProducts> later;
};
static_assert(sizeof(PartitionResidual) <= Config::PARTIAL_BYTES, "the host sizes the states");

struct ResidualState {
  TileState<PartitionResidual> whole;

  __device__ TileState<OpenChecks> open() const { return {whole.first, whole.stride}; }
  __device__ TileState<ResidualNorms> norms() const { return open().next<ResidualNorms>(); }
  __device__ TileState<LaterProducts> later() const { return norms().next<LaterProducts>(); }
};

struct Exchange {
  TileStates<WideReducedRows> reduced;  // From the first pass. Sweeps keep their fronts here.
  TileStates<InterfaceValues> interfaces;
  TileStates<PartitionResidual> residuals;
};
