// Finishes the packed matrices that cuSPARSE sees. It multiplies by the unused corners, so they become zero,
// it has no conjugated form, and some routines need a row of padding.
#include "element.cuh"

using Value = Config::Value;

struct Matrices {
  Value* arrays[4];
  u64 n, rows, batch, row_stride, system_stride;
};

template <class T> __device__ void conjugate(T& value) {
  if constexpr (IS_COMPLEX<T>) value.im = -value.im;
}

// A thread takes one entry of each diagonal when conjugating, and otherwise one system's corners.
extern "C" __global__ void tidy(Matrices matrices) {
  auto [arrays, n, rows, batch, row_stride, system_stride] = matrices;
  auto [lower, diag, upper, x] = arrays;
  u64 thread = blockIdx.x * u64(blockDim.x) + threadIdx.x;
  if (rows > n && thread < batch) {
    u64 padding = thread * system_stride + n * row_stride;
    lower[padding] = upper[padding] = x[padding] = {};
    diag[padding] = convert<Value>(1.0f);
  }
  if constexpr (Config::CONJUGATES) {
    if (thread >= n * batch) return;
    u64 row = thread / row_stride % n;
    conjugate(diag[thread]);
    if (row == 0) lower[thread] = {};
    else conjugate(lower[thread]);
    if (row == n - 1) upper[thread] = {};
    else conjugate(upper[thread]);
  } else if (thread < batch) {
    lower[thread * system_stride] = {};
    upper[thread * system_stride + (n - 1) * row_stride] = {};
  }
}
