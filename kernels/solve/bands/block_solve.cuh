// What the threads of a block do together with wide systems: find the interfaces between their strips, and reach a verdict.
#pragma once
#include "solve/bands/exchange.cuh"
#include "solve/partition/tile_traffic.cuh"

using Parameters = TileParameters<Exchange>;

// Memory for one thread's reduced rows, and in turn for what takes their place. A system has one slot more than it has
// strips.
union Slot {
  WideReducedRows reduced;
  struct {
    Held x;  // The interface just before the strip.
    WideSubstitution substitution;
  } boundary;
  struct {
    ResidualNorms norms;
    LaterProducts for_before;
  } check;
  bool rejected;
};
static_assert(sizeof(Slot) == Config::SLOT_BYTES, "the host sizes these");
static_assert(sizeof(Held) <= sizeof(ResidualNorms), "a strip's products leave its neighbour's interface alone");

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
        join(Team<BLOCK>::rank()),
        join_system(split(join, tiling.systems)) {}

  __device__ Slot* slots(int system) const { return (Slot*)dynamic_shared() + system * tiling.slots_per_system; }
  __device__ Slot* own_slot() const { return slots(coords.system) + coords.strip; }
  __device__ bool leads() const { return join == 0 && join_system < coords.systems; }

  __device__ i64 number_of(int system) const {
    return (coords.outer * p.systems.inner_extent + coords.first_bundle) * CHANNELS + system;
  }

  // The slot of the first of two runs of `reach` strips that this thread joins, or null.
  __device__ Slot* pair_at(u32 reach) const {
    bool exists = join_system < coords.systems && join < tiling.strips.value && (2 * join + 1) * reach < coords.strips;
    return exists ? slots(join_system) + 2 * join * reach : nullptr;
  }

  // Cyclic reduction. It leaves back substitutions in place of the reduced rows, and their union in the first slot.
  __device__ void join_strips(const WideReducedRows& reduced) const {
    if (coords.has_rows()) own_slot()->reduced = reduced;
    __syncthreads();
#pragma unroll 1
    for (u32 reach = 1; reach < tiling.strips.value; reach *= 2) {
      if (Slot* pair = pair_at(reach)) {
        WideReducedRows joined = pair->reduced;
        pair[reach].boundary.substitution = joined.absorb(WideReducedRows(pair[reach].reduced));
        pair->reduced = joined;
      }
      // The last join is the leader's own.
      if (2 * reach < tiling.strips.value) __syncthreads();
    }
  }

  __device__ void publish_reduced() const {
    if (leads())
      p.exchange.reduced.state(number_of(join_system), coords.partition).publish(slots(join_system)->reduced);
  }

  // For a second pass. The load is under way while the strips are eliminated.
  __device__ InterfaceValues outer_interfaces() const {
    if (SCOPE != SECOND_PASS || !leads()) return {};
    return p.exchange.interfaces.state(number_of(join_system), coords.partition).load().content();
  }

  // Follows `join_strips`, and fills in every `boundary.x`.
  __device__ void substitute(InterfaceValues outer) const {
    if (leads()) {
      Slot* first = slots(join_system);
      if constexpr (SCOPE == WHOLE) outer.last = first->reduced.last_unknowns(), outer.before = wrapped(outer.last);
      first->boundary.x = outer.before, first[coords.strips].boundary.x = outer.last;
    }
#pragma unroll 1
    for (u32 reach = 1u << (31 - __clz(max(tiling.strips.value - 1, 1u))); reach; reach /= 2) {
      if (Slot* pair = pair_at(reach)) {
        const Slot& end = pair[min(2 * reach, coords.strips - 2 * join * reach)];
        pair[reach].boundary.x =
            pair[reach].boundary.substitution.between(gathered(pair->boundary.x), gathered(end.boundary.x));
      }
      __syncthreads();
    }
  }

  __device__ ResidualState residual_of(int system, u32 partition) const {
    return {p.exchange.residuals.state(number_of(system), partition)};
  }

  // Closes the checks that reach into the next strip, and leaves each thread's norms in its slot. Those that reach into the
  // next partition are left to a later launch.
  __device__ void collect(StripCheck found) const {
    if (coords.has_rows()) own_slot()->check.for_before = found.for_before;
    __syncthreads();
    if (coords.has_rows()) {
      Slot* slot = own_slot();
      if (SCOPE != WHOLE && coords.strip == 0) {
        u32 before = (coords.partition ? coords.partition : tiling.partitions.value) - 1;
        residual_of(coords.system, before).later().publish(found.for_before);
      }
      if (SCOPE != WHOLE && coords.ends_partition())
        residual_of(coords.system, coords.partition).open().publish(found.open);
      else (coords.ends_partition() ? slots(coords.system) : slot + 1)->check.for_before.close(found.open, found.norms);
      slot->check.norms = found.norms;
    }
    __syncthreads();
  }

  // Follows `collect`, and gives a verdict on whole systems. True in the one thread for each that knows it to be rejected.
  __device__ bool check_residual() const {
    u32 lanes = tiling.reduction_lanes, lane = threadIdx.x & (lanes - 1),
        system = (threadIdx.x >> (__ffs(lanes) - 1)) * BLOCK;
    if (threadIdx.x / WARP * WARP * BLOCK >= tiling.systems.value * lanes) return false;
    ResidualNorms norms{};
#pragma unroll 2
    for (u32 item = lane; item < coords.strips * BLOCK && system < coords.systems; item += lanes)
      norms.add(slots(system + item % BLOCK)[item / BLOCK].check.norms);
    norms.add_across(lanes);
    if (lane > 0 || system >= coords.systems) return false;
    if constexpr (SCOPE != WHOLE) return residual_of(system, coords.partition).norms().publish(norms), false;
    i64 index = status_index(p.systems, offsets.status, system);
    return slots(system)[coords.strips].rejected = !p.statuses.record_verdict(index, norms.is_accepted(p.systems.n));
  }

  // Valid after `check_residual` and a barrier.
  __device__ bool is_rejected() const { return slots(coords.system / BLOCK * BLOCK)[coords.strips].rejected; }
};
