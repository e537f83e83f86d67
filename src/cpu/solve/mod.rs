//! The CPU solver. Threads take panels of systems, and solve them side by side in the lanes of vectors.

mod band;
mod check;
mod factors;
mod job;
mod lanes;
mod lu;
mod number;
mod panels;
mod pivot;
pub(super) mod prefetch;
#[cfg(test)]
mod tests;
mod thomas;
mod transfer;
mod worker;

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use self::factors::{CpuFactors, Slot};
use self::job::{Job, Take, Tally, Work};
use self::lanes::{Lanes, Real};
use self::panels::{Panels, are_worth_lanes};
use self::worker::Worker;
use super::Cpu;
use crate::device::{SolveBuffers, Solver};
use crate::error::try_vec;
use crate::factored::Diagnosis;
use crate::problem::{Matrices, Spec};
use crate::view::Bound;
use crate::{Accuracy, ElementType, Error, Result, Status, Statuses, Strategy};

#[derive(Default)]
pub struct CpuSolver {
    /// `None` if the problem is empty.
    team: Option<Team>,
    statuses: Vec<AtomicU8>,
    repaired: usize,
    failures: u64,
}

/// The panels of a problem, and a worker for each thread that they can occupy.
struct Team {
    panels: Panels,
    workers: Vec<Box<dyn Work>>,
}

impl CpuSolver {
    pub(crate) fn new(spec: &Spec) -> Result<Self> {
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
        solver.team = Some(Arch::new().dispatch(TeamFor(spec))?);
        Ok(solver)
    }

    /// # Safety
    /// As for `Solver::solve_factored`.
    unsafe fn run(&mut self, spec: &Spec, buffers: &SolveBuffers<Cpu>, factors: Option<&CpuFactors>) {
        let Some(team) = &mut self.team else { return };
        let SolveBuffers { matrix: [lower, diag, upper], rhs, solution } = buffers;
        let origins =
            [lower, diag, upper, rhs.as_ref().unwrap_or(solution), solution].map(Bound::origin_pointer);
        let job = Job { spec, panels: team.panels, origins, statuses: &self.statuses, factors };
        let tally = team.share_out(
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

struct TeamFor<'a>(&'a Spec);

impl WithSimd for TeamFor<'_> {
    type Output = Result<Team>;

    fn with_simd<S: Simd>(self, simd: S) -> Result<Team> {
        match self.0.arithmetic.real() {
            ElementType::F32 => Team::in_precision::<f32, S>(self.0, simd),
            _ => Team::in_precision::<f64, S>(self.0, simd),
        }
    }
}

impl Team {
    fn in_precision<R: Real, S: Simd>(spec: &Spec, simd: S) -> Result<Self> {
        let threads = rayon::current_num_threads();
        if const { !S::IS_SCALAR } && are_worth_lanes(spec, R::Line::<S>::COUNT, threads) {
            return Self::in_lanes(spec, threads, R::zero_line(simd));
        }
        Self::in_lanes(spec, threads, R::zero())
    }

    fn in_lanes<V: Lanes>(spec: &Spec, threads: usize, zero: V) -> Result<Self> {
        let panels = Panels::new(spec, V::COUNT, threads);
        let new_worker = match (spec.matrix_arithmetic().is_complex(), spec.arithmetic.is_complex()) {
            (true, _) => Worker::<V, 2, 2>::boxed,
            (false, true) => Worker::<V, 1, 2>::boxed,
            (false, false) => Worker::<V, 1, 1>::boxed,
        };

        let workers =
            (0..panels.threads).map(|_| new_worker(spec, panels.tiles, zero)).collect::<Result<_>>()?;
        Ok(Self { panels, workers })
    }

    /// Has the workers take each panel once between them, and combines what they give back.
    fn share_out<T: Send>(
        &mut self,
        work: impl Fn(&mut dyn Work, Take) -> T + Sync,
        combine: fn(T, T) -> T,
    ) -> T {
        let (Panels { share, count, .. }, next) = (self.panels, AtomicUsize::new(0));
        let take = || {
            let first = next.fetch_add(share, Ordering::Relaxed);
            (first < count).then(|| first..count.min(first + share))
        };
        let work = |worker: &mut Box<dyn Work>| work(&mut **worker, &take);
        match &mut self.workers[..] {
            [only] => work(only),
            several => several.par_iter_mut().map(work).reduce_with(combine).expect("a team has a worker"),
        }
    }
}

impl Solver<Cpu> for CpuSolver {
    type Factors = CpuFactors;

    unsafe fn solve(&mut self, spec: &Spec, buffers: &SolveBuffers<Cpu>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(spec, buffers, None) };
        Ok(())
    }

    unsafe fn factor(
        &mut self,
        spec: &Spec,
        matrix: &[Bound<Cpu>; 3],
    ) -> Result<(Option<CpuFactors>, Diagnosis)> {
        let matrices = Matrices::of(spec);
        let spec = &matrices.one_system_each(spec);
        let slots = defaults::<Slot>(matrices.count)?;
        let mut solver = Self::new(spec)?;
        let team = solver.team.as_mut().expect("the problem is not empty");
        let origins = [0, 1, 2, 1, 1].map(|index| matrix[index].origin_pointer());
        let job = Job { spec, panels: team.panels, origins, statuses: &solver.statuses, factors: None };
        // SAFETY: these systems are some of those whose diagonals the caller vouches for.
        let bytes =
            team.share_out(|worker, take| unsafe { worker.factor(&job, take, &slots) }, |a, b| Ok(a? + b?))?;

        if slots.iter().all(|slot| slot.get().is_none()) {
            return Ok((None, Diagnosis::default()));
        }
        let factored = slots.iter().filter_map(|slot| slot.get()?.as_ref()).count();
        let diagnosis =
            Diagnosis { statuses: solver.status_list()?, factored, bytes: bytes + size_of_val(&slots[..]) };
        Ok((Some(CpuFactors { matrices, slots }), diagnosis))
    }

    unsafe fn solve_factored(
        &mut self,
        spec: &Spec,
        buffers: &SolveBuffers<Cpu>,
        factors: &CpuFactors,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(spec, buffers, Some(factors)) };
        Ok(())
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
        let workers = self.team.iter().flat_map(|team| &team.workers);
        self.statuses.len() + workers.map(|worker| worker.scratch_bytes()).sum::<usize>()
    }
}
