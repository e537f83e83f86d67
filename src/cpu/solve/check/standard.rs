//! The standard check: the norms, and the traits that say whether a small residual can be trusted.

use super::norms::ResidualNorms;
use super::reduction::{Reduction, around, reduction};
use crate::cpu::solve::math::{Lanes, Number, Real, Row, Tile, vectorized};
use crate::problem::{Ends, Spec};

reduction! {
    /// What kind of system this is, as far as that is cheap to tell.
    struct Traits {[
        /// The sum of all magnitudes. It is NaN only if the input holds NaN.
        pub inputs: add from 0.0,
        pub zero_lowers: add from 0.0,
        pub zero_uppers: add from 0.0,
        pub imbalance: larger from -1.0,
        /// By how much of its weight a row is dominant. One whose `upper` is zero must be so beyond rounding.
        pub dominance: smaller from 1.0,
    ]}
}

impl<V: Lanes> Traits<V> {
    #[inline(always)]
    pub fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>) -> Self {
        let (lower, upper, weight) = (row.lower.sum_of_parts(), row.upper.sum_of_parts(), row.weight());
        let (zero, one) = (weight.constant(0.0), weight.constant(1.0));
        let margin = one + weight.splat(V::Real::of(8.0) * V::Real::unit_roundoff());
        Self {
            inputs: lower + upper + row.diag.sum_of_parts() + row.rhs.sum_of_parts(),
            zero_lowers: V::if_greater([lower, zero], zero, one),
            zero_uppers: V::if_greater([upper, zero], zero, one),
            imbalance: row.imbalance(),
            dominance: (row.diag.largest_part() - (lower + upper).larger(margin * lower)) * (one / weight),
        }
    }
}

/// These speak of finite input with no row of zeros.
impl<R: Real> Traits<R> {
    /// Whether some off-diagonal entry is zero, other than an unused corner.
    #[inline(always)]
    pub fn is_cut(&self, spec: &Spec) -> bool {
        self.zero_lowers + self.zero_uppers > R::of(if spec.ends == Ends::Periodic { 0.0 } else { 2.0 })
    }

    /// Whether every row sums to zero, but for rounding.
    #[inline(always)]
    pub fn is_balanced(&self) -> bool {
        self.imbalance <= R::zero()
    }

    /// Whether every row is dominant, and leans on a chain of rows that ends in a strictly dominant one. Such a
    /// matrix is regular, and elimination without pivoting is stable for each of its rows.
    #[inline(always)]
    pub fn is_provably_regular(&self) -> bool {
        let is_strict = self.dominance > R::of(8.0) * R::unit_roundoff();
        is_strict | (self.dominance >= R::zero()) & (self.zero_uppers > R::zero())
    }

    /// Whether some row falls short of dominance by more than rounding, as no row of a diffusion matrix does.
    #[inline(always)]
    pub fn is_far_from_dominant(&self) -> bool {
        self.dominance < R::of(-16.0) * R::unit_roundoff()
    }

    /// Whether some row falls short of dominance by rounding alone, in a system long enough for that to matter.
    /// Noise in the row sums of a diffusion matrix changes its answer by about `n^1.5 eps`.
    #[inline(always)]
    pub fn may_be_noisy(&self, n: usize) -> bool {
        let n = R::of(n as f64);
        (self.dominance < R::zero())
            & !self.is_far_from_dominant()
            & (n * n.sqrt() * R::unit_roundoff() > R::of(1.0 / 256.0))
    }
}

reduction! {
    /// It decides nearly all systems, and the rest need a `FullCheck`.
    struct StandardCheck {
        pub norms: ResidualNorms,
        pub traits: Traits,
    }
}

impl<R: Real> StandardCheck<R> {
    /// Whether the input is finite, and has a row of zeros.
    #[inline(always)]
    pub fn has_zero_row(&self) -> bool {
        self.traits.inputs.is_finite() & self.norms.smallest_weight.is_zero()
    }

    #[inline(always)]
    pub fn is_clear_of_underflow(&self) -> bool {
        self.norms.smallest_weight >= R::min_positive_value().sqrt()
    }
}

/// A check that is cheap enough to gather as an answer is found. Elimination waits on its divisions, so it has time for
/// the part that needs no answer.
pub trait RowCheck<V: Lanes>: Reduction<V> {
    /// Whether the elimination before it must use row sums.
    const NEEDS_ROW_SUMS: bool;

    type OfInput: Reduction<V>;
    type OfAnswer: Reduction<V>;

    fn of_input<const M: usize, const X: usize>(row: Row<V, M, X>) -> Self::OfInput;

    fn of_answer<const M: usize, const X: usize>(
        row: Row<V, M, X>,
        unknowns: [Number<V, X>; 3],
    ) -> Self::OfAnswer;

    fn of_both(input: Self::OfInput, answer: Self::OfAnswer) -> Self;

    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        Self::of_both(Self::of_input(row), Self::of_answer(row, unknowns))
    }

    fn standard(self) -> StandardCheck<V>;

    fn standard_of_lane(&self, lane: usize) -> StandardCheck<V::Real>;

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

impl<V: Lanes> RowCheck<V> for StandardCheck<V> {
    const NEEDS_ROW_SUMS: bool = true;

    type OfInput = Traits<V>;
    type OfAnswer = ResidualNorms<V>;

    #[inline(always)]
    fn of_input<const M: usize, const X: usize>(row: Row<V, M, X>) -> Traits<V> {
        Traits::of_row(row)
    }

    #[inline(always)]
    fn of_answer<const M: usize, const X: usize>(
        row: Row<V, M, X>,
        unknowns: [Number<V, X>; 3],
    ) -> ResidualNorms<V> {
        ResidualNorms::of_row(row, unknowns)
    }

    #[inline(always)]
    fn of_both(traits: Traits<V>, norms: ResidualNorms<V>) -> Self {
        Self { norms, traits }
    }

    #[inline(always)]
    fn standard(self) -> Self {
        self
    }

    #[inline(always)]
    fn standard_of_lane(&self, lane: usize) -> StandardCheck<V::Real> {
        self.lane(lane)
    }
}

/// The check of `x` against the first rows of a tile. `beyond` are the unknowns before it and after it.
pub fn check_tile<S: RowCheck<V>, V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    x: &[Number<V, X>],
    beyond: [Number<V, X>; 2],
) -> StandardCheck<V> {
    vectorized!(x[0].re(), move || S::of_tile(rows, x, beyond).standard())
}

/// As `check_tile`, with only what an answer from pivoting needs. The compiler drops the work for the rest.
pub fn check_pivoted_tile<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    x: &[Number<V, X>],
    beyond: [Number<V, X>; 2],
) -> StandardCheck<V> {
    vectorized!(x[0].re(), move || {
        let (mut check, zero) = (StandardCheck::of_tile(rows, x, beyond), x[0].re().constant(0.0));
        (check.norms.loads, check.traits.imbalance, check.traits.dominance) = (zero, zero, zero);
        check
    })
}
