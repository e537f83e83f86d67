// The arguments of the repair kernel, and what it keeps between phases. Mirrors src/cuda/solve/native/pivot/tree.rs.
#pragma once
#include "solve/common/statuses.cuh"
#include "solve/pivot/tree/part_rows.cuh"
#include "solve/pivot/tree/phases.cuh"
#include "solve/pivot/tree/pivoted_rows.cuh"
#include "solve/pivot/tree/summed_rows.cuh"
#include "solve/pivot/tree/traits.cuh"

constexpr int THREADS = Config::THREADS;

// A system only ever moves on to a later round, and a round that no system wants is skipped.
enum Round : u32 { SURVEY, PARTS, ROW_SUMS, PLAIN, EQUILIBRATED, PLAIN_AGAIN, SERIAL_LU, FILL, ROUNDS };

// A system on the list of those to repair.
struct Entry {
  Traits traits;
  u32 number : 24;  // Within its window.
  u32 round : 8;
};

// The batch is taken in windows, so that the scratch stays small. All zero between launches.
struct Window {
  u32 listed;
  u32 is_wanted[ROUNDS];
};

// What an attempt found in some rows.
struct Report {
  Trial trial;
  // For a floating system: the sum of |rhs|, and the dropped row's |r| and |r| / w.
  Real sources, dropped, dropped_scaled;

  __device__ void add(const Report& other) {
    trial.add(other.trial);
    sources += other.sources, dropped += other.dropped, dropped_scaled += other.dropped_scaled;
  }

  __device__ Report of_lane_at(int distance) const {
    auto other = [&](Real mine) { return Config::VERIFIED ? __shfl_xor_sync(WHOLE_WARP, mine, distance) : 0; };
    return {{trial.norms.of_lane_at(distance), __shfl_xor_sync(WHOLE_WARP, trial.decoupled, distance)},
            other(sources),
            other(dropped),
            other(dropped_scaled)};
  }
};

// A tile, as the level above sees it.
union Node {
  PivotedRows pivoted;
  SummedRows summed;
  PartRows parts;
  InterfacesOf<u32> traits_around;
  struct {
    Interfaces interfaces;
    Report report;
  } solved;

  template <class Rows> __device__ Rows& rows() {
    if constexpr (IS_SAME<Rows, PivotedRows>) return pivoted;
    else if constexpr (IS_SAME<Rows, SummedRows>) return summed;
    else return parts;
  }

  template <class Rows> __device__ InterfacesOf<typename Rows::Shared>& interfaces() {
    if constexpr (IS_SAME<Rows, PartRows>) return traits_around;
    else return solved.interfaces;
  }
};
static_assert(sizeof(Node) <= Config::NODE_BYTES, "the host sizes the nodes");

// Level 0 is made of leaves, and each other of the nodes of the tiles below it.
struct Level {
  u32 width, tiles;  // For each system.
  u32 first_node;    // Among a system's nodes, that of its first tile.
  u32 lanes;         // The threads that a tile gives each of its systems.
};

struct Parameters {
  Systems systems;
  StatusBuffers statuses;
  Tickets* tickets;
  Window* windows;
  Entry* list;
  void* workspace;  // The nodes, and once those are done with, the checkpoints of the serial LU.
  u8* noisy_rows;   // For each leaf of a system whose parts may differ, a bit for each row whose part has noisy sums.
  i64 batch;
  Level levels[Config::MOST_LEVELS];
  u32 top, nodes_per_system, window_size;
  u32 systems_first;   // Neighbouring systems lie closer together than neighbouring rows.
  u32 serial_threads;  // The threads of each block that have checkpoints.
  u32 solves_all;
  u32 diagnoses;        // The right-hand side is made up, and the statuses are to be those of the matrices.
  u32 leaves_pivoting;  // While diagnosing, a system that needs pivoting stays rejected.
};
