#include "reference.h"

typedef double complex Dense[MOST_UNKNOWNS][MOST_UNKNOWNS];

static double complex entry(const Systems* s, int operand, const int64_t* cell, int row, int i, int j) {
  const Array* array = &s->arrays[operand];
  int64_t index[MOST_AXES] = {cell[0], cell[1], cell[2], i, j};
  index[s->axis] = row;
  return array_get(array, array->rank >= GRID_AXES + (s->block > 1) ? index : (int64_t[]){row, i, j});
}

static double complex entry_or(double absent, const Systems* s, int operand, const int64_t* cell, int row) {
  return s->arrays[operand].buffer ? entry(s, operand, cell, row, 0, 0) : absent;
}

static void add_diagonal(Dense a, const Systems* s, const int64_t* cell, int operand, int offset) {
  const int m = s->block, skipped = (s->options & TRIBATCH_SHORT_OFF_DIAGONALS) && offset < 0 ? -offset : 0;
  for (int row = 0; row < s->n && s->arrays[operand].buffer; row++) {
    const int column = (row + offset + s->n) % s->n;
    if (column != row + offset && !(s->options & TRIBATCH_PERIODIC)) continue;
    for (int k = 0; k < m * m; k++) {
      a[row * m + k / m][column * m + k % m] += entry(s, operand, cell, row - skipped, k / m, k % m);
    }
  }
}

static void add_faces(Dense a, const Systems* s, const int64_t* cell) {
  const int n = s->n, is_periodic = s->options & TRIBATCH_PERIODIC;
  for (int face = !!(s->options & TRIBATCH_INSULATED_START); face <= n; face++) {
    if (face == n && (is_periodic || (s->options & TRIBATCH_INSULATED_END))) break;
    const double complex k = entry(s, CONDUCTANCE, cell, face, 0, 0);
    const int before = is_periodic && face == 0 ? n - 1 : face - 1;
    if (before >= 0) a[before][before] += k;
    if (face < n) a[face][face] += k;
    if (before >= 0 && face < n) {
      a[before][face] -= k;
      a[face][before] -= k;
    }
  }
}

static void build(Dense a, const Systems* s, const int64_t* cell) {
  Dense plain = {0};
  const int offsets[] = {[LOWER] = -1, [DIAG] = 0, [UPPER] = 1, [LOWER2] = -2, [UPPER2] = 2};
  for (int operand = 0; operand < COUNT(offsets); operand++) add_diagonal(plain, s, cell, operand, offsets[operand]);
  if (s->arrays[CONDUCTANCE].buffer) add_faces(plain, s, cell);
  for (int row = 0; row < s->n; row++) {
    plain[row][row] += entry_or(0, s, SHIFT, cell, row) * entry_or(1, s, WEIGHT, cell, row);
  }
  for (int i = 0; i < MOST_UNKNOWNS; i++) {
    for (int j = 0; j < MOST_UNKNOWNS; j++) {
      a[i][j] = s->options & TRIBATCH_TRANSPOSED ? plain[j][i] : plain[i][j];
      if (s->options & TRIBATCH_CONJUGATE_TRANSPOSED) a[i][j] = conj(plain[j][i]);
    }
  }
}

void reference_solve(const Systems* s, const int64_t* cell, double complex* x) {
  const int size = s->n * s->block, given = s->options & TRIBATCH_IN_PLACE ? X : RHS;
  double complex u[MOST_UNKNOWNS] = {0};
  Dense a;
  build(a, s, cell);
  for (int i = 0; i < size; i++) x[i] = u[i] = entry(s, given, cell, i / s->block, i % s->block, 0);

  for (int i = 0; i < size && (s->options & TRIBATCH_STEP); i++) {
    const double complex mass = entry_or(1, s, MASS, cell, i);
    x[i] = mass * u[i] + entry_or(0, s, SOURCE, cell, i);
    for (int j = 0; j < size; j++) {
      x[i] += (s->step.beta + I * s->step.beta_imaginary) * a[i][j] * u[j];
      a[i][j] *= s->step.alpha + I * s->step.alpha_imaginary;
    }
    a[i][i] += mass;
  }

  // Gauss-Jordan. The tests' matrices are dominant, or nearly so.
  for (int k = 0; k < size; k++) {
    for (int i = 0; i < size; i++) {
      const double complex factor = i == k ? 0 : a[i][k] / a[k][k];
      for (int j = k; j < size; j++) a[i][j] -= factor * a[k][j];
      x[i] -= factor * x[k];
    }
  }
  for (int i = 0; i < size; i++) x[i] /= a[i][i];
}
