// Decides, after each round, a system's status or the round that it goes on to. docs/accuracy.md gives the reasons.
#pragma once
#include "solve/pivot/tally.cuh"
#include "solve/pivot/tree/state.cuh"

// One window's systems, as one thread sees them.
struct Classifier {
  const Parameters& p;
  Window* window;
  i64 first_number;
  Tally tally;

  __device__ i64 number_of(const Entry& entry) const { return first_number + entry.number; }

  __device__ i64 rows_of(const Entry& entry) const {
    return IS_RANGED ? Range(p.systems, Offsets::of_number(p.systems, number_of(entry))).rows() : p.systems.n;
  }

  // Returns whether the system has no rows, and so has its status.
  __device__ bool settle_if_empty(const Offsets& offsets) {
    Range range(p.systems, offsets);
    if (range.rows() > 0) return false;
    p.statuses.codes[offsets.status] = range.is_valid ? SOLVED : OUT_OF_BOUNDS;
    if (!range.is_valid) tally.add(OUT_OF_BOUNDS);
    return true;
  }

  __device__ void send(Entry& entry, Round round) const { entry.round = round, window->is_wanted[round] = true; }

  __device__ void settle(Entry& entry, Status status) {
    if (p.diagnoses && status == NON_FINITE && !entry.traits.has(Traits::NOT_FINITE)) status = SOLVED;
    p.statuses.codes[Offsets::of_number(p.systems, number_of(entry)).status] = status;
    tally.add(status);
    if (status == SOLVED) entry.traits.set(Traits::SETTLED);
    else send(entry, FILL);
  }

  // A serial elimination cannot pin a system.
  __device__ static bool allows_serial_lu(Traits traits) {
    return Config::HAS_SERIAL_LU && !traits.floats() && !traits.has(Traits::SUMS_OVERFLOWED);
  }

  __device__ static Round first_pivoting(Traits traits) {
    return Config::UNROLLS_SERIAL_LU && allows_serial_lu(traits) ? SERIAL_LU : PLAIN;
  }

  // Returns whether the input alone gave the status.
  __device__ bool rules_out(Entry& entry) {
    Traits traits = entry.traits;
    bool sums_to_zero = !Config::VERIFIED && !Config::HAS_SERIAL_LU && !traits.has(Traits::NONZERO_SUM);
    bool is_singular = traits.has(Traits::ZERO_ROW) || sums_to_zero || (p.diagnoses && traits.floats());
    if (!traits.has(Traits::NOT_FINITE) && !is_singular) return false;
    settle(entry, traits.has(Traits::NOT_FINITE) ? NON_FINITE : SINGULAR);
    return true;
  }

  __device__ void classify(Entry& entry) {
    if (rules_out(entry)) return;
    if (!entry.traits.has(Traits::NOT_DIFFUSION))
      send(entry, p.systems.n == 1 ? SERIAL_LU : entry.traits.parts_may_differ() ? PARTS : ROW_SUMS);
    else if (!p.leaves_pivoting) send(entry, first_pivoting(entry.traits));
  }

  __device__ void decide(Entry& entry, const Report& report) {
    if constexpr (!Config::VERIFIED) {
      entry.traits.bits |= u32(report.trial.norms.doubts) & Traits::OF_ROWS;
      if (rules_out(entry)) return;
    }
    i64 n = rows_of(entry);
    Ruling ruling = entry.round == ROW_SUMS       ? after_row_sums(entry.traits, report.trial, n)
                    : entry.round == PLAIN        ? after_plain(entry.traits, report.trial, n)
                    : entry.round == EQUILIBRATED ? after_equilibrated(entry.traits, report.trial, n)
                                                  : Ruling{report.trial.is_refuted(n) ? SINGULAR : SOLVED};
    if (ruling.status == REJECTED) return send(entry, ruling.next);
    if (ruling.status == SOLVED) {
      // Pivoting can lose so many digits of a diffusion problem that an answer which overflows seems to fit.
      if (entry.traits.has(Traits::SUMS_OVERFLOWED) && !report.trial.is_modest()) ruling.status = NON_FINITE;
      DroppedRow dropped{report.dropped, report.dropped_scaled};
      if (entry.traits.floats() && !dropped.holds(report.trial.norms, report.sources, Real(n)))
        ruling.status = SINGULAR;
    }
    settle(entry, ruling.status);
  }

  struct Ruling {
    Status status;
    Round next;  // If the system stays rejected.
  };

  __device__ Ruling after_row_sums(Traits& traits, const Trial& trial, i64 n) const {
    bool met_zero_pivot = traits.has(Traits::MET_ZERO_PIVOT);
    if (met_zero_pivot && traits.may_have_floating_part()) return {SINGULAR};
    // The method is stable, so where only the sum of the unknowns overflows, the worst row is proof enough.
    const ResidualNorms& norms = trial.norms;
    bool is_huge = !is_finite(norms.unknowns) && is_finite(norms.residuals) &&
                   norms.worst_residual <= 32 * EPS * norms.largest_unknown;
    if (!met_zero_pivot && trial.has_answer() && (trial.passes(n) || is_huge)) return {SOLVED};
    traits.set(Traits::SUMS_OVERFLOWED, !met_zero_pivot && !trial.has_answer());
    return {REJECTED, first_pivoting(traits)};
  }

  __device__ Ruling after_plain(Traits& traits, const Trial& trial, i64 n) const {
    bool met_zero_pivot = traits.has(Traits::MET_ZERO_PIVOT);
    if (!met_zero_pivot && trial.passes(n) && trial.norms.is_good_in_each_part())
      return {allows_serial_lu(traits) && !trial.is_modest() ? REJECTED : SOLVED, SERIAL_LU};
    traits.set(Traits::PLAIN_MET_ZERO_PIVOT, met_zero_pivot);
    traits.set(Traits::PLAIN_HAS_ANSWER, !met_zero_pivot && trial.has_answer());
    return {REJECTED, EQUILIBRATED};
  }

  __device__ Ruling after_equilibrated(Traits traits, const Trial& trial, i64 n) const {
    bool met_zero_pivot = traits.has(Traits::MET_ZERO_PIVOT);
    if (!met_zero_pivot && trial.passes(n) && trial.is_modest()) return {SOLVED};
    if (allows_serial_lu(traits)) return {REJECTED, SERIAL_LU};
    if (traits.has(Traits::PLAIN_MET_ZERO_PIVOT)) return {SINGULAR};
    if (!met_zero_pivot && !trial.has_answer()) return {NON_FINITE};
    if (!met_zero_pivot && !trial.is_refuted(n)) return {SOLVED};
    return {traits.has(Traits::PLAIN_HAS_ANSWER) ? REJECTED : SINGULAR, PLAIN_AGAIN};
  }
};
