//! A plan's workers and statuses, and the calls that it makes of them.

use std::sync::atomic::{AtomicU8, Ordering};

use super::check::Tally;
use super::memory::check_ranges;
use super::methods::{CpuFactors, Kept, Slot};
use super::schedule::{Call, WorkerKind, WorkerPool};
use super::workers::{Purpose, choose_workers, solve_short};
use crate::cpu::buffer::HostPointer;
use crate::cpu::device::Cpu;
use crate::device::Solver;
use crate::error::{try_vec, try_with_capacity};
use crate::factored::Diagnosis;
use crate::problem::{Bound, Given, Matrices, Operands, Short, Spec};
use crate::{Accuracy, Error, Result, Status, Statuses, Strategy, Tridiagonal, View, ViewMut};

#[derive(Default)]
pub struct CpuSolver {
    /// Goes first, where there is one, and leaves the rest to `pool`.
    pub(super) one_pass: Option<WorkerPool>,
    /// `None` if the problem is empty.
    pub(super) pool: Option<WorkerPool>,
    /// Made along with the first factors, if `pool` cannot use them.
    pool_for_factors: Option<WorkerPool>,
    statuses: Vec<AtomicU8>,
    repaired: usize,
    failures: u64,
}

pub(super) fn check_strategy(spec: &Spec) -> Result<()> {
    match spec.strategy.filter(|&strategy| strategy != Strategy::NATIVE) {
        Some(strategy) => Err(Error::unsupported(strategy, "the CPU has only plain `native`")),
        None => Ok(()),
    }
}

impl CpuSolver {
    pub(crate) fn new(spec: &Spec) -> Result<Self> {
        Self::for_purpose(spec, Purpose::Solving)
    }

    fn for_purpose(spec: &Spec, purpose: Purpose) -> Result<Self> {
        check_strategy(spec)?;
        let mut solver = Self::default();
        if spec.is_empty() {
            return Ok(solver);
        }
        if purpose == Purpose::Solving {
            solver.one_pass = choose_workers(spec, Purpose::OnePass)?;
        }
        if spec.accuracy != Accuracy::Unchecked || solver.one_pass.is_some() {
            solver.statuses = defaults(spec.batch)?;
        }
        solver.pool = choose_workers(spec, purpose)?;
        Ok(solver)
    }
}

/// As `try_vec`, for values that cannot be cloned.
fn defaults<T: Default>(len: usize) -> Result<Vec<T>> {
    let mut values = try_with_capacity(len)?;
    values.resize_with(len, T::default);
    Ok(values)
}

impl Solver<Cpu> for CpuSolver {
    type Factors = CpuFactors;

    unsafe fn solve(
        &mut self,
        spec: &Spec,
        buffers: &Given<Bound<HostPointer>>,
        factors: Option<&CpuFactors>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { check_ranges(spec, buffers)? };
        let run = |pool: &mut WorkerPool, is_second| {
            let panels = pool.panels_of(spec);
            // SAFETY: the caller vouches for the buffers, and for the spec, which is the pool's or a part of it.
            let mut call = unsafe { Call::new(spec, buffers, panels, &self.statuses, factors) };
            call.is_second = is_second;
            pool.run(panels.threads, |worker| worker.solve(&call), Tally::plus)
        };
        let pool = factors.and(self.pool_for_factors.as_mut()).or(self.pool.as_mut());
        let Some(pool) = pool else { return Ok(()) };
        let tally = match self.one_pass.as_mut().filter(|_| factors.is_none()).map(|first| run(first, false))
        {
            None => run(pool, false),
            Some(first) if first.left == 0 => first,
            Some(first) => first.plus(run(pool, first.left < spec.batch)),
        };
        self.repaired = tally.repaired;
        self.failures += tally.unsolved as u64;
        Ok(())
    }

    #[inline]
    fn solve_short(
        &mut self,
        short: Short,
        matrix: &Tridiagonal<'_, Cpu>,
        rhs: Option<&View<'_, Cpu>>,
        x: &mut ViewMut<'_, Cpu>,
    ) -> bool {
        let is_solved = solve_short(short, matrix, rhs, x);
        if is_solved {
            self.statuses.iter_mut().for_each(|status| *status.get_mut() = Status::Solved as u8);
            self.repaired = 0;
        }
        is_solved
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
        let pool = solver.pool.as_mut().expect("the problem is not empty");
        // SAFETY: these systems are some of those whose diagonals the caller vouches for, and the pool is theirs.
        let call =
            unsafe { Call::new(spec, &Given::of(matrix.clone()), pool.panels, &solver.statuses, None) };
        let bytes =
            pool.run(call.panels.threads, |worker| worker.factor(&call, &slots), |a, b| Ok(a? + b?))?;

        let mut statuses = try_vec(Status::Solved, matrices.count)?;
        statuses.copy_from_slice(solver.statuses(matrices.count)?.as_slice());
        if slots.iter().all(|slot| slot.get().is_none()) {
            let all_are_fine = statuses.iter().all(|&status| status == Status::Solved);
            let statuses = if all_are_fine { Vec::new() } else { statuses };
            return Ok((None, Diagnosis { statuses, ..Diagnosis::default() }));
        }
        if self.pool_for_factors.is_none()
            && self.pool.as_ref().is_some_and(|pool| pool.kind != WorkerKind::Whole)
        {
            self.pool_for_factors = choose_workers(planned, Purpose::Factors)?;
        }
        let factored = slots.iter().filter(|slot| matches!(slot.get(), Some(Kept::Factors(_)))).count();
        let diagnosis = Diagnosis { statuses, factored, bytes: bytes + size_of_val(&slots[..]) };
        Ok((Some(CpuFactors { matrices, slots }), diagnosis))
    }

    fn statuses(&self, count: usize) -> Result<Statuses> {
        Statuses::decode(
            self.statuses[..count].iter().map(|code| code.load(Ordering::Relaxed)),
            self.repaired,
        )
    }

    fn failures(&self) -> Result<u64> {
        Ok(self.failures)
    }

    fn poll_failures(&self) -> u64 {
        self.failures
    }

    fn reset_failures(&mut self) -> Result<()> {
        self.failures = 0;
        Ok(())
    }

    fn strategy(&self) -> Strategy {
        Strategy::NATIVE
    }

    fn scratch_bytes(&self) -> usize {
        let pools = [&self.one_pass, &self.pool, &self.pool_for_factors].into_iter().flatten();
        self.statuses.len() + pools.map(WorkerPool::scratch_bytes).sum::<usize>()
    }
}
