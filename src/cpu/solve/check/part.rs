//! The parts that zero couplings cut a diffusion matrix into. Each is judged as it would be alone.

use std::ops::Range;

use crate::cpu::solve::math::{Real, Row, Rows};

/// Consecutive rows that are coupled both ways.
#[derive(Clone, Copy, Default)]
pub struct Part {
    /// A periodic system's may lie across its ends, so this may be negative.
    start: isize,
    pub end: usize,
    has_negative_sum: bool,
    has_lost_mass: bool,
    /// It has an unbalanced row, or leans on another part.
    is_anchored: bool,
}

impl Part {
    /// The one with row `i`, in a cut system of `n` rows.
    pub fn around<R: Real, const M: usize, const X: usize>(i: usize, n: usize, row: Rows<R, M, X>) -> Self {
        let (mut part, middle) = (Self::default(), row(i));
        part.include(middle);
        let [before, after] = [false, true].map(|is_forward| {
            let couplings = |row: Row<R, M, X>| {
                let [lower, upper] = [row.lower, row.upper].map(|entry| !entry.largest_part().is_zero());
                if is_forward { (lower, upper) } else { (upper, lower) }
            };
            let (mut steps, mut reaches_on) = (0, couplings(middle).1);
            while reaches_on && steps < n {
                let next = row(if is_forward { i + steps + 1 } else { i + n - steps - 1 } % n);
                if !couplings(next).0 {
                    part.is_anchored = true;
                    break;
                }
                part.include(next);
                (steps, reaches_on) = (steps + 1, couplings(next).1);
            }
            steps
        });
        Self { start: i as isize - before as isize, end: i + after + 1, ..part }
    }

    fn include<R: Real, const M: usize, const X: usize>(&mut self, row: Row<R, M, X>) {
        let sum = row.sum().along(row.diag);
        self.has_negative_sum |= sum < R::zero();
        self.has_lost_mass |= sum <= R::zero();
        self.is_anchored |= row.imbalance() > R::zero();
    }

    /// Whether its rows are all balanced, and coupled only to each other.
    pub fn is_enclosed(&self) -> bool {
        !self.is_anchored
    }

    pub fn floats(&self) -> bool {
        self.is_enclosed() && self.has_lost_mass
    }

    pub fn has_row(&self, i: usize, n: usize) -> bool {
        [i as isize, i as isize - n as isize, (i + n) as isize]
            .iter()
            .any(|i| (self.start..self.end as isize).contains(i))
    }

    /// Visits those of `rows` whose part has noisy sums. It becomes the last part met, which the next call need not
    /// walk again.
    pub fn for_noisy_rows<R: Real, const M: usize, const X: usize>(
        &mut self,
        rows: Range<usize>,
        n: usize,
        row: Rows<R, M, X>,
        mut visit: impl FnMut(usize),
    ) {
        for i in rows {
            if !self.has_row(i, n) {
                *self = Self::around(i, n, row);
            }
            if self.has_negative_sum || self.floats() {
                visit(i);
            }
        }
    }
}
