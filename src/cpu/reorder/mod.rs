//! Reordering on the host, tile by tile, through buffers that stay in cache.

mod block;
mod convert;
mod copy;
mod filter;
mod means;
mod overflows;
mod transpose;

use std::sync::atomic::{AtomicU64, Ordering};

use super::Cpu;
use crate::device::{ReorderBuffers, ReorderEngine};
use crate::error::try_vec;
use crate::reorder::ReorderSpec;
use crate::{Device, ElementType, Result};
use block::Place;
use overflows::Overflows;

/// Threads take tiles in batches of about this many elements, so that small arrays wake none.
const ELEMENTS_PER_TASK: usize = 1 << 16;
const CACHE_LINE: usize = 64;

pub struct CpuReorder {
    means: Vec<f64>,
    weights: Vec<f64>,
    overflows: AtomicU64,
}

impl CpuReorder {
    pub(super) fn new(spec: &ReorderSpec) -> Result<Self> {
        let means = try_vec(f64::NAN, spec.arrays * spec.means_per_array())?;
        Ok(Self { means, weights: Vec::new(), overflows: AtomicU64::new(0) })
    }
}

/// Copies elements unchanged, on all threads.
///
/// # Safety
/// `from` must be readable and `to` writable over the walk. Both must be aligned, and they must not meet.
#[cfg(feature = "cuda")]
pub(crate) unsafe fn copy_along(
    walk: &crate::reorder::Walk,
    element: ElementType,
    from: *mut u8,
    to: *mut u8,
) {
    // SAFETY: the caller's promise.
    unsafe { copy::copy(walk, Place::new(from, element), Place::new(to, element), Overflows::default()) }
}

impl ReorderEngine<Cpu> for CpuReorder {
    unsafe fn run(&mut self, spec: &ReorderSpec, buffers: &ReorderBuffers<Cpu>) -> Result<()> {
        let (job, count) = (&spec.job, spec.means_per_array());
        let overflows = Overflows(spec.counts.then_some(&self.overflows));
        for (array, input) in buffers.inputs.iter().enumerate() {
            let input = Place::new(input.origin_pointer().0, job.from);
            let means = &mut self.means[array * count..][..count];
            if let Some(steps) = spec.preprocessing.as_ref().filter(|steps| steps.demean) {
                // SAFETY: the caller bound the input to the spec that `steps` came from.
                unsafe { means::find(steps, input, means)? };
            }
            let Some(output) = buffers.outputs.get(array) else { continue };
            let output = Place::new(output.origin_pointer().0, job.to);
            let values = filter::Values { means, weights: &self.weights, overflows };
            // SAFETY: both are bound to the spec, and the output's exclusive borrow keeps them apart.
            unsafe {
                match (spec.preprocessing.is_some() || spec.scale.is_some(), job.arithmetic()) {
                    (false, _) => copy::copy(&job.walk(), input, output, overflows),
                    (true, ElementType::F32) => filter::filter::<f32>(spec, &values, input, output),
                    (true, _) => filter::filter::<f64>(spec, &values, input, output),
                }
            }
        }
        Ok(())
    }

    fn set_weights(&mut self, weights: &[f64]) -> Result<()> {
        weights.clone_into(&mut self.weights);
        Ok(())
    }

    fn means(&self) -> Result<Vec<f64>> {
        Cpu.download(&self.means)
    }

    fn overflows(&self) -> Result<u64> {
        Ok(self.overflows.load(Ordering::Relaxed))
    }

    fn reset_overflows(&mut self) -> Result<()> {
        *self.overflows.get_mut() = 0;
        Ok(())
    }
}
