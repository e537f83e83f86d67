// One thread's rows of five diagonals: eliminated in registers, while the originals stay in the tile.
// A strip has at least two rows.
#pragma once
#include "solve/bands/reduced_rows.cuh"
#include "solve/partition/own_rows.cuh"

struct Strip {
  const OwnRows& rows;
  const TileCoords& coords;
  OuterCorners corners;
  Matrix upper2_before[2]{};  // Of the two rows before the strip.
  // Each unknown but the last two, in terms of the two before the strip and the two after itself.
  Eliminated eliminated[ROWS > 2 ? ROWS - 2 : 1];

  // Starts the loads that lie outside the tile.
  __device__ explicit Strip(const OwnRows& rows) : rows(rows), coords(rows.coords) {
    if (!coords.has_rows()) return;
    const OperandTile<UPPER2>& upper2 = rows.tile<UPPER2>();
    if (coords.starts_system() || coords.ends_system())
      corners.load(rows.systems, [&](Operand k) {
        return k == LOWER2 ? rows.tile<LOWER2>().system_offset() : upper2.system_offset();
      });
#pragma unroll
    for (int k = 0; k < 2; k++) {
      if (coords.starts_system()) upper2_before[k] = corners.upper[1 - k];
      else if (SCOPE != WHOLE && coords.strip == 0 && joins(k - 2, k))
        upper2_before[k] = loaded<UPPER2>(upper2.global()[(k - 2) * upper2.row_stride()]);
    }
  }

  __device__ bool joins(int i, int j) const { return coords.is_in_range(i) && coords.is_in_range(j); }

  // `after` is the number of the strip's rows after it, or any number above one.
  __device__ WideRow row(int i, int after) const {
    Row inner = rows.row(i, i == 0, after == 0);
    if constexpr (!IS_RANGED)
      return corners.widen(inner, rows, i, coords.starts_system() ? i : 2, coords.ends_system() ? after : 2);
    else if (!coords.is_in_range(i)) return {inner, {}, {}};
    else return corners.widen(inner, rows, i, i - coords.from, coords.to - 1 - i);
  }

  // For an `i` that the compiler knows.
  __device__ WideRow row(int i) const { return row(i, i < coords.tail ? coords.tail - 1 - i : 2); }

  // The entries of the interface before the strip that multiply its first two unknowns.
  __device__ void couplings_before(Matrix (&entries)[2][2]) const {
    auto upper2 = [&](int k) {
      return coords.strip == 0 ? upper2_before[k] : joins(k - 2, k) ? rows.entry<UPPER2>(k - 2) : Matrix{};
    };
    entries[0][0] = upper2(0), entries[0][1] = {}, entries[1][0] = rows.upper_before(), entries[1][1] = upper2(1);
  }

  __device__ WideReducedRows eliminate() {
    WideRow earlier = row(0), later = row(1);
    Matrix couplings[2][2];
    couplings_before(couplings);
    WideReducedRows reduced{{{{}, {}, {couplings[0][0], {}}}, {{}, {}, {couplings[1][0], couplings[1][1]}}},
                            {{earlier.rhs, {earlier.diag, earlier.upper}, {earlier.lower2, earlier.lower}},
                             {later.rhs, {later.lower, later.diag}, {{}, later.lower2}}}};
#pragma unroll
    for (int i = 2; i < ROWS; i++) {
      if (coords.stops_before(i)) break;
      const WideEquation &first = reduced.last[0], &second = reduced.last[1];
      Matrix inverse = reciprocal(first.own[0]);
      const Eliminated& pivot = eliminated[i - 2] = {inverse * first.rhs,
                                                     {inverse * first.other[0], inverse * first.other[1]},
                                                     {inverse * first.own[1], inverse * earlier.upper2}};
      // An equation without the pivot's unknown, which it has `factor` times.
      auto without = [&](Matrix factor, Value rhs, const Matrix(&left)[2], Matrix near, Matrix far) {
        return Eliminated{
            minus_product(rhs, factor, pivot.constant),
            {minus_product(left[0], factor, pivot.left[0]), minus_product(left[1], factor, pivot.left[1])},
            {minus_product(near, factor, pivot.right[0]), minus_product(far, factor, pivot.right[1])}};
      };
#pragma unroll
      for (WideEquation& before : reduced.before) {
        Eliminated e = without(before.other[0], before.rhs, before.own, before.other[1], {});
        before = {e.constant, {e.left[0], e.left[1]}, {e.right[0], e.right[1]}};
      }
      WideRow next = row(i);
      Eliminated last[] = {without(second.own[0], second.rhs, second.other, second.own[1], later.upper),
                           without(next.lower2, next.rhs, {}, next.lower, next.diag)};
#pragma unroll
      for (int h = 0; h < 2; h++)
        reduced.last[h] = {last[h].constant, {last[h].right[0], last[h].right[1]}, {last[h].left[0], last[h].left[1]}};
      earlier = later, later = next;
    }
    return reduced;
  }

  // Entries of `unknowns` past the thread's rows mean nothing.
  __device__ StripCheck finish(Value (&unknowns)[1][ROWS], const InterfaceValues& outer) const {
    auto& x = unknowns[0];
    auto& [before, last] = outer;
    x[ROWS - 1] = last.of[1];
#pragma unroll
    for (int i = ROWS - 2; i >= 0; i--) {
      if (coords.stops_before(i + 1)) x[i] = last.of[1];
      else if (i == ROWS - 2 || coords.stops_before(i + 2)) x[i] = last.of[0];
      else x[i] = eliminated[i].between(before, {x[i + 1], x[min(i + 2, ROWS - 1)]});
    }
    return check(x, before, last);
  }

  // As `finish`, with another solver's answers.
  __device__ StripCheck adopt(Value (&x)[ROWS], const OperandTile<CANDIDATE>& answers) const {
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      if (coords.stops_before(i)) break;
      x[i] = answers.at(i);
    }
    Held before = coords.starts_system() ? Held{} : Held{answers.anywhere(-2), answers.anywhere(-1)};
    return check(x, before, {answers.at(coords.own_rows() - 2), answers.at(coords.own_rows() - 1)});
  }

  // Its entries on the right are left to the caller.
  __device__ static RowCheck start_check(const WideRow& row, const Held& before, Value x) {
    RowCheck check = RowCheck::of(row.rhs, row.diag, x);
    check.add(row.lower2, before.of[0]), check.add(row.lower, before.of[1]), check.add(row.diag, x);
    return check;
  }

  __device__ StripCheck check(const Value (&x)[ROWS], Held before, const Held& last) const {
    StripCheck found{};
#pragma unroll
    for (int i = 0; i < ROWS - 2; i++) {
      if (coords.stops_before(i + 2)) break;
      WideRow own = row(i, 2);
      RowCheck check = start_check(own, before, x[i]);
      check.add(own.upper, x[i + 1]), check.add(own.upper2, x[i + 2]);
      if (coords.is_in_range(i)) check.add_to(found.norms);
      before = {before.of[1], x[i]};
    }
    Matrix couplings[2][2];
    couplings_before(couplings);
#pragma unroll
    for (int h = 0; h < 2; h++) {
      int i = coords.own_rows() - 2 + h;
      WideRow own = row(i, 1 - h);
      RowCheck check = start_check(own, before, last.of[h]);
      h == 0 ? check.add(own.upper, last.of[1]) : check.weigh(own.upper);
      check.weigh(own.upper2);
      found.open.of[h] = coords.is_in_range(i) ? check : RowCheck::harmless();
      before = {before.of[1], last.of[h]};
#pragma unroll
      for (int k = 0; k <= h; k++) found.for_before.of[h].add(couplings[h][k], x[k]);
    }
    // Repair gives its status to a range that is out of bounds.
    if (IS_RANGED && coords.is_empty)
      found.norms.doubts = coords.is_in_bounds ? ResidualNorms::ANCHORED : ResidualNorms::OUT_OF_RANGE;
    return found;
  }
};
