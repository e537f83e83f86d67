// A team of lanes to each system of blocks: solves with pivoting, or repairs those that were rejected.
#include "solve/pivot/blocks/elimination.cuh"
#include "solve/pivot/tally.cuh"

// Mirrors src/cuda/solve/native/pivot/blocks.rs.
struct Parameters {
  Systems systems;
  StatusBuffers statuses;
  BandRow* factors;
  i64 batch;
  u32 teams;  // Those that have room for a factor.
  u32 solves_all;
  u32 diagnoses, unused;  // The right-hand side is made up, so only the matrix is judged.
};

__device__ inline Status solve(const Parameters& p, Band& band, const UpperFactor& upper) {
  Balance balance = balance_of(band);
  band.pins = balance.floats();
  bool input_is_finite;
  Status status = attempt_wide(p.systems.in_place, p.systems.n * BLOCK, balance, [&](bool equilibrates, bool stores) {
    Outcome outcome = sweep(band, upper, equilibrates, stores);
    if (!equilibrates) input_is_finite = outcome.input_is_finite;
    return outcome;
  });
  if (!p.diagnoses || !input_is_finite) return status;
  return band.pins || status == SINGULAR ? SINGULAR : SOLVED;
}

extern "C" __global__ void __launch_bounds__(Config::THREADS) block_lu(const __grid_constant__ Parameters p) {
  wait_for_previous_kernel();
  if (!p.solves_all && needs_no_repair(p.statuses)) return;

  // Consecutive teams belong to different blocks, so that a few systems spread over the whole device.
  Team<LANES> team;
  i64 worker = i64(Team<LANES>::number()) * gridDim.x + blockIdx.x;
  Tally tally;
#pragma unroll 1
  for (i64 number = worker; worker < p.teams && number < p.batch; number += p.teams) {
    Band band{p.systems, Offsets::of_number(p.systems, number)};
    if (!p.solves_all && p.statuses.codes[band.offsets.status] != REJECTED) continue;
    Status status = solve(p, band, {p.factors + worker * p.systems.n * BLOCK});
    if (team.lane == 0) p.statuses.codes[band.offsets.status] = status, tally.add(status);
#pragma unroll 1
    for (int position = 0; status != SOLVED && team.lane < BLOCK && position < band.n(); position++)
      band.store(position, team.lane, no_answer());
  }
  if (tally.hand_in(p.statuses.counts) && threadIdx.x == 0) close_counts(p.statuses, !p.solves_all);
}
