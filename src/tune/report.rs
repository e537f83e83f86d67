//! What a tuning found, and who won.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cuda::solve::estimate::blended_us;
use crate::{Error, Result, Strategy};

/// Times this close are a tie, which the estimate breaks, so that noise seldom changes the winner.
const TIE: f64 = 1.01;

/// Every candidate of one tuning, and its winner. It prints as a table.
#[derive(Clone, Debug)]
pub struct Report {
    subject: String,
    candidates: Vec<Candidate>,
    winner: Strategy,
    reason: String,
    stored_in: Option<PathBuf>,
    duration: Duration,
}

/// One strategy, or one kernel shape, in a [`Report`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// It can be given to [`Problem::with_strategy`](crate::Problem::with_strategy).
    pub strategy: Strategy,
    /// The estimated microseconds of a solve, if the strategy applies.
    pub estimated_us: Option<f64>,
    /// What became of it.
    pub outcome: Outcome,
}

/// What became of a [`Candidate`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It ran, and its answers were right.
    Measured(Measurement),
    /// It does not apply to the problem, or breaks one of the tuner's limits.
    Excluded(String),
    /// It applies, but was not worth the time.
    Skipped(String),
    /// Planning or running it gave an error.
    Failed(Error),
    /// It ran, and its answers were wrong.
    Wrong(String),
}

/// The cost of one solve, with its changes of layout and its check.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The median time on diagonally dominant systems, in microseconds.
    pub median_us: f64,
    /// The range between the quartiles, in microseconds.
    pub spread_us: f64,
    /// The median time on Poisson systems, for the kernel shapes that may then need a second pass.
    pub poisson_us: Option<f64>,
    /// The plan's [`scratch_bytes`](crate::Plan::scratch_bytes).
    pub scratch_bytes: usize,
}

impl Candidate {
    /// The median microseconds of a solve, if it was measured.
    pub fn median_us(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Measured(measurement) => Some(measurement.median_us),
            _ => None,
        }
    }

    /// The microseconds that it is ranked by, if it was measured. They weigh in any time on Poisson systems.
    pub fn score_us(&self) -> Option<f64> {
        let Outcome::Measured(Measurement { median_us, poisson_us, .. }) = self.outcome else { return None };
        Some(blended_us(median_us, poisson_us.unwrap_or(median_us)))
    }
}

impl Report {
    /// Picks the winner among candidates that are in the order of their estimates.
    pub(super) fn new(subject: String, mut candidates: Vec<Candidate>) -> Result<Self> {
        let time = |candidate: &Candidate| candidate.score_us().unwrap_or(f64::INFINITY);
        let least = candidates.iter().map(time).fold(f64::INFINITY, f64::min);
        let is_tied = |candidate: &&Candidate| candidate.score_us().is_some_and(|us| us <= least * TIE);
        let winner = candidates.iter().find(is_tied).cloned().ok_or_else(|| no_winner(&candidates))?;
        candidates.sort_by(|a, b| time(a).total_cmp(&time(b)));
        let rival = candidates.iter().find(|each| each.strategy != winner.strategy && time(each).is_finite());
        let reason = match rival {
            None => "no other candidate was measured".to_owned(),
            Some(rival) if is_tied(&rival) => {
                format!("it ties with {}, and the estimate prefers it", rival.strategy)
            }
            Some(rival) => {
                format!(
                    "the next, {}, takes {:.2} times as long",
                    rival.strategy,
                    time(rival) / time(&winner)
                )
            }
        };
        Ok(Self {
            subject,
            candidates,
            winner: winner.strategy,
            reason,
            stored_in: None,
            duration: Duration::ZERO,
        })
    }

    pub(super) fn finish(&mut self, stored_in: Option<&Path>, duration: Duration) {
        (self.stored_in, self.duration) = (stored_in.map(Path::to_owned), duration);
    }

    /// The strategy that was chosen.
    pub fn winner(&self) -> Strategy {
        self.winner
    }

    /// Why the winner won, in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Those that were measured, fastest first, and then the rest.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The file that the result was written to, if it was.
    pub fn stored_in(&self) -> Option<&Path> {
        self.stored_in.as_deref()
    }

    /// How long the tuning took, compiling included.
    pub fn duration(&self) -> Duration {
        self.duration
    }
}

/// The error of the likeliest candidate that failed, or else every candidate's reason.
pub(super) fn no_winner(candidates: &[Candidate]) -> Error {
    let failure = candidates.iter().find_map(|candidate| match &candidate.outcome {
        Outcome::Failed(error) => Some(error.clone()),
        _ => None,
    });
    failure.unwrap_or_else(|| {
        let reasons: Vec<_> =
            candidates.iter().map(|each| format!("{} ({})", each.strategy, each.outcome)).collect();
        Error::NoStrategy { reasons: reasons.join(", ") }
    })
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Measured(Measurement { median_us, spread_us, poisson_us, scratch_bytes }) => {
                let mebibytes = *scratch_bytes as f64 / f64::from(1 << 20);
                let poisson = poisson_us.map_or(String::new(), |us| format!(" ({us:.1} on Poisson)"));
                write!(
                    f,
                    "{median_us:.1} ± {:.1} us{poisson}, {mebibytes:.1} MiB of scratch",
                    spread_us / 2.0
                )
            }
            Self::Excluded(reason) => write!(f, "excluded: {reason}"),
            Self::Skipped(reason) => write!(f, "skipped: {reason}"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Wrong(reason) => write!(f, "wrong: {reason}"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n  {:<25}{:>12}  measured", self.subject, "candidate", "estimate")?;
        for Candidate { strategy, estimated_us, outcome } in &self.candidates {
            let mark = if *strategy == self.winner { '*' } else { ' ' };
            let estimate = estimated_us.map_or(String::new(), |us| format!("{us:.1} us"));
            writeln!(f, "{mark} {strategy:<25}{estimate:>12}  {outcome}")?;
        }
        write!(f, "{} wins: {}\ntuned in {:.2?}; ", self.winner, self.reason, self.duration)?;
        match &self.stored_in {
            Some(path) => write!(f, "stored in {}", path.display()),
            None => write!(f, "not stored in a file"),
        }
    }
}
