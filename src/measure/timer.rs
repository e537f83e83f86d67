//! Repeating a piece of work under a clock.

use std::time::{Duration, Instant};

use super::instruments::{Clock, Instruments, Measurable};
use super::timing::{Stages, Timing};
use crate::{Error, Result};

/// How long a measurement may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Untimed runs. Those after the first are dropped once `time` is spent.
    pub warm_up_runs: usize,
    /// Timed runs that are made however long they take. There is always one.
    pub least_runs: usize,
    /// Timed runs after which to stop.
    pub most_runs: usize,
    /// Time on the wall after which to stop, resets and warm-up included.
    pub time: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self { warm_up_runs: 2, least_runs: 3, most_runs: 15, time: Duration::from_millis(50) }
    }
}

/// Times work on one device. Keep it for many measurements.
pub struct Timer {
    /// How long each measurement may go on.
    pub budget: Budget,
    pub(super) clock: Box<dyn Clock>,
}

/// One run of the work. Whatever comes before [`start`](Self::start) is the untimed reset.
pub struct Run<'a> {
    clock: &'a mut dyn Clock,
    has_started: bool,
}

impl Run<'_> {
    /// Ends the reset and starts the clock. Every run calls it once.
    pub fn start(&mut self) -> Result<()> {
        self.has_started = true;
        self.clock.start()
    }

    /// Ends one stage and begins the next. On a GPU, this adds a microsecond or more to the total.
    pub fn next_stage(&mut self) -> Result<()> {
        if !self.has_started {
            return Err(Error::invalid("a timed run must call `Run::start`"));
        }
        self.clock.mark()
    }
}

impl Timer {
    /// Times by the device's own clock: on a GPU, events on its stream, with the time that the host takes to
    /// launch the work left out.
    pub fn new<D: Measurable>(device: &D) -> Result<Self> {
        Ok(Self { budget: Budget::default(), clock: D::Instruments::clock(device)? })
    }

    /// Times a closure that resets its data, calls [`Run::start`], and then queues its work, in stages if it
    /// likes.
    pub fn time_runs(&mut self, mut work: impl FnMut(&mut Run<'_>) -> Result<()>) -> Result<Stages> {
        let (budget, began) = (self.budget, Instant::now());
        let has_time = || began.elapsed() < budget.time;
        for _ in (0..budget.warm_up_runs).take_while(|&done| done == 0 || has_time()) {
            self.run_once(&mut work)?;
        }
        let mut runs = vec![self.run_once(&mut work)?];
        while runs.len() < budget.most_runs && (runs.len() < budget.least_runs || has_time()) {
            runs.push(self.run_once(&mut work)?);
        }
        if runs.iter().any(|run| run.len() != runs[0].len()) {
            return Err(Error::invalid("every timed run must have the same stages"));
        }
        Ok(Stages {
            total: Timing::of(runs.iter().map(|run| run.iter().sum()).collect()),
            stages: (0..runs[0].len()).map(|i| Timing::of(runs.iter().map(|run| run[i]).collect())).collect(),
        })
    }

    fn run_once(&mut self, work: &mut dyn FnMut(&mut Run<'_>) -> Result<()>) -> Result<Vec<f64>> {
        let mut run = Run { clock: &mut *self.clock, has_started: false };
        work(&mut run)?;
        run.next_stage()?;
        self.clock.intervals()
    }
}
