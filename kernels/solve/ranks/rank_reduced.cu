// Where a rank's rows take several partitions: joins them into its message, and later hands the unknowns back down.
#include "solve/partition/level.cuh"
#include "solve/partition/reduced_system.cuh"
#include "solve/ranks/messages.cuh"

using Parameters = LevelParameters<Exchange>;

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) rank_reduced(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<ReducedSystem>();
  Records records{p.messages, status_of_number(p.systems, group.number())};
  wait_for_previous_kernel();

  InterfaceValues outer{};
  if (level.descends && group.leads())
    outer = level.is_top() ? records.interfaces()
                           : level.above.interfaces.state(group.number(), level.group_number()).load().content();
  ReducedRows joined = group.join();
  if (level.descends) return group.substitute(outer);
  if (!group.leads()) return;
  if (level.is_top()) records.send(joined);
  else level.above.reduced.state(group.number(), level.group_number()).publish(joined);
}
