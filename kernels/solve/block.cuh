// What the threads of a block do together: find the unknowns between their rows, and reach a verdict.
// Mirrors src/cuda/solve/native/tiling.rs.
#pragma once
#include "solve/ledger.cuh"
#include "solve/team.cuh"
#include "solve/thread.cuh"

struct Parameters {
  Systems systems;
  Ledger ledger;
  Slot* piece_slots;  // For the two passes: a row of each for every system.
  Findings* piece_findings;
  Tiling tiling;
  u32 team_lanes, slots_per_system;
  u32 slots_offset, exchange_offset;  // Bytes into shared memory.
};

// What a block shows the rest of its cluster, for each system.
struct Exchange {
  Findings findings;
  Segment segment;
};

struct Block {
  const Parameters& p;
  const Place& place;
  i64 first_status;
  int team_system;  // Teams are packed into the first warps, so this is not the thread's own system.

  __device__ Block(const Parameters& p, const Place& place, const Offsets& offsets)
      : p(p), place(place), first_status(offsets.status), team_system(threadIdx.x >> (__ffs(p.team_lanes) - 1)) {}

  __device__ Slot* slots(int system) const { return (Slot*)(dynamic_shared() + p.slots_offset) + system * p.slots_per_system; }
  __device__ Slot* own_slot() const { return slots(place.system) + place.part; }
  __device__ Exchange* exchange(int system) const { return (Exchange*)(dynamic_shared() + p.exchange_offset) + system; }

  __device__ bool warp_has_teams() const { return threadIdx.x / WARP * WARP < place.systems * p.team_lanes; }
  __device__ Team<false> team(Slot* slots, int count) const {
    return {slots, team_system < place.systems ? count : 0, int(threadIdx.x & (p.team_lanes - 1)), int(p.team_lanes)};
  }
  __device__ Team<false> team() const { return team(slots(team_system), place.parts); }

  __device__ i64 number_of(int system) const { return place.outer * p.systems.inner_extent + place.first_system + system; }
  __device__ Slot* piece_slot() const { return p.piece_slots + number_of(team_system) * (p.tiling.pieces.value + 1) + place.piece; }
  __device__ Findings* findings(int system) const {
    if constexpr (SCOPE == CLUSTER) return &exchange(system)->findings;
    else return p.piece_findings + number_of(system) * p.tiling.pieces.value + place.piece;
  }

  // Takes each thread's segment and, except in a first pass, leaves the unknown before it in its slot.
  __device__ void couple(const Segment& segment) const {
    if (place.count) own_slot()->segment = segment;
    __syncthreads();
    if constexpr (SCOPE == CLUSTER) {
      couple_across_cluster();
    } else if (warp_has_teams()) {
      Team<false> team = this->team();
      if constexpr (SCOPE == WHOLE) {
        team.solve();
      } else if constexpr (SCOPE == FIRST_PASS) {
        Segment joined = team.join();
        if (team.leads()) piece_slot()->segment = joined;
      } else {
        Value before{}, last{};
        if (team.leads()) before = piece_slot()[0].boundary.x, last = piece_slot()[1].boundary.x;
        team.join();
        team.spread(before, last);
      }
    }
    if constexpr (SCOPE != FIRST_PASS) __syncthreads();
  }

  // Takes each thread's findings. True in the one thread for each system that knows it to be rejected.
  __device__ bool judge(Findings found) const {
    if (place.count) {
      Slot* slot = own_slot();
      if (SCOPE == WHOLE || !place.ends_piece()) {
        Value after = place.ends_piece() ? wrapped(slots(place.system)->first) : slot[1].first;
        found.evidence.add_row(found.last_row, found.before_last, found.last, after);
      } else {
        found.first = slots(place.system)->first;
        *findings(place.system) = found;
      }
      slot->evidence = found.evidence;
    }
    __syncthreads();

    Team<false> team = this->team();
    Evidence evidence{};
    if (warp_has_teams()) evidence = team.total_evidence();
    if (SCOPE != WHOLE && team.leads()) findings(team_system)->evidence = evidence;
    if constexpr (SCOPE == CLUSTER) evidence = evidence_across_cluster();
    if (SCOPE == SECOND_PASS || !team.leads()) return false;
    return slots(team_system)[place.parts].rejected = !record_verdict(team_system, evidence);
  }

  // Valid after `judge` and a barrier.
  __device__ bool is_rejected() const { return slots(place.system)[place.parts].rejected; }

  __device__ bool record_verdict(int system, const Evidence& evidence) const {
    bool accepted = evidence.is_accepted(p.systems.n);
    if (place.piece == 0) p.ledger.record_verdict(first_status + system * p.systems.status_stride, accepted);
    return accepted;
  }

#if __CUDA_ARCH__ >= 900
  __device__ static void meet_cluster() { __syncwarp(), cluster_arrive(), cluster_wait(); }

  // Every block solves the same small system of pieces, so they agree to the bit and no answer is sent back.
  __device__ void couple_across_cluster() const {
    Team<false> parts = team(), pieces = team(slots(team_system) + p.tiling.parts.value + 1, p.tiling.pieces.value);
    if (warp_has_teams()) {
      Segment joined = parts.join();
      if (parts.leads()) exchange(team_system)->segment = joined;
    }
    meet_cluster();
    if (warp_has_teams()) {
      for (int piece = pieces.first(); piece < pieces.end(); piece++)
        pieces.slots[piece].segment = in_cluster_block(exchange(team_system), piece)->segment;
      pieces.solve();
      __syncwarp();
      Value before{}, last{};
      if (parts.leads()) before = pieces.slots[place.piece].boundary.x, last = pieces.slots[place.piece + 1].boundary.x;
      parts.spread(before, last);
    }
  }

  __device__ Evidence evidence_across_cluster() const {
    meet_cluster();
    Evidence evidence{};
    if (warp_has_teams()) {
      Team<false> pieces = team(nullptr, p.tiling.pieces.value);
      auto on = [&](int piece) { return in_cluster_block(findings(team_system), piece); };
      evidence = gather_findings(on, pieces.count, pieces.lane, pieces.lanes);
      evidence.add_across(pieces.lanes);
    }
    return evidence;
  }

  // A block's shared memory must outlive the others' reads of it. These two calls go around its last work.
  __device__ static void finish_reading_cluster() { if constexpr (SCOPE == CLUSTER) __syncwarp(), cluster_arrive(); }
  __device__ static void outlive_readers() { if constexpr (SCOPE == CLUSTER) __syncwarp(), cluster_wait(); }
#else
  static_assert(SCOPE != CLUSTER, "clusters need sm_90");
  __device__ void couple_across_cluster() const {}
  __device__ Evidence evidence_across_cluster() const { return {}; }
  __device__ static void finish_reading_cluster() {}
  __device__ static void outlive_readers() {}
#endif
};
