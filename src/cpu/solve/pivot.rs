//! Partial pivoting for one system, with the operations of LAPACK's `gtsv`, so that it meets the same zero pivots.

use bytemuck::Zeroable;

use super::check::Measures;
use super::lanes::Real;
use super::number::{Number, Row};
use crate::{Error, Result, Status};

/// Gives row `i` of a system. An open system's corners are zero.
type Rows<'a, R, const M: usize, const X: usize> = &'a dyn Fn(usize) -> Row<R, M, X>;

/// Entries in a row of the upper factor, with its fill.
const OPEN_WIDTH: usize = 3;
const PERIODIC_WIDTH: usize = 5;

/// The scratch to solve one system at a time.
pub(super) struct Pivoter<R, const M: usize, const X: usize> {
    upper_factor: Vec<Number<R, M>>,
    x: Vec<Number<R, X>>,
    periodic: bool,
}

impl<R: Real, const M: usize, const X: usize> Pivoter<R, M, X> {
    pub fn new(n: usize, periodic: bool) -> Result<Self> {
        let width = if periodic { PERIODIC_WIDTH } else { OPEN_WIDTH };
        Ok(Self { upper_factor: untouched_zeros(n.saturating_mul(width))?, x: untouched_zeros(n)?, periodic })
    }

    pub fn scratch_bytes(&self) -> usize {
        size_of_val(&self.upper_factor[..]) + size_of_val(&self.x[..])
    }

    /// A finite answer, or why there is none.
    pub fn solve(&mut self, row: Rows<R, M, X>) -> Result<&[Number<R, X>], Status> {
        let n = self.x.len();
        let first = self.eliminate(row);
        let measures = first.map(|()| Measures::of(&self.x, row));
        if measures.is_ok_and(|measures| measures.residual_is_small::<X>(n)) {
            return Ok(&self.x);
        }
        if !(0..n).all(|i| is_finite(row(i))) {
            return Err(Status::NonFinite);
        }
        if first == Err(Status::Singular) {
            return Err(Status::Singular);
        }
        if let Err(status) = self.eliminate(&|i| equilibrated(row(i))) {
            // The first answer is still stable in norm, unless underflow ruled its elimination.
            let smallest_safe_norm = R::min_positive_value() / R::epsilon();
            if !measures.is_ok_and(|measures| measures.largest_weight >= smallest_safe_norm) {
                return Err(status);
            }
            self.eliminate(row)?;
        }
        Ok(&self.x)
    }

    fn eliminate(&mut self, row: Rows<R, M, X>) -> Result<(), Status> {
        match self.periodic {
            false => self.eliminate_band::<2, OPEN_WIDTH>(row),
            true => self.eliminate_band::<3, PERIODIC_WIDTH>(row),
        }
    }

    /// Eliminates down a band, in a window of the `HEIGHT` rows that reach the current column.
    fn eliminate_band<const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        row: Rows<R, M, X>,
    ) -> Result<(), Status> {
        let band = Band::<WIDTH> { n: self.x.len() };
        let (factor, _) = self.upper_factor.as_chunks_mut::<WIDTH>();
        let mut window: [_; HEIGHT] = std::array::from_fn(|position| band.row(position, row));
        for (position, factor_row) in factor.iter_mut().enumerate() {
            for other in 1..HEIGHT {
                if window[other].0[0].sum_of_parts() > window[0].0[0].sum_of_parts() {
                    window.swap(0, other);
                }
            }
            let (entries, rhs) = window[0];
            if !entries[0].is_finite() {
                return Err(Status::NonFinite);
            }
            if entries[0].sum_of_parts().is_zero() {
                return Err(Status::Singular);
            }
            (*factor_row, self.x[band.unknown(position)]) = (entries, rhs);
            for other in 1..HEIGHT {
                let (below, below_rhs) = window[other];
                let multiplier = below[0].true_quotient(entries[0]);
                let mut shifted = [multiplier.zeroed(); WIDTH];
                for column in 1..WIDTH {
                    shifted[column - 1] = below[column] - entries[column] * multiplier;
                }
                window[other - 1] = (shifted, below_rhs - rhs * multiplier);
            }
            window[HEIGHT - 1] = band.row(position + HEIGHT, row);
        }

        let mut later = [Number::all(R::zero()); WIDTH];
        for (position, entries) in factor.iter().enumerate().rev() {
            let x = &mut self.x[band.unknown(position)];
            let rest = (1..WIDTH).fold(*x, |rest, column| rest - later[column - 1] * entries[column]);
            *x = rest.true_quotient(entries[0]);
            if !x.is_finite() {
                return Err(Status::NonFinite);
            }
            later = std::array::from_fn(|column| if column == 0 { *x } else { later[column - 1] });
        }
        Ok(())
    }
}

/// An order of the unknowns that makes the matrix a band: their own for an open system, and
/// 0, n-1, 1, n-2, ... for a periodic one, which is then pentadiagonal.
#[derive(Clone, Copy)]
struct Band<const WIDTH: usize> {
    n: usize,
}

impl<const WIDTH: usize> Band<WIDTH> {
    #[inline(always)]
    fn unknown(self, position: usize) -> usize {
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

fn is_finite<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> bool {
    row.lower.is_finite() && row.diag.is_finite() && row.upper.is_finite() && row.rhs.is_finite()
}

/// The row times the power of two that brings its largest entry into [1, 2).
fn equilibrated<R: Real, const M: usize, const X: usize>(row: Row<R, M, X>) -> Row<R, M, X> {
    let largest = row.lower.largest_part().max(row.diag.largest_part()).max(row.upper.largest_part());
    let (mantissa, exponent, _) = largest.integer_decode();
    let shift = -(i64::from(exponent) + i64::from(mantissa.max(1).ilog2()));
    // In two steps, since the power that lifts a subnormal number is itself too large for the type.
    [shift / 2, shift - shift / 2].into_iter().fold(row, |Row { lower, diag, upper, rhs }, shift| {
        let power = R::of(f64::from_bits(((1023 + shift) as u64) << 52));
        let [lower, diag, upper] = [lower, diag, upper].map(|entry| entry.scaled(power));
        Row { lower, diag, upper, rhs: rhs.scaled(power) }
    })
}

/// Zeros from the allocator, which cost no physical memory until a system needs pivoting.
fn untouched_zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}
