// Elements whose type is known only at run time.
#pragma once
#include "element.cuh"

constexpr int MAX_AXES = 8;

// Calls `visit` with `address` as a pointer to the type at index `element` of `ElementType::ALL`.
// It must be a struct: NVRTC takes a generic lambda for host code.
template <class Visit> __device__ auto as_typed(u64 address, u32 element, Visit visit) {
  switch (element) {
    case 0:
      return visit((u8*)address);
    case 1:
      return visit((i8*)address);
    case 2:
      return visit((u16*)address);
    case 3:
      return visit((i16*)address);
    case 4:
      return visit((u32*)address);
    case 5:
      return visit((i32*)address);
    case 6:
      return visit((f16*)address);
    case 7:
      return visit((bf16*)address);
    case 8:
      return visit((f32*)address);
    case 9:
      return visit((f64*)address);
    case 10:
      return visit((c32*)address);
    default:
      return visit((c64*)address);
  }
}

// Leaves the quotient in `number` and returns the remainder. Dividing in 64 bits is slow, and seldom needed.
__device__ inline u64 split_off(u64& number, u64 extent) {
  u64 whole = (number | extent) >> 32 ? number / extent : u32(number) / u32(extent);
  u64 remainder = number - whole * extent;
  number = whole;
  return remainder;
}
