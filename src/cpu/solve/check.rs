//! The residual check. Each row's residual is divided by the row's weight, `|lower| + |diag| + |upper|`,
//! so that scaling a row hides nothing.
//!
//! A complex modulus is replaced by whichever bound on it makes the check stricter.

use num_traits::{One, Zero};

use super::lanes::{Lanes, Real};
use super::number::{Number, Row};

/// Sums are made in blocks of at least this many rows, to keep their rounding error far below the margin.
const BLOCK_ROWS: usize = 1024;

fn unit_roundoff<R: Real>() -> R {
    R::epsilon() / R::of(2.0)
}

/// What the check needs to know of an answer. NaN anywhere in the system or the answer reaches `residuals`.
#[derive(Clone, Copy)]
pub(super) struct Measures<V> {
    sums: Sums<V>,
    largest_residual: V,
    /// The largest real or imaginary part.
    pub largest_x: V,
    pub largest_weight: V,
    smallest_weight: V,
}

#[derive(Clone, Copy)]
struct Sums<V> {
    residuals: V,
    x: V,
    rhs: V,
}

impl<V: Lanes> Measures<V> {
    /// Measures `x` against the system whose rows `row` gives. An open system's corners must be zero.
    #[inline(always)]
    pub fn of<const M: usize, const X: usize>(
        x: &[Number<V, X>],
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Self {
        let (n, first, last) = (x.len(), &x[0], &x[x.len() - 1]);
        let (zero, one) = (x[0].re().splat(V::Real::zero()), x[0].re().splat(V::Real::one()));
        let nothing = Sums { residuals: zero, x: zero, rhs: zero };
        let mut all = Self {
            sums: nothing,
            largest_residual: zero,
            largest_x: zero,
            largest_weight: zero,
            smallest_weight: one,
        };
        let block_rows = if n <= BLOCK_ROWS * BLOCK_ROWS { BLOCK_ROWS } else { n.isqrt() };
        for start in (0..n).step_by(block_rows) {
            let mut block = nothing;
            for i in start..n.min(start + block_rows) {
                let Row { lower, diag, upper, rhs } = row(i);
                let (before, after) =
                    (x.get(i.wrapping_sub(1)).unwrap_or(last), x.get(i + 1).unwrap_or(first));
                let weight = lower.largest_part() + diag.largest_part() + upper.largest_part();
                let per_weight = one / weight;
                let residual = (rhs - x[i] * diag - *before * lower - *after * upper).sum_of_parts();
                let (residual, size) = (residual * per_weight, x[i].largest_part());
                block.residuals = block.residuals + residual;
                block.x = block.x + size;
                block.rhs = block.rhs + rhs.largest_part() * per_weight;
                all.largest_residual = all.largest_residual.larger(residual);
                all.largest_x = all.largest_x.larger(size);
                all.largest_weight = all.largest_weight.larger(weight);
                all.smallest_weight = all.smallest_weight.smaller(weight);
            }
            let Sums { residuals, x, rhs } = all.sums;
            all.sums = Sums { residuals: residuals + block.residuals, x: x + block.x, rhs: rhs + block.rhs };
        }
        all
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Measures<V::Real> {
        let Sums { residuals, x, rhs } = &self.sums;
        Measures {
            sums: Sums { residuals: residuals.lane(lane), x: x.lane(lane), rhs: rhs.lane(lane) },
            largest_residual: self.largest_residual.lane(lane),
            largest_x: self.largest_x.lane(lane),
            largest_weight: self.largest_weight.lane(lane),
            smallest_weight: self.smallest_weight.lane(lane),
        }
    }
}

impl<R: Real> Measures<R> {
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
        let allowed_sum = R::of(8.0) * (self.sums.x + n * tiny);
        self.largest_weight <= (tiny * R::of(X as f64)).recip()
            && allowed_sum.is_finite()
            && self.sums.residuals / eps + n * hidden <= allowed_sum
            && self.largest_residual / eps + hidden <= R::of(32.0) * (self.largest_x + tiny)
    }

    /// If this holds, the answer is finite.
    pub fn is_finite(&self) -> bool {
        self.sums.residuals.is_finite() && self.sums.x.is_finite()
    }

    /// Whether the answer is not so large, beside the right-hand side, as to betray a singular matrix.
    #[inline(always)]
    pub fn answer_is_modest<const X: usize>(&self) -> bool {
        R::of(8.0 * X as f64) * unit_roundoff::<R>() * self.sums.x <= self.sums.rhs
    }
}

/// Whether diagonal dominance proves an open, real matrix nonsingular: every row is dominant, and every chain
/// of rows that lean one way ends in a strictly dominant one.
pub(super) fn is_provably_nonsingular<R: Real>(rows: impl Iterator<Item = [R; 3]>) -> bool {
    let margin = R::one() + R::of(8.0) * unit_roundoff();
    let (mut strict_without_lower, mut strict_without_upper) = (true, true);
    for [lower, diag, upper] in rows {
        let (diag, others) = (diag.abs(), lower.abs() + upper.abs());
        if diag < others {
            return false;
        }
        let is_strict = diag > margin * others;
        strict_without_lower &= is_strict || !lower.is_zero();
        strict_without_upper &= is_strict || !upper.is_zero();
    }
    strict_without_lower || strict_without_upper
}
