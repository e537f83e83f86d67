//! The steps of one reorder, and what they keep between runs.

use std::sync::atomic::{AtomicU64, Ordering};

use super::block::Place;
use super::filter::{Values, filter};
use super::overflows::Overflows;
use super::{copy, means};
use crate::cpu::device::Cpu;
use crate::device::{ReorderBuffers, ReorderEngine};
use crate::error::try_vec;
use crate::reorder::{Fading, Mean, ReorderSpec, RunningMean};
use crate::{Device, ElementType, Result};

pub struct CpuReorder {
    means: Vec<f64>,
    weights: Vec<f64>,
    overflows: AtomicU64,
    running: Vec<RunningMean>,
    /// Where a run finds its own means, so that one that fails changes no running mean.
    frame_means: Vec<f64>,
    /// That of the signal, and room for the next.
    histories: [Vec<u64>; 2],
    /// The words of history that each array has.
    history_words: usize,
}

impl CpuReorder {
    pub(crate) fn new(spec: &ReorderSpec) -> Result<Self> {
        let count = spec.arrays * spec.means_per_array;
        let running = if matches!(spec.mean(), Some(Mean::Running(_))) { count } else { 0 };
        let history_words = spec.history_bytes().div_ceil(size_of::<u64>());
        let history = || try_vec(0, spec.arrays * history_words);
        Ok(Self {
            means: try_vec(f64::NAN, count)?,
            weights: Vec::new(),
            overflows: AtomicU64::new(0),
            running: try_vec(RunningMean::default(), running)?,
            frame_means: try_vec(0.0, running)?,
            histories: [history()?, history()?],
            history_words,
        })
    }

    /// Brings the means up to date with these inputs.
    ///
    /// # Safety
    /// They must be the origins of buffers that fit `spec`, which is not empty.
    unsafe fn measure(&mut self, spec: &ReorderSpec, inputs: &[Place]) -> Result<()> {
        let Some(steps) =
            spec.preprocessing.as_ref().filter(|steps| steps.mean.is_some_and(Mean::is_measured))
        else {
            return Ok(());
        };
        let parts = steps.by_parts();
        let found = if self.running.is_empty() { &mut self.means } else { &mut self.frame_means };
        for (input, means) in inputs.iter().zip(found.chunks_mut(spec.means_per_array)) {
            // SAFETY: the caller's promise.
            unsafe { means::find(&parts, Place::new(input.address, input.element.real()), means)? };
        }
        if let Some(time_constant) = steps.time_constant() {
            let fading = Fading::new(time_constant, steps.samples.extent);
            for ((running, &own), mean) in self.running.iter_mut().zip(&self.frame_means).zip(&mut self.means)
            {
                *running = running.after(own, fading);
                *mean = running.mean;
            }
        }
        Ok(())
    }
}

impl ReorderEngine<Cpu> for CpuReorder {
    unsafe fn run(&mut self, spec: &ReorderSpec, buffers: &ReorderBuffers<Cpu>) -> Result<()> {
        let (conversion, count, words) = (&spec.conversion, spec.means_per_array, self.history_words);
        let inputs = buffers.inputs.iter().map(|input| Place::new(input.origin_pointer().0, conversion.from));
        let inputs: Vec<Place> = inputs.collect();
        if !inputs.is_empty() {
            // SAFETY: the caller bound the inputs to the spec. Nothing can fail after this.
            unsafe { self.measure(spec, &inputs)? };
        }
        let overflows = Overflows(spec.counts.then_some(&self.overflows));
        let [history, next_history] = &mut self.histories;
        for (array, output) in buffers.outputs.iter().enumerate() {
            // A flush has no samples to read.
            let input =
                inputs.get(array).copied().unwrap_or(Place::new(std::ptr::null_mut(), conversion.from));
            let output = Place::new(output.origin_pointer().0, conversion.to);
            let values = Values {
                means: &self.means[array * count..][..count],
                weights: &self.weights,
                overflows,
                history: &history[array * words..][..words],
                next_history: &mut next_history[array * words..][..words],
            };
            // SAFETY: both are bound to the spec, and the output's exclusive borrow keeps them apart.
            unsafe {
                match (spec.preprocessing.is_some() || spec.scale.is_some(), conversion.arithmetic()) {
                    (false, _) => copy::copy(&conversion.traversal(), input, output, overflows),
                    (true, ElementType::F32) => filter::<f32>(spec, values, input, output),
                    (true, _) => filter::<f64>(spec, values, input, output),
                }
            }
        }
        if !buffers.outputs.is_empty() {
            self.histories.swap(0, 1);
        }
        Ok(())
    }

    fn set_weights(&mut self, weights: &[f64]) -> Result<()> {
        weights.clone_into(&mut self.weights);
        Ok(())
    }

    fn set_means(&mut self, means: &[f64]) -> Result<()> {
        self.means.copy_from_slice(means);
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        self.running.fill(RunningMean::default());
        self.histories[0].fill(0);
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
