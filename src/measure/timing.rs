//! What a measurement found.

use std::fmt;

/// The times of repeated runs, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The figure to report.
    pub median_us: f64,
    /// The first quartile.
    pub low_us: f64,
    /// The third quartile.
    pub high_us: f64,
    /// How many runs were timed.
    pub runs: usize,
}

impl Timing {
    /// Summarises at least one time.
    pub(super) fn of(mut times_us: Vec<f64>) -> Self {
        times_us.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let position = share * (times_us.len() - 1) as f64;
            let (below, above) = (times_us[position.floor() as usize], times_us[position.ceil() as usize]);
            below + (above - below) * position.fract()
        };
        Self {
            median_us: quantile(0.5),
            low_us: quantile(0.25),
            high_us: quantile(0.75),
            runs: times_us.len(),
        }
    }

    /// The range between the quartiles.
    pub fn spread_us(&self) -> f64 {
        self.high_us - self.low_us
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.1} ± {:.1} us", self.median_us, self.spread_us() / 2.0))
    }
}

/// The times of a run and of its parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Stages {
    /// From the start to the end. Its median need not be the sum of the stages' medians.
    pub total: Timing,
    /// One more than the run has calls to `Run::next_stage`.
    pub stages: Vec<Timing>,
}
