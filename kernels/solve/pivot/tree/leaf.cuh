// One thread's rows of a system, which it holds in registers: a leaf of the system's tree.
#pragma once
#include "solve/pivot/system.cuh"
#include "solve/pivot/tree/state.cuh"

constexpr int LEAF_ROWS = Config::LEAF_ROWS;

// Brings the row's largest entry near 1.
__device__ inline Row equilibrated(const Row& row) {
  Real off_diagonal = larger(modulus_at_least(row.lower), modulus_at_least(row.upper));
  Real scale = normalizer(larger(off_diagonal, modulus_at_least(row.diag)));
  return {scale * row.rhs, scale * row.lower, scale * row.diag, scale * row.upper, scale * row.sum};
}

struct Leaf {
  System system;
  i64 first;
  int count;
  Row rows[LEAF_ROWS];
  Value x[LEAF_ROWS + 2];  // From the unknown before the leaf to the one after it.

  // A run needs two rows, so the last leaf may take one from its neighbour.
  __device__ Leaf(const Systems& systems, i64 number, i64 index)
      : system(systems, Offsets::of_number(systems, number)) {
    i64 n = systems.n, next = (index + 1) * LEAF_ROWS;
    first = max(min(index * LEAF_ROWS, n - 2), i64(0)), count = int((next < n ? min(next, n - 2) : n) - first);
  }

  // Rows before a range are solved as those of the identity, but say nothing about the system.
  __device__ bool has_row(int i) const { return i < count && system.has_row(first + i); }

  __device__ void load() { system.load(rows, first); }

  __device__ Traits traits() const {
    Traits traits{};
#pragma unroll
    for (int i = 0; i < LEAF_ROWS; i++)
      if (has_row(i)) traits.add_row(rows[i]);
    traits.add(Traits::CUT, Config::VERIFIED && is_cut());
    return traits;
  }

  __device__ bool is_cut() const {
    bool is_open = ENDS != PERIODIC;
    int zeros = -(is_open && first <= system.first_row) - (is_open && ends_system());
#pragma unroll
    for (int i = 0; i < LEAF_ROWS; i++)
      if (has_row(i)) zeros += is_zero(rows[i].lower) + is_zero(rows[i].upper);
    return zeros > 0;
  }

  __device__ PartRows reduce_parts() const {
    PartRows reduced = PartRows::of(rows[0]);
#pragma unroll
    for (int i = 1; i < LEAF_ROWS; i++)
      if (i < count) reduced.join(PartRows::of(rows[i]));
    return reduced;
  }

  // A bit for each row whose part has noisy sums.
  __device__ u8 noisy_rows(const InterfacesOf<u32>& outer) const {
    static_assert(LEAF_ROWS <= 8, "they fit a byte");
    u32 from_before[LEAF_ROWS] = {outer.start.before}, from_after = outer.end.after, noisy = 0;
#pragma unroll
    for (int i = 1; i < LEAF_ROWS; i++) from_before[i] = PartRows::of(rows[i - 1]).forward(from_before[i - 1]);
#pragma unroll
    for (int i = LEAF_ROWS - 1; i >= 0; i--) {
      if (i >= count) continue;
      noisy |= u32(PartRows::part_of(rows[i], from_before[i], from_after).sums_are_noise()) << i;
      from_after = PartRows::of(rows[i]).backward(from_after);
    }
    return noisy;
  }

  __device__ bool ends_system() const { return first + count == system.systems.n; }

  // For a floating system: sums its sources, and puts x[n-1] = 0 in the place of its last row.
  __device__ void pin(Report& report) {
    int dropped = ends_system() ? count - 1 : -1;
#pragma unroll
    for (int i = 0; i < LEAF_ROWS; i++) {
      report.sources += i < count ? modulus_at_least(rows[i].rhs) : 0;
      rows[i] = i == dropped ? Row::identity() : Row(rows[i]);
    }
  }

  __device__ void equilibrate() {
#pragma unroll
    for (Row& row : rows) row = equilibrated(row);
  }

  template <class Rows> __device__ Rows reduce(typename Rows::Step (&steps)[LEAF_ROWS - 2], u32 noisy_rows) const {
    auto entering = [&](int i) { return Rows::entering(rows[i], noisy_rows >> i & 1); };
    Rows reduced = Rows::of(entering(0), entering(1));
#pragma unroll
    for (int i = 2; i < LEAF_ROWS; i++)
      if (i < count) steps[i - 2] = reduced.append(entering(i));
    return reduced;
  }

  // Neighbours are handed the same interface, so the check sees the very unknowns that they find.
  template <class Step> __device__ void substitute(const Step (&steps)[LEAF_ROWS - 2], const Interfaces& outer) {
    x[0] = outer.start.before, x[1] = outer.start.after;
#pragma unroll
    for (int i = LEAF_ROWS + 1; i >= 2; i--) {
      x[i] = i > count ? outer.end.after : outer.end.before;
      if (i < LEAF_ROWS && i < count) x[i] = steps[i - 2].unknown(x[i + 1], x[i + 2], outer.start);
    }
  }

  __device__ void examine(Trial& trial) const {
#pragma unroll
    for (int i = 0; i < LEAF_ROWS; i++) {
      if (!has_row(i)) continue;
      trial.norms.add_row(rows[i], x[i], x[i + 1], x[i + 2]);
      trial.add_unknown(x[i + 1], is_decoupled(rows[i]));
    }
    if (is_cut()) trial.norms.doubts |= ResidualNorms::CUT;
  }

  // For the last leaf of a floating system.
  __device__ void examine_dropped_row(Report& report) const {
    Value before = x[1];
#pragma unroll
    for (int i = 2; i < LEAF_ROWS; i++) before = i < count ? Value(x[i]) : before;
    Row row = system.row(system.systems.n - 1, true);
    Residual residual = Residual::of(equilibrated(row), before, {}, x[LEAF_ROWS + 1]);
    report.dropped_scaled = residual.scaled, report.dropped = residual.scaled * weight_of(row);
    report.trial.norms.loads += residual.load * residual.inverse;
  }

  __device__ void store() const { system.store<LEAF_ROWS>(x + 1, first, count); }
};
