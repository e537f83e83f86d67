// A warp solves systems of at most a leaf for each lane, as trees that lie in shared memory.
#pragma once
#include "solve/job.cuh"

struct Member {
  i64 number;
  Standing standing;
};

// A few systems in one round. Neighbouring lanes take the same rows of different systems, so that interleaved ones
// share their sectors. How systems are grouped changes none of their arithmetic.
struct Group {
  const Parameters& p;
  Round round;
  Member* members;
  int size;
  Node* leaves;

  __device__ void solve() const {
    int items = size * int(p.trees.leaves);
    bool remembers = items <= WARP;
    Leaf::Memory memory;
    // One loop for the way up and the way down, so that the code to reduce a leaf exists once.
#pragma unroll 1
    for (int descends = 0; descends < 2; descends++) {
#pragma unroll 1
      for (int item = threadIdx.x % WARP; item < items; item += WARP) {
        Member member = members[item % size];
        Band band(p.systems, Offsets::of_number(p.systems, member.number), false);
        Leaf leaf(band, item / size);
        Node& node = leaves[item];
        if (!descends || !remembers) {
          Span span = leaf.reduce(equilibrates(member.standing), descends || remembers, memory);
          if (!descends) node.span = span;
        }
        if (descends)
          node.solved.evidence = leaf.substitute(node.solved.seams, memory, Storing{band, round, member.standing});
      }
      __syncwarp();
#pragma unroll 1
      for (int first = 0; first < size; first += WARP / p.trees.lanes) {
        int member = first + threadIdx.x % WARP / p.trees.lanes;
        Siblings siblings(p.trees.lanes, member < size ? p.trees.leaves : 0);
        Node* leaf = leaves + siblings.rank * size + member;
        descends ? judge(siblings, leaf, members + member) : find_seams(siblings, leaf);
      }
      __syncwarp();
    }
  }

  __device__ static void find_seams(Siblings& siblings, Node* leaf) {
    Span span{};
    if (siblings.has_child()) span = leaf->span;
    siblings.join(span);
    Seams seams = siblings.spread(span.closed());
    if (siblings.has_child()) leaf->solved.seams = seams;
  }

  __device__ void judge(const Siblings& siblings, const Node* leaf, Member* member) const {
    Evidence evidence{};
    if (siblings.has_child()) evidence = leaf->solved.evidence;
    evidence.add_across(siblings.lanes);
    if (siblings.has_child() && siblings.rank == 0 && round != STORING_ROUND)
      member->standing = verdict_on(evidence, p.systems.n, member->standing);
  }
};

// Each lane may bring a system, in rising order, and is told its standing. The whole warp must call it.
__device__ inline Standing share_among_lanes(const Parameters& p, bool has_system, i64 number) {
  __shared__ Member members_of[WARPS][Config::LARGEST_GROUP];
  u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  Member* members = members_of[warp];
  Node* leaves = (Node*)dynamic_shared() + warp * p.trees.group * p.trees.leaves;
  Standing standing = UNSOLVED;
#pragma unroll 1
  for (int round = 0; round < ROUNDS; round++) {
    bool waits = has_system && takes_part(standing, Round(round), p.systems.in_place);
#pragma unroll 1
    while (u32 waiting = __ballot_sync(WHOLE_WARP, waits)) {
      u32 place = __popc(waiting & ((1u << lane) - 1));
      // Leaves beyond one for each lane are read twice, which pays only for systems that share their sectors.
      bool is_near = number - __shfl_sync(WHOLE_WARP, number, __ffs(waiting) - 1) < p.trees.group;
      bool is_member = waits && place < p.trees.group && (is_near || (place + 1) * p.trees.leaves <= WARP);
      if (is_member) members[place] = {number, standing};
      int size = __popc(__ballot_sync(WHOLE_WARP, is_member));
      __syncwarp();
      Group{p, Round(round), members, size, leaves}.solve();
      if (is_member) standing = members[place].standing, waits = false;
      __syncwarp();
    }
  }
  return standing;
}
