// A block at work on a group of consecutive partitions of a few long systems. It solves their reduced system between
// the two passes, and sums their norms afterwards. Every thread of the block must make each call, with its shared
// memory free.
#pragma once
#include "solve/common/statuses.cuh"
#include "solve/partition/exchange.cuh"
#include "solve/partition/cyclic_reduction.cuh"

// A seam drops a coupling that is negligible beside the largest unknown of its part, but need not be beside its own, as
// in the tail of a point source. Such a residual only casts doubt on a matrix that is not dominant.
struct SeamDoubt {
  static constexpr u32 LARGE = ResidualNorms::LOCALLY_LARGE, SET_ASIDE = 1u << 31;

  __device__ static void set_aside(ResidualNorms& of_seam) {
    if (!Config::GIVEN && ResidualNorms::CAN_PROVE && of_seam.has_all(LARGE)) of_seam.doubts ^= LARGE | SET_ASIDE;
  }
  __device__ static ResidualNorms settled(ResidualNorms of_system) {
    if (of_system.has_all(SET_ASIDE | ResidualNorms::NO_PROOF)) of_system.doubts |= LARGE;
    return of_system;
  }
};

struct ReducedSystem {
  const Exchange& exchange;
  i64 first_system;
  int systems, width;  // Those that exist, and those that there is room for.
  u32 first_partition;
  int partitions, most_partitions;  // Likewise.
  int lanes;                        // For each system; a power of two.
  int system, lane;                 // This thread's.

  __device__ ReducedSystem(const Exchange& exchange, i64 first_system, int systems, int width, u32 first_partition,
                           int partitions, int most_partitions, int lanes)
      : exchange(exchange),
        first_system(first_system),
        systems(systems),
        width(width),
        first_partition(first_partition),
        partitions(partitions),
        most_partitions(most_partitions),
        lanes(lanes),
        system(threadIdx.x % u32(width)),
        lane(threadIdx.x / u32(width)) {}

  __device__ i64 number() const { return first_system + system; }
  __device__ bool leads() const { return lane == 0 && system < systems; }
  __device__ int count() const { return system < systems && lane < lanes ? partitions : 0; }

  // An odd pitch keeps neighbouring systems in different banks.
  __device__ CyclicReduction<true> reduction() const {
    return {(Slot*)dynamic_shared() + system * ((most_partitions + 1) | 1), count(), most_partitions, lane, lanes};
  }

  // Reads this lane's share of the payloads, a few at a time, so that their latencies overlap.
  template <class T, class Use> __device__ void receive(const TileStates<T>& states, Use use) const {
    constexpr int AT_ONCE = sizeof(T) <= 24 ? 6 : sizeof(T) <= 48 ? 4 : sizeof(T) <= 96 ? 2 : 1;
    TileState<T> first = states.state(number(), first_partition + lane);
    i64 step = lanes * states.partition_stride;
#pragma unroll 1
    for (int next = lane; next < count(); next += AT_ONCE * lanes, first.first += AT_ONCE * step) {
      auto exists = [&](int i) { return next + i * lanes < count(); };
      auto state = [&](int i) { return TileState<T>{first.first + i * step, first.stride}; };
      Payload<T> payloads[AT_ONCE]{};
      while (true) {
        bool complete = true;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
          if (exists(i)) payloads[i] = state(i).load();
#pragma unroll
        for (const Payload<T>& payload : payloads) complete &= payload.is_complete();
        if (complete || !WAITS) break;
        __nanosleep(PAUSE_NANOSECONDS);
      }
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (exists(i)) use(next + i * lanes, payloads[i].content());
    }
  }

  // Gives each leader the union of its system's reduced rows.
  __device__ ReducedRows join() const {
    CyclicReduction<true> reduction = this->reduction();
    receive(exchange.reduced,
            [&](int partition, const ReducedRows& reduced) { reduction.slots[partition].reduced = reduced; });
    __syncthreads();
    return reduction.join();
  }

  // Follows `join`. From the leader's unknowns at the two ends of the group, publishes those of each partition,
  // or of just those that are `wanted`.
  __device__ void substitute(const InterfaceValues& outer, const bool* wanted = nullptr) const {
    CyclicReduction<true> reduction = this->reduction();
    reduction.substitute(outer.before, outer.last);
    __syncthreads();
    TileState<InterfaceValues> state = exchange.interfaces.state(number(), first_partition + lane);
#pragma unroll 2
    for (int partition = lane; partition < count();
         partition += lanes, state.first += lanes * exchange.interfaces.partition_stride)
      if (!wanted || wanted[partition])
        state.publish({reduction.slots[partition].boundary.x, reduction.slots[partition + 1].boundary.x});
  }

  // For a group that is the whole of its systems.
  __device__ void solve(const bool* wanted = nullptr) const {
    Value last = join().last_unknown();
    substitute({wrapped(last), last}, wanted);
  }

  // Gives each leader the norms of its system's partitions.
  __device__ ResidualNorms total_norms() const {
    ResidualNorms total{};
    receive(exchange.residuals, [&](int, PartitionResidual residual) {
      ResidualNorms of_seam{};
      of_seam.add_last_row(residual.last_row, residual.after);
      SeamDoubt::set_aside(of_seam);
      total.add(residual.norms), total.add(of_seam);
    });
    ResidualNorms* of_thread = (ResidualNorms*)dynamic_shared();
#pragma unroll 1
    for (int reach = lanes / 2; reach; reach /= 2) {
      if (lane >= reach && lane < 2 * reach) of_thread[threadIdx.x] = total;
      __syncthreads();
      if (lane < reach) total.add(of_thread[threadIdx.x + reach * width]);
    }
    return total;
  }

  // Empties the group's states for the next solve, once all its partitions are finished.
  __device__ void clear() const {
#pragma unroll 1
    for (int partition = lane; partition < count(); partition += lanes) {
      exchange.reduced.state(number(), first_partition + partition).clear();
      if (WAITS) exchange.residuals.state(number(), first_partition + partition).clear();
    }
  }
};
