//! A file's arrays in memory, and the calls that take one window of them.

use anyhow::Result;
use rayon::prelude::*;
use tribatch::{Arguments, Cpu, ErrorBoundPlan, Layout, Operand, View, ViewMut};

use super::ranges::load_range;
use super::solver::Solver;
use super::systems::Systems;
use crate::device::{self, AnyArray};

pub struct Arrays {
    /// Those of `Systems::arrays`, but for `b` if the solution takes its place.
    inputs: Vec<AnyArray<Cpu>>,
    ranges: Vec<AnyArray<Cpu>>,
    pub x: AnyArray<Cpu>,
}

impl Arrays {
    pub fn load(systems: &Systems) -> Result<Self> {
        let (cpu, solution) = (&Cpu::new(), systems.solution());
        let ranges = systems.ranges.iter().map(|(_, source, _)| load_range(source, systems.rows()));
        let ranges = ranges.collect::<Result<Vec<_>>>()?;
        // Side by side, for the sake of compressed files. The first error is the same from run to run.
        let loaded: Vec<_> = systems.arrays.par_iter().map(|array| device::load(cpu, array)).collect();
        let mut inputs = loaded.into_iter().collect::<Result<Vec<_>>>()?;
        if systems.in_place() {
            return Ok(Self { x: inputs.pop().expect("there is a `b`"), inputs, ranges });
        }
        let (element, len) = (solution.number.element(), solution.len());
        let mut x = device::zeros(cpu, element, len)?;
        // Outside the ranges, it is to hold `b`.
        if let Some(b) = inputs.last_mut().filter(|_| !ranges.is_empty()) {
            device::convert(&mut **b, systems.rhs().element(), len, x.buffer(), element)?;
        }
        Ok(Self { inputs, ranges, x })
    }

    pub fn solve(&mut self, solver: &mut Solver, systems: &Systems, window: usize) -> Result<()> {
        let (inputs, mut x) = self.window(systems, window)?;
        Ok(solver.solve(with_inputs(Arguments::new(&mut x), &inputs))?)
    }

    /// Fills this window's part of the bounds of all systems.
    pub fn bound_errors(
        &mut self,
        plan: &mut ErrorBoundPlan<Cpu>,
        systems: &Systems,
        window: usize,
        bounds: &mut AnyArray<Cpu>,
    ) -> Result<()> {
        let ((inputs, x), count) =
            (self.window(systems, window)?, systems.statuses().len() / systems.windows());
        let mut bounds = ViewMut::new(bounds.buffer(), Layout::new(window * count, &[count], &[1])?)?;
        Ok(plan.bound_with(&x, with_inputs(Arguments::new(&mut bounds), &inputs))?)
    }

    fn window(&mut self, systems: &Systems, window: usize) -> Result<(Inputs<'_>, ViewMut<'_, Cpu>)> {
        let buffers: Vec<_> = self.inputs.iter_mut().map(|input| &*input.buffer()).collect();
        let inputs = systems
            .inputs
            .iter()
            .filter_map(|(operand, array, placement)| Some((operand, *buffers.get(*array)?, placement)));
        let ranges = systems
            .ranges
            .iter()
            .zip(&mut self.ranges)
            .map(|((operand, _, placement), array)| (operand, &*array.buffer(), placement));
        let views = inputs.chain(ranges).map(|(&operand, buffer, placement)| {
            Ok((operand, View::new(buffer, systems.layout(placement, window)?)?))
        });
        Ok((views.collect::<Result<_>>()?, ViewMut::new(self.x.buffer(), systems.solution_layout(window)?)?))
    }
}

type Inputs<'a> = Vec<(Operand, View<'a, Cpu>)>;

fn with_inputs<'a>(arguments: Arguments<'a, Cpu>, inputs: &'a Inputs<'_>) -> Arguments<'a, Cpu> {
    inputs.iter().fold(arguments, |all, (operand, view)| all.with(operand, view))
}
