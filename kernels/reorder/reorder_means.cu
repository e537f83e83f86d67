// Each channel's mean. A block sums one segment of a few channels, and the last block of those channels to
// finish adds up the segments. The order of every sum is fixed, so the bits are too.
#include "reorder/common.cuh"

using In = Config::In;
constexpr u32 THREADS = Config::THREADS;
constexpr int IN_FLIGHT = Config::VECTORS ? 4 : 64 / (sizeof(In) < 4 ? 4 : sizeof(In));

// No sum of samples that were multiplied by this can overflow.
constexpr f64 SHRINK = 0x1p-64, LARGEST = 0x1.fffffffffffffp1023;

// A sum of f64, and the same times SHRINK in case it overflows. That alone would lose tiny samples.
struct Guarded {
  f64 plain, shrunk;

  __device__ void operator+=(Guarded other) { plain += other.plain, shrunk += other.shrunk; }
};

__device__ inline f64 shuffled_down(f64 sum, u32 distance) { return __shfl_down_sync(WHOLE_WARP, sum, distance); }
__device__ inline Guarded shuffled_down(Guarded sum, u32 distance) {
  return {shuffled_down(sum.plain, distance), shuffled_down(sum.shrunk, distance)};
}

__device__ inline f64 from_other_block(const f64* sum) { return __ldcg(sum); }
__device__ inline Guarded from_other_block(const Guarded* sum) { return {__ldcg(&sum->plain), __ldcg(&sum->shrunk)}; }

__device__ inline f64 mean(f64 sum, f64 count) { return sum / count; }
__device__ inline f64 mean(Guarded sum, f64 count) {
  if (isfinite(sum.plain)) return sum.plain / count;
  return isfinite(sum.shrunk) ? fmax(-LARGEST, fmin(sum.shrunk / count / SHRINK, LARGEST)) : sum.shrunk;
}

// Integers are summed exactly: a segment is short enough for that.
template <class T> __device__ auto term(T x) {
  if constexpr (IS_SAME<T, u32> || IS_SAME<T, i32>) return i64(x);
  else if constexpr (IS_SAME<T, u8> || IS_SAME<T, i8> || IS_SAME<T, u16> || IS_SAME<T, i16>) return i32(x);
  else if constexpr (IS_SAME<T, f64>) return Guarded{x, x * SHRINK};
  else return f64(widen(x));
}
template <class T> __device__ auto term(Vector<T> vector) {
  auto sum = term(vector.at[0]);
#pragma unroll
  for (int i = 1; i < Vector<T>::SIZE; ++i) sum += term(vector.at[i]);
  return sum;
}

// What one thread sums in, and what threads add their sums up in.
template <class Term> struct Sums {
  using Own = decltype(Term{} + i64(0));
  using Joint = f64;
};
template <> struct Sums<Guarded> {
  using Own = Guarded;
  using Joint = Guarded;
};
using Sum = Sums<decltype(term(In{}))>::Own;
using Total = Sums<decltype(term(In{}))>::Joint;
static_assert(sizeof(Total) == Config::TOTAL_BYTES);

struct Parameters {
  const In* input;
  f64* means;
  Total* partial_sums;
  u32* finished_segments;
  Axes channels;
  u64 channel_count, samples, segment_samples;
  i64 stride;
  Divisor segments;
  u32 lanes_log2;
};

// Adds every `lanes`th of `count` items, with several loads in flight.
template <class T> __device__ Sum sum_items(const T* items, i64 stride, u32 count, u32 lane, u32 lanes) {
  Sum sum{};
  u32 item = lane;
  for (; item + (IN_FLIGHT - 1) * lanes < count; item += IN_FLIGHT * lanes) {
    T loaded[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) loaded[i] = items[(item + i * lanes) * stride];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) sum += term(loaded[i]);
  }
  for (; item < count; item += lanes) sum += term(T(items[item * stride]));
  return sum;
}

__device__ Sum sum_segment(const In* first, i64 stride, u32 count, u32 lane, u32 lanes) {
  if constexpr (Config::VECTORS) {
    constexpr u32 SIZE = Vector<In>::SIZE;
    u32 head = min(count, u32(-u64(first) % VECTOR_BYTES / sizeof(In))), vectors = (count - head) / SIZE;
    u32 tail = head + vectors * SIZE;
    Sum sum = sum_items((const Vector<In>*)(first + head), 1, vectors, lane, lanes);
    sum += sum_items(first, 1, head, lane, lanes);
    sum += sum_items(first + tail, 1, count - tail, lane, lanes);
    return sum;
  } else {
    return sum_items(first, stride, count, lane, lanes);
  }
}

// Gives lane 0 the total over the `lanes` threads that are `spacing` apart.
__device__ Total sum_lanes(Total value, u32 lane, u32 lanes, u32 spacing) {
  __shared__ Total sums[THREADS];
  for (u32 half = lanes / 2; half > 0; half /= 2) {
    if (half * spacing < WARP) {
      value += shuffled_down(value, half * spacing);
    } else {
      if (lane >= half && lane < 2 * half) sums[threadIdx.x] = value;
      __syncthreads();
      if (lane < half) value += sums[threadIdx.x + half * spacing];
    }
  }
  return value;
}

extern "C" __global__ void __launch_bounds__(THREADS) reorder_means(const __grid_constant__ Parameters p) {
  // Neighbouring threads take neighbouring samples or neighbouring channels, whichever are closer in memory.
  u32 lanes = 1 << p.lanes_log2, rows = THREADS >> p.lanes_log2, spacing = Config::ALONG_SAMPLES ? 1 : rows;
  u32 lane = Config::ALONG_SAMPLES ? threadIdx.x & (lanes - 1) : threadIdx.x / rows;
  u32 row = Config::ALONG_SAMPLES ? threadIdx.x >> p.lanes_log2 : threadIdx.x & (rows - 1);
  u32 group = blockIdx.x, segment = p.segments.split(group), segments = p.segments.value;
  u64 channel = u64(group) * rows + row, first = segment * p.segment_samples;
  bool present = channel < p.channel_count;
  Offsets at = p.channels.locate(present ? channel : 0);
  u32 count = present ? u32(min(p.segment_samples, p.samples - first)) : 0;

  wait_for_previous_kernel();
  release_next_kernel();
  Total sum = Total(sum_segment(p.input + at.input + i64(first) * p.stride, p.stride, count, lane, lanes));
  sum = sum_lanes(sum, lane, lanes, spacing);
  if (segments > 1) {
    Total* partial_sums = p.partial_sums + channel * segments;
    if (present && lane == 0) {
      partial_sums[segment] = sum;
      __threadfence();
    }
    __syncthreads();
    // The count wraps to 0, ready for the next launch.
    bool last = threadIdx.x == 0 && atomicInc(p.finished_segments + group, segments - 1) == segments - 1;
    if (last) __threadfence();
    if (!__syncthreads_or(last)) return;
    sum = {};
    for (u32 i = lane; present && i < segments; i += lanes) sum += from_other_block(partial_sums + i);
    sum = sum_lanes(sum, lane, lanes, spacing);
  }
  if (present && lane == 0) p.means[at.mean] = mean(sum, f64(p.samples));
}
