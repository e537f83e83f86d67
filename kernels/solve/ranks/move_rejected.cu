// Copies out a rank's rows of some rejected systems, or stores the answers that came back for them.
// Mirrors src/cuda/solve/native/ranks/rejected.rs.
#include "solve/pivot/system.cuh"

struct Parameters {
  Systems systems;
  const i64* numbers;
  char* window;  // It has room for `pitch` rows of each system.
  i64 first_row;
  u32 count, rows, pitch, stores;
};

extern "C" __global__ void __launch_bounds__(Config::THREADS) move_rejected(const __grid_constant__ Parameters p) {
  u32 thread = blockIdx.x * Config::THREADS + threadIdx.x, listed = thread / p.rows, row = thread % p.rows;
  if (listed >= p.count) return;
  Offsets offsets = Offsets::of_number(p.systems, p.numbers[listed]);
  i64 i = p.first_row + row, place = i64(listed) * p.pitch + row;
  if (p.stores) {
    i64 offset = offsets.of[SOLUTION] + i * p.systems.arrays[SOLUTION].row_stride;
    *address_of<SOLUTION>(p.systems, offset) = ((const Stored<SOLUTION>*)p.window)[place];
  } else {
    Row made = System(p.systems, offsets).row(i, true);
    Value* to = (Value*)p.window + 4 * place;
    to[0] = convert<Value>(made.lower), to[1] = convert<Value>(made.diag), to[2] = convert<Value>(made.upper);
    to[3] = made.rhs;
  }
}
