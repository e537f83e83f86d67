// Subtracts means, convolves and scales a tile of channels and samples, between any two layouts.
#include "reorder/common.cuh"

using In = Config::In;
using Out = Config::Out;
using Work = Config::Work;

constexpr int THREADS = Config::THREADS, TAPS = Config::TAPS;
// The tile, and the consecutive outputs that one thread sums in registers.
constexpr int ROWS = Config::ROWS, STRIP = Config::STRIP, COLUMNS = THREADS / ROWS * STRIP;
// The samples that a row of outputs depends on start LEAD before it.
constexpr int LEAD = TAPS / 2, WINDOW = COLUMNS + (TAPS > 0 ? TAPS - 1 : 0), PITCH = Config::PITCH;
constexpr int VECTOR = Vector<Work>::SIZE;

struct Parameters {
  const In* input;
  Out* output;
  const f64* means;
  const Work* weights;
  f64 headroom;
  Finish finish;
  Axes channels;
  Axis samples;
  u64 channel_count;
  Divisor groups;
  u32 unused;
};

// The mean is in two parts, so that a large offset costs f32 no accuracy.
struct Row {
  const In* input;
  Out* output;
  Work mean_high, mean_low;
};

// Spreads the threads over the tile, with neighbours along a row or down a column.
template <bool ALONG_SAMPLES> struct Spread {
  static constexpr int LANES = ALONG_SAMPLES && THREADS / ROWS < WARP && ROWS <= WARP ? WARP : THREADS / ROWS;
  static constexpr int HEIGHT = THREADS / LANES, PASSES = ROWS / HEIGHT;
  int lane = ALONG_SAMPLES ? threadIdx.x % LANES : threadIdx.x / HEIGHT;
  int row = ALONG_SAMPLES ? threadIdx.x / LANES : threadIdx.x % HEIGHT;
};

// Fills the window, of which only the columns from `begin` to `end` are in the array if it is CLIPPED.
template <bool CLIPPED> __device__ void load(const Parameters& p, const Row* rows, int begin, int end, Work* tile) {
  using Threads = Spread<Config::READS_ALONG_SAMPLES>;
  constexpr int LANES = Threads::LANES, STEPS = (WINDOW + LANES - 1) / LANES;
  constexpr int MOST = 32 / Threads::PASSES, BATCH = STEPS < MOST ? STEPS : MOST;
  Threads me;
  i64 stride = Config::CONTIGUOUS ? 1 : p.samples.stride.input;
#pragma unroll 1
  for (int first = 0; first < STEPS; first += BATCH) {
    auto column = [&](int step) { return (first + step) * LANES + me.lane; };
    auto in_window = [&](int step) { return (first + step + 1) * LANES <= WINDOW || column(step) < WINDOW; };
    auto present = [&](int step) { return CLIPPED ? column(step) >= begin && column(step) < end : in_window(step); };
    In loaded[Threads::PASSES][BATCH];
#pragma unroll
    for (int pass = 0; pass < Threads::PASSES; ++pass) {
      const In* source = rows[me.row + pass * Threads::HEIGHT].input + column(0) * stride;
      __builtin_assume(__isGlobal(source));
#pragma unroll
      for (int step = 0; step < BATCH; ++step)
        loaded[pass][step] = present(step) ? source[step * LANES * stride] : In{};
    }
#pragma unroll
    for (int pass = 0; pass < Threads::PASSES; ++pass) {
      int row = me.row + pass * Threads::HEIGHT;
      Work high = rows[row].mean_high, low = rows[row].mean_low, headroom = Work(p.headroom);
#pragma unroll
      for (int step = 0; step < BATCH; ++step) {
        Work x = convert<Work>(loaded[pass][step]) * headroom - high - low;
        if (in_window(step)) tile[row * PITCH + column(step)] = !CLIPPED || present(step) ? x : 0;
      }
    }
  }
}

// Adds COUNT taps to a strip. Each sample is read from shared memory once and used up to STRIP times.
template <int COUNT> __device__ void accumulate(const Work* window, const Work* weights, Work (&sums)[STRIP]) {
  Vector<Work> x[(STRIP + COUNT - 1 + VECTOR - 1) / VECTOR], w[(COUNT + VECTOR - 1) / VECTOR];
#pragma unroll
  for (int i = 0; i * VECTOR < STRIP + COUNT - 1; ++i) x[i] = ((const Vector<Work>*)window)[i];
#pragma unroll
  for (int i = 0; i * VECTOR < COUNT; ++i) w[i] = ((const Vector<Work>*)weights)[i];
#pragma unroll
  for (int k = 0; k < COUNT; ++k) {
#pragma unroll
    for (int i = 0; i < STRIP; ++i)
      sums[i] = fma(w[k / VECTOR].at[k % VECTOR], x[(i + k) / VECTOR].at[(i + k) % VECTOR], sums[i]);
  }
}

// Replaces the start of each row of the window by its outputs.
template <int COUNT> __device__ void convolve(const Work* weights, Work* tile) {
  // The last batch takes up to a batch and a half, so that no batch is too short to pay for its reads.
  constexpr int BATCH = 8 * VECTOR, BATCHED = COUNT > BATCH / 2 ? (COUNT - BATCH / 2 - 1) / BATCH * BATCH : 0;
  Work* strip = tile + threadIdx.x / (THREADS / ROWS) * PITCH + threadIdx.x % (THREADS / ROWS) * STRIP;
  Work sums[STRIP] = {};
#pragma unroll 1
  for (int k = 0; k < BATCHED; k += BATCH) accumulate<BATCH>(strip + k, weights + k, sums);
  accumulate<COUNT - BATCHED>(strip + BATCHED, weights + BATCHED, sums);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < STRIP; i += VECTOR) {
    Vector<Work> vector;
#pragma unroll
    for (int j = 0; j < VECTOR; ++j) vector.at[j] = sums[i + j];
    *(Vector<Work>*)(strip + i) = vector;
  }
  __syncthreads();
}

// Only a CLIPPED store takes a gain of several steps, which is rare.
template <bool CLIPPED>
__device__ void store(const Parameters& p, const Row* rows, int height, int width, const Work* tile) {
  using Threads = Spread<Config::WRITES_ALONG_SAMPLES>;
  constexpr int PARTS = CLIPPED ? 3 : 1;
  Threads me;
  Finisher<Config> finisher(p.finish);
#pragma unroll
  for (int pass = 0; pass < Threads::PASSES; ++pass) {
    int row = me.row + pass * Threads::HEIGHT;
    if (row >= height) return;
    Out* target = rows[row].output + me.lane * p.samples.stride.output;
    __builtin_assume(__isGlobal(target));
#pragma unroll
    for (int first = 0; first < COLUMNS; first += Threads::LANES) {
      bool whole = !CLIPPED && first + Threads::LANES <= COLUMNS;
      if (whole || first + me.lane < width) *target = finisher.output<PARTS>(tile[row * PITCH + first + me.lane]);
      target += Threads::LANES * p.samples.stride.output;
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, Config::RESIDENT_BLOCKS)
    reorder_filter(const __grid_constant__ Parameters p) {
  Work* tile = (Work*)dynamic_shared();
  Row* rows = (Row*)(tile + ROWS * PITCH);
  // Going backwards starts on what the means left in the cache.
  u32 segment = gridDim.x - 1 - blockIdx.x, group = p.groups.split(segment);
  i64 first = i64(segment) * COLUMNS, remaining = p.samples.extent - first;
  int height = int(min(u64(ROWS), p.channel_count - u64(group) * ROWS));

  wait_for_previous_kernel();
  if (threadIdx.x < ROWS) {
    // Rows past the last channel repeat it, and are not stored.
    Offsets at = p.channels.locate(u64(group) * ROWS + min(int(threadIdx.x), height - 1));
    f64 mean = p.means ? p.means[at.mean] * p.headroom : 0;
    Work high = Work(mean), low = isfinite(high) ? Work(mean - high) : 0;
    rows[threadIdx.x] = {p.input + at.input + (first - LEAD) * p.samples.stride.input,
                         p.output + at.output + first * p.samples.stride.output, high, low};
  }
  __syncthreads();

  int begin = int(max(i64(0), LEAD - first)), end = int(min(i64(WINDOW), remaining + LEAD));
  if (begin == 0 && end == WINDOW) load<false>(p, rows, begin, end, tile);
  else load<true>(p, rows, begin, end, tile);
  __syncthreads();
  if constexpr (TAPS > 0) convolve<(TAPS > 0 ? TAPS : 1)>(p.weights, tile);
  if (remaining >= COLUMNS && p.finish.is_one_step()) store<false>(p, rows, height, COLUMNS, tile);
  else store<true>(p, rows, height, int(min(remaining, i64(COLUMNS))), tile);
}
