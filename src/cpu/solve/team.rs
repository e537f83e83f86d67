//! The workers of a plan: which kind they are, and how they share its panels.

use std::sync::atomic::{AtomicUsize, Ordering};

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::job::{Take, Work};
use super::lanes::{Lanes, Real};
use super::long::LongWorker;
use super::panels::{Panels, are_long, are_worth_lanes, pivoted_rows};
use super::pipeline::{self, Pipeline};
use super::worker::Worker;
use crate::problem::Spec;
use crate::{ElementType, Result};

/// The panels of a problem, and a worker for each thread that they can occupy.
pub(super) struct Team {
    pub panels: Panels,
    workers: Vec<Box<dyn Work>>,
    pub method: Method,
}

/// How a team's workers hold their systems. Using factors needs whole ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    Whole,
    Long,
    Piped,
}

/// What a team is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Solving,
    /// Making factors or using them, for which workers hold whole systems however long they are.
    Factors,
}

struct Order<'a> {
    spec: &'a Spec,
    purpose: Purpose,
}

impl WithSimd for Order<'_> {
    type Output = Result<Team>;

    fn with_simd<S: Simd>(self, simd: S) -> Result<Team> {
        match self.spec.arithmetic.real() {
            ElementType::F32 => self.in_precision::<f32, S>(simd),
            _ => self.in_precision::<f64, S>(simd),
        }
    }
}

impl Order<'_> {
    fn in_precision<R: Real, S: Simd>(self, simd: S) -> Result<Team> {
        if const { S::IS_SCALAR } { self.in_lanes(R::zero()) } else { self.in_lanes(R::zero_line(simd)) }
    }

    fn in_lanes<V: Lanes>(self, zero: V) -> Result<Team> {
        match (self.spec.matrix_arithmetic().is_complex(), self.spec.arithmetic.is_complex()) {
            (true, _) => self.in_parts::<V, 2, 2>(zero),
            (false, true) => self.in_parts::<V, 1, 2>(zero),
            (false, false) => self.in_parts::<V, 1, 1>(zero),
        }
    }

    fn in_parts<V: Lanes, const M: usize, const X: usize>(self, zero: V) -> Result<Team> {
        let (spec, threads) = (self.spec, rayon::current_num_threads());
        let may_pipe = self.purpose == Purpose::Solving && V::COUNT > 1 && pipeline::suits(spec);
        if let Some(panels) = may_pipe.then(|| Panels::piped(spec, V::COUNT, threads)).flatten() {
            let workers = workers(panels, || Pipeline::boxed(spec, panels.tiles, zero))?;
            return Ok(Team { panels, workers, method: Method::Piped });
        }
        let systems = if are_worth_lanes(spec, V::COUNT, threads) { V::COUNT } else { 1 };
        let panels = Panels::new(spec, systems, threads);
        let is_long = self.purpose == Purpose::Solving && are_long(spec, V::COUNT, threads);
        let worker = || match (is_long, systems) {
            (true, _) => LongWorker::<V, M, X>::boxed(spec, systems, pivoted_rows(spec, threads), zero),
            (false, 1) => Worker::<V::Real, M, X>::boxed(spec, panels.tiles, zero.lane(0)),
            (false, _) => Worker::<V, M, X>::boxed(spec, panels.tiles, zero),
        };
        let method = if is_long { Method::Long } else { Method::Whole };
        Ok(Team { panels, workers: workers(panels, worker)?, method })
    }
}

fn workers(panels: Panels, make: impl Fn() -> Result<Box<dyn Work>>) -> Result<Vec<Box<dyn Work>>> {
    (0..panels.threads).map(|_| make()).collect()
}

impl Team {
    /// The problem must not be empty.
    pub fn new(spec: &Spec, purpose: Purpose) -> Result<Self> {
        Arch::new().dispatch(Order { spec, purpose })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.workers.iter().map(|worker| worker.scratch_bytes()).sum()
    }

    /// Has the workers take each of a job's panels once between them, and combines what they give back.
    pub fn share_out<T: Send>(
        &mut self,
        Panels { share, count, .. }: Panels,
        work: impl Fn(&mut dyn Work, Take) -> T + Sync,
        combine: fn(T, T) -> T,
    ) -> T {
        let next = AtomicUsize::new(0);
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
