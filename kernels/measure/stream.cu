// The floor: reads and writes each 16-byte chunk once, and does next to nothing else.
#include "integer.cuh"

constexpr int STREAMS = 4;

struct alignas(16) Chunk {
  u64 low, high;
};

struct StreamParameters {
  const Chunk* from;
  Chunk* to;
  u64 read, written, threads;
};

extern "C" __global__ void stream(StreamParameters parameters) {
  u64 thread = blockIdx.x * u64(blockDim.x) + threadIdx.x;
  if (thread >= parameters.threads) return;

  Chunk chunks[STREAMS] = {}, sum = {};
#pragma unroll
  for (int i = 0; i < STREAMS; i++)
    if (thread + i * parameters.threads < parameters.read) chunks[i] = parameters.from[thread + i * parameters.threads];
#pragma unroll
  for (int i = 0; i < STREAMS; i++) sum.low += chunks[i].low, sum.high += chunks[i].high;
#pragma unroll
  for (int i = 0; i < STREAMS; i++)
    if (thread + i * parameters.threads < parameters.written) parameters.to[thread + i * parameters.threads] = sum;

  // Next to impossible, but it keeps the loads of the threads that store nothing.
  if ((sum.low ^ sum.high) == ~0ull) parameters.to[0] = sum;
}
