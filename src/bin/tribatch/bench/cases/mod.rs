//! `tribatch bench --cases`: ordinary data that leaves the fast path, against dominant data of the same shape.

mod list;
mod row;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tribatch::Status;
use tribatch::measure::routes::{Scenario, Trial, Tried};
use tribatch::measure::{Budget, Measurable};

use super::shapes::Options;
use crate::console::{counted, say};
use crate::sweep::results::{Outcome, rounded, rounded_us};
use crate::sweep::{Journal, Progress, chosen, distinct, listed};
use crate::{Exit, memory};
pub use list::Hardware;
pub use row::Row;

/// A solve that takes a second is run just twice.
const BUDGET: Budget =
    Budget { warm_up_runs: 1, least_runs: 3, most_runs: 15, time: Duration::from_millis(300) };
const UNKNOWNS: usize = 1 << 23;

pub type Job = (Scenario, Trial);

/// The named cases, or all, at those of their shapes that the options admit.
pub fn jobs(names: &[Scenario], options: &Options) -> Result<Vec<Job>> {
    let jobs = chosen(names, Scenario::AWKWARD).into_iter().flat_map(|scenario| {
        let trials = list::trials(scenario, options.unknowns.unwrap_or(UNKNOWNS));
        trials.filter(|trial| options.admit(trial.case)).map(move |trial| (scenario, trial))
    });
    let jobs = distinct(jobs);
    ensure!(!jobs.is_empty(), "none of these cases has a shape that --n, --type and --layout admit");
    Ok(jobs)
}

pub struct Bench<'a, D> {
    pub device: &'a D,
    pub name: &'a str,
    pub hardware: Hardware,
}

impl<D: Measurable> Bench<'_, D> {
    pub fn sweep(&self, jobs: &[Job], journal: &mut Journal<Row>) -> Result<()> {
        if matches!(self.hardware, Hardware::Gpu) {
            let trials = distinct(jobs.iter().map(|&(_, trial)| trial));
            trials.par_iter().for_each(|trial| trial.compile(self.device));
        }
        let (progress, mut clean) = (Progress::new("measuring", jobs.len()), HashMap::new());
        for &(scenario, trial) in jobs {
            progress.now_at(trial.case);
            // The data is made on the host, and then copied.
            let row = match memory::check_fits([trial.case.bytes(); 2]) {
                Err(error) => Err((Outcome::Skipped, error.to_string())),
                Ok(()) => self.time(scenario, trial, &mut clean).map_err(|error| Outcome::of_error(&error)),
            };
            journal.add(vec![row.unwrap_or_else(|why| Row::untimed(self.name, scenario, trial, why))])?;
            progress.step();
        }
        Ok(())
    }

    /// `clean` keeps what dominant data gave on each shape.
    fn time(
        &self,
        scenario: Scenario,
        trial: Trial,
        clean: &mut HashMap<Trial, Tried>,
    ) -> tribatch::Result<Row> {
        let clean = match clean.get(&trial) {
            Some(known) => known,
            None => clean.entry(trial).or_insert(trial.run(self.device, Scenario::Dominant, BUDGET)?),
        };
        let tried = trial.run(self.device, scenario, BUDGET)?;
        let fault = fault(&tried).or(fault(clean).map(|fault| format!("on dominant data, {fault}")));
        let outcome = fault.map_or((Outcome::Right, String::new()), |fault| (Outcome::Wrong, fault));
        let count = |wanted| tried.statuses.as_slice().iter().filter(|&&status| status == wanted).count();
        let clean_us = clean.checked.timing.median_us;
        Ok(Row {
            strategy: tried.strategy.to_string(),
            time_us: Some(rounded_us(tried.checked.timing.median_us)),
            clean_us: Some(rounded_us(clean_us)),
            limit_us: list::limit_us(scenario, trial.case, self.hardware, clean_us).map(rounded_us),
            solved: count(Status::Solved),
            singular: count(Status::Singular),
            non_finite: count(Status::NonFinite),
            repaired: tried.statuses.repaired(),
            residual_ratio: Some(rounded(tried.checked.worst_ratio)),
            ..Row::untimed(self.name, scenario, trial, outcome)
        })
    }
}

fn fault(tried: &Tried) -> Option<String> {
    match (tried.checked.is_right(), tried.unexpected) {
        (false, _) => {
            Some(format!("a solved system has the residual ratio {:.3e}", tried.checked.worst_ratio))
        }
        (true, 0) => None,
        (true, count) => Some(format!("an unexpected status for {}", counted(count, "system"))),
    }
}

pub fn report(rows: &[Row]) -> Exit {
    say(format_args!("{}\n{}", listed(distinct(rows.iter().map(|row| &row.device))), row::table(rows)));
    if rows.iter().any(|row| row.outcome.is_fault()) { Exit::Incomplete } else { Exit::Success }
}
