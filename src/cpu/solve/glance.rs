//! A cheaper screen for strongly dominant matrices, which most users have.
//!
//! Such a matrix needs no row sums and raises no doubts. So a worker solves without those for as long as that turns
//! out to be right, and solves again with care when it does not. An answer has the same bits either way.

use super::check::{Norms, Screen, Traits};
use super::lanes::{Lanes, Real};
use super::measure::{Measure, around, measure};
use super::number::{Number, Row};
use super::tiles::Tile;

/// A row is strongly dominant if its diagonal entry outweighs the others by this share of its weight. Its sum is then
/// too large for `thomas` to use.
const STRONG: f64 = 1.0 / 512.0;

measure! {
    /// The part of a `Screen` that settles a strongly dominant system.
    struct Glance {[
        residuals: add from 0.0,
        x: add from 0.0,
        inputs: add from 0.0,
        largest_residual: larger from 0.0,
        largest_x: larger from 0.0,
        smallest_weight: smaller from 1.0,
        dominance: smaller from 1.0,
    ]}
}

/// What is measured of each row as an answer is found.
pub(super) trait Sight<V: Lanes>: Measure<V> {
    /// Whether the elimination before it must use row sums.
    const IS_CAREFUL: bool;

    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self;

    fn screen(self) -> Screen<V>;

    #[inline(always)]
    fn of_tile<const M: usize, const X: usize>(
        rows: Tile<V, M, X>,
        x: &[Number<V, X>],
        beyond: [Number<V, X>; 2],
    ) -> Self {
        let row = rows.reader(x.len());
        Self::of_rows(
            x[0].re(),
            0..x.len(),
            #[inline(always)]
            |i| Self::of_row(row(i), around(x, &beyond, i)),
        )
    }
}

impl<V: Lanes> Sight<V> for Screen<V> {
    const IS_CAREFUL: bool = true;

    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        Self { norms: Norms::of_row(row, unknowns), traits: Traits::of_row(row) }
    }

    #[inline(always)]
    fn screen(self) -> Self {
        self
    }
}

/// What a `Screen` needs to judge an answer from pivoting. The compiler drops the work for the rest.
#[derive(Clone, Copy)]
pub(super) struct AfterPivoting<V>(Screen<V>);

impl<V: Lanes> Measure<V> for AfterPivoting<V> {
    #[inline(always)]
    fn none(any: V) -> Self {
        Self(Screen::none(any))
    }

    #[inline(always)]
    fn include(&mut self, other: Self) {
        self.0.include(other.0);
    }
}

impl<V: Lanes> Sight<V> for AfterPivoting<V> {
    const IS_CAREFUL: bool = false;

    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        Self(Screen::of_row(row, unknowns))
    }

    #[inline(always)]
    fn screen(self) -> Screen<V> {
        let (Screen { norms, traits }, zero) = (self.0, self.0.norms.x.constant(0.0));
        Screen {
            norms: Norms { loads: zero, ..norms },
            traits: Traits { imbalance: zero, dominance: zero, ..traits },
        }
    }
}

impl<V: Lanes> Sight<V> for Glance<V> {
    const IS_CAREFUL: bool = false;

    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        let Norms { residuals, x, smallest_weight, .. } = Norms::of_row(row, unknowns);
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
    fn screen(self) -> Screen<V> {
        let Self { residuals, x, inputs, largest_residual, largest_x, smallest_weight, dominance } = self;
        let (loads, largest_weight) = (x.constant(0.0), inputs);
        Screen {
            norms: Norms {
                residuals,
                x,
                loads,
                largest_residual,
                largest_x,
                largest_weight,
                smallest_weight,
            },
            traits: Traits { inputs, dominance, ..Traits::none(x) },
        }
    }
}

/// Whether a row has entries, and is not strongly dominant.
pub(super) fn is_weak<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    Glance::of_row(row, [row.rhs; 3]).dominance <= R::of(STRONG)
}

/// The screen of `x` against the first rows of a tile. `beyond` are the unknowns before it and after it.
pub(super) fn screen_tile<S: Sight<V>, V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    x: &[Number<V, X>],
    beyond: [Number<V, X>; 2],
) -> Screen<V> {
    x[0].re().vectorize(
        #[inline(always)]
        move || S::of_tile(rows, x, beyond).screen(),
    )
}

impl<R: Real> Screen<R> {
    /// Whether a glance is enough to give this system its status.
    #[inline(always)]
    pub fn is_easy<const X: usize>(&self, n: usize) -> bool {
        let Self { norms, traits } = self;
        let is_strong = (traits.dominance > R::of(STRONG)) & self.is_clear_of_underflow();
        let is_in_range = Norms { largest_weight: traits.inputs, ..*norms }.residual_is_small::<X>(n);
        is_strong & is_in_range | self.has_zero_row() | traits.inputs.is_nan()
    }
}
