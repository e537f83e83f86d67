//! Elimination on row sums, as an operation that joins neighbouring runs of rows. A rank uses it on its own rows, and on
//! what is left of all ranks' rows. Mirrors kernels/solve/common/reduced_rows.cuh, so that ranks may differ in their devices.

use crate::cpu::solve::math::{Lanes, Number, Real, Row};

/// The share of an unknown that a rank may ignore, on the far side of its rows.
#[inline(always)]
pub fn negligible<R: Real>() -> R {
    R::min_positive_value() / R::epsilon().powi(2)
}

/// A share of one row: `sum * x + other * (y - x) = rhs`, where `x` is the row's own unknown.
#[derive(Clone, Copy)]
pub struct Equation<V, const M: usize, const X: usize> {
    pub rhs: Number<V, X>,
    pub sum: Number<V, M>,
    pub other: Number<V, M>,
}

/// An eliminated unknown, in terms of the two that outlived it.
#[derive(Clone, Copy)]
pub struct BackSubstitution<V, const M: usize, const X: usize> {
    pub constant: Number<V, X>,
    pub left: Number<V, M>,
    pub right: Number<V, M>,
}

/// A run of rows with all but its last unknown eliminated: its last row, and what it adds to the row before it.
#[derive(Clone, Copy)]
pub struct ReducedRows<V, const M: usize, const X: usize> {
    pub before: Equation<V, M, X>,
    pub last: Equation<V, M, X>,
}

impl<V: Lanes, const M: usize, const X: usize> BackSubstitution<V, M, X> {
    #[inline(always)]
    pub fn between(self, left: Number<V, X>, right: Number<V, X>) -> Number<V, X> {
        self.constant - left * self.left - right * self.right
    }
}

impl<V: Lanes, const M: usize, const X: usize> ReducedRows<V, M, X> {
    #[inline(always)]
    pub fn of_row(upper_before: Number<V, M>, row: &Row<V, M, X>) -> Self {
        // Adding -0 changes nothing, so the compiler drops it.
        let nothing = row.diag.re().constant(-0.0);
        Self {
            before: Equation { rhs: Number([nothing; X]), sum: Number([nothing; M]), other: upper_before },
            last: Equation { rhs: row.rhs, sum: row.sum(), other: row.lower },
        }
    }

    /// Extends the run by the one after it, eliminating the unknown between them.
    #[inline(always)]
    pub fn absorb(&mut self, next: &Self) -> BackSubstitution<V, M, X> {
        let sum = self.last.sum + next.before.sum;
        let inverse = sum.unit() / (sum - (self.last.other + next.before.other));
        let (constant, sum) = ((self.last.rhs + next.before.rhs) * inverse, sum * inverse);
        let (left, right) = (self.last.other * inverse, next.before.other * inverse);
        self.before = self.before.without_middle(constant, sum, right);
        self.last = next.last.without_middle(constant, sum, left);
        BackSubstitution { constant, left, right }
    }

    /// Drops the coupling between the two ends of a run, once it is negligible beside the sum of its equation. It would
    /// otherwise turn subnormal, which some processors are very slow with.
    #[inline(always)]
    pub fn drop_negligible(&mut self) {
        for Equation { sum, other, .. } in [&mut self.before, &mut self.last] {
            let limit = other.re().splat(negligible()) * sum.sum_of_parts();
            *other = Number::if_greater([limit, other.sum_of_parts()], other.zeroed(), *other);
        }
    }

    /// The last unknown, when the run is a whole system.
    pub fn last_unknown(&self, is_periodic: bool) -> Number<V, X> {
        let Self { before, last } = *self;
        if is_periodic { (last.rhs + before.rhs) / (last.sum + before.sum) } else { last.rhs / last.sum }
    }
}

impl<V: Lanes, const M: usize, const X: usize> Equation<V, M, X> {
    /// As `absorb` of one row, for the last equation of a run that is coupled to nothing before it. Gives the constant and the
    /// ratio of the unknown that is eliminated.
    #[inline(always)]
    pub fn followed_by(&mut self, upper: Number<V, M>, row: &Row<V, M, X>) -> (Number<V, X>, Number<V, M>) {
        let inverse = upper.unit() / (self.sum - upper);
        let constant = self.rhs * inverse;
        (self.rhs, self.sum) = (row.rhs - constant * row.lower, row.sum() - self.sum * inverse * row.lower);
        (constant, upper * inverse)
    }

    #[inline(always)]
    fn without_middle(self, constant: Number<V, X>, sum: Number<V, M>, far: Number<V, M>) -> Self {
        let Self { rhs, other, .. } = self;
        let negated = other.scaled(other.re().constant(-1.0));
        Self { rhs: rhs - constant * other, sum: self.sum - sum * other, other: far * negated }
    }
}
