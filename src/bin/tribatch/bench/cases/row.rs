//! One line of the results of `--cases`.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tribatch::measure::routes::{Scenario, Situation, Trial, Tried};
use tribatch::{ElementType, Status};

use crate::console::{aligned, counted, figure};
use crate::sweep::results::{CsvRow, Outcome, Text, Untimed, check_figures, rounded, rounded_us};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "Text")]
    pub case: Scenario,
    #[serde(rename = "type", with = "Text")]
    pub element: ElementType,
    pub n: usize,
    pub batch: usize,
    #[serde(with = "Text")]
    pub layout: Situation,
    pub periodic: bool,
    pub strategy: String,
    pub time_us: Option<f64>,
    /// The time of dominant data.
    pub clean_us: Option<f64>,
    pub solved: usize,
    pub singular: usize,
    pub non_finite: usize,
    pub repaired: usize,
    /// The worst among the solved systems.
    pub residual_ratio: Option<f64>,
    pub outcome: Outcome,
    pub device: String,
    pub note: String,
}

impl Row {
    /// `result` has what the case gave and what dominant data gave, or the reason that there is nothing.
    pub fn new(device: &str, case: Scenario, trial: Trial, result: Result<(Tried, &Tried), Untimed>) -> Self {
        let (outcome, note) = match &result {
            Ok((tried, clean)) => fault(tried)
                .or(fault(clean).map(|fault| format!("on dominant data, {fault}")))
                .map_or((Outcome::Right, String::new()), |fault| (Outcome::Wrong, fault)),
            Err(why) => why.clone(),
        };
        let (tried, clean) = result.as_ref().ok().map(|(tried, clean)| (tried, *clean)).unzip();
        let statuses = tried.map_or(&[][..], |tried| tried.statuses.as_slice());
        let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
        Self {
            case,
            element: trial.case.element,
            n: trial.case.n,
            batch: trial.case.batch,
            layout: trial.case.situation,
            periodic: trial.periodic,
            strategy: tried.map_or(String::new(), |tried| tried.strategy.to_string()),
            time_us: tried.map(|tried| rounded_us(tried.checked.timing.median_us)),
            clean_us: clean.map(|clean| rounded_us(clean.checked.timing.median_us)),
            solved: count(Status::Solved),
            singular: count(Status::Singular),
            non_finite: count(Status::NonFinite),
            repaired: tried.map_or(0, |tried| tried.statuses.repaired()),
            residual_ratio: tried.map(|tried| rounded(tried.checked.worst_ratio)),
            outcome,
            device: device.to_owned(),
            note,
        }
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

impl CsvRow for Row {
    fn check(&self) -> Result<()> {
        check_figures([self.n, self.batch], self.outcome, &[self.time_us, self.clean_us], &[])
    }
}

pub fn table(rows: &[Row]) -> String {
    let header = "case type layout n batch us dominant times solved singular non-finite repaired".split(' ');
    let line = |row: &Row| {
        let layout = format!("{}{}", row.layout, if row.periodic { ", periodic" } else { "" });
        let times = row.time_us.zip(row.clean_us).map(|(time, clean)| time / clean);
        [
            &[row.case.to_string(), row.element.to_string(), layout][..],
            &[row.n, row.batch].map(|size| size.to_string()),
            &[figure(row.time_us, 1), figure(row.clean_us, 1), figure(times, 2)],
            &[row.solved, row.singular, row.non_finite, row.repaired].map(|count| count.to_string()),
        ]
        .concat()
    };
    aligned(header, rows.iter().map(line), 3)
}
