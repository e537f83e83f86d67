// A matrix that all the systems of a tile share, eliminated once while their right-hand sides load. That leaves each
// system five multiply-adds a row, and its check.
#pragma once
#include "solve/common/reduced_rows.cuh"
#include "solve/partition/strip_traits.cuh"
#include "solve/partition/tile_coords.cuh"

constexpr bool HAS_TABLE = Config::HAS_TABLE;

struct MatrixTable {
  struct alignas(VECTOR_BYTES) Entries {
    Matrix lower, diag, upper, sum;

    __device__ static Entries of(const Row& row) { return {row.lower, row.diag, row.upper, row.sum}; }
    __device__ Row row(Value rhs = {}) const { return {rhs, lower, diag, upper, sum}; }
  };
  // What eliminating a row's unknown does. The last two multiply the right-hand side that the row has by then, to give
  // the back substitution's constant and what is taken from the row before the strip.
  struct alignas(VECTOR_BYTES) Multipliers {
    Matrix left, right, inverse_pivot, backward;
  };
  struct alignas(VECTOR_BYTES) Strip {
    Matrix before_sum, before_other, last_sum, last_other, upper_before;
    StripTraits traits;
  };

  // An odd pitch keeps the strips in different banks.
  static constexpr int PITCH = ROWS | 1;

  Entries *entries, *explicit_entries;  // Only a step has the second.
  Multipliers* multipliers;
  Strip* strip;

  __device__ MatrixTable(const Tiling& tiling, int strip_number) {
    Entries* all_entries = (Entries*)(dynamic_shared() + tiling.table_offset);
    Multipliers* all_multipliers = (Multipliers*)(all_entries + (1 + IS_STEP) * tiling.strips.value * PITCH);
    entries = all_entries + strip_number * PITCH, multipliers = all_multipliers + strip_number * PITCH;
    explicit_entries = entries + tiling.strips.value * PITCH;
    strip = (Strip*)(all_multipliers + tiling.strips.value * PITCH) + strip_number;
  }

  __device__ Row row(int i, Value rhs) const { return Entries(entries[i]).row(rhs); }

  // The whole block must call it, and then meet at a barrier. `source` counts rows from the thread's first.
  template <class Source>
  __device__ static void fill(const Tiling& tiling, const TileCoords& coords, Matrix upper_before_tile,
                              const Source& source) {
#pragma unroll 2
    for (int at = threadIdx.x; at < coords.rows; at += tiling.threads) {
      int i = at - coords.strip * ROWS;
      Edges edges{at == 0 && coords.partition == 0, at == coords.rows - 1 && coords.is_last_partition};
      Row given = operator_row(source, i, source.corners, edges);
      MatrixTable table(tiling, at / ROWS);
      table.entries[at % ROWS] = Entries::of(implicit_row(given, source, i, edges));
      if constexpr (IS_STEP) table.explicit_entries[at % ROWS] = Entries::of(stepped(given, source, i, BETA));
    }
    __syncthreads();
    // The block waits for these two walks down each strip, so different warps take them.
    u32 lanes = (tiling.strips.value + WARP - 1) / WARP * WARP;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < 2 * lanes; item += tiling.threads) {
      int number = item < lanes ? item : item - lanes, rows = min(coords.rows - number * ROWS, ROWS);
      if (number >= coords.strips) continue;
      MatrixTable table(tiling, number);
      if (item >= lanes) table.survey(rows, HAS_START && number == 0 && coords.partition == 0);
      else if (HAS_SUMS) table.eliminate(rows, table.entries[0].lower);
      else
        table.eliminate(rows, number > 0 ? MatrixTable(tiling, number - 1).entries[ROWS - 1].upper : upper_before_tile);
    }
  }

  __device__ void survey(int rows, bool starts) const {
    StripTraits traits;
#pragma unroll 4
    for (int i = 0; i < rows - 1; i++) traits.add(i, row(i, {}), starts);
    strip->traits = traits;
  }

  // Elimination is linear in the right-hand side, so a 1 in it gives the multipliers.
  __device__ void eliminate(int rows, Matrix upper_before) const {
    Row current = row(0, {});
    ReducedRows reduced = ReducedRows::of_row(upper_before, current);
#pragma unroll 8
    for (int i = 0; i < rows - 1; i++) {
      Row next = row(i + 1, {});
      reduced.before.rhs = {}, reduced.last.rhs = convert<Value>(1.0f);
      BackSubstitution found = reduced.absorb(ReducedRows::of_row(current.upper, next));
      multipliers[i] = {found.left, found.right, as_matrix(found.constant), -as_matrix(reduced.before.rhs)};
      current = next;
    }
    strip->before_sum = reduced.before.sum, strip->before_other = reduced.before.other;
    strip->last_sum = reduced.last.sum, strip->last_other = reduced.last.other;
    strip->upper_before = upper_before;
  }

  template <class T> __device__ static Matrix as_matrix(T value) {
    if constexpr (IS_SAME<T, Matrix>) return value;
    else return value.re;
  }
};
