//! The part of a panel that is copied at a time.

use std::ops::Range;

use crate::Operand;
use crate::cpu::prefetch::Lookahead;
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

    /// Fetches all of the `next` region, if there is one.
    pub fn lookahead_to(next: Option<Self>) -> Lookahead {
        next.map_or(Lookahead::idle(), |next| next.lookahead(&next))
    }

    /// Fetches its inputs, and the solution of the region that will be `stored` next.
    pub fn lookahead(&self, stored: &Self) -> Lookahead {
        let solution = stored.span(Operand::Solution).filter(|_| !self.panel.spec().in_place);
        Lookahead::over(
            solution.into_iter().chain(
                Operand::INPUTS
                    .iter()
                    .chain(&[Operand::Conductance])
                    .rev()
                    .filter_map(|&operand| self.span(operand)),
            ),
        )
    }

    /// The addresses that an operand covers, unless the lanes share it or it is mostly gaps.
    fn span(&self, operand: Operand) -> Option<Range<usize>> {
        let (array, lane_stride) = (self.panel.spec().arrays.get(operand)?, self.lane_stride(operand));
        let (across, along) =
            (lane_stride * (self.lanes as isize - 1), array.row_stride * (self.rows.len() as isize - 1));
        let (len, size) = (across.unsigned_abs() + along.unsigned_abs() + 1, array.element.size());
        let first = self.rows.start as isize * array.row_stride + across.min(0) + along.min(0);
        let first = self.panel.origin(operand).wrapping_offset(first * size as isize).addr();
        (lane_stride != 0 && len <= 2 * self.lanes * self.rows.len())
            .then(|| first..first.wrapping_add(len * size))
    }
}
