//! What the routes of any device can do.

use super::{Cache, Case, Route};
use crate::measure::{Budget, Checked, Data, Timing};
use crate::{Result, Strategy};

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
    /// least. Host data arrives through the cache, so `cache` means nothing for it.
    fn time(&mut self, route: Route, cache: Cache, budget: Budget) -> Result<Measured>;
}
