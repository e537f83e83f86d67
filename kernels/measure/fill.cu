// Seeded test data: the twin of `entry` in src/measure/benchmarks/cpu.rs.
#include "measure/any_element.cuh"

struct FillAxis {
  u64 extent;
  i64 stride;
  u64 system_step;
};

struct FillPattern {
  u64 first, count;
  FillAxis axes[MAX_AXES];
  u32 axis_count, element;
  u64 rows, seed;
  f64 centre, spread, arch, zeroed_share;
};

__device__ u64 mix(u64 bits) {
  bits = (bits + 1) * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
  return bits ^ (bits >> 31);
}

__device__ f64 uniform(u64 bits) { return f64(i64(bits) >> 11 | 1) * 0x1p-52; }

__device__ c64 value_of(const FillPattern& pattern, u64 system, u64 row) {
  if (row < 2 && u64((system + 1) * pattern.zeroed_share) > u64(system * pattern.zeroed_share)) return {0, 0};
  u64 of_system = mix(pattern.seed + system), of_row = mix(of_system + row);
  f64 arch = 0;
  if (pattern.arch != 0) {
    f64 along = f64(row + 1) / f64(pattern.rows + 1);
    arch = pattern.arch * along * (1 - along) * (3 + uniform(of_system));
  }
  return {pattern.centre + pattern.spread * uniform(of_row) + arch,
          0.5 * (pattern.spread * uniform(mix(of_row)) + arch)};
}

struct Store {
  i64 position;
  c64 value;

  template <class T> __device__ void operator()(T* first) const {
    T& to = first[position];
    f64 whole = ceil(fabs(value.re));
    if constexpr (IS_COMPLEX<T>) to = convert<T>(value);
    else if constexpr (IS_SAME<T, u8> || IS_SAME<T, u16> || IS_SAME<T, u32>) to = T(whole);
    else if constexpr (IS_SAME<T, i8> || IS_SAME<T, i16> || IS_SAME<T, i32>) to = T(copysign(whole, value.re));
    else to = convert<T>(value.re);
  }
};

extern "C" __global__ void fill(const FillPattern pattern) {
  u64 index = blockIdx.x * u64(blockDim.x) + threadIdx.x, system = 0, row = 0;
  if (index >= pattern.count) return;
  i64 position = 0;
#pragma unroll
  for (int i = 0; i < MAX_AXES; i++) {
    if (i >= pattern.axis_count) break;
    u64 step = split_off(index, pattern.axes[i].extent);
    position += i64(step) * pattern.axes[i].stride;
    system += step * pattern.axes[i].system_step;
    if (pattern.axes[i].system_step == 0) row = step;
  }
  as_typed(pattern.first, pattern.element, Store{position, value_of(pattern, system, row)});
}
