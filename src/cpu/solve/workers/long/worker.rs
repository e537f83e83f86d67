//! One thread's work on systems too long to copy. It goes through them in intervals, keeps only a checkpoint
//! between each two, and eliminates an interval again whenever it is needed.
//!
//! The lanes hold several systems, or else consecutive partitions of one. Either way the answers have the bits that
//! whole systems would get.

use num_traits::Float;

use super::pivoted::PivotedSweeps;
use super::sweeps::{CheckLevel, Sweeps};
use crate::cpu::solve::check::{Method, Part, Repair, Tally, Verdict, check_residual, is_weak};
use crate::cpu::solve::math::{Lanes, MOST_LANES, Number, lanes_where};
use crate::cpu::solve::memory::System;
use crate::cpu::solve::methods::{RowCorrection, SerialLu, serial_lu};
use crate::cpu::solve::schedule::{Panel, Worker};
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Result, Status};

pub struct LongWorker<V: Lanes, const M: usize, const X: usize> {
    sweeps: Sweeps<V, M, X>,
    pivoted: PivotedSweeps<V, M, X>,
    serial_lu: Box<dyn SerialLu<V::Real, M, X>>,
    /// As a `WholeWorker`'s, for the last panel.
    needs_row_sums: bool,
}

impl<V: Lanes, const M: usize, const X: usize> LongWorker<V, M, X> {
    /// A worker for panels of `systems`, which is 1 or all the lanes, that pivots `pivoted_rows` at a time.
    pub fn new(spec: &Spec, systems: usize, pivoted_rows: usize, zero: V) -> Result<Self> {
        let sweeps = Sweeps::new(spec, systems, zero)?;
        let (pivoted, serial_lu) =
            (PivotedSweeps::new(&sweeps.intervals, zero)?, serial_lu(spec, pivoted_rows)?);
        Ok(Self { sweeps, pivoted, serial_lu, needs_row_sums: false })
    }

    /// Runs the fast method, and again on corrected rows if need be. Afterwards the solution holds every answer but
    /// those that are still to be pivoted. This says which of the unsolved ones are all NaN already.
    fn solve_verified(&mut self, panel: &Panel, verdicts: &mut [Verdict<V::Real>]) -> [bool; MOST_LANES] {
        let (spec, zero, sweeps) = (panel.spec(), self.sweeps.tiles.zero, &mut self.sweeps);
        sweeps.correction = None;
        let are_easy = |sweeps: &Sweeps<V, M, X>| {
            sweeps.checks[..panel.systems()].iter().all(|check| check.lane::<V::Real>(0).is_easy::<X>(spec.n))
        };
        // A quick check that fails costs a whole solve, so one row is looked at first.
        let middle = System::new(panel, 0).row::<V::Real, M, X>(spec.n / 2);
        let last = (!self.needs_row_sums && !is_weak(middle))
            .then(|| sweeps.solve(panel, CheckLevel::Quick))
            .filter(|_| are_easy(sweeps))
            .unwrap_or_else(|| sweeps.solve(panel, CheckLevel::Standard));
        self.needs_row_sums = !are_easy(sweeps);
        let mut is_fully_checked = false;
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            let (check, system) = (sweeps.checks[lane].lane(0), System::new(panel, lane));
            let full = || {
                if !std::mem::replace(&mut is_fully_checked, true) {
                    sweeps.check_fully(panel);
                }
                sweeps.full_checks[lane].lane(0)
            };
            *verdict = check_residual::<_, M, X>(spec, Method::Fast, &check, full, &|i| system.row(i));
        }
        // NaN in the last unknown has spread to all the others.
        let is_blank = std::array::from_fn(|lane| {
            matches!(verdicts.get(lane), Some(Verdict::Unsolved(_)))
                && last.lane(lane).0.iter().all(|part| part.is_nan())
        });
        self.correct_rows(panel, verdicts);
        if !spec.in_place {
            return is_blank;
        }

        let verdict = |lane: usize| verdicts[lane % verdicts.len()];
        if !verdicts.iter().all(|verdict| matches!(verdict, Verdict::Pivot(_))) {
            let unsolved = lanes_where(zero, |lane| matches!(verdict(lane), Verdict::Unsolved(_)));
            let pivoted = lanes_where(zero, |lane| matches!(verdict(lane), Verdict::Pivot(_)));
            self.sweeps.store_in_place(panel, unsolved, pivoted);
        }
        std::array::from_fn(|lane| matches!(verdict(lane), Verdict::Unsolved(_)))
    }

    /// Runs the fast method again if some verdict asks for it. The other lanes get the bits that they had.
    fn correct_rows(&mut self, panel: &Panel, verdicts: &mut [Verdict<V::Real>]) {
        let sweeps = &mut self.sweeps;
        sweeps.correction = RowCorrection::of(sweeps.tiles.zero, verdicts);
        if sweeps.correction.is_none() {
            return;
        }
        for (part, verdict) in sweeps.parts.iter_mut().zip(&*verdicts) {
            *part = verdict.corrects_parts().then(Part::default);
        }
        sweeps.solve(panel, CheckLevel::Full);
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if let Verdict::CorrectRows(repair) = *verdict {
                let system = System::new(panel, lane);
                let (full, beside) =
                    (sweeps.full_checks[lane].lane(0), sweeps.beside_last.map(|x| x.lane(lane)));
                *verdict = repair.after_correction::<M, X>(panel.spec(), &full, &|i| system.row(i), beside);
            }
        }
    }

    /// Pivots in the lanes, if every system needs that and no more. The answers that fail are left to the serial LU.
    fn pivot_together(&mut self, panel: &Panel, verdicts: &mut [Verdict<V::Real>]) {
        let (spec, sweeps) = (panel.spec(), &mut self.sweeps);
        let is_plain =
            |verdict: &_| matches!(verdict, Verdict::Pivot(Repair { is_cut: false, pins: false, .. }));
        if spec.ends == Ends::Periodic || !verdicts.iter().all(is_plain) {
            return;
        }
        self.pivoted.solve(sweeps, panel);
        let norms = |sweeps: &Sweeps<V, M, X>, lane: usize| sweeps.checks[lane].norms.lane::<V::Real>(0);
        if spec.in_place {
            if !(0..verdicts.len()).all(|lane| norms(sweeps, lane).residual_is_small::<X>(spec.n)) {
                return;
            }
            self.pivoted.store_in_place(sweeps, panel);
        }
        let solved = if spec.accuracy == Accuracy::Verified { Verdict::Repaired } else { Verdict::Solved };
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if norms(sweeps, lane).residual_is_small::<X>(spec.n) {
                *verdict = solved(norms(sweeps, lane).largest_x);
            }
        }
    }
}

impl<V: Lanes, const M: usize, const X: usize> Worker for LongWorker<V, M, X> {
    fn solve_panel(&mut self, panel: &Panel, _: Option<&Panel>, tally: &mut Tally) {
        let (spec, verdicts) = (panel.spec(), &mut [Verdict::Undecided; MOST_LANES][..panel.systems()]);
        let mut is_blank = [false; MOST_LANES];
        match spec.accuracy {
            Accuracy::Unchecked => {
                self.sweeps.solve(panel, CheckLevel::Nothing);
                return;
            }
            Accuracy::Verified => is_blank = self.solve_verified(panel, verdicts),
            Accuracy::Pivoted => {
                self.sweeps.check_input(panel);
                for (verdict, check) in verdicts.iter_mut().zip(&self.sweeps.checks) {
                    let check = check.lane::<V::Real>(0);
                    let pivot = Verdict::Pivot(Repair::plain(check.traits.is_cut(spec)));
                    *verdict = check.fault().map_or(pivot, Verdict::Unsolved);
                }
            }
        }
        self.pivot_together(panel, verdicts);
        for (lane, &verdict) in verdicts.iter().enumerate() {
            let system = System::new(panel, lane);
            let status = tally.count(spec, verdict, spec.accuracy == Accuracy::Verified, |repair| {
                repair.pivot(spec, &mut *self.serial_lu, &|i| system.row(i), &mut |i, x| system.put(i, x))
            });
            if status != Status::Solved && !is_blank[lane] {
                (0..spec.n).for_each(|i| system.put(i, Number::<_, X>::all(V::Real::nan())));
            }
            panel.set_status(lane, status);
        }
    }

    fn scratch_bytes(&self) -> usize {
        self.sweeps.bytes() + self.pivoted.bytes() + self.serial_lu.scratch_bytes()
    }
}
