//! Timing the default plan on a scenario, where not every system has an answer.

use num_complex::Complex;
use num_traits::AsPrimitive;
use rayon::prelude::*;

use super::{Case, Scenario, Situation, paced};
use crate::measure::check::CheckJob;
use crate::measure::{Budget, Cache, Checked, Measurable, Timer};
use crate::problem::Spec;
use crate::{ElementType, Error, Problem, Result, Scalar, Status, Statuses, Strategy, Tridiagonal};

/// Each array gets this many bits of the made-up addresses that the check reads through.
const ADDRESS_BITS: u32 = 56;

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
        let _ = match self.case.element {
            ElementType::F32 => device.plan(&self.problem::<f32>()),
            _ => device.plan(&self.problem::<f64>()),
        };
    }

    /// Makes the data on the host, times the default solve of it out of place, and checks the last answer.
    pub fn run<D: Measurable>(self, device: &D, scenario: Scenario, budget: Budget) -> Result<Tried> {
        match self.case.element {
            ElementType::F32 => self.run_in::<D, f32>(device, scenario, budget),
            ElementType::F64 => self.run_in::<D, f64>(device, scenario, budget),
            other => Err(Error::invalid(format!("scenarios are timed in f32 and f64, not {other}"))),
        }
    }

    fn problem<T: Scalar>(self) -> Problem<T> {
        let problem = Problem::new(self.case.layout());
        if self.periodic { problem.periodic() } else { problem }
    }

    fn run_in<D: Measurable, T>(self, device: &D, scenario: Scenario, budget: Budget) -> Result<Tried>
    where
        T: Scalar + AsPrimitive<f64>,
        f64: AsPrimitive<T>,
    {
        let problem = self.problem::<T>();
        let (mut plan, mut x) = (device.plan(&problem)?, device.zeros::<T>(self.case.unknowns())?);
        let mut arrays = self.inputs::<T>(scenario);
        let inputs = arrays.iter().map(|values| device.upload(values)).collect::<Result<Vec<_>>>()?;
        let timing = paced(&mut Timer::new(device)?, Cache::Warm, budget, &mut |timer| {
            timer.time_runs(|run| {
                run.start()?;
                plan.solve(Tridiagonal::new(&inputs[0], &inputs[1], &inputs[2]), &inputs[3], &mut x)
            })
        })?;
        arrays.push(device.download(&x)?);

        let statuses = plan.status()?;
        let systems = || statuses.as_slice().par_iter().copied().enumerate();
        let unexpected = systems().filter(|&(system, status)| !scenario.allows(system, self.case.n, status));
        let check = CheckJob::new(&Spec::new(&problem)?, [0, 1, 2, 3, 4].map(|array| array << ADDRESS_BITS));
        let load = |address: u64, _| {
            let (array, byte) = (address >> ADDRESS_BITS, address % (1 << ADDRESS_BITS));
            Complex::from(arrays[array as usize][byte as usize / size_of::<T>()].as_())
        };
        let solved = systems().filter(|&(_, status)| status == Status::Solved);
        let worst_ratio = solved.map(|(system, _)| check.ratio(system as u64, load)).reduce(|| 0.0, f64::max);
        let (checked, unexpected) = (Checked { timing, worst_ratio }, unexpected.count());
        Ok(Tried { checked, statuses, unexpected, strategy: plan.strategy() })
    }

    /// The three diagonals and the right-hand side.
    fn inputs<T: Scalar>(self, scenario: Scenario) -> Vec<Vec<T>>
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
        (0..4).map(|array| rows.par_iter().map(|row| row[array]).collect()).collect()
    }
}
