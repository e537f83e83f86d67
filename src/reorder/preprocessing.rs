//! The steps that need to know channels from samples, once they are checked.

use super::spec::check_finite;
use super::steps::Steps;
use super::{Axis, Carrier, Conversion, Mean, Reorder};
use crate::{ElementType, Error, Result};

/// Output `i` of a channel sums `weights[k] * x[skip() + i * decimation + k - lead()]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preprocessing {
    /// The axis of the layouts that the samples run along.
    pub along: usize,
    /// Its extent is the input's.
    pub samples: Axis,
    pub outputs: usize,
    /// At least one axis, by rising output stride.
    pub channels: Vec<Axis>,
    /// The reals in a sample and in a weight: 2 if it is complex.
    pub parts: usize,
    pub weight_parts: usize,
    pub mean: Option<Mean>,
    /// 0 for no filter. Mixing and decimating go through one, of a single tap if none was asked for.
    pub taps: usize,
    pub carrier: Option<Carrier>,
    pub decimation: usize,
    pub continuous: bool,
    /// The samples of the signal that came before this run. Graphs advance it on the device alone, by whole
    /// multiples of the decimation.
    pub position: u64,
}

impl Steps {
    pub fn need_channels(&self) -> bool {
        self.pairs || self.mean.is_some() || self.go_through_a_filter() || self.continuous
    }

    fn go_through_a_filter(&self) -> bool {
        self.taps.is_some() || self.carrier.is_some() || self.decimation.is_some()
    }

    fn has_complex_weights(&self) -> bool {
        self.complex_taps || self.carrier.is_some()
    }

    pub fn check(&self, &Conversion { from, to, .. }: &Conversion) -> Result<()> {
        let check_range = |value: Option<usize>, most: usize, subject: &str| match value {
            Some(value) if !(1..=most).contains(&value) => {
                Err(Error::invalid(format!("{subject} must be from 1 to {most}, not {value}")))
            }
            _ => Ok(()),
        };
        check_range(self.taps.as_ref().map(Vec::len), Reorder::MAX_TAPS, "the number of taps")?;
        check_range(self.decimation, Reorder::MAX_DECIMATION, "the factor to decimate by")?;
        check_finite("the scale", self.scale.as_slice())?;
        check_finite("the carrier", self.carrier.as_slice())?;
        check_finite("every tap", bytemuck::cast_slice(self.taps.as_deref().unwrap_or_default()))?;
        let refusal = match self.mean {
            Some(Mean::Running(time)) if time.is_nan() || time <= 0.0 => {
                format!("the time constant of a running mean must be above zero, not {time}")
            }
            _ if self.pairs && from.is_complex() => format!("I and Q pairs are of a real type, not {from}"),
            _ if (self.pairs || self.has_complex_weights()) && !to.is_complex() => {
                format!("I and Q pairs, complex taps and mixing give c32 or c64, not {to}")
            }
            _ if (self.need_channels() || self.scale.is_some()) && to.is_integer() => {
                format!("preprocessing gives a floating-point type, not {to}")
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(refusal))
    }
}

impl Preprocessing {
    pub(super) fn new(conversion: &Conversion, along: usize, steps: &Steps) -> Self {
        let mut preprocessing = Self { along, ..Self::without_axes(steps, conversion.from) };
        preprocessing.lay_out(conversion);
        preprocessing
    }

    /// No step at all, over the axes of a traversal. The longest stands for the samples.
    pub fn none(mut axes: Vec<Axis>, from: ElementType) -> Self {
        let samples = axes.remove((0..axes.len()).max_by_key(|&axis| axes[axis].extent).unwrap_or(0));
        axes.push(Axis::UNIT);
        Self {
            samples,
            outputs: samples.extent,
            channels: axes,
            ..Self::without_axes(&Steps::default(), from)
        }
    }

    fn without_axes(steps: &Steps, from: ElementType) -> Self {
        Self {
            along: 0,
            samples: Axis::UNIT,
            outputs: 0,
            channels: Vec::new(),
            parts: 1 + usize::from(steps.pairs || from.is_complex()),
            weight_parts: 1 + usize::from(steps.has_complex_weights()),
            mean: steps.mean,
            taps: steps.taps.as_ref().map_or(usize::from(steps.go_through_a_filter()), Vec::len),
            carrier: steps.carrier.map(Carrier::new),
            decimation: steps.decimation.unwrap_or(1),
            continuous: steps.continuous,
            position: 0,
        }
    }

    /// Takes its axes from these layouts.
    pub(super) fn lay_out(&mut self, conversion: &Conversion) {
        let mut channels = conversion.axes();
        (self.samples, self.outputs) = (channels.remove(self.along), conversion.output.shape()[self.along]);
        channels.iter_mut().rev().fold(1, |stride, axis| {
            axis.mean = stride;
            stride * axis.extent as isize
        });
        self.channels = Axis::merged(channels, |axis| axis.output.unsigned_abs());
        if self.channels.is_empty() {
            self.channels.push(Axis::UNIT);
        }
    }

    pub fn channel_count(&self) -> usize {
        Axis::count(&self.channels)
    }

    /// The channel axes by rising input stride, for a pass that only reads.
    pub fn channels_in_input_order(&self) -> Vec<Axis> {
        let mut channels = self.channels.clone();
        channels.sort_by_key(|axis| axis.input.unsigned_abs());
        channels
    }

    /// The input as the pass for the means sees it: an array of reals, in which each part is a channel.
    pub fn by_parts(&self) -> Self {
        let parts = self.parts as isize;
        let in_reals = |axis: &Axis| Axis { mean: axis.mean * parts, ..axis.with_input_in(self.parts) };
        let mut channels: Vec<Axis> = self.channels.iter().map(in_reals).collect();
        if self.parts > 1 {
            channels.retain(|axis| *axis != Axis::UNIT);
            channels.push(Axis { extent: self.parts, input: 1, mean: 1, ..Axis::UNIT });
        }
        Self { samples: in_reals(&self.samples), channels, parts: 1, ..*self }
    }

    /// The samples before its own that an output depends on.
    pub fn lead(&self) -> usize {
        if self.continuous { self.history() } else { self.taps / 2 }
    }

    /// The samples of each channel that one run leaves to the next.
    pub fn history(&self) -> usize {
        if self.continuous { self.taps.saturating_sub(1) } else { 0 }
    }

    /// The first sample of this run that has an output.
    pub fn skip(&self) -> usize {
        (self.position.next_multiple_of(self.decimation as u64) - self.position) as usize
    }

    pub fn outputs_for(&self, samples: usize) -> usize {
        samples.saturating_sub(self.skip()).div_ceil(self.decimation)
    }

    pub fn time_constant(&self) -> Option<f64> {
        match self.mean {
            Some(Mean::Running(time_constant)) => Some(time_constant),
            _ => None,
        }
    }

    /// Whether a run depends on those before it.
    pub fn has_state(&self) -> bool {
        self.continuous || self.time_constant().is_some()
    }
}
