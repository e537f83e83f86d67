//! The quick check, for strongly dominant matrices, which most users have.
//!
//! Such a matrix needs no row sums and raises no doubts. So a worker solves without those for as long as that turns
//! out to be right, and solves again with them when it does not. An answer has the same bits either way.

use super::norms::ResidualNorms;
use super::reduction::{Reduction, reduction};
use super::standard::{RowCheck, StandardCheck, Traits};
use crate::cpu::solve::math::{Lanes, Number, Real, Row};

/// A row is strongly dominant if its diagonal entry outweighs the others by this share of its weight. Its sum is then
/// too large for `thomas` to use.
const STRONG: f64 = 1.0 / 512.0;

reduction! {
    /// The part of a `StandardCheck` that decides a strongly dominant system.
    struct QuickCheck {[
        residuals: add from 0.0,
        x: add from 0.0,
        inputs: add from 0.0,
        largest_residual: larger from 0.0,
        largest_x: larger from 0.0,
        smallest_weight: smaller from 1.0,
        dominance: smaller from 1.0,
    ]}
}

impl<V: Lanes> RowCheck<V> for QuickCheck<V> {
    const NEEDS_ROW_SUMS: bool = false;

    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        let ResidualNorms { residuals, x, smallest_weight, .. } = ResidualNorms::of_row(row, unknowns);
        let margin = row.diag.largest_part() - (row.lower.sum_of_parts() + row.upper.sum_of_parts());
        Self {
            residuals,
            x,
            inputs: Traits::of_row(row).inputs,
            largest_residual: residuals,
            largest_x: x,
            smallest_weight,
            dominance: margin * (x.constant(1.0) / smallest_weight),
        }
    }

    /// It holds only for the systems that it shows to be easy.
    #[inline(always)]
    fn standard(self) -> StandardCheck<V> {
        let Self { residuals, x, inputs, largest_residual, largest_x, smallest_weight, dominance } = self;
        let (loads, largest_weight) = (x.constant(0.0), inputs);
        let norms = ResidualNorms {
            residuals,
            x,
            loads,
            largest_residual,
            largest_x,
            largest_weight,
            smallest_weight,
        };
        StandardCheck { norms, traits: Traits { inputs, dominance, ..Traits::none(x) } }
    }

    #[inline(always)]
    fn standard_of_lane(&self, lane: usize) -> StandardCheck<V::Real> {
        self.lane(lane).standard()
    }
}

/// Whether a row has entries, and is not strongly dominant.
pub fn is_weak<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    QuickCheck::of_row(row, [row.rhs; 3]).dominance <= R::of(STRONG)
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
