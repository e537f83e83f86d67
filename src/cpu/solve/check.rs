//! The residual check. Each row's residual is divided by the row's weight, `|lower| + |diag| + |upper|`,
//! so that scaling a row hides nothing.
//!
//! A complex modulus is replaced by whichever bound on it makes the check stricter.

use super::lanes::{Lanes, Real};
use super::measure::{Measure, measure};
use super::number::{Number, Row};
use crate::problem::{Ends, Spec};

measure! {
    /// The sizes of an answer and of its residual. NaN anywhere in the system or the answer reaches `residuals`.
    struct Norms {[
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

impl<V: Lanes> Norms<V> {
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

impl<R: Real> Norms<R> {
    /// Whether the residuals are within 8 eps of the answer in sum, and 32 eps at their largest. `X` is the
    /// number of parts in the answer.
    #[inline(always)]
    pub fn residual_is_small<const X: usize>(&self, n: usize) -> bool {
        let (eps, tiny, n) = (R::unit_roundoff(), R::min_positive_value(), R::of(n as f64));
        let hidden = if self.largest_x.is_zero() { R::zero() } else { self.hidden_by_underflow::<X>() };
        let allowed_sum = R::of(8.0) * (self.x + n * tiny);
        (self.largest_weight <= (tiny * R::of(X as f64)).recip())
            & allowed_sum.is_finite()
            & (self.residuals / eps + n * hidden <= allowed_sum)
            & (self.largest_residual / eps + hidden <= R::of(32.0) * (self.largest_x + tiny))
    }

    /// What underflow could have hidden in one row, in units of eps. Bounding it here, and not adding it row by
    /// row, keeps subnormal numbers out of the loop: some processors are very slow with them.
    #[inline(always)]
    pub fn hidden_by_underflow<const X: usize>(&self) -> R {
        R::of(if X == 1 { 4.0 } else { 12.0 }) * R::min_positive_value() / self.smallest_weight
    }

    /// Whether the answer is not so large, beside the right-hand side, as to betray a singular matrix.
    #[inline(always)]
    pub fn answer_is_modest<const X: usize>(&self) -> bool {
        R::of(8.0 * X as f64) * R::unit_roundoff() * self.x <= self.loads
    }
}

measure! {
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

measure! {
    /// What every solve gathers. It settles nearly all systems, and the rest need their `Evidence`.
    struct Screen {
        pub norms: Norms,
        pub traits: Traits,
    }
}

impl<R: Real> Screen<R> {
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
