//! Each channel's mean, summed in `f64` in an order that does not depend on the threads.

use rayon::prelude::*;

use super::block::{Place, Stage};
use super::copy::ELEMENTS_PER_TASK;
use super::overflows::Overflows;
use super::read::read_block;
use crate::Result;
use crate::error::try_vec;
use crate::reorder::{Axis, Preprocessing};

/// Channels summed together, since they may share cache lines.
const CHANNELS: usize = 16;
/// Samples converted at a time.
const SAMPLES: usize = 512;
const LANES: usize = 16;
/// Groups of channels whose partial sums are kept at a time, since those of all could outweigh short channels.
const GROUPS_AT_ONCE: usize = 1 << 13;
/// No sum of samples that were multiplied by this can overflow.
const SHRINK: f64 = 1.0 / (1u128 << 64) as f64;

/// A sum, and the same times `SHRINK` in case it overflows. That alone would lose tiny samples.
#[derive(Clone, Copy, Default)]
struct Total {
    plain: f64,
    shrunk: f64,
}

impl Total {
    fn of(values: &[f64]) -> Self {
        let plain = sum(values, 1.0);
        Self { plain, shrunk: if plain.is_finite() { plain * SHRINK } else { sum(values, SHRINK) } }
    }

    fn plus(self, other: Self) -> Self {
        Self { plain: self.plain + other.plain, shrunk: self.shrunk + other.shrunk }
    }

    fn mean(self, count: f64) -> f64 {
        match (self.plain.is_finite(), self.shrunk.is_finite()) {
            (true, _) => self.plain / count,
            (false, true) => (self.shrunk / count / SHRINK).clamp(f64::MIN, f64::MAX),
            (false, false) => self.shrunk,
        }
    }
}

/// # Safety
/// `input` must be the origin of a readable array with the axes of `steps`, and not empty.
pub(super) unsafe fn find(steps: &Preprocessing, input: Place, means: &mut [f64]) -> Result<()> {
    let (samples, channels) = (steps.samples, steps.channels_in_input_order());
    let (across, others) = (channels[0], &channels[1..]);
    let (groups, segments) = (across.extent.div_ceil(CHANNELS), samples.extent.div_ceil(ELEMENTS_PER_TASK));
    let height = across.extent.min(CHANNELS);
    // The first channel of a group, as input and mean offsets, and how many it has.
    let group = |index: usize| {
        let ([input, _, mean], first) = (Axis::locate(others, index / groups), index % groups * CHANNELS);
        let rows = CHANNELS.min(across.extent - first);
        (input + first as isize * across.input, mean + first as isize * across.mean, rows)
    };

    let add_segment = |(values, stage): &mut (Vec<f64>, Stage), index: usize, sums: &mut [Total]| {
        let ((offset, _, rows), start) = (group(index / segments), index % segments * ELEMENTS_PER_TASK);
        for first in (start..samples.extent.min(start + ELEMENTS_PER_TASK)).step_by(SAMPLES) {
            let len = SAMPLES.min(samples.extent - first);
            let from =
                input.offset(offset + first as isize * samples.input).block(across.input, samples.input);
            let to = Place::of(values).block(len as isize, 1);
            // SAFETY: these samples are in the array, and `values` has room for them.
            unsafe { read_block(from, to, [rows, len], stage, Overflows::default()) };
            for (total, row) in sums[..rows].iter_mut().zip(values.chunks(len)) {
                *total = total.plus(Total::of(row));
            }
        }
    };

    let (all_groups, per_task) =
        (Axis::count(others) * groups, (ELEMENTS_PER_TASK / (height * samples.extent)).max(1));
    for first_group in (0..all_groups).step_by(GROUPS_AT_ONCE) {
        let count = GROUPS_AT_ONCE.min(all_groups - first_group);
        let mut partial = try_vec(Total::default(), (count * height).saturating_mul(segments))?;
        partial.par_chunks_mut(height).enumerate().with_min_len(per_task).for_each_init(
            || (vec![0.0; height * SAMPLES], Stage::default()),
            |buffers, (index, sums)| add_segment(buffers, first_group * segments + index, sums),
        );
        for (index, sums) in (first_group..).zip(partial.chunks(segments * height)) {
            let (_, first, rows) = group(index);
            for row in 0..rows {
                let total = sums[row..].iter().copied().step_by(height).fold(Total::default(), Total::plus);
                means[(first + row as isize * across.mean) as usize] = total.mean(samples.extent as f64);
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn sum(values: &[f64], factor: f64) -> f64 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut totals = [0.0; LANES];
    for group in whole {
        for lane in 0..LANES {
            totals[lane] += group[lane] * factor;
        }
    }
    totals.into_iter().chain(rest.iter().map(|value| value * factor)).sum()
}
