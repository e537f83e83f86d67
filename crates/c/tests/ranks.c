// Solves across MPI ranks, on the host or, with the word device, on the GPU. scripts/c-tests runs it on 1 to 4 ranks.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tribatch_mpi.h>

#include "support.h"

enum { BATCH = 11, MOST_ROWS = 9, SINGULAR = 7 };

// Lower, diagonal, upper and x, for this rank's rows of interleaved systems (-1, 4, -2).
static double arrays[4][MOST_ROWS][BATCH];

// The second rank has none.
static int rows_of(int rank) { return rank == 1 ? 0 : MOST_ROWS - 2 * rank; }

static double exact(int i, int system, int n) { return 1 + ((i < 0 ? n - 1 : i < n ? i : 0) + system) % 7; }

static void fill(int first, int rows, int n) {
  for (int i = 0; i < rows; i++)
    for (int system = 0; system < BATCH; system++) {
      const int row = first + i;
      const double scale = system == SINGULAR && row == n - 1 ? 0 : 1;
      arrays[0][i][system] = -scale, arrays[1][i][system] = 4 * scale, arrays[2][i][system] = -2 * scale;
      arrays[3][i][system] = 4 * exact(row, system, n) - exact(row - 1, system, n) - 2 * exact(row + 1, system, n);
    }
}

// The last rank gets its own code, and the others a message that quotes it.
static void check_fails_on_all(int code, const tribatch_transport* ranks, int own_code, const char* words) {
  FAILS(code, ranks->rank == ranks->size - 1 ? own_code : TRIBATCH_RANK_FAILED, words);
}

int main(int argc, char** argv) {
  tribatch_plan* plan = NULL;
  const tribatch_transport early = tribatch_mpi(MPI_COMM_WORLD);
  REFUSED(tribatch_solve_across(plan, NULL, &early), "intracommunicator");
  MPI_Init(&argc, &argv);
  const tribatch_transport ranks = tribatch_mpi(MPI_COMM_WORLD), none = tribatch_mpi(MPI_COMM_NULL);
  const bool on_device = argc > 1 && strcmp(argv[1], "device") == 0, is_last = ranks.rank == ranks.size - 1;
  const int memory = on_device ? TRIBATCH_DEVICE : TRIBATCH_HOST, rows = rows_of(ranks.rank);
  cudaStream_t stream = on_device ? side_stream_or_skip() : NULL;
  int first = 0, n = 0;
  for (int rank = 0; rank < ranks.size; rank++) first += rank < ranks.rank ? rows_of(rank) : 0, n += rows_of(rank);

  const int64_t shape[] = {rows, BATCH};
  tribatch_problem* problem = NULL;
  OK(tribatch_problem_create(&problem, TRIBATCH_F64, 2, shape, NULL, 0, TRIBATCH_IN_PLACE | TRIBATCH_PERIODIC));
  REFUSED(tribatch_plan_create_across(&plan, problem, memory, stream, &none), "intracommunicator");
  REFUSED(tribatch_plan_create_across(&plan, problem, memory, stream, NULL), "`transport` is null");
  check_fails_on_all(tribatch_plan_create_across(&plan, is_last ? NULL : problem, memory, stream, &ranks), &ranks,
                     TRIBATCH_INVALID_HANDLE, "the problem is null");
  OK(tribatch_plan_create_across(&plan, problem, memory, stream, &ranks));
  OK(tribatch_keep_matrix(plan, 1));

  for (int turn = 0; turn < 2; turn++) {
    fill(first, rows, n);
    double (*given)[MOST_ROWS][BATCH] = on_device ? upload(arrays, sizeof arrays) : arrays;
    const tribatch_arguments arguments = {.lower = given[0], .diag = given[1], .upper = given[2], .x = given[3]};
    REFUSED(tribatch_solve(plan, &arguments), "tribatch_solve_across");
    check_fails_on_all(tribatch_solve_across(is_last ? NULL : plan, &arguments, &ranks), &ranks,
                       TRIBATCH_INVALID_HANDLE, "the plan is null");
    check_fails_on_all(tribatch_solve_across(plan, is_last ? NULL : &arguments, &ranks), &ranks,
                       TRIBATCH_INVALID_ARGUMENT, "`arguments` is null");
    if (is_last) OK(tribatch_abandon(&ranks, "its file is missing"));
    else FAILS(tribatch_solve_across(plan, &arguments, &ranks), TRIBATCH_RANK_FAILED, "its file is missing");

    int statuses[BATCH];
    FAILS(tribatch_solve_across(plan, &arguments, &ranks), TRIBATCH_UNSOLVED, "system 7 is singular");
    CHECK(tribatch_statuses(plan, statuses, BATCH) == TRIBATCH_UNSOLVED);
    if (on_device) download(arrays, given, sizeof arrays, stream);
    for (int system = 0; system < BATCH; system++) {
      CHECK(statuses[system] == (system == SINGULAR ? TRIBATCH_SINGULAR : TRIBATCH_SOLVED));
      for (int i = 0; i < rows; i++) {
        const double x = arrays[3][i][system];
        CHECK(system == SINGULAR ? isnan(x) : fabs(x - exact(first + i, system, n)) < 1e-13);
      }
    }
  }
  int64_t failures = 0;
  CHECK(tribatch_failures(plan, &failures) == TRIBATCH_UNSOLVED && failures == 2);
  OK(tribatch_plan_destroy(plan));

  OK(tribatch_plan_create(&plan, problem, TRIBATCH_HOST, NULL));
  REFUSED(tribatch_keep_matrix(plan, 1), "tribatch_plan_create_across");
  REFUSED(tribatch_solve_across(plan, &(tribatch_arguments){0}, &ranks), "tribatch_plan_create_across");
  OK(tribatch_plan_destroy(plan));
  OK(tribatch_problem_destroy(problem));
  MPI_Finalize();
  return EXIT_SUCCESS;
}
