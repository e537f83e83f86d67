// The answer to one system, from the definitions and a dense elimination.
#ifndef TRIBATCH_TESTS_REFERENCE_H
#define TRIBATCH_TESTS_REFERENCE_H

#include "array.h"
#include "support.h"

// In the order of their bits, from TRIBATCH_LOWER.
enum { LOWER, DIAG, UPPER, LOWER2, UPPER2, RHS, X, SHIFT, WEIGHT, CONDUCTANCE, MASS, SOURCE, OPERANDS };
enum { GRID_AXES = 3, MOST_UNKNOWNS = 27 };

// Systems along one axis of a grid, which is followed by the axes of any blocks.
typedef struct {
  int options, axis, n, block;
  tribatch_step step;
  Array arrays[OPERANDS];
} Systems;

// Gives the unknowns of the system through `cell`, row after row.
void reference_solve(const Systems* systems, const int64_t* cell, double complex* x);

#endif
