//! A plan for arrays in host memory, on either device.

use std::fmt;

use anyhow::Context;
use tribatch::cuda::HostPlan;
use tribatch::{
    Cpu, Device, Gpu, Plan, Problem, Result, Scalar, Statuses, Tridiagonal, Tuner, View, ViewMut,
};

use crate::device::AnyDevice;

pub enum Solver {
    Cpu(Box<Plan<Cpu>>),
    Gpu { gpu: Gpu, plan: Box<HostPlan>, is_tuned: bool },
}

impl Solver {
    pub fn new<T: Scalar>(device: AnyDevice, problem: Problem<T>, tuner: &Tuner) -> anyhow::Result<Self> {
        match device {
            AnyDevice::Cpu(cpu) => {
                cpu.plan(&problem).map(|plan| Self::Cpu(plan.into())).context(format!("on {cpu}"))
            }
            AnyDevice::Gpu(gpu) => Self::on_gpu(&gpu, problem, tuner).context(format!("on {gpu}")),
        }
    }

    fn on_gpu<T: Scalar>(gpu: &Gpu, problem: Problem<T>, tuner: &Tuner) -> Result<Self> {
        let stored = tuner.plan_stored(gpu, &problem)?.map(|plan| plan.strategy());
        // What suits the whole batch may not fit a chunk of it.
        let tuned = stored.and_then(|strategy| gpu.plan_host(&problem.clone().with_strategy(strategy)).ok());
        let is_tuned = tuned.is_some();
        let plan = tuned.map_or_else(|| gpu.plan_host(&problem), Ok)?;
        Ok(Self::Gpu { gpu: gpu.clone(), plan: plan.into(), is_tuned })
    }

    /// In place, if there is no `rhs`.
    pub fn solve(
        &mut self,
        matrix: Tridiagonal<Cpu>,
        rhs: Option<&View<Cpu>>,
        x: &mut ViewMut<Cpu>,
    ) -> Result<()> {
        match (self, rhs) {
            (Self::Cpu(plan), Some(rhs)) => plan.solve(matrix, rhs, x),
            (Self::Cpu(plan), None) => plan.solve_in_place(matrix, x),
            (Self::Gpu { plan, .. }, Some(rhs)) => plan.solve(matrix, rhs, x),
            (Self::Gpu { plan, .. }, None) => plan.solve_in_place(matrix, x),
        }
    }

    pub fn status(&self) -> Result<Statuses> {
        match self {
            Self::Cpu(plan) => plan.status(),
            Self::Gpu { plan, .. } => plan.status(),
        }
    }
}

/// The device and the strategy.
impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(plan) => write!(f, "{}: {}", Cpu::new(), plan.strategy()),
            Self::Gpu { gpu, plan, is_tuned } => {
                write!(f, "{gpu}: {}{}", plan.strategy(), if *is_tuned { " (tuned)" } else { "" })
            }
        }
    }
}
