// From sums to outputs. Only a CLIPPED store takes a gain of several steps, which is rare.
#pragma once
#include "reorder/filter/tile.cuh"

template <bool CLIPPED> __device__ Out finished(Finisher<Config>& finisher, Sum sum) {
  constexpr int STEPS = CLIPPED ? 3 : 1;
  if constexpr (SUM_PARTS == 2) return finisher.output<STEPS>(Complex<Work>{sum.at[0], sum.at[SUM_PARTS - 1]});
  else return finisher.output<STEPS>(sum.at[0]);
}

// Straight from registers, where the threads of a warp hold channels that lie side by side.
template <bool CLIPPED>
__device__ void store_strip(const Parameters& p, Out* target, int width, const Sum (&sums)[STRIP]) {
  Finisher<Config> finisher(p.finish);
  __builtin_assume(__isGlobal(target));
#pragma unroll
  for (int i = 0; i < STRIP; ++i, target += p.samples.stride.output)
    if (!CLIPPED || i < width) *target = finished<CLIPPED>(finisher, sums[i]);
}

// Otherwise the sums take the place of the samples, and the threads share them out anew.
__device__ inline void stage_strip(Work* strip, const Sum (&sums)[STRIP]) {
  constexpr int REALS = STRIP * SUM_PARTS,
                SIZE = (REALS & -REALS) < Vector<Work>::SIZE ? REALS & -REALS : Vector<Work>::SIZE;
#pragma unroll
  for (int i = 0; i < REALS; i += SIZE) {
    Pack<Work, SIZE> pack;
#pragma unroll
    for (int j = 0; j < SIZE; ++j) pack.at[j] = sums[(i + j) / SUM_PARTS].at[(i + j) % SUM_PARTS];
    *(Pack<Work, SIZE>*)(strip + i) = pack;
  }
}

template <bool CLIPPED> __device__ void store_tile(const Parameters& p, const Shared& shared, int height, int width) {
  using Writers = Spread<Config::WRITES_ALONG_SAMPLES>;
  Writers me;
  Finisher<Config> finisher(p.finish);
#pragma unroll
  for (int pass = 0; pass < Writers::PASSES; ++pass) {
    if (me.row(pass) >= height) return;
    const Sum* sums = (const Sum*)(shared.tile + me.row(pass) * SUM_PITCH) + me.lane;
    Out* target = shared.rows[me.row(pass)].output + me.lane * p.samples.stride.output;
    __builtin_assume(__isGlobal(target));
#pragma unroll
    for (int first = 0; first < COLUMNS; first += Writers::LANES) {
      bool whole = !CLIPPED && first + Writers::LANES <= COLUMNS;
      if (whole || first + me.lane < width) *target = finished<CLIPPED>(finisher, sums[first]);
      target += Writers::LANES * p.samples.stride.output;
    }
  }
}
