// Where a rank's rows take several partitions: checks the seams between them, and sums their norms into its message.
#include "solve/partition/level.cuh"
#include "solve/partition/reduced_system.cuh"
#include "solve/ranks/messages.cuh"

using Parameters = LevelParameters<Exchange>;

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) rank_residual(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<ReducedSystem>();
  wait_for_previous_kernel();

  ResidualNorms norms = group.total_norms();
  if (!group.leads()) return;
  if (level.is_top()) Records{p.messages, status_of_number(p.systems, group.number())}.residual().norms = norms;
  else level.above.residuals.state(group.number(), level.group_number()).publish({LastRow::harmless(), norms, {}});
}
