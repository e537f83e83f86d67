//! Each system's status and the counts of a plan, on the device. Mirrors kernels/solve/common/statuses.cuh.

use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::CUdeviceptr;

use super::summary::{PostedSummary, Summary};
use crate::cuda::Gpu;
use crate::cuda::driver::{mirrored, same_layout, same_values};
use crate::cuda::memory::{Regions, Scratch};
use crate::error::try_vec;
use crate::problem::Spec;
use crate::{Accuracy, Result, Status, Statuses};

mirrored! {
    pub(crate) struct StatusBuffers {
        pub codes: CUdeviceptr,
        pub counts: CUdeviceptr,
        /// 0, or the address of a byte for each system that says to reject it whatever its answer.
        pub vetoes: CUdeviceptr,
        /// 0, or where the host reads the summary.
        pub posted: CUdeviceptr,
    }
}

impl StatusBuffers {
    /// The statuses, which each solve writes unless its systems have no rows, and then the counts.
    pub fn regions(spec: &Spec) -> Regions {
        let mut regions = Regions::default();
        regions.reserve(Self::systems(spec), spec.is_empty().then_some(Status::Solved as u8));
        regions.reserve(size_of::<Counts>(), Some(0));
        regions
    }

    /// Where a solve leaves the number of systems that it repaired.
    pub fn repaired(&self) -> CUdeviceptr {
        self.counts + offset_of!(Counts, summary.last_repaired) as u64
    }

    fn systems(spec: &Spec) -> usize {
        if spec.accuracy == Accuracy::Unchecked { 0 } else { spec.batch }
    }
}

mirrored! {
    struct Counts {
        summary: Summary,
        failed: u64,
        repaired: u64,
        any_rejected: u32,
        finished_blocks: u32,
    }
}

/// What the kernels share with this file, beyond their parameters.
pub(super) fn mirrors() -> String {
    same_layout::<Counts>("Counts")
        + &same_values(&[
            ("sizeof(Status)", size_of::<Status>()),
            ("SOLVED", Status::Solved as usize),
            ("SINGULAR", Status::Singular as usize),
            ("NON_FINITE", Status::NonFinite as usize),
            ("OUT_OF_BOUNDS", Status::OutOfBounds as usize),
        ])
}

/// Status buffers that a plan owns.
pub(crate) struct OwnedStatuses {
    pub codes: Scratch,
    counts: Scratch,
    summary: PostedSummary,
    /// A solve was only partly queued, so the summary may not speak for the codes.
    was_interrupted: AtomicBool,
}

impl OwnedStatuses {
    pub fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        Ok(Self {
            codes: Scratch::zeroed(gpu, StatusBuffers::systems(spec))?,
            counts: Scratch::zeroed(gpu, size_of::<Counts>())?,
            summary: PostedSummary::new(gpu)?,
            was_interrupted: false.into(),
        })
    }

    pub fn buffers(&self) -> StatusBuffers {
        let (codes, counts) = (self.codes.address(), self.counts.address());
        StatusBuffers { codes, counts, vetoes: 0, posted: self.summary.address() }
    }

    pub fn bytes(&self) -> usize {
        self.codes.len() + self.counts.len()
    }

    pub fn note_interruption(&self) {
        self.was_interrupted.store(true, Ordering::Release);
    }

    /// The first `count`. They are copied only if a system is unsolved.
    pub fn read(&self, gpu: &Gpu, count: usize) -> Result<Statuses> {
        let Summary { last_failed, last_repaired, .. } = self.summary.wait()?;
        match last_failed == 0 && !self.was_interrupted.load(Ordering::Acquire) {
            true => Ok(Statuses::new(try_vec(Status::Solved, count)?, last_repaired as usize)),
            false => Statuses::decode(self.codes.read_first(gpu, count)?.into_iter(), last_repaired as usize),
        }
    }

    pub fn failures(&self) -> Result<u64> {
        Ok(self.summary.wait()?.failures)
    }

    pub fn failures_so_far(&self) -> u64 {
        self.summary.failures_so_far()
    }

    pub fn reset_failures(&mut self, gpu: &Gpu) -> Result<()> {
        const { assert!(offset_of!(Counts, summary.failures) == 0) };
        self.counts.write(gpu, &[0u64])?;
        self.summary.reset_failures()
    }
}
