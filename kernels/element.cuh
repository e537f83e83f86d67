// The element types, named as `ElementType` prints them, and conversions that round once to nearest even.
#pragma once
#include "integer.cuh"
#include "ptx.cuh"

template <class R> struct alignas(2 * sizeof(R)) Complex {
  R re, im;
};

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using i32 = int;
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};
using f32 = float;
using f64 = double;
using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <class A, class B> constexpr bool IS_SAME = false;
template <class A> constexpr bool IS_SAME<A, A> = true;

template <class T> struct Parts {
  using Real = T;
};
template <class R> struct Parts<Complex<R>> {
  using Real = R;
};
template <class T> using RealOf = typename Parts<T>::Real;
template <class T> constexpr bool IS_COMPLEX = !IS_SAME<T, RealOf<T>>;

// The value as an f32, or as an f64 where an f32 could not hold it exactly.
template <class T> __device__ auto widen(T x) {
  if constexpr (IS_SAME<T, f16>) return half_bits_to_float(x.bits);
  else if constexpr (IS_SAME<T, bf16>) return __uint_as_float(u32(x.bits) << 16);
  else if constexpr (IS_SAME<T, f64> || IS_SAME<T, u32> || IS_SAME<T, i32>) return f64(x);
  else return f32(x);
}

__device__ inline bf16 round_to_bf16(f32 x) {
  u32 bits = __float_as_uint(x);
  return {u16(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// Truncating to f32 and marking any loss in the last bit leaves the second rounding as good as a single one.
__device__ inline bf16 round_to_bf16(f64 x) {
  f32 truncated = __double2float_rz(x);
  return round_to_bf16(__uint_as_float(__float_as_uint(truncated) | u32(f64(truncated) != x)));
}

template <class To, class From> __device__ To convert(From x) {
  if constexpr (IS_SAME<To, From>) return x;
  else if constexpr (IS_COMPLEX<From>) return {convert<RealOf<To>>(x.re), convert<RealOf<To>>(x.im)};
  else if constexpr (IS_COMPLEX<To>) return {convert<RealOf<To>>(x), 0};
  else if constexpr (IS_SAME<To, f16>) return {round_to_half_bits(widen(x))};
  else if constexpr (IS_SAME<To, bf16>) return round_to_bf16(widen(x));
  else if constexpr (IS_SAME<From, u32> || IS_SAME<From, i32>) return To(x);
  else return To(widen(x));
}
