//! One system as a band matrix, and its elimination with the operations of LAPACK's `gtsv`, which meets the same
//! zero pivots.

use super::lanes::Real;
use super::number::{Number, Row};
use crate::Status;

/// Gives row `i` of a system. An open system's corners are zero.
pub(super) type Rows<'a, R, const M: usize, const X: usize> = &'a dyn Fn(usize) -> Row<R, M, X>;

/// Entries in a row of the upper factor, with its fill.
pub(super) const OPEN_WIDTH: usize = 3;
pub(super) const PERIODIC_WIDTH: usize = 5;

/// An order of the unknowns that makes the matrix a band: their own for an open system, and
/// 0, n-1, 1, n-2, ... for a periodic one, which is then pentadiagonal.
#[derive(Clone, Copy)]
pub(super) struct Band<const WIDTH: usize> {
    pub n: usize,
}

/// The elimination of one column. Rows are counted from the top of the window.
pub(super) struct Step<R, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize> {
    /// Of the pivot row.
    pub entries: [Number<R, M>; WIDTH],
    pub rhs: Number<R, X>,
    /// The first is unused.
    pub multipliers: [Number<R, M>; HEIGHT],
    /// A bit for each row that traded places with the top one.
    pub swaps: u8,
}

impl<const WIDTH: usize> Band<WIDTH> {
    /// Eliminates down the band, in a window of the `HEIGHT` rows that reach the current column.
    #[inline(always)]
    pub fn eliminate<R: Real, const M: usize, const X: usize, const HEIGHT: usize>(
        self,
        row: Rows<R, M, X>,
        mut keep: impl FnMut(usize, Step<R, M, X, HEIGHT, WIDTH>),
    ) -> Result<(), Status> {
        let mut window: [_; HEIGHT] = std::array::from_fn(|position| self.row(position, row));
        for position in 0..self.n {
            let mut swaps = 0;
            for other in 1..HEIGHT {
                if window[other].0[0].sum_of_parts() > window[0].0[0].sum_of_parts() {
                    window.swap(0, other);
                    swaps |= 1 << other;
                }
            }
            let (entries, rhs) = window[0];
            if !entries[0].is_finite() {
                return Err(Status::NonFinite);
            }
            if entries[0].sum_of_parts().is_zero() {
                return Err(Status::Singular);
            }
            let mut multipliers = [entries[0].zeroed(); HEIGHT];
            for other in 1..HEIGHT {
                let (below, below_rhs) = window[other];
                let multiplier = below[0].true_quotient(entries[0]);
                let mut shifted = [multiplier.zeroed(); WIDTH];
                for column in 1..WIDTH {
                    shifted[column - 1] = below[column] - entries[column] * multiplier;
                }
                (window[other - 1], multipliers[other]) =
                    ((shifted, below_rhs - rhs * multiplier), multiplier);
            }
            keep(position, Step { entries, rhs, multipliers, swaps });
            window[HEIGHT - 1] = self.row(position + HEIGHT, row);
        }
        Ok(())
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
    fn periodic_position(self, unknown: usize) -> usize {
        (2 * unknown).min(2 * (self.n - unknown) - 1)
    }

    /// The row at `position`, from the first column that the band gives it. Rows past the end are zero.
    #[inline(always)]
    fn row<R: Real, const M: usize, const X: usize>(
        self,
        position: usize,
        row: Rows<R, M, X>,
    ) -> ([Number<R, M>; WIDTH], Number<R, X>) {
        let mut entries = [Number::all(R::zero()); WIDTH];
        if position >= self.n {
            return (entries, Number::all(R::zero()));
        }
        let i = self.unknown(position);
        let Row { lower, diag, upper, rhs } = row(i);
        if WIDTH == PERIODIC_WIDTH {
            let (before, after) =
                (if i == 0 { self.n - 1 } else { i - 1 }, if i == self.n - 1 { 0 } else { i + 1 });
            for (unknown, entry) in [(before, lower), (i, diag), (after, upper)] {
                entries[self.periodic_position(unknown) - position.saturating_sub(WIDTH / 2)] = entry;
            }
        } else if position == 0 {
            [entries[0], entries[1]] = [diag, upper];
        } else {
            [entries[0], entries[1], entries[2]] = [lower, diag, upper];
        }
        (entries, rhs)
    }
}

pub(super) fn is_finite<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    row.lower.is_finite() && row.diag.is_finite() && row.upper.is_finite() && row.rhs.is_finite()
}

/// Two powers of two whose product brings the row's largest entry into [1, 2). One would not do, since the power
/// that lifts a subnormal number is itself too large for the type.
pub(super) fn equilibrating_powers<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> [R; 2] {
    let largest = row.lower.largest_part().max(row.diag.largest_part()).max(row.upper.largest_part());
    let (mantissa, exponent, _) = largest.integer_decode();
    let shift = -(i64::from(exponent) + i64::from(mantissa.max(1).ilog2()));
    [shift / 2, shift - shift / 2].map(|shift| R::of(f64::from_bits(((1023 + shift) as u64) << 52)))
}

pub(super) fn equilibrated<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> Row<R, M, X> {
    equilibrating_powers(row).into_iter().fold(row, |Row { lower, diag, upper, rhs }, power| {
        let [lower, diag, upper] = [lower, diag, upper].map(|entry| entry.scaled(power));
        Row { lower, diag, upper, rhs: rhs.scaled(power) }
    })
}
