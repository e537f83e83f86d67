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
    p.statuses.record_verdict(status_of_number(p.systems, group.number()),
                              SeamDoubt::settled(norms).is_accepted(p.systems.n));
  } else {
    level.above.residuals.state(group.number(), level.group_number()).publish({LastRow::harmless(), norms, {}});
  }
}
