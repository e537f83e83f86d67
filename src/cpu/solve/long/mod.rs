//! One thread's work on systems too long to copy. It goes through them in stretches, keeps only what crosses the
//! ends of those, and eliminates a stretch again whenever it is needed.
//!
//! The lanes hold several systems, or else consecutive pieces of one. Either way the answers have the bits that
//! whole systems would get.

mod measures;
mod pivoted;
pub(super) mod stretch;
mod sweeps;

use num_traits::Float;

use self::pivoted::Pivoted;
use self::sweeps::{Gather, Sweeps};
use super::glance::is_weak;
use super::job::{Job, Take, Tally, Work};
use super::lanes::{Lanes, MOST_LANES};
use super::measure::lanes_where;
use super::number::Number;
use super::panels::Panel;
use super::pivot::{Pivoter, pivoter};
use super::remedy::{Amendment, Remedy};
use super::system::System;
use super::verdict::{Source, Verdict};
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Result, Status};

pub(super) struct LongWorker<V: Lanes, const M: usize, const X: usize> {
    zero: V,
    sweeps: Sweeps<V, M, X>,
    pivoted: Pivoted<V, M, X>,
    pivoter: Box<dyn Pivoter<V::Real, M, X>>,
    /// As a `Worker`'s, for the last panel.
    is_careful: bool,
}

impl<V: Lanes, const M: usize, const X: usize> LongWorker<V, M, X> {
    /// A worker for panels of `systems`, which is 1 or all the lanes, that pivots `pivoted_rows` at a time.
    pub fn boxed(spec: &Spec, systems: usize, pivoted_rows: usize, zero: V) -> Result<Box<dyn Work>> {
        let sweeps = Sweeps::new(spec, systems, zero)?;
        Ok(Box::new(Self {
            zero,
            pivoted: Pivoted::new(&sweeps.stretches, zero)?,
            sweeps,
            pivoter: pivoter(spec, pivoted_rows)?,
            is_careful: false,
        }))
    }

    /// Runs the fast method, and again on amended rows if need be. Afterwards the solution holds every answer but
    /// those that are still to be pivoted. This says which of the unsolved ones are all NaN already.
    ///
    /// # Safety
    /// As for `Work::solve`, of which this is a panel.
    unsafe fn solve_verified(
        &mut self,
        job: &Job,
        panel: &Panel,
        verdicts: &mut [Verdict<V::Real>],
    ) -> [bool; MOST_LANES] {
        let (spec, sweeps, zero) = (job.spec, &mut self.sweeps, self.zero);
        sweeps.amendment = None;
        let are_easy = |sweeps: &Sweeps<V, M, X>| {
            sweeps.screens[..panel.systems]
                .iter()
                .all(|screen| screen.lane::<V::Real>(0).is_easy::<X>(spec.n))
        };
        // A glance that fails costs a whole solve, so one row is looked at first.
        // SAFETY: the caller's promise, for a system of this panel.
        let middle = unsafe { System::new(job, panel, 0) }.row::<V::Real, M, X>(spec.n / 2);
        // SAFETY: the caller's promise.
        let glanced = (!self.is_careful && !is_weak(middle))
            .then(|| unsafe { sweeps.solve(job, panel, Gather::Glance) });
        // SAFETY: the caller's promise.
        let last = glanced
            .filter(|_| are_easy(sweeps))
            .unwrap_or_else(|| unsafe { sweeps.solve(job, panel, Gather::Screen) });
        self.is_careful = !are_easy(sweeps);
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            *verdict = sweeps.screens[lane].lane(0).verdict::<X>(spec, Source::Fast);
        }
        if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Unclear)) {
            // SAFETY: the caller's promise.
            unsafe { sweeps.examine(job, panel) };
            for (lane, verdict) in verdicts.iter_mut().enumerate() {
                if let Verdict::Unclear = verdict {
                    // SAFETY: the caller's promise, for a system of this panel.
                    let system = unsafe { System::new(job, panel, lane) };
                    *verdict =
                        sweeps.evidence[lane].lane(0).verdict::<M, X>(spec, Source::Fast, &|i| system.row(i));
                }
            }
        }
        // NaN in the last unknown has spread to all the others.
        let is_blank = std::array::from_fn(|lane| {
            matches!(verdicts.get(lane), Some(Verdict::Unsolved(_)))
                && last.lane(lane).0.iter().all(|part| part.is_nan())
        });
        // SAFETY: the caller's promise.
        unsafe { self.amend(job, panel, verdicts) };
        if !spec.in_place {
            return is_blank;
        }

        let verdict = |lane: usize| verdicts[lane % verdicts.len()];
        if !verdicts.iter().all(|verdict| matches!(verdict, Verdict::Pivot(_))) {
            let unsolved = lanes_where(zero, |lane| matches!(verdict(lane), Verdict::Unsolved(_)));
            let pivoted = lanes_where(zero, |lane| matches!(verdict(lane), Verdict::Pivot(_)));
            // SAFETY: the caller's promise.
            unsafe { self.sweeps.store_in_place(job, panel, unsolved, pivoted) };
        }
        std::array::from_fn(|lane| matches!(verdict(lane), Verdict::Unsolved(_)))
    }

    /// Runs the fast method again if some verdict asks for it. The other lanes get the bits that they had.
    ///
    /// # Safety
    /// As for `solve_verified`.
    unsafe fn amend(&mut self, job: &Job, panel: &Panel, verdicts: &mut [Verdict<V::Real>]) {
        let sweeps = &mut self.sweeps;
        sweeps.amendment = Amendment::of(self.zero, verdicts);
        if sweeps.amendment.is_none() {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe { sweeps.solve(job, panel, Gather::Evidence) };
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if let Verdict::Amend(remedy) = *verdict {
                // SAFETY: the caller's promise, for a system of this panel.
                let system = unsafe { System::new(job, panel, lane) };
                let (evidence, beside) =
                    (sweeps.evidence[lane].lane(0), sweeps.beside_last.map(|x| x.lane(lane)));
                *verdict = remedy.after_amending::<M, X>(job.spec, &evidence, &|i| system.row(i), beside);
            }
        }
    }

    /// Pivots in the lanes, if every system needs that and no more. The answers that fail are left to the pivoter.
    ///
    /// # Safety
    /// As for `solve_verified`.
    unsafe fn pivot_together(&mut self, job: &Job, panel: &Panel, verdicts: &mut [Verdict<V::Real>]) {
        let (spec, sweeps) = (job.spec, &mut self.sweeps);
        let is_plain = |verdict: &Verdict<_>| matches!(verdict, Verdict::Pivot(remedy) if !remedy.is_cut && !remedy.pins);
        if spec.ends == Ends::Periodic || !verdicts.iter().all(is_plain) {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe { self.pivoted.solve(sweeps, job, panel) };
        let norms = |sweeps: &Sweeps<V, M, X>, lane: usize| sweeps.screens[lane].norms.lane::<V::Real>(0);
        if spec.in_place {
            if !(0..verdicts.len()).all(|lane| norms(sweeps, lane).residual_is_small::<X>(spec.n)) {
                return;
            }
            // SAFETY: the caller's promise.
            unsafe { self.pivoted.store_in_place(sweeps, job, panel) };
        }
        let solved = if spec.accuracy == Accuracy::Verified { Verdict::Repaired } else { Verdict::Solved };
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if norms(sweeps, lane).residual_is_small::<X>(spec.n) {
                *verdict = solved(norms(sweeps, lane).largest_x);
            }
        }
    }

    /// # Safety
    /// As for `solve_verified`.
    unsafe fn solve_panel(&mut self, job: &Job, panel: &Panel, tally: &mut Tally) {
        let (spec, verdicts) = (job.spec, &mut [Verdict::Unclear; MOST_LANES][..panel.systems]);
        let mut is_blank = [false; MOST_LANES];
        match spec.accuracy {
            Accuracy::Unchecked => {
                // SAFETY: the caller's promise.
                unsafe { self.sweeps.solve(job, panel, Gather::Nothing) };
                return;
            }
            // SAFETY: the caller's promise.
            Accuracy::Verified => is_blank = unsafe { self.solve_verified(job, panel, verdicts) },
            Accuracy::Pivoted => {
                // SAFETY: the caller's promise.
                unsafe { self.sweeps.screen_input(job, panel) };
                for (verdict, screen) in verdicts.iter_mut().zip(&self.sweeps.screens) {
                    let screen = screen.lane::<V::Real>(0);
                    let pivot = Verdict::Pivot(Remedy::plain(screen.traits.is_cut(spec)));
                    *verdict = screen.fault().map_or(pivot, Verdict::Unsolved);
                }
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.pivot_together(job, panel, verdicts) };
        for (lane, &verdict) in verdicts.iter().enumerate() {
            // SAFETY: the caller's promise, for a system of this panel.
            let system = unsafe { System::new(job, panel, lane) };
            let status = tally.count(spec, verdict, spec.accuracy == Accuracy::Verified, |remedy| {
                remedy.pivot(spec, &mut *self.pivoter, &|i| system.row(i), &mut |i, x| system.put(i, x))
            });
            if status != Status::Solved && !is_blank[lane] {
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
        self.sweeps.bytes() + self.pivoted.bytes() + self.pivoter.scratch_bytes()
    }
}
