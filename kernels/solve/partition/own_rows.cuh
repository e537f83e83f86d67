// A tile's equations, as one thread sees them.
#pragma once
#include "solve/partition/matrix_table.cuh"
#include "solve/partition/tile_io.cuh"

// The tiles of several operands. One that the problem lacks is `DIRECT`, and so costs nothing.
template <Operand... K> struct OperandTiles : OperandTile<K>... {
  __device__ OperandTiles(const Systems& systems, const Tiling& tiling, const TileCoords& coords,
                          const Offsets& offsets)
      : OperandTile<K>(systems, tiling, coords, offsets)... {}

  __device__ void fetch() const {
    // Nearly every tile takes the first branch, which has none of its own and so shares its arithmetic.
    if (Config::FIXED && (OperandTile<K>::is_plainly_inside() && ...)) (OperandTile<K>::fetch(true), ...);
    else (OperandTile<K>::fetch(false), ...);
  }

  __device__ void prefetch(int lane, int lanes) const { (OperandTile<K>::prefetch(lane, lanes), ...); }
};

using InputTiles = OperandTiles<LOWER, DIAG, UPPER, CONDUCTANCE, RHS, SHIFT, WEIGHT, MASS, SOURCE, LOWER2, UPPER2>;

// Rows count from the thread's first. The ends of the system are put right, and rows outside its range are those of
// the identity.
struct OwnRows {
  InputTiles inputs;
  const Systems& systems;
  const TileCoords& coords;
  MatrixTable table;
  Corners corners;
  Matrix upper_before_tile{};
  Value* end_sides;  // The right-hand sides of a stencil's end rows.

  // Starts every load that the block needs.
  __device__ OwnRows(const Systems& systems, const Tiling& tiling, const TileCoords& coords, const Offsets& offsets)
      : inputs(systems, tiling, coords, offsets),
        systems(systems),
        coords(coords),
        table(tiling, coords.strip),
        end_sides((Value*)(dynamic_shared() + tiling.ends_offset) + coords.system * END_ROWS) {
    inputs.fetch();
    if (END_ROWS && coords.has_rows()) find_end_sides();
    if (BLOCK > 1 || (!HAS_TABLE && (!coords.has_rows() || coords.is_idle()))) return;
    if (HAS_TABLE || (IS_RANGED ? coords.to <= ROWS : coords.starts_system() || coords.ends_system()))
      corners.load(systems, IS_RANGED ? coords.stop : systems.n, [&](Operand k) {
        return k == LOWER   ? tile<LOWER>().system_offset()
               : k == UPPER ? tile<UPPER>().system_offset()
                            : tile<CONDUCTANCE>().system_offset();
      });
    if constexpr (!HAS_SUMS) {
      if (coords.strip == 0 && coords.partition > 0 && coords.is_in_range(-1))
        upper_before_tile = implicit(tile<UPPER>().before_tile());
      // A rank cannot know it. What its rows add to the row before them is scaled once the ranks are joined.
      else if (IS_OF_RANK && !HAS_START) upper_before_tile = convert<Matrix>(1.0f);
      else if (ENDS == PERIODIC) upper_before_tile = implicit(corners.upper);
    }
    if constexpr (HAS_TABLE) MatrixTable::fill(tiling, coords, upper_before_tile, *this);
  }

  template <Operand K> __device__ const OperandTile<K>& tile() const { return inputs; }
  template <Operand K> __device__ Loaded<K> entry(int i) const { return tile<K>().at(i); }

  template <Operand K> __device__ Loaded<K> beside(int i, int step) const {
    int at = i + step;
    // Only a thread that does not end its system has a row past the tail.
    bool is_own = at >= 0 && at < (i >= coords.tail ? ROWS : coords.tail);
    return is_own ? tile<K>().at(at) : tile<K>().anywhere(at);
  }

  // The rows from this thread's first to the end of the system, unless there are very many.
  __device__ int rows_left() const {
    return int(SCOPE == WHOLE ? coords.rows : min(systems.n - coords.first_row, i64(1) << 30)) - coords.strip * ROWS;
  }

  // The first test of each end spares the others, wherever the compiler knows `i` and the tail.
  __device__ int end_number(int i) const {
    int before = i < FIRST_ROWS ? int(min(coords.first_row, i64(FIRST_ROWS))) + coords.strip * ROWS + i : FIRST_ROWS;
    bool may_end = (i < coords.tail ? 0 : ROWS) + coords.tail - 1 - i < LAST_ROWS;
    return end_row_number(before, may_end ? rows_left() - 1 - i : LAST_ROWS);
  }
  __device__ Value end_side(int number) const { return end_sides[number]; }

  // The system's threads take a row each, while the tile is on its way.
  __device__ void find_end_sides() const {
    if (coords.first_row >= FIRST_ROWS && systems.n - coords.first_row - coords.rows >= LAST_ROWS) return;
    const OperandTile<RHS>& rhs = tile<RHS>();
    const Stored<RHS>* row_zero = rhs.global() - (coords.first_row + coords.strip * ROWS) * rhs.row_stride();
#pragma unroll 1
    for (int number = coords.strip; number < END_ROWS; number += coords.strips)
      end_sides[number] =
          end_stencil(number, systems.n, [&](i64 i) { return loaded<RHS>(row_zero[i * rhs.row_stride()]); });
  }

  __device__ Matrix implicit(Matrix off_diagonal) const {
    return IS_STEP ? scalar_of<Matrix>(systems, ALPHA) * off_diagonal : off_diagonal;
  }

  // The flags say whether it is the first or the last of this thread's rows.
  __device__ Row row(int i, bool is_first, bool is_last) const {
    Edges edges{is_first && coords.starts_system(), is_last && coords.ends_system()};
    if constexpr (HAS_TABLE)
      return table.row(i,
                       side_of(*this, i, edges, [&] { return MatrixTable::Entries(table.explicit_entries[i]).row(); }));
    else if constexpr (!IS_RANGED) return make_row(*this, i, corners, edges);
    else
      return coords.is_in_range(i) ? make_row(*this, i, corners, {i == coords.from, i == coords.to - 1})
                                   : Row::identity();
  }

  // For an `i` that the compiler knows.
  __device__ Row row(int i) const { return row(i, i == 0, i == coords.tail - 1); }
  __device__ Row inner_row(int i) const { return row(i, i == 0, false); }
  __device__ Row last_row() const { return row(coords.own_rows() - 1, coords.own_rows() == 1, true); }

  __device__ Matrix upper_before() const {
    if constexpr (HAS_TABLE) return table.strip->upper_before;
    else if constexpr (HAS_SUMS) return row(0).lower;
    else if (!coords.is_in_range(-1) || !coords.is_in_range(0)) return {};
    else return coords.strip > 0 ? implicit(entry<UPPER>(-1)) : upper_before_tile;
  }
};
