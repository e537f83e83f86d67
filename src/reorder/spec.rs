//! A `Reorder` that has been checked.

use std::borrow::Cow;

use super::{Axis, Conversion, Gain, Reorder};
use crate::device::ReorderBuffers;
use crate::problem::{Capacity, Expected};
use crate::{Buffer, BufferMut, Device, Error, Result};

/// The steps that need to know channels from samples.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preprocessing {
    pub samples: Axis,
    /// At least one axis, by rising output stride.
    pub channels: Vec<Axis>,
    pub demean: bool,
    /// 0 for no filter.
    pub taps: usize,
}

impl Preprocessing {
    fn new(conversion: &Conversion, axis: usize, demean: bool, taps: usize) -> Self {
        let mut channels = conversion.axes();
        let samples = channels.remove(axis);
        channels.iter_mut().rev().fold(1, |stride, axis| {
            axis.mean = stride;
            stride * axis.extent as isize
        });
        let mut channels = Axis::merged(channels, |axis| axis.output.unsigned_abs());
        if channels.is_empty() {
            channels.push(Axis::UNIT);
        }
        Self { samples, channels, demean, taps }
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
}

/// What a backend needs to know of a [`Reorder`].
#[derive(Clone, Debug, PartialEq)]
pub struct ReorderSpec {
    pub(crate) conversion: Conversion,
    pub(crate) arrays: usize,
    pub(crate) capacity: Option<Capacity>,
    /// What the caller's inputs and outputs must be.
    expected: [Expected; 2],
    /// 0 unless the means are subtracted. It is that of the whole capacity.
    pub(crate) means_per_array: usize,
    pub(crate) scale: Option<f64>,
    pub(crate) preprocessing: Option<Preprocessing>,
    pub(crate) counts: bool,
    /// The engine's weights are the taps divided by 2 to this power.
    pub(super) weight_exponent: i32,
}

impl ReorderSpec {
    pub(crate) fn new(reorder: &Reorder) -> Result<Self> {
        let &Reorder { mut conversion, arrays, axis, varying, demean, scale, ref taps, counts } = reorder;
        conversion.check()?;
        if let Some(varying) = varying {
            conversion.varying = (conversion.input.extent(varying)? > 1).then_some(varying);
        }
        if arrays == 0 {
            return Err(Error::invalid("a reorder needs at least one array"));
        }
        if let Some(count) = taps.as_ref().map(Vec::len)
            && !(1..=Reorder::MAX_TAPS).contains(&count)
        {
            return Err(Error::invalid(format!("a filter has 1 to {} taps, not {count}", Reorder::MAX_TAPS)));
        }
        check_finite("the scale", scale.as_slice())?;
        check_finite("every tap", taps.as_deref().unwrap_or_default())?;
        let has_channels = demean || taps.is_some();
        if (has_channels || scale.is_some()) && (conversion.to.is_integer() || conversion.to.is_complex()) {
            let to = conversion.to;
            return Err(Error::invalid(format!("preprocessing gives f16, bf16, f32 or f64, not {to}")));
        }
        let along = axis.unwrap_or(conversion.input.shape().len().saturating_sub(1));
        if has_channels || axis.is_some() {
            conversion.input.extent(along)?;
        }
        let taps = taps.as_ref().map_or(0, Vec::len);
        let preprocessing = has_channels.then(|| Preprocessing::new(&conversion, along, demean, taps));
        let means_per_array =
            preprocessing.as_ref().filter(|_| demean).map_or(0, Preprocessing::channel_count);
        if means_per_array
            .checked_mul(arrays)
            .is_none_or(|means| means > isize::MAX as usize / size_of::<f64>())
        {
            return Err(Error::SizeOverflow { shape: vec![arrays, means_per_array] });
        }
        let Conversion { input, from, output, to, .. } = conversion;
        Ok(Self {
            conversion,
            arrays,
            capacity: varying.map(|varying| Capacity::new(input.shape(), varying, |other| other != along)),
            expected: [Expected::new("input", input, from)?, Expected::new("output", output, to)?]
                .map(|expected| Expected { varying, ..expected }),
            means_per_array,
            scale,
            preprocessing,
            counts,
            weight_exponent: 0,
        })
    }

    /// Checks the buffers of a run, which has no outputs if it only finds the means, and gives the spec of that run.
    pub(crate) fn bind<D: Device>(
        &self,
        inputs: &[impl Buffer<D>],
        outputs: &mut [impl BufferMut<D>],
    ) -> Result<(Cow<'_, Self>, ReorderBuffers<D>)> {
        let [from, to] = &self.expected;
        let used = match outputs.first() {
            Some(output) => output.as_input().part_of(to),
            None => inputs[0].as_input().part_of(from),
        };
        let spec = used.map_or(Ok(Cow::Borrowed(self)), |used| self.part(used).map(Cow::Owned))?;
        let inputs = inputs.iter().map(|input| input.as_input().bind_used(from, spec.capacity));
        let outputs = outputs.iter_mut().map(|output| output.as_output().bind_used(to, spec.capacity));
        let buffers = ReorderBuffers {
            inputs: inputs.collect::<Result<_>>()?,
            outputs: outputs.collect::<Result<_>>()?,
        };
        Ok((spec, buffers))
    }

    /// That of a run that uses the first `used` steps of the capacity. Means keep their strides.
    fn part(&self, used: usize) -> Result<Self> {
        let capacity = Capacity { used, ..self.capacity.expect("only a capacity has parts") };
        let (mut part, [from, to]) = (Self { capacity: Some(capacity), ..self.clone() }, &self.expected);
        (part.conversion.input, part.conversion.output) = (from.part(used)?.layout, to.part(used)?.layout);
        if let Some(Preprocessing { samples, channels, .. }) = &mut part.preprocessing {
            for axis in channels.iter_mut().chain([samples]).filter(|axis| axis.varies) {
                axis.extent = capacity.share_of(axis.extent);
            }
        }
        Ok(part)
    }

    /// What samples and means are multiplied by first, so that no difference of two overflows.
    pub(crate) fn headroom(&self) -> f64 {
        if self.demeans() { 0.5 } else { 1.0 }
    }

    /// The scale, and whatever undoes the headroom and the shrinking of the taps.
    pub(crate) fn gain(&self) -> Gain {
        let exponent = self.weight_exponent + i32::from(self.demeans());
        Gain::new(self.scale.unwrap_or(1.0), exponent, self.conversion.arithmetic())
    }

    pub(crate) fn demeans(&self) -> bool {
        self.preprocessing.as_ref().is_some_and(|steps| steps.demean)
    }

    pub(crate) fn taps(&self) -> usize {
        self.preprocessing.as_ref().map_or(0, |steps| steps.taps)
    }
}

pub(super) fn check_finite(subject: &str, values: &[f64]) -> Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(Error::invalid(format!("{subject} must be finite, not {value}"))),
        None => Ok(()),
    }
}
