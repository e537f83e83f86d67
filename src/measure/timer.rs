//! Repeating a piece of work under a clock.

use std::time::{Duration, Instant};

use super::instruments::Instruments;
use super::{Measurable, Stages, Timing};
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

impl Budget {
    /// Just this many timed runs, with no warm-up.
    pub fn exactly(runs: usize) -> Self {
        Self { warm_up_runs: 0, least_runs: runs, most_runs: runs, time: Duration::ZERO }
    }
}

/// What the device's last-level cache holds when a run starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cache {
    /// Whatever the previous run and the reset left there.
    #[default]
    Warm,
    /// None of the work's data.
    Cold,
}

/// Takes marks in the order of a device's work.
pub trait Clock: Send {
    /// Forgets earlier marks and takes the first.
    fn start(&mut self) -> Result<()>;

    fn mark(&mut self) -> Result<()>;

    /// Waits for the last mark, and gives the microseconds between each mark and the next.
    fn intervals(&mut self) -> Result<Vec<f64>>;
}

/// The host's clock, read once the device is idle.
pub(super) struct WallClock<D> {
    device: D,
    marks: Vec<Instant>,
}

impl<D: Measurable> WallClock<D> {
    pub fn boxed(device: &D) -> Box<dyn Clock> {
        Box::new(Self { device: device.clone(), marks: Vec::new() })
    }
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

/// Times work on one device. Keep it for a whole sweep.
pub struct Timer {
    /// How long each measurement may go on.
    pub budget: Budget,
    /// The state of the cache at the start of each run.
    pub cache: Cache,
    clock: Box<dyn Clock>,
    flush_cache: Box<dyn FnMut() -> Result<()> + Send>,
}

/// One run of the work. Whatever comes before [`start`](Self::start) is the untimed reset.
pub struct Run<'a> {
    timer: &'a mut Timer,
    has_started: bool,
}

impl Run<'_> {
    /// Ends the reset and starts the clock. Every run calls it once.
    pub fn start(&mut self) -> Result<()> {
        if self.timer.cache == Cache::Cold {
            (self.timer.flush_cache)()?;
        }
        self.has_started = true;
        self.timer.clock.start()
    }

    /// Ends one stage and begins the next. On a GPU, this adds a microsecond or more to the total.
    pub fn next_stage(&mut self) -> Result<()> {
        if !self.has_started {
            return Err(Error::invalid("a timed run must call `Run::start`"));
        }
        self.timer.clock.mark()
    }
}

impl Timer {
    /// Times by the device's own clock: on a GPU, events on its stream, with the time that the host takes to
    /// launch the work left out.
    pub fn new<D: Measurable>(device: &D) -> Result<Self> {
        Ok(Self::with_clock(device, D::Instruments::clock(device)?))
    }

    /// Times by the host's clock, waiting for the device at every mark. For work that the host takes part in.
    pub fn on_the_wall<D: Measurable>(device: &D) -> Self {
        Self::with_clock(device, WallClock::boxed(device))
    }

    fn with_clock<D: Measurable>(device: &D, clock: Box<dyn Clock>) -> Self {
        let (device, mut floor) = (device.clone(), None);
        let flush_cache = Box::new(move || match &mut floor {
            Some(floor) => super::Floor::flush_cache(floor),
            None => floor.insert(super::Floor::new(&device)?).flush_cache(),
        });
        Self { budget: Budget::default(), cache: Cache::default(), clock, flush_cache }
    }

    /// Times work that needs no reset.
    pub fn time(&mut self, mut work: impl FnMut() -> Result<()>) -> Result<Timing> {
        Ok(self.time_runs(|run| run.start().and_then(|()| work()))?.total)
    }

    /// Times a closure that resets its data, calls [`Run::start`], and then queues its work, in stages if it
    /// likes.
    pub fn time_runs(&mut self, mut work: impl FnMut(&mut Run<'_>) -> Result<()>) -> Result<Stages> {
        self.repeat(&mut work)
    }

    fn repeat(&mut self, work: &mut dyn FnMut(&mut Run<'_>) -> Result<()>) -> Result<Stages> {
        let (budget, began) = (self.budget, Instant::now());
        let has_time = || began.elapsed() < budget.time;
        for _ in (0..budget.warm_up_runs).take_while(|&done| done == 0 || has_time()) {
            self.run_once(work)?;
        }
        let mut runs = vec![self.run_once(work)?];
        while runs.len() < budget.most_runs && (runs.len() < budget.least_runs || has_time()) {
            runs.push(self.run_once(work)?);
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
        let mut run = Run { timer: self, has_started: false };
        work(&mut run)?;
        run.next_stage()?;
        self.clock.intervals()
    }
}
