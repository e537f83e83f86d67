//! One thread's work on systems too long to copy. It goes through them in stretches, keeps only what crosses the
//! ends of those, and eliminates a stretch again whenever it is needed.
//!
//! The lanes hold several systems, or else consecutive pieces of one. Either way the answers have the bits that
//! whole systems would get.

use num_traits::{Float, Zero};

use super::check::{Measures, Total, dominance};
use super::job::{Job, Take, Tally, Work};
use super::lanes::Lanes;
use super::number::Number;
use super::panels::Panel;
use super::pivot::{Pivoter, pivoter};
use super::stretch::{PIECE_ROWS, Stretch};
use super::system::System;
use super::thomas::{Link, sweep_down, sweep_up};
use super::tiles::Tiles;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result, Status};

pub(super) struct LongWorker<V: Lanes, const M: usize, const X: usize> {
    periodic: bool,
    stretches: Vec<Stretch>,
    /// For each stretch: the link above each lane, and the resolved one below it.
    ends: Vec<[Link<V, M, X>; 2]>,
    /// The last unknown, of periodic systems.
    last: Number<V, X>,
    tiles: Tiles<V, M, X>,
    links: Vec<Link<V, M, X>>,
    /// For each system of a panel: its measures, and then its answer's largest part if they pass.
    totals: Vec<Total>,
    accepted: Vec<Option<V::Real>>,
    pivoter: Box<dyn Pivoter<V::Real, M, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> LongWorker<V, M, X> {
    /// A worker for panels of `systems`, which is 1 or all the lanes, that pivots `pivoted_rows` at a time.
    pub fn boxed(spec: &Spec, systems: usize, pivoted_rows: usize, zero: V) -> Result<Box<dyn Work>> {
        let (stretches, link) = (Stretch::all(spec.n, V::COUNT / systems)?, Link::beyond(zero, false));
        Ok(Box::new(Self {
            periodic: spec.ends == Ends::Periodic,
            ends: try_vec([link; 2], stretches.len())?,
            stretches,
            last: Number([zero; X]),
            tiles: Tiles::new(1, PIECE_ROWS, zero)?,
            links: try_vec(link, PIECE_ROWS)?,
            totals: vec![Total::new(); systems],
            accepted: vec![None; systems],
            pivoter: pivoter(spec, pivoted_rows)?,
        }))
    }

    /// # Safety
    /// As for `Work::solve`, of which this is a panel.
    unsafe fn load(&mut self, job: &Job, panel: &Panel, index: usize) {
        for &operand in Operand::INPUTS {
            // SAFETY: a stretch is part of the panel, and fits one tile.
            unsafe { self.tiles.load(job, &self.stretches[index].region(job.spec, panel), operand) };
        }
    }

    /// # Safety
    /// As for `load`.
    unsafe fn store(&mut self, job: &Job, panel: &Panel, index: usize) {
        // SAFETY: a stretch is part of the panel, which is this thread's alone.
        unsafe { self.tiles.store(job, &self.stretches[index].region(job.spec, panel)) };
    }

    /// Eliminates the loaded stretch from the link above each lane, while it fetches stretch `next`, if any.
    fn eliminate(&mut self, job: &Job, panel: &Panel, index: usize, next: usize) -> Link<V, M, X> {
        if self.periodic && index + 1 == self.stretches.len() {
            self.links[0] = Link::beyond(self.tiles.zero, true);
            return self.links[0];
        }
        let (len, above, periodic) = (self.stretches[index].rows, self.ends[index][0], self.periodic);
        let next = self.stretches.get(next).map(|next| next.region(job.spec, panel));
        let [ahead @ .., _] = job.streams(next, len);
        let (zero, rows, links) = (self.tiles.zero, self.tiles.get(0, len).0, &mut self.links[..len]);
        zero.vectorize(
            #[inline(always)]
            move || sweep_down(rows, links, above, periodic, ahead),
        )
    }

    /// Fills `x` for an eliminated stretch whose ends are known. If it `measures`, it adds to the totals.
    fn substitute(&mut self, index: usize, measures: bool) {
        let (stretch, [above, below], last) = (self.stretches[index], self.ends[index], self.last);
        let ((rows, x), links) = (self.tiles.get(0, stretch.rows), &self.links[..]);
        let measures = last.re().vectorize(
            #[inline(always)]
            move || {
                let first = sweep_up(
                    &links[..x.len()],
                    below,
                    #[inline(always)]
                    |i, link| x[i] = link.unknown(last),
                );
                if !measures {
                    return None;
                }
                let rows = rows.first(x.len());
                Some(Measures::of_part(
                    x,
                    [above.resolved(first).unknown(last), below.unknown(last)],
                    #[inline(always)]
                    |i| rows.row(i),
                ))
            },
        );
        let (Some(measures), systems) = (measures, self.totals.len()) else { return };
        for lane in 0..stretch.pieces * systems {
            self.totals[lane % systems].include(measures.lane(lane));
        }
    }

    /// Runs the fast method, and measures its answers if it `checks`. It stores them too, unless that would
    /// overwrite a right-hand side that pivoting may need.
    ///
    /// # Safety
    /// As for `load`.
    unsafe fn solve_fast(&mut self, job: &Job, panel: &Panel, checks: bool) {
        let (zero, periodic) = (self.tiles.zero, self.periodic);
        let (beyond, open) = (Link::beyond(zero, periodic), self.stretches.len() - usize::from(periodic));
        let finish = |worker: &mut Self, index| {
            worker.substitute(index, checks);
            if !(checks && job.spec.in_place) {
                // SAFETY: the caller's promise. No stretch reads another's rows, and this one is not read again.
                unsafe { worker.store(job, panel, index) };
            }
        };
        self.totals.fill(Total::new());

        let (mut bottom, mut top) = (beyond, beyond);
        for index in 0..open {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            let stretch = self.stretches[index];
            (_, bottom) = stretch.relay(bottom, false, &mut |above| {
                self.ends[index][0] = above;
                self.eliminate(job, panel, index, index + 1)
            });
        }
        for index in (0..open).rev() {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            self.eliminate(job, panel, index, index.wrapping_sub(1));
            let links = &self.links[..self.stretches[index].rows];
            (self.ends[index][1], top) = self.stretches[index].relay(top, true, &mut |below| {
                zero.vectorize(
                    #[inline(always)]
                    move || sweep_up(links, below, |_, _| {}),
                )
            });
            if !periodic {
                finish(self, index);
            }
        }
        if periodic {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, open) };
            let last = Link::last_unknown(&self.tiles.get(0, 1).0.row(0), bottom.resolved(beyond), top);
            self.last = if self.totals.len() == 1 { last.lane(0).splat(zero) } else { last };
            self.ends[open] = [bottom, top];
            // SAFETY: the caller's promise.
            unsafe { self.replay(job, panel, &finish) };
        }
    }

    /// Eliminates every stretch again, from its known ends, and has each one finished.
    ///
    /// # Safety
    /// As for `load`.
    unsafe fn replay(&mut self, job: &Job, panel: &Panel, finish: &dyn Fn(&mut Self, usize)) {
        for index in 0..self.stretches.len() {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            self.eliminate(job, panel, index, index + 1);
            finish(self, index);
        }
    }

    /// Gives the lanes of rejected systems their right-hand sides back, so that storing them loses nothing.
    fn restore_rejected(&mut self) {
        for lane in (0..self.accepted.len()).filter(|&lane| self.accepted[lane].is_none()) {
            let (rows, x) = self.tiles.get(0, PIECE_ROWS);
            x.iter_mut().enumerate().for_each(|(i, x)| x.set_lane(lane, rows.row_of_lane(i, lane).rhs));
        }
    }

    /// # Safety
    /// As for `load`.
    unsafe fn solve_panel(&mut self, job: &Job, panel: &Panel, tally: &mut Tally) {
        let (spec, accuracy) = (job.spec, job.spec.accuracy);
        // SAFETY: the caller's promise, for systems of this panel.
        let system = |lane| unsafe { System::new(job, panel, lane) };
        if accuracy != Accuracy::Pivoted {
            // SAFETY: the caller's promise.
            unsafe { self.solve_fast(job, panel, accuracy == Accuracy::Verified) };
        }
        if accuracy == Accuracy::Unchecked {
            return;
        }
        self.accepted.fill(None);
        for lane in (0..panel.systems).filter(|_| accuracy == Accuracy::Verified) {
            let (fast, system) = (self.totals[lane].rounded::<V::Real>(), system(lane));
            let proof = || dominance::<_, M, X>(V::Real::zero(), spec.n, |i| system.row(i));
            self.accepted[lane] = fast.passes::<X>(spec, proof).then_some(fast.largest_x);
        }
        if spec.in_place && self.accepted.iter().any(Option::is_some) {
            let store = |worker: &mut Self, index| {
                worker.substitute(index, false);
                worker.restore_rejected();
                // SAFETY: the caller's promise.
                unsafe { worker.store(job, panel, index) };
            };
            // SAFETY: the caller's promise.
            unsafe { self.replay(job, panel, &store) };
        }
        for lane in 0..panel.systems {
            let (system, accepted) = (system(lane), self.accepted[lane]);
            let largest = accepted
                .map_or_else(|| self.pivoter.solve(&|i| system.row(i), &mut |i, x| system.put(i, x)), Ok);
            let status = tally.count(spec, largest, accuracy == Accuracy::Verified && accepted.is_none());
            if status != Status::Solved {
                (0..spec.n).for_each(|i| system.put(i, Number::<_, X>::all(V::Real::nan())));
            }
            job.set_status(panel, lane, status);
        }
    }
}

impl<V: Lanes, const M: usize, const X: usize> Work for LongWorker<V, M, X> {
    unsafe fn solve(&mut self, job: &Job, take: Take) -> Tally {
        let mut tally = Tally::default();
        for index in std::iter::from_fn(take).flatten() {
            // SAFETY: the caller's promise.
            unsafe { self.solve_panel(job, &job.panels.get(job.spec, index), &mut tally) };
        }
        tally
    }

    fn scratch_bytes(&self) -> usize {
        size_of_val(&self.stretches[..])
            + size_of_val(&self.ends[..])
            + self.tiles.bytes()
            + size_of_val(&self.links[..])
            + self.pivoter.scratch_bytes()
    }
}
