//! Repair: the second try at a system that the check rejects.
//!
//! A floating system, whose rows all sum to zero, has its last unknown pinned to zero in place of its last row. A
//! diffusion matrix has the sums that are only rounding noise set to zero, and goes through the fast method again.
//! The rest are pivoted.

use super::serial_lu::{Given, Put, SerialLu};
use crate::Status;
use crate::cpu::solve::check::{FullCheck, Repair, ResidualNorms, Verdict};
use crate::cpu::solve::math::{Lanes, Number, Real, Row, Rows, Tile};
use crate::problem::Spec;

/// The diagonal entry that makes a balanced row's sum zero, and leaves any other row as it is.
#[inline(always)]
pub fn denoised_diag<V: Lanes, const M: usize, const X: usize>(row: Row<V, M, X>) -> Number<V, M> {
    let nought = row.diag.zeroed();
    Number::if_greater([row.imbalance(), nought.re()], row.diag, nought - (row.lower + row.upper))
}

/// Positive in the lanes whose balanced sums are all set to zero, and in those whose last row is pinned. Where parts may
/// differ, the worker corrects the rows itself.
#[derive(Clone, Copy)]
pub struct RowCorrection<V> {
    zeroes: V,
    pins: V,
}

impl<V: Lanes> RowCorrection<V> {
    pub fn none(zero: V) -> Self {
        Self { zeroes: zero, pins: zero }
    }

    /// What the verdicts on the lanes ask for, if anything. Where there are fewer verdicts than lanes, they repeat.
    pub fn of(zero: V, verdicts: &[Verdict<V::Real>]) -> Option<Self> {
        let mut correction = None;
        for (lane, verdict) in verdicts.iter().cycle().take(V::COUNT).enumerate() {
            if let Verdict::CorrectRows(repair) = verdict {
                let Self { zeroes, pins } = correction.get_or_insert(Self::none(zero));
                zeroes.set_lane(lane, V::Real::of(u8::from(!repair.parts_may_differ).into()));
                pins.set_lane(lane, V::Real::of(u8::from(repair.pins).into()));
            }
        }
        correction
    }

    /// The same, but for the lanes where `left_alone` is positive.
    pub fn without(self, left_alone: V) -> Self {
        let zero = left_alone.constant(0.0);
        let [zeroes, pins] =
            [self.zeroes, self.pins].map(|flag| V::if_greater([left_alone, zero], zero, flag));
        Self { zeroes, pins }
    }

    #[inline(always)]
    pub fn apply<const M: usize, const X: usize>(
        &self,
        mut row: Row<V, M, X>,
        is_last: bool,
    ) -> Row<V, M, X> {
        let (nought, zero) = (row.diag.zeroed(), self.pins.constant(0.0));
        row.diag = Number::if_greater([self.zeroes, zero], denoised_diag(row), row.diag);
        if is_last {
            let pins = [self.pins, zero];
            let exact_sum = row.exact_sum.and(Some(Number::if_greater(pins, nought.unit(), row.sum())));
            row = Row {
                exact_sum,
                lower: Number::if_greater(pins, nought, row.lower),
                diag: Number::if_greater(pins, nought.unit(), row.diag),
                upper: Number::if_greater(pins, nought, row.upper),
                rhs: Number::if_greater(pins, row.rhs.zeroed(), row.rhs),
            };
        }
        row
    }

    /// Gives each corrected row of a tile whose systems have `n`.
    #[inline(always)]
    pub fn of_tile<const M: usize, const X: usize>(
        self,
        rows: Tile<V, M, X>,
        n: usize,
    ) -> impl Fn(usize) -> Row<V, M, X> + Copy {
        let rows = rows.first(n);
        #[inline(always)]
        move |i| self.apply(rows.row(i), i + 1 == n)
    }
}

impl<R: Real> Repair<R> {
    /// The verdict on the fast method's answer for corrected rows. `row` gives the original ones, and `beside` are the
    /// unknowns on either side of the last.
    pub fn after_correction<const M: usize, const X: usize>(
        self,
        spec: &Spec,
        full: &FullCheck<R>,
        row: Rows<R, M, X>,
        beside: [Number<R, X>; 2],
    ) -> Verdict<R> {
        if !full.is_stable::<X>(spec) {
            let is_singular = self.has_floating_part(spec.n, row);
            return if is_singular { Verdict::Unsolved(Status::Singular) } else { Verdict::Pivot(self) };
        }
        match !self.pins || self.is_consistent(spec.n, &full.norms, row(spec.n - 1), beside) {
            true => Verdict::Repaired(full.largest_x),
            false => Verdict::Unsolved(Status::Singular),
        }
    }

    /// Puts pivoting's answer and gives its largest part, or says why there is none.
    pub fn pivot<const M: usize, const X: usize>(
        self,
        spec: &Spec,
        serial_lu: &mut dyn SerialLu<R, M, X>,
        row: Given<R, M, X>,
        put: Put<R, X>,
    ) -> Result<R, Status> {
        if !self.pins {
            return Ok(serial_lu.solve(spec, self.is_cut, row, put)?.largest_x);
        }
        let (last, pin) = (spec.n - 1, RowCorrection { zeroes: R::zero(), pins: R::one() });
        let (dropped, zero) = (row.row(last), Number::all(R::zero()));
        let mut beside = [zero; 2];
        let answer = serial_lu.solve(spec, true, &|i| pin.apply(row.row(i), i == last), &mut |i, x| {
            beside = [if i + 1 == last { x } else { beside[0] }, if i == 0 { x } else { beside[1] }];
            put(i, if i == last { zero } else { x });
        })?;
        let is_consistent = self.is_consistent(spec.n, &answer.norms, dropped, beside);
        is_consistent.then_some(answer.largest_x).ok_or(Status::Singular)
    }

    /// Whether the answer of a pinned system, which has these `norms`, also satisfies the row that was `dropped`.
    fn is_consistent<const M: usize, const X: usize>(
        &self,
        n: usize,
        norms: &ResidualNorms<R>,
        dropped: Row<R, M, X>,
        [before, after]: [Number<R, X>; 2],
    ) -> bool {
        let unknowns = [before, before.zeroed(), after];
        let (own, residual) = (ResidualNorms::of_row(dropped, unknowns), dropped.residual(unknowns));
        DroppedRow { residual, scaled: own.residuals, load: own.loads }.holds(n, norms, self.sources)
    }
}

/// The row that pinning left out of a floating system.
pub struct DroppedRow<R> {
    pub residual: R,
    /// The residual and the right-hand side, over the row's weight.
    pub scaled: R,
    pub load: R,
}

impl<R: Real> DroppedRow<R> {
    /// `norms` are those of the pinned system's answer, and `sources` is the sum of `|rhs|`.
    pub fn holds(&self, n: usize, norms: &ResidualNorms<R>, sources: R) -> bool {
        let (n, eps, &Self { residual, scaled, load }) = (R::of(n as f64), R::unit_roundoff(), self);
        // The residual is the net source if the matrix is symmetric, and the scaled one if only its rows are scaled.
        let (plain, share) = (residual / sources, scaled / (norms.loads + load));
        let is_rounding =
            plain.min(share) <= R::of(32.0) * eps * n.sqrt() && plain.max(share) <= R::of(1.0 / 256.0);
        let allowed = R::of(8.0) * (norms.x + n * R::min_positive_value());
        residual.is_zero() || is_rounding && (norms.residuals + scaled) / eps <= allowed
    }
}
