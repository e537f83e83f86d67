// A program for cuSPARSE, after this one edit:  s/cusparse/tribatch/g; s/CUSPARSE/TRIBATCH/g
//
// It takes one implicit step of the heat equation along the rows of a grid, which are strided systems, and then along
// its columns, which are interleaved. A product of sines only shrinks, by a factor that is known exactly.
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tribatch.h>

enum { NX = 96, NY = 40, CELLS = NX * NY, SKIPPED = 77 };
static const double PI = 3.14159265358979323846;
static const double RATE = 25.0;  // diffusivity * dt / dx^2

static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  printf("CUDA failed: %s\n", cudaGetErrorString(error));
  exit(EXIT_FAILURE);
}

static void check(tribatchStatus_t status) {
  if (status == TRIBATCH_STATUS_SUCCESS) return;
  printf("the solver failed: %s\n", tribatchGetErrorString(status));
  exit(EXIT_FAILURE);
}

static double* upload(const double* values) {
  void* copy = NULL;
  check_cuda(cudaMalloc(&copy, CELLS * sizeof(double)));
  check_cuda(cudaMemcpy(copy, values, CELLS * sizeof(double), cudaMemcpyHostToDevice));
  return copy;
}

// One diagonal of n rows, `step` cells apart. It is zero in the row `corner`, if there is one.
static double* diagonal(double value, int n, int step, int corner) {
  static double values[CELLS];
  for (int cell = 0; cell < CELLS; cell++) values[cell] = cell / step % n == corner ? 0.0 : value;
  return upload(values);
}

static double mode(int cell) {
  const int i = cell % NX, j = cell / NX;
  return sin(3 * PI * (i + 1) / (NX + 1)) * sin(2 * PI * (j + 1) / (NY + 1));
}

static double damping(int waves, int n) { return 1 / (1 + 2 * RATE * (1 - cos(waves * PI / (n + 1)))); }

int main(void) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    puts("skipped: there is no GPU");
    return SKIPPED;
  }
  static double grid[CELLS];
  for (int cell = 0; cell < CELLS; cell++) grid[cell] = mode(cell);
  double* u = upload(grid);
  double* d = diagonal(1 + 2 * RATE, NX, 1, -1);
  double *dl_x = diagonal(-RATE, NX, 1, 0), *du_x = diagonal(-RATE, NX, 1, NX - 1);
  double *dl_y = diagonal(-RATE, NY, NX, 0), *du_y = diagonal(-RATE, NY, NX, NY - 1);
  check_cuda(cudaDeviceSynchronize());

  cudaStream_t stream = NULL;
  tribatchHandle_t handle = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(tribatchCreate(&handle));
  check(tribatchSetStream(handle, stream));

  size_t bytes_x = 0, bytes_y = 0;
  void* buffer = NULL;
  check(tribatchDgtsv2StridedBatch_bufferSizeExt(handle, NX, dl_x, d, du_x, u, NY, NX, &bytes_x));
  check(tribatchDgtsvInterleavedBatch_bufferSizeExt(handle, 0, NY, dl_y, d, du_y, u, NX, &bytes_y));
  check_cuda(cudaMalloc(&buffer, bytes_x > bytes_y ? bytes_x : bytes_y));

  check(tribatchDgtsv2StridedBatch(handle, NX, dl_x, d, du_x, u, NY, NX, buffer));
  check(tribatchDgtsvInterleavedBatch(handle, 0, NY, dl_y, d, du_y, u, NX, buffer));
  check_cuda(cudaMemcpyAsync(grid, u, sizeof grid, cudaMemcpyDeviceToHost, stream));
  check_cuda(cudaStreamSynchronize(stream));

  check_cuda(cudaStreamDestroy(stream));
  // This call now also fails if any system was left unsolved.
  check(tribatchDestroy(handle));
  void* arrays[] = {u, d, dl_x, du_x, dl_y, du_y, buffer};
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) check_cuda(cudaFree(arrays[k]));

  int wrong = 0;
  const double factor = damping(3, NX) * damping(2, NY);
  for (int cell = 0; cell < CELLS; cell++) wrong += !(fabs(grid[cell] - factor * mode(cell)) < 1e-13);
  printf("the mode shrank to %.6f of its size, with %d of %d cells wrong\n", factor, wrong, CELLS);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
