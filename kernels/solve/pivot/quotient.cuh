// Division for pivoting, which must find the exact quotients that a reciprocal misses. The compiler's own has a
// branch, which keeps the work on neighbouring rows from overlapping, and takes its slow side for a numerator of 0.
#pragma once
#include "solve/common/arithmetic.cuh"

// The normal power of two that brings `a` nearest to [1/2, 1).
__device__ inline f32 normalizer(f32 a) {
  return __uint_as_float(max((253 << 23) - int(__float_as_uint(a) & 0x7f800000), 1 << 23));
}
__device__ inline f64 normalizer(f64 a) {
  return __hiloint2double(max((2045 << 20) - (__double2hiint(a) & 0x7ff00000), 1 << 20), 0);
}

// Newton's method with a last correction by the exact remainder, as in the fast side of the compiler's division.
// A quotient so small that its remainder underflows may be off in its last bits. Overflow, or an infinite `b`, may
// give NaN.
__device__ inline Real quotient(Real a, Real b) {
  Real scale = normalizer(b);
  a *= scale, b *= scale;
  Real inverse = reciprocal(b);
  inverse = fma(inverse, fma(-b, inverse, Real(1)), inverse);
  Real estimate = a * inverse;
  return fma(fma(-b, estimate, a), inverse, estimate);
}

__device__ inline Pair quotient(Pair a, Real b) { return {quotient(a.re, b), quotient(a.im, b)}; }

// Smith's method, which does not square the divisor.
__device__ inline Pair quotient(Pair a, Pair b) {
  if (fabs(b.im) > fabs(b.re)) a = {a.im, -a.re}, b = {b.im, -b.re};
  Real ratio = quotient(b.im, b.re);
  return quotient(Pair{a.re + a.im * ratio, a.im - a.re * ratio}, b.re + b.im * ratio);
}
