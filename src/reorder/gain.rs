//! Keeping preprocessing within the range of its arithmetic.
//!
//! Samples are halved before the mean is subtracted, and the taps are shrunk until no sum of them can grow a
//! sample. The scale comes last, together with the powers of two that undo both. Nothing before it can overflow, so
//! an infinite result from a finite sum is one that the output's type cannot hold.

use libm::{frexp, scalbn};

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

/// The taps in reverse and divided by `2^exponent`, so that their magnitudes sum to less than a half; and that exponent.
pub(super) fn shrunk_weights(taps: &[f64]) -> (Vec<f64>, i32) {
    let largest = frexp(taps.iter().fold(0.0, |largest, tap| tap.abs().max(largest))).1;
    let exponent = largest + frexp(taps.iter().map(|tap| scalbn(tap.abs(), -largest)).sum()).1 + 1;
    (taps.iter().rev().map(|&tap| scalbn(tap, -exponent)).collect(), exponent)
}
