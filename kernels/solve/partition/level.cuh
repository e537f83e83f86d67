// The arguments of the kernels that run between and after two separate passes. Where a system has more partitions
// than can be taken at once, each group of them is one partition of the level above.
// Mirrors src/cuda/solve/native/partition/levels.rs.
#pragma once
#include "solve/common/statuses.cuh"
#include "solve/partition/channels.cuh"
#include "solve/partition/tile_state.cuh"

template <class Exchange> struct Level {
  Exchange exchange, above;
  i64 batch;
  u32 partitions, run_partitions, width, lanes;
  Divisor groups;  // Of a system.
  u32 descends;    // The level above has been solved.

  __device__ bool is_top() const { return groups.value == 1; }
  __device__ u32 group_number() const { return blockIdx.x - groups.quotient(blockIdx.x) * groups.value; }

  // The block's.
  template <class Group> __device__ Group group() const {
    i64 first_system = i64(groups.quotient(blockIdx.x)) * width;
    u32 first_partition = group_number() * run_partitions;
    int systems = min(batch - first_system, i64(width)), count = min(partitions - first_partition, run_partitions);
    return Group(exchange, first_system, systems, width, first_partition, count, run_partitions, lanes);
  }
};

template <class Exchange> struct LevelParameters {
  Systems systems;
  StatusBuffers statuses;
  Outcomes outcomes;
  MessageBuffers messages;
  Level<Exchange> level;
};
