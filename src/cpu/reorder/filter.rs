//! Subtracting means, scaling and convolving, on the way from one layout to another.

use num_traits::Float;

use super::block::{Place, Stage};
use super::convert::convert_run;
use super::copy::{Tile, Tiles, pitch};
use super::overflows::Overflows;
use super::read::read_block;
use super::transpose::move_block;
use crate::Element;
use crate::cpu::convert::convert;
use crate::reorder::{Axis, Gain, ReorderSpec};

/// Channels in a tile: enough to fill a cache line of an interleaved output.
const CHANNELS: usize = 32;
const TILE_ELEMENTS: usize = 1 << 14;
/// Outputs summed side by side, in several vector registers.
const STRIP: usize = 64;

/// What may change from run to run. Either slice is empty where its step is left out.
pub(super) struct Values<'a> {
    pub means: &'a [f64],
    pub weights: &'a [f64],
    pub overflows: Overflows<'a>,
}

#[derive(Default)]
struct Workspace<T> {
    window: Vec<T>,
    sums: Vec<T>,
    gathered: Stage,
    converted: Stage,
}

/// # Safety
/// `input` and `output` must be the origins of buffers that fit `spec`, which is not empty, and must not meet.
pub(super) unsafe fn filter<T: Element + Float>(
    spec: &ReorderSpec,
    values: &Values,
    input: Place,
    output: Place,
) {
    let (samples, channels, input, output) = match &spec.preprocessing {
        Some(steps) => (steps.samples, steps.channels.clone(), input, output),
        None => {
            let traversal = spec.conversion.traversal();
            let (input, output) =
                (input.offset(traversal.input_start), output.offset(traversal.output_start));
            let mut axes = traversal.axes;
            let longest = (0..axes.len()).max_by_key(|&axis| axes[axis].extent).unwrap_or(0);
            let samples = axes.remove(longest);
            axes.push(Axis::UNIT);
            (samples, axes, input, output)
        }
    };
    let weights: Vec<T> = values.weights.iter().map(|&weight| convert(weight)).collect();
    let (headroom, gain) = (spec.headroom(), spec.gain());
    let (lead, halo) = (weights.len() / 2, weights.len().saturating_sub(1));
    let (across, height) = (channels[0], channels[0].extent.min(CHANNELS));
    let width = (TILE_ELEMENTS / height).max(halo).next_multiple_of(STRIP).min(samples.extent);
    let tiles = Tiles::new([across, samples], [height, width], &channels[1..]);
    tiles.for_each(|work: &mut Workspace<T>, Tile { corner: [_, first], offsets, shape }| {
        let [rows, len] = shape;
        let (before, after) = (lead.min(first), (halo - lead).min(samples.extent - first - len));
        let (present, span) = (before + len + after, len.next_multiple_of(STRIP) + halo);
        work.window.clear();
        work.window.resize(rows * span, T::zero());
        work.sums.resize(len.next_multiple_of(STRIP), T::zero());
        let from =
            input.offset(offsets[0] - before as isize * samples.input).block(across.input, samples.input);
        let window = Place::of(&mut work.window[lead - before..]).block(span as isize, 1);
        // SAFETY: these samples are in the array, and each row of the window has room for them.
        unsafe { read_block(from, window, [rows, present], &mut work.gathered, Overflows::default()) };

        let staged = work.converted.block(output.element, rows, pitch(len, output.element.size()));
        for (row, window) in work.window.chunks_exact_mut(span).enumerate() {
            if let Some(&mean) = values.means.get((offsets[2] + row as isize * across.mean) as usize) {
                centre(&mut window[lead - before..][..present], mean, headroom);
            }
            if !weights.is_empty() {
                convolve(window, &weights, &mut work.sums);
            }
            let results = &mut if weights.is_empty() { window } else { &mut work.sums }[..len];
            // SAFETY: there are `len` results, and the stage has this row.
            unsafe {
                values.overflows.watch(Place::of(results), staged.row(row), len, || {
                    amplify(results, gain);
                    convert_run(Place::of(results), staged.row(row), len);
                })
            };
        }
        let to = output.offset(offsets[1]).block(across.output, samples.output);
        // SAFETY: the tile is part of the array, and no other tile has any of its outputs.
        unsafe {
            match rows == 1 || samples.output.abs() < across.output.abs() {
                true => move_block(staged, to, shape),
                false => move_block(staged.transposed(), to.transposed(), [len, rows]),
            }
        }
    });
}

/// Subtracts the mean in two parts, so that a large offset costs `f32` no accuracy.
fn centre<T: Element + Float>(samples: &mut [T], mean: f64, headroom: f64) {
    let (mean, headroom) = (mean * headroom, convert::<f64, T>(headroom));
    let high: T = convert(mean);
    let low: T = if high.is_finite() { convert(mean - convert::<T, f64>(high)) } else { T::zero() };
    for sample in samples {
        *sample = *sample * headroom - high - low;
    }
}

fn amplify<T: Element + Float>(results: &mut [T], gain: Gain) {
    for &part in &gain.0[if gain.is_one_step() { 2 } else { 0 }..] {
        let part: T = convert(part);
        results.iter_mut().for_each(|result| *result = *result * part);
    }
}

/// `sums[i]` becomes the sum of `weights[k] * window[i + k]`. Its length is a multiple of `STRIP`.
fn convolve<T: Float>(window: &[T], weights: &[T], sums: &mut [T]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (strip, sums) in sums.chunks_exact_mut(STRIP).enumerate() {
                let mut totals = [T::zero(); STRIP];
                for (&weight, samples) in weights.iter().zip(window[strip * STRIP..].windows(STRIP)) {
                    for lane in 0..STRIP {
                        totals[lane] = totals[lane] + weight * samples[lane];
                    }
                }
                sums.copy_from_slice(&totals);
            }
        },
    );
}
