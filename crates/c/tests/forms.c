// Every form against a dense reference.  usage: forms host|device [NAME]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

enum Sharing { OWN, BY_ROW, CONSTANT, ALONG_FIRST_AXIS };

typedef struct {
  const char* name;
  int type, axis, options;
  // Operands beyond the matrix, the right-hand side and x.
  int extras;
  enum Order order;
  enum Sharing sharing;
  // Where they differ from the type of x, and from 1.
  int matrix_type, block;
} Form;

enum {
  S = TRIBATCH_F32,
  D = TRIBATCH_F64,
  C = TRIBATCH_C32,
  Z = TRIBATCH_C64,
  FIVE = TRIBATCH_PENTADIAGONAL,
  FACES = TRIBATCH_CONDUCTANCE,
  FORCED = TRIBATCH_MASS | TRIBATCH_SOURCE,
};

static const Form FORMS[] = {
    {"plain", D, 2, .options = 0},
    {"first axis", S, 0, TRIBATCH_IN_PLACE, .order = FORTRAN_WITH_HALO},
    {"middle axis", C, 1, .order = BACKWARDS},
    {"shared", D, 1, .sharing = BY_ROW},
    {"constant", S, 2, TRIBATCH_PERIODIC, .sharing = CONSTANT},
    {"broadcast", D, 2, .order = FORTRAN_WITH_HALO, .sharing = ALONG_FIRST_AXIS},
    {"periodic", Z, 0, .options = TRIBATCH_PERIODIC | TRIBATCH_IN_PLACE},
    {"transposed", Z, 1, .options = TRIBATCH_TRANSPOSED},
    {"conjugate transposed", Z, 2, .options = TRIBATCH_CONJUGATE_TRANSPOSED},
    {"pivoted", D, 1, .options = TRIBATCH_PIVOTED},
    {"unchecked", S, 1, .options = TRIBATCH_UNCHECKED},
    {"short", D, 2, .options = TRIBATCH_SHORT_OFF_DIAGONALS},
    {"real matrix", Z, 2, .matrix_type = D},
    {"shift", Z, 0, .extras = TRIBATCH_SHIFT, .sharing = BY_ROW},
    {"weighted shift", D, 1, .extras = TRIBATCH_SHIFT | TRIBATCH_WEIGHT},
    {"five", D, 2, .options = FIVE},
    {"five periodic", C, 1, FIVE | TRIBATCH_PERIODIC | TRIBATCH_IN_PLACE, .order = FORTRAN_WITH_HALO},
    {"five short", D, 0, FIVE | TRIBATCH_SHORT_OFF_DIAGONALS, .sharing = BY_ROW},
    {"blocks", D, 2, TRIBATCH_BLOCKS, .block = 3},
    {"blocks by columns", S, 0, TRIBATCH_BLOCKS | TRIBATCH_PERIODIC, .order = FORTRAN_WITH_HALO, .block = 2},
    {"shared blocks", Z, 1, TRIBATCH_BLOCKS | TRIBATCH_TRANSPOSED, .sharing = BY_ROW, .block = 2},
    {"step", D, 2, .options = TRIBATCH_STEP},
    {"complex step", Z, 1, TRIBATCH_STEP | TRIBATCH_PERIODIC | TRIBATCH_IN_PLACE, .extras = FORCED},
    {"conductances", D, 2, .extras = FACES},
    {"insulated start", D, 0, TRIBATCH_STEP | TRIBATCH_INSULATED_START, FACES | FORCED, .order = FORTRAN_WITH_HALO},
    {"insulated end", S, 1, TRIBATCH_STEP | TRIBATCH_INSULATED_END, FACES | TRIBATCH_MASS, .sharing = BY_ROW},
    {"ring of faces", D, 2, TRIBATCH_STEP | TRIBATCH_PERIODIC, .extras = FACES},
};

static const int64_t GRID[GRID_AXES] = {5, 7, 9};

static int64_t rows_of(const Form* form, int operand) {
  const int64_t n = GRID[form->axis], is_short = !!(form->options & TRIBATCH_SHORT_OFF_DIAGONALS);
  if (operand == LOWER || operand == UPPER) return n - is_short;
  if (operand == LOWER2 || operand == UPPER2) return n - 2 * is_short;
  if (operand == CONDUCTANCE) return n + !(form->options & TRIBATCH_PERIODIC);
  return operand == SHIFT ? 1 : n;
}

static Array make_operand(const Form* form, int operand) {
  const bool is_vector = operand == RHS || operand == X || operand == SOURCE;
  const enum Sharing sharing = is_vector || operand == SHIFT ? OWN : form->sharing;
  int64_t shape[MOST_AXES] = {sharing == ALONG_FIRST_AXIS ? 1 : GRID[0], GRID[1], GRID[2]};
  int rank = (int[]){[OWN] = 3, [BY_ROW] = 1, [CONSTANT] = 0, [ALONG_FIRST_AXIS] = 3}[sharing];
  shape[rank == GRID_AXES ? form->axis : 0] = rows_of(form, operand);
  for (int k = is_vector; k < 2 && form->block; k++) shape[rank++] = form->block;

  const int type = !is_vector && form->matrix_type ? form->matrix_type : form->type;
  Array array = array_new(type, rank, shape, form->order, operand >= SHIFT ? 1 : 0);
  // The diagonal of the whole matrix dominates. An index wraps around an axis that the array lacks or shares.
  for (int64_t k = 0; operand == DIAG && k < GRID[0] * GRID[1] * GRID[2] * 4; k++) {
    int64_t index[MOST_AXES] = {k % GRID[0], k % GRID[1], k % GRID[2]};
    if (form->block) index[rank - 1] = index[rank - 2] = k % 4;
    if (creal(array_get(&array, index)) < 1) array_set(&array, index, array_get(&array, index) + 6);
  }
  return array;
}

static Systems make_systems(const Form* form) {
  const double imaginary = form->type == Z ? 0.125 : 0;
  Systems s = {form->options, form->axis, (int)GRID[form->axis], form->block ? form->block : 1,
               .step = {0.75, -0.25, imaginary, 2 * imaginary}};
  int operands = form->extras | TRIBATCH_X;
  if (!(form->extras & FACES)) operands |= TRIBATCH_MATRIX;
  if (form->options & FIVE) operands |= TRIBATCH_LOWER2 | TRIBATCH_UPPER2;
  if (!(form->options & TRIBATCH_IN_PLACE)) operands |= TRIBATCH_RHS;
  for (int k = 0; k < OPERANDS; k++) {
    if (operands & TRIBATCH_LOWER << k) s.arrays[k] = make_operand(form, k);
  }
  return s;
}

static tribatch_plan* make_plan(const Systems* s, cudaStream_t stream) {
  const Array* x = &s->arrays[X];
  tribatch_problem* problem = NULL;
  tribatch_plan* plan = NULL;
  OK(tribatch_problem_create(&problem, x->type, x->rank, x->shape, x->strides, s->axis, s->options));
  for (int k = 0; k < OPERANDS; k++) {
    const Array* a = &s->arrays[k];
    const bool is_usual =
        k <= X && a->type == x->type && a->rank == x->rank && !memcmp(a->shape, x->shape, sizeof a->shape);
    if (a->buffer && !is_usual) {
      OK(tribatch_problem_describe(problem, TRIBATCH_LOWER << k, a->type, a->rank, a->shape, a->strides));
    }
  }
  OK(tribatch_plan_create(&plan, problem, stream ? TRIBATCH_DEVICE : TRIBATCH_HOST, stream));
  OK(tribatch_problem_destroy(problem));
  return plan;
}

static void* duplicate(const Array* array) {
  void* copy = malloc(array->bytes);
  if (!copy) abort();
  return memcpy(copy, array->buffer, array->bytes);
}

// Solves on copies, which must come back unchanged but for that of x. It gives that one.
static Array solve(const Systems* s, cudaStream_t stream) {
  unsigned char *copies[OPERANDS] = {0}, *used[OPERANDS] = {0}, *at[OPERANDS] = {0};
  for (int k = 0; k < OPERANDS; k++) {
    if (!s->arrays[k].buffer) continue;
    copies[k] = duplicate(&s->arrays[k]);
    used[k] = stream ? upload(copies[k], s->arrays[k].bytes) : copies[k];
    at[k] = used[k] + s->arrays[k].origin_byte;
  }
  const tribatch_arguments arguments = {.lower = at[LOWER],
                                        .diag = at[DIAG],
                                        .upper = at[UPPER],
                                        .lower2 = at[LOWER2],
                                        .upper2 = at[UPPER2],
                                        .rhs = at[RHS],
                                        .x = at[X],
                                        .shift = at[SHIFT],
                                        .weight = at[WEIGHT],
                                        .conductance = at[CONDUCTANCE],
                                        .mass = at[MASS],
                                        .source = at[SOURCE],
                                        .step = s->options & TRIBATCH_STEP ? &s->step : NULL};
  tribatch_plan* plan = make_plan(s, stream);
  OK(tribatch_solve(plan, &arguments));
  for (int k = 0; k < OPERANDS; k++) {
    if (!copies[k]) continue;
    if (stream) {
      download(copies[k], used[k], s->arrays[k].bytes, stream);
      CUDA(cudaFree(used[k]));
    }
    if (k == X) continue;
    CHECK(!memcmp(copies[k], s->arrays[k].buffer, s->arrays[k].bytes));
    free(copies[k]);
  }
  OK(tribatch_plan_destroy(plan));
  Array x = s->arrays[X];
  x.buffer = copies[X];
  return x;
}

static void test(const Form* form, cudaStream_t stream) {
  Systems s = make_systems(form);
  Array x = solve(&s, stream);
  const double tolerance = form->type == S || form->type == C ? 2e-6 : 2e-14;
  for (int64_t k = 0; k < GRID[0] * GRID[1] * GRID[2]; k++) {
    int64_t index[MOST_AXES] = {k % GRID[0], k % GRID[1], k % GRID[2]};  // the extents are coprime
    if (index[s.axis] != 0) continue;
    double complex expected[MOST_UNKNOWNS];
    reference_solve(&s, index, expected);
    for (int i = 0; i < s.n * s.block; i++) {
      index[s.axis] = i / s.block;
      index[GRID_AXES] = i % s.block;
      CHECK(cabs(array_get(&x, index) - expected[i]) < tolerance);
      array_set(&x, index, array_get(&s.arrays[X], index));
    }
  }
  // With the old values put back, any difference is in the halo.
  CHECK(!memcmp(x.buffer, s.arrays[X].buffer, x.bytes));
  free(x.buffer);
  for (int k = 0; k < OPERANDS; k++) free(s.arrays[k].buffer);
}

int main(int argc, char** argv) {
  cudaStream_t stream = argc > 1 && !strcmp(argv[1], "device") ? side_stream_or_skip() : NULL;
  int tested = 0;
  for (int k = 0; k < COUNT(FORMS); k++) {
    if (argc > 2 && strcmp(argv[2], FORMS[k].name) != 0) continue;
    puts(FORMS[k].name);
    test(&FORMS[k], stream);
    tested++;
  }
  CHECK(tested > 0);
}
