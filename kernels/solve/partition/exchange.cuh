// What the partitions of a long tridiagonal system tell each other. Mirrors src/cuda/solve/native/partition/tile_state.rs.
#pragma once
#include "solve/common/reduced_rows.cuh"
#include "solve/common/residual_check.cuh"
#include "solve/partition/tile_state.cuh"

// The unknown before a partition, and its last one.
struct InterfaceValues {
  Value before, last;
};

// The partial residuals of a partition, with the first unknown of the next partition in place of its own. Three threads publish it.
struct PartitionResidual {
  LastRow last_row;
  ResidualNorms norms;
  Value after;
};
static_assert(sizeof(LastRow) % sizeof(Word) == 0 && sizeof(ResidualNorms) % sizeof(Word) == 0, "fields start words");
static_assert(sizeof(PartitionResidual) == Config::PARTIAL_BYTES && sizeof(ReducedRows) == Config::REDUCED_BYTES,
              "the host sizes the states");

struct ResidualState {
  TileState<PartitionResidual> whole;

  __device__ TileState<LastRow> last_row() const { return {whole.first, whole.stride}; }
  __device__ TileState<ResidualNorms> norms() const { return last_row().next<ResidualNorms>(); }
  __device__ TileState<Value> after() const { return norms().next<Value>(); }
};

struct Exchange {
  TileStates<ReducedRows> reduced;          // From the first pass, for neighbours and for the reduced system.
  TileStates<InterfaceValues> interfaces;   // To the second pass.
  TileStates<PartitionResidual> residuals;  // From whichever pass finishes the partition.
};
