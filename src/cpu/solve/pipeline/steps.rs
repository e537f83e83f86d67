//! What a pipeline does to one row of one tile, on its way down and on its way up.

use crate::Operand;
use crate::cpu::solve::check::Screen;
use crate::cpu::solve::glance::{Glance, Sight};
use crate::cpu::solve::job::Job;
use crate::cpu::solve::lanes::Lanes;
use crate::cpu::solve::measure::Measure;
use crate::cpu::solve::number::{Number, Row};
use crate::cpu::solve::panels::Panel;
use crate::cpu::solve::thomas::Link;

/// A row of a tile, and the link above it.
#[derive(Clone, Copy)]
pub(super) struct Kept<V> {
    pub row: Row<V, 1, 1>,
    pub ratio: Number<V, 1>,
    pub y: Number<V, 1>,
}

impl<V: Lanes> Kept<V> {
    /// Keeps `row`, and moves `link` down past it. Assigning field by field spares copies through the call stack.
    #[inline(always)]
    pub fn eliminate(&mut self, row: Row<V, 1, 1>, link: &mut Link<V, 1, 1>, careful: bool) {
        self.row = row;
        self.ratio = link.ratio;
        self.y = link.y;
        if careful {
            Link { ratio: link.ratio, sum: link.sum, y: link.y, .. } = link.followed_by(&row, false, true);
        } else {
            Link { ratio: link.ratio, y: link.y, .. } = link.followed_by(&row, false, false);
        }
    }
}

/// A tile on its way up: the unknowns of its next row and of the row after, and the measures of the rows it has left.
#[derive(Clone, Copy)]
pub(super) struct Rising<V> {
    pub own: Number<V, 1>,
    pub after: Number<V, 1>,
    pub glance: Glance<V>,
    pub screen: Screen<V>,
}

impl<V: Lanes> Rising<V> {
    /// Starts a tile that has come down to its `last` link.
    #[inline(always)]
    pub fn start(&mut self, last: &Link<V, 1, 1>, careful: bool) {
        (self.own, self.after) = (last.y, last.y.zeroed());
        match careful {
            true => self.screen = Screen::none(last.y.re()),
            false => self.glance = Glance::none(last.y.re()),
        }
    }

    /// Moves up past a row, measures it if it `checks`, and gives its unknown.
    #[inline(always)]
    pub fn pass(&mut self, kept: &Kept<V>, checks: bool, careful: bool) -> Number<V, 1> {
        let before = kept.y - self.own * kept.ratio;
        let unknowns = [before, self.own, self.after];
        if !careful {
            self.glance.include(Glance::of_row(kept.row, unknowns));
        } else if checks {
            self.screen.include(Screen::of_row(kept.row, unknowns));
        }
        self.after = self.own;
        self.own = before;
        self.after
    }
}

/// Where the rows of a panel lie in one of the caller's arrays. They need not be aligned.
#[derive(Clone, Copy)]
pub(super) struct Lines<V> {
    first: *mut V,
    pitch_bytes: isize,
}

impl<V: Lanes> Lines<V> {
    #[inline(always)]
    pub fn of(job: &Job, panel: &Panel, operand: Operand) -> Self {
        let (index, array) = (operand as usize, &job.spec.arrays[operand]);
        Self {
            first: job.address(index, panel.offsets[index] + array.row_zero).cast(),
            pitch_bytes: array.row_stride.wrapping_mul(size_of::<V::Real>() as isize),
        }
    }

    #[inline(always)]
    pub fn row(self, i: usize) -> *mut V {
        self.first.wrapping_byte_offset(self.pitch_bytes.wrapping_mul(i as isize))
    }
}
