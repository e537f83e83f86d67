//! One line of crossover.csv.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tribatch::ElementType;
use tribatch::measure::routes::{Cache, Case, Measured, Route, Situation, Width};

use crate::sweep::results::{CsvRow, Outcome, Text, Untimed, check_figures, rounded, rounded_us};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "Text")]
    pub situation: Situation,
    #[serde(rename = "type", with = "Text")]
    pub element: ElementType,
    pub n: usize,
    pub batch: usize,
    pub cache: Cache,
    #[serde(with = "Text")]
    pub route: Route,
    pub outcome: Outcome,
    pub time_us: Option<f64>,
    /// Between the quartiles.
    pub spread_us: Option<f64>,
    pub runs: Option<usize>,
    pub layout_in_us: Option<f64>,
    pub solve_us: Option<f64>,
    pub layout_out_us: Option<f64>,
    pub floor_us: Option<f64>,
    pub scratch_bytes: Option<usize>,
    pub residual_ratio: Option<f64>,
    pub device: String,
    pub note: String,
    #[serde(default, with = "Text")]
    pub width: Width,
}

impl Row {
    /// `result` has the measurement and the floor, or the reason that there is none.
    pub fn new(
        device: &str,
        case: Case,
        cache: Cache,
        route: Route,
        result: Result<(Measured, f64), Untimed>,
    ) -> Self {
        let (measured, floor_us) = result.as_ref().ok().copied().unzip();
        let (outcome, note) =
            result.map_or_else(|why| why, |(found, _)| (Outcome::of(found.checked), String::new()));
        let timing = measured.map(|measured| measured.checked.timing);
        let stage = |index: usize| Some(rounded_us(measured?.stages_us?[index]));
        Self {
            situation: case.situation,
            element: case.element,
            n: case.n,
            batch: case.batch,
            cache,
            route,
            outcome,
            time_us: timing.map(|timing| rounded_us(timing.median_us)),
            spread_us: timing.map(|timing| rounded(timing.spread_us())),
            runs: timing.map(|timing| timing.runs),
            layout_in_us: stage(0),
            solve_us: stage(1),
            layout_out_us: stage(2),
            floor_us: floor_us.map(rounded_us),
            scratch_bytes: measured.map(|measured| measured.scratch_bytes),
            residual_ratio: measured.map(|measured| rounded(measured.checked.worst_ratio)),
            device: device.to_owned(),
            note,
            width: case.width,
        }
    }

    pub fn case(&self) -> Case {
        Case { width: self.width, ..Case::new(self.situation, self.element, self.n, self.batch) }
    }
}

impl CsvRow for Row {
    fn check(&self) -> Result<()> {
        anyhow::ensure!(self.width.block() == 1, "cuSPARSE has no routine for blocks to compare");
        let stages = [self.layout_in_us, self.solve_us, self.layout_out_us];
        let spread = self.spread_us.unwrap_or(0.0);
        anyhow::ensure!(spread.is_finite() && spread >= 0.0, "{spread} is not a spread");
        check_figures([self.n, self.batch], self.outcome, &[self.time_us, self.floor_us], &stages)
    }
}

#[cfg(test)]
mod tests {
    use tribatch::measure::{Checked, Timing};

    use super::*;
    use crate::output::Output;
    use crate::sweep::Journal;
    use crate::sweep::results::{assert_opens_whole, read};

    #[test]
    fn the_results_of_the_first_release_open_whole() {
        assert_opens_whole::<Row>("crossover-0.1.csv");
    }

    #[test]
    fn rows_can_be_read_back_while_the_sweep_still_runs() {
        let case = Case::new(Situation::Host, ElementType::F64, 100, 7);
        let timing = Timing { median_us: 12.345, low_us: 12.0, high_us: 13.0, runs: 5 };
        let mut rows =
            vec![Row::new("A, B", case, Cache::Warm, Route::Cpu, Err((Outcome::Skipped, "a \"b\"".into())))];
        for (route, worst_ratio) in
            Route::all_for(case.situation, case.width).into_iter().zip([0.5, f64::INFINITY].repeat(9))
        {
            let checked = Checked { timing, worst_ratio };
            let measured =
                Measured { checked, stages_us: Some([0.0, 2.0, 3.0]), scratch_bytes: 8, strategy: None };
            rows.push(Row::new("A, B", case, Cache::Cold, route, Ok((measured, 6.0))));
        }
        assert_eq!([rows[1].outcome, rows[2].outcome], [Outcome::Right, Outcome::Wrong]);

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        let mut journal = Journal::new(Some(Output::new(&path, &[]).unwrap()));
        for part in rows.chunks(5) {
            journal.add(part.to_vec()).unwrap();
            assert_eq!(read::<Row>(&path).unwrap(), journal.rows);
        }
        assert_eq!(journal.finish().unwrap(), rows);
    }
}
