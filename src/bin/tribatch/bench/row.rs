//! One line of the results.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tribatch::measure::routes::{Case, Grid, Shape, Situation, Width};
use tribatch::{Accuracy, ElementType};

use super::shapes::{Benchmark, Group, Matrices};
use crate::console::{aligned, figure};
use crate::sweep::results::{CsvRow, OptionalText, Outcome, Text, Untimed, check_figures};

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
    #[serde(default, with = "OptionalText")]
    pub shape: Option<Shape>,
    #[serde(default)]
    pub axis: Option<isize>,
    #[serde(default)]
    pub matrix: Matrix,
    #[serde(default, with = "Text")]
    pub width: Width,
}

/// Whose the matrix is. Unlike `true` and `false`, these words come back from a spreadsheet as they went in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Matrix {
    #[default]
    Own,
    Shared,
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
            shape: case.grid.map(Grid::shape),
            axis: case.grid.map(|grid| grid.axis() as isize),
            matrix: if case.shares_matrix { Matrix::Shared } else { Matrix::Own },
            width: case.width,
        }
    }

    pub fn case(&self) -> Case {
        let grid = self.shape.zip(self.axis).and_then(|(shape, axis)| Grid::new(shape, axis).ok());
        Case {
            grid,
            shares_matrix: self.matrix == Matrix::Shared,
            width: self.width,
            ..Case::new(self.layout, self.element, self.n, self.batch)
        }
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
        let case = Case { shares_matrix: false, width: Width::Tridiagonal, ..self.case() };
        let is_consistent =
            case.grid.map_or((self.shape, self.axis) == (None, None), |grid| grid.case(self.element) == case);
        ensure!(is_consistent, "its shape and axis do not give its n, batch and layout");
        check_figures([self.n, self.batch], self.outcome, &[self.time_us, self.floor_us], &[self.cusparse_us])
    }
}

pub fn table(rows: &[Row]) -> String {
    let header = [
        "type", "layout", "data", "accuracy", "n", "batch", "us", "floor", "of floor", "cuSPARSE", "speed-up",
    ];
    let line = |row: &Row| {
        let layout = row
            .case()
            .grid
            .map_or(row.layout.to_string(), |grid| format!("{} axis {}", grid.shape(), grid.axis()));
        let mut data = format!("{}{}", row.data, if row.matrix == Matrix::Shared { ", shared" } else { "" });
        if row.width != Width::Tridiagonal {
            data += &format!(", {}", row.width);
        }
        let names = [row.element.to_string(), layout, data, row.accuracy.to_string()];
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
