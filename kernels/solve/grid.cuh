// The whole grid solves long systems as trees, a warp to a node and a level at a time.
#pragma once
#include "solve/job.cuh"

// The leaves are level 0.
__device__ inline i64 width_of(const Trees& trees, int level) { return ((trees.leaves - 1) >> (5 * level)) + 1; }

__device__ inline Node* level_of(const Trees& trees, i64 system, int level) {
  i64 index = 0;
#pragma unroll 1
  for (int each = 1; each < trees.root_level; each++) index += width_of(trees, each) * (system + (each < level));
  return trees.nodes + index;
}

// A round goes up the tree with spans, down with seams, and up again with evidence.
struct Phase {
  enum { JOINS, SPREADS, JUDGES } action;
  int level;  // Of the nodes that work.

  __device__ static int count(const Trees& trees, Round round) {
    return round == STORING_ROUND ? 1 : 3 * trees.root_level - 2;
  }

  __device__ static Phase at(const Trees& trees, Round round, int index) {
    int top = trees.root_level;
    if (round == STORING_ROUND) return {SPREADS, 1};
    if (index < top - 1) return {JOINS, index + 1};
    if (index < 2 * top - 1) return {SPREADS, 2 * top - 1 - index};
    return {JUDGES, index + 3 - 2 * top};
  }
};

// One node's work in one phase.
struct Visit {
  Round round;
  Phase phase;
  i64 system, node;
  Standing standing;
};

// Returns the system's standing, which only the last phase of a round changes.
__device__ inline Standing work_on(const Visit& visit, const Trees& trees, const Band& band) {
  auto [action, level] = visit.phase;
  Siblings siblings(WARP, min(width_of(trees, level - 1) - visit.node * WARP, i64(WARP)));
  i64 child_index = visit.node * WARP + siblings.rank;
  bool has_child = siblings.has_child(), is_root = level == trees.root_level;
  Node* own = level_of(trees, visit.system, level) + visit.node;
  Node* child = level_of(trees, visit.system, level - 1) + child_index;

  Evidence evidence{};
  if (action == Phase::JUDGES) {
    if (has_child) evidence = child->solved.evidence;
  } else {
    Leaf leaf(band, child_index);
    Leaf::Memory memory;
    Span span{};
    if (has_child && level > 1) span = child->span;
    if (has_child && level == 1) span = leaf.reduce(equilibrates(visit.standing), action == Phase::SPREADS, memory);
    siblings.join(span);
    if (action == Phase::JOINS) {
      if (siblings.holds_union()) own->span = span;
      return visit.standing;
    }
    Seams seams{};
    if (siblings.holds_union()) seams = is_root ? span.closed() : own->solved.seams;
    seams = siblings.spread(seams);
    if (level > 1) {
      if (has_child) child->solved.seams = seams;
      return visit.standing;
    }
    if (has_child) evidence = leaf.substitute(seams, memory, Storing{band, visit.round, visit.standing});
  }
  evidence.add_across(WARP);
  if (is_root) return verdict_on(evidence, band.systems.n, visit.standing);
  if (siblings.rank == 0) own->solved.evidence = evidence;
  return visit.standing;
}

// A warp takes every `step`th node of a phase. Its lanes look ahead, since most systems may need nothing.
__device__ inline void visit_nodes(const Parameters& p, Round round, Phase phase, i64 first, i64 step) {
  i64 width = width_of(p.trees, phase.level), fastest = p.trees.systems_first ? p.batch : width;
#pragma unroll 1
  for (; first < p.batch * width; first += WARP * step) {
    i64 item = first + threadIdx.x % WARP * step, slow = item / fastest, fast = item - slow * fastest;
    i64 system = p.trees.systems_first ? fast : slow, node = p.trees.systems_first ? slow : fast;
    Standing standing = UNSOLVED;
    bool is_wanted = item < p.batch * width;
    if (is_wanted) {
      Offsets offsets = Offsets::of_number(p.systems, system);
      if (round != PLAIN_ROUND || !p.solves_all) standing = standing_of(p, offsets);
      is_wanted = is_shared(p, offsets) && takes_part(standing, round, p.systems.in_place);
    }
#pragma unroll 1
    for (u32 wanted = __ballot_sync(WHOLE_WARP, is_wanted); wanted; wanted &= wanted - 1) {
      auto next = [&](auto mine) { return __shfl_sync(WHOLE_WARP, mine, __ffs(wanted) - 1); };
      Visit visit{round, phase, next(system), next(node), Standing(next(u32(standing)))};
      Band band(p.systems, Offsets::of_number(p.systems, visit.system), false);
      Standing verdict = work_on(visit, p.trees, band);
      if (verdict != visit.standing && threadIdx.x % WARP == 0)
        p.ledger.statuses[band.offsets.status] = Status(verdict);
    }
  }
}

__device__ inline void share_across_grid(const Parameters& p) {
  Turns turns(p.trees.tickets);
#pragma unroll 1
  for (int round = 0; round < ROUNDS; round++) {
#pragma unroll 1
    for (int index = 0; index < Phase::count(p.trees, Round(round)); index++) {
      Phase phase = Phase::at(p.trees, Round(round), index);
      u32 slices = min((p.batch * width_of(p.trees, phase.level) - 1) / WARPS + 1, i64(gridDim.x));
      turns.phase(slices, [&](u32 slice) {
        visit_nodes(p, Round(round), phase, slice * WARPS + threadIdx.x / WARP, slices * WARPS);
      });
    }
  }
  turns.finish();
}
