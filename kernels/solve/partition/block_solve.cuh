// What the threads of a block do together: find the unknowns between their rows, and reach a verdict.
#pragma once
#include "solve/partition/cluster.cuh"
#include "solve/partition/reduced_system.cuh"
#include "solve/partition/seams.cuh"
#include "solve/partition/thread_check.cuh"
#include "solve/partition/tile_traffic.cuh"

using Parameters = TileParameters<Exchange>;

struct Block {
  const Parameters& p;
  const Tiling& tiling;
  const TileCoords& coords;
  Offsets offsets;       // Of the tile's first system.
  int reduction_system;  // Reductions are packed into the first warps, so this is not the thread's own system.

  __device__ Block(const Parameters& p, const Tiling& tiling, const TileCoords& coords)
      : p(p),
        tiling(tiling),
        coords(coords),
        offsets(p.systems, coords.first_bundle, coords.outer),
        reduction_system(threadIdx.x >> (__ffs(tiling.reduction_lanes) - 1)) {
    if constexpr (SCOPE == CLUSTER) Cluster::start();
  }

  __device__ int partitions() const { return tiling.partitions.value; }
  __device__ Slot* slots(int system) const { return (Slot*)dynamic_shared() + system * tiling.slots_per_system; }
  __device__ Slot* own_slot() const { return slots(coords.system) + coords.strip; }

  __device__ bool warp_has_reductions() const {
    return threadIdx.x / WARP * WARP < tiling.systems.value * tiling.reduction_lanes;
  }
  __device__ CyclicReduction<false> reduction(Slot* slots, int count, int most, int lanes) const {
    return {slots, reduction_system < coords.systems ? count : 0, most, int(threadIdx.x & (tiling.reduction_lanes - 1)),
            lanes};
  }
  __device__ CyclicReduction<false> reduction() const {
    return reduction(slots(reduction_system), coords.strips, tiling.strips.value, tiling.reduction_lanes);
  }

  __device__ i64 number_of(int system) const {
    return (coords.outer * p.systems.inner_extent + coords.first_bundle) * CHANNELS + system;
  }

  // In a cluster: the slots of the partitions of the reduction's system, and the partial residuals of the partitions of any system.
  __device__ Slot* partition_slots() const { return slots(reduction_system) + tiling.strips.value + 1; }
  __device__ PartialResidual* partial(int system) const {
    return (PartialResidual*)(dynamic_shared() + tiling.partial_offset) + system * partitions();
  }

  // Takes each thread's reduced rows, and leaves the unknown before it in its slot. A first pass may fail to.
  __device__ bool solve_reduced(const ReducedRows& reduced) const {
    CyclicReduction<false> reduction = this->reduction();
    TileState<InterfaceValues> state = p.exchange.interfaces.state(number_of(reduction_system), coords.partition);
    bool is_told = HAS_PASSES && !coords.is_first_pass && !seams().reach_the_ends() && reduction.leads();
    Payload<InterfaceValues> payload;
    forget(payload);
    if (is_told) payload = state.load();
    if (coords.has_rows()) own_slot()->reduced = reduced;
    __syncthreads();

    ReducedRows joined;
    forget(joined);
    if (warp_has_reductions()) joined = reduction.join();
    InterfaceValues outer{};
    if constexpr (SCOPE == WHOLE) {
      if (warp_has_reductions()) outer.last = joined.last_unknown(), outer.before = wrapped(outer.last);
    } else if constexpr (SCOPE == CLUSTER) {
      solve_partitions(reduction.leads(), joined);
      Slot* partition = partition_slots() + coords.partition;
      if (reduction.leads()) outer = {partition[0].boundary.x, partition[1].boundary.x};
    } else {
      Slot* own = slots(reduction_system);
      if (is_told) {
        outer = state.take(payload);
        own[0].boundary.x = outer.before, own[coords.strips].boundary.x = outer.last;
      }
      if (!settle_seams(reduction.leads(), joined)) return false;
      if (reduction.leads()) outer = {own[0].boundary.x, own[coords.strips].boundary.x};
    }
    if (warp_has_reductions()) reduction.substitute(outer.before, outer.last);
    __syncthreads();
    return true;
  }

  // Brings the partition's states to the cache, so that nobody has to wait for memory to look at them.
  __device__ void prefetch_states() const {
    if (threadIdx.x < coords.systems) p.exchange.reduced.state(number_of(threadIdx.x), coords.partition).load();
  }

  __device__ Seams seams() const { return {p.exchange.reduced, partitions()}; }

  // Puts each outer unknown that the neighbours determine in its slot. A first pass fails unless that is all of them.
  __device__ bool settle_seams(bool leads, const ReducedRows& joined) const {
    Seams seams = this->seams();
    bool is_first_pass = coords.is_first_pass;
    if (leads && is_first_pass) p.exchange.reduced.state(number_of(reduction_system), coords.partition).publish(joined);
    // Systems whose coupling lasts, as Poisson's does, are not kept waiting.
    int hopeless =
        seams.is_hopeless(joined.before, coords.partition) + seams.is_hopeless(joined.last, coords.partition);
    if (is_first_pass ? __syncthreads_or(leads && hopeless > 0) : __syncthreads_and(!leads || hopeless == 2))
      return !is_first_pass;

    // A pair of lanes takes the two sides of a seam: first of the one before each partition, then of the one after it.
    bool are_known = true;
#pragma unroll 1
    for (u32 first = 0; first < 4 * tiling.systems.value; first += tiling.threads) {
      u32 is_right = threadIdx.x % 2, seam = (first + threadIdx.x) / 2, system = split(seam, tiling.systems);
      bool exists = seam < 2 && system < coords.systems;
      int from = int(coords.partition + seam + is_right) - 1, patience = is_first_pass ? p.patience : -1;
      Side side = exists ? seams.side(number_of(system), from, is_right ? 1 : -1, patience) : Side{};
      Side other = side.of_next_lane();
      if (exists && is_right) Seams::settle(slots(system)[seam * coords.strips].boundary.x, other, side);
      are_known &= side.is_known | !exists;
    }
    return __syncthreads_and(are_known || !is_first_pass);
  }

  // Every block solves the same small system of partitions, so they agree to the bit and no answer is sent back.
  __device__ void solve_partitions(bool leads, const ReducedRows& joined) const {
    if constexpr (SCOPE == CLUSTER) {
      Cluster::wait();  // Until every block has started, and so has shared memory.
      if (leads) {
#pragma unroll UNROLL
        for (int rank = 0; rank < partitions(); rank++)
          Cluster::in_block(rank, partition_slots() + coords.partition).reduced = joined;
      }
      Cluster::publish(), Cluster::wait();
      if (warp_has_reductions())
        reduction(partition_slots(), partitions(), partitions(), partitions() > 4 && tiling.reduction_lanes > 1 ? 2 : 1)
            .solve();
      __syncwarp();
    }
  }

  // Takes each thread's partial residuals and sums them. In a reduction's leader, the result is the norms of its partition.
  __device__ ResidualNorms collect(PartialResidual found) const {
    if (coords.has_rows()) {
      Slot* slot = own_slot();
      if (SCOPE == WHOLE || !coords.ends_partition()) {
        Value after = coords.ends_partition() ? wrapped(slots(coords.system)->first) : slot[1].first;
        found.norms.add_last_row(found.last_row, after);
      } else {
        found.first = slots(coords.system)->first;
        leave_ends(found);
      }
      slot->norms = found.norms;
    }
    __syncthreads();

    ResidualNorms norms{};
    if (warp_has_reductions()) norms = reduction().total_norms();
    if (HAS_PASSES && reduction().leads()) residual_of(reduction_system, coords.partition).norms().publish(norms);
    if constexpr (SCOPE == CLUSTER) {
      if (reduction().leads()) {
        PartialResidual* own = partial(reduction_system) + coords.partition;
        own->norms = norms;
        PartialResidual copy = *own;
#pragma unroll 1
        for (int rank = 0; rank < (p.systems.in_place ? partitions() : 1); rank++)
          if (rank != coords.partition) Cluster::in_block(rank, own) = copy;
      }
      Cluster::publish();
    }
    return norms;
  }

  __device__ ResidualState residual_of(int system, u32 partition) const {
    return {p.exchange.residuals.state(number_of(system), partition)};
  }

  // Leaves what it takes to check the rows at the two ends of the partition, for the block that will check the system.
  __device__ void leave_ends(const PartialResidual& found) const {
    if constexpr (SCOPE == CLUSTER) {
      partial(coords.system)[coords.partition] = found;
    } else {
      residual_of(coords.system, coords.partition).last_row().publish(found.last_row);
      u32 before = (coords.partition ? coords.partition : partitions()) - 1;
      residual_of(coords.system, before).after().publish(coords.partition ? found.first : wrapped(found.first));
    }
  }

  // Follows `collect`. True in the one thread for each system that knows it to be rejected. Of a cluster, only the
  // first block finds that out, unless the solve is in place.
  __device__ bool check_residual(ResidualNorms norms) const {
    CyclicReduction<false> reduction = this->reduction();
    if constexpr (SCOPE == CLUSTER) {
      Cluster::wait();
      if (!warp_has_reductions() || (coords.partition > 0 && !p.systems.in_place)) return false;
      auto on = [&](int partition) { return partial(reduction_system) + partition; };
      norms = gather_partials(on, reduction.count ? partitions() : 0, reduction.lane, reduction.lanes);
      norms.add_across(min(reduction.lanes, LARGEST_CLUSTER));
    }
    if (!reduction.leads()) return false;
    return slots(reduction_system)[coords.strips].rejected = !record_verdict(reduction_system, norms);
  }

  // Valid after `check_residual` and a barrier.
  __device__ bool is_rejected() const { return slots(coords.system)[coords.strips].rejected; }

  __device__ bool record_verdict(int system, const ResidualNorms& norms) const {
    i64 index = status_index(p.systems, offsets.status, system);
    return p.statuses.record_verdict(index, norms.is_accepted(p.systems.n), SCOPE != CLUSTER || coords.partition == 0);
  }

  static constexpr int LARGEST_CLUSTER = 8;
};
