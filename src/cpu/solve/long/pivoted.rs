//! Partial pivoting over the stretches of a panel of long, open systems. It gives the bits of a `Pivoter`'s first
//! attempt, but fills the lanes.

use std::convert::Infallible;

use super::stretch::{Baton, PIECE_ROWS, Stretch};
use super::sweeps::Sweeps;
use crate::Result;
use crate::cpu::solve::band::{Band, OPEN_WIDTH, substitute};
use crate::cpu::solve::check::Screen;
use crate::cpu::solve::glance::AfterPivoting;
use crate::cpu::solve::job::Job;
use crate::cpu::solve::lanes::Lanes;
use crate::cpu::solve::measure::Measure;
use crate::cpu::solve::number::Number;
use crate::cpu::solve::panels::Panel;
use crate::error::try_vec;

/// A row of the band from its leading column on, and its right-hand side.
type BandRow<V, const M: usize, const X: usize> = ([Number<V, M>; OPEN_WIDTH], Number<V, X>);

/// The unknown of a row, and those after it.
type Later<V, const X: usize> = [Number<V, X>; OPEN_WIDTH];

pub(super) struct Pivoted<V: Lanes, const M: usize, const X: usize> {
    /// For each stretch: the row that is carried into each lane, and the unknowns from the lane's last row on.
    ends: Vec<(BandRow<V, M, X>, Later<V, X>)>,
    /// Row `i` of a stretch completes the row of the upper factor before it, which is kept here at `i`.
    upper_factor: Vec<BandRow<V, M, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> Pivoted<V, M, X> {
    pub fn new(stretches: &[Stretch], zero: V) -> Result<Self> {
        let row = ([Number([zero; M]); OPEN_WIDTH], Number([zero; X]));
        Ok(Self {
            ends: try_vec((row, [row.1; OPEN_WIDTH]), stretches.len())?,
            upper_factor: try_vec(row, PIECE_ROWS)?,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.upper_factor[..])
    }

    /// Solves a panel and fills its screens. It stores the answers too, unless the plan works in place.
    ///
    /// # Safety
    /// As for `Work::solve`, of which this is a panel.
    pub unsafe fn solve(&mut self, sweeps: &mut Sweeps<V, M, X>, job: &Job, panel: &Panel) {
        let (nought, zero) = (Number([sweeps.tiles.zero; M]), Number([sweeps.tiles.zero; X]));
        sweeps.amendment = None;
        sweeps.screens.fill(Screen::none(0.0));

        // An identity row before the first changes nothing.
        let mut carried = ([nought.unit(), nought, nought], zero);
        for index in 0..self.ends.len() {
            // SAFETY: the caller's promise.
            unsafe { sweeps.load(job, panel, index) };
            let stretch = sweeps.stretches[index];
            (_, carried) = stretch.relay(carried, false, &mut |above| {
                self.ends[index].0 = above;
                self.eliminate(sweeps, index)
            });
        }
        let mut later = [carried.1.true_quotient(carried.0[0]), zero, zero];
        for index in (0..self.ends.len()).rev() {
            // SAFETY: the caller's promise.
            unsafe { sweeps.load(job, panel, index) };
            self.eliminate(sweeps, index);
            let (stretch, mut beyond) = (sweeps.stretches[index], [zero; 2]);
            (_, later) = stretch.relay(later, true, &mut |below| {
                self.ends[index].1 = below;
                let above = self.substitute(sweeps, index);
                beyond = [above[0], below[1]];
                above
            });
            sweeps.screen::<AfterPivoting<V>>(index, beyond);
            if !job.spec.in_place {
                // SAFETY: the caller's promise.
                unsafe { sweeps.store(job, panel, index) };
            }
        }
    }

    /// Stores the answers of the last `solve`.
    ///
    /// # Safety
    /// As for `solve`.
    pub unsafe fn store_in_place(&mut self, sweeps: &mut Sweeps<V, M, X>, job: &Job, panel: &Panel) {
        for index in 0..self.ends.len() {
            // SAFETY: the caller's promise.
            unsafe { sweeps.load(job, panel, index) };
            self.eliminate(sweeps, index);
            self.substitute(sweeps, index);
            // SAFETY: the caller's promise. No stretch reads another's rows.
            unsafe { sweeps.store(job, panel, index) };
        }
    }

    /// Eliminates the loaded stretch, and gives the row that is carried out of each lane.
    fn eliminate(&mut self, sweeps: &mut Sweeps<V, M, X>, index: usize) -> BandRow<V, M, X> {
        let (len, carried) = (sweeps.stretches[index].rows, self.ends[index].0);
        let (row, upper_factor) = (sweeps.tiles.get(0, len).0.reader(len), &mut self.upper_factor[..len]);
        carried.1.re().vectorize(
            #[inline(always)]
            move || {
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
            },
        )
    }

    /// Fills `x` for an eliminated stretch, and gives the unknowns from the row before each lane on.
    fn substitute(&mut self, sweeps: &mut Sweeps<V, M, X>, index: usize) -> Later<V, X> {
        let (x, mut later) = (sweeps.tiles.get(0, sweeps.stretches[index].rows).1, self.ends[index].1);
        let upper_factor = &self.upper_factor[..x.len()];
        later[0].re().vectorize(
            #[inline(always)]
            move || {
                for (x, (entries, rhs)) in x.iter_mut().zip(upper_factor).rev() {
                    *x = later[0];
                    substitute(entries, *rhs, &mut later);
                }
                later
            },
        )
    }
}

impl<V: Lanes, const M: usize, const X: usize> Baton for BandRow<V, M, X> {
    fn spread(self, lane: usize) -> Self {
        (self.0.spread(lane), [self.1].spread(lane)[0])
    }

    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.0.take_lane(to, &other.0, from) | self.1.replace_lane(to, other.1.lane(from))
    }
}

impl<V: Lanes, const PARTS: usize, const LEN: usize> Baton for [Number<V, PARTS>; LEN] {
    fn spread(self, lane: usize) -> Self {
        self.map(|number| number.lane(lane).splat(number.re()))
    }

    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.iter_mut()
            .zip(other)
            .fold(false, |any, (own, other)| any | own.replace_lane(to, other.lane(from)))
    }
}
