// One team's rows of blocks: eliminated in registers, while the originals stay in the tile. Each lane has some equations
// of every row.
#pragma once
#include "solve/bands/reduced_rows.cuh"
#include "solve/partition/own_rows.cuh"

// In bytes, of each equation's entries in a staged block.
template <Operand K> constexpr int known_alignment() {
  constexpr Staging STAGING = Config::tiling<Tiling>().staging[K];
  constexpr int SIZE = sizeof(Stored<K>), STEPS = VECTOR_BYTES | SIZE * (BLOCK | STAGING.pitch);
  return STAGING.is_aligned && !Config::BY_COLUMNS[K] ? STEPS & -STEPS : SIZE;
}

struct Strip {
  using Entries = Matrix[BLOCK];  // One equation's, of one block.

  const OwnRows& rows;
  const TileCoords& coords;
  Entries upper_before_tile[HELD];
  // For each row, the unknowns before it, in terms of its own and those before the strip. Only sweeps have the first.
  WideSubstitution substitutions[ROWS];

  // Starts the loads that lie outside the tile.
  __device__ explicit Strip(const OwnRows& rows) : rows(rows), coords(rows.coords) {
    if (SCOPE == WHOLE || !coords.has_rows() || coords.strip > 0 || coords.starts_system()) return;
#pragma unroll
    for (int h = 0; h < HELD; h++) load_global<UPPER>(upper_before_tile[h], h, -1);
  }

  template <Operand K> __device__ void load_at(Entries& entries, const Stored<K>* first) const {
#pragma unroll
    for (int j = 0; j < BLOCK; j++) entries[j] = loaded<K>(first[j * rows.systems.column_strides[K]]);
  }

  template <Operand K> __device__ void load_global(Entries& entries, int h, int i) const {
    load_at<K>(entries, rows.tile<K>().of_equation(h).global() + i * rows.tile<K>().row_stride());
  }

  // For a row of the tile whose block is no corner.
  template <Operand K> __device__ void load(Entries& entries, int h, int i) const {
    if constexpr (!OperandTile<K>::STAGED) return load_global<K>(entries, h, i);
    constexpr int ALONG = Config::BY_COLUMNS[K] ? BLOCK : 1, DOWN = BLOCK / ALONG;
    const Stored<K>* first =
        rows.tile<K>().staged + i * BLOCK * BLOCK + coords.channel() * (DOWN - 1) + h * TEAM * DOWN;
    // Single entries would be read from few banks.
    struct alignas(known_alignment<K>()) Vector {
      Stored<K> entries[known_alignment<K>() / sizeof(Stored<K>)];
    };
    constexpr int PER_VECTOR = sizeof(Vector) / sizeof(Stored<K>);
#pragma unroll
    for (int j = 0; j < BLOCK; j += PER_VECTOR) {
      Vector vector = *(const Vector*)(first + j * ALONG);
#pragma unroll
      for (int k = 0; k < PER_VECTOR; k++) entries[j + k] = loaded<K>(vector.entries[k]);
    }
  }

  template <Operand K> __device__ void load_corner(Entries& entries, int h) const {
    const OperandTile<K>& tile = rows.tile<K>();
    if constexpr (ENDS != OPEN)
      return load_at<K>(entries, address_of<K>(rows.systems, tile.system_offset() + tile.array.corner +
                                                                 h * TEAM * tile.channels.strides[K]));
#pragma unroll
    for (Matrix& entry : entries) entry = {};
  }

  __device__ void load_lower(Entries& entries, int h, int i) const {
    i == 0 && coords.starts_system() ? load_corner<LOWER>(entries, h) : load<LOWER>(entries, h, i);
  }

  // Row -1 is the last before the strip.
  __device__ void load_upper(Entries& entries, int h, int i) const {
    if (i < 0 ? coords.starts_system() : coords.ends_system() && i == coords.tail - 1)
      return load_corner<UPPER>(entries, h);
    if (SCOPE == WHOLE || i >= 0 || coords.strip > 0) return load<UPPER>(entries, h, i);
#pragma unroll
    for (int j = 0; j < BLOCK; j++) entries[j] = upper_before_tile[h][j];
  }

  __device__ Value rhs(int h, int i) const { return rows.tile<RHS>().of_equation(h).at(i); }

  __device__ WideReducedRows of_row(int i) const {
    WideReducedRows row;
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      WideEquation &before = row.before[h], &last = row.last[h];
      // Adding -0 changes nothing, so the compiler drops it.
      before.rhs = -Value{}, last.rhs = rhs(h, i);
#pragma unroll
      for (Matrix& entry : before.own) entry = -Matrix{};
      load_upper(before.other, h, i - 1), load_lower(last.other, h, i), load<DIAG>(last.own, h, i);
    }
    return row;
  }

  template <class Run> __device__ __forceinline__ void extend(Run& run, int first) {
#pragma unroll
    for (int i = first; i < ROWS; i++) {
      if (coords.stops_before(i)) break;
      substitutions[i] = run.absorb(of_row(i));
    }
  }

  __device__ __forceinline__ WideReducedRows eliminate() {
    WideReducedRows reduced = of_row(0);
    return extend(reduced, 1), reduced;
  }

  __device__ __forceinline__ void advance(Front& front) { extend(front, 0); }

  // Entries of `x` past the team's rows mean nothing. After `advance`, it finds `outer.before` itself. Each row is
  // checked as soon as the unknowns before it are known.
  __device__ StripCheck finish(Value (&x)[HELD][ROWS], InterfaceValues& outer) const {
    StripCheck found{};
    Held own = outer.last;
    Interface before = SCOPE == SWEEPS ? Interface{} : gathered(outer.before), here = gathered(own), after{};
#pragma unroll
    for (int i = ROWS - 1; i >= 0; i--) {
#pragma unroll
      for (int h = 0; h < HELD; h++) x[h][i] = own.of[h];
      if (i >= coords.own_rows()) continue;
      if (SCOPE == SWEEPS) outer.before = own = substitutions[i].given(here);
      else if (i > 0) own = substitutions[i].between(before, here);
      Interface previous = SCOPE == SWEEPS || i > 0 ? gathered(own) : before;
#pragma unroll
      for (int h = 0; h < HELD; h++) {
        RowCheck row = check(h, i, x[h][i], previous, here, after);
        if (i == coords.own_rows() - 1) found.open.of[h] = row;
        else row.add_to(found.norms);
      }
      if (i > 0) after = here, here = previous;
    }
#pragma unroll
    for (int h = 0; h < HELD; h++) {
      Entries upper;
      load_upper(upper, h, -1);
#pragma unroll
      for (int j = 0; j < BLOCK; j++) found.for_before.of[h].add(upper[j], here.of[j]);
    }
    return found;
  }

  __device__ RowCheck check(int h, int i, Value x, const Interface& previous, const Interface& here,
                            const Interface& after) const {
    Entries lower, diag, upper;
    load_lower(lower, h, i), load<DIAG>(diag, h, i), load_upper(upper, h, i);
    RowCheck check = RowCheck::of(rhs(h, i), on_diagonal(diag, h), x);
#pragma unroll
    for (int j = 0; j < BLOCK; j++)
      check.add(lower[j], previous.of[j]), check.add(diag[j], here.of[j]), check.add(upper[j], after.of[j]);
    return check;
  }
};
