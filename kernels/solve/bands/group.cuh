// A group of consecutive partitions of one long wide system, which a team takes one by one.
#pragma once
#include "solve/bands/exchange.cuh"
#include "solve/partition/level.cuh"

using Parameters = LevelParameters<Exchange>;

struct Group {
  const Exchange& exchange;
  i64 system;  // The lanes of a team count as neighbouring systems, and this is the thread's.
  u32 first;
  int count;  // 0 for a thread with no group.

  __device__ Group(const Exchange& exchange, i64 first_system, int systems, int, u32 first, int count, int, int)
      : exchange(exchange),
        system(first_system * BLOCK + Team<BLOCK>::rank()),
        first(first),
        count(Team<BLOCK>::number() < systems ? count : 0) {}

  __device__ TileState<WideReducedRows> reduced(int k) const { return exchange.reduced.state(system, first + k); }
  __device__ TileState<WideSubstitution> substitution(int k) const { return {reduced(k).first, reduced(k).stride}; }

  // Leaves back substitutions in place of the reduced rows, and gives their union.
  __device__ WideReducedRows join() const {
    WideReducedRows joined = reduced(0).load().content();
    Payload<WideReducedRows> coming = reduced(min(1, count - 1)).load();
#pragma unroll 1
    for (int k = 1; k < count; k++) {
      WideReducedRows next = coming.content();
      coming = reduced(min(k + 1, count - 1)).load();
      substitution(k).publish(joined.absorb(next));
    }
    return joined;
  }

  // Follows `join`. From the interfaces at the two ends of the group, publishes those of each partition.
  __device__ void substitute(InterfaceValues outer) const {
    Interface before = gathered(outer.before);
    Payload<WideSubstitution> coming = substitution(count - 1).load();
#pragma unroll 1
    for (int k = count - 1; k >= 0; k--) {
      WideSubstitution own = coming.content();
      coming = substitution(max(k - 1, 0)).load();
      Held x = k > 0 ? own.between(before, gathered(outer.last)) : outer.before;
      exchange.interfaces.state(system, first + k).publish({x, outer.last});
      outer.last = x;
    }
  }

  // In the team's first lane, the norms of all the partitions.
  __device__ ResidualNorms total_norms() const {
    Team<BLOCK> team;
    ResidualNorms own{}, total{};
#pragma unroll 2
    for (int k = 0; k < count; k++) {
      ResidualState state{exchange.residuals.state(system, first + k)};
      if (team.lane == 0) own.add(state.norms().load().content());
      state.later().load().content().close(state.open().load().content(), own);
    }
    if constexpr (BLOCK == 1) return own;
#pragma unroll 1
    for (int lane = 0; lane < BLOCK; lane++) total.add(team.of_lane(lane, own));
    return total;
  }
};
