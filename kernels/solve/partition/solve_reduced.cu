// Between the two passes: from each partition's reduced rows, finds the unknowns between the partitions.
#include "solve/partition/level.cuh"
#include "solve/partition/reduced_system.cuh"

using Parameters = LevelParameters<Exchange>;

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) solve_reduced(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<ReducedSystem>();
  wait_for_previous_kernel();

  if (!p.outcomes.of_any().load().is_complete()) return;
  if (level.is_top()) return group.solve();
  ReducedRows joined = group.join();
  if (!level.descends) {
    if (group.leads()) level.above.reduced.state(group.number(), level.group_number()).publish(joined);
    return;
  }
  TileState<InterfaceValues> state = level.above.interfaces.state(group.number(), level.group_number());
  group.substitute(group.leads() ? state.load().content() : InterfaceValues{});
}
