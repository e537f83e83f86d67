//! A workload for work other than a plan.

use super::floor::Traffic;
use crate::measure::data::Data;
use crate::measure::instruments::Measurable;
use crate::measure::timer::Timer;
use crate::measure::workload::{Checked, Workload};
use crate::problem::Expected;
use crate::problem::Spec;
use crate::{Operand, Problem, Result, ViewMut};

/// A workload's buffers, bare and of the planned lengths and types, for routes other than a plan.
#[allow(missing_docs, reason = "the fields are the operands")]
pub struct Arrays<'a, D: Measurable> {
    pub lower: ViewMut<'a, D>,
    pub diag: ViewMut<'a, D>,
    pub upper: ViewMut<'a, D>,
    pub rhs: ViewMut<'a, D>,
    /// Where the answer is looked for. For a problem in place, a reset copies the right-hand side here.
    pub x: ViewMut<'a, D>,
}

impl<D: Measurable> Workload<D> {
    /// Makes the data for a problem, ready to be solved. Its strategy and accuracy play no part.
    pub fn load<T>(&mut self, problem: &Problem<T>, data: Data, seed: u64) -> Result<()> {
        self.load_spec(&Spec::new(problem)?, data, seed)
    }

    /// Lends the buffers. All may be overwritten: the inputs are made again when they are next needed.
    pub fn arrays(&mut self) -> Arrays<'_, D> {
        self.inputs_are_intact = false;
        let roles = [Operand::Lower, Operand::Diag, Operand::Upper, Operand::Rhs, Operand::Solution];
        let mut expected = roles.map(|operand| self.spec.expected[operand]).into_iter();
        let [lower, diag, upper, rhs, x] = self.slabs.several(roles).map(|slab| {
            let Expected { element, layout, .. } = expected.next().expect("each slab has its role");
            slab.view_mut(element, layout.buffer_len())
        });
        Arrays { lower, diag, upper, rhs, x }
    }

    /// Times any other route, from fresh inputs each run, and checks its last answer. For stages, call
    /// [`reset`](Self::reset) and [`arrays`](Self::arrays) inside [`Timer::time_runs`].
    pub fn time_route(
        &mut self,
        timer: &mut Timer,
        mut route: impl FnMut(Arrays<'_, D>) -> Result<()>,
    ) -> Result<Checked> {
        let stages = timer.time_runs(|run| {
            self.reset()?;
            run.start()?;
            route(self.arrays())
        })?;
        Ok(Checked { timing: stages.total, worst_ratio: self.worst_ratio()? })
    }

    /// The bytes that any solve must move. Padding is left out, and shared entries count once.
    pub fn traffic(&self) -> Traffic {
        let bytes = self.spec.expected.map(|_, Expected { layout, element, .. }| {
            let axes = layout.shape().iter().zip(layout.strides());
            let count: usize =
                axes.map(|(&extent, &stride)| if stride == 0 { extent.min(1) } else { extent }).product();
            count.min(layout.buffer_len()) * element.size()
        });
        let written = bytes[Operand::Solution];
        Traffic { read: bytes.values().sum::<usize>() - written, written }
    }
}
