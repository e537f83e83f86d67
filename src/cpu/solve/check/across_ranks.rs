//! The check of a system whose rows are split over ranks. Its norms are those of a GPU, so that ranks may differ in their
//! devices. Mirrors `ResidualNorms` in kernels/solve/common/residual_check.cuh.

use super::full::FullCheck;
use super::norms::ResidualNorms;
use super::quick::QuickCheck;
use super::reduction::{Reduction, reduction};
use super::standard::RowCheck;
use crate::Operand;
use crate::cpu::convert::fits;
use crate::cpu::solve::math::{Lanes, Number, Real, Row};
use crate::cpu::solve::methods::negligible;
use crate::problem::Spec;
use crate::ranks::split::doubts::*;

/// What the check needs to know about the rows of one rank, or of several.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RankNorms<R> {
    residuals: R,
    worst_residual: R,
    unknowns: R,
    largest_unknown: R,
    loads: R,
    /// Only its bits count.
    doubts: R,
}

/// A rank checks its last row against the next unknown that the row implies. Its neighbour then has the true one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RankResidual<R, const X: usize> {
    pub first: Number<R, X>,
    pub after: Number<R, X>,
    /// The last row's `|upper|`, over its weight.
    pub coupling: R,
    /// Of the last unknown.
    pub size: R,
    pub norms: RankNorms<R>,
}

reduction! {
    /// What the quick check leaves unsaid of strongly dominant rows.
    struct Couplings {[
        /// Of those between the rows.
        weakest: smaller from 1.0,
        /// From 1 to 2.25 times the sum of `|rhs| / weight`.
        loads: add from 0.0,
    ]}
}

impl<V: Lanes> Couplings<V> {
    #[inline(always)]
    pub fn of_first_row<const M: usize, const X: usize>(row: Row<V, M, X>) -> Self {
        let loads = row.rhs.largest_part() * row.diag.largest_part().reciprocal_at_least();
        Self { loads, ..Self::none(loads) }
    }

    #[inline(always)]
    pub fn of_row<const M: usize, const X: usize>(upper_before: Number<V, M>, row: Row<V, M, X>) -> Self {
        Self {
            weakest: upper_before.sum_of_parts().smaller(row.lower.sum_of_parts()),
            ..Self::of_first_row(row)
        }
    }
}

reduction! {
    /// What the full check leaves unsaid of rows that are not all strictly dominant. Each is negative if some row falls short.
    struct Margins {[
        least: smaller from 1.0,
        /// A row whose `lower` is zero must be dominant beyond rounding.
        by_lower: smaller from 1.0,
    ]}
}

impl<V: Lanes> Margins<V> {
    /// Those of the `rows` that `check` measured, in its first `lanes`.
    #[inline(always)]
    pub fn of<const M: usize, const X: usize>(
        check: &FullCheck<V>,
        lanes: usize,
        rows: usize,
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        let (dominance, rounding) = (check.traits.dominance, V::Real::of(8.0) * V::Real::unit_roundoff());
        let are_strict = (0..lanes).all(|lane| dominance.lane(lane) > rounding);
        Self::of_rows(
            dominance,
            0..if are_strict { 0 } else { rows },
            #[inline(always)]
            |i| {
                let Row { lower, diag, upper, .. } = row(i);
                let (diag, upper) = (diag.largest_part(), upper.sum_of_parts());
                let least = diag - (lower.sum_of_parts() + upper);
                Self { least, by_lower: least.smaller(diag - upper - upper * upper.splat(rounding)) }
            },
        )
    }
}

impl<R: Real> RankNorms<R> {
    /// From the quick check of a rank's own rows, if they are strongly dominant and all coupled. Those raise no doubts.
    /// `follows_zero` says whether the unknown before them adds nothing to their first.
    #[inline(always)]
    pub fn of_easy<const M: usize, const X: usize>(
        quick: &QuickCheck<R>,
        couplings: &Couplings<R>,
        corners: [Number<R, M>; 2],
        follows_zero: bool,
        spec: &Spec,
    ) -> Option<Self> {
        let check = quick.standard();
        let are_joined = is_open_at(spec)
            .into_iter()
            .zip(corners)
            .all(|(is_open, corner)| is_open || corner.sum_of_parts() > R::zero());
        let is_easy = quick.dominance.is_strong()
            && are_joined
            && couplings.weakest > R::zero()
            && check.is_clear_of_underflow()
            && is_in_range::<R, X>(&check.norms, check.norms.largest_x, spec);
        let norms = ResidualNorms { loads: couplings.loads / R::of(2.25), ..check.norms };
        is_easy.then(|| Self::new::<X>(&norms, follows_zero, ANCHORED, spec))
    }

    /// From their full check.
    #[inline(always)]
    pub fn of<const X: usize>(
        check: &FullCheck<R>,
        margins: &Margins<R>,
        follows_zero: bool,
        spec: &Spec,
    ) -> Self {
        let FullCheck { norms, traits, signs, .. } = check;
        let (zero, corners) = (R::zero(), is_open_at(spec).map(f64::from).iter().sum());
        let (hidden, is_outweighed) =
            (norms.hidden_by_underflow::<X>(), norms.is_outweighed::<X>(check.largest_x, spec.n));
        // Row sums round a diagonal entry at the scale of its row, so one below 2^-16 of that is out of range too.
        let is_in_range = is_in_range::<R, X>(norms, check.largest_x, spec)
            & (traits.dominance > R::of(1.0 / 32768.0 - 1.0));
        let is_dominant = margins.least >= zero;
        let doubts = [
            (OUT_OF_RANGE, !(is_in_range & is_outweighed)),
            (NO_PROOF_BY_UPPER, traits.dominance < zero),
            (NO_PROOF_BY_LOWER, margins.by_lower < zero),
            (CUT, traits.zero_lowers + traits.zero_uppers > R::of(corners)),
            // Elimination is stable for each dominant row, and would be doubted only where its unknown underflows.
            (LOCALLY_LARGE, !is_dominant & (check.local_excess > hidden)),
            (FLOATS_FROM, signs.lower_walls <= zero),
            (FLOATS_TO, signs.upper_walls <= zero),
            (ANCHORED, !traits.is_balanced()),
            (NOISY_SUM, !is_dominant & !traits.is_far_from_dominant()),
        ];
        Self::new::<X>(
            norms,
            follows_zero,
            doubts.into_iter().fold(0, |all, (doubt, holds)| all | (doubt * u32::from(holds))),
            spec,
        )
    }

    #[inline(always)]
    fn new<const X: usize>(norms: &ResidualNorms<R>, follows_zero: bool, doubts: u32, spec: &Spec) -> Self {
        let (zero, eps) = (R::zero(), R::unit_roundoff());
        let hidden =
            if follows_zero & norms.largest_x.is_zero() { zero } else { norms.hidden_by_underflow::<X>() };
        let mut own = Self {
            residuals: (norms.residuals / eps + R::of(spec.n as f64) * hidden) * eps,
            worst_residual: (norms.largest_residual / eps + hidden) * eps,
            unknowns: norms.x,
            largest_unknown: norms.largest_x,
            loads: norms.loads,
            doubts: zero,
        };
        own.doubt(doubts);
        own
    }

    /// Condition 3 for a rank's last row, whose unknowns came from other ranks, so that its own dominance says nothing.
    #[inline(always)]
    pub fn judge_last_row<const M: usize, const X: usize>(
        &mut self,
        row: Row<R, M, X>,
        x: [Number<R, X>; 3],
    ) {
        let terms =
            row.lower.largest_part() * x[0].largest_part() + row.diag.largest_part() * x[1].largest_part();
        let terms = terms + row.upper.largest_part() * x[2].largest_part();
        self.judge_seam(beyond_rounding(row.residual(x) / row.weight(), terms / row.weight()));
    }

    /// Of all ranks' rows, which are given from the last. `next` is the unknown after them.
    pub fn of_ranks<const X: usize>(
        ranks: impl Iterator<Item = RankResidual<R, X>>,
        mut next: Number<R, X>,
    ) -> Self {
        let (mut total, mut worst_seam) = (Self::default(), R::zero());
        for RankResidual { first, after, coupling, size, norms } in ranks {
            let seam = coupling * (after - next).sum_of_parts();
            total.residuals = total.residuals + (norms.residuals + seam);
            total.worst_residual = total.worst_residual.larger(norms.worst_residual + seam);
            total.unknowns = total.unknowns + norms.unknowns;
            total.largest_unknown = total.largest_unknown.larger(norms.largest_unknown);
            total.loads = total.loads + norms.loads;
            total.doubt(norms.bits());
            worst_seam = worst_seam.larger(beyond_rounding(seam, size + coupling * next.largest_part()));
            next = first;
        }
        total.judge_seam(worst_seam);
        total
    }

    /// A residual that is large beside its own terms is set aside only if an ignored coupling could have left it.
    #[inline(always)]
    fn judge_seam(&mut self, residual: R) {
        if residual > R::zero() {
            let is_ignorable = residual <= R::of(4.0) * negligible() * self.largest_unknown;
            self.doubt(if is_ignorable { LARGE_AT_SEAM } else { LOCALLY_LARGE });
        }
    }

    /// For all `n` rows of a system.
    pub fn is_accepted(&self, spec: &Spec, n: usize) -> bool {
        let (eps, tiny, has_all) =
            (R::unit_roundoff(), R::min_positive_value(), |all| self.bits() & all == all);
        let total = self.unknowns + R::of(n as f64) * tiny;
        let has_small_residual = !has_all(OUT_OF_RANGE)
            && total.is_finite()
            && self.residuals <= R::of(8.0) * eps * total
            && self.worst_residual <= R::of(32.0) * eps * (self.largest_unknown + tiny);
        let may_float = !has_all(ANCHORED) || has_all(CUT | FLOATS_FROM | FLOATS_TO);
        let can_prove = !spec.is_periodic() && !spec.matrix_arithmetic().is_complex();
        let is_proved = can_prove && !has_all(NO_PROOF_BY_UPPER | NO_PROOF_BY_LOWER);
        let looks_regular = is_proved || R::of(8.0) * eps * self.unknowns <= self.loads;
        let may_be_bent = has_all(NOISY_SUM) && R::of((n as f64).powf(1.5)) * eps > R::of(1.0 / 256.0);
        has_small_residual
            && !has_all(CUT | LOCALLY_LARGE)
            && (is_proved || !has_all(CUT | LARGE_AT_SEAM))
            && !may_float
            && looks_regular
            && !may_be_bent
            && fits(self.largest_unknown, spec.arrays[Operand::Solution].element)
    }

    #[inline(always)]
    fn bits(&self) -> u32 {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&self.doubts)[..size_of::<u32>()])
    }

    #[inline(always)]
    fn doubt(&mut self, doubts: u32) {
        let bits = (self.bits() | doubts).to_ne_bytes();
        bytemuck::bytes_of_mut(&mut self.doubts)[..bits.len()].copy_from_slice(&bits);
    }
}

/// Whether the rank's first row starts an open system, and whether its last ends one.
#[inline(always)]
fn is_open_at(spec: &Spec) -> [bool; 2] {
    [Operand::Lower, Operand::Upper].map(|operand| !spec.is_periodic() && !spec.form.reaches_rank(operand))
}

#[inline(always)]
fn is_in_range<R: Real, const X: usize>(norms: &ResidualNorms<R>, largest_x: R, spec: &Spec) -> bool {
    norms.weights_are_in_range::<X>() && fits(largest_x, spec.arrays[Operand::Solution].element)
}

/// A residual, or zero if condition 3 allows it beside its `terms`. Both are over the row's weight.
#[inline(always)]
fn beyond_rounding<R: Real>(residual: R, terms: R) -> R {
    let allowed = R::of(1024.0) * R::unit_roundoff() * terms + R::of(65536.0) * R::min_positive_value();
    if residual > allowed { residual } else { R::zero() }
}
