// A block's share of one level: a few listed systems, and a run of leaves or nodes of each, joined as binary trees.
#pragma once
#include "solve/pivot/tree/state.cuh"

template <class Rows> union Slot {
  Rows rows;
  typename Rows::Joint joint;
  InterfacesOf<typename Rows::Shared> interfaces;
  Report report;
};

// A gap after every 32 slots keeps the upper levels of a tree out of each other's banks.
__device__ inline Slot<PivotedRows>& slot_memory(u32 index) {
  __shared__ Slot<PivotedRows> slots[THREADS + THREADS / WARP];
  return slots[index + index / WARP];
}

template <class Rows> __device__ Slot<Rows>& slot(u32 index) {
  static_assert(sizeof(Slot<Rows>) <= sizeof(Slot<PivotedRows>), "pivoting needs the most room");
  return (Slot<Rows>&)slot_memory(index);
}

struct Tile {
  u32 lanes, count;  // Of the threads for each system, `count` have a leaf or a node.
  u32 lane_bits;     // The bits of a thread's index that tell its lane.
  u32 lane, member;  // The thread's place within its system, and that of the system within the tile.
  u32 position;      // Of the tile along its systems.
  u32 listing;       // Of the thread's system.

  __device__ static u32 groups(const Level& level, u32 listed) {
    return (listed + THREADS / level.lanes - 1) / (THREADS / level.lanes);
  }

  __device__ Tile(const Level& level, bool systems_first, u32 listed, u32 item) : lanes(level.lanes) {
    u32 members = THREADS / lanes, fastest = systems_first ? members : lanes;
    u32 low = threadIdx.x & (fastest - 1), high = threadIdx.x >> (__ffs(fastest) - 1);
    lane = systems_first ? high : low, member = systems_first ? low : high;
    lane_bits = systems_first ? THREADS - members : lanes - 1;
    u32 divisor = systems_first ? groups(level, listed) : level.tiles, slow = item / divisor, fast = item % divisor;
    position = systems_first ? slow : fast, listing = (systems_first ? fast : slow) * members + member;
    count = min(lanes, level.width - position * lanes);
  }

  __device__ u32 child() const { return position * lanes + lane; }
  __device__ u32 own_slot() const { return member * lanes + lane; }

  // Calls `pair` with the slots of each two runs that lie `distance` apart, in threads that are packed together.
  template <class Work> __device__ void for_pairs(u32 distance, Work pair) const {
    u32 left = 2 * distance * threadIdx.x;
    __syncthreads();
    if (left < THREADS && (left & (lanes - 1)) + distance < count) pair(left, left + distance);
  }

  // Joins the rows that each thread has left in its slot. A system's first slot then holds them all.
  template <class Rows> __device__ void join() const {
#pragma unroll 1
    for (u32 distance = 1; distance < count; distance *= 2) {
      for_pairs(distance, [](u32 left, u32 right) {
        Rows rows = slot<Rows>(left).rows, next = slot<Rows>(right).rows;
        typename Rows::Joint joint = rows.join(next);
        slot<Rows>(left).rows = rows, slot<Rows>(right).joint = joint;
      });
    }
    __syncthreads();
  }

  // From the interfaces in a system's first slot, finds those of each thread.
  template <class Rows> __device__ void spread() const {
#pragma unroll 1
    for (u32 distance = count > 1 ? 1u << (31 - __clz(count - 1)) : 0; distance; distance /= 2) {
      for_pairs(distance, [](u32 left, u32 right) {
        auto outer = slot<Rows>(left).interfaces;
        typename Rows::Joint joint = slot<Rows>(right).joint;
        auto middle = joint.between(outer.start, outer.end);
        slot<Rows>(left).interfaces = {outer.start, middle}, slot<Rows>(right).interfaces = {middle, outer.end};
      });
    }
    __syncthreads();
  }

  // Calls `fold` with each distance at which a warp holds two lanes of one system.
  template <class Work> __device__ void across_warp(Work fold) const {
#pragma unroll 1
    for (u32 bits = lane_bits % WARP; bits; bits &= bits - 1) fold(int(bits & -bits));
  }
  __device__ bool leads_in_warp() const { return (threadIdx.x & lane_bits) % WARP == 0; }

  // Gives the first lane of each system the sum of its threads' reports.
  __device__ void sum(Report& report) const {
    across_warp([&](int distance) { report.add(report.of_lane_at(distance)); });
    u32 per_warp = 1 << __popc(lane_bits % WARP);
    if (count <= per_warp) return;
    if (leads_in_warp()) slot_memory(own_slot()).report = report;
    __syncthreads();
#pragma unroll 1
    for (u32 other = per_warp; lane == 0 && other < count; other += per_warp)
      report.add(slot_memory(own_slot() + other).report);
  }
};
