// Carrying a signal from one run to the next. It all happens on the device, so that a graph can replay it.
#pragma once
#include "reorder/filter/load.cuh"

// Mirrors `RunningMean::after` in src/reorder/mean.rs.
__device__ inline RunningMean after_frame(RunningMean before, f64 mean, const State& state) {
  f64 kept = before.weight * state.decay, total = kept + state.weight;
  if (!isfinite(mean)) return {before.weight > 0 ? before.mean : mean, before.weight};
  if (kept == 0) return {mean, total};
  f64 blend = kept / total * before.mean + state.weight / total * mean;
  return {fmin(fmax(blend, fmin(before.mean, mean)), fmax(before.mean, mean)), total};
}

// The mean to subtract from one part of one channel. The block that `keeps` the state records a running one.
__device__ inline f64 mean_of(const Parameters& p, i64 index, u32 side, bool keeps) {
  f64 mean = p.means[index];
  if constexpr (Config::RUNNING) {
    RunningMean running = after_frame(p.state.running[side][index], mean, p.state);
    mean = running.mean;
    if (keeps) p.state.running[side ^ 1][index] = running, p.state.reported_means[index] = mean;
  }
  return mean;
}

__device__ inline void keep_history(const Parameters& p, const Shared& shared, int height) {
  Readers me;
  for (int pass = 0; pass < Readers::PASSES && me.row(pass) < height; ++pass) {
    const Row& row = shared.rows[me.row(pass)];
    Sample* history = (Sample*)p.state.histories[shared.progress.side ^ 1] + row.channel * HISTORY;
    for (int at = me.lane; at < HISTORY; at += Readers::LANES)
      history[at] = sample_at(p, shared, row, i64(p.samples.extent) - HISTORY + at);
  }
}

// One thread counts its block in, once the block has its own copy of the progress. The last to do so moves it on.
struct Arrival {
  u32 before_me;

  __device__ explicit Arrival(const Parameters& p) : before_me(~0u) {
    if (HAS_STATE && threadIdx.x == 0 && p.state.advances)
      before_me = atomicInc(&p.state.progress->arrivals, gridDim.x - 1);
  }

  // Called later, so that nothing waits for the count.
  __device__ void advance_if_last(const Parameters& p, const Progress& old) const {
    if (!HAS_STATE || before_me != gridDim.x - 1) return;
    u64 samples = Config::CONTINUOUS ? p.samples.extent : 0;
    u32 skip = (old.skip + DECIMATION - u32(samples % DECIMATION)) % DECIMATION;
    *p.state.progress = {old.position + samples, skip, old.side ^ 1};
  }
};
