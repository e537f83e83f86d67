//! The steps of one reorder, and what they keep between runs.

use std::sync::atomic::{AtomicU64, Ordering};

use super::block::Place;
use super::overflows::Overflows;
use super::{copy, filter, means};
use crate::cpu::device::Cpu;
use crate::device::{ReorderBuffers, ReorderEngine};
use crate::error::try_vec;
use crate::reorder::ReorderSpec;
use crate::{Device, ElementType, Result};

pub struct CpuReorder {
    means: Vec<f64>,
    weights: Vec<f64>,
    overflows: AtomicU64,
}

impl CpuReorder {
    pub(crate) fn new(spec: &ReorderSpec) -> Result<Self> {
        let means = try_vec(f64::NAN, spec.arrays * spec.means_per_array)?;
        Ok(Self { means, weights: Vec::new(), overflows: AtomicU64::new(0) })
    }
}

impl ReorderEngine<Cpu> for CpuReorder {
    unsafe fn run(&mut self, spec: &ReorderSpec, buffers: &ReorderBuffers<Cpu>) -> Result<()> {
        let (conversion, count) = (&spec.conversion, spec.means_per_array);
        let overflows = Overflows(spec.counts.then_some(&self.overflows));
        for (array, input) in buffers.inputs.iter().enumerate() {
            let input = Place::new(input.origin_pointer().0, conversion.from);
            let means = &mut self.means[array * count..][..count];
            if let Some(steps) = spec.preprocessing.as_ref().filter(|steps| steps.demean) {
                // SAFETY: the caller bound the input to the spec that `steps` came from.
                unsafe { means::find(steps, input, means)? };
            }
            let Some(output) = buffers.outputs.get(array) else { continue };
            let output = Place::new(output.origin_pointer().0, conversion.to);
            let values = filter::Values { means, weights: &self.weights, overflows };
            // SAFETY: both are bound to the spec, and the output's exclusive borrow keeps them apart.
            unsafe {
                match (spec.preprocessing.is_some() || spec.scale.is_some(), conversion.arithmetic()) {
                    (false, _) => copy::copy(&conversion.traversal(), input, output, overflows),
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
