// Index types and index arithmetic.
#pragma once

using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = ~0u;
constexpr int VECTOR_BYTES = 16;  // Bytes in the widest access.
constexpr int SECTOR = 32;        // Bytes that the caches move at once.
constexpr int LINE = 128;         // Bytes in a line of the caches.

// Divides numbers below 2^31 by a multiplication. Mirrors `Divisor` in src/cuda/kernel.rs.
struct Divisor {
  u32 value, multiplier, shift;

  __device__ u32 quotient(u32 number) const { return __umulhi(2 * number, multiplier) >> shift; }

  // Leaves the quotient in `number` and returns the remainder.
  __device__ u32 split(u32& number) const {
    u32 whole = quotient(number), remainder = number - whole * value;
    number = whole;
    return remainder;
  }
};
