#include "array.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

static int64_t size_of(int type) {
  if (type == TRIBATCH_F32) return sizeof(float);
  return type == TRIBATCH_C64 ? sizeof(double complex) : sizeof(double);
}

static void* address_of(const Array* array, const int64_t* index) {
  int64_t at = 0;
  for (int axis = 0; axis < array->rank; axis++) at += index[axis] % array->shape[axis] * array->strides[axis];
  return array->buffer + array->origin_byte + at * size_of(array->type);
}

static double noise(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return state / 4294967296.0 - 0.5;
}

Array array_new(int type, int rank, const int64_t* shape, enum Order order, double centre) {
  Array array = {.type = type, .rank = rank};
  const int64_t halo = order == FORTRAN_WITH_HALO;
  int64_t length = 1, count = 1, origin = 0;
  for (int k = 0; k < rank; k++) {
    const int axis = halo ? k : rank - 1 - k;
    array.shape[axis] = shape[axis];
    array.strides[axis] = order == BACKWARDS ? -length : length;
    origin += length * (order == BACKWARDS ? shape[axis] - 1 : halo);
    length *= shape[axis] + 2 * halo;
    count *= shape[axis];
  }
  array.bytes = (size_t)(length * size_of(type));
  array.origin_byte = (size_t)(origin * size_of(type));
  array.buffer = malloc(array.bytes);
  if (!array.buffer) abort();
  memset(array.buffer, 0xff, array.bytes);

  for (int64_t element = 0; element < count; element++) {
    int64_t index[MOST_AXES] = {0}, rest = element;
    for (int axis = 0; axis < rank; rest /= shape[axis++]) index[axis] = rest % shape[axis];
    const double real = centre + noise();
    array_set(&array, index, real + I * noise());
  }
  return array;
}

double complex array_get(const Array* array, const int64_t* index) {
  const void* address = address_of(array, index);
  if (array->type == TRIBATCH_F32) return *(const float*)address;
  if (array->type == TRIBATCH_F64) return *(const double*)address;
  return array->type == TRIBATCH_C32 ? *(const float complex*)address : *(const double complex*)address;
}

void array_set(Array* array, const int64_t* index, double complex value) {
  void* address = address_of(array, index);
  if (array->type == TRIBATCH_F32) *(float*)address = (float)creal(value);
  if (array->type == TRIBATCH_F64) *(double*)address = creal(value);
  if (array->type == TRIBATCH_C32) *(float complex*)address = (float complex)value;
  if (array->type == TRIBATCH_C64) *(double complex*)address = value;
}
