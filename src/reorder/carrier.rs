//! The carrier that a signal is mixed down from.

use std::f64::consts::TAU;

use num_complex::Complex;

/// A whole cycle, in the units of a phase.
const CYCLE: f64 = (1u128 << 64) as f64;

/// The step in phase from one sample to the next. Phases are integers that wrap, so they never drift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Carrier(pub u64);

impl Carrier {
    pub fn new(cycles_per_sample: f64) -> Self {
        Self((cycles_per_sample.fract() * CYCLE).round() as i128 as u64)
    }

    /// What mixing multiplies sample `position` by: the carrier's conjugate there.
    pub fn turn(self, position: u64) -> Complex<f64> {
        Complex::cis(-TAU * (self.0.wrapping_mul(position).cast_signed() as f64 / CYCLE))
    }

    pub fn cycles_per_sample(self) -> f64 {
        self.0.cast_signed() as f64 / CYCLE
    }
}
