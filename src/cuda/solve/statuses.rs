//! Each system's status and the counts of a plan, on the device. Mirrors kernels/solve/common/statuses.cuh.

use std::mem::offset_of;

use cudarc::driver::sys::CUdeviceptr;

use crate::cuda::Gpu;
use crate::cuda::driver::{mirrored, same_layout, same_values};
use crate::cuda::memory::{Regions, Scratch};
use crate::problem::Spec;
use crate::{Accuracy, Result, Status, Statuses};

mirrored! {
    pub(crate) struct StatusBuffers {
        pub codes: CUdeviceptr,
        pub counts: CUdeviceptr,
        /// 0, or the address of a byte for each system that says to reject it whatever its answer.
        pub vetoes: CUdeviceptr,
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
        self.counts + offset_of!(Counts, last_repaired) as u64
    }

    fn systems(spec: &Spec) -> usize {
        if spec.accuracy == Accuracy::Unchecked { 0 } else { spec.batch }
    }
}

mirrored! {
    struct Counts {
        failures: u64,
        last_repaired: u64,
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
        ])
}

/// Status buffers that a plan owns.
pub(crate) struct OwnedStatuses {
    pub codes: Scratch,
    counts: Scratch,
}

impl OwnedStatuses {
    pub fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let codes = Scratch::zeroed(gpu, StatusBuffers::systems(spec))?;
        Ok(Self { codes, counts: Scratch::zeroed(gpu, size_of::<Counts>())? })
    }

    pub fn buffers(&self) -> StatusBuffers {
        StatusBuffers { codes: self.codes.address(), counts: self.counts.address(), vetoes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.codes.len() + self.counts.len()
    }

    /// The first `count`.
    pub fn read(&self, gpu: &Gpu, count: usize) -> Result<Statuses> {
        Statuses::decode(
            self.codes.read_first(gpu, count)?.into_iter(),
            self.counts(gpu)?.last_repaired as usize,
        )
    }

    pub fn failures(&self, gpu: &Gpu) -> Result<u64> {
        Ok(self.counts(gpu)?.failures)
    }

    pub fn reset_failures(&mut self, gpu: &Gpu) -> Result<()> {
        const { assert!(offset_of!(Counts, failures) == 0) };
        self.counts.write(gpu, &[0u64])
    }

    fn counts(&self, gpu: &Gpu) -> Result<Counts> {
        Ok(self.counts.read(gpu)?[0])
    }
}
