//! What the threads of a solve are given, and what they give back.

use std::ops::Range;
use std::sync::atomic::AtomicU8;

use super::factors::{CpuFactors, Slot};
use super::panels::{Panel, Panels};
use super::prefetch::{RUN_LINES, Stream};
use crate::Result;
use crate::cpu::buffer::HostPointer;
use crate::problem::Spec;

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

impl Job<'_> {
    /// The address of the element at `position` in a panel's first system. `operand` indexes `Operand`.
    pub fn address(&self, panel: &Panel, operand: usize, position: isize) -> *mut u8 {
        let size = self.spec.arrays[operand].element.size() as isize;
        self.origins[operand].0.wrapping_offset((panel.offsets[operand] + position) * size)
    }

    /// The bytes that an operand spans in a panel, or its rows if it is interleaved, where fetching them helps.
    pub fn stream(&self, panel: &Panel, operand: usize) -> Option<Stream> {
        let (spec, array) = (self.spec, &self.spec.arrays[operand]);
        let (system_stride, size) = (spec.batch_axes[0].strides[operand], array.element.size());
        let across = system_stride * (panel.systems as isize - 1);
        let along = array.row_stride * (spec.n as isize - 1);
        let bytes = (across.unsigned_abs() + along.unsigned_abs() + 1).saturating_mul(size);
        let first = self.address(panel, operand, across.min(0) + along.min(0)).addr();
        Stream::over(first, bytes, spec.n * self.panels.tiles).or_else(|| {
            let step = array.row_stride.wrapping_mul(size as isize);
            Stream::in_runs(self.address(panel, operand, 0).addr(), panel.systems * size, step)
                .filter(|_| system_stride == 1 && self.panels.tiles == RUN_LINES)
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub repaired: usize,
    pub unsolved: usize,
}

/// Hands out panels.
pub(super) type Take<'a> = &'a dyn Fn() -> Option<Range<usize>>;

/// A `Worker` with its types erased.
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
    unsafe fn factor(&mut self, job: &Job, take: Take, slots: &[Slot]) -> Result<usize>;

    fn scratch_bytes(&self) -> usize;
}
