//! One thread's way through consecutive intervals of a panel.
//!
//! An interval needs the eliminated row above it and the unknown below it. Where those are not known yet, they are
//! guessed from the neighbouring interval alone. In a dominant matrix a guess is forgotten within tens of rows, so it
//! nearly always has the very bits that a whole solve would give. The seams show where it has not.

use std::ops::Range;

use super::seams::Seams;
use super::stage::{Job, Stage};
use crate::Result;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::math::Lanes;
use crate::cpu::solve::memory::Region;

/// For each byte of a real number, enough rows for (-1, 4, -1) to forget a guess, with a wide margin.
const LEAST_REACH_PER_BYTE: usize = 8;

pub struct Span<V: Lanes, const M: usize, const X: usize> {
    /// An interval that is eliminated, and room for the next.
    stages: Vec<Stage<V, M, X>>,
    /// It doubles whenever a guess turns out wrong.
    reach: usize,
    zero: V,
}

impl<V: Lanes, const M: usize, const X: usize> Span<V, M, X> {
    pub fn new(stage: impl Fn() -> Result<Stage<V, M, X>>, intervals: usize, zero: V) -> Result<Self> {
        Ok(Self { stages: (0..intervals.min(2)).map(|_| stage()).collect::<Result<_>>()?, reach: 0, zero })
    }

    pub fn bytes(&self) -> usize {
        self.stages.iter().map(Stage::bytes).sum()
    }

    pub fn begin(&mut self) {
        self.reach = LEAST_REACH_PER_BYTE * size_of::<V::Real>();
    }

    /// The stage of systems that are one interval, which needs no guess.
    pub fn only_stage(&mut self) -> &mut Stage<V, M, X> {
        &mut self.stages[0]
    }

    /// Solves some intervals, and leaves the `seams` of each of their tiles. It stores the answers too, unless the
    /// problem is in place. Towards the end it fetches the start of the `next` panel.
    pub fn solve(
        &mut self,
        job: &Job<V, M>,
        indices: Range<usize>,
        seams: &mut [Seams<V, M, X>],
        next: Option<&Region>,
    ) {
        let (tiles, intervals, fresh) = (job.tiles(), job.intervals, Seams::new(self.zero));
        let [this, later] = &mut self.stages[..] else { unreachable!("several intervals have two stages") };
        let (mut this, mut later) = (this, later);
        let lookahead = |index: usize| {
            let own = intervals.get(index + 1).map(|interval| interval.region(job.panel));
            let stored = intervals[index.min(intervals.len() - 1)].region(job.panel);
            let loaded = own.as_ref().or(next.filter(|_| index + 1 == intervals.len()));
            loaded.map_or(Lookahead::idle(), |loaded| loaded.lookahead(&stored))
        };

        let first = indices.start.saturating_sub(1);
        this.seams.fill(fresh);
        this.go_down(&Job { reach: self.reach, ..*job }, intervals[first], &mut lookahead(first));
        for index in first..indices.end {
            let (job, ahead, mut was_right) =
                (&Job { reach: self.reach, ..*job }, &mut lookahead(index + 1), true);
            if let Some(&interval) = intervals.get(index + 1) {
                later.seams.iter_mut().zip(&this.seams).for_each(|(later, this)| later.above = this.bottom);
                was_right &= later.go_down(job, interval, ahead);
            }
            if indices.contains(&index) {
                for tile in 0..tiles {
                    let top = intervals.get(index + 1).map(|&interval| later.guess_top(job, interval, tile));
                    let top = top.unwrap_or(fresh.below);
                    this.seams[tile].below =
                        if intervals[index].is_partitioned { top.lane(0).splat(self.zero) } else { top };
                }
                was_right &= this.go_up(job, intervals[index], ahead);
                if !job.panel.spec().in_place {
                    this.store(job, intervals[index]);
                }
                let (earlier, own) = seams.split_at_mut((index - indices.start) * tiles);
                own[..tiles].copy_from_slice(&this.seams[..tiles]);
                let before = &earlier[earlier.len().saturating_sub(tiles)..];
                was_right &=
                    (0..before.len()).all(|tile| before[tile].meets_going_up(&own[tile], job.lanes(tile)));
            }
            if !was_right && self.reach < intervals[index].rows {
                self.reach *= 2;
            }
            std::mem::swap(&mut this, &mut later);
        }
    }

    /// Solves one interval again, from the `above` and the `below` of its `seams`, and brings the rest of them up to date.
    pub fn redo(
        &mut self,
        job: &Job<V, M>,
        index: usize,
        seams: &mut [Seams<V, M, X>],
        stores: bool,
        fetches_next: bool,
    ) {
        let (job, stage, interval) =
            (&Job { reach: self.reach, ..*job }, &mut self.stages[0], job.intervals[index]);
        let next = job.intervals.get(index + 1).filter(|_| fetches_next).map(|next| next.region(job.panel));
        let ahead = &mut Region::lookahead_to(next);
        stage.seams[..seams.len()].copy_from_slice(seams);
        stage.go_down(job, interval, ahead);
        stage.go_up(job, interval, ahead);
        if stores {
            stage.store(job, interval);
        }
        seams.copy_from_slice(&stage.seams[..seams.len()]);
    }
}
