// Between the two passes over wide systems: from each partition's reduced rows, finds the interfaces between them.
#include "solve/bands/group.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS)
    solve_interfaces(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<Group>();
  wait_for_previous_kernel();

  InterfaceValues outer{};
  if (level.descends && group.leads())
    outer = level.above.interfaces.state(group.system, level.group_number()).load().content();
  group.load_and_join();
  if (level.descends || level.is_top()) {
    group.substitute(level.descends ? outer : group.ends());
    group.publish_interfaces();
  } else if (group.leads()) {
    level.above.reduced.state(group.system, level.group_number()).publish(group.joined());
  }
}
