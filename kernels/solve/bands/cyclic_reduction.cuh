// Cyclic reduction of a wide system's runs of rows, in shared memory. The whole block must make each call.
#pragma once
#include "solve/bands/slots.cuh"

struct CyclicReduction {
  Slots slots;  // One more than there are runs.
  u32 count;    // Of runs, or 0 for a thread with no system.
  u32 most;     // In any block.
  u32 rank;     // Among the system's teams.

  __device__ bool leads() const { return rank == 0 && count > 0; }

  // Whether this thread joins two runs of `reach` slots.
  __device__ bool has_pair(u32 reach) const { return rank < most && (2 * rank + 1) * reach < count; }

  // Leaves back substitutions in place of the reduced rows, and their union in the first slot, for the leader.
  __device__ void join() const {
#pragma unroll 1
    for (u32 reach = 1; reach < most; reach *= 2) {
      if (has_pair(reach)) {
        Slot left = slots[2 * rank * reach], right = slots[(2 * rank + 1) * reach];
        WideReducedRows joined = left.reduced().read();
        right.substitution().write(joined.absorb(right.reduced().read()));
        left.reduced().write(joined);
      }
      // The last join is the leader's own.
      if (2 * reach < most) __syncthreads();
    }
  }

  __device__ WideReducedRows joined() const { return slots[0].reduced().read(); }

  // Follows `join`, and fills in every slot's `x`. The leader gives the outermost two.
  __device__ void substitute(const InterfaceValues& outer) const {
    if (leads()) slots[0].x().write(outer.before), slots[count].x().write(outer.last);
#pragma unroll 1
    for (u32 reach = 1u << (31 - __clz(max(most - 1, 1u))); reach; reach /= 2) {
      if (has_pair(reach)) {
        u32 first = 2 * rank * reach;
        Held left = slots[first].x().read(), right = slots[min(first + 2 * reach, count)].x().read();
        Slot middle = slots[first + reach];
        middle.x().write(middle.substitution().read().between(gathered(left), gathered(right)));
      }
      __syncthreads();
    }
  }

  // For the leader, where the runs are the whole system.
  __device__ InterfaceValues ends() const { return leads() ? joined().ends() : InterfaceValues{}; }
};
