//! The CPU solver. Threads take panels of systems, and solve them side by side in the lanes of vectors.

mod band;
mod check;
mod evidence;
mod factors;
mod glance;
mod job;
mod lanes;
mod long;
mod lu;
mod measure;
mod number;
mod panels;
mod pipeline;
mod pivot;
mod plain;
pub(super) mod prefetch;
mod remedy;
mod settle;
mod system;
mod team;
#[cfg(test)]
mod tests;
mod thomas;
mod tiles;
mod transfer;
mod verdict;
mod worker;

use std::sync::atomic::{AtomicU8, Ordering};

use self::factors::{CpuFactors, Kept, Slot};
use self::job::{Job, Tally};
use self::team::{Method, Purpose, Team};
use super::Cpu;
use crate::cpu::HostPointer;
use crate::device::Solver;
use crate::error::try_vec;
use crate::factored::Diagnosis;
use crate::problem::Operands;
use crate::problem::{Matrices, Spec};
use crate::view::Bound;
use crate::{Accuracy, Error, Operand, Result, Status, Statuses, Strategy};

#[derive(Default)]
pub struct CpuSolver {
    /// `None` if the problem is empty.
    team: Option<Team>,
    /// Made along with the first factors, if `team` cannot use them.
    team_for_factors: Option<Team>,
    statuses: Vec<AtomicU8>,
    repaired: usize,
    failures: u64,
}

impl CpuSolver {
    pub(crate) fn new(spec: &Spec) -> Result<Self> {
        Self::for_purpose(spec, Purpose::Solving)
    }

    fn for_purpose(spec: &Spec, purpose: Purpose) -> Result<Self> {
        if let Some(strategy) = spec.strategy.filter(|&strategy| strategy != Strategy::NATIVE) {
            return Err(Error::unsupported(strategy, "the CPU has only plain `native`"));
        }
        let mut solver = Self::default();
        if spec.is_empty() {
            return Ok(solver);
        }
        if spec.accuracy != Accuracy::Unchecked {
            solver.statuses = defaults(spec.batch)?;
        }
        solver.team = Some(Team::new(spec, purpose)?);
        Ok(solver)
    }

    /// # Safety
    /// As for `Solver::solve_factored`.
    unsafe fn run(
        &mut self,
        spec: &Spec,
        buffers: &Operands<Bound<HostPointer>>,
        factors: Option<&CpuFactors>,
    ) {
        let Some(team) = factors.and(self.team_for_factors.as_mut()).or(self.team.as_mut()) else { return };
        let origins = buffers.map(|_, buffer| buffer.origin_pointer()).with_rhs().to_array();
        let panels = team.panels.aligned(spec, origins[Operand::Rhs as usize].0.addr());
        let job = Job { spec, panels, origins, statuses: &self.statuses, factors };
        let tally = team.share_out(
            panels,
            // SAFETY: the caller vouches for the spec and the buffers, and each panel is handed out once.
            |worker, take| unsafe { worker.solve(&job, take) },
            |a, b| Tally { repaired: a.repaired + b.repaired, unsolved: a.unsolved + b.unsolved },
        );
        self.repaired = tally.repaired;
        self.failures += tally.unsolved as u64;
    }

    fn status_list(&self) -> Result<Vec<Status>> {
        let mut statuses = try_vec(Status::Solved, self.statuses.len())?;
        for (status, code) in statuses.iter_mut().zip(&self.statuses) {
            *status = [Status::Solved, Status::Singular, Status::NonFinite]
                [usize::from(code.load(Ordering::Relaxed))];
        }
        Ok(statuses)
    }
}

/// As `try_vec`, for values that cannot be cloned.
fn defaults<T: Default>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    values.resize_with(len, T::default);
    Ok(values)
}

impl Solver<Cpu> for CpuSolver {
    type Factors = CpuFactors;

    unsafe fn solve(
        &mut self,
        spec: &Spec,
        buffers: &Operands<Bound<HostPointer>>,
        factors: Option<&CpuFactors>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(spec, buffers, factors) };
        Ok(())
    }

    unsafe fn factor(
        &mut self,
        spec: &Spec,
        matrix: &Operands<Bound<HostPointer>>,
    ) -> Result<(Option<CpuFactors>, Diagnosis)> {
        let matrices = Matrices::of(spec);
        let (planned, spec) = (spec, &matrices.one_system_each(spec));
        let slots = defaults::<Slot>(matrices.count)?;
        let mut solver = Self::for_purpose(spec, Purpose::Factors)?;
        let team = solver.team.as_mut().expect("the problem is not empty");
        let origins = [0, 1, 2, 1, 1].map(|index| matrix[index].origin_pointer());
        let job = Job { spec, panels: team.panels, origins, statuses: &solver.statuses, factors: None };
        // SAFETY: these systems are some of those whose diagonals the caller vouches for.
        let bytes = team.share_out(
            job.panels,
            |worker, take| unsafe { worker.factor(&job, take, &slots) },
            |a, b| Ok(a? + b?),
        )?;

        let statuses = solver.status_list()?;
        if slots.iter().all(|slot| slot.get().is_none()) {
            let all_are_fine = statuses.iter().all(|&status| status == Status::Solved);
            return Ok((
                None,
                Diagnosis {
                    statuses: if all_are_fine { Vec::new() } else { statuses },
                    ..Diagnosis::default()
                },
            ));
        }
        if self.team_for_factors.is_none()
            && self.team.as_ref().is_some_and(|team| team.method != Method::Whole)
        {
            self.team_for_factors = Some(Team::new(planned, Purpose::Factors)?);
        }
        let factored = slots.iter().filter(|slot| matches!(slot.get(), Some(Kept::Factors(_)))).count();
        let diagnosis = Diagnosis { statuses, factored, bytes: bytes + size_of_val(&slots[..]) };
        Ok((Some(CpuFactors { matrices, slots }), diagnosis))
    }

    fn statuses(&self) -> Result<Statuses> {
        Ok(Statuses::new(self.status_list()?, self.repaired))
    }

    fn failures(&self) -> Result<u64> {
        Ok(self.failures)
    }

    fn reset_failures(&mut self) -> Result<()> {
        self.failures = 0;
        Ok(())
    }

    fn strategy(&self) -> Strategy {
        Strategy::NATIVE
    }

    fn scratch_bytes(&self) -> usize {
        let teams = self.team.iter().chain(&self.team_for_factors);
        self.statuses.len() + teams.map(Team::scratch_bytes).sum::<usize>()
    }
}
