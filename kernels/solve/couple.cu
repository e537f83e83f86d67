// Between the two passes: from each piece's segment, finds the unknowns between the pieces.
#include "solve/level.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) couple(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level& level = p.level;
  Run run = level.run();
  wait_for_previous_kernel();

  Segment joined = run.join();
  Outer outer{};
  if (level.is_top()) {
    outer.last = joined.last_unknown(), outer.before = wrapped(outer.last);
  } else if (!level.descends) {
    if (run.leads()) level.above.segments.box(run.number(), level.run_number()).post(joined);
    return;
  } else if (run.leads()) {
    Mailbox<Outer> box = level.above.outers.box(run.number(), level.run_number());
    outer = box.take(box.peek());
  }
  run.spread(outer);
}
