// Between the two passes over wide systems: from each partition's reduced rows, finds the interfaces between them.
#include "solve/bands/group.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS)
    solve_interfaces(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level<Exchange>& level = p.level;
  auto group = level.group<Group>();
  wait_for_previous_kernel();
  if (group.count == 0) return;

  InterfaceValues outer;
  if (level.descends) {
    outer = level.above.interfaces.state(group.system, level.group_number()).load().content();
  } else {
    WideReducedRows joined = group.join();
    if (!level.is_top()) return level.above.reduced.state(group.system, level.group_number()).publish(joined);
    outer.last = joined.last_unknowns(), outer.before = wrapped(outer.last);
  }
  group.substitute(outer);
}
