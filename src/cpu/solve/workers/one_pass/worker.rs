//! Takes a panel through its intervals, on several threads if panels are few, and then mends the seams where a guess was
//! wrong. So the answers have the bits of a whole solve. What the quick check does not decide is left to the next pool.

use std::ops::Range;

use num_traits::Float;
use rayon::prelude::*;

use super::seams::Seams;
use super::span::Span;
use super::stage::{Job, Stage};
use crate::cpu::solve::check::{QuickCheck, Reduction, Tally, TileStatuses, is_weak};
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::cpu::solve::memory::{Region, System};
use crate::cpu::solve::methods::SharedMatrix;
use crate::cpu::solve::schedule::{OnePass, Panel, Worker};
use crate::cpu::solve::workers::long::interval::Interval;
use crate::error::try_vec;
use crate::problem::{Operands, Spec};
use crate::{Accuracy, Operand, Result};

/// After a panel of which nothing was decided, so many are left untried.
const PANELS_SKIPPED: usize = 15;

pub struct OnePassWorker<V: Lanes, const M: usize, const X: usize> {
    intervals: Vec<Interval>,
    spans: Vec<Span<V, M, X>>,
    /// For each tile of each interval, if there are several.
    seams: Vec<Seams<V, M, X>>,
    shared: Option<SharedMatrix<V::Real, M>>,
    /// The addresses of the arrays that it was eliminated from, in this call.
    source: Option<Operands<usize>>,
    /// For each tile, unless it is left in doubt.
    verdicts: Vec<Option<TileStatuses>>,
    panels_to_skip: usize,
    zero: V,
}

/// A job whose threads each store their own intervals.
struct SharedJob<'a, V: Lanes, const M: usize>(Job<'a, V, M>);

// SAFETY: intervals have no element of the solution in common. A neighbour's inputs are read only where the solution is
// another array, or is not yet being stored.
unsafe impl<V: Lanes, const M: usize> Sync for SharedJob<'_, V, M> {}

impl<V: Lanes, const M: usize, const X: usize> OnePassWorker<V, M, X> {
    pub fn new(spec: &Spec, design: OnePass, zero: V) -> Result<Self> {
        let (OnePass { rows, shares_matrix, threads, .. }, tiles) = (design, design.panels.tiles);
        let intervals =
            rows.map_or_else(|| Interval::all(spec.n, V::COUNT), |rows| Interval::evenly(spec.n, rows))?;
        let rows = intervals.iter().map(|interval| interval.rows).max().unwrap_or(1);
        let span = |_| Span::new(|| Stage::new(tiles, rows, shares_matrix, zero), intervals.len(), zero);
        Ok(Self {
            spans: (0..threads).map(span).collect::<Result<_>>()?,
            seams: try_vec(Seams::new(zero), if intervals.len() > 1 { intervals.len() * tiles } else { 0 })?,
            shared: shares_matrix.then(|| SharedMatrix::new(spec.n)).transpose()?,
            source: None,
            verdicts: (0..tiles).map(|_| None).collect(),
            intervals,
            panels_to_skip: 0,
            zero,
        })
    }

    /// Whether the panel is likely to be strongly dominant. A shared matrix is eliminated to find that out.
    fn is_promising(&mut self, panel: &Panel) -> bool {
        let Some(matrix) = &mut self.shared else {
            return !is_weak(System::new(panel, 0).row::<V::Real, M, X>(panel.spec().n / 2));
        };
        let address =
            |operand: Operand| if operand.is_of_matrix() { panel.origin(operand).addr() } else { 0 };
        let source = panel.spec().arrays.map(|operand, _| address(operand));
        if self.source.replace(source) != Some(source) {
            let system = System::new(panel, 0);
            matrix.eliminate::<X>(|i| system.row(i));
        }
        matrix.dominance.is_strong()
    }

    /// Gives each tile its verdict, and stores the answers. It says whether it did, as in place it stores none unless
    /// every tile is decided.
    fn attempt(&mut self, panel: &Panel, next: Option<&Panel>) -> bool {
        let shared = self.shared.as_ref();
        let job = Job::<V, M> { panel, intervals: &self.intervals, shared, reach: 0 };
        let (spec, tiles, zero) = (panel.spec(), job.tiles(), self.zero);
        // Partitions start after a row of their own.
        let first = self.intervals[usize::from(self.intervals[0].is_partitioned)];
        let (next, verdicts) = (next.map(|next| first.region(next)), &mut self.verdicts[..tiles]);
        let may_store = |verdicts: &[Option<_>]| !spec.in_place || verdicts.iter().all(Option::is_some);
        if let [interval] = self.intervals[..] {
            let ahead = &mut Region::lookahead_to(next);
            let stage = self.spans[0].only_stage();
            stage.go_down(&job, interval, ahead);
            stage.go_up(&job, interval, ahead);
            vectorized!(zero, || {
                for (tile, verdict) in verdicts.iter_mut().enumerate() {
                    *verdict = TileStatuses::if_easy::<V, X>(&stage.seams[tile].check, job.lanes(tile), spec);
                }
            });
            return may_store(verdicts).then(|| stage.store(&job, interval)).is_some();
        }

        let seams = &mut self.seams[..job.intervals.len() * tiles];
        match &mut self.spans[..] {
            [only] => only.solve(&job, 0..job.intervals.len(), seams, next.as_ref()),
            spans => {
                in_spans(spans, job, seams, |span, job, indices, seams| span.solve(job, indices, seams, None))
            }
        }
        mend_seams(&mut self.spans[0], &job, seams);
        for (tile, verdict) in verdicts.iter_mut().enumerate() {
            *verdict = verdict_on(&job, tile, seams, zero);
        }
        if spec.in_place && may_store(verdicts) {
            in_spans(&mut self.spans, job, seams, |span, job, indices, seams| {
                for (index, seams) in indices.clone().zip(seams.chunks_mut(tiles)) {
                    span.redo(job, index, seams, true, index + 1 < indices.end);
                }
            });
        }
        may_store(verdicts)
    }
}

impl<V: Lanes, const M: usize, const X: usize> Worker for OnePassWorker<V, M, X> {
    fn begin(&mut self) {
        (self.source, self.panels_to_skip) = (None, 0);
        self.spans.iter_mut().for_each(Span::begin);
    }

    fn solve_panel(&mut self, panel: &Panel, next: Option<&Panel>, tally: &mut Tally) {
        if self.panels_to_skip > 0 || !self.is_promising(panel) {
            self.panels_to_skip = self.panels_to_skip.saturating_sub(1);
            return panel.leave(tally);
        }
        let (is_stored, tiles) = (self.attempt(panel, next), panel.systems().div_ceil(V::COUNT));
        if !is_stored || self.verdicts[..tiles].iter().all(Option::is_none) {
            self.panels_to_skip = PANELS_SKIPPED;
            return panel.leave(tally);
        }
        for (tile, first) in (0..panel.systems()).step_by(V::COUNT).enumerate() {
            let lanes = V::COUNT.min(panel.systems() - first);
            let Some(statuses) = &self.verdicts[tile] else {
                panel.part(first, lanes).leave(tally);
                continue;
            };
            panel.record(first, lanes, statuses, tally);
            let blanks = statuses.unsolved > 0 && panel.spec().accuracy != Accuracy::Unchecked;
            for lane in (0..lanes).filter(|&lane| blanks && statuses.codes[lane] != 0) {
                blank::<V, X>(&System::new(panel, first + lane), panel.spec().n);
            }
        }
    }

    fn scratch_bytes(&self) -> usize {
        size_of_val(&self.intervals[..])
            + self.spans.iter().map(Span::bytes).sum::<usize>()
            + size_of_val(&self.seams[..])
            + self.shared.as_ref().map_or(0, SharedMatrix::bytes)
    }
}

/// Gives each span an equal run of the intervals, and their seams.
fn in_spans<V: Lanes, const M: usize, const X: usize>(
    spans: &mut [Span<V, M, X>],
    job: Job<V, M>,
    seams: &mut [Seams<V, M, X>],
    work: impl Fn(&mut Span<V, M, X>, &Job<V, M>, Range<usize>, &mut [Seams<V, M, X>]) + Sync,
) {
    let (tiles, each, job) = (job.tiles(), job.intervals.len().div_ceil(spans.len()), &SharedJob(job));
    spans.par_iter_mut().zip(seams.par_chunks_mut(each * tiles)).enumerate().for_each(
        |(number, (span, seams))| {
            work(span, &job.0, number * each..number * each + seams.len() / tiles, seams);
        },
    );
}

/// Solves every interval again that was given something other than what its neighbour found.
fn mend_seams<V: Lanes, const M: usize, const X: usize>(
    span: &mut Span<V, M, X>,
    job: &Job<V, M>,
    seams: &mut [Seams<V, M, X>],
) {
    let (tiles, stores) = (job.tiles(), !job.panel.spec().in_place);
    for index in 1..job.intervals.len() {
        let (before, own) = seams[(index - 1) * tiles..][..2 * tiles].split_at_mut(tiles);
        if !(0..tiles).all(|tile| before[tile].meets_going_down(&own[tile], job.lanes(tile))) {
            own.iter_mut().zip(before).for_each(|(own, before)| own.above = before.bottom);
            span.redo(job, index, own, stores, false);
        }
    }
    for index in (0..job.intervals.len() - 1).rev() {
        let (own, after) = seams[index * tiles..][..2 * tiles].split_at_mut(tiles);
        if !(0..tiles).all(|tile| own[tile].meets_going_up(&after[tile], job.lanes(tile))) {
            own.iter_mut().zip(after).for_each(|(own, after)| own.below = after.top);
            span.redo(job, index, own, stores, false);
        }
    }
}

/// The statuses of a tile's systems, if the checks of their intervals decide them all.
fn verdict_on<V: Lanes, const M: usize, const X: usize>(
    job: &Job<V, M>,
    tile: usize,
    seams: &[Seams<V, M, X>],
    zero: V,
) -> Option<TileStatuses> {
    let (spec, indices) = (job.panel.spec(), 0..job.intervals.len());
    if job.intervals[0].is_partitioned {
        let of_interval = |index: usize| {
            QuickCheck::of_rows(zero.lane(0), 0..job.intervals[index].partitions, |lane| {
                seams[index].check.lane(lane)
            })
        };
        return TileStatuses::if_easy::<V::Real, X>(
            &QuickCheck::of_rows(zero.lane(0), indices, of_interval),
            1,
            spec,
        );
    }
    vectorized!(zero, || {
        let check = QuickCheck::of_rows(
            zero,
            indices,
            #[inline(always)]
            |index| seams[index * job.tiles() + tile].check,
        );
        TileStatuses::if_easy::<V, X>(&check, job.lanes(tile), spec)
    })
}

/// Fills a stored answer with NaN. If its last unknown is NaN, that has already spread to the others.
fn blank<V: Lanes, const X: usize>(system: &System, n: usize) {
    if !system.unknown::<V::Real, X>(n - 1).0.iter().all(|part| part.is_nan()) {
        (0..n).for_each(|i| system.put(i, Number::<_, X>::all(V::Real::nan())));
    }
}
