// One system of blocks as a band matrix, in the order of `row_in_band`.
#pragma once
#include "solve/pivot/floating.cuh"
#include "solve/pivot/system.cuh"

constexpr int HALF_WIDTH = ENDS == PERIODIC ? 2 : 1;  // In blocks.
constexpr int OWN_BLOCK = HALF_WIDTH * BLOCK, WIDTH = 2 * OWN_BLOCK + BLOCK;

// One equation. As it is loaded, the block on the diagonal starts at `OWN_BLOCK`.
struct BandRow {
  Value rhs;
  Matrix at[WIDTH];

  __device__ static BandRow unit(int place) {
    BandRow row{};
#pragma unroll
    for (int k = 0; k < WIDTH; k++) row.at[k] = convert<Matrix>(k == place ? 1.0f : 0.0f);
    return row;
  }
};

// `entries[OWN_BLOCK + equation]`, with the array in registers.
template <class T> __device__ T own_entry(const T (&entries)[WIDTH], int equation) {
  T own{};
#pragma unroll
  for (int k = 0; k < BLOCK; k++) own = k == equation ? entries[OWN_BLOCK + k] : own;
  return own;
}

struct Band {
  const Systems& systems;
  Offsets offsets;
  bool pins = false;

  __device__ int n() const { return int(systems.n); }
  __device__ int last_position() const { return position_in_band(n() - 1, n()); }

  template <Operand K> __device__ Stored<K>* address(i64 along, int equation) const {
    return address_of<K>(systems, offsets.of[K] + along + equation * systems.outer[systems.outer_axes - 1].strides[K]);
  }

  __device__ void store(int position, int equation, Value x) const {
    i64 along = row_in_band(position, n()) * systems.arrays[SOLUTION].row_stride;
    *address<SOLUTION>(along, equation) = convert<Stored<SOLUTION>>(x);
  }

  // Blocks that meet in one place, as in a short periodic system, add up.
  template <Operand K> __device__ void add_block(BandRow& row, int position, int equation, int step) const {
    int i = row_in_band(position, n());
    bool is_corner = i + step < 0 || i + step >= n();
    if (ENDS == OPEN && is_corner) return;
    const Stored<K>* first =
        address<K>(is_corner ? systems.arrays[K].corner : i * systems.arrays[K].row_stride, equation);
    int place = HALF_WIDTH + (ENDS == OPEN ? step : position_in_band(wrapped_row(i + step, n()), n()) - position);
#pragma unroll
    for (int j = 0; j < BLOCK; j++) {
      Matrix entry = loaded<K>(first[j * systems.column_strides[K]]);
#pragma unroll
      for (int block = 0; block <= 2 * HALF_WIDTH; block++)
        if (block == place) row.at[block * BLOCK + j] = row.at[block * BLOCK + j] + entry;
    }
  }

  __device__ BandRow given_row(int position, int equation) const {
    BandRow row{loaded<RHS>(*address<RHS>(row_in_band(position, n()) * systems.arrays[RHS].row_stride, equation)), {}};
    add_block<LOWER>(row, position, equation, -1), add_block<DIAG>(row, position, equation, 0);
    add_block<UPPER>(row, position, equation, 1);
    return row;
  }

  __device__ bool is_dropped(int position, int equation) const {
    return pins && position == last_position() && equation == BLOCK - 1;
  }

  // Rows past the end are those of the identity. So are the row and the column of an unknown that is pinned.
  __device__ BandRow row_at(int position, int equation) const {
    if (position >= n() || is_dropped(position, equation)) return BandRow::unit(OWN_BLOCK + equation);
    BandRow row = given_row(position, equation);
#pragma unroll
    for (int block = 0; block <= 2 * HALF_WIDTH; block++)
      if (pins && block == HALF_WIDTH + last_position() - position) row.at[block * BLOCK + BLOCK - 1] = {};
    return row;
  }
};
