//! Reordering on the GPU: a copy, or a pass for the means and one that does all the rest.

mod copy;
mod filter;
mod gather;
mod geometry;
mod means;
mod parameters;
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
use crate::reorder::ReorderSpec;
use crate::{Error, ReorderPlan, Result};
use copy::Extras;
pub(crate) use copy::Reorderer;
use filter::{FilterPass, FilterShape};
use means::{MeansPass, MeansShape};
use parameters::Finish;

pub struct GpuReorder {
    pub(super) gpu: Gpu,
    passes: Passes,
    pub(super) means: Scratch,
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
                let filter = FilterShape::new(conversion, steps, spec.counts, gpu.limits());
                let sums = steps.demean.then(|| MeansShape::new(steps, conversion.from, gpu.limits()));
                let sources = sums.iter().map(|sums| sums.source.clone()).chain([filter.source.clone()]);
                gpu.context()?.kernels(&sources.collect::<Vec<_>>())?;
                let sums = sums.map(|sums| MeansPass::new(gpu, steps, sums).map(Box::new)).transpose()?;
                Passes::Preprocess(sums, Box::new(FilterPass::new(gpu, conversion, steps, filter)?))
            }
            _ => {
                let extras = Extras { scales: spec.scale.is_some(), counts: spec.counts };
                Passes::Copy(Reorderer::with_extras(
                    gpu.context()?,
                    &try_vec(*conversion, spec.arrays)?,
                    extras,
                )?)
            }
        };
        let overflows = spec.counts.then(|| Scratch::zeroed(gpu, size_of::<u64>())).transpose()?;
        Ok(Self { gpu: gpu.clone(), passes, means, overflows })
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
        for (array, &input) in inputs.iter().enumerate() {
            let means = self.means.address() + (array * spec.means_per_array * size_of::<f64>()) as u64;
            if let Some(sums) = sums {
                // SAFETY: the caller's promise, and each array has its own stretch of the means.
                unsafe { sums.enqueue(stream, steps, input, means)? };
            }
            if let Some(&output) = outputs.get(array) {
                let means = sums.is_some().then_some(means);
                // SAFETY: as above.
                unsafe { filter.enqueue(stream, steps, [input, output], means, spec.headroom(), finish)? };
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
    /// After a run that used none of the capacity it is an error.
    pub fn device_means(&self) -> Result<CudaView<'_, f64>> {
        if self.check_has_means()?.is_some_and(|capacity| capacity.is_part() && capacity.used == 0) {
            return Err(Error::invalid("there are no means on the device: the last run was empty"));
        }
        self.engine.means.lend(&self.engine.gpu)
    }
}
