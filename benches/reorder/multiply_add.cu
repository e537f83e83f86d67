// Independent chains of multiply-adds, and next to nothing else. CHAINS and UNROLLED are defined ahead of this file.

extern "C" __global__ void multiply_add(float* sink, float factor, unsigned rounds) {
  float term = 0.37f * threadIdx.x, sums[CHAINS], total = 0;
  for (int chain = 0; chain < CHAINS; ++chain) sums[chain] = term + chain;
#pragma unroll 1
  for (unsigned round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < UNROLLED * CHAINS; ++i) sums[i % CHAINS] = fmaf(sums[i % CHAINS], factor, term);
  }
  for (float sum : sums) total += sum;
  // Never so, but it keeps the work.
  if (total == -1.2345f) *sink = total;
}
