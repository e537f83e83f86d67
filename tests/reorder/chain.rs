//! Any chain of preprocessing steps, frame by frame, and the plain sums that it should give.

use std::f64::consts::TAU;
use std::ops::Range;

use rand::Rng;
use rand::rngs::SmallRng;
use tribatch::ElementType::{self, *};
use tribatch::num_complex::Complex64;
use tribatch::{Device, Layout, Reorder, ReorderPlan, View, ViewMut};

use crate::model::{Host, assert_padding_untouched, positions, precision, seeded};

/// The samples of each channel.
pub type Signal = Vec<Vec<Complex64>>;
/// The layout of so many samples of so many channels.
pub type Arrangement = fn(usize, usize) -> Layout;

pub const PLANAR: Arrangement = Layout::strided;
pub const INTERLEAVED: Arrangement = Layout::interleaved;
/// Its rows start anywhere in a vector, and it is never packed.
pub const PADDED: Arrangement = |n, channels| Layout::padded(n, channels, n + 3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mean {
    Kept,
    Frame,
    Given,
    Running(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Chain {
    pub channels: usize,
    /// The longest frame.
    pub n: usize,
    pub arrangements: [Arrangement; 2],
    pub from: ElementType,
    pub to: ElementType,
    pub pairs: bool,
    pub mean: Mean,
    /// A multiple of 2^-24, so that the model's phases are exact.
    pub carrier: Option<f64>,
    pub taps: usize,
    pub complex_taps: bool,
    pub decimation: usize,
    pub continuous: bool,
}

const SCALE: f64 = -0.37;

impl Chain {
    pub fn new(n: usize, channels: usize, taps: usize, decimation: usize) -> Self {
        Self {
            channels,
            n,
            arrangements: [PLANAR, INTERLEAVED],
            from: I16,
            to: F32,
            pairs: false,
            mean: Mean::Kept,
            carrier: None,
            taps,
            complex_taps: false,
            decimation,
            continuous: true,
        }
    }

    /// The same with a carrier.
    pub fn demodulating(self) -> Self {
        Self { to: C32, carrier: Some(3_645_677.0 / f64::from(1 << 24)), ..self }
    }

    fn parts(self) -> usize {
        1 + usize::from(self.pairs || self.from.is_complex())
    }

    fn weights(self) -> Vec<Complex64> {
        let mut rng = seeded(self.taps as u64);
        let mut part = |is_there: bool| if is_there { rng.random_range(-1.0..1.0) } else { 0.0 };
        (0..self.taps).map(|_| Complex64::new(part(true), part(self.complex_taps))).collect()
    }

    fn given_means(self) -> Vec<f64> {
        (0..self.channels * self.parts()).map(|index| 40.3 + (index % 7) as f64).collect()
    }

    pub fn reorder(self) -> Reorder {
        let ([input, output], outputs) = (self.arrangements, self.n.div_ceil(self.decimation));
        let (input, output) = (input(self.n, self.channels), output(outputs, self.channels));
        let mut reorder = Reorder::new(input, self.from, output, self.to).scale(SCALE);
        reorder = if self.pairs { reorder.iq_pairs() } else { reorder };
        reorder = if self.continuous { reorder.continuous() } else { reorder.with_capacity_along(1) };
        reorder = self.carrier.into_iter().fold(reorder, Reorder::mix_down);
        reorder =
            if self.decimation > 1 || !self.continuous { reorder.decimate(self.decimation) } else { reorder };
        reorder = match self.mean {
            Mean::Kept => reorder,
            Mean::Frame => reorder.demean(),
            Mean::Given => reorder.demean_with(&self.given_means()),
            Mean::Running(time_constant) => reorder.demean_running(time_constant),
        };
        match (self.taps, self.complex_taps) {
            (0, _) => reorder,
            (_, true) => reorder.complex_fir(&self.weights()),
            (_, false) => reorder.fir(&self.weights().iter().map(|tap| tap.re).collect::<Vec<_>>()),
        }
    }

    /// Whole numbers that every type holds.
    pub fn noise(self, rng: &mut SmallRng, len: usize) -> Signal {
        let mut part = |part: usize| if part < self.parts() { rng.random_range(0..100).into() } else { 0.0 };
        (0..self.channels).map(|_| (0..len).map(|_| Complex64::new(part(0), part(1))).collect()).collect()
    }

    /// Cuts `len` samples into frames, among which are empty, tiny and full ones.
    pub fn split(self, rng: &mut SmallRng, len: usize) -> Vec<Range<usize>> {
        let (mut frames, mut start) = (Vec::new(), 0);
        while start < len {
            let lens = [
                0,
                1,
                rng.random_range(0..=self.taps + self.decimation),
                rng.random_range(0..=self.n),
                self.n,
            ];
            let end = len.min(start + lens[rng.random_range(0..lens.len())].min(self.n));
            frames.push(start..end);
            start = end;
        }
        frames
    }

    /// Runs the frames and flushes, from and to arrays of every kind that a frame may have.
    pub fn stream<D: Device>(
        self,
        device: &D,
        plan: &mut ReorderPlan<D>,
        signal: &Signal,
        frames: &[Range<usize>],
        rng: &mut SmallRng,
    ) -> Signal {
        let mut results = vec![Vec::new(); self.channels];
        for frame in frames.iter().map(Some).chain(self.continuous.then_some(None)) {
            let count = plan.outputs_for(frame.map_or(self.taps.saturating_sub(1), Range::len));
            let layout = self.layout(1, count, rng);
            let mut written = Host::blank(self.to, layout.buffer_len()).upload(device);
            let mut bare = written.output();
            let mut output = if rng.random() { bare } else { ViewMut::new(&mut bare, layout).unwrap() };
            match frame {
                Some(frame) => self.run(device, plan, signal, frame.clone(), &mut output, rng),
                None => assert_eq!(plan.flush(&mut output).unwrap(), count),
            }
            let written = written.download(device);
            assert_padding_untouched(&written, &layout, plan);
            for (index, position) in positions(&layout).into_iter().enumerate() {
                let [re, im] = written.value(position);
                results[index / count].push(Complex64::new(re, im));
            }
        }
        results
    }

    /// That of `len` samples of the input or the output: with the planned strides, or packed.
    fn layout(self, side: usize, len: usize, rng: &mut SmallRng) -> Layout {
        let (arrange, room) = (self.arrangements[side], [self.n, self.n.div_ceil(self.decimation)][side]);
        let is_padded = arrange(room, self.channels).buffer_len() > room * self.channels;
        match (len <= room && (is_padded || rng.random()), is_padded) {
            (true, _) => arrange(room, self.channels).slice(1, 0..len).unwrap(),
            (false, true) => PLANAR(len, self.channels),
            (false, false) => arrange(len, self.channels),
        }
    }

    fn run<D: Device>(
        self,
        device: &D,
        plan: &mut ReorderPlan<D>,
        signal: &Signal,
        frame: Range<usize>,
        output: &mut ViewMut<'_, D>,
        rng: &mut SmallRng,
    ) {
        let (mut layout, parts) = (self.layout(0, frame.len(), rng), self.parts());
        let mut reals = vec![111.0; layout.buffer_len() * parts];
        let samples = signal.iter().flat_map(|channel| &channel[frame.clone()]);
        for (position, sample) in positions(&layout).into_iter().zip(samples) {
            reals[position * parts..][..parts].copy_from_slice(&[sample.re, sample.im][..parts]);
        }
        let is_packed = layout.buffer_len() == frame.len() * self.channels;
        if self.pairs {
            let strides = [2 * layout.strides()[0], 2 * layout.strides()[1], 1];
            layout = Layout::new(0, &[self.channels, frame.len(), 2], &strides).unwrap();
        }
        let given = Host::of_reals(self.from, &reals).upload(device);
        let bare = given.input();
        plan.run(&if is_packed && rng.random() { bare } else { View::new(&bare, layout).unwrap() }, output)
            .unwrap();
    }

    /// The mean that each frame loses, straight from its definition.
    fn means(self, channel: usize, x: &[Complex64], frames: &[Range<usize>]) -> Vec<Complex64> {
        let own =
            |frame: &Range<usize>| x[frame.clone()].iter().sum::<Complex64>() / frame.len().max(1) as f64;
        let given = &self.given_means()[channel * self.parts()..][..self.parts()];
        let mean = |(index, now): (usize, &Range<usize>)| match self.mean {
            Mean::Kept => Complex64::ZERO,
            Mean::Frame => own(now),
            Mean::Given => Complex64::new(given[0], given.get(1).copied().unwrap_or(0.0)),
            Mean::Running(time_constant) => {
                let fade = |at: usize| (-((now.end - 1 - at) as f64) / time_constant).exp();
                let weights =
                    frames[..=index].iter().map(|frame| (frame.clone().map(fade).sum::<f64>(), own(frame)));
                let (total, sum) = weights.fold((0.0, Complex64::ZERO), |(total, sum), (weight, mean)| {
                    (total + weight, sum + weight * mean)
                });
                sum / total
            }
        };
        frames.iter().enumerate().map(mean).collect()
    }

    /// Each output of one channel, and the summed magnitudes of its terms.
    fn model(self, channel: usize, x: &[Complex64], frames: &[Range<usize>]) -> Vec<(Complex64, f64)> {
        let taps = if self.taps == 0 { vec![Complex64::ONE] } else { self.weights() };
        let centred = frames.iter().zip(self.means(channel, x, frames));
        let mut pieces: Vec<Vec<_>> =
            centred.map(|(frame, mean)| x[frame.clone()].iter().map(|x| x - mean).collect()).collect();
        let (mut delay, mut tail) = ((taps.len() - 1) / 2, 0);
        if self.continuous {
            (pieces, delay, tail) = (vec![pieces.concat()], 0, taps.len() - 1);
        }
        let convolved = |piece: &Vec<Complex64>| -> Vec<(Complex64, f64)> {
            let turn = |at: usize| Complex64::cis(-TAU * (self.carrier.unwrap_or(0.0) * at as f64).fract());
            let mixed: Vec<Complex64> =
                piece.iter().enumerate().map(|(at, x)| x * turn(at) * SCALE).collect();
            let sum = |at: usize| {
                let reached = (at + 1).saturating_sub(mixed.len())..taps.len().min(at + 1);
                let terms = reached.map(|k| taps[k] * mixed[at - k]);
                terms.fold((Complex64::ZERO, 0.0), |(sum, size), term| (sum + term, size + term.l1_norm()))
            };
            (delay..delay + mixed.len() + tail).step_by(self.decimation).map(sum).collect()
        };
        pieces.iter().flat_map(convolved).collect()
    }

    /// Checks a signal of `len` samples over two seeded splits, through one plan. Where the mean does not depend on the
    /// split, nor may the bits.
    pub fn assert_matches_the_model<D: Device>(self, device: &D, len: usize) {
        let rng = &mut seeded((len + self.taps + self.decimation) as u64);
        let (mut plan, signal) = (device.plan_reorder(&self.reorder()).unwrap(), self.noise(rng, len));
        let roundoff = |element| 0.5f64.powi(precision(element).0);
        let is_double = [self.from, self.to].iter().any(|side| [U32, I32, F64, C64].contains(side));
        let arithmetic = roundoff(if is_double { F64 } else { F32 });
        // The model's own mean of numbers below 100 is rounded a few times for each frame.
        let of_the_mean = if self.mean == Mean::Kept { 0.0 } else { 1e-12 * self.taps.max(1) as f64 };
        let [first, second] = [(); 2].map(|()| {
            let frames = self.split(rng, len);
            let results = self.stream(device, &mut plan, &signal, &frames, rng);
            plan.reset().unwrap();
            for (channel, (x, found)) in signal.iter().zip(&results).enumerate() {
                let expected = self.model(channel, x, &frames);
                assert_eq!(found.len(), expected.len(), "{plan} over {frames:?}");
                for (at, (found, (sum, size))) in found.iter().zip(expected).enumerate() {
                    let allowed = 2.0 * (self.taps + 8) as f64 * arithmetic * size
                        + roundoff(self.to) * (sum.l1_norm() + 2f64.powi(precision(self.to).1))
                        + of_the_mean;
                    assert!(
                        (found - sum).norm() <= allowed,
                        "{plan} over {frames:?}: [{channel}, {at}] is {found}, not {sum}"
                    );
                }
            }
            results
        });
        if self.continuous && matches!(self.mean, Mean::Kept | Mean::Given) {
            let bits = |results: Signal| Host::of(&results.concat());
            assert!(bits(first) == bits(second), "the split changed the bits of {plan}");
        }
    }
}
