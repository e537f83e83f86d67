// After both passes: from the residual of each partition, accepts or rejects a system, and empties its tile states.
#include "solve/partition/level.cuh"
#include "solve/partition/reduced_system.cuh"

using Parameters = LevelParameters<Exchange>;

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS)
    check_residual(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<ReducedSystem>();
  wait_for_previous_kernel();

  if constexpr (!Config::GIVEN) {
    group.clear();
    if (blockIdx.x == 0 && threadIdx.x == 0) p.outcomes.of_any().clear();
  }
  if constexpr (!Config::CHECKS) return;
  ResidualNorms norms = group.total_norms();
  if (!group.leads()) return;
  if (level.is_top()) {
    i64 of_bundle = Offsets::of_number(p.systems, group.number() / CHANNELS).status;
    i64 index = status_index(p.systems, of_bundle, group.number() % CHANNELS);
    p.statuses.record_verdict(index, SeamDoubt::settled(norms).is_accepted(p.systems.n));
  } else {
    // A row of the identity, whose unknown is zero, adds nothing to the norms.
    LastRow harmless = LastRow::of(Row::identity(), {}, {});
    level.above.residuals.state(group.number(), level.group_number()).publish({harmless, norms, {}});
  }
}
