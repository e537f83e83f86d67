//! A plan for arrays in host memory, on either device.

use std::fmt;

use anyhow::Context;
use log::Level;
use tribatch::cuda::HostPlan;
use tribatch::{Arguments, Cpu, Device, ElementType, Gpu, Plan, Problem, Result, Statuses};

use crate::device::AnyDevice;
use crate::tune::ResultsOption;

pub enum Solver {
    Cpu(Box<Plan<Cpu>>),
    Gpu { gpu: Gpu, plan: Box<HostPlan>, is_tuned: bool },
}

impl Solver {
    pub fn new(
        device: AnyDevice,
        problem: Problem<ElementType>,
        results: &ResultsOption,
    ) -> anyhow::Result<Self> {
        match device {
            AnyDevice::Cpu(cpu) => {
                cpu.plan(&problem).map(|plan| Self::Cpu(plan.into())).context(format!("on {cpu}"))
            }
            AnyDevice::Gpu(gpu) => Self::on_gpu(&gpu, problem, results).context(format!("on {gpu}")),
        }
    }

    fn on_gpu(gpu: &Gpu, problem: Problem<ElementType>, results: &ResultsOption) -> Result<Self> {
        let tuner = results.tuner();
        // What suits the whole batch may not fit a chunk of it.
        let plan_with = |strategy| gpu.plan_host(&problem.clone().with_strategy(strategy)).ok();
        let tuned = tuner.stored_strategies(gpu, &problem)?.into_iter().find_map(plan_with);
        let is_tuned = tuned.is_some();
        // Whoever names a file of results expects it to be followed.
        let level = if results.is_named() { Level::Warn } else { Level::Info };
        if !is_tuned && log::log_enabled!(level) {
            let miss = tuner.explain_miss(gpu, &problem)?.map(|miss| miss.to_string());
            log::log!(
                level,
                "not tuned: {}",
                miss.as_deref().unwrap_or("the stored winner does not fit a chunk")
            );
        }
        let plan = tuned.map_or_else(|| gpu.plan_host(&problem), Ok)?;
        Ok(Self::Gpu { gpu: gpu.clone(), plan: plan.into(), is_tuned })
    }

    pub fn solve(&mut self, arguments: Arguments<'_, Cpu>) -> Result<()> {
        match self {
            Self::Cpu(plan) => plan.solve_with(arguments),
            Self::Gpu { plan, .. } => plan.solve_with(arguments),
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
