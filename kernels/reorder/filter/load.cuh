// Filling the tile with samples, less their means.
#pragma once
#include "reorder/filter/tile.cuh"

using Readers = Spread<Config::READS_ALONG_SAMPLES>;

__device__ inline i64 input_stride(const Parameters& p) { return Config::CONTIGUOUS ? PARTS : p.samples.stride.input; }

// Loading whole words keeps narrow elements packed in their registers until they are used.
template <class T> __device__ auto words_for() {
  if constexpr (alignof(T) == 16) return uint4{};
  else if constexpr (alignof(T) == 8 && sizeof(T) == 8) return uint2{};
  else if constexpr (alignof(T) == 4 && sizeof(T) == 4) return u32{};
  else return T{};
}

template <int COUNT, bool ALIGNED>
__device__ Pack<Work, COUNT> centred(const Parameters& p, const Row& row, Pack<In, COUNT, ALIGNED> loaded) {
  Pack<Work, COUNT> x;
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    x.at[i] = convert<Work>(loaded.at[i]);
    if constexpr (Config::DEMEANS)
      x.at[i] = fma(x.at[i], Work(p.headroom), -row.mean_high[i % PARTS]) - row.mean_low[i % PARTS];
  }
  return x;
}

// Any sample, counted from the start of the frame: the history comes before the frame, and zeros surround both.
__device__ inline Sample sample_at(const Parameters& p, const Shared& shared, const Row& row, i64 at) {
  if (u64(at) < p.samples.extent)
    return centred(p, row, *(const Pack<In, PARTS, false>*)(row.input + at * input_stride(p)));
  if (HISTORY > 0 && at < 0 && at >= -HISTORY)
    return ((const Sample*)p.state.histories[shared.progress.side])[(row.channel + 1) * HISTORY + at];
  return {};
}

// The registers that loads in flight may take. Strided ones need more for their addresses.
constexpr int IN_FLIGHT = Config::CONTIGUOUS ? 48 : 32;

// Loads columns `begin` to `end`, which are in the frame, WIDTH at a time and with many loads in flight.
template <int WIDTH, bool CLIPPED>
__device__ void load_inside(const Parameters& p, Shared& shared, i64 origin, int begin, int end) {
  using Loaded = Pack<In, WIDTH * PARTS, (WIDTH > 1)>;
  using Words = decltype(words_for<Loaded>());
  constexpr int STEP = Readers::LANES * WIDTH, STEPS = (WINDOW + STEP - 1) / STEP;
  constexpr int REGISTERS = Readers::PASSES * ((sizeof(Loaded) + 3) / 4),
                MOST = REGISTERS < IN_FLIGHT ? IN_FLIGHT / REGISTERS : 1;
  constexpr int BATCHES = (STEPS + MOST - 1) / MOST, BATCH = (STEPS + BATCHES - 1) / BATCHES;
  Readers me;
  i64 stride = input_stride(p);
#pragma unroll 1
  for (int first = 0; first < STEPS; first += BATCH) {
    auto column = [&](int step) { return (first + step) * STEP + me.lane * WIDTH; };
    auto present = [&](int step) {
      if (CLIPPED) return u32(column(step) - begin) < u32(end - begin);
      return (BATCHES - 1) * BATCH + step < WINDOW / STEP || column(step) < WINDOW;
    };
    Words words[Readers::PASSES][BATCH];
#pragma unroll
    for (int pass = 0; pass < Readers::PASSES; ++pass) {
      const In* source = shared.rows[me.row(pass)].input + (origin + column(0)) * stride;
      __builtin_assume(__isGlobal(source));
#pragma unroll
      for (int step = 0; step < BATCH; ++step)
        if (present(step)) words[pass][step] = *(const Words*)(source + step * STEP * stride);
    }
#pragma unroll
    for (int pass = 0; pass < Readers::PASSES; ++pass) {
      Row row = shared.rows[me.row(pass)];
      Work* target = shared.tile + me.row(pass) * PITCH + column(0) * PARTS;
#pragma unroll
      for (int step = 0; step < BATCH; ++step) {
        if (!present(step)) continue;
        Loaded loaded;
        memcpy(&loaded, &words[pass][step], sizeof(Loaded));
        *(Pack<Work, WIDTH * PARTS>*)(target + step * STEP * PARTS) = centred(p, row, loaded);
      }
    }
  }
}

// Whether the row's window can be loaded a vector at a time.
__device__ inline bool is_aligned(const Row& row, i64 origin) {
  return u64(row.input + origin * PARTS) % (VECTOR * PARTS * sizeof(In)) == 0;
}

// Fills the first `len` columns of the window that starts at sample `origin`.
__device__ inline void load(const Parameters& p, Shared& shared, i64 origin, int len, bool aligned) {
  int begin = int(min(max(-origin, i64(0)), i64(len)));
  int end = int(min(max(i64(p.samples.extent) - origin, i64(begin)), i64(len)));
  if (Config::LOADS_VECTORS && aligned) {
    begin = (begin + VECTOR - 1) / VECTOR * VECTOR, end = max(begin, end / VECTOR * VECTOR);
    load_inside<VECTOR, true>(p, shared, origin, begin, end);
  } else if (end - begin == WINDOW) {
    load_inside<1, false>(p, shared, origin, begin, end);
  } else {
    load_inside<1, true>(p, shared, origin, begin, end);
  }
  Readers me;
#pragma unroll 1
  for (int outside = me.lane; outside < len - (end - begin); outside += Readers::LANES) {
    int column = outside < begin ? outside : outside + end - begin;
#pragma unroll 1
    for (int pass = 0; pass < Readers::PASSES; ++pass)
      ((Sample*)(shared.tile + me.row(pass) * PITCH))[column] =
          sample_at(p, shared, shared.rows[me.row(pass)], origin + column);
  }
}
