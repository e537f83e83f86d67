// A group of consecutive partitions of some long wide systems, which one block takes.
#pragma once
#include "solve/bands/cyclic_reduction.cuh"
#include "solve/bands/exchange.cuh"
#include "solve/partition/level.cuh"

using Parameters = LevelParameters<Exchange>;

struct Group : CyclicReduction {
  const Exchange& exchange;
  i64 system;  // The lanes of a team count as neighbouring systems, and this is the thread's.
  u32 first, teams;

  __device__ Group(const Exchange& exchange, i64 first_system, int systems, int width, u32 first, int count, int most,
                   int teams)
      : CyclicReduction{Slots(Team<TEAM>::rank() % (width * TEAM), width * TEAM, most + 1), u32(count), u32(most),
                        Team<TEAM>::number() / width},
        exchange(exchange),
        system(first_system * TEAM + slots.first),
        first(first),
        teams(teams) {
    if (slots.first >= systems * TEAM || rank >= teams) this->count = 0;
  }

  __device__ void load_and_join() const {
#pragma unroll 2
    for (u32 k = rank; k < count; k += teams)
      slots[k].reduced().write(exchange.reduced.state(system, first + k).load().content());
    __syncthreads();
    join();
  }

  // Follows `substitute`.
  __device__ void publish_interfaces() const {
    for (u32 k = rank; k < count; k += teams) exchange.interfaces.state(system, first + k).publish(slots.interfaces(k));
  }

  // In the leaders, the norms of all the partitions.
  __device__ ResidualNorms total_norms() const {
    ResidualNorms own{};
#pragma unroll 2
    for (u32 k = rank; k < count; k += teams) {
      ResidualState state{exchange.residuals.state(system, first + k)};
      if (Team<TEAM>().lane == 0) own.add(state.norms().load().content());
      state.later().load().content().close(state.open().load().content(), own);
    }
    if (rank < count) slots[rank].norms().write(own);
    __syncthreads();
    if (!leads()) return own;
    for (u32 k = 1; k < min(teams, count); k++) own.add(slots[k].norms().read());
    return of_team(own);
  }
};
