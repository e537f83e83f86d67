//! Running candidates on a GPU, on the tuner's own data.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::contest::Track;
use super::plan_demanding;
use crate::measure::{Budget, Checked, Data, Timer, Workload};
use crate::problem::Spec;
use crate::{Gpu, Result, Strategy};

const SEED: u64 = 1;

pub(super) struct GpuTrack<'a> {
    gpu: &'a Gpu,
    spec: &'a Spec,
    began: Instant,
    /// Made beside the first candidates, as it has kernels of its own to compile.
    rig: Option<(Timer, Workload<Gpu>)>,
}

impl<'a> GpuTrack<'a> {
    pub fn new(gpu: &'a Gpu, spec: &'a Spec, began: Instant) -> Self {
        Self { gpu, spec, began, rig: None }
    }
}

impl Track for GpuTrack<'_> {
    fn lanes(&self) -> usize {
        rayon::current_num_threads()
    }

    fn prepare(&mut self, strategies: &[Strategy]) -> Result<()> {
        let (gpu, spec, needs_rig) = (self.gpu, self.spec, self.rig.is_none());
        // The plans are dropped and made again one at a time, so that none fails for memory that another holds.
        let compile =
            || strategies.par_iter().for_each(|&strategy| drop(plan_demanding(gpu, spec, strategy)));
        let instruments = || needs_rig.then(|| Ok((Timer::new(gpu)?, Workload::new(gpu)?))).transpose();
        let (rig, ()): (Result<_>, ()) = rayon::join(instruments, compile);
        if let Some((timer, mut workload)) = rig? {
            workload.load_spec(spec, Data::Dominant, SEED)?;
            self.rig = Some((timer, workload));
        }
        Ok(())
    }

    fn time(&mut self, strategy: Strategy, budget: Budget) -> Result<(Checked, usize)> {
        let (timer, workload) = self.rig.as_mut().expect("a candidate is prepared before it is timed");
        let mut plan = plan_demanding(self.gpu, self.spec, strategy)?;
        timer.budget = budget;
        Ok((workload.time_plan(timer, &mut plan)?, plan.scratch_bytes()))
    }

    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }
}
