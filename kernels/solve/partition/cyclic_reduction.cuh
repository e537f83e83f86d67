// A few threads solve one reduced system by cyclic reduction.
#pragma once
#include "solve/common/residual_check.cuh"
#include "solve/common/reduced_rows.cuh"

// Memory for one pair of reduced rows, and in turn for what takes their place. A system has one slot more than it has
// pairs.
struct Slot {
  struct Boundary {
    Value x;  // The unknown just before the reduced rows.
    BackSubstitution substitution;
  };
  union {
    ReducedRows reduced;
    Boundary boundary;
    ResidualNorms norms;
    bool rejected;
  };
  Value first;  // Their first unknown.
};
static_assert(sizeof(Slot) == Config::SLOT_BYTES && sizeof(PartialResidual) == Config::PARTIAL_BYTES,
              "the host sizes these");

// Each lane joins a few pairs one by one, and the lanes' results are joined as a tree: cyclic reduction.
// Every lane of the warp, or with `SPANS_BLOCK` of the block, must make each call.
template <bool SPANS_BLOCK> struct CyclicReduction {
  static constexpr int UNROLLED = SPANS_BLOCK ? 1 : UNROLL;  // Of a loop, to unroll.

  Slot* slots;
  int count;  // Of reduced rows; 0 for a reduction with no system.
  int lane, lanes, share;

  // `lanes` is a power of two, and `most` bounds the count.
  __device__ CyclicReduction(Slot* slots, int count, int most, int lane, int lanes)
      : slots(slots), count(count), lane(lane), lanes(lanes) {
    // The compiler folds a division in time to unroll loops, but not `__ffs`.
    share = Config::FIXED ? (most + lanes - 1) / lanes : (most + lanes - 1) >> (__ffs(lanes) - 1);
  }

  __device__ bool leads() const { return lane == 0 && count > 0; }
  __device__ int first() const { return lane * share; }

  __device__ static void synchronize() {
    if constexpr (SPANS_BLOCK) __syncthreads();
    else __syncwarp();
  }

  // Leaves back substitutions in place of the reduced rows, and gives the leader their union.
  __device__ ReducedRows join() const {
    ReducedRows joined{};
    auto absorb = [&](int next) {
      slots[next].boundary.substitution = joined.absorb(ReducedRows(slots[next].reduced));
    };
    if (first() < count) joined = slots[first()].reduced;
#pragma unroll UNROLLED
    for (int i = 1; i < share; i++)
      if (first() + i < count) absorb(first() + i);
#pragma unroll UNROLLED
    for (int reach = 1; reach < lanes; reach *= 2) {
      if ((lane & (2 * reach - 1)) == reach && first() < count) slots[first()].reduced = joined;
      synchronize();
      if (is_parent(reach)) absorb(first() + reach * share);
    }
    return joined;
  }

  // From the leader's two outer unknowns, fills in every `boundary.x`.
  __device__ void substitute(Value before, Value last) const {
    auto fill = [&](int at, int left, int right) {
      slots[at].boundary.x = slots[at].boundary.substitution.between(slots[left].boundary.x, slots[right].boundary.x);
    };
    if (leads()) slots[0].boundary.x = before, slots[count].boundary.x = last;
#pragma unroll UNROLLED
    for (int reach = lanes / 2; reach; reach /= 2) {
      if (is_parent(reach)) fill(first() + reach * share, first(), min(first() + 2 * reach * share, count));
      synchronize();
    }
#pragma unroll UNROLLED
    for (int i = share - 1; i > 0; i--)
      if (first() + i < count) fill(first() + i, first(), first() + i + 1);
  }

  // For reduced rows that make up a whole system.
  __device__ void solve() const {
    Value last = join().last_unknown();
    substitute(wrapped(last), last);
  }

  __device__ ResidualNorms total_norms() const {
    ResidualNorms total{};
#pragma unroll UNROLLED
    for (int i = 0; i < share; i++)
      if (first() + i < count) total.add(slots[first() + i].norms);
    total.add_across(lanes);
    return total;
  }

  __device__ bool is_parent(int reach) const {
    return (lane & (2 * reach - 1)) == 0 && first() + reach * share < count;
  }
};
