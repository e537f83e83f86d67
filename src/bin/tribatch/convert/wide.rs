//! The mean of 64-bit integers, such as timestamps. Their offset can be so large that `f64` would round away the
//! differences between them, so it is subtracted first.

use rayon::prelude::*;

use crate::npy::{Header, Number};

/// Channels that lie side by side are taken this many at a time, which bounds the memory for their sums.
const CHANNELS: usize = 1024;

/// Replaces the bits of the integers that `header` describes by their distances from each channel's mean.
pub fn demean(values: &mut [f64], header: &Header, axis: usize) {
    if values.is_empty() {
        return;
    }
    let (samples, stride, is_signed) =
        (header.shape[axis], header.strides()[axis], header.number == Number::I64);
    let integer = |value: f64| match is_signed {
        true => i128::from(value.to_bits().cast_signed()),
        false => i128::from(value.to_bits()),
    };
    values.par_chunks_mut(samples * stride).for_each_init(Vec::new, |sums, slab| {
        for first in (0..stride).step_by(CHANNELS) {
            sums.clear();
            sums.resize(CHANNELS.min(stride - first), 0i128);
            for row in slab.chunks(stride) {
                sums.iter_mut().zip(&row[first..]).for_each(|(sum, &value)| *sum += integer(value));
            }
            for row in slab.chunks_mut(stride) {
                for (sum, value) in sums.iter().zip(&mut row[first..]) {
                    // Exact until the conversion: an array has fewer than 2^60 samples.
                    *value = (integer(*value) * samples as i128 - sum) as f64 / samples as f64;
                }
            }
        }
    });
}
