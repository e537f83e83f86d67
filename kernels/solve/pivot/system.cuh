// One system, for a thread that loads and stores a few consecutive rows of it at a time.
#pragma once
#include "solve/common/dominance.cuh"

template <class Entry, int N>
struct alignas(N * sizeof(Entry) < VECTOR_BYTES ? N * sizeof(Entry) : VECTOR_BYTES) Packed {
  Entry entries[N];
};

// What an unsolved system's unknowns are set to.
__device__ inline Value no_answer() { return Real(__uint_as_float(0x7fc00000)) * convert<Value>(1.0f); }

// Pivoting takes a periodic system's rows in the order 0, n-1, 1, n-2, ...
__device__ inline int row_in_band(int position, int n) {
  return ENDS != PERIODIC ? position : position & 1 ? n - 1 - (position >> 1) : position >> 1;
}
__device__ inline int position_in_band(int i, int n) { return ENDS != PERIODIC ? i : min(2u * i, 2u * (n - i) - 1); }

// For a row that is at most two past an end.
__device__ inline int wrapped_row(int i, int n) { return n == 1 ? 0 : i < 0 ? i + n : i >= n ? i - n : i; }

// A range is moved to the end of the problem's n rows, so that its last row is where every system's is. Rows of the
// identity come before it.
struct System {
  const Systems& systems;
  Offsets offsets;
  Corners corners;
  i64 first_row = 0;
  bool is_in_bounds = true;

  __device__ System(const Systems& systems, const Offsets& given) : systems(systems), offsets(given) {
    if constexpr (IS_RANGED) {
      Range range(systems, given);
      first_row = systems.n - range.rows(), is_in_bounds = range.is_valid;
#pragma unroll
      for (int k = 0; k < OPERANDS; k++)
        offsets.of[k] += ((is_packed(k) ? range.origin : 0) + range.to - systems.n) * systems.arrays[k].row_stride;
      if (range.rows() == 0) return;
    }
    corners.load(systems, systems.n, [&](Operand k) { return offsets.of[k]; });
  }

  __device__ bool has_row(i64 i) const { return !IS_RANGED || i >= first_row; }

  template <Operand K> __device__ Loaded<K> entry(i64 i) const { return loaded<K>(*address<K>(i)); }
  template <Operand K> __device__ Loaded<K> beside(i64 i, int step) const {
    i += step;
    return entry<K>(ENDS == OPEN ? i : i < 0 ? i + systems.n : i >= systems.n ? i - systems.n : i);
  }
  __device__ int end_number(i64 i) const { return end_row_number(i, systems.n - 1 - i); }
  __device__ Value end_side(int number) const {
    return end_stencil(number, systems.n, [&](i64 i) { return entry<RHS>(i); });
  }

  // A row whose three diagonals and right-hand side are in registers already.
  struct LoadedRow {
    const Systems& systems;
    const System& system;
    const Row& row;

    template <Operand K> __device__ Loaded<K> entry(i64 i) const {
      if constexpr (K == RHS) return row.rhs;
      else if constexpr (K == SHIFT || K == WEIGHT) return system.entry<K>(i);
      else return K == LOWER ? row.lower : K == DIAG ? row.diag : row.upper;
    }
  };

  // Row `i`, with the corners in their places, or else one of the identity.
  __device__ Row row(i64 i, bool exists, bool with_rhs = true) const {
    return exists && has_row(i) ? make_row(*this, i, corners, {i == first_row, i == systems.n - 1}, with_rhs)
                                : Row::identity();
  }

  // Inlined for each row of a leaf, it would be slow to compile.
  __device__ __noinline__ Row composed_row(i64 i) const { return row(i, i < systems.n); }

  // As `row` would give them, from row `first` on, which must be in the system.
  template <int N>
  __device__ void load(Row (&rows)[N], i64 first, bool with_matrix = true, bool with_rhs = true) const {
    if constexpr (IS_COMPOSED) {
#pragma unroll
      for (int k = 0; k < N; k++) rows[k] = composed_row(first + k);
    } else {
      load_plain(rows, first, with_matrix, with_rhs);
    }
  }

  template <int N> __device__ void load_plain(Row (&rows)[N], i64 first, bool with_matrix, bool with_rhs) const {
    int left = int(min(systems.n - first, i64(N + 1)));
    if (with_rhs) load<RHS, N>(first, 0, left, [&](int k, Value entry) { rows[k].rhs = entry; });
    if (!with_matrix) return;
    load<LOWER, N>(first, first == 0, left, [&](int k, Matrix entry) { rows[k].lower = entry; });
    load<DIAG, N>(first, 0, left, [&](int k, Matrix entry) { rows[k].diag = entry; });
    load<UPPER, N>(first, 0, left - 1, [&](int k, Matrix entry) { rows[k].upper = entry; });
    auto make = [&](int k, bool is_last) {
      return make_row(LoadedRow{systems, *this, rows[k]}, first + k, corners, {k == 0 && first == 0, is_last});
    };
    if (left > N) {
#pragma unroll
      for (int k = 0; k < N; k++) rows[k] = make(k, false);
    } else {
#pragma unroll
      for (int k = 0; k < N; k++) rows[k] = k < left ? make(k, k == left - 1) : Row::identity();
    }
  }

  // Gives `put` each of `N` entries. Those outside `from..to` are zero, or an unused corner if that is stored.
  template <Operand K, int N, class Put> __device__ void load(i64 first, int from, int to, Put put) const {
    Packed<Stored<K>, N> packed{};
    const Stored<K>* entry = address<K>(first);
    bool is_whole = K == UPPER ? to >= N - 1 && is_stored<K>(entry + N - 1) : to >= N && is_stored<K>(entry);
    if (is_whole && is_one_vector<K, N>(first)) {
      packed = *(const Packed<Stored<K>, N>*)entry;
    } else {
#pragma unroll
      for (int k = 0; k < N; k++, entry += systems.arrays[K].row_stride)
        if ((k > 0 || from == 0) && k < to) packed.entries[k] = *entry;
    }
#pragma unroll
    for (int k = 0; k < N; k++) put(k, loaded<K>(packed.entries[k]));
  }

  // Stores the first `count` of `N` unknowns.
  template <int N> __device__ void store(const Value* x, i64 first, int count) const {
    using Entry = Stored<SOLUTION>;
    Packed<Entry, N> packed;
#pragma unroll
    for (int k = 0; k < N; k++) packed.entries[k] = convert<Entry>(x[k]);
    Entry* to = address<SOLUTION>(first);
    if (count >= N && has_row(first) && is_one_vector<SOLUTION, N>(first)) {
      *(Packed<Entry, N>*)to = packed;
    } else {
#pragma unroll
      for (int k = 0; k < N; k++, to += systems.arrays[SOLUTION].row_stride)
        if (k < count && has_row(first + k)) *to = packed.entries[k];
    }
  }

  template <Operand K> __device__ Stored<K>* address(i64 i) const {
    return address_of<K>(systems, offsets.of[K] + i * systems.arrays[K].row_stride);
  }

  template <Operand K> __device__ bool is_stored(const void* entry) const {
    if constexpr (K != LOWER && K != UPPER) return true;
    return u64(entry) - systems.arrays[K].begin < systems.arrays[K].end - systems.arrays[K].begin;
  }

  template <Operand K, int N> __device__ bool is_one_vector(i64 first) const {
    return systems.arrays[K].row_stride == 1 && u64(address<K>(first)) % alignof(Packed<Stored<K>, N>) == 0;
  }
};
