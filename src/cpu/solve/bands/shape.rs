//! Where the entries of a wide system lie, in its diagonals and in a band.

use crate::problem::Spec;

#[derive(Clone, Copy)]
pub struct Shape {
    /// Rows of blocks. With five diagonals a block is one entry.
    pub n: usize,
    pub block: usize,
    /// The diagonals on each side of the main one: 2, or 1 with blocks.
    pub reach: usize,
    pub is_periodic: bool,
}

impl Shape {
    pub fn of(spec: &Spec) -> Self {
        let (form, is_periodic) = (&spec.form, spec.is_periodic());
        Self { n: spec.n, block: form.block(), reach: form.diagonals().len() / 2, is_periodic }
    }

    /// Calls `work` with this shape, whose band is then a constant, so that loops unroll.
    #[inline(always)]
    pub fn specialised<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match (self.reach, self.is_periodic) {
            (2, false) => work(Self { block: 1, reach: 2, is_periodic: false, ..self }),
            (2, true) => work(Self { block: 1, reach: 2, is_periodic: true, ..self }),
            (_, false) => work(Self { reach: 1, is_periodic: false, ..self }),
            (_, true) => work(Self { reach: 1, is_periodic: true, ..self }),
        }
    }

    #[inline(always)]
    pub fn unknowns(self) -> usize {
        self.n * self.block
    }

    #[inline(always)]
    pub fn diagonals(self) -> usize {
        2 * self.reach + 1
    }

    /// The row whose unknowns a diagonal multiplies in row `i`, unless that is an unused corner.
    #[inline(always)]
    pub fn neighbour(self, i: usize, diagonal: usize) -> Option<usize> {
        match (i + diagonal).wrapping_sub(self.reach) {
            inside if inside < self.n => Some(inside),
            outside => self.is_periodic.then(|| (outside as isize).rem_euclid(self.n as isize) as usize),
        }
    }

    /// The blocks on each side of the band's diagonal.
    #[inline(always)]
    pub fn half_width(self) -> usize {
        self.reach << usize::from(self.is_periodic)
    }

    /// Taking a periodic system's rows in the order 0, n-1, 1, n-2, ... moves its corners into a band twice as wide.
    #[inline(always)]
    pub fn position_of(self, i: usize) -> usize {
        if self.is_periodic { (2 * i).min(2 * (self.n - i) - 1) } else { i }
    }

    #[inline(always)]
    pub fn row_at(self, position: usize) -> usize {
        match (self.is_periodic, position % 2) {
            (false, _) => position,
            (true, 0) => position / 2,
            (true, _) => self.n - 1 - position / 2,
        }
    }
}
