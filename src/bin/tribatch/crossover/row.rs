//! One line of crossover.csv.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tribatch::ElementType;
use tribatch::measure::Cache;
use tribatch::measure::routes::{Case, Measured, Route, Situation};

use crate::sweep::results::{Outcome, Record, check_figures, rounded, rounded_us, text};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cache", rename_all = "lowercase")]
enum CacheName {
    Warm,
    Cold,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "text")]
    pub situation: Situation,
    #[serde(rename = "type", with = "text")]
    pub element: ElementType,
    pub n: usize,
    pub batch: usize,
    #[serde(with = "CacheName")]
    pub cache: Cache,
    #[serde(with = "text")]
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
}

impl Row {
    pub fn untimed(
        device: &str,
        case: Case,
        cache: Cache,
        route: Route,
        (outcome, note): (Outcome, String),
    ) -> Self {
        let Case { situation, element, n, batch } = case;
        Self {
            situation,
            element,
            n,
            batch,
            cache,
            route,
            outcome,
            time_us: None,
            spread_us: None,
            runs: None,
            layout_in_us: None,
            solve_us: None,
            layout_out_us: None,
            floor_us: None,
            scratch_bytes: None,
            residual_ratio: None,
            device: device.to_owned(),
            note,
        }
    }

    pub fn timed(
        device: &str,
        case: Case,
        cache: Cache,
        route: Route,
        measured: Measured,
        floor_us: f64,
    ) -> Self {
        let Measured { checked, stages_us, scratch_bytes, .. } = measured;
        let [layout_in_us, solve_us, layout_out_us] =
            [0, 1, 2].map(|stage| stages_us.map(|stages| rounded_us(stages[stage])));
        Self {
            time_us: Some(rounded_us(checked.timing.median_us)),
            spread_us: Some(rounded(checked.timing.spread_us())),
            runs: Some(checked.timing.runs),
            layout_in_us,
            solve_us,
            layout_out_us,
            floor_us: Some(rounded_us(floor_us)),
            scratch_bytes: Some(scratch_bytes),
            residual_ratio: Some(rounded(checked.worst_ratio)),
            ..Self::untimed(device, case, cache, route, (Outcome::of(checked), String::new()))
        }
    }

    pub fn case(&self) -> Case {
        Case { situation: self.situation, element: self.element, n: self.n, batch: self.batch }
    }
}

impl Record for Row {
    fn check(&self) -> Result<()> {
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
    use crate::sweep::results::read;

    #[test]
    fn rows_can_be_read_back_while_the_sweep_still_runs() {
        let case = Case { situation: Situation::Host, element: ElementType::F64, n: 100, batch: 7 };
        let timing = Timing { median_us: 12.345, low_us: 12.0, high_us: 13.0, runs: 5 };
        let mut rows =
            vec![Row::untimed("A, B", case, Cache::Warm, Route::Cpu, (Outcome::Skipped, "a \"b\"".into()))];
        for (route, worst_ratio) in
            Route::all_for(case.situation).into_iter().zip([0.5, f64::INFINITY].repeat(9))
        {
            let checked = Checked { timing, worst_ratio };
            let measured =
                Measured { checked, stages_us: Some([0.0, 2.0, 3.0]), scratch_bytes: 8, strategy: None };
            rows.push(Row::timed("A, B", case, Cache::Cold, route, measured, 6.0));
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
