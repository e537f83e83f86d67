// Seeded test data: the twin of `FillJob::entry` in src/measure/data.rs.
#include "measure/any_element.cuh"

struct FillAxis {
  u64 extent;
  i64 stride;
  u64 system_step;
};

struct FillJob {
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

__device__ c64 value_of(const FillJob& job, u64 system, u64 row) {
  if (row < 2 && u64((system + 1) * job.zeroed_share) > u64(system * job.zeroed_share)) return {0, 0};
  u64 of_system = mix(job.seed + system), of_row = mix(of_system + row);
  f64 arch = 0;
  if (job.arch != 0) {
    f64 along = f64(row + 1) / f64(job.rows + 1);
    arch = job.arch * along * (1 - along) * (3 + uniform(of_system));
  }
  return {job.centre + job.spread * uniform(of_row) + arch, 0.5 * (job.spread * uniform(mix(of_row)) + arch)};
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

extern "C" __global__ void fill(const FillJob job) {
  u64 index = blockIdx.x * u64(blockDim.x) + threadIdx.x, system = 0, row = 0;
  if (index >= job.count) return;
  i64 position = 0;
#pragma unroll
  for (int i = 0; i < MAX_AXES; i++) {
    if (i >= job.axis_count) break;
    u64 step = split_off(index, job.axes[i].extent);
    position += i64(step) * job.axes[i].stride;
    system += step * job.axes[i].system_step;
    if (job.axes[i].system_step == 0) row = step;
  }
  as_typed(job.first, job.element, Store{position, value_of(job, system, row)});
}
