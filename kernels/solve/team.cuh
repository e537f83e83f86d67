// A few threads that join the segments of one system, and later hand back the unknowns between them.
#pragma once
#include "solve/check.cuh"
#include "solve/segment.cuh"

// Memory for one segment, which holds in turn each thing that is said about it. A system has one slot more than
// it has segments.
struct Slot {
  struct Boundary {
    Value x;  // The unknown just before the segment.
    Link link;
  };
  union {
    Segment segment;
    Boundary boundary;
    Evidence evidence;
    bool rejected;
  };
  Value first;  // The segment's first unknown.
};
static_assert(sizeof(Slot) == Config::SLOT_BYTES && sizeof(Findings) == Config::FINDINGS_BYTES, "the host sizes these");

// Each lane joins a few segments one by one, and the lanes' results are joined as a tree: cyclic reduction.
// Every lane of the warp, or with `SPANS_BLOCK` of the block, must make each call.
template <bool SPANS_BLOCK> struct Team {
  static constexpr int TURNS = SPANS_BLOCK ? 1 : UNROLL;  // Of a loop, to unroll.

  Slot* slots;
  int count;  // Of segments; 0 for a team with no system.
  int lane, lanes, share;

  // `lanes` is a power of two, and `most` bounds the count.
  __device__ Team(Slot* slots, int count, int most, int lane, int lanes)
      : slots(slots), count(count), lane(lane), lanes(lanes) {
    // The compiler folds a division in time to unroll loops, but not `__ffs`.
    share = Config::FIXED ? (most + lanes - 1) / lanes : (most + lanes - 1) >> (__ffs(lanes) - 1);
  }

  __device__ bool leads() const { return lane == 0 && count > 0; }
  __device__ int first() const { return lane * share; }

  __device__ static void meet() {
    if constexpr (SPANS_BLOCK) __syncthreads();
    else __syncwarp();
  }

  // Leaves links in place of the segments, and gives the leader their union.
  __device__ Segment join() const {
    Segment joined{};
    auto absorb = [&](int next) { slots[next].boundary.link = joined.absorb(Segment(slots[next].segment)); };
    if (first() < count) joined = slots[first()].segment;
#pragma unroll TURNS
    for (int i = 1; i < share; i++)
      if (first() + i < count) absorb(first() + i);
#pragma unroll TURNS
    for (int reach = 1; reach < lanes; reach *= 2) {
      if ((lane & (2 * reach - 1)) == reach && first() < count) slots[first()].segment = joined;
      meet();
      if (is_parent(reach)) absorb(first() + reach * share);
    }
    return joined;
  }

  // From the leader's two outer unknowns, fills in every `boundary.x`.
  __device__ void spread(Value before, Value last) const {
    auto fill = [&](int at, int left, int right) {
      slots[at].boundary.x = slots[at].boundary.link.between(slots[left].boundary.x, slots[right].boundary.x);
    };
    if (leads()) slots[0].boundary.x = before, slots[count].boundary.x = last;
#pragma unroll TURNS
    for (int reach = lanes / 2; reach; reach /= 2) {
      if (is_parent(reach)) fill(first() + reach * share, first(), min(first() + 2 * reach * share, count));
      meet();
    }
#pragma unroll TURNS
    for (int i = share - 1; i > 0; i--)
      if (first() + i < count) fill(first() + i, first(), first() + i + 1);
  }

  // For segments that make up a whole system.
  __device__ void solve() const {
    Value last = join().last_unknown();
    spread(wrapped(last), last);
  }

  __device__ Evidence total_evidence() const {
    Evidence total{};
#pragma unroll TURNS
    for (int i = 0; i < share; i++)
      if (first() + i < count) total.add(slots[first() + i].evidence);
    total.add_across(lanes);
    return total;
  }

  __device__ bool is_parent(int reach) const {
    return (lane & (2 * reach - 1)) == 0 && first() + reach * share < count;
  }
};
