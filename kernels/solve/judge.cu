// After the second pass: from the report on each piece, reaches the verdict on a system.
#include "solve/level.cuh"

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) judge(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Level& level = p.level;
  Run run = level.run();
  wait_for_previous_kernel();

  Evidence evidence = run.total_evidence();
  if (!run.leads()) return;
  if (level.is_top()) {
    i64 index = Offsets::of_number(p.systems, run.number()).status;
    p.ledger.record_verdict(index, evidence.is_accepted(p.systems.n));
  } else {
    // A row of the identity, whose unknown is zero, adds nothing to the evidence.
    LastRow harmless = LastRow::of(Row::identity(), {}, {});
    level.above.reports.box(run.number(), level.run_number()).post({harmless, evidence, {}});
  }
}
