//! What one solve is given, and the panels of it that threads take.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use super::panels::Panels;
use super::records::Records;
use crate::cpu::buffer::HostPointer;
use crate::cpu::solve::check::{Tally, TileStatuses};
use crate::cpu::solve::math::{Number, Real};
use crate::cpu::solve::methods::CpuFactors;
use crate::error_bound::Stage;
use crate::problem::{BatchAxis, Bound, Given, Operands, Spec};
use crate::{Operand, Status};

/// In place of the status of a system that one pool has left to the next.
const LEFT: u8 = u8::MAX;

/// What a call does with its systems. Only the workers of composed rows, and those of a rank, do anything but solve.
#[derive(Clone, Copy)]
pub enum Task {
    Solve,
    Multiply,
    /// With a real for each system.
    BoundErrors(Stage, HostPointer),
    /// Into reduced rows or, if the records have no room for those, their right-hand sides.
    Reduce(Records),
    /// From interface values, and into residuals.
    Substitute(Records, Records),
}

/// One solve, as its threads share it.
pub struct Call<'a> {
    pub spec: &'a Spec,
    pub panels: Panels,
    pub factors: Option<&'a CpuFactors>,
    /// Only the systems that an earlier pool has left are to be solved.
    pub is_second: bool,
    pub task: Task,
    origins: Given<HostPointer>,
    /// Empty if the solve is unchecked, and has one pool.
    statuses: &'a [AtomicU8],
    next_panel: AtomicUsize,
}

impl<'a> Call<'a> {
    /// # Safety
    /// The buffers must hold the systems of `spec` and stay borrowed while this lives, any solution exclusively. The
    /// panels, and every worker that is given this call, must have been made for `spec`, or the workers for its whole.
    /// Any ranges must have been checked.
    pub unsafe fn new(
        spec: &'a Spec,
        buffers: &Given<Bound<HostPointer>>,
        panels: Panels,
        statuses: &'a [AtomicU8],
        factors: Option<&'a CpuFactors>,
    ) -> Self {
        let origins = buffers.map(|_, buffer| buffer.origin_pointer()).with_rhs();
        let panels = origins.get(Operand::Rhs).map_or(panels, |rhs| panels.aligned(spec, rhs.0.addr()));
        let (task, next_panel) = (Task::Solve, AtomicUsize::new(0));
        Self { spec, panels, factors, is_second: false, task, origins, statuses, next_panel }
    }

    /// Alpha and beta.
    pub fn scalars<R: Real, const PARTS: usize>(&self) -> [Number<R, PARTS>; 2] {
        self.origins.scalars.map(Number::of_scalar)
    }

    /// Some consecutive panels that no thread has had.
    pub fn take_share(&self) -> Option<impl Iterator<Item = Panel<'_>>> {
        let Panels { share, count, .. } = self.panels;
        let first = self.next_panel.fetch_add(share, Ordering::Relaxed);
        (first < count).then(|| (first..count.min(first + share)).map(|index| self.panel(index)))
    }

    /// Takes one share after another, until none is left.
    pub fn take_panels(&self) -> impl Iterator<Item = Panel<'_>> {
        std::iter::from_fn(|| self.take_share()).flatten()
    }

    /// No systems, at the start of the batch.
    pub fn empty_panel(&self) -> Panel<'_> {
        Panel {
            call: self,
            systems: 0,
            origins: self.origins.first.map(|_, origin| origin.0),
            first_status: 0,
        }
    }

    /// The system with this status.
    ///
    /// # Safety
    /// It must exist, and be in no other panel that is in use.
    pub unsafe fn system(&self, status: usize) -> Panel<'_> {
        let number = self.spec.number_of(status);
        self.panel_of(number..number + 1)
    }

    fn panel(&self, index: usize) -> Panel<'_> {
        self.panel_of(self.panels.systems(self.spec, index))
    }

    #[inline]
    fn panel_of(&self, systems: Range<usize>) -> Panel<'_> {
        let (mut panel, mut rest) = (Panel { systems: systems.len(), ..self.empty_panel() }, systems.start);
        if self.spec.form.sides > 1 {
            let side = systems.start / self.spec.per_side();
            panel.origins = self.origins.of_side(side).map(|_, origin| origin.0);
        }
        for axis in &self.spec.batch_axes {
            panel = panel.moved(axis, rest % axis.extent);
            rest /= axis.extent;
        }
        panel
    }
}

/// Consecutive systems along the first batch axis. A call hands out each system once, and a panel cannot leave its
/// thread unless that is vouched for. So whoever holds one may read its inputs and write its solution.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    call: &'a Call<'a>,
    systems: usize,
    /// Where its first system lies.
    origins: Operands<*mut u8>,
    first_status: usize,
}

impl<'a> Panel<'a> {
    #[inline(always)]
    pub fn spec(&self) -> &'a Spec {
        self.call.spec
    }

    pub fn call(&self) -> &'a Call<'a> {
        self.call
    }

    #[inline(always)]
    pub fn systems(&self) -> usize {
        self.systems
    }

    #[inline(always)]
    pub fn origin(&self, operand: Operand) -> *mut u8 {
        self.origins[operand]
    }

    /// At most `systems` of its systems, from `first` on.
    pub fn part(&self, first: usize, systems: usize) -> Self {
        let systems = systems.min(self.systems.saturating_sub(first));
        Self { systems, ..self.moved(&self.spec().batch_axes[0], first) }
    }

    #[inline(always)]
    fn moved(&self, axis: &BatchAxis, steps: usize) -> Self {
        let origins = self.origins.map(|operand, origin| {
            let size = self.spec().arrays[operand].element.size();
            origin.wrapping_offset(steps as isize * axis.strides[operand] * size as isize)
        });
        Self { origins, first_status: self.first_status + steps * axis.status_stride, ..*self }
    }

    #[inline(always)]
    pub fn status_index(&self, system: usize) -> usize {
        self.first_status + system * self.spec().batch_axes[0].status_stride
    }

    #[inline(always)]
    pub fn set_status(&self, system: usize, status: Status) {
        self.call.statuses[self.status_index(system)].store(status as u8, Ordering::Relaxed);
    }

    /// Leaves its systems to the next pool, with their inputs as they were.
    pub fn leave(&self, tally: &mut Tally) {
        tally.left += self.systems;
        (0..self.systems)
            .for_each(|system| self.call.statuses[self.status_index(system)].store(LEFT, Ordering::Relaxed));
    }

    /// Each run of its systems that an earlier pool has left.
    pub fn runs_left(&self) -> impl Iterator<Item = Self> {
        let is_left =
            |&system: &usize| self.call.statuses[self.status_index(system)].load(Ordering::Relaxed) == LEFT;
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = (end..self.systems).find(is_left)?;
            end = (start..self.systems).find(|system| !is_left(system)).unwrap_or(self.systems);
            Some(self.part(start, end - start))
        })
    }

    /// Sets and counts the statuses of `lanes` systems, from `first` on.
    #[inline(always)]
    pub fn record(&self, first: usize, lanes: usize, statuses: &TileStatuses, tally: &mut Tally) {
        tally.unsolved += statuses.unsolved;
        let (first, stride) = (self.status_index(first), self.spec().batch_axes[0].status_stride);
        for (lane, &code) in statuses.codes[..lanes].iter().enumerate() {
            self.call.statuses[first + lane * stride].store(code as u8, Ordering::Relaxed);
        }
    }
}
