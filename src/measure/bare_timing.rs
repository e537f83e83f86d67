//! Timing a bare routine on a workload.

use super::bare::{BareProblem, BareRoute, Memory, Spare};
use super::{Checked, Timer, Workload};
use crate::cuda::cusparse::Routine;
use crate::problem::{Ends, Spec};
use crate::{Error, Gpu, Operand, Result};

impl BareProblem {
    /// Fails with the first thing that cuSPARSE's batched routines have no word for.
    pub fn of(spec: &Spec, axis: usize) -> Result<Self> {
        let (rhs, x) = (&spec.expected[Operand::Rhs], &spec.expected[Operand::Solution]);
        let inputs =
            || spec.form.diagonals().iter().chain(&[Operand::Rhs]).map(|&operand| &spec.expected[operand]);
        let lack = match () {
            () if spec.ends != Ends::Open => "periodic systems",
            () if spec.form.blocks.is_some() => "blocks",
            () if spec.transposed || spec.conjugated => "transposed solves",
            () if spec.form.extra().is_some() => spec.form.extra().unwrap_or_default(),
            () if spec.capacity.is_some() => "a capacity",
            () if inputs().any(|input| input.layout != x.layout) => "arrays of different layouts",
            () if inputs().any(|input| input.element != rhs.element) => "inputs of different types",
            () if x.element != spec.arithmetic => "an answer in another type than the arithmetic",
            () => return Ok(Self { layout: x.layout, axis, stored: rhs.element, element: x.element }),
        };
        Err(Error::invalid(format!(
            "the bare routines cannot be timed on {lack}; tune the strategies instead"
        )))
    }
}

impl Workload<Gpu> {
    /// Times a routine with fused layout changes, and checks its last answer. It gives the bytes of scratch too.
    /// `problem` must be the loaded one.
    pub(crate) fn time_bare(
        &mut self,
        timer: &mut Timer,
        problem: &BareProblem,
        routine: Routine,
    ) -> Result<(Checked, usize)> {
        let gpu = &self.device.clone();
        let spare = &mut Spare::new(gpu)?;
        let mut route = BareRoute::new(gpu, problem, routine, true, spare)?;
        self.reset()?;
        let callers = &mut self.slabs;
        let stages = timer.time_runs(|run| {
            route.restore(gpu, Memory { callers, spare }, true)?;
            run.start()?;
            let steps = [BareRoute::layout_in, BareRoute::solve, BareRoute::layout_out];
            steps.iter().try_for_each(|step| step(&mut route, Memory { callers, spare }))
        })?;
        Ok((Checked { timing: stages.total, worst_ratio: self.worst_ratio()? }, route.scratch_bytes()))
    }
}
