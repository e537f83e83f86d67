//! The CPU solver. Threads take panels of systems, and solve them side by side in the lanes of vectors.

mod check;
mod job;
mod lanes;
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

use self::job::{Job, Tally, Work};
use self::lanes::{Lanes, Real};
use self::panels::{Panels, are_worth_lanes};
use self::worker::Worker;
use super::Cpu;
use crate::device::{SolveBuffers, Solver};
use crate::error::try_vec;
use crate::problem::Spec;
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
            solver
                .statuses
                .try_reserve_exact(spec.batch)
                .map_err(|_| Error::OutOfMemory { bytes: spec.batch })?;
            solver.statuses.resize_with(spec.batch, AtomicU8::default);
        }
        solver.team = Some(Arch::new().dispatch(TeamFor(spec))?);
        Ok(solver)
    }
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
}

impl Solver<Cpu> for CpuSolver {
    unsafe fn solve(&mut self, spec: &Spec, buffers: &SolveBuffers<Cpu>) -> Result<()> {
        let Some(Team { panels, workers }) = &mut self.team else { return Ok(()) };
        let SolveBuffers { matrix: [lower, diag, upper], rhs, solution } = buffers;
        let origins = [lower, diag, upper, rhs.as_ref().unwrap_or(solution), solution]
            .map(|bound| bound.origin_pointer());
        let job = Job { spec, panels: *panels, origins, statuses: &self.statuses };

        let next = AtomicUsize::new(0);
        let take = || {
            let first = next.fetch_add(panels.share, Ordering::Relaxed);
            (first < panels.count).then(|| first..panels.count.min(first + panels.share))
        };
        // SAFETY: the caller vouches for the spec and the buffers, and the counter hands out each panel once.
        let work = |worker: &mut Box<dyn Work>| unsafe { worker.solve(&job, &take) };
        let tally = match &mut workers[..] {
            [only] => work(only),
            several => several.par_iter_mut().map(work).reduce(Tally::default, |a, b| Tally {
                repaired: a.repaired + b.repaired,
                unsolved: a.unsolved + b.unsolved,
            }),
        };
        self.repaired = tally.repaired;
        self.failures += tally.unsolved as u64;
        Ok(())
    }

    fn statuses(&self) -> Result<Statuses> {
        let mut statuses = try_vec(Status::Solved, self.statuses.len())?;
        for (status, code) in statuses.iter_mut().zip(&self.statuses) {
            *status = [Status::Solved, Status::Singular, Status::NonFinite]
                [usize::from(code.load(Ordering::Relaxed))];
        }
        Ok(Statuses::new(statuses, self.repaired))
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
