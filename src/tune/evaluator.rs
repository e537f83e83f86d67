//! Running candidates on a GPU, on the tuner's own data.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::search::Evaluator;
use crate::cuda::cusparse::Routine;
use crate::measure::{BareProblem, Budget, Checked, Data, Timer, Workload};
use crate::problem::Spec;
use crate::{Gpu, Plan, Result, Strategy};

const SEED: u64 = 1;

pub(super) struct GpuEvaluator<'a> {
    gpu: &'a Gpu,
    spec: &'a Spec,
    /// With this, a strategy stands for its bare routine.
    bare: Option<BareProblem>,
    began: Instant,
    /// Made beside the first candidates, as it has kernels of its own to compile.
    instruments: Option<(Timer, Workload<Gpu>)>,
    /// What the workload holds.
    data: Data,
}

impl<'a> GpuEvaluator<'a> {
    pub fn new(gpu: &'a Gpu, spec: &'a Spec, bare: Option<BareProblem>, began: Instant) -> Self {
        Self { gpu, spec, bare, began, instruments: None, data: Data::Dominant }
    }
}

impl Evaluator for GpuEvaluator<'_> {
    fn compile_threads(&self) -> usize {
        rayon::current_num_threads()
    }

    fn prepare(&mut self, strategies: &[Strategy]) -> Result<()> {
        let (gpu, spec, is_first) = (self.gpu, self.spec, self.instruments.is_none());
        let strategies = if self.bare.is_some() { &[] } else { strategies };
        // The plans are dropped and made again one at a time, so that none fails for memory that another holds.
        let compile =
            || strategies.par_iter().for_each(|&strategy| drop(plan_demanding(gpu, spec, strategy)));
        let make = || is_first.then(|| Ok((Timer::new(gpu)?, Workload::new(gpu)?))).transpose();
        let (instruments, ()): (Result<_>, ()) = rayon::join(make, compile);
        if let Some((timer, mut workload)) = instruments? {
            workload.load_spec(spec, self.data, SEED)?;
            self.instruments = Some((timer, workload));
        }
        Ok(())
    }

    fn time(&mut self, strategy: Strategy, data: Data, budget: Budget) -> Result<(Checked, usize)> {
        let (timer, workload) =
            self.instruments.as_mut().expect("a candidate is prepared before it is timed");
        // The fast method for wide systems takes the same time on any data.
        let data = if self.spec.form.is_wide() { Data::Dominant } else { data };
        if data != self.data {
            workload.load_spec(self.spec, data, SEED)?;
            self.data = data;
        }
        timer.budget = budget;
        if let Some((problem, routine)) =
            self.bare.as_ref().zip(Routine::of(strategy, self.spec.form.is_pentadiagonal()))
        {
            return workload.time_bare(timer, problem, routine);
        }
        let mut plan = plan_demanding(self.gpu, self.spec, strategy)?;
        Ok((workload.time_plan(timer, &mut plan)?, plan.scratch_bytes()))
    }

    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }
}

pub(super) fn plan_demanding(gpu: &Gpu, spec: &Spec, strategy: Strategy) -> Result<Plan<Gpu>> {
    Plan::new(gpu, Spec { strategy: Some(strategy), ..spec.clone() })
}
