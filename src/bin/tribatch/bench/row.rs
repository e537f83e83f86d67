//! One line of the results.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tribatch::measure::routes::{Case, Situation};
use tribatch::{Accuracy, ElementType};

use super::shapes::{Benchmark, Group, Matrices};
use crate::console::{aligned, figure};
use crate::sweep::results::{CsvRow, Outcome, Text, Untimed, check_figures};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    #[serde(rename = "type", with = "Text")]
    pub element: ElementType,
    pub n: usize,
    pub batch: usize,
    #[serde(with = "Text")]
    pub layout: Situation,
    pub strategy: String,
    #[serde(with = "Text")]
    pub accuracy: Accuracy,
    pub time_us: Option<f64>,
    pub floor_us: Option<f64>,
    /// Between the quartiles.
    pub spread_us: Option<f64>,
    pub cusparse_us: Option<f64>,
    pub cusparse_route: String,
    pub scratch_bytes: Option<usize>,
    pub residual_ratio: Option<f64>,
    pub data: Matrices,
    pub group: Group,
    pub outcome: Outcome,
    pub device: String,
    pub note: String,
}

impl Row {
    pub fn untimed(
        device: &str,
        Benchmark { group, case, matrices, accuracy }: Benchmark,
        (outcome, note): Untimed,
    ) -> Self {
        Self {
            element: case.element,
            n: case.n,
            batch: case.batch,
            layout: case.situation,
            strategy: String::new(),
            accuracy,
            time_us: None,
            floor_us: None,
            spread_us: None,
            cusparse_us: None,
            cusparse_route: String::new(),
            scratch_bytes: None,
            residual_ratio: None,
            data: matrices,
            group,
            outcome,
            device: device.to_owned(),
            note,
        }
    }

    pub fn case(&self) -> Case {
        Case { situation: self.layout, element: self.element, n: self.n, batch: self.batch }
    }

    /// The time, if the answer was right.
    pub fn valid_us(&self) -> Option<f64> {
        self.time_us.filter(|_| self.outcome == Outcome::Right)
    }

    pub fn share_of_floor(&self) -> Option<f64> {
        Some(self.floor_us? / self.valid_us()?)
    }

    pub fn speed_up(&self) -> Option<f64> {
        Some(self.cusparse_us? / self.valid_us()?)
    }
}

impl CsvRow for Row {
    fn check(&self) -> Result<()> {
        check_figures([self.n, self.batch], self.outcome, &[self.time_us, self.floor_us], &[self.cusparse_us])
    }
}

pub fn table(rows: &[Row]) -> String {
    let header = [
        "type", "layout", "data", "accuracy", "n", "batch", "us", "floor", "of floor", "cuSPARSE", "speed-up",
    ];
    let line = |row: &Row| {
        let names =
            [row.element.to_string(), row.layout.to_string(), row.data.to_string(), row.accuracy.to_string()];
        let figures = [
            figure(row.valid_us(), 1),
            figure(row.floor_us, 1),
            figure(row.share_of_floor(), 2),
            figure(row.cusparse_us, 1),
            figure(row.speed_up(), 2),
        ];
        [&names[..], &[row.n.to_string(), row.batch.to_string()], &figures].concat()
    };
    aligned(header, rows.iter().map(line), 4)
}

#[test]
fn the_results_of_the_first_release_open_whole() {
    crate::sweep::results::assert_opens_whole::<Row>("bench-0.1.csv");
}
