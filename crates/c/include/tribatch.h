/* tribatch: batched tridiagonal solves on NVIDIA GPUs and CPUs. The manual is docs/c.md.
 * Generated from the Rust sources by: UPDATE_EXPECT=1 cargo test --package tribatch-header */

#ifndef TRIBATCH_H
#define TRIBATCH_H

#include <stddef.h>
#include <stdint.h>

// The call did what was asked. Every other code leaves a message for `tribatch_last_error`.
#define TRIBATCH_SUCCESS 0

// The call was carried out, but some systems have no answer. Their `x` is all NaN.
#define TRIBATCH_UNSOLVED 1

// An argument is null, out of range or at odds with another. Nothing was written.
#define TRIBATCH_INVALID_ARGUMENT 2

// A handle is null, was destroyed or was never made. Nothing was written.
#define TRIBATCH_INVALID_HANDLE 3

// Memory ran out, on the host or on the device.
#define TRIBATCH_OUT_OF_MEMORY 4

// There is no usable GPU, or the driver or NVRTC is missing.
#define TRIBATCH_NO_DEVICE 5

// A call into CUDA failed.
#define TRIBATCH_CUDA_FAILED 6

// A bug in tribatch. The handle that was in use can only be destroyed.
#define TRIBATCH_INTERNAL_ERROR 7

// A call across ranks failed on another rank, or in the transport.
#define TRIBATCH_RANK_FAILED 8

// Status: the system has an answer that passes LAPACK's residual test.
#define TRIBATCH_SOLVED 0

// Status: the matrix is singular.
#define TRIBATCH_SINGULAR 1

// Status: the input holds NaN or infinity, or the answer overflows.
#define TRIBATCH_NON_FINITE 2

// Type: `float`.
#define TRIBATCH_F32 1

// Type: `double`.
#define TRIBATCH_F64 2

// Type: a complex number of two `float`s.
#define TRIBATCH_C32 3

// Type: a complex number of two `double`s.
#define TRIBATCH_C64 4

// Memory: the arrays are on the host, and the CPU solves.
#define TRIBATCH_HOST 8

// Memory: the arrays are on a GPU, which solves.
#define TRIBATCH_DEVICE 9

// Operand: the entries left of the diagonal. Row i multiplies `x[i-1]` by `lower[i]`.
#define TRIBATCH_LOWER 16

// Operand: the diagonal.
#define TRIBATCH_DIAG 32

// Operand: the entries right of the diagonal.
#define TRIBATCH_UPPER 64

// Operand: the entries two places left of the diagonal.
#define TRIBATCH_LOWER2 128

// Operand: the entries two places right of the diagonal.
#define TRIBATCH_UPPER2 256

// Operand: the right-hand side, or the `u` of a step.
#define TRIBATCH_RHS 512

// Operand: the answer.
#define TRIBATCH_X 1024

// Operand: what is added to the diagonal.
#define TRIBATCH_SHIFT 2048

// Operand: what the shift is multiplied by.
#define TRIBATCH_WEIGHT 4096

// Operand: the conductances of the n + 1 faces, or of n if periodic. They replace the three diagonals.
#define TRIBATCH_CONDUCTANCE 8192

// Operand: the diagonal of a step's `M`.
#define TRIBATCH_MASS 16384

// Operand: a step's `f`.
#define TRIBATCH_SOURCE 32768

// The operands `lower`, `diag` and `upper`.
#define TRIBATCH_MATRIX 112

// Option: `x` holds the right-hand side, and then the answer.
#define TRIBATCH_IN_PLACE 65536

// Option: entries that reach past an end wrap around. Otherwise they are ignored.
#define TRIBATCH_PERIODIC 131072

// Option: solve with the transpose.
#define TRIBATCH_TRANSPOSED 262144

// Option: solve with the conjugate transpose.
#define TRIBATCH_CONJUGATE_TRANSPOSED 524288

// Option: pivot every system, and not only those that fail the residual check.
#define TRIBATCH_PIVOTED 1048576

// Option: neither check nor pivot. There are no statuses, and a wrong answer goes unreported.
#define TRIBATCH_UNCHECKED 2097152

// Option: off-diagonals have n - 1 entries, as in LAPACK, and the outer two of five have n - 2.
#define TRIBATCH_SHORT_OFF_DIAGONALS 4194304

// Option: there are five diagonals.
#define TRIBATCH_PENTADIAGONAL 8388608

// Option: the last axis counts the unknowns of a block. Each diagonal has a further axis, for a block's columns.
#define TRIBATCH_BLOCKS 16777216

// Option: solve `(M + alpha A) x = (M + beta A) u + f`.
#define TRIBATCH_STEP 33554432

// Option: nothing flows through the first face. Otherwise it conducts to a wall at zero.
#define TRIBATCH_INSULATED_START 67108864

// Option: nothing flows through the last face.
#define TRIBATCH_INSULATED_END 134217728

// As `CUSPARSE_STATUS_SUCCESS`.
#define TRIBATCH_STATUS_SUCCESS TRIBATCH_SUCCESS

// What a `tribatchHandle_t` stands for: a device, a stream and the plans of recent calls.
typedef struct tribatchContext tribatchContext;

// All that is needed to solve one problem again and again. Calls on it from several threads take turns.
typedef struct tribatch_plan tribatch_plan;

// A batch of systems: their shape, their options and the layout of each array. It holds no data.
typedef struct tribatch_problem tribatch_problem;

// The scalars of `(M + alpha A) x = (M + beta A) u + f`. For `M u' = -A u`, backward Euler has `alpha = dt` and `beta = 0`,
// and Crank-Nicolson has `dt / 2` and `-dt / 2`.
typedef struct tribatch_step {
  double alpha;
  double beta;
  double alpha_imaginary;
  double beta_imaginary;
} tribatch_step;

// The address of element `[0, 0, ...]` of each operand. Start from zeros: what the problem lacks must be null.
typedef struct tribatch_arguments {
  const void *lower;
  const void *diag;
  const void *upper;
  const void *rhs;
  void *x;
  const void *lower2;
  const void *upper2;
  const void *shift;
  const void *weight;
  const void *conductance;
  const void *mass;
  const void *source;
  // It is always in host memory, and is read before the call returns.
  const struct tribatch_step *step;
} tribatch_arguments;

// Carries the messages of a group of ranks. `tribatch_mpi` in `tribatch_mpi.h` makes one of an MPI communicator.
typedef struct tribatch_transport {
  // As `MPI_Alltoall` of `block` bytes for each rank. It returns 0 if it succeeds.
  int (*all_to_all)(ptrdiff_t context, const void *send, void *receive, int block);
  ptrdiff_t context;
  // Lower ranks hold earlier rows.
  int rank;
  int size;
  // Unless it is 0, a plan for a device gives it that device's addresses in place of copies in pinned host memory.
  int takes_device_pointers;
} tribatch_transport;

// As `cusparseStatus_t`. It holds the codes that all other calls return.
typedef int tribatchStatus_t;

// As `cusparseHandle_t`.
typedef struct tribatchContext *tribatchHandle_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's last call that did not succeed. It lasts until the next such call, and is never null.
const char *tribatch_last_error(void);

// Makes a problem whose systems run along `axis`, counted from 0. Every other axis is a batch axis.
//
// `element_type` is the type of the arithmetic. `shape` and `strides` have `rank` entries, at most 8. Strides count
// elements and may be negative; null means dense, in C order. `options` is 0, or options joined with `|`.
// Each operand has this type and layout unless it is described.
//
// Each pointer must be null or valid.
int tribatch_problem_create(struct tribatch_problem **problem,
                            int element_type,
                            int rank,
                            const int64_t *shape,
                            const int64_t *strides,
                            int axis,
                            int options);

// Gives one operand, or several joined with `|`, a type and a layout of their own.
//
// Inputs broadcast to the problem's shape by NumPy's rules, except that one axis always lies along the systems. So rank 1
// is a diagonal that all systems share, and rank 0 is a constant. Describing a shift, a weight, conductances, a mass or a
// source adds it to the problem. Blocks and short off-diagonals must be described.
//
// Each pointer must be null or valid.
int tribatch_problem_describe(struct tribatch_problem *problem,
                              int operands,
                              int element_type,
                              int rank,
                              const int64_t *shape,
                              const int64_t *strides);

// Frees a problem, which its plans do not need. Null is allowed.
int tribatch_problem_destroy(struct tribatch_problem *problem);

// Checks a problem and plans it, for `TRIBATCH_HOST` or `TRIBATCH_DEVICE` memory.
//
// `stream` is a `cudaStream_t` or a `CUstream`, on whose device the plan runs. Null is the default stream of the current
// device, and is the only value for the host. The first device plan for a problem may take seconds to compile its kernels.
//
// Each pointer must be null or valid. The stream must last until the plan is destroyed.
int tribatch_plan_create(struct tribatch_plan **plan,
                         const struct tribatch_problem *problem,
                         int memory,
                         void *stream);

// Solves. Only `x` is written.
//
// On the host it returns when the answers are in place, with `TRIBATCH_UNSOLVED` if any system has none. On a device it
// queues the solve on the plan's stream and returns at once, so ask `tribatch_failures` or `tribatch_statuses` later.
// It waits only if an array is in host memory, which some GPUs can reach.
//
// Each array must hold all that its layout reaches, until the solve has finished.
int tribatch_solve(struct tribatch_plan *plan, const struct tribatch_arguments *arguments);

// Waits for the last solve, and gives each system's status, in C order of the batch axes. It returns `TRIBATCH_UNSOLVED`
// unless all are `TRIBATCH_SOLVED`. `count` must be the number of systems.
//
// `statuses` must be host memory with room for `count`.
int tribatch_statuses(struct tribatch_plan *plan,
                      int *statuses,
                      int64_t count);

// Waits for the plan's solves, and counts the systems that they have left unsolved since this was last called. It returns
// `TRIBATCH_UNSOLVED` unless there are none. An unchecked plan waits too, and then refuses to count.
//
// `count` must be null or writable.
int tribatch_failures(struct tribatch_plan *plan,
                      int64_t *count);

// Like `tribatch_failures`, but it neither waits nor restarts the count, and sees only the solves that have finished.
//
// `count` must be null or writable.
int tribatch_poll_failures(struct tribatch_plan *plan, int64_t *count);

// Waits for the plan's solves and frees it. Null is allowed. If they left systems unsolved and no call on the plan has
// said so, this one frees it and returns `TRIBATCH_UNSOLVED`.
int tribatch_plan_destroy(struct tribatch_plan *plan);

// Like `tribatch_plan_create`, for this rank's rows of tridiagonal systems that are split over ranks. It may have any number of rows.
// `lower` of its first row and `upper` of its last couple it to its neighbours.
//
// Every rank must make this call, and each `tribatch_solve_across`. If one fails, all do. The plan does not keep the transport.
//
// As for `tribatch_plan_create`.
int tribatch_plan_create_across(struct tribatch_plan **plan,
                                const struct tribatch_problem *problem,
                                int memory,
                                void *stream,
                                const struct tribatch_transport *transport);

// Like `tribatch_solve`, for such a plan. It waits for a device too, and every rank gets the same statuses.
//
// As for `tribatch_solve`.
int tribatch_solve_across(struct tribatch_plan *plan,
                          const struct tribatch_arguments *arguments,
                          const struct tribatch_transport *transport);

// Unless `keeps` is 0, says that the matrix of a plan across ranks stays the same from its next solve on, which then sends less.
// It saves words only if every rank keeps its matrix. A rank whose matrix changes must say it again.
int tribatch_keep_matrix(struct tribatch_plan *plan,
                         int keeps);

// For a rank that cannot go on to the call that the others are making. That fails with `reason`, where it would have waited.
//
// Each pointer must be null or valid.
int tribatch_abandon(const struct tribatch_transport *transport,
                     const char *reason);

// As `cusparseCreate`. The handle belongs to the current device, and starts on its default stream.
//
// `handle` must be null or writable.
tribatchStatus_t tribatchCreate(tribatchHandle_t *handle);

// As `cusparseSetStream`.
//
// `stream` must be null or a stream. It may be destroyed once no more solves will be queued on it.
tribatchStatus_t tribatchSetStream(tribatchHandle_t handle, void *stream);

// Waits for the handle's solves, and counts the systems that they have left unsolved since this was last called. It returns
// `TRIBATCH_UNSOLVED` unless there are none. cuSPARSE has no such call.
//
// `count` must be null or writable.
tribatchStatus_t tribatchGetFailures(tribatchHandle_t handle,
                                     int64_t *count);

// As `cusparseDestroy`, but it waits for the handle's solves. If `tribatchGetFailures` would return `TRIBATCH_UNSOLVED`,
// this frees the handle and returns that.
tribatchStatus_t tribatchDestroy(tribatchHandle_t handle);

// As `cusparseGetErrorString`. For any status but success it is `tribatch_last_error()`.
const char *tribatchGetErrorString(tribatchStatus_t status);

// As `cusparseSgtsv2StridedBatch`. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchSgtsv2StridedBatch(tribatchHandle_t handle,
                                            int m,
                                            const float *dl,
                                            const float *d,
                                            const float *du,
                                            float *x,
                                            int batchCount,
                                            int batchStride,
                                            void *pBuffer);

// As `cusparseSgtsvInterleavedBatch`, but the matrix is not modified. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchSgtsvInterleavedBatch(tribatchHandle_t handle,
                                               int algo,
                                               int m,
                                               const float *dl,
                                               const float *d,
                                               const float *du,
                                               float *x,
                                               int batchCount,
                                               void *pBuffer);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `bufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchSgtsv2StridedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                          int m,
                                                          const float *dl,
                                                          const float *d,
                                                          const float *du,
                                                          const float *x,
                                                          int batchCount,
                                                          int batchStride,
                                                          size_t *bufferSizeInBytes);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `pBufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchSgtsvInterleavedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                             int algo,
                                                             int m,
                                                             const float *dl,
                                                             const float *d,
                                                             const float *du,
                                                             const float *x,
                                                             int batchCount,
                                                             size_t *pBufferSizeInBytes);

// As `cusparseDgtsv2StridedBatch`. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchDgtsv2StridedBatch(tribatchHandle_t handle,
                                            int m,
                                            const double *dl,
                                            const double *d,
                                            const double *du,
                                            double *x,
                                            int batchCount,
                                            int batchStride,
                                            void *pBuffer);

// As `cusparseDgtsvInterleavedBatch`, but the matrix is not modified. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchDgtsvInterleavedBatch(tribatchHandle_t handle,
                                               int algo,
                                               int m,
                                               const double *dl,
                                               const double *d,
                                               const double *du,
                                               double *x,
                                               int batchCount,
                                               void *pBuffer);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `bufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchDgtsv2StridedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                          int m,
                                                          const double *dl,
                                                          const double *d,
                                                          const double *du,
                                                          const double *x,
                                                          int batchCount,
                                                          int batchStride,
                                                          size_t *bufferSizeInBytes);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `pBufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchDgtsvInterleavedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                             int algo,
                                                             int m,
                                                             const double *dl,
                                                             const double *d,
                                                             const double *du,
                                                             const double *x,
                                                             int batchCount,
                                                             size_t *pBufferSizeInBytes);

// As `cusparseCgtsv2StridedBatch`. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchCgtsv2StridedBatch(tribatchHandle_t handle,
                                            int m,
                                            const void *dl,
                                            const void *d,
                                            const void *du,
                                            void *x,
                                            int batchCount,
                                            int batchStride,
                                            void *pBuffer);

// As `cusparseCgtsvInterleavedBatch`, but the matrix is not modified. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchCgtsvInterleavedBatch(tribatchHandle_t handle,
                                               int algo,
                                               int m,
                                               const void *dl,
                                               const void *d,
                                               const void *du,
                                               void *x,
                                               int batchCount,
                                               void *pBuffer);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `bufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchCgtsv2StridedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                          int m,
                                                          const void *dl,
                                                          const void *d,
                                                          const void *du,
                                                          const void *x,
                                                          int batchCount,
                                                          int batchStride,
                                                          size_t *bufferSizeInBytes);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `pBufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchCgtsvInterleavedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                             int algo,
                                                             int m,
                                                             const void *dl,
                                                             const void *d,
                                                             const void *du,
                                                             const void *x,
                                                             int batchCount,
                                                             size_t *pBufferSizeInBytes);

// As `cusparseZgtsv2StridedBatch`. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchZgtsv2StridedBatch(tribatchHandle_t handle,
                                            int m,
                                            const void *dl,
                                            const void *d,
                                            const void *du,
                                            void *x,
                                            int batchCount,
                                            int batchStride,
                                            void *pBuffer);

// As `cusparseZgtsvInterleavedBatch`, but the matrix is not modified. `pBuffer` is not used.
//
// The arrays must hold what the sizes reach, until the solve has finished.
tribatchStatus_t tribatchZgtsvInterleavedBatch(tribatchHandle_t handle,
                                               int algo,
                                               int m,
                                               const void *dl,
                                               const void *d,
                                               const void *du,
                                               void *x,
                                               int batchCount,
                                               void *pBuffer);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `bufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchZgtsv2StridedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                          int m,
                                                          const void *dl,
                                                          const void *d,
                                                          const void *du,
                                                          const void *x,
                                                          int batchCount,
                                                          int batchStride,
                                                          size_t *bufferSizeInBytes);

// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
//
// `pBufferSizeInBytes` must be null or writable.
tribatchStatus_t tribatchZgtsvInterleavedBatch_bufferSizeExt(tribatchHandle_t handle,
                                                             int algo,
                                                             int m,
                                                             const void *dl,
                                                             const void *d,
                                                             const void *du,
                                                             const void *x,
                                                             int batchCount,
                                                             size_t *pBufferSizeInBytes);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TRIBATCH_H */
