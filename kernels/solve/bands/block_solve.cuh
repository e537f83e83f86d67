// What the threads of a block do together with wide systems: find the interfaces between their strips, and reach a verdict.
#pragma once
#include "solve/bands/cyclic_reduction.cuh"
#include "solve/bands/exchange.cuh"
#include "solve/partition/cluster.cuh"
#include "solve/partition/tile_traffic.cuh"

using Parameters = TileParameters<Exchange>;

// What a `PartitionResidual` holds, in the shared memory of a cluster.
struct PartitionCheck {
  OpenChecks open;
  ResidualNorms norms;
  LaterProducts later;
};

struct Block {
  const Parameters& p;
  const Tiling& tiling;
  const TileCoords& coords;
  Offsets offsets;  // Of the tile's first system.
  // Joins are packed into the first threads, so these are not the thread's own system and strip. As everywhere in a tile,
  // each lane of a team counts as a system.
  u32 join, join_system;

  __device__ Block(const Parameters& p, const Tiling& tiling, const TileCoords& coords)
      : p(p),
        tiling(tiling),
        coords(coords),
        offsets(p.systems, coords.first_bundle, coords.outer),
        join(Team<TEAM>::rank()),
        join_system(split(join, tiling.systems)) {
    if constexpr (SCOPE == CLUSTER) Cluster::start();
  }

  __device__ u32 partitions() const { return tiling.partitions.value; }
  __device__ Slots slots(u32 system, u32 skipped = 0) const {
    return {system, tiling.systems.value, tiling.slots_per_system, skipped};
  }
  __device__ Slot own_slot() const { return slots(coords.system)[coords.strip]; }

  __device__ i64 number_of(int system) const {
    return (coords.outer * p.systems.inner_extent + coords.first_bundle) * CHANNELS + system;
  }

  __device__ CyclicReduction reduction(u32 first, u32 count, u32 most) const {
    return {slots(join_system, first), join_system < coords.systems ? count : 0, most, join};
  }
  __device__ CyclicReduction of_strips() const { return reduction(0, coords.strips, tiling.strips.value); }

  __device__ void join_strips(const WideReducedRows& reduced) const {
    if (coords.has_rows()) own_slot().reduced().write(reduced);
    __syncthreads();
    of_strips().join();
  }

  __device__ void publish_reduced() const {
    if (of_strips().leads())
      p.exchange.reduced.state(number_of(join_system), coords.partition).publish(of_strips().joined());
  }

  // For a second pass. The load is under way while the strips are eliminated.
  __device__ InterfaceValues outer_interfaces() const {
    if (SCOPE != SECOND_PASS || !of_strips().leads()) return {};
    return p.exchange.interfaces.state(number_of(join_system), coords.partition).load().content();
  }

  // Every block of a cluster solves the same small system of partitions, so they agree to the bit.
  __device__ InterfaceValues solve_partitions() const {
    CyclicReduction all = reduction(tiling.strips.value + 1, partitions(), partitions());
    Cluster::wait();  // Until every block has started, and so has shared memory.
    if (all.leads()) {
      WideReducedRows joined = of_strips().joined();
      Slot own = all.slots[coords.partition];
#pragma unroll 1
      for (int rank = 0; rank < partitions(); rank++)
        Slot{&Cluster::in_block(rank, own.first), own.plane}.reduced().write(joined);
    }
    Cluster::publish(), Cluster::wait();
    all.join(), all.substitute(all.ends());
    return all.leads() ? all.slots.interfaces(coords.partition) : InterfaceValues{};
  }

  // Follows `join_strips`, and gives the interfaces at the ends of the thread's strip.
  __device__ InterfaceValues substitute(const InterfaceValues& outer) const {
    if constexpr (SCOPE == WHOLE) of_strips().substitute(of_strips().ends());
    else if constexpr (SCOPE == CLUSTER) of_strips().substitute(solve_partitions());
    else of_strips().substitute(outer);
    return coords.has_rows() ? slots(coords.system).interfaces(coords.strip) : InterfaceValues{};
  }

  __device__ PartitionCheck* checks_of(int system) const {
    return (PartitionCheck*)(dynamic_shared() + tiling.partial_offset) + system * partitions();
  }

  // Leaves a part of a partition's check for a later launch, or for the blocks of the cluster that decide: the first or,
  // in place, all.
  template <class T>
  __device__ void leave(int system, u32 partition, T PartitionCheck::* place,
                        TileState<T> (ResidualState::*state)() const, const T& part) const {
    if constexpr (SCOPE == CLUSTER) {
#pragma unroll 1
      for (int rank = 0; rank < (p.systems.in_place ? partitions() : 1); rank++)
        Cluster::in_block(rank, checks_of(system) + partition).*place = part;
    } else {
      (ResidualState{p.exchange.residuals.state(number_of(system), partition)}.*state)().publish(part);
    }
  }

  // Sums are packed into the first warps, with a few lanes for each system.
  __device__ u32 summed_system() const { return (threadIdx.x >> (__ffs(tiling.reduction_lanes) - 1)) * TEAM; }
  __device__ bool leads_sum() const {
    return !(threadIdx.x & (tiling.reduction_lanes - 1)) && summed_system() < coords.systems;
  }

  // `add(norms, lane, k)` is called for each lane of the system's team, and each `k` below `count`.
  template <class Add> __device__ ResidualNorms sum(u32 count, Add add) const {
    u32 lanes = tiling.reduction_lanes, system = summed_system();
    ResidualNorms norms{};
    if (threadIdx.x / WARP * WARP * TEAM >= tiling.systems.value * lanes) return norms;
#pragma unroll 2
    for (u32 item = threadIdx.x & (lanes - 1); item < count * TEAM && system < coords.systems; item += lanes)
      add(norms, system + item % TEAM, item / TEAM);
    return norms.add_across(lanes), norms;
  }

  // Closes the checks that reach into the next strip, and gives the leader of each sum the norms of its partition.
  __device__ ResidualNorms collect(StripCheck found) const {
    if (coords.has_rows()) own_slot().for_before().write(found.for_before);
    __syncthreads();
    if (coords.has_rows()) {
      if (SCOPE != WHOLE && coords.strip == 0)
        leave(coords.system, (coords.partition ? coords.partition : partitions()) - 1, &PartitionCheck::later,
              &ResidualState::later, found.for_before);
      if (SCOPE != WHOLE && coords.ends_partition())
        leave(coords.system, coords.partition, &PartitionCheck::open, &ResidualState::open, found.open);
      else
        slots(coords.system)[coords.ends_partition() ? 0 : coords.strip + 1].for_before().read().close(found.open,
                                                                                                       found.norms);
      own_slot().norms().write(found.norms);
    }
    __syncthreads();
    ResidualNorms norms = sum(coords.strips, [&](ResidualNorms& norms, u32 lane, u32 strip) {
      norms.add(slots(lane)[strip].norms().read());
    });
    if (SCOPE != WHOLE && leads_sum())
      leave(summed_system(), coords.partition, &PartitionCheck::norms, &ResidualState::norms, norms);
    if constexpr (SCOPE == CLUSTER) Cluster::publish();
    return norms;
  }

  // Follows `collect`. True in the one thread for each system that knows it to be rejected.
  __device__ bool check_residual(ResidualNorms norms) const {
    if constexpr (SCOPE == CLUSTER) {
      Cluster::wait();
      if (coords.partition > 0 && !p.systems.in_place) return false;
      norms = sum(partitions(), [&](ResidualNorms& norms, u32 lane, u32 partition) {
        const PartitionCheck& check = checks_of(lane)[partition];
        if (lane % TEAM == 0) norms.add(check.norms);
        check.later.close(check.open, norms);
      });
    }
    if (!leads_sum()) return false;
    bool rejects = !record_verdict(summed_system(), norms);
    return slots(summed_system())[coords.strips].rejected().write(rejects), rejects;
  }

  __device__ bool record_verdict(int system, const ResidualNorms& norms) const {
    i64 index = status_index(p.systems, offsets.status, system);
    return p.statuses.record_verdict(index, norms.is_accepted(p.systems.n), SCOPE != CLUSTER || coords.partition == 0);
  }

  // Valid after `check_residual` and a barrier.
  __device__ bool is_rejected() const { return slots(coords.system / TEAM * TEAM)[coords.strips].rejected().read(); }
};
