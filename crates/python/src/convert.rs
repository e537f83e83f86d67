//! Changes of layout, type and values in one pass.

use std::sync::Arc;

use pyo3::prelude::*;
use serde::Deserialize;
use tribatch::num_complex::Complex64;
use tribatch::{Cpu, Device, Reorder, ReorderPlan};

use crate::array::{Array, Description};
use crate::cuda::Stream;
use crate::error::Result;
use crate::process::{Job, on_own_threads, with_plan};

/// A plan keeps little but the mean of each channel.
const BYTES_OF_MEAN: usize = size_of::<Complex64>();

/// Mirrors `Steps` in python/tribatch/_convert.py.
#[derive(Deserialize)]
pub struct Steps {
    /// For each of the output's last axes, the one of the input's that it is. Both count from the end.
    axes: Vec<isize>,
    axis: isize,
    demean: bool,
    scale: Option<f64>,
    mix_down: Option<f64>,
    fir: Option<Vec<[f64; 2]>>,
    decimate: Option<usize>,
}

#[pyclass(frozen)]
pub struct Convert {
    job: Arc<Job>,
    input: Array,
    /// With its axes in the input's order.
    output: Array,
    scratch_bytes: usize,
}

impl Convert {
    pub fn of(steps: &Steps, input: Array, output: Array) -> Result<Self> {
        let rank = input.layout.shape().len();
        let mut order: Vec<_> = (0..rank).collect();
        for (position, &axis) in (0..rank).rev().zip(steps.axes.iter().rev()) {
            order[rank.saturating_add_signed(axis)] = position;
        }
        let output = Array { layout: output.layout.permuted(&order)?, ..output };
        let mut reorder = Reorder::new(input.layout, input.element, output.layout, output.element);
        reorder = if rank > 0 { reorder.along(rank.saturating_add_signed(steps.axis)) } else { reorder };
        reorder = if steps.demean { reorder.demean() } else { reorder };
        reorder = steps.scale.into_iter().fold(reorder, Reorder::scale);
        reorder = steps.mix_down.into_iter().fold(reorder, Reorder::mix_down);
        reorder = steps.decimate.into_iter().fold(reorder, Reorder::decimate);
        reorder =
            steps.fir.iter().fold(reorder, |reorder, taps| match taps.iter().all(|&[_, im]| im == 0.0) {
                true => reorder.fir(&Vec::from_iter(taps.iter().map(|&[re, _]| re))),
                false => {
                    reorder.complex_fir(&Vec::from_iter(taps.iter().map(|&[re, im]| Complex64::new(re, im))))
                }
            });
        let channels = input
            .layout
            .shape()
            .iter()
            .enumerate()
            .filter(|&(axis, _)| axis != rank.saturating_add_signed(steps.axis));
        let scratch_bytes = channels
            .fold(usize::from(steps.demean) * BYTES_OF_MEAN, |bytes, (_, &extent)| {
                bytes.saturating_mul(extent)
            });
        Ok(Self { job: Arc::new(Job::Convert(reorder)), input, output, scratch_bytes })
    }

    /// # Safety
    /// As for `Systems::solve_on_cpu`, or with a stream as for `Stream::lend` and `Systems::enqueue`.
    pub unsafe fn run_at(&self, input: usize, output: usize, stream: Option<Stream>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match stream {
                Some(stream) => stream.lend(|gpu| self.run_on(gpu, Some(stream.ordinal), input, output)),
                None => on_own_threads(|| self.run_on(&Cpu::new(), None, input, output)),
            }
        }
    }

    /// # Safety
    /// As for `run_at`.
    unsafe fn run_on<D: Device>(
        &self,
        device: &D,
        gpu: Option<usize>,
        input: usize,
        output: usize,
    ) -> Result<()> {
        let Job::Convert(reorder) = &*self.job else { unreachable!("`of` made the job") };
        // SAFETY: the caller's promise.
        let (input, mut output) = unsafe { (self.input.view(input)?, self.output.view_mut(output)?) };
        let run = |plan: &mut ReorderPlan<D>| {
            (plan.run(&input, &mut output).map_err(Into::into), self.scratch_bytes)
        };
        with_plan(&(self.job.clone(), gpu), || Ok(device.plan_reorder(reorder)?), run)
    }
}

#[pymethods]
impl Convert {
    #[new]
    fn new(steps: &str, input: Description, output: Description) -> Result<Self> {
        Self::of(&serde_json::from_str(steps)?, input.array()?, output.array()?)
    }

    fn run(
        &self,
        py: Python<'_>,
        input: usize,
        output: usize,
        gpu: Option<usize>,
        stream: usize,
    ) -> Result<()> {
        // SAFETY: the package gives the addresses of the arrays that it described, and a stream of their GPU.
        py.detach(|| unsafe {
            self.run_at(input, output, gpu.map(|ordinal| Stream { ordinal, handle: stream }))
        })
    }
}
