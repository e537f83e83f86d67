//! The launch of kernels/reorder/reorder_filter.cu.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::filter_shape::{FilterShape, INLINE_BYTES, THREADS};
use super::parameters::{Axes, AxisParameters, Finish};
use super::state::{PROGRESS_BYTES, State};
use crate::cuda::driver::{
    Divisor, Family, Kernel, Launch, VECTOR_BYTES, holds, mirrored, same_layout, same_value,
};
use crate::cuda::memory::Scratch;
use crate::cuda::{Gpu, Limits};
use crate::reorder::{Axis, Conversion, Mean, Preprocessing, RunningMean};
use crate::{ElementType, Result};

pub(super) static FAMILY: Family = Family {
    file: "reorder/reorder_filter.cu",
    mirrors: || {
        same_layout::<Parameters>("Parameters")
            + &same_layout::<RunningMean>("RunningMean")
            + &same_value("offsetof(Arguments, weights)", std::mem::offset_of!(Arguments, weights))
            + &holds(&format!("sizeof(Arguments) <= {}", size_of::<Arguments>()))
            + &holds(&format!("sizeof(Progress) <= {PROGRESS_BYTES}"))
            + &holds("sizeof(Shared) <= Config::SHARED_BYTES")
    },
};

mirrored! {
    struct Parameters {
        input: CUdeviceptr,
        output: CUdeviceptr,
        means: CUdeviceptr,
        weights: CUdeviceptr,
        headroom: f64,
        finish: Finish,
        state: State,
        channels: Axes,
        samples: AxisParameters,
        outputs: u64,
        channel_count: u64,
        carrier: u64,
        groups: Divisor,
        unused: u32,
    }
}

/// The kernel declares only the weights that it has, and the driver copies no more.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Arguments {
    parameters: Parameters,
    weights: [u8; INLINE_BYTES],
}

/// The addresses and values of one array's launch.
pub(super) struct FilterRun {
    /// None in a flush.
    pub input: Option<CUdeviceptr>,
    pub output: CUdeviceptr,
    pub means: CUdeviceptr,
    pub headroom: f64,
    pub finish: Finish,
    pub state: Option<State>,
}

enum Weights {
    Inline(Box<[u8; INLINE_BYTES]>),
    InMemory(Scratch),
}

/// Does every step but the sums for the means, on one array at a time.
pub(super) struct FilterPass {
    kernel: Kernel,
    shape: FilterShape,
    weights: Weights,
    arithmetic: ElementType,
    limits: Limits,
}

impl FilterPass {
    pub fn new(
        gpu: &Gpu,
        conversion: &Conversion,
        steps: &Preprocessing,
        shape: FilterShape,
    ) -> Result<Self> {
        let weights = match shape.inlines_weights {
            true => Weights::Inline(Box::new([0; INLINE_BYTES])),
            false => Weights::InMemory(Scratch::zeroed(gpu, shape.weight_vectors * VECTOR_BYTES)?),
        };
        let kernel = gpu.context()?.kernel(shape.source.clone())?;
        let pass =
            Self { kernel, shape, weights, arithmetic: conversion.arithmetic(), limits: *gpu.limits() };
        pass.launch(steps, steps.has_state()).map(|_| pass)
    }

    /// Takes effect after the runs that are already queued.
    pub fn set_weights(&mut self, gpu: &Gpu, weights: &[f64]) -> Result<()> {
        let bytes: Vec<u8> = match self.arithmetic {
            ElementType::F64 => bytemuck::cast_slice(weights).to_vec(),
            _ => weights.iter().flat_map(|&weight| (weight as f32).to_ne_bytes()).collect(),
        };
        match &mut self.weights {
            Weights::Inline(inline) => inline[..bytes.len()].copy_from_slice(&bytes),
            Weights::InMemory(memory) => memory.write(gpu, &bytes)?,
        }
        Ok(())
    }

    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. The input and the output must be the
    /// origins of separate buffers that fit `steps`, which are the plan's or those of one of its runs. The means, the state
    /// and the count of overflows must be this array's, where the plan has them.
    pub unsafe fn enqueue(&self, stream: CUstream, steps: &Preprocessing, run: FilterRun) -> Result<()> {
        let FilterRun { input, output, means, headroom, finish, state } = run;
        // A flush only reads the state, so that it can be tried again if the reset after it fails.
        let keeps = state.is_some() && input.is_some();
        let (launch, groups) = self.launch(steps, keeps)?;
        let (address, weights) = match &self.weights {
            Weights::Inline(inline) => (0, **inline),
            Weights::InMemory(memory) => (memory.address(), [0; INLINE_BYTES]),
        };
        let channels: Vec<Axis> = steps.channels.iter().map(|axis| axis.with_input_in(steps.parts)).collect();
        let mut state = state.unwrap_or_default();
        state.advances &= u64::from(keeps);
        let parameters = Parameters {
            input: input.unwrap_or(0),
            output,
            means,
            weights: address,
            headroom,
            finish,
            state,
            channels: Axes::new(&channels),
            samples: steps.samples.with_input_in(steps.parts).into(),
            outputs: steps.outputs as u64,
            channel_count: steps.channel_count() as u64,
            carrier: steps.carrier.map_or(0, |carrier| carrier.0),
            groups: Divisor::new(groups),
            unused: 0,
        };
        // SAFETY: the caller's promise, and the weights fill whole vectors.
        unsafe { self.kernel.launch(stream, launch, &Arguments { parameters, weights }) }
    }

    /// With the groups of channels that it takes. If it `keeps` the state, each has one more block for that.
    fn launch(&self, steps: &Preprocessing, keeps: bool) -> Result<(Launch, usize)> {
        let FilterShape { rows, columns, mut shared_bytes, .. } = self.shape;
        let groups = steps.channel_count().div_ceil(rows);
        let blocks = groups.saturating_mul(steps.outputs.div_ceil(columns) + usize::from(keeps));
        // Blocks that start while the means are being summed would crowd on the idle multiprocessors. Asking for more
        // shared memory leaves each room for only its share of a small grid.
        let share = blocks.div_ceil(self.limits.multiprocessors).max(4);
        if steps.mean.is_some_and(Mean::is_measured) && self.limits.is_hopper_or_later() && share <= 8 {
            shared_bytes = shared_bytes.max(self.limits.shared_bytes_per_multiprocessor / (share + 1));
        }
        Ok((Launch::new(blocks, THREADS, shared_bytes)?.overlapping(), groups))
    }
}
