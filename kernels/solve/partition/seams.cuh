// Finds the unknown at a seam, which is the last of the partition before it, from the reduced rows of the partitions on
// each side: truncated SPIKE. They are joined outward until their coupling to the rest is negligible, or the system
// ends. The result depends on the system alone, so both blocks at a seam get the same bits, in either pass.
#pragma once
#include "solve/partition/exchange.cuh"

// The most partitions that are joined on one side.
constexpr int REACH = Config::REACH;

// What the partitions on one side add to a seam's equation, which is `sum * x = rhs`.
struct Side {
  Value rhs;
  Matrix sum;
  bool is_known;

  // That of the lane whose number differs in its lowest bit. The whole warp must call it.
  __device__ Side of_next_lane() const { return {swapped(rhs), swapped(sum), bool(swapped(int(is_known)))}; }

  template <class T> __device__ static T swapped(T mine) {
    if constexpr (IS_COMPLEX<T>) return {swapped(mine.re), swapped(mine.im)};
    else return __shfl_xor_sync(WHOLE_WARP, mine, 1);
  }
};

struct Seams {
  // In f32 that is far below rounding, so that small unknowns keep their digits beside much larger ones.
  static constexpr int NEGLIGIBLE_BITS = IS_SINGLE ? 48 : 55;
  static constexpr Real NEGLIGIBLE = Real(1) / (Word(1) << NEGLIGIBLE_BITS);
  // Coupling must fall by this much in each partition, to be negligible within reach.
  static constexpr Real LEAST_FALL = Word(1) << (NEGLIGIBLE_BITS + REACH - 1) / REACH;

  const TileStates<ReducedRows>& states;
  int partitions;

  // Then every seam is known, whatever the matrix.
  __device__ bool reach_the_ends() const { return ENDS != PERIODIC && partitions <= REACH; }

  // A NaN counts as no coupling, since the check will reject its system anyway.
  __device__ static bool is_coupled(const Equation& equation, Real share) {
    return modulus_at_most(equation.other) > share * modulus_at_least(equation.sum);
  }

  // The last partition may be short.
  __device__ bool must_weaken(int partition) const {
    return !reach_the_ends() && (partition == 0 || partition != partitions - 1);
  }

  // Whether a partition's own equation shows that the side which it begins will be unknown.
  __device__ bool is_hopeless(const Equation& own, int partition) const {
    return must_weaken(partition) && is_coupled(own, 1 / LEAST_FALL);
  }

  // Joins from partition `from` on, in steps of 1 or -1. It gives up after `patience` looks at a partition that has not
  // been published. A negative patience has no end.
  __device__ Side side(i64 system, int from, int step, int patience) const {
    ReducedRows joined{};
    Real allowed = 1;
#pragma unroll 1
    for (int at = from;; at += step) {
      int partition = ENDS != PERIODIC ? at : at >= 0 ? at % partitions : partitions - 1 - (-1 - at) % partitions;
      // Past the end of an open system lies a row that is coupled to nothing.
      ReducedRows next = ReducedRows::of_row({}, Row::identity());
      if (partition >= 0 && partition < partitions) {
        TileState<ReducedRows> state = states.state(system, partition);
        // The far end of a long ring will not start for a while.
        int looks = patience > 0 && at < 0 && partitions > 2 * REACH ? 0 : patience;
        Payload<ReducedRows> payload;
        while (payload = state.load(), !payload.is_complete()) {
          if (looks == 0) return {};
          looks -= looks > 0, __nanosleep(PAUSE_NANOSECONDS);
        }
        next = payload.content();
      }
      // Joining is the same from either end.
      if (step < 0) next = {next.last, next.before};
      if (at == from) joined = next;
      else joined.absorb(next);

      if (!is_coupled(joined.before, NEGLIGIBLE)) return {joined.before.rhs, joined.before.sum, true};
      if (must_weaken(partition) && is_coupled(joined.before, allowed *= 1 / LEAST_FALL)) return {};
    }
  }

  // Replaces `x` if both sides are known.
  __device__ static void settle(Value& x, const Side& one, const Side& other) {
    if (one.is_known & other.is_known) x = reciprocal(one.sum + other.sum) * (one.rhs + other.rhs);
  }
};
