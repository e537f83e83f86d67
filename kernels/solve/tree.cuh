// Solves a system as a tree. Lanes join the spans of a node's children, and later hand back the seams between them.
#pragma once
#include "solve/leaf.cuh"

// A system is tried with plain rows, and then with equilibrated ones. The last round stores what the others could not.
enum Round { PLAIN_ROUND, EQUILIBRATED_ROUND, STORING_ROUND, ROUNDS };

// What the rounds have found, which stands in for the system's status until they are over.
enum Standing : u8 {
  UNSOLVED = REJECTED,
  TO_EQUILIBRATE = 254,
  PASSED_PLAIN = 253,
  PASSED_EQUILIBRATED = 252,
  POISONED = 251
};

__device__ inline bool takes_part(Standing standing, Round round, bool in_place) {
  if (round != STORING_ROUND) return standing == (round == PLAIN_ROUND ? UNSOLVED : TO_EQUILIBRATE);
  return standing == POISONED || (in_place && (standing == PASSED_PLAIN || standing == PASSED_EQUILIBRATED));
}

__device__ inline bool equilibrates(Standing standing) {
  return standing == TO_EQUILIBRATE || standing == PASSED_EQUILIBRATED;
}

// The standing after a round, from the evidence on the whole system.
__device__ inline Standing verdict_on(const Evidence& evidence, i64 n, Standing standing) {
  if (evidence.doubts & TAINTED) return POISONED;
  if (evidence.is_accepted(n)) return equilibrates(standing) ? PASSED_EQUILIBRATED : PASSED_PLAIN;
  return equilibrates(standing) ? UNSOLVED : TO_EQUILIBRATE;
}

// What a leaf does with an unknown. A round gives the same bits each time, so in place nothing is stored until the
// answer has passed.
struct Storing {
  const Band& band;
  Round round;
  Standing standing;

  __device__ void operator()(i64 i, Value x) const {
    if (band.systems.in_place && round != STORING_ROUND) return;
    *band.address<SOLUTION>(i) = convert<Stored<SOLUTION>>(standing == POISONED ? no_answer() : x);
  }
};

// What is kept of a node between phases.
union Node {
  Span span;
  struct {
    Seams seams;
    Evidence evidence;
  } solved;
};
static_assert(sizeof(Node) <= Config::NODE_BYTES, "the host sizes the nodes");

// The lanes that work on one node, a lane to a child. Each does at most one join, at the start of its own child, and
// keeps the joint. The whole warp must make each call.
struct Siblings {
  int lanes, rank, count;
  Joint joint;

  __device__ Siblings(int lanes, int count) : lanes(lanes), rank(threadIdx.x & (lanes - 1)), count(count) {}

  __device__ bool has_child() const { return rank < count; }

  __device__ Real of(int other, Real mine) const { return __shfl_sync(WHOLE_WARP, mine, other, lanes); }
  __device__ Pair of(int other, Pair mine) const { return {of(other, mine.re), of(other, mine.im)}; }
  __device__ Seam of(int other, const Seam& mine) const { return {of(other, mine.before), of(other, mine.after)}; }
  __device__ Equation<4> of(int other, const Equation<4>& e) const {
    return {of(other, e.rhs), {of(other, e.at[0]), of(other, e.at[1]), of(other, e.at[2]), of(other, e.at[3])}};
  }
  __device__ Span of(int other, const Span& mine) const {
    return {{of(other, mine.equations[0]), of(other, mine.equations[1])}};
  }

  __device__ bool is_between_groups_of(int size) const { return (rank & (2 * size - 1)) == size; }
  __device__ bool holds_union() const { return rank == lanes / 2; }

  // The span of a group lies with the lane in its middle.
  __device__ void join(Span& span) {
#pragma unroll 1
    for (int size = 1; size < lanes; size *= 2) {
      Span left = of(rank - size + size / 2, span), right = of(rank + size / 2, span);
      if (!is_between_groups_of(size)) continue;
      if (has_child()) joint = span.join(left, right);
      else span = left;
    }
  }

  // From the seams of the union, as the lane that holds it has them, to those of the lane's own child.
  __device__ Seams spread(const Seams& outer) const {
    Seam start = of(lanes / 2, outer.start), last = of(lanes / 2, outer.end);
    auto seam_after = [&](int size) {
      Seam seam = of(rank + size, start);
      return rank + size < count ? seam : last;
    };
#pragma unroll 1
    for (int size = lanes / 2; size; size /= 2) {
      Seam left = of(rank - size, start), right = seam_after(size);
      if (is_between_groups_of(size) && has_child()) start = joint.between(left, right);
    }
    return {start, seam_after(1)};
  }
};
