//! The part of a panel that is copied at a time.

use std::ops::Range;

use crate::Operand;
use crate::cpu::prefetch::{Lookahead, Prefetcher};
use crate::cpu::solve::schedule::Panel;

/// Some rows of a panel, with a lane for each of its systems or for each partition of its only one.
pub struct Region<'a> {
    pub(super) panel: &'a Panel<'a>,
    /// Those of the first lane.
    pub(super) rows: Range<usize>,
    pub(super) lanes: usize,
    is_partitioned: bool,
}

impl<'a> Region<'a> {
    pub fn whole(panel: &'a Panel) -> Self {
        Self::new(panel, 0..panel.spec().n, 1)
    }

    /// `rows` are those of the first of some consecutive partitions. Where there are several, none may have a corner.
    pub fn new(panel: &'a Panel, rows: Range<usize>, partitions: usize) -> Self {
        let (n, is_partitioned) = (panel.spec().n, partitions > 1);
        let is_inside = panel.systems() == 1 && rows.start > 0 && rows.start + partitions * rows.len() < n;
        assert!(if is_partitioned { is_inside } else { rows.end <= n });
        Self { panel, rows, lanes: partitions * panel.systems(), is_partitioned }
    }

    /// The elements from one lane to the next.
    pub(super) fn lane_stride(&self, operand: Operand) -> isize {
        let spec = self.panel.spec();
        match self.is_partitioned {
            true => spec.arrays[operand].row_stride * self.rows.len() as isize,
            false => spec.batch_axes[0].strides[operand],
        }
    }

    /// Fetches what each operand covers in `steps`, except where that would not help.
    pub fn lookahead(&self, steps: usize) -> Lookahead {
        let idle = Lookahead::idle(self.panel.spec());
        let over = |operand| {
            let array = &self.panel.spec().arrays[operand];
            let across = self.lane_stride(operand) * (self.lanes as isize - 1);
            let (along, size) = (array.row_stride * (self.rows.len() as isize - 1), array.element.size());
            let bytes = (across.unsigned_abs() + along.unsigned_abs() + 1).saturating_mul(size);
            let first = self.rows.start as isize * array.row_stride + across.min(0) + along.min(0);
            let first = self.panel.origin(operand).wrapping_offset(first * size as isize);
            Prefetcher::over(first.addr(), bytes, steps).unwrap_or(idle.rhs)
        };
        let matrix = [Operand::Lower, Operand::Diag, Operand::Upper].map(over);
        Lookahead { matrix, rhs: over(Operand::Rhs), solution: over(Operand::Solution) }
    }
}
