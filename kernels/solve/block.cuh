// What the threads of a block do together: find the unknowns between their rows, and reach a verdict.
#pragma once
#include "solve/examine.cuh"
#include "solve/pieces.cuh"

// Mirrors `TileParameters` in src/cuda/solve/native/fast.rs.
struct Parameters {
  Systems systems;
  Ledger ledger;
  Post post;      // For two passes.
  Divisor tiles;  // Along the inner batch axis.
  u32 lag;        // See `Turn`.
  Tiling tiling;
};

// Clusters meet at barriers that are split in two, so that there is work to do between arriving and waiting.
struct Cluster {
#if __CUDA_ARCH__ >= 900
  __device__ static void start() { cluster_arrive_relaxed(); }
  __device__ static void publish() { __syncwarp(), cluster_arrive(); }
  __device__ static void wait() { __syncwarp(), cluster_wait(); }
  template <class T> __device__ static T& in_block(int rank, T* shared) { return *in_cluster_block(shared, rank); }
#else
  static_assert(SCOPE != CLUSTER, "clusters need sm_90");
  __device__ static void start(), publish(), wait();
  template <class T> __device__ static T& in_block(int rank, T* shared);
#endif
};

struct Block {
  const Parameters& p;
  const Tiling& tiling;
  const Place& place;
  i64 first_status;
  int team_system;  // Teams are packed into the first warps, so this is not the thread's own system.

  __device__ Block(const Parameters& p, const Tiling& tiling, const Place& place, const Offsets& offsets)
      : p(p),
        tiling(tiling),
        place(place),
        first_status(offsets.status),
        team_system(threadIdx.x >> (__ffs(tiling.team_lanes) - 1)) {
    if constexpr (SCOPE == CLUSTER) Cluster::start();
  }

  __device__ int pieces() const { return tiling.pieces.value; }
  __device__ Slot* slots(int system) const {
    return (Slot*)(dynamic_shared() + tiling.slots_offset) + system * tiling.slots_per_system;
  }
  __device__ Slot* own_slot() const { return slots(place.system) + place.part; }

  __device__ bool warp_has_teams() const {
    return threadIdx.x / WARP * WARP < tiling.systems.value * tiling.team_lanes;
  }
  __device__ Team<false> team(Slot* slots, int count, int most, int lanes) const {
    return {slots, team_system < place.systems ? count : 0, most, int(threadIdx.x & (tiling.team_lanes - 1)), lanes};
  }
  __device__ Team<false> team() const {
    return team(slots(team_system), place.parts, tiling.parts.value, tiling.team_lanes);
  }

  __device__ i64 number_of(int system) const {
    return place.outer * p.systems.inner_extent + place.first_system + system;
  }

  // In a cluster: the slots of the pieces of the team's system, and the findings on the pieces of any system.
  __device__ Slot* piece_slots() const { return slots(team_system) + tiling.parts.value + 1; }
  __device__ Findings* findings(int system) const {
    return (Findings*)(dynamic_shared() + tiling.findings_offset) + system * pieces();
  }

  // Takes each thread's segment and, except in a first pass, leaves the unknown before it in its slot.
  __device__ void couple(const Segment& segment) const {
    Team<false> team = this->team();
    Mailbox<Outer> mailbox = p.post.outers.box(number_of(team_system), place.piece);
    Letter<Outer> letter;
    if (HAS_PASSES && !place.is_first_pass && team.leads()) letter = mailbox.peek();
    if (place.has_rows()) own_slot()->segment = segment;
    __syncthreads();

    Segment joined;
    if (warp_has_teams()) joined = team.join();
    Outer outer{};
    if (place.is_first_pass) {
      if (team.leads()) p.post.segments.box(number_of(team_system), place.piece).post(joined);
      return;
    } else if constexpr (SCOPE == WHOLE) {
      if (warp_has_teams()) outer.last = joined.last_unknown(), outer.before = wrapped(outer.last);
    } else if constexpr (SCOPE == CLUSTER) {
      solve_pieces(team.leads(), joined);
      Slot* piece = piece_slots() + place.piece;
      if (team.leads()) outer = {piece[0].boundary.x, piece[1].boundary.x};
    } else if (team.leads()) {
      outer = mailbox.take(letter);
    }
    if (warp_has_teams()) team.spread(outer.before, outer.last);
    __syncthreads();
  }

  // Every block solves the same small system of pieces, so they agree to the bit and no answer is sent back.
  __device__ void solve_pieces(bool leads, const Segment& joined) const {
    if constexpr (SCOPE == CLUSTER) {
      Cluster::wait();  // Until every block has started, and so has shared memory.
      if (leads) {
#pragma unroll UNROLL
        for (int rank = 0; rank < pieces(); rank++)
          Cluster::in_block(rank, piece_slots() + place.piece).segment = joined;
      }
      Cluster::publish(), Cluster::wait();
      if (warp_has_teams())
        team(piece_slots(), pieces(), pieces(), pieces() > 4 && tiling.team_lanes > 1 ? 2 : 1).solve();
      __syncwarp();
    }
  }

  // Takes each thread's findings and sums them. In a team's leader, the result is the evidence on its piece.
  __device__ Evidence collect(Findings found) const {
    if (place.has_rows()) {
      Slot* slot = own_slot();
      if (SCOPE == WHOLE || !place.ends_piece()) {
        Value after = place.ends_piece() ? wrapped(slots(place.system)->first) : slot[1].first;
        found.evidence.add_last_row(found.last_row, after);
      } else {
        found.first = slots(place.system)->first;
        leave_ends(found);
      }
      slot->evidence = found.evidence;
    }
    __syncthreads();

    Evidence evidence{};
    if (warp_has_teams()) evidence = team().total_evidence();
    if (HAS_PASSES && team().leads()) report_on(team_system, place.piece).evidence().post(evidence);
    if constexpr (SCOPE == CLUSTER) {
      if (team().leads()) {
        Findings* own = findings(team_system) + place.piece;
        own->evidence = evidence;
        Findings copy = *own;
#pragma unroll 1
        for (int rank = 0; rank < (p.systems.in_place ? pieces() : 1); rank++)
          if (rank != place.piece) Cluster::in_block(rank, own) = copy;
      }
      Cluster::publish();
    }
    return evidence;
  }

  __device__ ReportBox report_on(int system, u32 piece) const { return {p.post.reports.box(number_of(system), piece)}; }

  // Leaves what it takes to check the rows at the two ends of the piece, for the block that will judge the system.
  __device__ void leave_ends(const Findings& found) const {
    if constexpr (SCOPE == CLUSTER) {
      findings(place.system)[place.piece] = found;
    } else {
      report_on(place.system, place.piece).last_row().post(found.last_row);
      u32 before = (place.piece ? place.piece : pieces()) - 1;
      report_on(place.system, before).after().post(place.piece ? found.first : wrapped(found.first));
    }
  }

  // All the pieces of the tile's systems, for the block that has their last. It must be finished with its tile.
  __device__ Run whole_systems() const {
    __syncthreads();
    return Run(p.post, number_of(0), place.systems, tiling.systems.value, 0, pieces(), pieces(), tiling.run_lanes);
  }

  __device__ void judge_whole_systems() const {
    Run run = whole_systems();
    Evidence evidence = run.total_evidence();
    if (run.leads()) record_verdict(run.system, evidence);
  }

  // Follows `collect`. True in the one thread for each system that knows it to be rejected. Of a cluster, only the
  // first block finds that out, unless the solve is in place.
  __device__ bool judge(Evidence evidence) const {
    Team<false> team = this->team();
    if constexpr (SCOPE == CLUSTER) {
      Cluster::wait();
      if (!warp_has_teams() || (place.piece > 0 && !p.systems.in_place)) return false;
      auto on = [&](int piece) { return findings(team_system) + piece; };
      evidence = gather_findings(on, team.count ? pieces() : 0, team.lane, team.lanes);
      evidence.add_across(min(team.lanes, LARGEST_CLUSTER));
    }
    if (!team.leads()) return false;
    return slots(team_system)[place.parts].rejected = !record_verdict(team_system, evidence);
  }

  // Valid after `judge` and a barrier.
  __device__ bool is_rejected() const { return slots(place.system)[place.parts].rejected; }

  __device__ bool record_verdict(int system, const Evidence& evidence) const {
    i64 index = first_status + system * p.systems.status_stride;
    return p.ledger.record_verdict(index, evidence.is_accepted(p.systems.n), SCOPE != CLUSTER || place.piece == 0);
  }

  static constexpr int LARGEST_CLUSTER = 8;
};
