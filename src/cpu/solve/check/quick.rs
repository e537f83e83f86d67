//! The quick check, for strongly dominant matrices, which most users have.
//!
//! Such a matrix needs no row sums and raises no doubts. So a worker solves without those for as long as that turns
//! out to be right, and solves again with them when it does not. An answer has the same bits either way.
//!
//! Its bounds err towards rejection, so it accepts nothing that the standard check would not.

use super::norms::ResidualNorms;
use super::reduction::{Reduction, reduction};
use super::standard::{RowCheck, StandardCheck, Traits};
use crate::cpu::solve::math::{Lanes, Number, Real, Row};

/// A row is strongly dominant if its diagonal entry outweighs the others by this share of its weight. Its sum is then
/// too large for `thomas` to use.
const STRONG: f64 = 1.0 / 512.0;

reduction! {
    /// What the quick check needs of the rows themselves.
    struct Dominance {[
        pub inputs: add from 0.0,
        smallest_weight: smaller from 1.0,
        /// Positive only if every row is strongly dominant.
        margin: smaller from 1.0,
    ]}
}

reduction! {
    /// Of the residuals, each divided by no more than its row's weight, and of the answer.
    struct QuickNorms {[
        residuals: add from 0.0,
        x: add from 0.0,
        largest_residual: larger from 0.0,
        largest_x: larger from 0.0,
    ]}
}

reduction! {
    /// The part of a `StandardCheck` that decides a strongly dominant system.
    struct QuickCheck {
        pub dominance: Dominance,
        pub norms: QuickNorms,
    }
}

impl<V: Lanes> RowCheck<V> for QuickCheck<V> {
    const NEEDS_ROW_SUMS: bool = false;

    type OfInput = Dominance<V>;
    type OfAnswer = QuickNorms<V>;

    #[inline(always)]
    fn of_input<const M: usize, const X: usize>(row: Row<V, M, X>) -> Dominance<V> {
        let (off, diag) = (row.lower.sum_of_parts() + row.upper.sum_of_parts(), row.diag.largest_part());
        Dominance {
            inputs: off + row.diag.sum_of_parts() + row.rhs.sum_of_parts(),
            smallest_weight: row.weight(),
            margin: diag * diag.constant(1.0 - 2.0 * STRONG) - off,
        }
    }

    #[inline(always)]
    fn of_answer<const M: usize, const X: usize>(
        row: Row<V, M, X>,
        unknowns: [Number<V, X>; 3],
    ) -> QuickNorms<V> {
        // A fused residual would be cheaper, but would not overflow or underflow where the standard one does.
        let residuals = row.residual(unknowns) * row.diag.largest_part().reciprocal_at_least();
        let x = unknowns[1].largest_part();
        QuickNorms { residuals, x, largest_residual: residuals, largest_x: x }
    }

    #[inline(always)]
    fn of_both(dominance: Dominance<V>, norms: QuickNorms<V>) -> Self {
        Self { dominance, norms }
    }

    /// It holds only for the systems that it shows to be easy.
    #[inline(always)]
    fn standard(self) -> StandardCheck<V> {
        let Dominance { inputs, smallest_weight, margin } = self.dominance;
        let QuickNorms { residuals, x, largest_residual, largest_x } = self.norms;
        let (zero, largest_weight) = (x.constant(0.0), inputs);
        let norms = ResidualNorms {
            residuals,
            x,
            loads: zero,
            largest_residual,
            largest_x,
            largest_weight,
            smallest_weight,
        };
        let dominance = V::if_greater([margin, zero], x.constant(2.0 * STRONG), zero);
        StandardCheck { norms, traits: Traits { inputs, dominance, ..Traits::none(x) } }
    }

    #[inline(always)]
    fn standard_of_lane(&self, lane: usize) -> StandardCheck<V::Real> {
        self.lane(lane).standard()
    }
}

impl<R: Real> Dominance<R> {
    pub fn is_strong(&self) -> bool {
        self.margin > R::zero() && self.inputs.is_finite()
    }

    /// That of systems that share these rows, and whose right-hand sides have these sums of magnitudes.
    #[inline(always)]
    pub fn with_sides<V: Lanes<Real = R>>(&self, sides: V) -> Dominance<V> {
        let Self { inputs, smallest_weight, margin } = *self;
        Dominance {
            inputs: sides + sides.splat(inputs),
            smallest_weight: sides.splat(smallest_weight),
            margin: sides.splat(margin),
        }
    }
}

/// Whether a row has entries, and is not strongly dominant.
pub fn is_weak<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    let Dominance { smallest_weight, margin, .. } = QuickCheck::of_input(row);
    smallest_weight > R::zero() && margin <= R::zero()
}

impl<R: Real> StandardCheck<R> {
    /// Whether the quick check is enough to give this system its status.
    #[inline(always)]
    pub fn is_easy<const X: usize>(&self, n: usize) -> bool {
        let Self { norms, traits } = self;
        let is_strong = (traits.dominance > R::of(STRONG)) & self.is_clear_of_underflow();
        let is_in_range = ResidualNorms { largest_weight: traits.inputs, ..*norms }.residual_is_small::<X>(n);
        is_strong & is_in_range | self.has_zero_row() | traits.inputs.is_nan()
    }
}
