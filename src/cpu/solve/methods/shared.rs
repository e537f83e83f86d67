//! The Thomas algorithm for a strongly dominant matrix that many systems share. It is eliminated once, which leaves each
//! right-hand side one division a row, and gives it the bits that it would have with a matrix of its own.

use std::ops::Range;

use super::thomas::substitute_open;
use crate::Result;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{Dominance, QuickCheck, QuickNorms, Reduction, RowCheck};
use crate::cpu::solve::math::{Lanes, Number, Real, Row, Sides};
use crate::error::try_vec;

/// The tiles whose right-hand sides are eliminated together, so that their divisions overlap in time.
pub const SHARED_TILES: usize = 2;

#[derive(Clone, Copy)]
struct SharedRow<R, const M: usize> {
    lower: Number<R, M>,
    diag: Number<R, M>,
    upper: Number<R, M>,
    pivot: Number<R, M>,
    ratio_above: Number<R, M>,
}

pub struct SharedMatrix<R, const M: usize> {
    /// With one more, for the ratio of the last.
    rows: Vec<SharedRow<R, M>>,
    pub dominance: Dominance<R>,
}

impl<R: Real, const M: usize> SharedMatrix<R, M> {
    pub fn new(n: usize) -> Result<Self> {
        let zero = Number::all(R::zero());
        let row = SharedRow { lower: zero, diag: zero, upper: zero, pivot: zero, ratio_above: zero };
        Ok(Self { rows: try_vec(row, n + 1)?, dominance: Dominance::none(R::zero()) })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..])
    }

    /// Becomes the matrix of these rows. It stops at the first that is not strongly dominant.
    pub fn eliminate<const X: usize>(&mut self, row: impl Fn(usize) -> Row<R, M, X>) {
        let (n, mut ratio_above) = (self.rows.len() - 1, Number::all(R::zero()));
        self.dominance = Dominance::none(R::zero());
        for i in 0..n {
            let Row { lower, diag, upper, rhs, .. } = row(i);
            self.dominance.include(QuickCheck::of_input(Row::new(lower, diag, upper, rhs.zeroed())));
            if !self.dominance.is_strong() {
                return;
            }
            let pivot = diag - ratio_above * lower;
            (self.rows[i], ratio_above) =
                (SharedRow { lower, diag, upper, pivot, ratio_above }, upper / pivot);
        }
        self.rows[n].ratio_above = ratio_above;
    }

    /// The ratio of the row above row `i`, which may be the one after the last.
    #[inline(always)]
    pub fn ratio_above(&self, i: usize) -> Number<R, M> {
        self.rows[i].ratio_above
    }

    /// As `eliminate_open`, for the right-hand sides of several tiles. It moves each `y`
    /// from above the rows to their last.
    #[inline(always)]
    pub fn eliminate_sides<V: Lanes<Real = R>, const X: usize, const N: usize>(
        &self,
        rows: Range<usize>,
        mut sides: [Sides<V, X>; N],
        y: &mut [Number<V, X>; N],
        ahead: &mut Lookahead,
    ) -> [Dominance<V>; N] {
        let (any, mut current) = (y[0].re(), *y);
        let ahead = ahead.take(rows.len());
        let mut sums = [any.constant(0.0); N];
        for (i, row) in self.rows[rows].iter().enumerate() {
            ahead.fetch(i);
            let (lower, pivot) = (row.lower.splat(any), row.pivot.splat(any));
            for (tile, (rhs, x)) in sides.iter_mut().enumerate() {
                x[i] = current[tile];
                current[tile] = (rhs[i] - current[tile] * lower) / pivot;
                sums[tile] = sums[tile] + rhs[i].sum_of_parts();
            }
        }
        *y = current;
        let mut all = [Dominance::none(any); N];
        for (own, sum) in all.iter_mut().zip(sums) {
            *own = self.dominance.with_sides(sum);
        }
        all
    }

    /// As `substitute_open`, from row `first` on.
    #[inline(always)]
    pub fn substitute<V: Lanes<Real = R>, const X: usize>(
        &self,
        first: usize,
        (rhs, x): Sides<V, X>,
        last: [Number<V, X>; 2],
        ahead: &mut Lookahead,
    ) -> QuickNorms<V> {
        let (any, rows, rhs) = (last[0].re(), &self.rows[first..][..x.len()], &rhs[..x.len()]);
        substitute_open::<QuickCheck<V>, V, M, X>(
            #[inline(always)]
            |i| {
                let SharedRow { lower, diag, upper, .. } = rows[i];
                Row::new(lower.splat(any), diag.splat(any), upper.splat(any), rhs[i])
            },
            #[inline(always)]
            |i| rows[i].ratio_above.splat(any),
            x,
            last,
            ahead,
        )
    }
}
