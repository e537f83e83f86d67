//! One line of the results of `--cases`.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tribatch::ElementType;
use tribatch::measure::routes::{Scenario, Situation, Trial};

use crate::sweep::aligned;
use crate::sweep::results::{Outcome, Record, check_figures, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "text")]
    pub case: Scenario,
    #[serde(rename = "type", with = "text")]
    pub element: ElementType,
    pub n: usize,
    pub batch: usize,
    #[serde(with = "text")]
    pub layout: Situation,
    pub periodic: bool,
    pub strategy: String,
    pub time_us: Option<f64>,
    /// The time of dominant data.
    pub clean_us: Option<f64>,
    pub limit_us: Option<f64>,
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
    pub fn untimed(device: &str, case: Scenario, trial: Trial, (outcome, note): (Outcome, String)) -> Self {
        Self {
            case,
            element: trial.case.element,
            n: trial.case.n,
            batch: trial.case.batch,
            layout: trial.case.situation,
            periodic: trial.periodic,
            strategy: String::new(),
            time_us: None,
            clean_us: None,
            limit_us: None,
            solved: 0,
            singular: 0,
            non_finite: 0,
            repaired: 0,
            residual_ratio: None,
            outcome,
            device: device.to_owned(),
            note,
        }
    }

    fn verdict(&self) -> String {
        let speed =
            self.time_us.zip(self.limit_us).map(|(time, limit)| if time <= limit { "met" } else { "MISSED" });
        let fault = match self.outcome {
            Outcome::Right => None,
            Outcome::Wrong => Some(format!("WRONG: {}", self.note)),
            Outcome::Skipped | Outcome::Failed => Some(format!("no time: {}", self.note)),
        };
        speed.map(String::from).into_iter().chain(fault).collect::<Vec<_>>().join("; ")
    }
}

impl Record for Row {
    fn check(&self) -> Result<()> {
        check_figures([self.n, self.batch], self.outcome, &[self.time_us, self.clean_us], &[self.limit_us])
    }
}

pub fn table(rows: &[Row]) -> String {
    let header = [
        "case",
        "type",
        "layout",
        "n",
        "batch",
        "us",
        "dominant",
        "times",
        "limit",
        "solved",
        "singular",
        "non-finite",
        "repaired",
    ];
    let figure =
        |value: Option<f64>, digits| value.map_or("-".to_owned(), |value| format!("{value:.digits$}"));
    let line = |row: &Row| {
        let layout = format!("{}{}", row.layout, if row.periodic { ", periodic" } else { "" });
        let times = |time: Option<f64>| figure(time.zip(row.clean_us).map(|(time, clean)| time / clean), 2);
        [
            &[row.case.to_string(), row.element.to_string(), layout][..],
            &[row.n, row.batch].map(|size| size.to_string()),
            &[figure(row.time_us, 1), figure(row.clean_us, 1), times(row.time_us), times(row.limit_us)],
            &[row.solved, row.singular, row.non_finite, row.repaired].map(|count| count.to_string()),
        ]
        .concat()
    };
    let cells: Vec<_> =
        [header.map(String::from).to_vec()].into_iter().chain(rows.iter().map(line)).collect();
    let (figures, verdicts) =
        (aligned(&cells, 3), [String::new()].into_iter().chain(rows.iter().map(Row::verdict)));
    let lines = figures
        .lines()
        .zip(verdicts)
        .map(|(line, verdict)| format!("{line}  {verdict}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
