// Finishes the packed matrices that cuSPARSE sees. It multiplies by the unused corners, so they become zero,
// it has no conjugated form, and some routines need rows of padding.
#include "element.cuh"

using Value = Config::Value;
constexpr int DIAGONALS = Config::DIAGONALS, MAIN = DIAGONALS / 2;

struct Matrices {
  Value *diagonals[5], *x;  // From the lowest that there is.
  u64 n, rows, batch, row_stride, system_stride;
};

template <class T> __device__ void conjugate(T& value) {
  if constexpr (IS_COMPLEX<T>) value.im = -value.im;
}

// A thread takes one entry of each diagonal when conjugating, and otherwise one system's corners.
extern "C" __global__ void tidy(Matrices matrices) {
  auto [diagonals, x, n, rows, batch, row_stride, system_stride] = matrices;
  u64 thread = blockIdx.x * u64(blockDim.x) + threadIdx.x;
  for (u64 row = n; row < rows && thread < batch; row++) {
    u64 padding = thread * system_stride + row * row_stride;
    x[padding] = {};
#pragma unroll
    for (int k = 0; k < DIAGONALS; k++) diagonals[k][padding] = convert<Value>(k == MAIN ? 1.0f : 0.0f);
  }
#pragma unroll
  for (int k = 0; k < DIAGONALS; k++) {
    if constexpr (Config::CONJUGATES) {
      if (thread >= n * batch) return;
      if (thread / row_stride % n + k - MAIN >= n) diagonals[k][thread] = {};
      else conjugate(diagonals[k][thread]);
    } else {
      for (u64 corner = 0; corner < (k < MAIN ? MAIN - k : k - MAIN) && corner < n && thread < batch; corner++)
        diagonals[k][thread * system_stride + (k < MAIN ? corner : n - 1 - corner) * row_stride] = {};
    }
  }
}
