//! The samples that a tile of outputs depends on, less their means.

use num_traits::Float;

use super::block::{Place, Stage};
use super::overflows::Overflows;
use super::read::read_block;
use crate::Element;
use crate::cpu::convert::convert;
use crate::reorder::Axis;

/// One array's frame, with the history that comes before it. Zeros surround both.
pub(super) struct Signal<'a, T> {
    /// Of reals, in which the axes' input strides are too.
    pub input: Place,
    pub samples: Axis,
    pub across: Axis,
    pub parts: usize,
    /// For each part of each channel, or none.
    pub means: &'a [f64],
    pub headroom: f64,
    /// `history_len` samples for each part of each channel.
    pub history: &'a [T],
    pub history_len: usize,
}

/// A row of samples for each part of each channel of a tile.
#[derive(Default)]
pub(super) struct Window<T> {
    values: Vec<T>,
    /// The reals from one row to the next.
    span: usize,
    gathered: Stage,
}

impl<T: Element + Float> Window<T> {
    /// Takes `len` samples from `origin` on, for `channels` channels at these `offsets`. Zeros fill each row up to `span`.
    ///
    /// # Safety
    /// The signal's input must be readable over those channels.
    pub unsafe fn fill(
        &mut self,
        signal: &Signal<T>,
        offsets: [isize; 3],
        channels: usize,
        origin: isize,
        [len, span]: [usize; 2],
    ) {
        let &Signal { input, samples, across, parts, history_len, .. } = signal;
        let column = |sample: isize| (sample - origin).clamp(0, len as isize) as usize;
        let (oldest, begin, end) =
            (column(-(history_len as isize)), column(0), column(samples.extent as isize));
        self.span = span;
        self.values.clear();
        self.values.resize(channels * parts * span, T::zero());
        for part in (0..parts).filter(|_| begin < end) {
            let first = offsets[0] + (origin + begin as isize) * samples.input + part as isize;
            let from = input.offset(first).block(across.input, samples.input);
            let to = Place::of(&mut self.values[part * span + begin..]).block((parts * span) as isize, 1);
            // SAFETY: these samples are in the array, and each row of the window has room for them.
            unsafe {
                read_block(from, to, [channels, end - begin], &mut self.gathered, Overflows::default())
            };
        }
        for (channel, part) in (0..channels).flat_map(|channel| (0..parts).map(move |part| (channel, part))) {
            let (values, index) =
                (&mut self.values[(channel * parts + part) * span..], signal.index(offsets, channel) + part);
            if let Some(&mean) = signal.means.get(index) {
                centre(&mut values[begin..end], mean, signal.headroom);
            }
            if oldest < begin {
                let first = ((index + 1) * history_len).wrapping_add_signed(origin + oldest as isize);
                values[oldest..begin].copy_from_slice(&signal.history[first..][..begin - oldest]);
            }
        }
    }

    /// The rows of each channel's parts, one after another.
    pub fn channels(&mut self, parts: usize) -> impl Iterator<Item = &mut [T]> {
        self.values.chunks_exact_mut(parts * self.span)
    }
}

impl<T> Signal<'_, T> {
    /// Where the first part of a tile's channel is among the means.
    pub fn index(&self, offsets: [isize; 3], channel: usize) -> usize {
        (offsets[2] + channel as isize * self.across.mean) as usize * self.parts
    }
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
