//! What the threads of a solve are given, and what they give back.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use super::factors::{CpuFactors, Slot};
use super::lanes::Real;
use super::panels::{Panel, Panels};
use super::prefetch::Stream;
use super::remedy::Remedy;
use super::transfer::fits;
use super::verdict::Verdict;
use crate::cpu::buffer::HostPointer;
use crate::problem::Spec;
use crate::{Error, Operand, Result, Status};

/// One solve, as its threads share it.
pub(super) struct Job<'a> {
    pub spec: &'a Spec,
    pub panels: Panels,
    /// Indexed by `Operand`.
    pub origins: [HostPointer; 5],
    /// Empty if the solve is unchecked.
    pub statuses: &'a [AtomicU8],
    pub factors: Option<&'a CpuFactors>,
}

/// Some rows of one panel, in as many lanes as it has systems, or as the rows are cut into pieces.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub first_row: usize,
    /// In each lane.
    pub rows: usize,
    pub lanes: usize,
    /// Where the first system lies, and the step from one lane to the next. Indexed by `Operand`.
    pub offsets: [isize; 5],
    pub strides: [isize; 5],
}

impl Job<'_> {
    /// `operand` indexes `Operand`.
    pub fn address(&self, operand: usize, position: isize) -> *mut u8 {
        self.origins[operand].0.wrapping_offset(position * self.spec.arrays[operand].element.size() as isize)
    }

    #[inline(always)]
    pub fn set_status(&self, panel: &Panel, system: usize, status: Status) {
        self.statuses[panel.status(self.spec, system)].store(status as u8, Ordering::Relaxed);
    }

    /// What each operand spans in the `next` region, to be fetched in `steps`. Where that would not help, a stream
    /// is idle.
    pub fn streams(&self, next: Option<Region>, steps: usize) -> [Stream; 5] {
        let stream = |region: Region, operand: usize| {
            let array = &self.spec.arrays[operand];
            let across = region.strides[operand] * (region.lanes as isize - 1);
            let along = array.row_stride * (region.rows as isize - 1);
            let bytes =
                (across.unsigned_abs() + along.unsigned_abs() + 1).saturating_mul(array.element.size());
            let first = region.offsets[operand] + region.first_row as isize * array.row_stride;
            Stream::over(self.address(operand, first + across.min(0) + along.min(0)).addr(), bytes, steps)
        };
        std::array::from_fn(|operand| {
            next.and_then(|next| stream(next, operand)).unwrap_or(Stream::idle(self.spec))
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub repaired: usize,
    pub unsolved: usize,
}

impl Tally {
    /// Counts a system and gives its status. `pivot` gives the largest part of its answer, or why it has none.
    #[inline(always)]
    pub fn count<R: Real>(
        &mut self,
        spec: &Spec,
        verdict: Verdict<R>,
        pivoting_is_repair: bool,
        pivot: impl FnOnce(Remedy<R>) -> Result<R, Status>,
    ) -> Status {
        let (largest, is_repair) = match verdict {
            Verdict::Solved(largest) => (Ok(largest), false),
            Verdict::Repaired(largest) => (Ok(largest), true),
            Verdict::Unsolved(status) => (Err(status), false),
            Verdict::Pivot(remedy) => (pivot(remedy), pivoting_is_repair),
            Verdict::Unclear | Verdict::Amend(_) => {
                unreachable!("these are settled before a system is counted")
            }
        };
        let status = match largest {
            Ok(largest) if fits(largest, spec.arrays[Operand::Solution].element) => Status::Solved,
            Ok(_) => Status::NonFinite,
            Err(status) => status,
        };
        self.repaired += usize::from(is_repair && status == Status::Solved);
        self.unsolved += usize::from(status != Status::Solved);
        status
    }
}

/// Hands out panels.
pub(super) type Take<'a> = &'a dyn Fn() -> Option<Range<usize>>;

/// A worker with its types erased.
pub(super) trait Work: Send + Sync {
    /// Solves the panels that `take` hands out, until it has no more.
    ///
    /// # Safety
    /// The job must be for this worker's `Spec` and `Panels`, over buffers that are bound to that spec and still
    /// borrowed. No panel may be handed out twice.
    unsafe fn solve(&mut self, job: &Job, take: Take) -> Tally;

    /// Fills the slots of the matrices that need pivoting, in the order of their statuses, and counts the bytes of
    /// their factors.
    ///
    /// # Safety
    /// As for `solve`, but only the diagonals are touched.
    unsafe fn factor(&mut self, _: &Job, _: Take, _: &[Slot]) -> Result<usize> {
        Err(Error::invalid("factors need a worker that holds whole systems"))
    }

    fn scratch_bytes(&self) -> usize;
}
