// What the reordering kernels share. The structs mirror src/cuda/reorder/parameters.rs.
#pragma once
#include "element.cuh"

constexpr int MOST_AXES = 8;
constexpr int MOST_ARRAYS = 8;

// The most that one instruction loads or stores.
template <class T> struct alignas(CHUNK) Chunk {
  static constexpr int SIZE = CHUNK / sizeof(T);
  T at[SIZE];
};

// Going through `uint4` keeps the compiler from splitting the access by element.
template <class T> __device__ void store_chunk(T* target, Chunk<T> chunk) {
  uint4 bits;
  memcpy(&bits, &chunk, CHUNK);
  *(uint4*)target = bits;
}

// The arrays of one launch. Each gets `blocks.value` consecutive blocks.
template <class In, class Out> struct Arrays {
  const In* inputs[MOST_ARRAYS];
  Out* outputs[MOST_ARRAYS];
  f64 scale;
  Divisor blocks;
  u32 unused;
};

// Converts, by way of the arithmetic type if there is a scale.
template <class Config> __device__ typename Config::Out scaled(typename Config::In x, f64 scale) {
  using Work = typename Config::Work;
  if constexpr (Config::SCALES) return convert<typename Config::Out>(convert<Work>(x) * Work(scale));
  else return convert<typename Config::Out>(x);
}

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
