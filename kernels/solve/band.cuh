// One system as a band matrix, for a thread that walks it alone. Taking a periodic system's unknowns in the order
// 0, n-1, 1, n-2, ... moves its corners into a band of five diagonals.
#pragma once
#include "solve/systems.cuh"

constexpr int HALF_WIDTH = ENDS == PERIODIC ? 2 : 1, WIDTH = 2 * HALF_WIDTH + 1;
constexpr int STRETCH = Config::STRETCH;  // Rows that are loaded, and held in registers, together.

// `at[HALF_WIDTH]` is on the diagonal.
struct BandRow {
  Value rhs;
  Matrix at[WIDTH];
};

template <class Entry> struct alignas(STRETCH * sizeof(Entry) < 16 ? STRETCH * sizeof(Entry) : 16) Stretch {
  Entry entries[STRETCH];
};

struct Band {
  const Systems& systems;
  Offsets offsets;
  Corners corners;

  __device__ Band(const Systems& systems, const Offsets& offsets) : systems(systems), offsets(offsets) {
    corners.load(systems, offsets.of[LOWER], offsets.of[UPPER]);
  }

  // Rows past the end are those of the identity.
  __device__ void load(BandRow (&rows)[STRETCH], i64 first) const {
    if (ENDS == OPEN && first > 0 && first + STRETCH < systems.n) {
      load_inner<LOWER>(first, [&](int k, Matrix entry) { rows[k].at[0] = entry; });
      load_inner<DIAG>(first, [&](int k, Matrix entry) { rows[k].at[1] = entry; });
      load_inner<UPPER>(first, [&](int k, Matrix entry) { rows[k].at[2] = entry; });
      load_inner<RHS>(first, [&](int k, Value entry) { rows[k].rhs = entry; });
    } else {
#pragma unroll
      for (int k = 0; k < STRETCH; k++) rows[k] = row_at(first + k);
    }
  }

  __device__ void store(const Value (&x)[STRETCH], i64 first) const {
    using Entry = Stored<SOLUTION>;
    Stretch<Entry> stretch;
#pragma unroll
    for (int k = 0; k < STRETCH; k++) stretch.entries[k] = convert<Entry>(x[k]);
    if (ENDS == OPEN && first + STRETCH <= systems.n && moves_whole<SOLUTION>(first)) {
      *(Stretch<Entry>*)address<SOLUTION>(first) = stretch;
    } else {
#pragma unroll
      for (int k = 0; k < STRETCH; k++)
        if (first + k < systems.n) *address<SOLUTION>(index_at(first + k)) = stretch.entries[k];
    }
  }

  template <Operand K> __device__ Stored<K>* address(i64 i) const {
    return address_of<K>(systems, offsets.of[K] + i * systems.arrays[K].row_stride);
  }

  template <Operand K> __device__ bool moves_whole(i64 first) const {
    return systems.arrays[K].row_stride == 1 && u64(address<K>(first)) % alignof(Stretch<Stored<K>>) == 0;
  }

  template <Operand K, class Put> __device__ void load_inner(i64 first, Put put) const {
    Stretch<Stored<K>> stretch;
    const Stored<K>* from = address<K>(first);
    if (moves_whole<K>(first)) {
      stretch = *(const Stretch<Stored<K>>*)from;
    } else {
#pragma unroll
      for (int k = 0; k < STRETCH; k++, from += systems.arrays[K].row_stride) stretch.entries[k] = *from;
    }
#pragma unroll
    for (int k = 0; k < STRETCH; k++) put(k, loaded<K>(stretch.entries[k]));
  }

  __device__ i64 index_at(i64 position) const {
    return ENDS != PERIODIC ? position : position & 1 ? systems.n - 1 - (position >> 1) : position >> 1;
  }

  __device__ BandRow row_at(i64 position) const {
    i64 n = systems.n, i = index_at(position);
    bool exists = position < n;
    Row row{{}, {}, convert<Matrix>(1.0f), {}};
    if (exists) row = {loaded<RHS>(*address<RHS>(i)), corners.lower, loaded<DIAG>(*address<DIAG>(i)), corners.upper};
    if (exists && i > 0) row.lower = loaded<LOWER>(*address<LOWER>(i));
    if (exists && i < n - 1) row.upper = loaded<UPPER>(*address<UPPER>(i));
    if (ENDS == FOLDED && exists) row = Corners::folded(row, i, n);
    return ENDS == PERIODIC ? reordered(row, position) : BandRow{row.rhs, {row.lower, row.diag, row.upper}};
  }

  // Neighbours lie two places away, except where the two halves of the system meet, at either end of the order.
  __device__ BandRow reordered(const Row& row, i64 position) const {
    Matrix earlier = position & 1 ? row.upper : row.lower, later = position & 1 ? row.lower : row.upper;
    i64 left = systems.n - 1 - position;
    int to_earlier = position > 1 ? -2 : position == 1 ? -1 : 1, to_later = left > 1 ? 2 : left == 1 ? 1 : -1;
    BandRow band{row.rhs, {}};
#pragma unroll
    for (int k = -HALF_WIDTH; k <= HALF_WIDTH; k++)
      band.at[HALF_WIDTH + k] = k == 0 ? row.diag : k == to_earlier ? earlier : k == to_later ? later : Matrix{};
    return band;
  }
};
