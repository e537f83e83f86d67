// Gives every rejected system its answer or its status, or does so for all. They are listed, and then go through
// rounds together, in which the whole grid shares each system as a tree.
#include "solve/pivot/serial/elimination.cuh"
#include "solve/pivot/tree/visit.cuh"

constexpr int LISTED_BY_THREAD = 8;

// Each warp lists a run of systems in their order, so that those which share sectors stay together.
__device__ inline void list_rejected(Classifier& classifier, u32 size, u32 item) {
  const Parameters& p = classifier.p;
  u32 lane = threadIdx.x % WARP, first = (item * THREADS + threadIdx.x - lane) * LISTED_BY_THREAD + lane, wanted = 0;
#pragma unroll 1
  for (int k = 0; k < LISTED_BY_THREAD && first + k * WARP < size; k++) {
    Offsets offsets = Offsets::of_number(p.systems, classifier.first_number + first + k * WARP);
    bool is_wanted = p.solves_all || p.statuses.codes[offsets.status] == REJECTED;
    wanted |= u32(is_wanted && !(IS_RANGED && classifier.settle_if_empty(offsets))) << k;
  }
  u32 found[LISTED_BY_THREAD], total = 0, next = 0;
#pragma unroll
  for (int k = 0; k < LISTED_BY_THREAD; k++) total += __popc(found[k] = __ballot_sync(WHOLE_WARP, wanted >> k & 1));
  if (total == 0) return;
  Round round = Config::VERIFIED ? SURVEY : Classifier::first_pivoting({});
  if (lane == 0) next = atomicAdd(&classifier.window->listed, total), classifier.window->is_wanted[round] = true;
  next = __shfl_sync(WHOLE_WARP, next, 0);
#pragma unroll
  for (int k = 0; k < LISTED_BY_THREAD; next += __popc(found[k++]))
    if (wanted >> k & 1) p.list[next + __popc(found[k] & ((1u << lane) - 1))] = {{}, first + k * WARP, round};
}

// Gives `work` each entry that is in `round`, with `threads` threads of each block taking one each.
template <class Work>
__device__ void for_entries(PhaseScheduler& phases, const Parameters& p, u32 listed, Round round, u32 threads,
                            Work work) {
  phases.phase((listed + threads - 1) / threads, [&](u32 item) {
    u32 listing = item * threads + threadIdx.x;
    if (threadIdx.x >= threads || listing >= listed) return;
    Entry entry = p.list[listing];
    if (entry.round == round) work(entry), p.list[listing] = entry;
  });
}

// Apart from the rest, which makes both quicker to compile.
__device__ __noinline__ Status solve_serially(const Parameters& p, i64 number) {
  Checkpoints checkpoints{(Front*)p.workspace + blockIdx.x * p.serial_threads + threadIdx.x,
                          i64(gridDim.x) * p.serial_threads};
  return solve_with_pivoting(Band(p.systems, Offsets::of_number(p.systems, number)), checkpoints);
}

__device__ inline void repair_window(PhaseScheduler& phases, Classifier& classifier) {
  const Parameters& p = classifier.p;
  u32 size = u32(min(p.batch - classifier.first_number, i64(p.window_size))), per_item = THREADS * LISTED_BY_THREAD;
  phases.phase((size + per_item - 1) / per_item, [&](u32 item) { list_rejected(classifier, size, item); });
#pragma unroll 1
  for (Round round = SURVEY; round < ROUNDS; round = Round(round + 1)) {
    phases.wait_for_earlier_phases();
    if (!classifier.window->is_wanted[round]) continue;
    u32 listed = classifier.window->listed;
    if (round == SERIAL_LU) {
      if constexpr (Config::HAS_SERIAL_LU)
        for_entries(phases, p, listed, SERIAL_LU, p.serial_threads,
                    [&](Entry& entry) { classifier.settle(entry, solve_serially(p, classifier.number_of(entry))); });
      continue;
    }
#pragma unroll 1
    for (u32 index = 0; index < Stage::count(p, round); index++) {
      Stage stage = Stage::of(p, index);
      const Level& level = p.levels[stage.level];
      phases.phase(Tile::groups(level, listed) * level.tiles,
                   [&](u32 item) { Visit(classifier, round, stage, listed, item).run(); });
    }
    if (Config::VERIFIED && round < ROW_SUMS)
      for_entries(phases, p, listed, round, THREADS, [&](Entry& entry) {
        if (round == SURVEY) classifier.classify(entry);
        else classifier.send(entry, ROW_SUMS);
      });
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) repair(const __grid_constant__ Parameters p) {
  wait_for_previous_kernel();
  Counts* counts = p.statuses.counts;
  if (!p.solves_all && needs_no_repair(p.statuses)) return;

  PhaseScheduler phases(p.tickets);
  Classifier classifier{p, p.windows, 0, {}};
#pragma unroll 1
  for (; classifier.first_number < p.batch; classifier.first_number += p.window_size, classifier.window++)
    repair_window(phases, classifier);

  // A block that starts late still has to read every window's counts, so only the last to finish may clear them.
  if (!classifier.tally.hand_in(counts)) return;
  for (Window* window = p.windows + threadIdx.x; window < classifier.window; window += THREADS) *window = {};
  if (threadIdx.x == 0) *p.tickets = {}, close_counts(p.statuses, !p.solves_all);
}
