// After both passes over wide systems: checks the rows at the seams, and accepts or rejects each system.
#include "solve/bands/group.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) check_seams(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<Group>();
  wait_for_previous_kernel();

  ResidualNorms norms = group.total_norms();
  if (!group.leads()) return;
  if (!level.is_top()) {
    ResidualState state{level.above.residuals.state(group.system, level.group_number())};
    OpenChecks none;
#pragma unroll
    for (RowCheck& check : none.of) check = RowCheck::harmless();
    state.open().publish(none), state.norms().publish(norms), state.later().publish({});
  } else if (group.system % TEAM == 0) {
    i64 of_bundle = Offsets::of_number(p.systems, group.system / CHANNELS).status;
    p.statuses.record_verdict(status_index(p.systems, of_bundle, group.system % CHANNELS),
                              norms.is_accepted(p.systems.n));
  }
}
