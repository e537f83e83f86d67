//! `tribatch bench --cases`: ordinary data that leaves the fast path, against dominant data of the same shape.

mod list;
mod row;

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use tribatch::Gpu;
use tribatch::measure::routes::{Scenario, Trial};
use tribatch::measure::{Budget, Measurable};

use super::shapes::Options;
use crate::console::{listed, say};
use crate::exit::Exit;
use crate::memory;
use crate::sweep::results::Outcome;
use crate::sweep::{Journal, Progress, chosen};
pub use row::Row;

/// A solve that takes a second is run just twice.
const BUDGET: Budget =
    Budget { warm_up_runs: 1, least_runs: 3, most_runs: 15, time: Duration::from_millis(300) };
const UNKNOWNS: usize = 1 << 23;

/// The named cases, or all, at those of their shapes that the options admit.
pub fn benchmarks(names: &[Scenario], options: &Options) -> Result<Vec<(Scenario, Trial)>> {
    let benchmarks = chosen(names, Scenario::AWKWARD).into_iter().flat_map(|scenario| {
        let trials = list::trials(scenario, options.unknowns.unwrap_or(UNKNOWNS));
        trials.filter(|trial| options.admit(trial.case)).map(move |trial| (scenario, trial))
    });
    let benchmarks = benchmarks.unique().collect_vec();
    ensure!(!benchmarks.is_empty(), "none of these cases has a shape that --n, --type and --layout admit");
    Ok(benchmarks)
}

pub fn compile(gpu: &Gpu, benchmarks: &[(Scenario, Trial)]) {
    let trials = benchmarks.iter().map(|&(_, trial)| trial).unique();
    trials.par_bridge().for_each(|trial| trial.compile(gpu));
}

pub fn sweep<D: Measurable>(
    device: &D,
    name: &str,
    benchmarks: &[(Scenario, Trial)],
    journal: &mut Journal<Row>,
) -> Result<()> {
    let (progress, mut dominant) = (Progress::new("measuring", benchmarks.len()), HashMap::new());
    for &(scenario, trial) in benchmarks {
        progress.now_at(trial.case);
        let mut time = || {
            if let Entry::Vacant(entry) = dominant.entry(trial) {
                entry.insert(trial.run(device, Scenario::Dominant, BUDGET)?);
            }
            trial.run(device, scenario, BUDGET)
        };
        // The data is made on the host, and then copied.
        let tried = match memory::check_fits([trial.case.bytes(); 2]) {
            Err(error) => Err((Outcome::Skipped, error.to_string())),
            Ok(()) => time().map_err(|error| Outcome::of_error(&error)),
        };
        journal.add(vec![Row::new(name, scenario, trial, tried.map(|tried| (tried, &dominant[&trial])))])?;
        progress.step();
    }
    Ok(())
}

pub fn report(rows: &[Row]) -> Exit {
    say(format_args!("{}\n{}", listed(rows.iter().map(|row| &row.device).unique()), row::table(rows)));
    for Row { case, element, layout, n, outcome, note, .. } in
        rows.iter().filter(|row| row.outcome != Outcome::Right)
    {
        let finding = if *outcome == Outcome::Wrong { "Wrong answers" } else { "No time" };
        say(format_args!("{finding} for {case}, {layout} {element}, n = {n}: {note}."));
    }
    Exit::incomplete_if(rows.iter().any(|row| row.outcome.is_fault()))
}
