//! A `Reorder` that has been checked.

use std::borrow::Cow;

use super::frames::in_reals;
use super::{Conversion, Gain, Mean, Preprocessing, Reorder};
use crate::device::ReorderBuffers;
use crate::problem::{Capacity, Expected};
use crate::{Buffer, BufferMut, Device, Error, Result};

/// What a backend needs to know of a [`Reorder`].
#[derive(Clone, Debug, PartialEq)]
pub struct ReorderSpec {
    pub(crate) conversion: Conversion,
    pub(crate) arrays: usize,
    pub(crate) capacity: Option<Capacity>,
    /// What the caller's inputs and outputs must be.
    pub(super) expected: [Expected; 2],
    /// The first input of a run says how many samples it has.
    has_frames: bool,
    /// A complex mean counts twice. It is 0 unless means are subtracted, and that of the whole capacity.
    pub(crate) means_per_array: usize,
    pub(crate) scale: Option<f64>,
    pub(crate) preprocessing: Option<Preprocessing>,
    pub(crate) counts: bool,
    /// Whether the caller gave taps.
    pub(super) filters: bool,
    /// The engine's weights are the taps divided by 2 to this power.
    pub(super) weight_exponent: i32,
}

impl ReorderSpec {
    pub(crate) fn new(reorder: &Reorder) -> Result<Self> {
        let &Reorder { mut conversion, arrays, axis, mut varying, ref steps, counts, .. } = reorder;
        let along = reorder.sample_axis();
        conversion.output = reorder.output_layout();
        conversion.check_giving(&reorder.output_shape())?;
        if let Some(varying) = varying {
            conversion.varying = (conversion.input.extent(varying)? > 1).then_some(varying);
        }
        if arrays == 0 {
            return Err(Error::invalid("a reorder needs at least one array"));
        }
        steps.check(&conversion)?;
        if steps.need_channels() || axis.is_some() {
            conversion.input.extent(along)?;
        }
        let has_frames = steps.continuous || steps.decimation.is_some() && varying == Some(along);
        if has_frames {
            conversion.varying = None;
        }
        let preprocessing = steps.need_channels().then(|| Preprocessing::new(&conversion, along, steps));
        let mut means_per_array = 0;
        if let Some(steps) = &preprocessing {
            check_state(steps, arrays, varying)?;
            varying = varying.or(has_frames.then_some(along));
            means_per_array = steps.mean.map_or(0, |_| steps.channel_count() * steps.parts);
        }
        let Conversion { input, from, output, to, .. } = conversion;
        let capacity = varying.map(|varying| {
            let capacity = Capacity::new(input.shape(), varying, |other| other != along);
            let parts = preprocessing.as_ref().map_or(1, |steps| steps.parts);
            Capacity { result_stride: capacity.result_stride * parts, ..capacity }
        });
        let input = if steps.pairs { in_reals(input)? } else { input };
        Ok(Self {
            conversion,
            arrays,
            capacity,
            expected: [Expected::new("input", input, from)?, Expected::new("output", output, to)?]
                .map(|expected| Expected { varying, ..expected }),
            has_frames,
            means_per_array,
            scale: steps.scale,
            preprocessing,
            counts,
            filters: steps.taps.is_some(),
            weight_exponent: 0,
        })
    }

    /// Checks the buffers of a run, which has no outputs if it only finds the means, and gives the spec of that run.
    pub(crate) fn bind<D: Device>(
        &self,
        inputs: &[impl Buffer<D>],
        outputs: &mut [impl BufferMut<D>],
    ) -> Result<(Cow<'_, Self>, ReorderBuffers<D>)> {
        if self.has_frames {
            return self.bind_frame(inputs, outputs).map(|(spec, buffers)| (Cow::Owned(spec), buffers));
        }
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
        (part.conversion.input, part.conversion.output) =
            (self.in_samples(from.part(used)?.layout)?, to.part(used)?.layout);
        if let Some(Preprocessing { along, samples, outputs, channels, .. }) = &mut part.preprocessing {
            *outputs = part.conversion.output.shape()[*along];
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

    /// Those of one array.
    pub(crate) fn history_bytes(&self) -> usize {
        let reals = |steps: &Preprocessing| steps.history() * steps.channel_count() * steps.parts;
        self.preprocessing.as_ref().map_or(0, reals) * self.conversion.arithmetic().size()
    }

    pub(crate) fn mean(&self) -> Option<Mean> {
        self.preprocessing.as_ref()?.mean
    }

    pub(crate) fn demeans(&self) -> bool {
        self.mean().is_some()
    }
}

/// Succeeds if all that a plan keeps for its channels can be counted in bytes, and stays in step.
fn check_state(steps: &Preprocessing, arrays: usize, varying: Option<usize>) -> Result<()> {
    // Two copies of a complex history and of a running mean, at the most.
    let bytes = 2 * size_of::<[f64; 2]>() * (steps.history() + 2 * usize::from(steps.mean.is_some()));
    let total = bytes.checked_mul(steps.channel_count()).and_then(|bytes| bytes.checked_mul(arrays));
    if total.is_none_or(|bytes| bytes > isize::MAX as usize) {
        return Err(Error::SizeOverflow { shape: vec![arrays, steps.channel_count()] });
    }
    if steps.has_state() && varying.is_some_and(|axis| axis != steps.along) {
        return Err(Error::invalid(
            "a continuous plan or a running mean needs every channel in every run, so no capacity along them",
        ));
    }
    if steps.continuous && steps.samples.extent == 0 {
        return Err(Error::invalid("a continuous plan needs room for at least one sample"));
    }
    Ok(())
}

pub(super) fn check_finite(subject: &str, values: &[f64]) -> Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(Error::invalid(format!("{subject} must be finite, not {value}"))),
        None => Ok(()),
    }
}
