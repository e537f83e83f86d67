// Test arrays of any type and layout, whose padding is NaN.
#ifndef TRIBATCH_TESTS_ARRAY_H
#define TRIBATCH_TESTS_ARRAY_H

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_AXES = 5 };
enum Order { C_ORDER, FORTRAN_WITH_HALO, BACKWARDS };

typedef struct {
  int type, rank;
  int64_t shape[MOST_AXES], strides[MOST_AXES];
  // Null for an operand that the problem lacks.
  unsigned char* buffer;
  size_t bytes, origin_byte;
} Array;

// Its elements are `centre`, plus or minus up to a half in each part.
Array array_new(int type, int rank, const int64_t* shape, enum Order order, double centre);
// An axis of one element is shared.
double complex array_get(const Array* array, const int64_t* index);
void array_set(Array* array, const int64_t* index, double complex value);

#endif
