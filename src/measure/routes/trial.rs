//! Timing the default plan on a scenario, where not every system has an answer.

use num_complex::Complex;
use num_traits::AsPrimitive;
use rayon::prelude::*;

use super::timers::paced;
use super::{Case, Scenario, Situation};
use crate::measure::check::CheckedSystems;
use crate::measure::{Budget, Checked, Measurable, Timer};
use crate::problem::{Operands, Spec};
use crate::{Arguments, ElementType, Operand, Problem, Result, Scalar, Status, Statuses, Strategy};

/// A shape for scenarios: strided or interleaved, in `f32` or `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trial {
    /// The type, the layout and the sizes.
    pub case: Case,
    /// Whether the systems are periodic.
    pub periodic: bool,
}

/// What timing a scenario found.
#[derive(Clone, Debug, PartialEq)]
pub struct Tried {
    /// The time, and the worst ratio among the systems that were called solved.
    pub checked: Checked,
    /// Those of the last run.
    pub statuses: Statuses,
    /// How many systems have a status that the scenario rules out.
    pub unexpected: usize,
    /// What the plan chose.
    pub strategy: Strategy,
}

impl Trial {
    /// Compiles what [`run`](Self::run) needs. Whatever fails here fails again there.
    pub fn compile<D: Measurable>(self, device: &D) {
        let _ = self.problem().and_then(|problem| device.plan(&problem));
    }

    /// Makes the data on the host, times the default solve of it out of place, and checks the last answer.
    pub fn run<D: Measurable>(self, device: &D, scenario: Scenario, budget: Budget) -> Result<Tried> {
        match self.case.element {
            ElementType::F32 => self.run_in::<D, f32>(device, scenario, budget),
            _ => self.run_in::<D, f64>(device, scenario, budget),
        }
    }

    fn problem(self) -> Result<Problem<ElementType>> {
        self.case.problem().map(|problem| if self.periodic { problem.periodic() } else { problem })
    }

    fn run_in<D: Measurable, T>(self, device: &D, scenario: Scenario, budget: Budget) -> Result<Tried>
    where
        T: Scalar + AsPrimitive<f64>,
        f64: AsPrimitive<T>,
    {
        let problem = self.problem()?;
        let (mut plan, mut x) = (device.plan(&problem)?, device.zeros::<T>(self.case.unknowns())?);
        let mut arrays = self.inputs::<T>(scenario);
        let inputs = arrays.try_map(|_, values| device.upload(values))?;
        let timing = paced(&mut Timer::new(device)?, budget, |run| {
            let arguments =
                inputs.iter().fold(Arguments::new(&mut x), |all, (operand, array)| all.with(operand, array));
            run.start().and_then(|()| plan.solve_with(arguments))
        })?;
        arrays.insert(Operand::Solution, device.download(&x)?);

        let statuses = plan.status()?;
        let systems = || statuses.as_slice().par_iter().copied().enumerate();
        let unexpected = systems().filter(|&(system, status)| !scenario.allows(system, self.case.n, status));
        let check = CheckedSystems::new(&Spec::new(&problem)?, arrays.map(|_, _| 0));
        let load = |operand: Operand, byte: u64, _| {
            Complex::from(arrays[operand][byte as usize / size_of::<T>()].as_())
        };
        let solved = systems().filter(|&(_, status)| status == Status::Solved);
        let worst_ratio = solved.map(|(system, _)| check.ratio(system as u64, load)).reduce(|| 0.0, f64::max);
        let (checked, unexpected) = (Checked { timing, worst_ratio }, unexpected.count());
        Ok(Tried { checked, statuses, unexpected, strategy: plan.strategy() })
    }

    /// The three diagonals and the right-hand side.
    fn inputs<T: Scalar>(self, scenario: Scenario) -> Operands<Vec<T>>
    where
        f64: AsPrimitive<T>,
    {
        let Case { n, batch, situation, .. } = self.case;
        let rows = (0..self.case.unknowns()).into_par_iter().map(|index| {
            let (system, row) = match situation {
                Situation::Interleaved => (index % batch, index / batch),
                _ => (index / n, index % n),
            };
            scenario.row(system, row, n, self.periodic).map(AsPrimitive::as_)
        });
        let rows: Vec<[T; 4]> = rows.collect();
        let column = |index: usize| rows.par_iter().map(|row| row[index]).collect();
        Operand::INPUTS.iter().copied().zip((0..).map(column)).collect()
    }
}
