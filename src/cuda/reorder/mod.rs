//! Reordering on the GPU: a copy, or a pass for the means and one that does all the rest.

mod copy;
mod filter;
mod filter_shape;
mod gather;
mod geometry;
mod means;
mod parameters;
mod state;
#[cfg(test)]
mod tests;
mod tile;
mod tiling;

use cudarc::driver::CudaView;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::Gpu;
use crate::cuda::memory::{Access, Scratch};
use crate::device::{ReorderBuffers, ReorderEngine};
use crate::error::try_vec;
use crate::problem::Capacity;
use crate::reorder::{Mean, Preprocessing, ReorderSpec};
use crate::{Error, ReorderPlan, Result};
use copy::Extras;
pub(crate) use copy::Reorderer;
use filter::{FilterPass, FilterRun};
use filter_shape::FilterShape;
use means::{MeansPass, MeansShape};
use parameters::Finish;
use state::SignalState;

pub struct GpuReorder {
    pub(super) gpu: Gpu,
    passes: Passes,
    pub(super) means: Scratch,
    state: Option<SignalState>,
    /// One `u64`, if the plan counts.
    overflows: Option<Scratch>,
}

enum Passes {
    Copy(Reorderer),
    Preprocess(Option<Box<MeansPass>>, Box<FilterPass>),
}

/// The origins of a run's buffers.
pub(crate) struct ReorderOrigins {
    inputs: Vec<CUdeviceptr>,
    outputs: Vec<CUdeviceptr>,
}

impl ReorderOrigins {
    /// Checks the buffers of a run and waits for them on the stream.
    ///
    /// # Safety
    /// As for `ReorderEngine::run`, for as long as `access` lives.
    pub unsafe fn new(access: &mut Access<'_>, buffers: &ReorderBuffers<Gpu>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let inputs =
                buffers.inputs.iter().map(|input| access.origin(input, false)).collect::<Result<_>>()?;
            let outputs =
                buffers.outputs.iter().map(|output| access.origin(output, true)).collect::<Result<_>>()?;
            Ok(Self { inputs, outputs })
        }
    }
}

impl GpuReorder {
    pub(crate) fn new(gpu: &Gpu, spec: &ReorderSpec) -> Result<Self> {
        let (conversion, count) = (&spec.conversion, spec.arrays * spec.means_per_array);
        let mut means = Scratch::new(gpu, count * size_of::<f64>())?;
        if (conversion.is_empty() || spec.capacity.is_some()) && count > 0 {
            means.write(gpu, &try_vec(f64::NAN, count)?)?;
        }
        let passes = match &spec.preprocessing {
            Some(steps) if !conversion.is_empty() => {
                let (filter, parts) =
                    (FilterShape::new(conversion, steps, spec.counts, gpu.limits())?, steps.by_parts());
                let measured = steps.mean.filter(|mean| mean.is_measured());
                let sums = measured.map(|_| MeansShape::new(&parts, conversion.from.real(), gpu.limits()));
                let sources = sums.iter().map(|sums| sums.source.clone()).chain([filter.source.clone()]);
                gpu.context()?.kernels(&sources.collect::<Vec<_>>())?;
                let sums = sums.map(|sums| MeansPass::new(gpu, &parts, sums).map(Box::new)).transpose()?;
                Passes::Preprocess(sums, Box::new(FilterPass::new(gpu, conversion, steps, filter)?))
            }
            // An empty array needs no kernel, whatever the shape of its output.
            Some(_) => Passes::Copy(Reorderer::new(gpu.context()?, &[])?),
            None => {
                let extras = Extras { scales: spec.scale.is_some(), counts: spec.counts };
                Passes::Copy(Reorderer::with_extras(
                    gpu.context()?,
                    &try_vec(*conversion, spec.arrays)?,
                    extras,
                )?)
            }
        };
        let overflows = spec.counts.then(|| Scratch::zeroed(gpu, size_of::<u64>())).transpose()?;
        let steps = spec.preprocessing.as_ref().filter(|steps| steps.has_state());
        let state = steps.map(|steps| SignalState::new(gpu, spec, steps)).transpose()?;
        Ok(Self { gpu: gpu.clone(), passes, means, state, overflows })
    }

    /// Queues a whole run. It neither allocates device memory nor waits, so `stream` may be capturing.
    ///
    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `spec` must be the one that this
    /// was made for or a part of it, its gain aside, and `origins` those of buffers bound to it.
    pub(crate) unsafe fn enqueue(
        &self,
        stream: CUstream,
        spec: &ReorderSpec,
        origins: &ReorderOrigins,
    ) -> Result<()> {
        let ReorderOrigins { inputs, outputs } = origins;
        let overflows = self.overflows.as_ref().map_or(0, Scratch::address);
        let finish = Finish { gain: spec.gain().0, overflows };
        let (sums, filter) = match &self.passes {
            Passes::Copy(copy) => {
                let part = spec.capacity.filter(Capacity::is_part).map(|_| &spec.conversion);
                // SAFETY: the caller's promise.
                return unsafe { copy.enqueue_finishing(stream, inputs, outputs, finish, part) };
            }
            Passes::Preprocess(sums, filter) => (sums, filter),
        };
        let steps = spec.preprocessing.as_ref().expect("the passes were made for these steps");
        let parts = sums.as_ref().map(|_| Preprocessing::by_parts(steps));
        for array in 0..spec.arrays {
            let (input, offset) =
                (inputs.get(array).copied(), (array * spec.means_per_array * size_of::<f64>()) as u64);
            let reported = self.means.address() + offset;
            let means =
                self.state.as_ref().and_then(SignalState::frame_means).map_or(reported, |own| own + offset);
            if let (Some(sums), Some(parts), Some(input)) = (sums, &parts, input) {
                // SAFETY: the caller's promise, and each array has its own stretch of the means.
                unsafe { sums.enqueue(stream, parts, input, means)? };
            }
            if let Some(&output) = outputs.get(array) {
                let state = self.state.as_ref().map(|state| state.of_array(spec, steps, array, reported));
                let run = FilterRun { input, output, means, headroom: spec.headroom(), finish, state };
                // SAFETY: as above, and of the state.
                unsafe { filter.enqueue(stream, steps, run)? };
            }
        }
        Ok(())
    }
}

impl ReorderEngine<Gpu> for GpuReorder {
    unsafe fn run(&mut self, spec: &ReorderSpec, buffers: &ReorderBuffers<Gpu>) -> Result<()> {
        let stream = self.gpu.enter()?;
        let mut access = Access::new(&self.gpu);
        access.write_own(&self.means)?;
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. cudarc frees them in stream
        // order, after the work that `access` records.
        unsafe { self.enqueue(stream, spec, &ReorderOrigins::new(&mut access, buffers)?) }
    }

    fn set_weights(&mut self, weights: &[f64]) -> Result<()> {
        match &mut self.passes {
            Passes::Preprocess(_, filter) => filter.set_weights(&self.gpu, weights),
            Passes::Copy(_) => Ok(()),
        }
    }

    fn set_means(&mut self, means: &[f64]) -> Result<()> {
        self.gpu.enter()?;
        // Kernels on other streams may still be reading the old ones.
        Access::new(&self.gpu).write_own(&self.means)?;
        self.means.write(&self.gpu, means)
    }

    fn reset(&mut self) -> Result<()> {
        self.state.as_mut().map_or(Ok(()), |state| state.reset(&self.gpu))
    }

    fn means(&self) -> Result<Vec<f64>> {
        self.means.read(&self.gpu)
    }

    fn overflows(&self) -> Result<u64> {
        self.overflows.as_ref().map_or(Ok(0), |count| Ok(count.read(&self.gpu)?[0]))
    }

    fn reset_overflows(&mut self) -> Result<()> {
        self.overflows.as_mut().map_or(Ok(()), |count| count.write(&self.gpu, &[0u64]))
    }
}

impl ReorderPlan<Gpu> {
    /// The [`means`](Self::means) where they lie on the device, without waiting. The view takes part in cudarc's
    /// event tracking, so work on any stream sees the means of the last run that was queued before it. In a plan
    /// with a [capacity](crate::Reorder::with_capacity_along) each keeps its place, and a run leaves those of unused channels alone.
    /// After a run that used none of the capacity it is an error, unless the means are given or running.
    pub fn device_means(&self) -> Result<CudaView<'_, f64>> {
        let was_empty =
            self.check_has_means()?.is_some_and(|capacity| capacity.is_part() && capacity.used == 0);
        if was_empty && self.spec.mean() == Some(Mean::Frame) {
            return Err(Error::invalid("there are no means on the device: the last run was empty"));
        }
        self.engine.means.lend(&self.engine.gpu)
    }
}
