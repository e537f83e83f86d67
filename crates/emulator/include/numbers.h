// CUDA's functions of numbers and of their bits.
#pragma once

// Mixed arguments take their common type, as with CUDA's overloads. A NaN is ignored.
template <class A, class B> constexpr auto min(A a, B b) {
  decltype(a + b) x = a, y = b;
  return y < x || x != x ? y : x;
}
template <class A, class B> constexpr auto max(A a, B b) {
  decltype(a + b) x = a, y = b;
  return y > x || x != x ? y : x;
}
inline float fminf(float a, float b) { return min(a, b); }
inline float fmaxf(float a, float b) { return max(a, b); }
inline float fmin(float a, float b) { return min(a, b); }
inline float fmax(float a, float b) { return max(a, b); }
inline double fmin(double a, double b) { return min(a, b); }
inline double fmax(double a, double b) { return max(a, b); }

#define EMULATOR_MATH(name, parameters, ...)                                       \
  inline double name parameters(double) { return __builtin_##name(__VA_ARGS__); }  \
  inline float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); } \
  inline float name##f parameters(float) { return __builtin_##name##f(__VA_ARGS__); }
#define EMULATOR_ONE(T) (T a)
#define EMULATOR_TWO(T) (T a, T b)
#define EMULATOR_THREE(T) (T a, T b, T c)
#define EMULATOR_SCALING(T) (T a, int b)
EMULATOR_MATH(fabs, EMULATOR_ONE, a)
EMULATOR_MATH(sqrt, EMULATOR_ONE, a)
EMULATOR_MATH(floor, EMULATOR_ONE, a)
EMULATOR_MATH(ceil, EMULATOR_ONE, a)
EMULATOR_MATH(rint, EMULATOR_ONE, a)
EMULATOR_MATH(exp2, EMULATOR_ONE, a)
EMULATOR_MATH(log2, EMULATOR_ONE, a)
EMULATOR_MATH(copysign, EMULATOR_TWO, a, b)
EMULATOR_MATH(hypot, EMULATOR_TWO, a, b)
EMULATOR_MATH(fma, EMULATOR_THREE, a, b, c)
EMULATOR_MATH(ldexp, EMULATOR_SCALING, a, b)
EMULATOR_MATH(scalbn, EMULATOR_SCALING, a, b)

template <class T> void sincospi(T a, T* sine, T* cosine) {
  long double angle = a * 3.14159265358979323846264338327950288L;
  *sine = T(__builtin_sinl(angle)), *cosine = T(__builtin_cosl(angle));
}

template <class T> constexpr T abs(T a) { return a <= 0 ? 0 - a : a; }
inline int ilogbf(float a) { return __builtin_ilogbf(a); }
inline int ilogb(float a) { return __builtin_ilogbf(a); }
inline int ilogb(double a) { return __builtin_ilogb(a); }
template <class T> bool isfinite(T a) { return __builtin_isfinite(a); }
template <class T> bool signbit(T a) { return __builtin_signbit(a); }
template <class T> bool isinf(T a) { return __builtin_isinf(a); }
template <class T> bool isnan(T a) { return __builtin_isnan(a); }

// These are never fused with their neighbours.
[[gnu::noinline]] inline float __fadd_rn(float a, float b) { return a + b; }
[[gnu::noinline]] inline float __fmul_rn(float a, float b) { return a * b; }
[[gnu::noinline]] inline double __dadd_rn(double a, double b) { return a + b; }
[[gnu::noinline]] inline double __dmul_rn(double a, double b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fma(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

// These round up, from a wider type in which no product underflows.
inline float __fmaf_ru(float a, float b, float c) {
  double wide = double(a) * b + c;
  return float(wide) < wide ? __builtin_nextafterf(float(wide), __builtin_inff()) : float(wide);
}
inline double __fma_ru(double a, double b, double c) {
  long double wide = (long double)a * b + c;
  return double(wide) < wide ? __builtin_nextafter(double(wide), __builtin_inf()) : double(wide);
}

inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
inline float __int_as_float(int a) { return __builtin_bit_cast(float, a); }
inline long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
inline double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
inline int __double2hiint(double a) { return int(__double_as_longlong(a) >> 32); }
inline int __double2loint(double a) { return int(__double_as_longlong(a)); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}

inline float __double2float_rz(double a) {
  float nearest = float(a);
  return __uint_as_float(__float_as_uint(nearest) - (fabs(double(nearest)) > fabs(a)));
}

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline unsigned __brev(unsigned a) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; bit++) reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
}
