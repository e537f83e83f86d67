// The calls that are shaped like cuSPARSE's.  usage: gtsv types|handles
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

enum { STRIDED = -1, M = 9, MOST_SYSTEMS = 24 };

// The size query, and then the solve, through the calls of one type.
#define SOLVE(letter)                                                                                                  \
  (algo == STRIDED                                                                                                     \
       ? tribatch##letter##gtsv2StridedBatch_bufferSizeExt(handle, m, a[0], a[1], a[2], a[3], count, pitch, &bytes) || \
             tribatch##letter##gtsv2StridedBatch(handle, m, a[0], a[1], a[2], a[3], count, pitch, NULL)                \
       : tribatch##letter##gtsvInterleavedBatch_bufferSizeExt(handle, algo, m, a[0], a[1], a[2], a[3], count,          \
                                                              &bytes) ||                                               \
             tribatch##letter##gtsvInterleavedBatch(handle, algo, m, a[0], a[1], a[2], a[3], count, NULL))

static void solve(tribatchHandle_t handle, int type, int algo, int m, int count, int pitch, void* const* a) {
  size_t bytes = 0;
  if (type == TRIBATCH_F32) OK(SOLVE(S));
  if (type == TRIBATCH_F64) OK(SOLVE(D));
  if (type == TRIBATCH_C32) OK(SOLVE(C));
  if (type == TRIBATCH_C64) OK(SOLVE(Z));
  CHECK(bytes > 0);
}

// Strided systems have two spare rows each. The corners hold noise.
static void test(tribatchHandle_t handle, cudaStream_t stream, int type, int algo, int m, int count) {
  const int operands[] = {LOWER, DIAG, UPPER, X}, pitch = m + 2, axis = algo == STRIDED;
  const int64_t shape[] = {axis ? count : m, axis ? pitch : count, 1};
  Systems s = {.options = TRIBATCH_IN_PLACE, .axis = axis, .n = m, .block = 1};
  void* arrays[4];
  for (int k = 0; k < 4; k++) {
    s.arrays[operands[k]] = array_new(type, GRID_AXES, shape, C_ORDER, k == 1 ? 4 : 0);
    arrays[k] = upload(s.arrays[operands[k]].buffer, s.arrays[operands[k]].bytes);
  }
  Array found = array_new(type, GRID_AXES, shape, C_ORDER, 0);
  solve(handle, type, algo, m, count, pitch, arrays);
  for (int k = 0; k < 4; k++) {
    download(found.buffer, arrays[k], found.bytes, stream);
    CHECK(k == 3 || !memcmp(found.buffer, s.arrays[operands[k]].buffer, found.bytes));
    CUDA(cudaFree(arrays[k]));
  }
  const double tolerance = type == TRIBATCH_F32 || type == TRIBATCH_C32 ? 1e-6 : 2e-15;  // 30 eps |x|
  for (int system = 0; system < count; system++) {
    int64_t index[MOST_AXES] = {system, system};
    double complex expected[MOST_UNKNOWNS];
    reference_solve(&s, index, expected);
    for (int row = 0; row < shape[axis]; row++) {
      index[axis] = row;
      CHECK(cabs(array_get(&found, index) - (row < m ? expected[row] : array_get(&s.arrays[X], index))) < tolerance);
    }
  }
  for (int k = 0; k < 4; k++) free(s.arrays[operands[k]].buffer);
  free(found.buffer);
}

static void every_type_and_algo_is_solved(tribatchHandle_t handle, cudaStream_t stream) {
  for (int type = TRIBATCH_F32; type <= TRIBATCH_C64; type++) {
    for (int algo = STRIDED; algo <= 2; algo++) test(handle, stream, type, algo, M, 37);
  }
  for (int m = 1; m <= 3; m++) test(handle, stream, TRIBATCH_F64, STRIDED, m, 5);
  for (int count = 1; count < 3000; count = 3 * count + 1) {
    test(handle, stream, TRIBATCH_F64, STRIDED, M, count);
    test(handle, stream, TRIBATCH_F64, 0, M, count);
  }
  OK(tribatchDestroy(handle));
}

static void misuse_is_refused(tribatchHandle_t handle, cudaStream_t stream, const double* zeros, double* x) {
  const double on_host[M] = {0};
  cudaGraph_t graph = NULL;
  REFUSED(tribatchDgtsv2StridedBatch(handle, M, zeros, zeros, zeros, x, 1, M - 1, NULL), "`batchStride`");
  REFUSED(tribatchDgtsv2StridedBatch(handle, -1, zeros, zeros, zeros, x, 1, M, NULL), "`m`");
  REFUSED(tribatchDgtsv2StridedBatch(handle, M, zeros, NULL, zeros, x, 1, M, NULL), "`diag` is null");
  REFUSED(tribatchDgtsv2StridedBatch(handle, M, on_host, zeros, zeros, x, 1, M, NULL), "outside device memory");
  REFUSED(tribatchDgtsv2StridedBatch(handle, M, zeros, x, zeros, x, 1, M, NULL), "overlaps");
  REFUSED(tribatchDgtsvInterleavedBatch(handle, 3, M, zeros, zeros, zeros, x, 1, NULL), "`algo`");
  REFUSED(tribatchDgtsvInterleavedBatch(handle, 0, M, zeros, zeros, zeros, x, -1, NULL), "`batchCount`");
  REFUSED(tribatchDgtsvInterleavedBatch_bufferSizeExt(handle, 0, M, zeros, zeros, zeros, x, 1, NULL), "null");
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  REFUSED(tribatchDgtsv2StridedBatch(handle, M, zeros, zeros, zeros, x, 1, M, NULL), "graph");
  CUDA(cudaStreamEndCapture(stream, &graph));
  OK(tribatchDgtsv2StridedBatch(handle, M, NULL, NULL, NULL, NULL, 0, M, NULL));
  OK(tribatchDgtsvInterleavedBatch(handle, 0, 0, NULL, NULL, NULL, NULL, 1, NULL));
  OK(tribatchGetFailures(handle, NULL));
}

static void a_handle_keeps_order_and_counts(tribatchHandle_t handle, cudaStream_t stream) {
  double values[M * MOST_SYSTEMS] = {0};
  double *zeros = upload(values, sizeof values), *x = upload(values, sizeof values);
  for (int k = 0; k < COUNT(values); k++) values[k] = 2;
  double* twos = upload(values, sizeof values);
  misuse_is_refused(handle, stream, zeros, x);

  // Three systems use a part of the plan for four.
  OK(tribatchDgtsv2StridedBatch(handle, M, zeros, twos, zeros, x, 4, M, NULL));
  OK(tribatchGetFailures(handle, NULL));
  copy_late(x, twos, sizeof values, stream);
  OK(tribatchDgtsv2StridedBatch(handle, M, zeros, twos, zeros, x, 3, M, NULL));
  CHECK(has_not_waited());
  download(values, x, sizeof values, stream);
  for (int k = 0; k < COUNT(values); k++) CHECK(fabs(values[k] - (k < 3 * M ? 1 : 2)) < 1e-15);

  // Each stride needs a plan, and these are more than a handle keeps.
  int64_t count = 0;
  for (int gap = 0; gap < 20; gap++)
    OK(tribatchDgtsv2StridedBatch(handle, M, zeros, zeros, zeros, x, 3, M + 2 * gap, NULL));
  FAILS(tribatchGetFailures(handle, &count), TRIBATCH_UNSOLVED, "60 in all");
  CHECK(count == 60);
  OK(tribatchGetFailures(handle, &count));

  OK(tribatchDgtsv2StridedBatch(handle, M, zeros, zeros, zeros, x, 3, M, NULL));
  CUDA(cudaStreamDestroy(stream));
  FAILS(tribatchDestroy(handle), TRIBATCH_UNSOLVED, "3 in all");
  FAILS(tribatchSetStream(handle, NULL), TRIBATCH_INVALID_HANDLE, "destroyed");
}

int main(int argc, char** argv) {
  cudaStream_t stream = side_stream_or_skip();
  tribatchHandle_t handle = NULL;
  OK(tribatchCreate(&handle));
  OK(tribatchSetStream(handle, stream));
  (argc > 1 && !strcmp(argv[1], "types") ? every_type_and_algo_is_solved : a_handle_keeps_order_and_counts)(handle,
                                                                                                            stream);
}
