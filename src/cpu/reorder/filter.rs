//! Every preprocessing step but the sums for the means, on the way from one layout to another.

use num_complex::Complex;
use num_traits::Float;

use super::block::{Place, Stage};
use super::convert::convert_run;
use super::convolve::{Mixer, Polyphase, STRIP, join};
use super::copy::{Tile, Tiles, pitch};
use super::overflows::Overflows;
use super::transpose::move_block;
use super::window::{Signal, Window};
use crate::cpu::convert::convert;
use crate::reorder::{Axis, Gain, Preprocessing, ReorderSpec};
use crate::{Element, ElementType};

/// Channels in a tile: enough to fill a cache line of an interleaved output.
const CHANNELS: usize = 32;
const TILE_ELEMENTS: usize = 1 << 14;
/// A large decimation leaves a tile fewer channels, so that one strip of each spans no more samples than this.
const MOST_TILE_ELEMENTS: usize = 1 << 17;

/// What may change from run to run. A slice is empty where its step is left out.
pub(super) struct Values<'a> {
    pub means: &'a [f64],
    pub weights: &'a [f64],
    pub overflows: Overflows<'a>,
    /// That before this run, and room for that after it. The words hold reals of the arithmetic type.
    pub history: &'a [u64],
    pub next_history: &'a mut [u64],
}

#[derive(Default)]
struct Workspace<T> {
    window: Window<T>,
    by_phase: Vec<T>,
    sums: Vec<T>,
    turns: Vec<Complex<T>>,
    joined: Vec<[T; 2]>,
    converted: Stage,
}

/// # Safety
/// `input` and `output` must be the origins of buffers that fit `spec`, which has channels, and must not meet.
pub(super) unsafe fn filter<T: Element + Float>(
    spec: &ReorderSpec,
    values: Values,
    mut input: Place,
    mut output: Place,
) {
    let scaling;
    let steps = match &spec.preprocessing {
        Some(steps) => steps,
        None => {
            let traversal = spec.conversion.traversal();
            (input, output) = (input.offset(traversal.input_start), output.offset(traversal.output_start));
            scaling = Preprocessing::none(traversal.axes, spec.conversion.from);
            &scaling
        }
    };
    let &Preprocessing { parts, decimation, taps, .. } = steps;
    let channels: Vec<Axis> = steps.channels.iter().map(|axis| axis.with_input_in(parts)).collect();
    let signal = Signal::<T> {
        input: Place::new(input.address, input.element.real()),
        samples: steps.samples.with_input_in(parts),
        across: channels[0],
        parts,
        means: values.means,
        headroom: spec.headroom(),
        history: bytemuck::cast_slice(values.history),
        history_len: steps.history(),
    };
    // SAFETY: the caller's promise.
    unsafe { keep_history(&signal, &channels[1..], bytemuck::cast_slice_mut(values.next_history)) };
    if steps.outputs == 0 {
        return;
    }

    let (polyphase, mixer, gain) =
        (Polyphase::<T>::new(steps, values.weights), Mixer::new(steps), spec.gain());
    let (across, halo) = (signal.across, taps.saturating_sub(1));
    let strip = (steps.outputs.min(STRIP) - 1) * decimation + 1;
    let height = (MOST_TILE_ELEMENTS / strip).clamp(1, across.extent.min(CHANNELS));
    let width =
        (TILE_ELEMENTS / height).max(halo).div_ceil(decimation).next_multiple_of(STRIP).min(steps.outputs);
    // Tiles count samples rather than outputs, since those are the work to share out.
    let along = Axis { extent: steps.outputs * decimation, ..Axis::UNIT };
    let tiles = Tiles::new([across, along], [height, width * decimation], &channels[1..]);
    tiles.for_each(|work: &mut Workspace<T>, Tile { corner, offsets, shape }| {
        let (first, rows, len) = (corner[1] / decimation, shape[0], shape[1] / decimation);
        let origin = (steps.skip() + first * decimation) as isize - steps.lead() as isize;
        let needed = (len - 1) * decimation + 1 + halo;
        // SAFETY: the tile's channels are in the array.
        unsafe { work.window.fill(&signal, offsets, rows, origin, [needed, polyphase.span(len)]) };
        if let Some(mixer) = &mixer {
            mixer.turns(first, len, &mut work.turns);
        }

        let staged = work.converted.block(output.element, rows, pitch(len, output.element.size()));
        for (row, mut results) in work.window.channels(parts).enumerate() {
            if taps > 0 {
                polyphase.apply(results, len, &mut work.by_phase, &mut work.sums);
                results = &mut work.sums;
            }
            let results = if polyphase.sum_parts() == 2 {
                work.joined.resize(len, [T::zero(); 2]);
                join(results, &work.turns, &mut work.joined);
                work.joined.as_flattened_mut()
            } else {
                &mut results[..len]
            };
            // SAFETY: the stage has this row, of `len` outputs.
            unsafe { finish(results, len, gain, values.overflows, staged.row(row)) };
        }
        let stride = steps.samples.output;
        let to = output.offset(offsets[1] + first as isize * stride).block(across.output, stride);
        // SAFETY: the tile is part of the array, and no other tile has any of its outputs.
        unsafe {
            match rows == 1 || stride.abs() < across.output.abs() {
                true => move_block(staged, to, [rows, len]),
                false => move_block(staged.transposed(), to.transposed(), [len, rows]),
            }
        }
    });
}

/// Copies the last samples of the signal to `next`, which is laid out as its history is.
///
/// # Safety
/// The signal's input must be readable over its own axes and the `others`.
unsafe fn keep_history<T: Element + Float>(signal: &Signal<T>, others: &[Axis], next: &mut [T]) {
    let (len, parts) = (signal.history_len, signal.parts);
    if next.is_empty() {
        return;
    }
    let (next, origin) = (Place::of(next), signal.samples.extent as isize - len as isize);
    let sides = [signal.across, Axis { extent: len, ..Axis::UNIT }];
    let tiles = Tiles::new(sides, [signal.across.extent.min(CHANNELS), len], others);
    tiles.for_each(|window: &mut Window<T>, Tile { offsets, shape: [rows, _], .. }| {
        // SAFETY: the tile's channels are in the array.
        unsafe { window.fill(signal, offsets, rows, origin, [len; 2]) };
        for (row, samples) in window.channels(parts).enumerate() {
            let to = next.offset((signal.index(offsets, row) * len) as isize);
            // SAFETY: `next` has room for this channel, which no other tile has.
            unsafe { convert_run(Place::of(samples), to, parts * len) };
        }
    });
}

/// Multiplies `len` results by the gain and converts them. They are complex if there are twice as many reals.
///
/// # Safety
/// `to` must lead to `len` aligned elements that nothing else uses.
#[inline]
unsafe fn finish<T: Element + Float>(
    results: &mut [T],
    len: usize,
    gain: Gain,
    overflows: Overflows,
    to: Place,
) {
    let complex = if T::TYPE == ElementType::F32 { ElementType::C32 } else { ElementType::C64 };
    let element = if results.len() == len { T::TYPE } else { complex };
    let place = |results: &mut [T]| Place { element, ..Place::of(results) };
    let amplify = |results: &mut [T], part: T| results.iter_mut().for_each(|result| *result = *result * part);
    let [first, second, last] = gain.0.map(convert::<f64, T>);
    // SAFETY: the caller's promise.
    unsafe {
        overflows.watch(place(results), to, len, || {
            if !gain.is_one_step() {
                amplify(results, first);
                amplify(results, second);
            }
            if element == to.element {
                let outputs = std::slice::from_raw_parts_mut(to.address.cast::<T>(), results.len());
                outputs.iter_mut().zip(results).for_each(|(output, result)| *output = *result * last);
            } else {
                amplify(results, last);
                convert_run(place(results), to, len);
            }
        });
    }
}
