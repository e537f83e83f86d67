//! Every way from a caller's arrays to an answer in the caller's layout, timed and checked alike.

mod bare;
mod case;
mod gpu;
mod host;
mod planned;
mod route;
mod scenario;
mod trial;

pub use case::{Case, Situation};
pub use gpu::GpuRoutes;
pub use planned::PlannedRoutes;
pub use route::Route;
pub use scenario::Scenario;
pub use trial::{Trial, Tried};

use super::{Budget, Cache, Checked, Data, Stages, Timer, Timing};
use crate::{Result, Strategy};

/// Runs longer than this vary too little to be worth repeating.
const SLOW_US: f64 = 20e3;

/// What timing one route found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measured {
    /// The whole route, and its answer.
    pub checked: Checked,
    /// Layout in, solve and layout out, in microseconds, for a route that has such steps. They come from runs
    /// of their own, because marking them takes time.
    pub stages_us: Option<[f64; 3]>,
    /// The working memory that the route needs.
    pub scratch_bytes: usize,
    /// What a plan chose.
    pub strategy: Option<Strategy>,
}

/// Times routes on one case at a time. Its memory grows to the largest case and is reused.
pub trait Routes {
    /// Compiles what these routes need on all cores, calling `done` after each. Whatever fails here fails again
    /// in [`time`](Self::time), which reports it.
    fn compile(&self, routes: &[(Case, Route)], done: &(dyn Fn() + Sync));

    /// Makes the data for a case.
    fn load(&mut self, case: Case, data: Data) -> Result<()>;

    /// Times moving the loaded case's bytes once: through memory, or for host data to the GPU and back.
    fn time_floor(&mut self, cache: Cache, budget: Budget) -> Result<Timing>;

    /// Times a route on the loaded case, and checks its answer. A slow route gets fewer runs than the budget's
    /// least.
    fn time(&mut self, route: Route, cache: Cache, budget: Budget) -> Result<Measured>;
}

/// Calls `time` under the budget, after a warm-up run that shows how many runs the work can afford.
fn paced(
    timer: &mut Timer,
    cache: Cache,
    budget: Budget,
    time: &mut dyn FnMut(&mut Timer) -> Result<Stages>,
) -> Result<Timing> {
    (timer.cache, timer.budget) = (cache, budget);
    if budget.warm_up_runs > 0 {
        timer.budget = Budget::exactly(1);
        let is_slow = time(timer)?.total.median_us > SLOW_US;
        // Work that was slow only because it was the first call still gets more runs while there is time.
        let least_runs = if is_slow { 1 } else { budget.least_runs };
        timer.budget = Budget { warm_up_runs: budget.warm_up_runs - 1, least_runs, ..budget };
    }
    Ok(time(timer)?.total)
}
