//! Which candidates are timed, in what order and for how long. It needs no GPU: an `Evaluator` does the running.

#[cfg(test)]
mod tests;

use std::time::Duration;

use super::report::{Candidate, Measurement, Outcome};
use super::rules::Rules;
use crate::cuda::solve::estimate::Estimate;
use crate::measure::{Budget, Checked, Data, WORST_PASSING_RATIO};
use crate::{Result, Strategy};

/// Enough to tell the contenders from the rest.
const SCREENING: Budget =
    Budget { warm_up_runs: 1, least_runs: 1, most_runs: 5, time: Duration::from_millis(10) };
/// For the contenders, once the screening has brought the GPU's clocks up.
const REFINING: Budget =
    Budget { warm_up_runs: 2, least_runs: 3, most_runs: 25, time: Duration::from_millis(20) };
/// A contender's first time is within this factor of the best.
const CONTENDING: f64 = 1.2;
/// A candidate is skipped if its estimate is both slow and this many times the best time so far.
const HOPELESS: f64 = 10.0;
const SLOW_US: f64 = 10_000.0;
/// Timing is far cheaper than compiling, so what was compiled late gets one part in this many of the budget more.
const GRACE_PARTS: u32 = 10;

/// Compiles and times candidates.
pub(super) trait Evaluator {
    /// How many candidates can be compiled side by side.
    fn compile_threads(&self) -> usize;

    /// Compiles these candidates, and makes the data. A candidate's own faults wait for `time`.
    fn prepare(&mut self, strategies: &[Strategy]) -> Result<()>;

    /// The time and the bytes of scratch.
    fn time(&mut self, strategy: Strategy, data: Data, budget: Budget) -> Result<(Checked, usize)>;

    /// Since the tuning began.
    fn elapsed(&self) -> Duration;
}

pub(super) struct Results {
    /// In the order of their estimates.
    pub candidates: Vec<Candidate>,
    /// The time budget left something undone.
    pub is_cut_short: bool,
}

/// `estimates` has those that apply first, cheapest first.
pub(super) fn run(estimates: Vec<Estimate>, rules: &Rules, evaluator: &mut dyn Evaluator) -> Result<Results> {
    let applicable = estimates.iter().filter(|each| each.cost.is_ok()).count();
    let candidates = estimates.into_iter().map(|Estimate { strategy, cost }| Candidate {
        strategy,
        estimated_us: cost.as_ref().ok().map(|cost| cost.microseconds),
        outcome: cost
            .map_or_else(Outcome::Excluded, |_| Outcome::Skipped("the time budget was spent".into())),
    });
    let mut search = Search {
        candidates: candidates.collect(),
        is_cut_short: false,
        timing_deadline: rules.time_budget,
        rules,
        evaluator,
    };
    search.screen(applicable)?;
    search.refine();
    Ok(Results { candidates: search.candidates, is_cut_short: search.is_cut_short })
}

struct Search<'a> {
    candidates: Vec<Candidate>,
    is_cut_short: bool,
    timing_deadline: Duration,
    rules: &'a Rules,
    evaluator: &'a mut dyn Evaluator,
}

impl Search<'_> {
    fn screen(&mut self, applicable: usize) -> Result<()> {
        let mut prepared = 0;
        for index in 0..applicable {
            if self.must_stop(if index < prepared { self.timing_deadline } else { self.rules.time_budget }) {
                break;
            }
            let (estimated_us, best_us) = (self.candidates[index].estimated_us, self.best_us());
            if estimated_us.is_some_and(|us| us > SLOW_US && us > HOPELESS * best_us) {
                let reason = format!("its estimate is over {HOPELESS} times the best time");
                self.candidates[index].outcome = Outcome::Skipped(reason);
                continue;
            }
            if index >= prepared {
                let has_time = self.evaluator.elapsed() < self.rules.time_budget;
                prepared =
                    applicable.min(index + if has_time { self.evaluator.compile_threads() } else { 1 });
                let wave: Vec<_> =
                    self.candidates[index..prepared].iter().map(|each| each.strategy).collect();
                self.evaluator.prepare(&wave)?;
                let grace = self.rules.time_budget / GRACE_PARTS;
                self.timing_deadline =
                    self.timing_deadline.max(self.evaluator.elapsed().saturating_add(grace));
            }
            self.measure(index, SCREENING);
        }
        Ok(())
    }

    fn refine(&mut self) {
        let slowest_us = CONTENDING * self.best_us();
        let contends = |&index: &usize| self.candidates[index].score_us().is_some_and(|us| us <= slowest_us);
        let contenders: Vec<_> = (0..self.candidates.len()).filter(contends).collect();
        if contenders.len() > 1 {
            for index in contenders {
                if !self.must_stop(self.timing_deadline) {
                    self.measure(index, REFINING);
                }
            }
        }
    }

    fn measure(&mut self, index: usize, budget: Budget) {
        let measurement = self.measurement(self.candidates[index].strategy, budget);
        self.candidates[index].outcome = measurement.map_or_else(|outcome| outcome, Outcome::Measured);
    }

    fn measurement(&mut self, strategy: Strategy, budget: Budget) -> Result<Measurement, Outcome> {
        let (checked, scratch_bytes) =
            self.evaluator.time(strategy, Data::Dominant, budget).map_err(Outcome::Failed)?;
        let Checked { timing, worst_ratio } = checked;
        if !checked.is_right() {
            let reason = format!("its residual ratio is {worst_ratio:.1e}, and {WORST_PASSING_RATIO} passes");
            return Err(Outcome::Wrong(reason));
        }
        self.rules.admit_scratch(scratch_bytes).map_err(Outcome::Excluded)?;
        // Only these shapes' times depend on how far coupling reaches. Poisson's answer may overflow a narrow type, which
        // says nothing against the shape.
        let has_passes = strategy.shape.is_some_and(|shape| shape.split.has_passes());
        let poisson = has_passes.then(|| self.evaluator.time(strategy, Data::Poisson, budget));
        let poisson = poisson.transpose().map_err(Outcome::Failed)?.filter(|(checked, _)| checked.is_right());
        Ok(Measurement {
            median_us: timing.median_us,
            spread_us: timing.spread_us(),
            poisson_us: poisson.map(|(checked, _)| checked.timing.median_us),
            scratch_bytes,
        })
    }

    /// Infinite until a candidate has worked.
    fn best_us(&self) -> f64 {
        self.candidates.iter().filter_map(Candidate::score_us).fold(f64::INFINITY, f64::min)
    }

    /// Asked before each piece of work. No budget ends a search that has no winner yet.
    fn must_stop(&mut self, deadline: Duration) -> bool {
        let must_stop = self.evaluator.elapsed() >= deadline && self.best_us().is_finite();
        self.is_cut_short |= must_stop;
        must_stop
    }
}
