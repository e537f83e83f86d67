//! Keeping preprocessing within the range of its arithmetic.
//!
//! Samples are halved before the mean is subtracted, and the taps are shrunk until no sum of them can grow a
//! sample. The scale comes last, together with the powers of two that undo both. Nothing before it can overflow, so
//! an infinite result from a finite sum is one that the output's type cannot hold.

use libm::{frexp, scalbn};
use num_complex::Complex;

use super::Preprocessing;
use crate::ElementType;

/// The last step's factor, in three parts that the arithmetic can hold. A value is multiplied by each in turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Gain(pub [f64; 3]);

impl Gain {
    /// `scale * 2^exponent`. The first two parts are powers of two, and 1 unless the third cannot hold it all.
    pub fn new(scale: f64, exponent: i32, arithmetic: ElementType) -> Self {
        // Three such steps take any value from one end of the range past the other.
        let most = if arithmetic == ElementType::F32 { f32::MAX_EXP } else { f64::MAX_EXP } - 3;
        let (fraction, own) = frexp(scale);
        let mut rest = own + exponent;
        let [last, second, first] = [fraction, 1.0, 1.0].map(|part| {
            let step = rest.clamp(-most, most);
            rest -= step;
            scalbn(part, step)
        });
        Self([first, second, last])
    }

    pub fn is_one_step(self) -> bool {
        self.0[1] == 1.0
    }
}

/// The parts of the taps in reverse, divided by `2^exponent` so that their magnitudes sum to less than a half; and that
/// exponent.
///
/// Mixing each sample is the same as mixing each weight by its distance from the output and then each output, so the
/// weights take their share of it here.
pub(super) fn shrunk_weights(taps: &[Complex<f64>], steps: &Preprocessing) -> (Vec<f64>, i32) {
    let parts: &[f64] = bytemuck::cast_slice(taps);
    let largest = frexp(parts.iter().fold(0.0, |largest, part| part.abs().max(largest))).1;
    let total = frexp(parts.iter().map(|part| scalbn(part.abs(), -largest)).sum()).1;
    // Turning a weight can add to the magnitudes of its parts.
    let exponent = largest + total + 1 + i32::from(steps.carrier.is_some());
    let weight = |(index, tap): (usize, &Complex<f64>)| {
        let shrunk = Complex::new(scalbn(tap.re, -exponent), scalbn(tap.im, -exponent));
        let distance = (index as u64).wrapping_sub(steps.lead() as u64);
        let mixed = steps.carrier.map_or(shrunk, |carrier| shrunk * carrier.turn(distance));
        [mixed.re, mixed.im].into_iter().take(steps.weight_parts)
    };
    (taps.iter().rev().enumerate().flat_map(weight).collect(), exponent)
}
