//! What streaming does to one row of one tile, on its way down and on its way up.

use crate::cpu::solve::check::{QuickCheck, Reduction, RowCheck, StandardCheck};
use crate::cpu::solve::math::{KeptRow, Lanes, Number, Row};
use crate::cpu::solve::methods::EliminatedRow;

/// A row of a tile, and the eliminated row above it.
#[derive(Clone, Copy)]
pub struct StackedRow<V> {
    pub row: KeptRow<V, 1, 1>,
    pub ratio: Number<V, 1>,
    pub y: Number<V, 1>,
}

impl<V: Lanes> StackedRow<V> {
    /// Keeps `row`, and moves `current` down past it. Assigning field by field spares copies through the call stack.
    #[inline(always)]
    pub fn eliminate(&mut self, row: Row<V, 1, 1>, current: &mut EliminatedRow<V, 1, 1>, row_sums: bool) {
        self.row = KeptRow::of(row);
        self.ratio = current.ratio;
        self.y = current.y;
        if row_sums {
            EliminatedRow { ratio: current.ratio, sum: current.sum, y: current.y, .. } =
                current.followed_by(&row, false, true);
        } else {
            EliminatedRow { ratio: current.ratio, y: current.y, .. } =
                current.followed_by(&row, false, false);
        }
    }
}

/// A tile on its way up: the unknowns of its next row and of the row after, and the checks of the rows it has left.
#[derive(Clone, Copy)]
pub struct Rising<V> {
    pub own: Number<V, 1>,
    pub after: Number<V, 1>,
    pub quick: QuickCheck<V>,
    pub standard: StandardCheck<V>,
}

impl<V: Lanes> Rising<V> {
    /// Starts a tile that has come down to its `last` eliminated row.
    #[inline(always)]
    pub fn start(&mut self, last: &EliminatedRow<V, 1, 1>, row_sums: bool) {
        (self.own, self.after) = (last.y, last.y.zeroed());
        match row_sums {
            true => self.standard = StandardCheck::none(last.y.re()),
            false => self.quick = QuickCheck::none(last.y.re()),
        }
    }

    /// Moves up past a row, measures it if it `checks`, and gives its unknown.
    #[inline(always)]
    pub fn pass(&mut self, kept: &StackedRow<V>, checks: bool, row_sums: bool) -> Number<V, 1> {
        let before = kept.y - self.own * kept.ratio;
        let unknowns = [before, self.own, self.after];
        if !row_sums {
            self.quick.include(QuickCheck::of_row(kept.row.row(), unknowns));
        } else if checks {
            self.standard.include(StandardCheck::of_row(kept.row.row(), unknowns));
        }
        self.after = self.own;
        self.own = before;
        self.after
    }
}
