// Subtracts means, convolves, decimates, mixes and scales a tile of channels and samples, between any two layouts.
#include "reorder/filter/convolve.cuh"
#include "reorder/filter/load.cuh"
#include "reorder/filter/state.cuh"
#include "reorder/filter/store.cuh"

// Weights that fit among the parameters are operands of the multiply-adds, and take no loads and no registers.
struct Arguments {
  Parameters parameters;
  Vector<Work> weights[Config::INLINE_VECTORS > 0 ? Config::INLINE_VECTORS : 1];
};

__device__ Row row_at(const Parameters& p, Offsets at, i64 first, u32 side, bool keeps) {
  Row row{p.input + at.input, p.output + at.output + first * p.samples.stride.output, at.mean};
#pragma unroll
  for (int part = 0; part < PARTS && Config::DEMEANS; ++part) {
    f64 mean = mean_of(p, at.mean * PARTS + part, side, keeps) * p.headroom;
    Work high = Work(mean);
    row.mean_high[part] = high, row.mean_low[part] = isfinite(high) ? Work(mean - high) : 0;
  }
  return row;
}

// Turns a tile of samples into its `height` by `width` outputs.
__device__ void filter(const Parameters& p, const Work* weights, Shared& shared, int height, int width) {
  bool is_plain = width == COLUMNS && p.finish.is_one_step();
  if constexpr (TAPS > 0) {
    int row = threadIdx.x % ROWS, column = threadIdx.x / ROWS * STRIP;
    Sum sums[STRIP] = {};
    if (column < width) {
      convolve<(TAPS > 0 ? TAPS : 1)>(shared.tile + row * PITCH + column * DECIMATION * PARTS, weights, sums);
      if constexpr (Config::MIXES) mix(shared.turns + column, sums);
    }
    if constexpr (Config::STORES_STRIPS) {
      if (row >= height || column >= width) return;
      Out* target = shared.rows[row].output + column * p.samples.stride.output;
      if (is_plain) store_strip<false>(p, target, STRIP, sums);
      else store_strip<true>(p, target, width - column, sums);
      return;
    }
    __syncthreads();
    if (column < width) stage_strip(shared.tile + row * SUM_PITCH + column * SUM_PARTS, sums);
    __syncthreads();
  }
  if (is_plain) store_tile<false>(p, shared, height, width);
  else store_tile<true>(p, shared, height, width);
}

extern "C" __global__ void __launch_bounds__(THREADS, Config::RESIDENT_BLOCKS)
    reorder_filter(const __grid_constant__ Arguments arguments) {
  const Parameters& p = arguments.parameters;
  Shared& shared = *(Shared*)dynamic_shared();
  // Going backwards starts on what the means left in the cache.
  u32 segment = gridDim.x - 1 - blockIdx.x, group = p.groups.split(segment);
  i64 first = i64(segment) * COLUMNS, remaining = p.outputs - first;
  int height = int(min(u64(ROWS), p.channel_count - u64(group) * ROWS)), width = int(min(remaining, i64(COLUMNS)));
  // Each group of channels has one block past its last output, which keeps its state.
  bool keeps = HAS_STATE && remaining <= 0;
  auto origin = [&](u32 skip) { return first * DECIMATION + (DECIMATION > 1 ? skip : 0) - LEAD - MARGIN; };

  // Rows past the last channel repeat it, and are not stored.
  Offsets offsets{};
  if (threadIdx.x < ROWS) offsets = p.channels.locate(u64(group) * ROWS + min(int(threadIdx.x), height - 1));

  wait_for_previous_kernel();
  bool aligned = true;
  if (threadIdx.x < ROWS) {
    Progress progress{};
    if constexpr (HAS_STATE) {
      const Progress& now = *p.state.progress;
      progress = {now.position, now.skip, now.side};
    }
    Row row = row_at(p, offsets, first, progress.side, keeps && int(threadIdx.x) < height);
    shared.rows[threadIdx.x] = row;
    aligned = is_aligned(row, origin(progress.skip));
    if (HAS_STATE && threadIdx.x == 0) shared.progress = progress;
  }
  aligned = __syncthreads_and(aligned);
  Arrival arrival(p);
  if (keeps) {
    if constexpr (HISTORY > 0) keep_history(p, shared, height);
    return arrival.advance_if_last(p, shared.progress);
  }

  u32 skip = Config::CONTINUOUS ? shared.progress.skip : 0;
  load(p, shared, origin(skip), window_of(width), aligned);
  if constexpr (Config::MIXES) {
    u64 position = (Config::CONTINUOUS ? shared.progress.position : 0) + skip + first * DECIMATION;
    for (int at = threadIdx.x; at < width; at += THREADS) shared.turns[at] = turn_at(p, position + at * DECIMATION);
  }
  arrival.advance_if_last(p, shared.progress);
  __syncthreads();
  filter(p, Config::INLINE_VECTORS > 0 ? arguments.weights->at : p.weights, shared, height, width);
}
