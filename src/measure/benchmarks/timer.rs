//! More ways to time than the tuner needs.

use std::time::{Duration, Instant};

use crate::Result;
use crate::measure::instruments::{Clock, Measurable};
use crate::measure::timer::{Budget, Timer};
use crate::measure::timing::Timing;

impl Budget {
    /// Just this many timed runs, with no warm-up.
    pub fn exactly(runs: usize) -> Self {
        Self { warm_up_runs: 0, least_runs: runs, most_runs: runs, time: Duration::ZERO }
    }
}

impl Timer {
    /// Times by the host's clock, waiting for the device at every mark. For work that the host takes part in.
    pub fn on_the_wall<D: Measurable>(device: &D) -> Self {
        let clock = Box::new(WallClock { device: device.clone(), marks: Vec::new() });
        Self { budget: Budget::default(), clock }
    }

    /// Times work that needs no reset.
    pub fn time(&mut self, mut work: impl FnMut() -> Result<()>) -> Result<Timing> {
        Ok(self.time_runs(|run| run.start().and_then(|()| work()))?.total)
    }
}

/// The host's clock, read once the device is idle.
struct WallClock<D> {
    device: D,
    marks: Vec<Instant>,
}

impl<D: Measurable> Clock for WallClock<D> {
    fn start(&mut self) -> Result<()> {
        self.marks.clear();
        self.mark()
    }

    fn mark(&mut self) -> Result<()> {
        self.device.synchronize()?;
        self.marks.push(Instant::now());
        Ok(())
    }

    fn intervals(&mut self) -> Result<Vec<f64>> {
        Ok(self.marks.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1e6).collect())
    }
}
