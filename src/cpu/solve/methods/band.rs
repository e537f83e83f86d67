//! Systems as band matrices, and their elimination with the operations of LAPACK's `gtsv`, which meets the same
//! zero pivots. Rows trade places without a branch, so each lane pivots in its own way.

use std::convert::Infallible;
use std::ops::Range;

use num_traits::Zero;

use crate::Status;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::math::{Lanes, Number, Real, Row, Tile};

/// The `HEIGHT` rows that reach the current column, from that column on, with their right-hand sides.
pub type Window<V, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize> =
    [([Number<V, M>; WIDTH], Number<V, X>); HEIGHT];

/// Entries in a row of the upper factor, with its fill.
pub const OPEN_WIDTH: usize = 3;
pub const PERIODIC_WIDTH: usize = 5;

/// An order of the unknowns that makes the matrix a band: their own for an open system, and
/// 0, n-1, 1, n-2, ... for a periodic one, which is then pentadiagonal.
#[derive(Clone, Copy)]
pub struct Band<const WIDTH: usize> {
    pub n: usize,
}

/// The elimination of one column. Rows are counted from the top of the window.
pub struct Step<V, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize> {
    /// Of the pivot row.
    pub entries: [Number<V, M>; WIDTH],
    pub rhs: Number<V, X>,
    /// The first is unused.
    pub multipliers: [Number<V, M>; HEIGHT],
    /// The size of each row's first entry, and that of the top row as it came to meet it.
    contests: [[V; 2]; HEIGHT],
}

impl<R: Real, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize>
    Step<R, M, X, HEIGHT, WIDTH>
{
    /// A bit for each row that traded places with the top one.
    pub fn swaps(&self) -> u8 {
        self.contests.iter().enumerate().map(|(row, [own, top])| u8::from(own > top) << row).sum()
    }

    #[inline(always)]
    pub fn has_pivot(&self) -> Result<(), Status> {
        let pivot = self.entries[0];
        if pivot.is_finite() && pivot.sum_of_parts() > R::zero() {
            return Ok(());
        }
        Err(if pivot.is_finite() { Status::Singular } else { Status::NonFinite })
    }
}

impl<const WIDTH: usize> Band<WIDTH> {
    /// Solves the system in each lane. One that has a zero pivot gets an answer that is not finite.
    /// `upper_factor` is scratch for `WIDTH` numbers a row.
    #[inline(always)]
    pub fn solve<V: Lanes, const M: usize, const X: usize, const HEIGHT: usize>(
        self,
        rows: Tile<V, M, X>,
        upper_factor: &mut [Number<V, M>],
        x: &mut [Number<V, X>],
        ahead: &mut Lookahead,
    ) {
        let (rows, ahead) = (rows.first(self.n), [(); 3].map(|()| ahead.take(self.n)));
        let upper_factor = &mut upper_factor.as_chunks_mut::<WIDTH>().0[..self.n];
        let window: Window<V, M, X, HEIGHT, WIDTH> = self.first_window(x[0].re(), |i| rows.row(i));
        let Ok(_) = self.eliminate(
            window,
            0..self.n,
            #[inline(always)]
            |i| rows.row(i),
            #[inline(always)]
            |position, step| {
                ahead.iter().for_each(|ahead| ahead.fetch(position));
                (upper_factor[position], x[self.unknown(position)]) = (step.entries, step.rhs);
                Ok::<_, Infallible>(())
            },
        );
        let mut later = [x[0].zeroed(); WIDTH];
        for (position, entries) in upper_factor.iter().enumerate().rev() {
            let x = &mut x[self.unknown(position)];
            *x = substitute(entries, *x, &mut later);
        }
    }

    /// `any` only proves that the processor has the instructions.
    #[inline(always)]
    pub fn first_window<V: Lanes, const M: usize, const X: usize, const HEIGHT: usize>(
        self,
        any: V,
        row: impl Fn(usize) -> Row<V, M, X>,
    ) -> Window<V, M, X, HEIGHT, WIDTH> {
        std::array::from_fn(|position| self.row(any, position, &row))
    }

    /// Moves the window down over `positions`, until `keep` refuses a step.
    #[inline(always)]
    pub fn eliminate<V: Lanes, const M: usize, const X: usize, const HEIGHT: usize, E>(
        self,
        mut window: Window<V, M, X, HEIGHT, WIDTH>,
        positions: Range<usize>,
        row: impl Fn(usize) -> Row<V, M, X>,
        mut keep: impl FnMut(usize, Step<V, M, X, HEIGHT, WIDTH>) -> Result<(), E>,
    ) -> Result<Window<V, M, X, HEIGHT, WIDTH>, E> {
        let zero = window[0].0[0].zeroed();
        for position in positions {
            let (mut contests, mut multipliers) = ([[zero.re(); 2]; HEIGHT], [zero; HEIGHT]);
            let (mut entries, mut rhs) = window[0];
            for other in 1..HEIGHT {
                let (below, below_rhs) = &mut window[other];
                contests[other] = [below[0].sum_of_parts(), entries[0].sum_of_parts()];
                for column in 0..WIDTH {
                    entries[column].swap_if_greater(&mut below[column], contests[other]);
                }
                rhs.swap_if_greater(below_rhs, contests[other]);
            }
            for other in 1..HEIGHT {
                let (below, below_rhs) = window[other];
                let multiplier = below[0].true_quotient(entries[0]);
                let mut shifted = [zero; WIDTH];
                for column in 1..WIDTH {
                    shifted[column - 1] = below[column] - entries[column] * multiplier;
                }
                (window[other - 1], multipliers[other]) =
                    ((shifted, below_rhs - rhs * multiplier), multiplier);
            }
            keep(position, Step { entries, rhs, multipliers, contests })?;
            window[HEIGHT - 1] = self.row(zero.re(), position + HEIGHT, &row);
        }
        Ok(window)
    }

    #[inline(always)]
    pub fn unknown(self, position: usize) -> usize {
        match (WIDTH, position % 2) {
            (OPEN_WIDTH, _) => position,
            (_, 0) => position / 2,
            _ => self.n - 1 - position / 2,
        }
    }

    #[inline(always)]
    pub fn position(self, unknown: usize) -> usize {
        if WIDTH == OPEN_WIDTH { unknown } else { (2 * unknown).min(2 * (self.n - unknown) - 1) }
    }

    /// The positions of the unknowns that row `i` multiplies. An open system's corners are given its own.
    #[inline(always)]
    pub fn positions_in_row(self, i: usize) -> [usize; 3] {
        let last = self.n - 1;
        if WIDTH == OPEN_WIDTH {
            return [i.saturating_sub(1), i, last.min(i + 1)];
        }
        let (before, after) = (if i == 0 { last } else { i - 1 }, if i == last { 0 } else { i + 1 });
        [self.position(before), self.position(i), self.position(after)]
    }

    /// The row at `position`, from the first column that the band gives it. Rows past the end are zero.
    #[inline(always)]
    fn row<V: Lanes, const M: usize, const X: usize>(
        self,
        any: V,
        position: usize,
        row: &impl Fn(usize) -> Row<V, M, X>,
    ) -> ([Number<V, M>; WIDTH], Number<V, X>) {
        let zero = any.splat(V::Real::zero());
        let mut entries = [Number([zero; M]); WIDTH];
        if position >= self.n {
            return (entries, Number([zero; X]));
        }
        let i = self.unknown(position);
        let Row { lower, diag, upper, rhs, .. } = row(i);
        if WIDTH == PERIODIC_WIDTH {
            let ([before, own, after], first) =
                (self.positions_in_row(i), position.saturating_sub(WIDTH / 2));
            [entries[before - first], entries[own - first], entries[after - first]] = [lower, diag, upper];
        } else if position == 0 {
            [entries[0], entries[1]] = [diag, upper];
        } else {
            [entries[0], entries[1], entries[2]] = [lower, diag, upper];
        }
        (entries, rhs)
    }
}

/// The unknown of a row of the upper factor. It joins `later`, the unknowns that follow, at their head.
#[inline(always)]
pub fn substitute<V: Lanes, const M: usize, const X: usize, const WIDTH: usize>(
    entries: &[Number<V, M>; WIDTH],
    mut rest: Number<V, X>,
    later: &mut [Number<V, X>; WIDTH],
) -> Number<V, X> {
    for column in 1..WIDTH {
        rest = rest - later[column - 1] * entries[column];
    }
    for column in (1..WIDTH).rev() {
        later[column] = later[column - 1];
    }
    later[0] = rest.true_quotient(entries[0]);
    later[0]
}

pub fn is_finite<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    row.lower.is_finite() && row.diag.is_finite() && row.upper.is_finite() && row.rhs.is_finite()
}

/// Those that bring the row's largest entry into [1, 2).
pub fn equilibrating_powers<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> [R; 2] {
    powers_to_unit(row.lower.largest_part().max(row.diag.largest_part()).max(row.upper.largest_part()))
}

/// Two powers of two whose product brings a number into [1, 2). One would not do, since the power that lifts a subnormal
/// number is itself too large for the type.
pub fn powers_to_unit<R: Real>(largest: R) -> [R; 2] {
    let (mantissa, exponent, _) = largest.integer_decode();
    let shift = -(i64::from(exponent) + i64::from(mantissa.max(1).ilog2()));
    [shift / 2, shift - shift / 2].map(|shift| R::of(f64::from_bits(((1023 + shift) as u64) << 52)))
}

pub fn equilibrated<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> Row<R, M, X> {
    equilibrating_powers(row).into_iter().fold(row, |Row { lower, diag, upper, rhs, .. }, power| {
        let [lower, diag, upper] = [lower, diag, upper].map(|entry| entry.scaled(power));
        Row::new(lower, diag, upper, rhs.scaled(power))
    })
}
