// One system as a band matrix, for a thread that walks it alone. Taking a periodic system's unknowns in the order
// 0, n-1, 1, n-2, ... moves its corners into a band of five diagonals.
#pragma once
#include "solve/systems.cuh"

constexpr int HALF_WIDTH = ENDS == PERIODIC ? 2 : 1, WIDTH = 2 * HALF_WIDTH + 1;
constexpr int STRETCH = Config::STRETCH;  // Rows that are loaded, and held in registers, together.

// Mirrors `Task` in src/cuda/solve/native/pivot.rs.
enum Task { SOLVE, FACTOR, SUBSTITUTE };
constexpr Task TASK = Task(Config::TASK);
constexpr bool HAS_RHS = TASK != FACTOR;

// Mirrors `Sharing` in src/cuda/solve/native/sharing.rs: who shares a system before one thread has to walk it.
enum Sharing { NOBODY, LANES, GRID };
constexpr Sharing SHARING = Sharing(Config::SHARING);

// A walk that is only the last resort is kept quick to compile instead.
constexpr int WALK_UNROLL = SHARING == NOBODY ? STRETCH : 1;

// `at[HALF_WIDTH]` is on the diagonal.
struct BandRow {
  Value rhs;
  Matrix at[WIDTH];

  __device__ static BandRow identity() {
    BandRow row{};
    row.at[HALF_WIDTH] = convert<Matrix>(1.0f);
    return row;
  }
};

template <class Entry> struct alignas(STRETCH * sizeof(Entry) < 16 ? STRETCH * sizeof(Entry) : 16) Stretch {
  Entry entries[STRETCH];
};

struct Band {
  const Systems& systems;
  Offsets offsets;
  Corners corners;
  i64 whole_from, whole_to;  // Stretches between these rows can be loaded without a test for each row.
  bool prefetches;

  __device__ Band(const Systems& systems, const Offsets& offsets, bool prefetches)
      : systems(systems), offsets(offsets), prefetches(prefetches) {
    corners.load(systems, offsets.of[LOWER], offsets.of[UPPER]);
    whole_from = !is_stored<LOWER>(0), whole_to = systems.n - !is_stored<UPPER>(systems.n - 1);
  }

  __device__ i64 last_stretch() const { return u64(systems.n - 1) / STRETCH; }

  // Rows past the end are those of the identity. Without `with_matrix`, only the right-hand side is sure to be set.
  __device__ void load(BandRow (&rows)[STRETCH], i64 first, bool with_matrix = true) const {
    if (ENDS == OPEN && first >= whole_from && first + STRETCH <= whole_to) {
      if constexpr (HAS_RHS) load_whole<RHS>(first, [&](int k, Value entry) { rows[k].rhs = entry; });
      if (!with_matrix) return;
      load_whole<LOWER>(first, [&](int k, Matrix entry) { rows[k].at[0] = entry; });
      load_whole<DIAG>(first, [&](int k, Matrix entry) { rows[k].at[1] = entry; });
      load_whole<UPPER>(first, [&](int k, Matrix entry) { rows[k].at[2] = entry; });
      if (first == 0) rows[0].at[0] = {};
      if (first + STRETCH == systems.n) rows[STRETCH - 1].at[2] = {};
    } else {
#pragma unroll WALK_UNROLL
      for (int k = 0; k < STRETCH; k++) rows[k] = row_at(first + k);
    }
  }

  // A few scattered systems leave too few threads to hide the wait for memory.
  __device__ void prefetch_after(i64 first) const {
    i64 ahead = first + 2 * STRETCH;
    if (ENDS != OPEN || !prefetches || ahead >= whole_to) return;
    prefetch<LOWER>(ahead), prefetch<DIAG>(ahead), prefetch<UPPER>(ahead), prefetch<RHS>(ahead);
  }

  __device__ void store(const Value (&x)[STRETCH], i64 first) const {
    using Entry = Stored<SOLUTION>;
    Stretch<Entry> stretch;
#pragma unroll
    for (int k = 0; k < STRETCH; k++) stretch.entries[k] = convert<Entry>(x[k]);
    if (ENDS == OPEN && first + STRETCH <= systems.n && moves_whole<SOLUTION>(first)) {
      *(Stretch<Entry>*)address<SOLUTION>(first) = stretch;
    } else {
#pragma unroll WALK_UNROLL
      for (int k = 0; k < STRETCH; k++)
        if (first + k < systems.n) *address<SOLUTION>(index_at(first + k)) = stretch.entries[k];
    }
  }

  template <Operand K> __device__ Stored<K>* address(i64 i) const {
    return address_of<K>(systems, offsets.of[K] + i * systems.arrays[K].row_stride);
  }

  template <Operand K> __device__ bool is_stored(i64 i) const {
    return u64(address<K>(i)) - systems.arrays[K].begin < systems.arrays[K].end - systems.arrays[K].begin;
  }

  template <Operand K> __device__ void prefetch(i64 i) const {
    if (systems.arrays[K].row_stride == 1) prefetch_to_l2(address_of<K>(systems, offsets.of[K] + i));
  }

  template <Operand K> __device__ bool moves_whole(i64 first) const {
    return systems.arrays[K].row_stride == 1 && u64(address<K>(first)) % alignof(Stretch<Stored<K>>) == 0;
  }

  template <Operand K, class Put> __device__ void load_whole(i64 first, Put put) const {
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

  // Row `i` in the system's own order, with the corners in their places, or else one of the identity.
  __device__ Row given_row(i64 i, bool exists = true) const {
    Row row{{}, {}, convert<Matrix>(1.0f), {}};
    if (exists) row = {{}, corners.lower, loaded<DIAG>(*address<DIAG>(i)), corners.upper};
    if (exists && HAS_RHS) row.rhs = loaded<RHS>(*address<RHS>(i));
    if (exists && i > 0) row.lower = loaded<LOWER>(*address<LOWER>(i));
    if (exists && i < systems.n - 1) row.upper = loaded<UPPER>(*address<UPPER>(i));
    return ENDS == FOLDED && exists ? Corners::folded(row, i, systems.n) : row;
  }

  __device__ BandRow row_at(i64 position) const {
    Row row = given_row(index_at(position), position < systems.n);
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
