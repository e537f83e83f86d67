// Between the two passes: from each piece's segment, finds the unknowns between the pieces.
#include "solve/level.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) couple(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level& level = p.level;
  Run run = level.run();
  wait_for_previous_kernel();

  if (level.is_top()) return run.solve();
  Segment joined = run.join();
  if (!level.descends) {
    if (run.leads()) level.above.segments.box(run.number(), level.run_number()).post(joined);
    return;
  }
  Mailbox<Outer> box = level.above.outers.box(run.number(), level.run_number());
  run.spread(run.leads() ? box.take(box.peek()) : Outer{});
}
