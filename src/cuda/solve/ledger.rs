use bytemuck::{Pod, Zeroable};

use crate::cuda::Gpu;
use crate::cuda::compile::mirror::{mirror, same_layout, same_values};
use crate::cuda::scratch::Scratch;
use crate::problem::Spec;
use crate::{Accuracy, Error, Result, Status, Statuses};

/// A plan's statuses and counts, on the device.
pub(crate) struct Ledger {
    statuses: Scratch,
    counts: Scratch,
}

/// Mirrors `Ledger` in kernels/solve/ledger.cuh.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LedgerParameters {
    statuses: u64,
    counts: u64,
    /// 0, or the address of a byte for each system that says to reject it whatever its answer.
    vetoes: u64,
}
mirror!(LedgerParameters: statuses, counts, vetoes);

impl LedgerParameters {
    pub fn with_vetoes(self, vetoes: &Scratch) -> Self {
        Self { vetoes: vetoes.address(), ..self }
    }
}

/// Mirrors `Counts` there.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Counts {
    failures: u64,
    last_repaired: u64,
    repaired: u64,
    any_rejected: u32,
    finished_blocks: u32,
}
mirror!(Counts: failures, last_repaired, repaired, any_rejected, finished_blocks);

/// What kernels/solve/ledger.cuh shares with this file, beyond the kernels' parameters.
pub(super) fn mirrors() -> String {
    same_layout::<Counts>("Counts")
        + &same_values(&[
            ("sizeof(Status)", size_of::<Status>()),
            ("SOLVED", Status::Solved as usize),
            ("SINGULAR", Status::Singular as usize),
            ("NON_FINITE", Status::NonFinite as usize),
        ])
}

impl Ledger {
    pub fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let systems = if spec.accuracy == Accuracy::Unchecked { 0 } else { spec.batch };
        Ok(Self {
            statuses: Scratch::zeroed(gpu, systems)?,
            counts: Scratch::zeroed(gpu, size_of::<Counts>())?,
        })
    }

    pub(super) fn parameters(&self) -> LedgerParameters {
        LedgerParameters { statuses: self.statuses.address(), counts: self.counts.address(), vetoes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.statuses.len() + self.counts.len()
    }

    pub fn statuses(&self, gpu: &Gpu) -> Result<Statuses> {
        Self::decode(&self.codes(gpu)?, self.counts(gpu)?.last_repaired)
    }

    /// `None` for a system that is rejected and not yet repaired.
    pub(super) fn status_of(code: u8) -> Option<Status> {
        [Status::Solved, Status::Singular, Status::NonFinite].get(usize::from(code)).copied()
    }

    pub fn decode(codes: &[u8], repaired: u64) -> Result<Statuses> {
        let statuses: Option<_> = codes.iter().copied().map(Self::status_of).collect();
        let statuses =
            statuses.ok_or(Error::NoStatus { reason: "the last solve failed part of the way through" })?;
        Ok(Statuses::new(statuses, repaired as usize))
    }

    /// Where a solve leaves what `decode` takes.
    pub fn addresses(&self) -> [u64; 2] {
        [self.statuses.address(), self.counts.address() + std::mem::offset_of!(Counts, last_repaired) as u64]
    }

    /// Waits, and gives the code of each system, even between the kernels of a solve.
    pub(super) fn codes(&self, gpu: &Gpu) -> Result<Vec<u8>> {
        self.statuses.read(gpu)
    }

    pub fn status_codes(&self) -> &Scratch {
        &self.statuses
    }

    pub fn failures(&self, gpu: &Gpu) -> Result<u64> {
        Ok(self.counts(gpu)?.failures)
    }

    pub fn reset_failures(&mut self, gpu: &Gpu) -> Result<()> {
        const { assert!(std::mem::offset_of!(Counts, failures) == 0) };
        self.counts.write(gpu, &[0u64])
    }

    fn counts(&self, gpu: &Gpu) -> Result<Counts> {
        Ok(self.counts.read(gpu)?[0])
    }
}
