//! The norms that every check compares. Each row's residual is divided by the row's weight,
//! `|lower| + |diag| + |upper|`, so that scaling a row hides nothing.
//!
//! A complex modulus is replaced by whichever bound on it makes the check stricter.

use super::reduction::{Reduction, reduction};
use crate::cpu::solve::math::{Lanes, Number, Real, Row};

reduction! {
    /// The sizes of an answer and of its residual. NaN anywhere in the system or the answer reaches `residuals`.
    struct ResidualNorms {[
        pub residuals: add from 0.0,
        pub x: add from 0.0,
        /// Of `|rhs| / weight`.
        pub loads: add from 0.0,
        pub largest_residual: larger from 0.0,
        /// The largest real or imaginary part.
        pub largest_x: larger from 0.0,
        pub largest_weight: larger from 0.0,
        pub smallest_weight: smaller from 1.0,
    ]}
}

impl<V: Lanes> ResidualNorms<V> {
    /// Measures one row against the three unknowns that it multiplies.
    #[inline(always)]
    pub fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>, unknowns: [Number<V, X>; 3]) -> Self {
        let (weight, size) = (row.weight(), unknowns[1].largest_part());
        let per_weight = weight.constant(1.0) / weight;
        let residual = row.residual(unknowns) * per_weight;
        Self {
            residuals: residual,
            x: size,
            loads: row.rhs.largest_part() * per_weight,
            largest_residual: residual,
            largest_x: size,
            largest_weight: weight,
            smallest_weight: weight,
        }
    }
}

impl<R: Real> ResidualNorms<R> {
    /// Whether the residuals are within 8 eps of the answer in sum, and 32 eps at their largest. `X` is the
    /// number of parts in the answer.
    #[inline(always)]
    pub fn residual_is_small<const X: usize>(&self, n: usize) -> bool {
        let (eps, tiny, n) = (R::unit_roundoff(), R::min_positive_value(), R::of(n as f64));
        let hidden = if self.largest_x.is_zero() { R::zero() } else { self.hidden_by_underflow::<X>() };
        let allowed_sum = R::of(8.0) * (self.x + n * tiny);
        self.weights_are_in_range::<X>()
            & allowed_sum.is_finite()
            & (self.residuals / eps + n * hidden <= allowed_sum)
            & (self.largest_residual / eps + hidden <= R::of(32.0) * (self.largest_x + tiny))
    }

    /// Whether the reciprocal of every weight is a normal number.
    #[inline(always)]
    pub fn weights_are_in_range<const X: usize>(&self) -> bool {
        self.largest_weight <= (R::min_positive_value() * R::of(X as f64)).recip()
    }

    /// What underflow could have hidden in one row, in units of eps. Bounding it here, and not adding it row by
    /// row, keeps subnormal numbers out of the loop: some processors are very slow with them.
    #[inline(always)]
    pub fn hidden_by_underflow<const X: usize>(&self) -> R {
        R::of(if X == 1 { 4.0 } else { 12.0 }) * R::min_positive_value() / self.smallest_weight
    }

    /// Decoupled rows are left out of the norms. So where all other unknowns are zero, the `largest_x` of any row must
    /// outweigh what underflow could have hidden.
    #[inline(always)]
    pub fn is_outweighed<const X: usize>(&self, largest_x: R, n: usize) -> bool {
        !self.largest_x.is_zero()
            | largest_x.is_zero()
            | (R::of(n as f64) * self.hidden_by_underflow::<X>() <= largest_x)
    }

    /// Whether the answer is not so large, beside the right-hand side, as to betray a singular matrix.
    #[inline(always)]
    pub fn answer_is_modest<const X: usize>(&self) -> bool {
        R::of(8.0 * X as f64) * R::unit_roundoff() * self.x <= self.loads
    }
}
