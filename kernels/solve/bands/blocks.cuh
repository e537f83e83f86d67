// One team's rows of blocks: eliminated in registers, while the originals stay in the tile. Each lane has one equation of
// every row.
#pragma once
#include "solve/bands/reduced_rows.cuh"
#include "solve/partition/own_rows.cuh"

struct Strip {
  const OwnRows& rows;
  const TileCoords& coords;
  // Each row's unknowns but the last's, in terms of those before the strip and those of the next row.
  WideSubstitution substitutions[ROWS > 1 ? ROWS - 1 : 1];

  __device__ explicit Strip(const OwnRows& rows) : rows(rows), coords(rows.coords) {}

  template <Operand K> __device__ void load_at(Matrix (&entries)[BLOCK], const Stored<K>* first) const {
#pragma unroll
    for (int j = 0; j < BLOCK; j++) entries[j] = loaded<K>(first[j * rows.systems.column_strides[K]]);
  }

  // For a row of the tile whose block is no corner.
  template <Operand K> __device__ void load(Matrix (&entries)[BLOCK], int i) const {
    const OperandTile<K>& tile = rows.tile<K>();
    if constexpr (OperandTile<K>::STAGED) {
      constexpr int STEP = Config::BY_COLUMNS[K] ? BLOCK : 1;
      const Stored<K>* first = tile.staged + i * BLOCK * BLOCK + coords.channel() * (BLOCK / STEP - 1);
#pragma unroll
      for (int j = 0; j < BLOCK; j++) entries[j] = loaded<K>(first[j * STEP]);
    } else {
      load_at<K>(entries, tile.global() + i * tile.row_stride());
    }
  }

  template <Operand K> __device__ void load_corner(Matrix (&entries)[BLOCK]) const {
    if constexpr (ENDS != OPEN)
      return load_at<K>(entries,
                        address_of<K>(rows.systems, rows.tile<K>().system_offset() + rows.systems.arrays[K].corner));
#pragma unroll
    for (Matrix& entry : entries) entry = {};
  }

  __device__ void load_lower(Matrix (&entries)[BLOCK], int i) const {
    i == 0 && coords.starts_system() ? load_corner<LOWER>(entries) : load<LOWER>(entries, i);
  }

  // Row -1 is the last before the strip.
  __device__ void load_upper(Matrix (&entries)[BLOCK], int i) const {
    const OperandTile<UPPER>& tile = rows.tile<UPPER>();
    if (i < 0 ? coords.starts_system() : coords.ends_system() && i == coords.tail - 1) load_corner<UPPER>(entries);
    else if (SCOPE != WHOLE && i < 0 && coords.strip == 0) load_at<UPPER>(entries, tile.global() - tile.row_stride());
    else load<UPPER>(entries, i);
  }

  __device__ WideReducedRows of_row(int i) const {
    WideReducedRows row;
    WideEquation &before = row.before[0], &last = row.last[0];
    // Adding -0 changes nothing, so the compiler drops it.
    before.rhs = -Value{}, last.rhs = rows.entry<RHS>(i);
#pragma unroll
    for (Matrix& entry : before.own) entry = -Matrix{};
    load_upper(before.other, i - 1), load_lower(last.other, i), load<DIAG>(last.own, i);
    return row;
  }

  __device__ WideReducedRows eliminate() {
    WideReducedRows reduced = of_row(0);
#pragma unroll
    for (int i = 1; i < ROWS; i++) {
      if (coords.stops_before(i)) break;
      substitutions[i - 1] = reduced.absorb(of_row(i));
    }
    return reduced;
  }

  // Each row is checked as soon as the unknowns before it are known. Entries of `x` past the team's rows mean nothing.
  __device__ StripCheck finish(Value (&x)[ROWS], const Held& held_before, Held own) const {
    StripCheck found{};
    Interface before = gathered(held_before), here = gathered(own), after{};
#pragma unroll
    for (int i = ROWS - 1; i >= 0; i--) {
      x[i] = own.of[0];
      if (i >= coords.own_rows()) continue;
      if (i > 0) own = substitutions[i - 1].between(before, here);
      Interface previous = i > 0 ? gathered(own) : before;

      Matrix lower[BLOCK], diag[BLOCK], upper[BLOCK], on_diagonal{};
      load_lower(lower, i), load<DIAG>(diag, i), load_upper(upper, i);
#pragma unroll
      for (int j = 0; j < BLOCK; j++) on_diagonal = j == coords.channel() ? diag[j] : on_diagonal;
      RowCheck check = RowCheck::of(rows.entry<RHS>(i), on_diagonal, x[i]);
#pragma unroll
      for (int j = 0; j < BLOCK; j++)
        check.add(lower[j], previous.of[j]), check.add(diag[j], here.of[j]), check.add(upper[j], after.of[j]);
      if (i == coords.own_rows() - 1) found.open.of[0] = check;
      else check.add_to(found.norms);
      if (i > 0) after = here, here = previous;
    }
    Matrix upper[BLOCK];
    load_upper(upper, -1);
#pragma unroll
    for (int j = 0; j < BLOCK; j++) found.for_before.of[0].add(upper[j], here.of[j]);
    return found;
  }
};
