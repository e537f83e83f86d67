//! Changes of layout and type, on raw addresses.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::gather;
use super::parameters::{Arrays, MOST_ARRAYS};
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::compile::Source;
use crate::cuda::kernel::{Divisor, Kernel, Launch};
use crate::reorder::Job;

/// Kernels for a list of jobs. Equal jobs share a launch.
pub(crate) struct Reorderer {
    groups: Vec<Group>,
}

struct Group {
    job: Job,
    /// Positions in the list of jobs.
    members: Vec<usize>,
    starts: [i64; 2],
    kernel: Kernel,
    parameters: gather::Parameters,
    blocks: usize,
}

impl Reorderer {
    /// Checks the jobs and compiles for them. Empty ones are allowed.
    pub fn new(gpu: &Gpu, jobs: &[Job]) -> Result<Self> {
        Self::scaling(gpu, jobs, false)
    }

    pub(super) fn scaling(gpu: &Gpu, jobs: &[Job], scales: bool) -> Result<Self> {
        let mut groups: Vec<Group> = Vec::new();
        for (index, &job) in jobs.iter().enumerate() {
            job.check()?;
            if let Some(group) = groups.iter_mut().find(|group| group.job == job) {
                group.members.push(index);
            } else if !job.is_empty() {
                let walk = job.walk();
                let parameters = gather::Parameters::new(&walk);
                let source = Source::new(&gather::FAMILY).element("In", job.from).element("Out", job.to);
                let source = source.element("Work", job.arithmetic()).constant("SCALES", scales);
                groups.push(Group {
                    job,
                    members: vec![index],
                    starts: [
                        (walk.input_start * job.from.size() as isize) as i64,
                        (walk.output_start * job.to.size() as isize) as i64,
                    ],
                    kernel: gpu.kernel(source.constant("THREADS", gather::THREADS))?,
                    blocks: parameters.blocks(gpu.limits()),
                    parameters,
                });
            }
        }
        Ok(Self { groups })
    }

    /// Queues every job. It neither allocates device memory nor waits, so `stream` may be capturing.
    ///
    /// # Safety
    /// The context must be current. `inputs[i]` and `outputs[i]` must be the addresses of element `[0, 0, ...]`
    /// of buffers that fit job `i`, aligned to their elements. No output may meet another buffer.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        inputs: &[CUdeviceptr],
        outputs: &[CUdeviceptr],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_scaled(stream, inputs, outputs, 1.0) }
    }

    /// # Safety
    /// As for `enqueue`.
    pub(super) unsafe fn enqueue_scaled(
        &self,
        stream: CUstream,
        inputs: &[CUdeviceptr],
        outputs: &[CUdeviceptr],
        scale: f64,
    ) -> Result<()> {
        for group in &self.groups {
            for members in group.members.chunks(MOST_ARRAYS) {
                let mut parameters = group.parameters;
                parameters.arrays = Arrays { scale, blocks: Divisor::new(group.blocks), ..Arrays::default() };
                for (slot, &member) in members.iter().enumerate() {
                    parameters.arrays.inputs[slot] = inputs[member].wrapping_add_signed(group.starts[0]);
                    parameters.arrays.outputs[slot] = outputs[member].wrapping_add_signed(group.starts[1]);
                }
                let launch = Launch::new(group.blocks * members.len(), gather::THREADS, 0)?.overlapping();
                // SAFETY: the caller's promise; the parameters walk just the elements of the job.
                unsafe { group.kernel.launch(stream, launch, &parameters)? };
            }
        }
        Ok(())
    }
}
