// A rank's share of the batch: a thread joins what all ranks have left of one system, or judges their residuals.
// Mirrors src/cuda/solve/native/ranks/share.rs.
#include "solve/partition/reduced_system.cuh"
#include "solve/ranks/messages.cuh"

struct Parameters {
  const ReducedRecord* reduced;
  const char* incoming;  // The sides, which may be those in `reduced`, or the residuals.
  InterfaceValues* interfaces;
  BackSubstitution* substitutions;
  bool* rejected;  // In host memory: whether any system is, and then whether each is.
  const u32* holders;
  i64 n, share;
  u32 systems, holder_count, sides_bytes, checks;

  __device__ i64 record(u32 holder, u32 system) const { return holders[holder] * share + system; }
};

// The loads of a few ranks are under way at once, since only the arithmetic depends on the rank before.
__device__ inline void solve(const Parameters& p, u32 system) {
  Matrix upper = p.reduced[p.record(p.holder_count - 1, system)].upper;
  auto rows_of = [&](u32 holder) {
    i64 at = p.record(holder, system);
    ReducedRecord record = p.reduced[at];
    ReducedRows rows = record.rows(*(const ReducedSides*)(p.incoming + at * p.sides_bytes), upper);
    upper = record.upper;
    return rows;
  };
  ReducedRows joined = rows_of(0);
#pragma unroll 4
  for (u32 holder = 1; holder < p.holder_count; holder++)
    p.substitutions[holder * p.share + system] = joined.absorb(rows_of(holder));

  Value last = joined.last_unknown(), outer = wrapped(last);
#pragma unroll 4
  for (u32 holder = p.holder_count - 1; holder > 0; holder--) {
    Value before = p.substitutions[holder * p.share + system].between(outer, last);
    p.interfaces[p.record(holder, system)] = {before, last};
    last = before;
  }
  p.interfaces[p.record(0, system)] = {outer, last};
}

// By the triangle inequality, a rank's last row misses by no more than it found itself, plus its coupling times the gap.
__device__ inline void check(const Parameters& p, u32 system) {
  const RankResidual* residuals = (const RankResidual*)p.incoming;
  Value next = wrapped(residuals[p.record(0, system)].first);
  ResidualNorms total{};
  Real worst_seam = 0;
#pragma unroll 4
  for (int holder = p.holder_count - 1; holder >= 0; holder--) {
    RankResidual own = residuals[p.record(holder, system)];
    Real seam = own.coupling * modulus_at_most(own.after - next);
    own.norms.residuals += seam, own.norms.worst_residual += seam;
    ResidualNorms of_seam{};
    of_seam.compare_locally(seam, fma(own.coupling, modulus_at_least(next), own.size));
    if (of_seam.doubts) worst_seam = larger(worst_seam, seam);
    total.add(own.norms), next = own.first;
  }
  // It is set aside only if a coupling that a CPU rank ignores could have left it.
  ResidualNorms of_seams{};
  if (worst_seam > 0) of_seams.doubts = SeamDoubt::LARGE;
  if (worst_seam <= TINY / (EPS * EPS) * total.largest_unknown) SeamDoubt::set_aside(of_seams);
  total.add(of_seams);
  if (!SeamDoubt::settled(total).is_accepted(p.n)) p.rejected[0] = p.rejected[1 + system] = true;
}

extern "C" __global__ void __launch_bounds__(Config::THREADS) join_ranks(const __grid_constant__ Parameters p) {
  u32 system = blockIdx.x * Config::THREADS + threadIdx.x;
  if (system >= p.systems) return;
  if (p.checks) check(p, system);
  else solve(p, system);
}
