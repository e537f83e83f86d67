//! Runs whose input decides their length, since their output cannot: those of a continuous plan, and of one that
//! decimates with a capacity along its samples.
//!
//! An array of fewer samples than planned has either the planned strides or, if the planned layout is dense, those
//! of a dense array of its own length. That is called packed.

use super::ReorderSpec;
use crate::device::ReorderBuffers;
use crate::problem::{Capacity, Expected};
use crate::{Buffer, BufferMut, Device, Error, Layout, Result, View};

/// One side of a plan, and the axis of its samples.
#[derive(Clone, Copy)]
struct Side<'a> {
    planned: &'a Expected,
    along: usize,
}

/// What the arrays on one side of a run must be.
struct Frame {
    expected: Expected,
    /// How much of `expected` they have, unless they are packed.
    part: Option<Capacity>,
}

impl Side<'_> {
    fn capacity(self) -> usize {
        self.planned.layout.shape()[self.along]
    }

    fn packed(self, samples: usize) -> Result<Layout> {
        let mut shape = self.planned.layout.shape().to_vec();
        shape[self.along] = samples;
        self.planned.layout.dense_like(&shape)
    }

    fn is_dense(self) -> bool {
        let planned = &self.planned.layout;
        self.packed(self.capacity()).is_ok_and(|packed| {
            packed.steps_like(planned)
                && (packed.offset(), packed.buffer_len()) == (planned.offset(), planned.buffer_len())
        })
    }

    /// The samples in an input. Where that makes no sense it is the capacity, so that binding says what is wrong.
    fn samples_in<D: Device>(self, view: &View<'_, D>) -> usize {
        let packed = || {
            let (len, step) =
                (view.len_as(self.planned)?, self.planned.layout.buffer_len() / self.capacity().max(1));
            (self.is_dense() && step > 0 && len.is_multiple_of(step)).then(|| len / step)
        };
        view.part_of(self.planned)
            .or_else(packed)
            .map_or(self.capacity(), |samples| samples.min(self.capacity()))
    }

    /// For `samples` in arrays like this one. Only the output of a flush can outgrow the capacity.
    fn frame<D: Device>(self, view: &View<'_, D>, samples: usize) -> Result<Frame> {
        let part = Capacity { extent: self.capacity(), used: samples, result_stride: 0 };
        let fits = samples <= part.extent;
        if fits && (!self.is_dense() || view.bind_used(self.planned, Some(part)).is_ok()) {
            return Ok(Frame { expected: *self.planned, part: Some(part) });
        }
        let Expected { array, element, .. } = *self.planned;
        Ok(Frame { expected: Expected::new(array, self.packed(samples)?, element)?, part: None })
    }
}

impl Frame {
    fn layout(&self) -> Result<Layout> {
        self.part.map_or(Ok(self.expected), |part| self.expected.part(part.used)).map(|part| part.layout)
    }
}

impl ReorderSpec {
    /// As `bind`. With no inputs it is a flush, and with no outputs it only finds the means.
    pub(super) fn bind_frame<D: Device>(
        &self,
        inputs: &[impl Buffer<D>],
        outputs: &mut [impl BufferMut<D>],
    ) -> Result<(Self, ReorderBuffers<D>)> {
        let steps = self.preprocessing.as_ref().expect("only preprocessing has frames");
        let [from, to] = self.expected.each_ref().map(|planned| Side { planned, along: steps.along });
        let (mut run, mut buffers) =
            (self.clone(), ReorderBuffers { inputs: Vec::new(), outputs: Vec::new() });

        let mut samples = 0;
        run.conversion.input = self.conversion.input.slice(steps.along, 0..0)?;
        if let Some(first) = inputs.first().map(Buffer::as_input) {
            samples = from.samples_in(&first);
            let frame = from.frame(&first, samples)?;
            let bind = |input: &_| Buffer::as_input(input).bind_used(&frame.expected, frame.part);
            buffers.inputs = inputs.iter().map(bind).collect::<Result<_>>()?;
            run.conversion.input = self.in_samples(frame.layout()?)?;
        }
        if let Some(first) = outputs.first() {
            let count = steps.outputs_for(if inputs.is_empty() { steps.history() } else { samples });
            let frame = to.frame(&first.as_input(), count)?;
            let bind = |output: &mut _| BufferMut::as_output(output).bind_used(&frame.expected, frame.part);
            buffers.outputs = outputs.iter_mut().map(bind).collect::<Result<_>>()?;
            run.conversion.output = frame.layout()?;
        }
        run.capacity = self.capacity.map(|whole| Capacity { used: samples, ..whole });
        run.preprocessing.iter_mut().for_each(|steps| steps.lay_out(&run.conversion));
        Ok((run, buffers))
    }

    /// Succeeds if this run, repeated, would give as many outputs each time.
    #[cfg(feature = "cuda")]
    pub(crate) fn check_repeats(&self) -> Result<()> {
        match &self.preprocessing {
            Some(steps) if steps.continuous && !steps.samples.extent.is_multiple_of(steps.decimation) => {
                Err(Error::invalid(format!(
                    "in a graph, a continuous plan needs frames that are a multiple of its decimation of {}, not {}",
                    steps.decimation, steps.samples.extent
                )))
            }
            _ => Ok(()),
        }
    }

    /// The input's layout from that of its buffers, which has one more axis if they hold pairs.
    pub(super) fn in_samples(&self, layout: Layout) -> Result<Layout> {
        let axes = self.conversion.input.shape().len();
        if layout.shape().len() == axes {
            return Ok(layout);
        }
        let strides: Vec<isize> = layout.strides()[..axes].iter().map(|stride| stride / 2).collect();
        Layout::new(layout.offset() / 2, &layout.shape()[..axes], &strides)
    }
}

/// The layout of the reals, from one that counts pairs of them.
pub(super) fn in_reals(pairs: Layout) -> Result<Layout> {
    // Only the stride of an axis that never moves can be too large to double.
    let strides = pairs.strides().iter().map(|stride| stride.saturating_mul(2));
    let (shape, strides) = ([pairs.shape(), &[2]].concat(), strides.chain([1]).collect::<Vec<_>>());
    let offset = pairs.offset().checked_mul(2).ok_or_else(|| Error::SizeOverflow { shape: shape.clone() })?;
    Layout::new(offset, &shape, &strides)?.in_buffer_of(2 * pairs.buffer_len())
}
