//! The two kernels that pivot: a serial LU with a thread to each system, and repair, in which the whole grid shares
//! each system as a tree.

mod band;
mod serial;
#[cfg(test)]
mod tests;
mod tree;

use super::estimate::{serial_us, tree_us};
use super::systems::{Dense, Strided};
use crate::cuda::Limits;
use crate::cuda::driver::compile::Source;
use crate::cuda::driver::kernel::Kernel;
use crate::cuda::memory::regions::Regions;
use crate::cuda::solve::call::Call;
use crate::problem::Spec;
use crate::{Operand, Result};
pub(super) use band::factor_bytes;
pub(super) use serial::{KINDS, SerialJob, SerialLu, Store};
pub(super) use tree::{Purpose, Repair, RepairJob};

/// One thread walks this many rows about as soon as a tree would solve them.
const MOST_ROWS_TO_WALK_FIRST: usize = 32;
/// Up to here, factors beat a tree however few the systems are.
const MOST_ROWS_ALWAYS_FACTORED: usize = 256;
/// No thread is ever left alone with a longer system.
const MOST_SERIAL_ROWS: usize = 4096;

/// What a plan's scratch may take: a tenth of the input, or 64 MiB if that is more.
fn scratch_allowance(spec: &Spec) -> usize {
    let input_bytes = spec
        .arrays
        .iter()
        .filter(|&(operand, _)| operand != Operand::Solution)
        .map(|(_, array)| array.reach.len() * array.element.size())
        .fold(0, usize::saturating_add);
    (input_bytes / 10).max(64 << 20)
}

/// A thread to each system does less work, but needs many systems to fill the device.
pub(super) fn prefers_serial(spec: &Spec, limits: &Limits) -> bool {
    spec.n <= MOST_ROWS_TO_WALK_FIRST
        || (spec.n <= MOST_SERIAL_ROWS && serial_us(spec, limits) < tree_us(spec, limits))
}

/// Only a serial LU can use factors.
pub(super) fn stores_factors(spec: &Spec, limits: &Limits) -> bool {
    spec.n <= MOST_ROWS_ALWAYS_FACTORED || prefers_serial(spec, limits)
}

/// The problem as it is after the fast method, which may have moved the right-hand side to a backup.
fn with_backup(spec: &Spec, backup: Option<Dense>) -> Spec {
    let mut spec = spec.clone();
    if let Some(dense) = backup {
        let Strided { array, batch_strides, .. } = Strided::dense(&spec, dense);
        spec.batch_axes
            .iter_mut()
            .zip(batch_strides)
            .for_each(|(axis, stride)| axis.strides[Operand::Rhs] = stride);
        (spec.arrays[Operand::Rhs], spec.in_place) = (array, false);
    }
    spec
}

/// How a plan pivots. It depends on the problem alone, never on how many systems are rejected, since each way
/// rounds differently.
pub(super) enum Job {
    Serial(SerialJob),
    Tree(RepairJob),
}

impl Job {
    pub fn every_system(spec: &Spec, limits: &Limits) -> Result<Self> {
        Ok(match prefers_serial(spec, limits) {
            true => Self::Serial(SerialJob::solving(spec)),
            false => Self::Tree(RepairJob::new(spec.clone(), true)?),
        })
    }

    pub fn repair(spec: &Spec, backup: Option<Dense>) -> Result<Self> {
        RepairJob::new(with_backup(spec, backup), false).map(Self::Tree)
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Serial(job) => job.source(),
            Self::Tree(job) => job.source(),
        }
    }
}

/// A job with its kernel and scratch.
pub(super) enum Pivot {
    Serial(Box<SerialLu>),
    Tree(Box<Repair>),
}

impl Pivot {
    /// `kernel` is that of `job.source`.
    pub fn new(
        limits: &Limits,
        job: Job,
        kernel: Kernel,
        other_scratch: usize,
        regions: &mut Regions,
    ) -> Result<Self> {
        Ok(match job {
            Job::Serial(job) => Self::Serial(
                SerialLu::new(limits, &job, kernel, Store::default(), other_scratch, regions)?.into(),
            ),
            Job::Tree(job) => Self::Tree(Repair::new(limits, job, kernel, other_scratch, regions)?.into()),
        })
    }

    /// # Safety
    /// The call must be valid, with the backup's address for the right-hand side if the job has one.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Serial(serial) => serial.enqueue(call),
                Self::Tree(repair) => repair.enqueue(call, Purpose::Solve),
            }
        }
    }
}
