// Any permutation of axes, with conversion, a tile at a time through shared memory.
//
// A tile is a box that each array sees as rows of contiguous elements. Both sides move aligned 16-byte vectors,
// whatever the rows' own alignment: shared memory's strides equal the input's modulo a vector, so that whole
// vectors can be copied in, and each thread then gathers the elements of one vector of the output.
// The structs mirror src/cuda/reorder/tile.rs.
#include "reorder/common.cuh"

using In = Config::In;
using Out = Config::Out;
constexpr u32 THREADS = Config::THREADS;
constexpr int OUT_VECTOR = Vector<Out>::SIZE;

// An axis that takes several tiles. Each covers `step` of it, and reads `halo` more from the tile before.
struct TiledAxis {
  i64 extent, input_stride, output_stride;
  Divisor tiles;
  u32 step, halo, axis;
};

// An axis of the tile, as a digit of a running index. Strides are in bytes.
struct Digit {
  i64 stride;
  u32 shared_stride, extent, reciprocal, cut;

  __device__ u32 quotient(u32 index) const { return __umulhi(index, reciprocal); }

  __device__ u32 split(u32& index) const {
    u32 whole = quotient(index), remainder = index - whole * extent;
    index = whole;
    return remainder;
  }
};

// The tile as one array sees it. A row spans several axes: all of the inner ones, and part of `outer`.
struct Side {
  Digit vectors, outer, rows[MOST_AXES];
  u32 inner_elements, vector_count;
};

struct Parameters {
  Arrays<In, Out> arrays;
  TiledAxis cuts[MOST_AXES];
  Side read, written;
  // The axes of a written row. Each `shared_stride` is what a step adds beyond wrapping the axis before.
  Digit columns[MOST_AXES];
  // The bytes that the input spans start this far before the first tile. Nothing outside them is read.
  i64 input_lead, input_bytes, whole_vectors_end;
  u32 cut_count, swizzle_shift;
  // Written rows pass from one tile to the next at multiples of this many elements, by way of the halo.
  u32 seam, row_step;
};

// How much of each axis this block's tile has.
template <int ROW_AXES> struct Extents {
  u32 outer, rows[ROW_AXES + 1];

  __device__ Extents(const Side& side) : outer(side.outer.extent) {
#pragma unroll
    for (int axis = 0; axis < ROW_AXES; ++axis) rows[axis] = side.rows[axis].extent;
  }

  __device__ void clip(const Side& side, u32 cut, u32 extent) {
    if (side.outer.cut == cut) outer = extent;
#pragma unroll
    for (int axis = 0; axis < ROW_AXES; ++axis)
      if (side.rows[axis].cut == cut) rows[axis] = extent;
  }

  // Moves both offsets to a row, and says whether the tile has it.
  __device__ bool seek(const Side& side, u32 row, i64& global, u32& shared) const {
    bool present = true;
#pragma unroll
    for (int axis = 0; axis < ROW_AXES; ++axis) {
      u32 at = axis + 1 < ROW_AXES ? side.rows[axis].split(row) : row;
      present &= at < rows[axis];
      global += at * side.rows[axis].stride;
      shared += at * side.rows[axis].shared_stride;
    }
    return present;
  }
};

// Shuffles the vectors of each 128 bytes, so that the rows that a warp gathers from lie in different banks.
__device__ char* in_tile(const Parameters& p, u32 offset) {
  return dynamic_shared() + (offset ^ (offset >> p.swizzle_shift & 0x70));
}

// `corner` is the tile's offset in `span`, and `skew` its offset in shared memory.
__device__ void read(const Parameters& p, const Extents<Config::READ_AXES>& extents, const char* span, i64 corner,
                     u32 skew) {
  u32 row_bytes = extents.outer * p.read.inner_elements * sizeof(In);
#pragma unroll 2
  for (u32 index = threadIdx.x; index < p.read.vector_count; index += THREADS) {
    u32 row = index, vector = p.read.vectors.split(row), shared = skew;
    i64 global = corner;
    bool present = extents.seek(p.read, row, global, shared);
    int along = vector * VECTOR_BYTES - shared % VECTOR_BYTES;
    if (!present || along >= int(row_bytes)) continue;
    global += along;
    char* target = in_tile(p, shared + along);
    if (u64(global) < u64(p.whole_vectors_end)) {
      copy_vector_async(target, span + global);
    } else {
#pragma unroll 1
      for (int byte = 0; byte < VECTOR_BYTES; byte += sizeof(In))
        if (u64(global + byte) < u64(p.input_bytes)) *(In*)(target + byte) = *(const In*)(span + global + byte);
    }
  }
}

__device__ Out element(const Parameters& p, Finisher<Config>& finisher, u32 row, u32 column) {
  u32 shared = row + column * p.columns[0].shared_stride;
#pragma unroll
  for (int axis = 1; axis < Config::COLUMN_AXES; ++axis) {
    column = p.columns[axis - 1].quotient(column);
    shared += column * p.columns[axis].shared_stride;
  }
  return finisher.output<Config::GAIN_PARTS>(*(const In*)in_tile(p, shared));
}

// Each row's first `lead` elements are halo.
__device__ void write(const Parameters& p, const Extents<Config::WRITTEN_AXES>& extents, char* corner, int lead,
                      u32 skew) {
  int length = extents.outer * p.written.inner_elements, next_tile = lead + p.row_step;
  Finisher<Config> finisher(p.arrays.finish);
#pragma unroll 1
  for (u32 index = threadIdx.x; index < p.written.vector_count; index += THREADS) {
    u32 row = index, vector = p.written.vectors.split(row), shared = skew;
    i64 global = 0;
    if (!extents.seek(p.written, row, global, shared)) continue;
    Out* target = (Out*)(corner + global);
    u32 position = u32(u64(target)) / u32(sizeof(Out));
    auto round_down = [&](int column, u32 multiple) { return column - int((position + column) & (multiple - 1)); };
    int begin = max(round_down(lead, p.seam), 0), end = min(round_down(next_tile, p.seam), length);
    int first = round_down(begin, OUT_VECTOR) + vector * OUT_VECTOR;
    if (first >= begin && first + OUT_VECTOR <= end) {
      Vector<Out> values;
#pragma unroll
      for (int i = 0; i < OUT_VECTOR; ++i) values.at[i] = element(p, finisher, shared, first + i);
      store_vector(target + first, values);
    } else {
#pragma unroll 1
      for (int column = max(first, begin); column < min(first + OUT_VECTOR, end); ++column)
        target[column] = element(p, finisher, shared, column);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) reorder_tile(const __grid_constant__ Parameters p) {
  u32 array = blockIdx.x, tile = p.arrays.blocks.split(array);
  Extents<Config::READ_AXES> read_extents(p.read);
  Extents<Config::WRITTEN_AXES> written_extents(p.written);
  i64 input_corner = p.input_lead, output_corner = 0;
  u32 halo = 0;
#pragma unroll 1
  for (u32 axis = 0; axis < p.cut_count; ++axis) {
    const TiledAxis& cut = p.cuts[axis];
    i64 own = u64(cut.tiles.split(tile)) * cut.step, start = max(own - cut.halo, i64(0));
    u32 extent = u32(min(own + cut.step, cut.extent) - start);
    input_corner += start * cut.input_stride;
    output_corner += start * cut.output_stride;
    halo += u32(own - start);
    read_extents.clip(p.read, axis, extent);
    written_extents.clip(p.written, axis, extent);
  }
  const char* span = (const char*)p.arrays.inputs[array] - p.input_lead;
  u32 skew = u32(u64(span) + input_corner) % VECTOR_BYTES;

  wait_for_previous_kernel();
  read(p, read_extents, span, input_corner, skew);
  wait_for_copies();
  __syncthreads();
  write(p, written_extents, (char*)p.arrays.outputs[array] + output_corner, halo * p.written.inner_elements, skew);
}
