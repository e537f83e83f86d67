// How a caller learns of unsolved systems, and what a device plan does with streams and pointers.
// usage: statuses host|device
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "support.h"

enum { N = 3, BATCH = 4, CELLS = N * BATCH };
// An ordinary system, a singular one, one that needs pivoting and one with a NaN. The others' answers are 1, 2, 3.
static const double LOWER[CELLS] = {99, 1, 2, 0, -1, -1, 0, 1, 1, 0, 1, 2};
static const double DIAG[CELLS] = {4, 5, 6, 1, 2, 1, 0, 0, 1, 4, NAN, 6};
static const double UPPER[CELLS] = {3, 1, 99, -1, -1, 0, 1, 1, 0, 3, 1, 0};
static const double RHS[CELLS] = {10, 14, 22, 1, 0, 0, 2, 4, 5, 10, 14, 22};

static tribatch_plan* make_plan(int64_t batch, int options, int memory, cudaStream_t stream) {
  tribatch_problem* problem = NULL;
  tribatch_plan* plan = NULL;
  OK(tribatch_problem_create(&problem, TRIBATCH_F64, 2, (int64_t[]){batch, N}, NULL, 1, options));
  OK(tribatch_plan_create(&plan, problem, memory, stream));
  OK(tribatch_problem_destroy(problem));
  return plan;
}

static void check_answers(const double* x) {
  for (int k = 0; k < CELLS; k++) CHECK(k / N % 2 ? isnan(x[k]) : fabs(x[k] - (k % N + 1)) < 1e-14);
}

// The plan has solved the batch twice.
static void check_reports(tribatch_plan* plan) {
  int statuses[BATCH];
  int64_t count = -1;
  FAILS(tribatch_statuses(plan, statuses, BATCH), TRIBATCH_UNSOLVED, "system 1 is singular (2 unsolved");
  const int expected[] = {TRIBATCH_SOLVED, TRIBATCH_SINGULAR, TRIBATCH_SOLVED, TRIBATCH_NON_FINITE};
  CHECK(!memcmp(statuses, expected, sizeof expected));
  FAILS(tribatch_poll_failures(plan, NULL), TRIBATCH_UNSOLVED, "4 in all");
  FAILS(tribatch_failures(plan, &count), TRIBATCH_UNSOLVED, "4 in all");
  CHECK(count == 4);
  OK(tribatch_poll_failures(plan, NULL));
  OK(tribatch_failures(plan, &count));
  CHECK(count == 0);
  OK(tribatch_plan_destroy(plan));
}

static void an_empty_batch_needs_no_arrays(int memory) {
  tribatch_plan* plan = make_plan(0, 0, memory, NULL);
  OK(tribatch_solve(plan, &(tribatch_arguments){0}));
  OK(tribatch_statuses(plan, NULL, 0));
  OK(tribatch_plan_destroy(plan));
}

static void on_the_host(void) {
  double x[CELLS];
  const tribatch_arguments arguments = {.lower = LOWER, .diag = DIAG, .upper = UPPER, .rhs = RHS, .x = x};
  tribatch_plan* plan = make_plan(BATCH, 0, TRIBATCH_HOST, NULL);
  // The caller's floating-point environment comes back as it was.
  CHECK(fesetround(FE_UPWARD) == 0 && feclearexcept(FE_ALL_EXCEPT) == 0);
  for (int k = 0; k < 2; k++) FAILS(tribatch_solve(plan, &arguments), TRIBATCH_UNSOLVED, "system 1 is singular");
  CHECK(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == 0 && fesetround(FE_TONEAREST) == 0);
  check_answers(x);
  check_reports(plan);

  plan = make_plan(BATCH, TRIBATCH_UNCHECKED, TRIBATCH_HOST, NULL);
  OK(tribatch_solve(plan, &arguments));
  REFUSED(tribatch_failures(plan, NULL), "unchecked");
  OK(tribatch_plan_destroy(plan));
  an_empty_batch_needs_no_arrays(TRIBATCH_HOST);
}

static void pointers_must_be_where_the_plan_is(tribatch_plan* plan, tribatch_arguments arguments) {
  double x[CELLS] = {0};
  tribatch_plan* host = make_plan(BATCH, 0, TRIBATCH_HOST, NULL);
  REFUSED(tribatch_solve(host, &arguments), "`x` is in device memory");
  OK(tribatch_plan_destroy(host));
  arguments.diag = DIAG;
  REFUSED(tribatch_solve(plan, &arguments), "`diag` starts outside device memory");
  arguments.x = x;
  REFUSED(tribatch_solve(plan, &arguments), "`x` starts outside device memory");
  for (int k = 0; k < CELLS; k++) CHECK(x[k] == 0);
}

static void on_a_device(cudaStream_t stream) {
  double x[CELLS] = {0};
  void *rhs = upload(x, sizeof x), *late = upload(RHS, sizeof RHS);
  const tribatch_arguments arguments = {.lower = upload(LOWER, sizeof x),
                                        .diag = upload(DIAG, sizeof x),
                                        .upper = upload(UPPER, sizeof x),
                                        .rhs = late,
                                        .x = upload(x, sizeof x)};
  tribatch_plan* plan = make_plan(BATCH, 0, TRIBATCH_DEVICE, stream);
  OK(tribatch_solve(plan, &arguments));
  CUDA(cudaStreamSynchronize(stream));

  tribatch_arguments later = arguments;
  later.rhs = rhs;
  copy_late(rhs, late, sizeof x, stream);
  OK(tribatch_solve(plan, &later));
  CHECK(has_not_waited());
  download(x, arguments.x, sizeof x, stream);
  check_answers(x);

  cudaGraph_t graph = NULL;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  REFUSED(tribatch_solve(plan, &arguments), "graph");
  CUDA(cudaStreamEndCapture(stream, &graph));
  pointers_must_be_where_the_plan_is(plan, arguments);
  check_reports(plan);

  // A caller who never asks is told at the end.
  for (int k = 0; k < 2; k++) {
    plan = make_plan(BATCH, 0, TRIBATCH_DEVICE, k ? cudaStreamPerThread : NULL);
    OK(tribatch_solve(plan, &arguments));
    FAILS(tribatch_plan_destroy(plan), TRIBATCH_UNSOLVED, "2 in all");
    FAILS(tribatch_plan_destroy(plan), TRIBATCH_INVALID_HANDLE, "destroyed");
  }
  an_empty_batch_needs_no_arrays(TRIBATCH_DEVICE);
}

int main(int argc, char** argv) {
  if (argc > 1 && !strcmp(argv[1], "device")) {
    on_a_device(side_stream_or_skip());
  } else {
    on_the_host();
  }
}
