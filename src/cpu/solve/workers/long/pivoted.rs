//! Partial pivoting over the intervals of a panel of long, open systems. It gives the bits of a `SerialLu`'s first
//! attempt, but fills the lanes.

use std::convert::Infallible;

use super::interval::{Interval, PARTITION_ROWS};
use super::sweeps::{CheckLevel, Sweeps};
use crate::Result;
use crate::cpu::solve::check::{Reduction, StandardCheck};
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::cpu::solve::methods::{Band, OPEN_WIDTH, substitute};
use crate::cpu::solve::schedule::Panel;
use crate::error::try_vec;

/// A row of the band from its leading column on, and its right-hand side.
type BandRow<V, const M: usize, const X: usize> = ([Number<V, M>; OPEN_WIDTH], Number<V, X>);

/// The unknown of a row, and those after it.
type Later<V, const X: usize> = [Number<V, X>; OPEN_WIDTH];

pub struct PivotedSweeps<V: Lanes, const M: usize, const X: usize> {
    /// For each interval: the row that is carried into each lane, and the unknowns from the lane's last row on.
    checkpoints: Vec<(BandRow<V, M, X>, Later<V, X>)>,
    /// Row `i` of an interval completes the row of the upper factor before it, which is kept here at `i`.
    upper_factor: Vec<BandRow<V, M, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> PivotedSweeps<V, M, X> {
    pub fn new(intervals: &[Interval], zero: V) -> Result<Self> {
        let row = ([Number([zero; M]); OPEN_WIDTH], Number([zero; X]));
        Ok(Self {
            checkpoints: try_vec((row, [row.1; OPEN_WIDTH]), intervals.len())?,
            upper_factor: try_vec(row, PARTITION_ROWS)?,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.checkpoints[..]) + size_of_val(&self.upper_factor[..])
    }

    /// Solves a panel and fills its checks. It stores the answers too, unless the plan works in place.
    pub fn solve(&mut self, sweeps: &mut Sweeps<V, M, X>, panel: &Panel) {
        let (nought, zero) = (Number([sweeps.tiles.zero; M]), Number([sweeps.tiles.zero; X]));
        sweeps.correction = None;
        sweeps.checks.fill(StandardCheck::none(0.0));

        // An identity row before the first changes nothing.
        let mut carried = ([nought.unit(), nought, nought], zero);
        for index in 0..self.checkpoints.len() {
            sweeps.load(panel, index);
            let interval = sweeps.intervals[index];
            (_, carried) = interval.propagate(carried, false, &mut |above| {
                self.checkpoints[index].0 = above;
                self.eliminate(sweeps, index)
            });
        }
        let mut later = [carried.1.true_quotient(carried.0[0]), zero, zero];
        for index in (0..self.checkpoints.len()).rev() {
            sweeps.load(panel, index);
            self.eliminate(sweeps, index);
            let (interval, mut beyond) = (sweeps.intervals[index], [zero; 2]);
            (_, later) = interval.propagate(later, true, &mut |below| {
                self.checkpoints[index].1 = below;
                let above = self.substitute(sweeps, index);
                beyond = [above[0], below[1]];
                above
            });
            sweeps.add_check(panel, index, beyond, CheckLevel::Pivoted);
            if !panel.spec().in_place {
                sweeps.store(panel, index);
            }
        }
    }

    /// Stores the answers of the last `solve`.
    pub fn store_in_place(&mut self, sweeps: &mut Sweeps<V, M, X>, panel: &Panel) {
        for index in 0..self.checkpoints.len() {
            sweeps.load(panel, index);
            self.eliminate(sweeps, index);
            self.substitute(sweeps, index);
            // No interval reads another's rows.
            sweeps.store(panel, index);
        }
    }

    /// Eliminates the loaded interval, and gives the row that is carried out of each lane.
    fn eliminate(&mut self, sweeps: &mut Sweeps<V, M, X>, index: usize) -> BandRow<V, M, X> {
        let (len, carried) = (sweeps.intervals[index].rows, self.checkpoints[index].0);
        let (row, upper_factor) = (sweeps.tiles.get(0, len).0.reader(len), &mut self.upper_factor[..len]);
        vectorized!(carried.1.re(), move || {
            let first = row(0);
            let Ok([carried, _]) = Band::<OPEN_WIDTH> { n: len + 1 }.eliminate(
                [carried, ([first.lower, first.diag, first.upper], first.rhs)],
                0..len,
                #[inline(always)]
                |position| row(position - 1),
                #[inline(always)]
                |position, step| {
                    upper_factor[position] = (step.entries, step.rhs);
                    Ok::<_, Infallible>(())
                },
            );
            carried
        })
    }

    /// Fills `x` for an eliminated interval, and gives the unknowns from the row before each lane on.
    fn substitute(&mut self, sweeps: &mut Sweeps<V, M, X>, index: usize) -> Later<V, X> {
        let (x, mut later) = (sweeps.tiles.get(0, sweeps.intervals[index].rows).1, self.checkpoints[index].1);
        let upper_factor = &self.upper_factor[..x.len()];
        vectorized!(later[0].re(), move || {
            for (x, (entries, rhs)) in x.iter_mut().zip(upper_factor).rev() {
                *x = later[0];
                substitute(entries, *rhs, &mut later);
            }
            later
        })
    }
}
