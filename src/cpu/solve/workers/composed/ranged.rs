//! A panel of systems that each have a range of rows.
//!
//! The lanes of a tile are padded to its longest range. That keeps each system's bits, but would mislead repair. So a system
//! that is not plainly solved there is solved again alone, with just its own rows.

use std::ops::Range;

use super::{multiply, reads_answer};
use crate::Operand::Solution;
use crate::cpu::convert::fits;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{Method, Tally};
use crate::cpu::solve::math::{Lanes, MOST_LANES, Real};
use crate::cpu::solve::memory::{Tiles, range_of};
use crate::cpu::solve::schedule::{Panel, Task, Worker};
use crate::cpu::solve::workers::whole::WholeWorker;
use crate::problem::Spec;
use crate::{Accuracy, Result, Status};

pub struct RangedWorker<V: Lanes, const M: usize, const X: usize> {
    /// `None` where systems are too few or too long to go side by side, or all are pivoted.
    together: Option<WholeWorker<V, M, X>>,
    alone: WholeWorker<V::Real, M, X>,
    /// The problem's, with the rows of whatever is being solved.
    spec: Spec,
}

impl<V: Lanes, const M: usize, const X: usize> RangedWorker<V, M, X> {
    pub fn new(spec: &Spec, has_lanes: bool, zero: V) -> Result<Self> {
        let together = || WholeWorker::with_tiles(spec, Tiles::composed(spec, 1, zero)?);
        Ok(Self {
            together: (has_lanes && spec.accuracy != Accuracy::Pivoted).then(together).transpose()?,
            alone: WholeWorker::with_tiles(spec, Tiles::composed(spec, 1, V::Real::of(0.0))?)?,
            spec: spec.clone(),
        })
    }

    /// Gives a bit for each lane that it has finished.
    fn solve_together(&mut self, panel: &Panel, ranges: &[Range<usize>]) -> u32 {
        let (spec, longest) = (&mut self.spec, ranges.iter().map(Range::len).max().unwrap_or(0));
        let Some(whole) = self.together.as_mut().filter(|_| longest > 0) else { return 0 };
        spec.n = longest;
        let is_solving = load(&mut whole.tiles, panel, ranges, longest);
        let check = is_solving.then(|| whole.eliminate_and_check(spec, 0, &mut Lookahead::idle()));
        let (mut solved, mut finished) = ([const { 0..0 }; MOST_LANES], 0);
        for (lane, range) in ranges.iter().enumerate() {
            if let Some(check) = check.as_ref().filter(|_| spec.accuracy != Accuracy::Unchecked) {
                spec.n = range.len();
                let own = check.lane::<V::Real>(lane);
                if own.code::<X>(spec, Method::Fast) != Status::Solved as u32
                    || !fits(own.norms.largest_x, spec.arrays[Solution].element)
                {
                    continue;
                }
                panel.set_status(lane, Status::Solved);
            }
            (solved[lane], finished) = (range.clone(), finished | 1 << lane);
        }
        whole.tiles.copy_ranges::<true>(panel, &solved[..ranges.len()], Solution);
        finished
    }

    fn solve_alone(&mut self, system: &Panel, range: &Range<usize>, tally: &mut Tally) {
        self.spec.n = range.len();
        if range.is_empty() {
            let has_status =
                matches!(system.call().task, Task::Solve) && self.spec.accuracy != Accuracy::Unchecked;
            return if has_status {
                system.set_status(0, Status::Solved)
            };
        }
        if load(&mut self.alone.tiles, system, std::slice::from_ref(range), range.len()) {
            self.alone.solve_tile(&self.spec, system, 0, None, &mut Lookahead::idle(), tally);
        }
        self.alone.tiles.copy_ranges::<true>(system, std::slice::from_ref(range), Solution);
    }
}

/// Makes the rows, and does all of a product but to store it. Says whether the rows are yet to be solved.
fn load<V: Lanes, const M: usize, const X: usize>(
    tiles: &mut Tiles<V, M, X>,
    panel: &Panel,
    ranges: &[Range<usize>],
    longest: usize,
) -> bool {
    tiles.load_ranges(panel, ranges, longest);
    let (call, multiplies) = (panel.call(), matches!(panel.call().task, Task::Multiply));
    if multiplies {
        if reads_answer(call) {
            tiles.copy_ranges::<false>(panel, ranges, Solution);
        }
        multiply(call, tiles, 0, longest);
    }
    !multiplies
}

impl<V: Lanes, const M: usize, const X: usize> Worker for RangedWorker<V, M, X> {
    fn solve_panel(&mut self, panel: &Panel, _: Option<&Panel>, tally: &mut Tally) {
        for tile in (0..panel.systems()).step_by(V::COUNT).map(|first| panel.part(first, V::COUNT)) {
            let ranges: [_; MOST_LANES] =
                std::array::from_fn(|lane| if lane < tile.systems() { range_of(&tile, lane) } else { 0..0 });
            let ranges = &ranges[..tile.systems()];
            let finished = self.solve_together(&tile, ranges);
            for (lane, range) in ranges.iter().enumerate().filter(|&(lane, _)| finished >> lane & 1 == 0) {
                self.solve_alone(&tile.part(lane, 1), range, tally);
            }
        }
    }

    fn scratch_bytes(&self) -> usize {
        self.together.as_ref().map_or(0, Worker::scratch_bytes) + self.alone.scratch_bytes()
    }
}
