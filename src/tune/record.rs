//! One stored result. Its fields are the file's format, which docs/tuning.md describes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::key::{Key, Platform};
use super::report::{Candidate, Outcome, Report};
use crate::Strategy;
use crate::cuda::solve::estimate::blended_us;
use crate::problem::Spec;

/// A runner-up this close to the winner may stand in for it. A slower one may be worse than the estimate.
const STAND_IN: f64 = 1.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub platform: Platform,
    pub problem: Key,
    /// The n and the batch that were timed.
    measured_at: [usize; 2],
    /// The time budget, if it left something undone.
    cut_short_after_ms: Option<u64>,
    winner: String,
    candidates: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    strategy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    median_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    poisson_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scratch_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped: Option<String>,
}

impl Record {
    pub fn new(
        platform: Platform,
        problem: Key,
        spec: &Spec,
        report: &Report,
        cut_short_by: Option<Duration>,
    ) -> Self {
        Self {
            platform,
            problem,
            measured_at: [spec.n, spec.batch],
            cut_short_after_ms: cut_short_by.map(|budget| budget.as_millis() as u64),
            winner: report.winner().to_string(),
            candidates: report.candidates().iter().map(Entry::new).collect(),
        }
    }

    /// Whether the two answer the same question.
    pub fn rivals(&self, other: &Self) -> bool {
        (&self.platform, &self.problem) == (&other.platform, &other.problem)
    }

    /// Whether a tuning with this budget would learn no more.
    pub fn is_as_thorough_as(&self, budget: Duration) -> bool {
        self.cut_short_after_ms.is_none_or(|milliseconds| budget.as_millis() <= milliseconds.into())
    }

    /// The winner, and then those that may stand in where it does not fit.
    pub fn choices(&self) -> Vec<Strategy> {
        let (winner, others): (Vec<_>, Vec<_>) =
            self.candidates.iter().partition(|entry| entry.strategy == self.winner);
        let slowest_us = winner.first().and_then(|entry| entry.score_us()).map_or(0.0, |us| us * STAND_IN);
        let close = others.into_iter().filter(|entry| entry.score_us().is_some_and(|us| us <= slowest_us));
        let names = [&self.winner].into_iter().chain(close.map(|entry| &entry.strategy));
        names.filter_map(|name| name.parse().ok()).collect()
    }
}

impl Entry {
    fn new(Candidate { strategy, outcome, .. }: &Candidate) -> Self {
        let measurement = if let Outcome::Measured(measurement) = outcome { Some(measurement) } else { None };
        // Nanoseconds are all that is known, and so few digits survive being read and written again.
        let rounded = |us: f64| (us * 1e3).round() / 1e3;
        Self {
            strategy: strategy.to_string(),
            median_us: measurement.map(|measurement| rounded(measurement.median_us)),
            poisson_us: measurement.and_then(|measurement| measurement.poisson_us).map(rounded),
            scratch_bytes: measurement.map(|measurement| measurement.scratch_bytes),
            dropped: measurement.is_none().then(|| outcome.to_string()),
        }
    }

    fn score_us(&self) -> Option<f64> {
        self.median_us.map(|us| blended_us(us, self.poisson_us.unwrap_or(us)))
    }
}
