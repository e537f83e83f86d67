// Each misuse has its code and its message, and writes nothing.
#include <math.h>
#include <string.h>

#include "support.h"

static const int64_t ROWS[] = {3};
static const double LOWER[] = {NAN, 1, 2}, DIAG[] = {4, 5, 6}, UPPER[] = {3, 1, NAN}, RHS[] = {10, 14, 22};

static tribatch_problem* problem_with(int options) {
  tribatch_problem* problem = NULL;
  OK(tribatch_problem_create(&problem, TRIBATCH_F64, 1, ROWS, NULL, 0, options));
  return problem;
}

// Both free the problem.
static int try_plan(tribatch_problem* problem, tribatch_plan** plan) {
  const int code = tribatch_plan_create(plan, problem, TRIBATCH_HOST, NULL);
  OK(tribatch_problem_destroy(problem));
  return code;
}

static tribatch_plan* plan_of(tribatch_problem* problem) {
  tribatch_plan* plan = NULL;
  OK(try_plan(problem, &plan));
  return plan;
}

static void bad_problems_are_refused(void) {
  tribatch_problem *made = problem_with(0), *p = made;
  const int f64 = TRIBATCH_F64;
  REFUSED(tribatch_problem_create(NULL, f64, 1, ROWS, NULL, 0, 0), "`problem` is null");
  REFUSED(tribatch_problem_create(&p, 0, 1, ROWS, NULL, 0, 0), "no type");
  CHECK(p == NULL);
  REFUSED(tribatch_problem_create(&p, f64, -1, ROWS, NULL, 0, 0), "`rank`");
  REFUSED(tribatch_problem_create(&p, f64, 9, ROWS, NULL, 0, 0), "at most 8");
  REFUSED(tribatch_problem_create(&p, f64, 1, NULL, NULL, 0, 0), "`shape` is null");
  REFUSED(tribatch_problem_create(&p, f64, 1, (int64_t[]){-3}, NULL, 0, 0), "-3");
  REFUSED(tribatch_problem_create(&p, f64, 2, (int64_t[]){INT64_MAX, 4}, NULL, 0, 0), "overflows");
  REFUSED(tribatch_problem_create(&p, f64, 1, ROWS, (int64_t[]){INT64_MIN}, 0, 0), "overflows");
  REFUSED(tribatch_problem_create(&p, f64, 1, ROWS, NULL, -1, 0), "`axis`");
  REFUSED(tribatch_problem_create(&p, f64, 1, ROWS, NULL, 0, TRIBATCH_MASS), "no option");
  REFUSED(tribatch_problem_create(&p, f64, 1, ROWS, NULL, 0, -1), "no option");
  REFUSED(tribatch_problem_create(&p, f64, 1, ROWS, NULL, 0, TRIBATCH_PIVOTED | TRIBATCH_UNCHECKED), "both");
  REFUSED(tribatch_problem_describe(made, 0, f64, 0, NULL, NULL), "no operands");
  REFUSED(tribatch_problem_describe(made, f64, TRIBATCH_DIAG, 0, NULL, NULL), "no operands");
  REFUSED(tribatch_problem_describe(made, TRIBATCH_DIAG, TRIBATCH_HOST, 0, NULL, NULL), "no type");
  OK(tribatch_problem_destroy(made));
}

static int try_operand(int options, int operand, int64_t rows, int64_t stride) {
  tribatch_problem* problem = problem_with(options);
  tribatch_plan* plan = NULL;
  OK(tribatch_problem_describe(problem, operand, TRIBATCH_F64, 1, &rows, &stride));
  return try_plan(problem, &plan);
}

static void bad_plans_are_refused(void) {
  tribatch_problem* problem = problem_with(0);
  tribatch_plan* plan = NULL;
  REFUSED(tribatch_plan_create(NULL, problem, TRIBATCH_HOST, NULL), "`plan` is null");
  REFUSED(tribatch_plan_create(&plan, problem, 0, NULL), "neither");
  REFUSED(tribatch_plan_create(&plan, problem, TRIBATCH_HOST, problem), "no stream");
  OK(tribatch_problem_destroy(problem));
  OK(tribatch_problem_create(&problem, TRIBATCH_F64, 1, ROWS, NULL, 1, 0));
  REFUSED(try_plan(problem, &plan), "no axis 1");
  REFUSED(try_plan(problem_with(TRIBATCH_BLOCKS), &plan), "`lower` needs a layout");
  REFUSED(try_plan(problem_with(TRIBATCH_INSULATED_END), &plan), "insulate");
  REFUSED(try_plan(problem_with(TRIBATCH_STEP | TRIBATCH_PENTADIAGONAL), &plan), "five diagonals");
  REFUSED(try_operand(0, TRIBATCH_DIAG, 4, 1), "shape [4]");
  REFUSED(try_operand(0, TRIBATCH_CONDUCTANCE, 3, 1), "shape [3]");
  REFUSED(try_operand(0, TRIBATCH_X, 3, 0), "twice");
  REFUSED(try_operand(0, TRIBATCH_MASS, 3, 1), "`mass` is described");
  REFUSED(try_operand(0, TRIBATCH_WEIGHT, 3, 1), "`shift` needs a layout");
  REFUSED(try_operand(TRIBATCH_IN_PLACE, TRIBATCH_RHS, 3, 1), "`rhs` is described");
  REFUSED(try_operand(TRIBATCH_SHORT_OFF_DIAGONALS, TRIBATCH_LOWER, 2, 1), "`upper` needs a layout");
  CHECK(plan == NULL);
}

// Solves with one field changed.
#define WITH(plan, field, value) (bad = good, bad.field = (value), tribatch_solve(plan, &bad))

static void bad_arguments_write_nothing(void) {
  tribatch_plan *plan = plan_of(problem_with(0)), *step = plan_of(problem_with(TRIBATCH_STEP));
  double x[] = {7, 7, 7, 7, 7};
  int statuses[] = {-1, -1};
  const tribatch_step not_finite = {.alpha = NAN}, imaginary = {.alpha_imaginary = 1};
  const tribatch_arguments good = {.lower = LOWER, .diag = DIAG, .upper = UPPER, .rhs = RHS, .x = x};
  tribatch_arguments bad;
  REFUSED(tribatch_solve(plan, NULL), "`arguments` is null");
  REFUSED(WITH(plan, diag, NULL), "`diag` is null");
  REFUSED(WITH(plan, x, NULL), "`x` is null");
  REFUSED(WITH(plan, x, (char*)x + 1), "cannot start");
  REFUSED(WITH(plan, rhs, x), "in place");
  REFUSED(WITH(plan, upper, x + 2), "overlaps `upper`");
  REFUSED(WITH(plan, lower2, LOWER), "`lower2` is given");
  REFUSED(WITH(plan, step, &imaginary), "TRIBATCH_STEP");
  REFUSED(WITH(step, step, NULL), "`step` is null");
  REFUSED(WITH(step, step, &not_finite), "alpha");
  REFUSED(WITH(step, step, &imaginary), "alpha");
  REFUSED(tribatch_statuses(plan, statuses, 1), "not solved anything");
  for (int k = 0; k < COUNT(x); k++) CHECK(x[k] == 7);

  OK(tribatch_solve(plan, &good));
  for (int k = 0; k < 3; k++) CHECK(fabs(x[k] - (k + 1)) < 1e-14);
  REFUSED(tribatch_statuses(plan, statuses, 2), "1 systems");
  REFUSED(tribatch_statuses(plan, NULL, 1), "`statuses` is null");
  CHECK(statuses[0] == -1 && statuses[1] == -1);
  OK(tribatch_plan_destroy(plan));
  OK(tribatch_plan_destroy(step));
}

static void stale_handles_are_errors(void) {
  tribatch_plan* stale = plan_of(problem_with(0));
  OK(tribatch_plan_destroy(stale));
  // These take the places that were freed.
  tribatch_plan *fresh = plan_of(problem_with(0)), *unmade = NULL;
  tribatch_problem* problem = problem_with(0);
  double x[] = {7, 7, 7};
  const tribatch_arguments arguments = {.lower = LOWER, .diag = DIAG, .upper = UPPER, .rhs = RHS, .x = x};
  void* const handles[] = {stale, problem, x, (void*)1, (void*)2};
  for (int k = 0; k < COUNT(handles); k++) {
    FAILS(tribatch_solve(handles[k], &arguments), TRIBATCH_INVALID_HANDLE, "never made");
    FAILS(tribatch_failures(handles[k], NULL), TRIBATCH_INVALID_HANDLE, "never made");
    FAILS(tribatch_plan_destroy(handles[k]), TRIBATCH_INVALID_HANDLE, "never made");
    FAILS(tribatchDestroy(handles[k]), TRIBATCH_INVALID_HANDLE, "never made");
  }
  FAILS(tribatch_solve(NULL, &arguments), TRIBATCH_INVALID_HANDLE, "the plan is null");
  FAILS(tribatchDgtsv2StridedBatch(NULL, 3, LOWER, DIAG, UPPER, x, 1, 3, NULL), TRIBATCH_INVALID_HANDLE, "null");
  CHECK(!strcmp(tribatchGetErrorString(TRIBATCH_INVALID_HANDLE), "the handle is null"));
  CHECK(x[0] == 7 && x[1] == 7 && x[2] == 7);
  OK(tribatch_plan_destroy(NULL));
  OK(tribatch_plan_destroy(fresh));
  OK(tribatch_problem_destroy(problem));
  FAILS(try_plan(NULL, &unmade), TRIBATCH_INVALID_HANDLE, "the problem is null");
  FAILS(tribatch_problem_destroy(problem), TRIBATCH_INVALID_HANDLE, "destroyed");
}

// The test's environment hides any GPU.
static void a_missing_gpu_is_an_error(void) {
  tribatch_problem* problem = problem_with(0);
  tribatch_plan* plan = NULL;
  tribatchHandle_t handle = NULL;
  FAILS(tribatch_plan_create(&plan, problem, TRIBATCH_DEVICE, NULL), TRIBATCH_NO_DEVICE, "driver");
  FAILS(tribatchCreate(&handle), TRIBATCH_NO_DEVICE, "driver");
  OK(tribatch_problem_destroy(problem));
}

int main(void) {
  CHECK(!strcmp(tribatch_last_error(), ""));
  bad_problems_are_refused();
  bad_plans_are_refused();
  bad_arguments_write_nothing();
  stale_handles_are_errors();
  a_missing_gpu_is_an_error();
}
