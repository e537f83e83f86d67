//! One matrix's pivoted LU factors, kept between solves.

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH, Window, equilibrated, equilibrating_powers};
use crate::cpu::solve::math::{Lanes, Number, Real, Rows};
use crate::error::try_vec;
use crate::{Result, Status};

pub struct StoredLu<R, const M: usize> {
    /// Rows of the band's width, each with the reciprocal of its pivot first.
    upper: Vec<Number<R, M>>,
    multipliers: Vec<Number<R, M>>,
    swaps: Vec<u8>,
    /// What each row was scaled by. Empty if rows were not equilibrated.
    powers: Vec<[R; 2]>,
    periodic: bool,
}

impl<R: Real, const M: usize> StoredLu<R, M> {
    /// Room for factors.
    pub fn new(n: usize, periodic: bool, equilibrates: bool) -> Result<Self> {
        let (width, zero) = (if periodic { PERIODIC_WIDTH } else { OPEN_WIDTH }, Number::all(R::zero()));
        Ok(Self {
            upper: try_vec(zero, n * width)?,
            multipliers: try_vec(zero, n * (width / 2))?,
            swaps: try_vec(0, n)?,
            powers: try_vec([R::one(); 2], if equilibrates { n } else { 0 })?,
            periodic,
        })
    }

    pub fn is_equilibrated(&self) -> bool {
        !self.powers.is_empty()
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.upper[..])
            + size_of_val(&self.multipliers[..])
            + self.swaps.len()
            + size_of_val(&self.powers[..])
    }

    pub fn factor<const X: usize>(&mut self, row: Rows<R, M, X>) -> Result<(), Status> {
        self.powers.iter_mut().enumerate().for_each(|(i, powers)| *powers = equilibrating_powers(row(i)));
        let scaled = |i| equilibrated(row(i));
        let row: Rows<R, M, X> = if self.is_equilibrated() { &scaled } else { row };
        match self.periodic {
            false => self.factor_band::<X, 2, OPEN_WIDTH>(row),
            true => self.factor_band::<X, 3, PERIODIC_WIDTH>(row),
        }
    }

    fn factor_band<const X: usize, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        row: Rows<R, M, X>,
    ) -> Result<(), Status> {
        let one = Number::<R, M>::all(R::zero()).unit();
        let band = Band::<WIDTH> { n: self.swaps.len() };
        let window: Window<R, M, X, HEIGHT, WIDTH> = band.first_window(R::zero(), row);
        band.eliminate(window, 0..band.n, row, |position, mut step| {
            step.has_pivot()?;
            step.entries[0] = one.true_quotient(step.entries[0]);
            self.upper[position * WIDTH..][..WIDTH].copy_from_slice(&step.entries);
            self.multipliers[position * (HEIGHT - 1)..][..HEIGHT - 1].copy_from_slice(&step.multipliers[1..]);
            self.swaps[position] = step.swaps();
            Ok(())
        })?;
        Ok(())
    }

    /// Turns the right-hand side in each lane of `x` into its answer.
    #[inline(always)]
    pub fn substitute<V: Lanes<Real = R>, const X: usize>(&self, x: &mut [Number<V, X>]) {
        for (x, &[first, second]) in x.iter_mut().zip(&self.powers) {
            *x = x.scaled(x.re().splat(first)).scaled(x.re().splat(second));
        }
        match self.periodic {
            false => self.substitute_band::<V, X, 2, OPEN_WIDTH>(x),
            true => self.substitute_band::<V, X, 3, PERIODIC_WIDTH>(x),
        }
    }

    #[inline(always)]
    fn substitute_band<V: Lanes<Real = R>, const X: usize, const HEIGHT: usize, const WIDTH: usize>(
        &self,
        x: &mut [Number<V, X>],
    ) {
        let (band, any, zero) = (Band::<WIDTH> { n: x.len() }, x[0].re(), x[0].zeroed());
        let mut window = [zero; HEIGHT];
        for position in 0..HEIGHT.min(band.n) {
            window[position] = x[band.unknown(position)];
        }
        for (position, (multipliers, swaps)) in
            self.multipliers.chunks_exact(HEIGHT - 1).zip(&self.swaps).enumerate()
        {
            for other in 1..HEIGHT {
                if swaps >> other & 1 == 1 {
                    window.swap(0, other);
                }
            }
            let pivot = window[0];
            x[band.unknown(position)] = pivot;
            for other in 1..HEIGHT {
                window[other - 1] = window[other] - pivot * multipliers[other - 1].splat(any);
            }
            window[HEIGHT - 1] =
                if position + HEIGHT < band.n { x[band.unknown(position + HEIGHT)] } else { zero };
        }

        let mut later = [zero; WIDTH];
        for (position, entries) in self.upper.as_chunks::<WIDTH>().0.iter().enumerate().rev() {
            let x = &mut x[band.unknown(position)];
            let mut rest = *x;
            for column in (1..WIDTH).rev() {
                later[column] = later[column - 1];
                rest = rest - later[column] * entries[column].splat(any);
            }
            later[0] = rest * entries[0].splat(any);
            *x = later[0];
        }
    }
}
