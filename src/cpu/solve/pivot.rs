//! Partial pivoting for one system, with a second try on equilibrated rows.

use bytemuck::Zeroable;

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH, Rows, equilibrated, is_finite};
use super::check::Measures;
use super::lanes::Real;
use super::number::Number;
use crate::{Error, Result, Status};

/// The scratch to solve one system at a time.
pub(super) struct Pivoter<R, const M: usize, const X: usize> {
    upper_factor: Vec<Number<R, M>>,
    pub x: Vec<Number<R, X>>,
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

    fn eliminate_band<const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        row: Rows<R, M, X>,
    ) -> Result<(), Status> {
        let band = Band::<WIDTH> { n: self.x.len() };
        let (factor, _) = self.upper_factor.as_chunks_mut::<WIDTH>();
        band.eliminate::<R, M, X, HEIGHT>(row, |position, step| {
            (factor[position], self.x[band.unknown(position)]) = (step.entries, step.rhs);
        })?;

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

/// Zeros from the allocator, which cost no physical memory until a system needs pivoting.
fn untouched_zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}
