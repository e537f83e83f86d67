//! The full check, for the systems that the standard one leaves in doubt.
//!
//! One huge unknown would blind a check that compares residuals with the size of the whole answer. So a decoupled
//! row, which has no off-diagonal entries, is checked alone, and the rows of a cut system are also checked one by one.

use super::norms::ResidualNorms;
use super::reduction::{Reduction, around, reduction};
use super::standard::Traits;
use crate::cpu::solve::math::{Lanes, Number, Real, Row};
use crate::problem::Spec;

reduction! {
    /// What the signs and sums of the rows say.
    struct Signs {[
        /// Positive if some row is no row of a diffusion matrix.
        unlike_diffusion: larger from 0.0,
        /// Each sum is taken with the sign of its diagonal entry.
        least_sum: smaller from 1.0,
        /// Positive if the sum of some balanced row is.
        small_sum: larger from 0.0,
        /// Each is positive unless some balanced row has a zero on that side, and so is a wall.
        pub(super) lower_walls: smaller from 1.0,
        pub(super) upper_walls: smaller from 1.0,
    ]}
}

impl<V: Lanes> Signs<V> {
    #[inline(always)]
    fn of_row<const M: usize, const X: usize>(row: Row<V, M, X>) -> Self {
        let (imbalance, sum) = (row.imbalance(), row.sum().along(row.diag));
        let imaginary = row.lower.imaginary_size() + row.diag.imaginary_size() + row.upper.imaginary_size();
        let (zero, one) = (sum.constant(0.0), sum.constant(1.0));
        let wrong_sign = row.lower.along(row.diag).larger(row.upper.along(row.diag));
        let wrong_sum = V::if_greater([row.diag.largest_part(), zero], imbalance.smaller(zero - sum), one);
        Self {
            unlike_diffusion: wrong_sign.larger(wrong_sum).larger(imaginary),
            least_sum: sum,
            small_sum: V::if_greater([imbalance, zero], zero, sum),
            lower_walls: imbalance.larger(row.lower.largest_part()),
            upper_walls: imbalance.larger(row.upper.largest_part()),
        }
    }
}

impl<R: Real> Signs<R> {
    /// Whether the matrix is real, its off-diagonals oppose its diagonal, and no sum is negative beyond rounding.
    pub fn is_diffusion(&self) -> bool {
        self.unlike_diffusion <= R::zero()
    }

    pub fn all_sums_are_positive(&self) -> bool {
        self.least_sum > R::zero()
    }

    pub fn some_sum_is_negative(&self) -> bool {
        self.least_sum < R::zero()
    }

    pub fn has_small_sum(&self) -> bool {
        self.small_sum > R::zero()
    }

    /// Whether it has the two walls that a floating part would need.
    pub fn has_walls(&self) -> bool {
        self.lower_walls <= R::zero() && self.upper_walls <= R::zero()
    }
}

reduction! {
    /// Its `norms` leave out the decoupled rows that are right.
    struct FullCheck {
        pub norms: ResidualNorms,
        pub traits: Traits,
        pub signs: Signs,
        [
            /// Of every row.
            all_x: add from 0.0,
            pub largest_x: larger from 0.0,
            largest_input: larger from 0.0,
            /// Of `|rhs|`.
            pub sources: add from 0.0,
            /// By how much a coupled row's `|residual| / (1024 eps)` passes the size of its terms, for each weight.
            pub(super) local_excess: larger from 0.0,
        ]
    }
}

impl<V: Lanes> FullCheck<V> {
    /// `pull` is positive if a neighbour is coupled to this row's unknown.
    #[inline(always)]
    pub fn of_row<const M: usize, const X: usize>(
        row: Row<V, M, X>,
        unknowns: [Number<V, X>; 3],
        pull: V,
    ) -> Self {
        let (own, eps) = (ResidualNorms::of_row(row, unknowns), pull.splat(V::Real::unit_roundoff()));
        let (lower, diag, upper) =
            (row.lower.largest_part(), row.diag.largest_part(), row.upper.largest_part());
        let (zero, rhs) = (pull.constant(0.0), row.rhs.largest_part());
        let is_coupled = [lower + upper, zero];

        let alone = V::if_greater([pull.constant(8.0) * eps * own.x, own.residuals], zero, own.residuals);
        let (residual, x) =
            (V::if_greater(is_coupled, own.residuals, alone), V::if_greater(is_coupled, own.x, zero));
        let loads = V::if_greater([lower + upper + pull, zero], own.loads, zero);
        let terms = lower * unknowns[0].largest_part() + diag * own.x + upper * unknowns[2].largest_part();
        let excess =
            own.residuals * (pull.constant(1.0 / 1024.0) / eps) - terms * (pull.constant(1.0) / row.weight());
        Self {
            norms: ResidualNorms {
                residuals: residual,
                x,
                loads,
                largest_residual: residual,
                largest_x: x,
                ..own
            },
            traits: Traits::of_row(row),
            signs: Signs::of_row(row),
            all_x: own.x,
            largest_x: own.x,
            largest_input: lower.larger(diag).larger(upper).larger(rhs),
            sources: rhs,
            local_excess: V::if_greater(is_coupled, excess, zero),
        }
    }

    /// Measures `x` against the rows that `row` gives. `beyond` are the unknowns before it and after it, and `pulls`
    /// the sizes of the entries by which the rows there are coupled to it.
    #[inline(always)]
    pub fn of_part<const M: usize, const X: usize>(
        x: &[Number<V, X>],
        beyond: [Number<V, X>; 2],
        pulls: [V; 2],
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        Self::of_rows(
            pulls[0],
            0..x.len(),
            #[inline(always)]
            |i| {
                let from_above = if i == 0 { pulls[0] } else { row(i - 1).upper.largest_part() };
                let from_below = if i + 1 == x.len() { pulls[1] } else { row(i + 1).lower.largest_part() };
                Self::of_row(row(i), around(x, &beyond, i), from_above + from_below)
            },
        )
    }

    /// Measures `x` against the whole system whose rows `row` gives.
    #[inline(always)]
    pub fn of<const M: usize, const X: usize>(
        x: &[Number<V, X>],
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        let pulls = [row(x.len() - 1).upper.largest_part(), row(0).lower.largest_part()];
        Self::of_part(x, [x[x.len() - 1], x[0]], pulls, row)
    }
}

impl<R: Real> FullCheck<R> {
    pub fn input_is_finite(&self) -> bool {
        !self.traits.inputs.is_nan() && self.largest_input.is_finite()
    }

    /// Whether the answer is backward stable, in every part of the system.
    pub fn is_stable<const X: usize>(&self, spec: &Spec) -> bool {
        let (n, tiny) = (R::of(spec.n as f64), R::min_positive_value());
        let hidden = self.norms.hidden_by_underflow::<X>();
        self.norms.residual_is_small::<X>(spec.n)
            && (self.largest_x.is_zero() || n * hidden <= R::of(8.0) * (self.all_x + n * tiny))
            && (!self.traits.is_cut(spec) || self.local_excess <= hidden)
    }

    /// Whether nothing in the answer betrays a singular matrix.
    pub fn looks_regular<const X: usize>(&self) -> bool {
        self.norms.answer_is_modest::<X>() || self.traits.is_provably_regular()
    }
}
