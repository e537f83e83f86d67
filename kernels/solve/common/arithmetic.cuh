// The numbers that systems are solved in. A real matrix stays real beside a complex right-hand side.
// These kernels are compiled to fuse only where they say `fma`, so every variant of one rounds alike.
#pragma once
#include "element.cuh"

using Value = Config::Value;
using Matrix = Config::Matrix;
using Real = RealOf<Value>;

constexpr bool IS_SINGLE = IS_SAME<Real, f32>;
constexpr Real EPS = IS_SINGLE ? 0x1p-24 : 0x1p-53;
constexpr Real TINY = IS_SINGLE ? 0x1p-126 : 0x1p-1022;

template <class> struct BitsOf {
  using Type = u32;
};
template <> struct BitsOf<f64> {
  using Type = u64;
};
using Bits = BitsOf<Real>::Type;  // As wide as a `Real`.

using Pair = Complex<Real>;
__device__ inline Pair operator-(Pair a) { return {-a.re, -a.im}; }
__device__ inline Pair operator+(Pair a, Pair b) { return {a.re + b.re, a.im + b.im}; }
__device__ inline Pair operator-(Pair a, Pair b) { return {a.re - b.re, a.im - b.im}; }
__device__ inline Pair operator*(Real a, Pair b) { return {a * b.re, a * b.im}; }
__device__ inline Pair operator*(Pair a, Pair b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

// from - a * b, in as few roundings as the hardware allows.
__device__ inline Real minus_product(Real from, Real a, Real b) { return fma(-a, b, from); }
__device__ inline Pair minus_product(Pair from, Real a, Pair b) {
  return {fma(-a, b.re, from.re), fma(-a, b.im, from.im)};
}
__device__ inline Pair minus_product(Pair from, Pair a, Pair b) {
  return minus_product(minus_product(from, a.re, b), a.im, Pair{-b.im, b.re});
}

__device__ inline Real conjugate(Real a) { return a; }
__device__ inline Pair conjugate(Pair a) { return {a.re, -a.im}; }

// Ignores a NaN in `b`.
__device__ inline f32 larger(f32 a, f32 b) { return fmaxf(a, b); }
__device__ inline f64 larger(f64 a, f64 b) { return b > a ? b : a; }

// Bounds on the modulus, each within a factor of sqrt(2), that cannot overflow on the way.
__device__ inline Real modulus_at_least(Real a) { return fabs(a); }
__device__ inline Real modulus_at_least(Pair a) { return larger(fabs(a.re), fabs(a.im)); }
__device__ inline Real modulus_at_most(Real a) { return fabs(a); }
__device__ inline Real modulus_at_most(Pair a) { return fabs(a.re) + fabs(a.im); }

__device__ inline bool is_finite(Real a) { return a - a == 0; }
__device__ inline bool is_finite(Pair a) { return is_finite(a.re) && is_finite(a.im); }

// Within a unit in the last place, without the branch of a true division. It is wrong where the argument or the
// result is subnormal, which the residual check then sees.
__device__ inline f32 reciprocal(f32 a) { return reciprocal_estimate(a); }
__device__ inline f64 reciprocal(f64 a) {
  f64 estimate = reciprocal_estimate(a), error = fma(-a, estimate, 1.0);
  return fma(estimate, fma(error, error, error), estimate);
}

__device__ inline f32 without_mantissa(f32 a) { return __uint_as_float(__float_as_uint(a) & 0x7f800000); }
__device__ inline f64 without_mantissa(f64 a) { return __hiloint2double(__double2hiint(a) & 0x7ff00000, 0); }

__device__ inline Pair reciprocal(Pair a) {
  // A power of two keeps the squares in range at no cost in rounding.
  Real scale = without_mantissa(reciprocal_estimate(modulus_at_least(a)));
  a = scale * a;
  return (scale * reciprocal(a.re * a.re + a.im * a.im)) * conjugate(a);
}
