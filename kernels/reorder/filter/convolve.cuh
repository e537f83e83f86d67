// A thread's strip of outputs. Every sum takes its taps in order, so its bits do not depend on where tiles or
// frames are cut.
#pragma once
#include "reorder/filter/tile.cuh"

// The samples that one read of shared memory takes: as many as the start of every strip is aligned to.
constexpr int SPAN = STRIP * DECIMATION, READ = (SPAN & -SPAN) < VECTOR ? SPAN & -SPAN : VECTOR;

template <int A, int B, int C> __device__ void multiply_add(const Work* a, const Work* b, Pack<Work, C>& sum) {
#pragma unroll
  for (int i = 0; i < A; ++i) {
#pragma unroll
    for (int j = 0; j < B; ++j) sum.at[i ^ j] = fma(i & j ? -a[i] : a[i], b[j], sum.at[i ^ j]);
  }
}

// Adds COUNT taps to a strip. Each sample is read from shared memory once and used up to STRIP times.
template <int COUNT> __device__ void accumulate(const Work* window, const Work* weights, Sum (&sums)[STRIP]) {
  constexpr int READS = (MARGIN + SPAN - DECIMATION + COUNT + READ - 1) / READ, SIZE = Vector<Work>::SIZE;
  Pack<Work, READ * PARTS> x[READS];
  Vector<Work> w[(COUNT * TAP_PARTS + SIZE - 1) / SIZE];
#pragma unroll
  for (int i = MARGIN / READ; i < READS; ++i) x[i] = ((const Pack<Work, READ * PARTS>*)window)[i];
#pragma unroll
  for (int i = 0; i * SIZE < COUNT * TAP_PARTS; ++i) w[i] = ((const Vector<Work>*)weights)[i];
#pragma unroll
  for (int k = 0; k < COUNT; ++k) {
#pragma unroll
    for (int i = 0; i < STRIP; ++i) {
      int at = MARGIN + i * DECIMATION + k, tap = k * TAP_PARTS;
      multiply_add<TAP_PARTS, PARTS>(w[tap / SIZE].at + tap % SIZE, x[at / READ].at + at % READ * PARTS, sums[i]);
    }
  }
}

template <int COUNT> __device__ void convolve(const Work* window, const Work* weights, Sum (&sums)[STRIP]) {
  // The last batch takes up to a batch and a half, so that no batch is too short to pay for its reads.
  constexpr int BATCH = Config::BATCH, BATCHED = COUNT > BATCH / 2 ? (COUNT - BATCH / 2 - 1) / BATCH * BATCH : 0;
#pragma unroll 1
  for (int k = 0; k < BATCHED; k += BATCH) accumulate<BATCH>(window + k * PARTS, weights + k * TAP_PARTS, sums);
  accumulate<COUNT - BATCHED>(window + BATCHED * PARTS, weights + BATCHED * TAP_PARTS, sums);
}

// The carrier's conjugate at a sample. Its phase is an integer that wraps, so it never drifts.
__device__ inline Pack<Work, 2> turn_at(const Parameters& p, u64 position) {
  Pack<Work, 2> turn;
  sincospi(Work(i64(-(p.carrier * position))) * Work(0x1p-63), &turn.at[1], &turn.at[0]);
  return turn;
}

template <int COUNT> __device__ void mix(const Pack<Work, 2>* turns, Sum (&sums)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    Pack<Work, 2> turn = turns[i];
    Sum product{};
    multiply_add<2, SUM_PARTS>(turn.at, sums[i].at, product);
    sums[i] = product;
  }
}
