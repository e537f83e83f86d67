//! Filtering, decimating and mixing one channel. Every sum takes its terms in the same order, so its bits do not depend on
//! where tiles or frames are cut.

use num_complex::Complex;
use num_traits::Float;

use super::block::Place;
use super::transpose::move_block;
use crate::Element;
use crate::cpu::convert::convert;
use crate::reorder::{Carrier, Preprocessing};

/// Outputs summed side by side, in several vector registers.
pub(super) const STRIP: usize = 64;

/// A filter that decimates, as one that does not for each phase of its input.
pub(super) struct Polyphase<T> {
    decimation: usize,
    parts: usize,
    weight_parts: usize,
    /// For each phase: the real parts of its weights, any imaginary parts, and those negated.
    phases: Vec<[Vec<T>; 3]>,
}

impl<T: Element + Float> Polyphase<T> {
    pub fn new(steps: &Preprocessing, weights: &[f64]) -> Self {
        let &Preprocessing { decimation, parts, weight_parts, taps, .. } = steps;
        let phase = |phase: usize| {
            [(0, 1.0), (1, 1.0), (1, -1.0)].map(|(part, sign)| {
                let weights = weights.chunks(weight_parts).skip(phase).step_by(decimation);
                weights.filter_map(|weight| Some(convert(sign * weight.get(part)?))).collect()
            })
        };
        Self { decimation, parts, weight_parts, phases: (0..decimation.min(taps)).map(phase).collect() }
    }

    pub fn sum_parts(&self) -> usize {
        self.parts.max(self.weight_parts)
    }

    /// How long each row of the window must be for `len` outputs.
    pub fn span(&self, len: usize) -> usize {
        if self.decimation == 1 {
            len.next_multiple_of(STRIP) + self.halo()
        } else {
            (len + self.halo() - 1) * self.decimation + self.phases.len()
        }
    }

    /// From a row of `window` for each part of the samples to a row of `sums` for each part of `len` outputs, in
    /// whole strips.
    #[inline]
    pub fn apply(&self, window: &mut [T], len: usize, by_phase: &mut Vec<T>, sums: &mut Vec<T>) {
        let width = len.next_multiple_of(STRIP);
        let (pitch, span) = (width + self.halo(), self.span(len));
        sums.resize(self.sum_parts() * width, T::zero());
        for part in 0..self.parts {
            let mut samples = &mut window[part * span..][..span];
            if self.decimation > 1 {
                by_phase.resize(self.phases.len() * pitch, T::zero());
                let from = Place::of(samples).block(1, self.decimation as isize);
                let to = Place::of(by_phase).block(pitch as isize, 1);
                // SAFETY: the row has so many samples of every phase, and `by_phase` has room for them.
                unsafe { move_block(from, to, [self.phases.len(), len + self.halo()]) };
                samples = by_phase;
            }
            for (phase, weights) in self.phases.iter().enumerate() {
                for weight_part in 0..self.weight_parts {
                    let sums = &mut sums[(part ^ weight_part) * width..][..width];
                    let is_first = phase == 0 && (part == 0 || self.weight_parts == 1);
                    accumulate(
                        &samples[phase * pitch..],
                        &weights[weight_part + (part & weight_part)],
                        is_first,
                        sums,
                    );
                }
            }
        }
    }

    /// The most samples of one phase that an output needs beyond its first.
    fn halo(&self) -> usize {
        self.phases.first().map_or(0, |[weights, ..]| weights.len() - 1)
    }
}

/// Adds `weights[k] * window[i + k]` to `sums[i]`, or to zero if these are its first terms. The sums are whole strips.
fn accumulate<T: Float>(window: &[T], weights: &[T], is_first: bool, sums: &mut [T]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (strip, sums) in sums.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
                let mut totals = if is_first { [T::zero(); STRIP] } else { *sums };
                for (&weight, samples) in weights.iter().zip(window[strip * STRIP..].windows(STRIP)) {
                    for lane in 0..STRIP {
                        totals[lane] = totals[lane] + weight * samples[lane];
                    }
                }
                *sums = totals;
            }
        },
    );
}

/// What mixing multiplies each output by. A sine for each would cost more than most filters, so it is the turn at the
/// last multiple of `STRIP` outputs times that over the rest.
pub(super) struct Mixer {
    carrier: Carrier,
    /// The outputs of the signal that came before this run.
    before: u64,
    within_strip: [Complex<f64>; STRIP],
}

impl Mixer {
    pub fn new(steps: &Preprocessing) -> Option<Self> {
        let decimation = steps.decimation as u64;
        let carrier = Carrier(steps.carrier?.0.wrapping_mul(decimation));
        let within_strip = std::array::from_fn(|output| carrier.turn(output as u64));
        Some(Self { carrier, before: steps.position.div_ceil(decimation), within_strip })
    }

    /// Those of `len` outputs of this run, from `first` on.
    pub fn turns<T: Element>(&self, first: usize, len: usize, turns: &mut Vec<Complex<T>>) {
        let first = self.before + first as u64;
        let skipped = first % STRIP as u64;
        let strips = (first - skipped..).step_by(STRIP).map(|start| self.carrier.turn(start));
        let all = strips.flat_map(|start| self.within_strip.iter().map(move |rest| start * rest));
        turns.clear();
        turns.extend(
            all.skip(skipped as usize).take(len).map(|turn| Complex::new(convert(turn.re), convert(turn.im))),
        );
    }
}

/// Makes complex numbers of a row of real parts and one of imaginary parts, and multiplies them by any `turns`.
pub(super) fn join<T: Float>(rows: &[T], turns: &[Complex<T>], joined: &mut [[T; 2]]) {
    let (re, im) = rows.split_at(rows.len() / 2);
    for ((joined, &re), &im) in joined.iter_mut().zip(re).zip(im) {
        *joined = [re, im];
    }
    for (joined, turn) in joined.iter_mut().zip(turns) {
        let product = Complex::new(joined[0], joined[1]) * turn;
        *joined = [product.re, product.im];
    }
}
