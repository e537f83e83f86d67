//! Hands the stages of an error bound to workers.

use super::memory::check_ranges;
use super::schedule::{Task, WorkerPool};
use super::workers::{Purpose, choose_workers};
use crate::Result;
use crate::cpu::buffer::HostPointer;
use crate::cpu::device::Cpu;
use crate::device::Estimator;
use crate::error_bound::Stage;
use crate::problem::{Bound, Given, Spec};

/// It has no pool if the problem has no unknowns.
pub struct CpuEstimator(Option<WorkerPool>);

impl CpuEstimator {
    pub(crate) fn new(spec: &Spec) -> Result<Self> {
        Ok(Self(if spec.is_empty() { None } else { choose_workers(spec, Purpose::ErrorBounds)? }))
    }
}

impl Estimator<Cpu> for CpuEstimator {
    unsafe fn advance(
        &mut self,
        spec: &Spec,
        stage: Stage,
        buffers: &Given<Bound<HostPointer>>,
        bounds: &Bound<HostPointer>,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the pool was made for this spec and this task.
        unsafe {
            check_ranges(spec, buffers)?;
            match &mut self.0 {
                Some(pool) => pool.perform(Task::BoundErrors(stage, bounds.origin_pointer()), spec, buffers),
                None => bounds.origin_pointer().0.write_bytes(0, spec.batch * bounds.element.size()),
            }
        }
        Ok(())
    }
}
