// One thread's rows: eliminated in registers, while the originals stay in the tile.
#pragma once
#include "solve/partition/matrix_table.cuh"
#include "solve/partition/tile_io.cuh"

// The matrix and the right-hand side as this thread sees them, with the ends of the system put right.
struct OwnRows {
  OperandTile<LOWER> lower;
  OperandTile<DIAG> diag;
  OperandTile<UPPER> upper;
  OperandTile<RHS> rhs;
  OperandTile<SHIFT> shift;
  OperandTile<WEIGHT> weight;
  const TileCoords& coords;
  MatrixTable table;
  Corners corners;
  Matrix upper_before_tile{};

  // Starts every load that the block needs.
  __device__ OwnRows(const Systems& systems, const Tiling& tiling, const TileCoords& coords, const Offsets& offsets)
      : lower(systems, tiling, coords, offsets),
        diag(systems, tiling, coords, offsets),
        upper(systems, tiling, coords, offsets),
        rhs(systems, tiling, coords, offsets),
        shift(systems, tiling, coords, offsets),
        weight(systems, tiling, coords, offsets),
        coords(coords),
        table(tiling, coords.strip) {
    auto fetch = [&](bool inside) { lower.fetch(inside), diag.fetch(inside), upper.fetch(inside), rhs.fetch(inside); };
    // Nearly every tile takes the first branch, which has none of its own and so shares its arithmetic.
    if (Config::FIXED && lower.is_plainly_inside() && diag.is_plainly_inside() && upper.is_plainly_inside() &&
        rhs.is_plainly_inside())
      fetch(true);
    else fetch(false);
    shift.fetch(shift.is_plainly_inside()), weight.fetch(weight.is_plainly_inside());
    if (!HAS_TABLE && !coords.has_rows()) return;
    if (HAS_TABLE || coords.starts_system() || coords.ends_system())
      corners.load(systems, lower.system_offset(), upper.system_offset());
    if (coords.strip == 0 && coords.partition > 0) upper_before_tile = upper.before_tile();
    else if (ENDS == PERIODIC) upper_before_tile = corners.upper;
    if constexpr (HAS_TABLE)
      MatrixTable::fill(tiling, coords, upper_before_tile, [&](int at) {
        return make_row(*this, at - coords.strip * ROWS, corners, at == 0 && coords.partition == 0,
                        at == coords.rows - 1 && coords.is_last_partition, false);
      });
  }

  template <Operand K> __device__ Loaded<K> entry(int i) const {
    if constexpr (K == LOWER) return lower.at(i);
    else if constexpr (K == DIAG) return diag.at(i);
    else if constexpr (K == UPPER) return upper.at(i);
    else if constexpr (K == SHIFT) return shift.at(i);
    else if constexpr (K == WEIGHT) return weight.at(i);
    else return rhs.at(i);
  }

  // The flags say whether it is the first or the last of this thread's rows.
  __device__ Row row(int i, bool is_first, bool is_last) const {
    if constexpr (HAS_TABLE) return table.row(i, rhs.at(i));
    else return make_row(*this, i, corners, is_first && coords.starts_system(), is_last && coords.ends_system());
  }

  // For an `i` that the compiler knows.
  __device__ Row row(int i) const { return row(i, i == 0, i == coords.tail - 1); }
  __device__ Row inner_row(int i) const { return row(i, i == 0, false); }
  __device__ Row last_row() const { return row(coords.own_rows() - 1, coords.own_rows() == 1, true); }

  __device__ Matrix upper_before() const {
    if constexpr (HAS_TABLE) return table.strip->upper_before;
    else return coords.strip > 0 ? upper.at(-1) : upper_before_tile;
  }
};

// Each of a thread's unknowns but the last, in terms of the next one and the one before the thread's rows.
struct Elimination {
  const OwnRows& rows;
  BackSubstitution substitutions[ROWS > 1 ? ROWS - 1 : 1];  // With a table, only their constants take registers.

  __device__ explicit Elimination(const OwnRows& rows) : rows(rows) { forget(substitutions); }

  __device__ ReducedRows eliminate() {
    if constexpr (HAS_TABLE) return follow_table();
    Row row = rows.row(0);
    ReducedRows reduced = ReducedRows::of_row(rows.upper_before(), row);
#pragma unroll
    for (int i = 1; i < ROWS; i++) {
      if (rows.coords.stops_before(i)) break;
      Matrix upper_before = row.upper;
      row = rows.row(i);
      substitutions[i - 1] = reduced.absorb(ReducedRows::of_row(upper_before, row));
    }
    return reduced;
  }

  __device__ ReducedRows follow_table() {
    const MatrixTable& table = rows.table;
    Value before{}, last = rows.rhs.at(0);
#pragma unroll
    for (int i = 0; i < ROWS - 1; i++) {
      if (rows.coords.stops_before(i + 1)) break;
      MatrixTable::Multipliers multipliers = table.multipliers[i];
      substitutions[i].constant = multipliers.inverse_pivot * last;
      before = minus_product(before, multipliers.backward, last);
      last = minus_product(rows.rhs.at(i + 1), table.entries[i + 1].lower, substitutions[i].constant);
    }
    const MatrixTable::Strip& strip = *table.strip;
    return {{before, strip.before_sum, strip.before_other}, {last, strip.last_sum, strip.last_other}};
  }

  __device__ BackSubstitution substitution(int i) const {
    if constexpr (!HAS_TABLE) return substitutions[i];
    MatrixTable::Multipliers multipliers = rows.table.multipliers[i];
    return {substitutions[i].constant, multipliers.left, multipliers.right};
  }

  // The last entry of `x` is the thread's last unknown. Any others past its rows mean nothing.
  __device__ void substitute(Value (&x)[ROWS], Value before, Value last) const {
    x[ROWS - 1] = last;
#pragma unroll
    for (int i = ROWS - 2; i >= 0; i--)
      x[i] = rows.coords.stops_before(i + 1) ? last : substitution(i).between(before, x[i + 1]);
  }
};
