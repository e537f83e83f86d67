// What the reordering kernels share. The structs mirror src/cuda/reorder/parameters.rs.
#pragma once
#include "element.cuh"

constexpr int MOST_AXES = 8;
constexpr int MOST_ARRAYS = 8;

// The most that one instruction loads or stores.
template <class T> struct alignas(VECTOR_BYTES) Vector {
  static constexpr int SIZE = VECTOR_BYTES / sizeof(T);
  T at[SIZE];
};

// Going through `uint4` keeps the compiler from splitting the access by element.
template <class T> __device__ void store_vector(T* target, Vector<T> vector) {
  uint4 bits;
  memcpy(&bits, &vector, VECTOR_BYTES);
  *(uint4*)target = bits;
}

// The last step: the three parts of the gain (see src/reorder/gain.rs), and the count of overflows.
struct Finish {
  f64 gain[3];
  u64* overflows;

  __device__ bool is_one_step() const { return gain[1] == 1; }
};

template <class T> __device__ bool holds_finite(T x) {
  if constexpr (IS_COMPLEX<T>) return holds_finite(x.re) && holds_finite(x.im);
  else return isfinite(widen(x));
}

// One thread's way from values to outputs. It adds its overflows to the count when it ends.
template <class Config> struct Finisher {
  using Out = typename Config::Out;
  using Work = typename Config::Work;
  const Finish& finish;
  Work gain[3];
  u32 overflows = 0;

  __device__ explicit Finisher(const Finish& finish)
      : finish(finish), gain{Work(finish.gain[0]), Work(finish.gain[1]), Work(finish.gain[2])} {}

  __device__ ~Finisher() {
    if (Config::COUNTS && overflows > 0) atomicAdd(finish.overflows, u64(overflows));
  }

  // Converts, by way of the arithmetic type if it takes any STEPS of the gain: the last, or all three.
  template <int STEPS, class T> __device__ Out output(T x) {
    Out result;
    if constexpr (STEPS > 0) {
      auto amplified = [&](auto part) {
        Work y = convert<Work>(part);
#pragma unroll
        for (int step = 3 - STEPS; step < 3; ++step) y *= gain[step];
        return y;
      };
      if constexpr (IS_COMPLEX<T>) result = convert<Out>(Complex<Work>{amplified(x.re), amplified(x.im)});
      else result = convert<Out>(amplified(x));
    } else {
      result = convert<Out>(x);
    }
    if constexpr (Config::COUNTS) overflows += holds_finite(x) && !holds_finite(result);
    return result;
  }
};

// The arrays of one launch. Each gets `blocks.value` consecutive blocks.
template <class In, class Out> struct Arrays {
  const In* inputs[MOST_ARRAYS];
  Out* outputs[MOST_ARRAYS];
  Finish finish;
  Divisor blocks;
  u32 unused;
};

struct Offsets {
  i64 input, output, mean;
};
struct Axis {
  u64 extent;
  Offsets stride;
};

struct Axes {
  Axis at[MOST_AXES];
  u64 count;

  // The element that is `index`th when the first axis varies fastest.
  __device__ Offsets locate(u64 index) const {
    Offsets offsets{};
#pragma unroll 1
    for (u32 axis = 0; axis < u32(count); ++axis) {
      u64 rest = axis + 1 < u32(count) ? index / at[axis].extent : 0;
      i64 along = index - rest * at[axis].extent;
      offsets.input += along * at[axis].stride.input;
      offsets.output += along * at[axis].stride.output;
      offsets.mean += along * at[axis].stride.mean;
      index = rest;
    }
    return offsets;
  }
};
