//! How routes are timed: with a warm or a cold cache, and for as many runs as they can afford.

use crate::Result;
use crate::measure::instruments::Clock;
use crate::measure::{Budget, Floor, HasFloor, Run, Timer, Timing};

/// Runs longer than this vary too little to be worth repeating.
pub(super) const SLOW_US: f64 = 20e3;

/// What the device's last-level cache holds when a run starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    /// Whatever the previous run and the reset left there.
    Warm,
    /// None of the work's data.
    Cold,
}

pub(super) struct Timers {
    warm: Timer,
    cold: Timer,
}

impl Timers {
    pub fn new<D: HasFloor>(device: &D) -> Result<Self> {
        let mut cold = Timer::new(device)?;
        cold.clock = Box::new(FlushingClock(cold.clock, Floor::new(device)?));
        Ok(Self { warm: Timer::new(device)?, cold })
    }

    pub fn with(&mut self, cache: Cache) -> &mut Timer {
        if cache == Cache::Cold { &mut self.cold } else { &mut self.warm }
    }
}

/// Flushes the cache before it starts.
struct FlushingClock<D: HasFloor>(Box<dyn Clock>, Floor<D>);

impl<D: HasFloor> Clock for FlushingClock<D> {
    fn start(&mut self) -> Result<()> {
        self.1.flush_cache().and_then(|()| self.0.start())
    }

    fn mark(&mut self) -> Result<()> {
        self.0.mark()
    }

    fn intervals(&mut self) -> Result<Vec<f64>> {
        self.0.intervals()
    }
}

/// Times `work` under the budget, after a warm-up run that shows how many runs it can afford.
pub(super) fn paced(
    timer: &mut Timer,
    budget: Budget,
    mut work: impl FnMut(&mut Run<'_>) -> Result<()>,
) -> Result<Timing> {
    timer.budget = budget;
    if budget.warm_up_runs > 0 {
        timer.budget = Budget::exactly(1);
        let is_slow = timer.time_runs(&mut work)?.total.median_us > SLOW_US;
        // Work that was slow only because it was the first call still gets more runs while there is time.
        let least_runs = if is_slow { 1 } else { budget.least_runs };
        timer.budget = Budget { warm_up_runs: budget.warm_up_runs - 1, least_runs, ..budget };
    }
    Ok(timer.time_runs(work)?.total)
}
