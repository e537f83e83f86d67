//! The residual check. Each row's residual is divided by the row's weight, `|lower| + |diag| + |upper|`,
//! so that scaling a row hides nothing.
//!
//! A complex modulus is replaced by whichever bound on it makes the check stricter.

use std::ops::Range;

use num_traits::{One, Zero};

use super::lanes::{Lanes, Real};
use super::number::{Number, Row};
use crate::problem::{Ends, Spec};

/// Sums are made in blocks of at least this many rows, to keep their rounding error far below the margin.
pub(super) const BLOCK_ROWS: usize = 1024;

fn unit_roundoff<R: Real>() -> R {
    R::epsilon() / R::of(2.0)
}

/// What the check needs to know of an answer. NaN anywhere in the system or the answer reaches `residuals`.
#[derive(Clone, Copy)]
pub(super) struct Measures<V> {
    residuals: V,
    x: V,
    rhs: V,
    largest_residual: V,
    /// The largest real or imaginary part.
    pub largest_x: V,
    pub largest_weight: V,
    smallest_weight: V,
}

impl<V: Lanes> Measures<V> {
    /// Those of no rows. `any` only proves that the processor has the instructions.
    #[inline(always)]
    pub fn none(any: V) -> Self {
        let zero = any.splat(V::Real::zero());
        Self {
            residuals: zero,
            x: zero,
            rhs: zero,
            largest_residual: zero,
            largest_x: zero,
            largest_weight: zero,
            smallest_weight: any.splat(V::Real::one()),
        }
    }

    /// Measures one row against the three unknowns that it multiplies.
    #[inline(always)]
    pub fn of_row<const M: usize, const X: usize>(
        Row { lower, diag, upper, rhs }: Row<V, M, X>,
        [before, x, after]: [Number<V, X>; 3],
    ) -> Self {
        let weight = lower.largest_part() + diag.largest_part() + upper.largest_part();
        let (per_weight, size) = (weight.splat(V::Real::one()) / weight, x.largest_part());
        let residual = (rhs - x * diag - before * lower - after * upper).sum_of_parts() * per_weight;
        Self {
            residuals: residual,
            x: size,
            rhs: rhs.largest_part() * per_weight,
            largest_residual: residual,
            largest_x: size,
            largest_weight: weight,
            smallest_weight: weight,
        }
    }

    /// Measures `rows`, from last to first. `equation` gives a row and the three unknowns that it multiplies.
    /// An open system's corners must be zero.
    #[inline(always)]
    pub fn of_rows<const M: usize, const X: usize>(
        any: V,
        rows: Range<usize>,
        mut equation: impl FnMut(usize) -> (Row<V, M, X>, [Number<V, X>; 3]),
    ) -> Self {
        let (mut all, mut end) = (Self::none(any), rows.end);
        let block_rows = if rows.len() <= BLOCK_ROWS * BLOCK_ROWS { BLOCK_ROWS } else { rows.len().isqrt() };
        while end > rows.start {
            let (mut block, start) = (Self::none(any), end.saturating_sub(block_rows).max(rows.start));
            for i in (start..end).rev() {
                let (row, unknowns) = equation(i);
                block.include(Self::of_row(row, unknowns));
            }
            all.include(block);
            end = start;
        }
        all
    }

    /// Measures `x` against the rows that `row` gives. `beyond` are the unknowns before it and after it.
    #[inline(always)]
    pub fn of_part<const M: usize, const X: usize>(
        x: &[Number<V, X>],
        beyond: [Number<V, X>; 2],
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        Self::of_rows(
            x[0].re(),
            0..x.len(),
            #[inline(always)]
            |i| {
                let before = x.get(i.wrapping_sub(1)).unwrap_or(&beyond[0]);
                (row(i), [*before, x[i], *x.get(i + 1).unwrap_or(&beyond[1])])
            },
        )
    }

    /// Measures `x` against the whole system whose rows `row` gives.
    #[inline(always)]
    pub fn of<const M: usize, const X: usize>(
        x: &[Number<V, X>],
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        Self::of_part(x, [x[x.len() - 1], x[0]], row)
    }

    #[inline(always)]
    pub fn include(&mut self, other: Self) {
        *self = Self {
            residuals: self.residuals + other.residuals,
            x: self.x + other.x,
            rhs: self.rhs + other.rhs,
            largest_residual: self.largest_residual.larger(other.largest_residual),
            largest_x: self.largest_x.larger(other.largest_x),
            largest_weight: self.largest_weight.larger(other.largest_weight),
            smallest_weight: self.smallest_weight.smaller(other.smallest_weight),
        };
    }

    #[inline(always)]
    fn map<T>(&self, each: impl Fn(&V) -> T) -> Measures<T> {
        Measures {
            residuals: each(&self.residuals),
            x: each(&self.x),
            rhs: each(&self.rhs),
            largest_residual: each(&self.largest_residual),
            largest_x: each(&self.largest_x),
            largest_weight: each(&self.largest_weight),
            smallest_weight: each(&self.smallest_weight),
        }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Measures<V::Real> {
        self.map(|lanes| lanes.lane(lane))
    }

    /// Whether every lane passes the check with no need of a proof. It has no branches, so it is vectorised.
    #[inline(always)]
    pub fn all_pass<const X: usize>(&self, n: usize) -> bool {
        let mut passed = 0;
        for lane in 0..V::COUNT {
            let measures = self.lane(lane);
            passed += u32::from(measures.residual_is_small::<X>(n) & measures.answer_is_modest::<X>());
        }
        passed as usize == V::COUNT
    }
}

/// The measures of a long system, gathered part by part. They are kept in `f64`, since there may be more parts
/// than `f32` can add up.
#[derive(Clone, Copy)]
pub(super) struct Total(Measures<f64>);

impl Total {
    pub fn new() -> Self {
        Self(Measures::none(0.0))
    }

    pub fn include<R: Real>(&mut self, part: Measures<R>) {
        self.0.include(part.map(|value| value.as_()));
    }

    pub fn rounded<R: Real>(&self) -> Measures<R> {
        self.0.map(|&value| R::of(value))
    }
}

impl<R: Real> Measures<R> {
    /// Whether the fast method's answer passes the whole check. The matrix's `dominance` is asked for only if need be.
    #[inline(always)]
    pub fn passes<const X: usize>(&self, spec: &Spec, dominance: impl FnOnce() -> R) -> bool {
        let admits_proof = || !spec.matrix_arithmetic().is_complex() && spec.ends != Ends::Periodic;
        self.residual_is_small::<X>(spec.n)
            && (self.answer_is_modest::<X>() || admits_proof() && dominance().is_one())
    }

    /// Whether the residuals are within 8 eps of the answer in sum, and 32 eps at their largest. `X` is the
    /// number of parts in the answer.
    #[inline(always)]
    pub fn residual_is_small<const X: usize>(&self, n: usize) -> bool {
        let (eps, tiny, n) = (unit_roundoff::<R>(), R::min_positive_value(), R::of(n as f64));
        // What underflow could have hidden in one row, in units of eps. Bounding it here, and not adding it
        // row by row, keeps subnormal numbers out of the loop: some processors are very slow with them.
        let hidden = match self.largest_x.is_zero() {
            true => R::zero(),
            false => R::of(if X == 1 { 4.0 } else { 12.0 }) * tiny / self.smallest_weight,
        };
        let allowed_sum = R::of(8.0) * (self.x + n * tiny);
        (self.largest_weight <= (tiny * R::of(X as f64)).recip())
            & allowed_sum.is_finite()
            & (self.residuals / eps + n * hidden <= allowed_sum)
            & (self.largest_residual / eps + hidden <= R::of(32.0) * (self.largest_x + tiny))
    }

    /// If this holds, the answer is finite.
    pub fn is_finite(&self) -> bool {
        self.residuals.is_finite() && self.x.is_finite()
    }

    /// Whether the answer is not so large, beside the right-hand side, as to betray a singular matrix.
    #[inline(always)]
    fn answer_is_modest<const X: usize>(&self) -> bool {
        R::of(8.0 * X as f64) * unit_roundoff::<R>() * self.x <= self.rhs
    }
}

/// 1 in the lanes where diagonal dominance proves an open, real matrix nonsingular, and otherwise 0. Every row must
/// be dominant, and every chain of rows that lean one way must end in a strictly dominant one.
#[inline(always)]
pub(super) fn dominance<V: Lanes, const M: usize, const X: usize>(
    any: V,
    n: usize,
    row: impl Fn(usize) -> Row<V, M, X>,
) -> V {
    let (no, yes) = (any.splat(V::Real::zero()), any.splat(V::Real::one()));
    let margin = any.splat(V::Real::one() + V::Real::of(8.0) * unit_roundoff());
    let (mut dominant, mut strict_without_lower, mut strict_without_upper) = (yes, yes, yes);
    for i in 0..n {
        let Row { lower, diag, upper, .. } = row(i);
        let (lower, diag, upper) = (lower.re().magnitude(), diag.re().magnitude(), upper.re().magnitude());
        let is_strict = V::if_greater([diag, margin * (lower + upper)], yes, no);
        dominant = V::if_greater([lower + upper, diag], no, dominant);
        strict_without_lower = strict_without_lower.smaller(V::if_greater([lower, no], yes, is_strict));
        strict_without_upper = strict_without_upper.smaller(V::if_greater([upper, no], yes, is_strict));
    }
    dominant.smaller(strict_without_lower.larger(strict_without_upper))
}
