//! Timing each benchmark of a sweep.

use std::time::Duration;

use anyhow::Result;
use tribatch::cuda::cusparse::Algorithm;
use tribatch::measure::Budget;
use tribatch::measure::routes::{Cache, Route, Routes, Width};
use tribatch::{Accuracy, Strategy};

use super::row::Row;
use super::shapes::{Benchmark, Group, Matrices};
use crate::memory;
use crate::sweep::results::{Outcome, rounded, rounded_us};
use crate::sweep::{Journal, Progress, compile};

const BUDGET: Budget =
    Budget { warm_up_runs: 2, least_runs: 3, most_runs: 15, time: Duration::from_millis(5) };
/// Beyond this, `gtsvInterleavedBatch` is several times slower than `gtsv2StridedBatch` with transposes.
const MOST_ROWS_FOR_ONE_THREAD: usize = 8192;
/// A GPU that takes this long has fallen back on pivoting in one thread, whose time grows with n.
const HOPELESS_US: f64 = 200e3;

pub struct Sweep<'a> {
    pub routes: &'a mut dyn Routes,
    pub device: &'a str,
    pub on_gpu: bool,
    pub has_cusparse: bool,
}

impl Sweep<'_> {
    pub fn run(&mut self, benchmarks: &[Benchmark], journal: &mut Journal<Row>) -> Result<()> {
        if self.on_gpu {
            let routes = |&benchmark: &Benchmark| {
                self.rivals(benchmark)
                    .into_iter()
                    .chain([own(benchmark)])
                    .map(move |route| (benchmark.case, route))
            };
            compile(self.routes, &benchmarks.iter().flat_map(routes).collect::<Vec<_>>());
        }
        let progress = Progress::new("measuring", benchmarks.len());
        for &benchmark in benchmarks {
            progress.now_at(benchmark.case);
            let row = match self.reason_to_skip(benchmark, &journal.rows) {
                Some(reason) => Err((Outcome::Skipped, reason)),
                None => self.time(benchmark).map_err(|error| Outcome::of_error(&error)),
            };
            journal.add(vec![row.unwrap_or_else(|why| Row::untimed(self.device, benchmark, why))])?;
            progress.step();
        }
        Ok(())
    }

    fn reason_to_skip(
        &self,
        Benchmark { group, case, matrices, .. }: Benchmark,
        earlier: &[Row],
    ) -> Option<String> {
        if !self.on_gpu {
            // The floor has arrays of its own.
            return memory::check_fits([case.bytes(); 2]).err().map(|error| error.to_string());
        }
        let series = (group, case.situation, case.element, matrices);
        let mut shorter =
            earlier.iter().filter(|row| (row.group, row.layout, row.element, row.data) == series);
        let slow = shorter.find(|row| group == Group::Sweep && row.time_us > Some(HOPELESS_US))?;
        Some(format!("n = {} already took {:.1} s a run", slow.n, slow.time_us? / 1e6))
    }

    fn time(&mut self, benchmark: Benchmark) -> tribatch::Result<Row> {
        self.routes.load(benchmark.case, benchmark.matrices.data())?;
        let floor = self.routes.time_floor(Cache::Warm, BUDGET)?;
        let measured = self.routes.time(own(benchmark), Cache::Warm, BUDGET)?;
        let checked = measured.checked;
        let note = if checked.is_right() { "" } else { "the answer was wrong" };
        let mut row = Row {
            strategy: measured.strategy.map(|strategy| strategy.to_string()).unwrap_or_default(),
            time_us: Some(rounded_us(checked.timing.median_us)),
            floor_us: Some(rounded_us(floor.median_us)),
            spread_us: Some(rounded(checked.timing.spread_us())),
            scratch_bytes: Some(measured.scratch_bytes),
            residual_ratio: Some(rounded(checked.worst_ratio)),
            ..Row::untimed(self.device, benchmark, (Outcome::of(checked), note.to_owned()))
        };
        for route in self.rivals(benchmark) {
            let fault = match self.routes.time(route, Cache::Warm, BUDGET).map(|measured| measured.checked) {
                Ok(checked) if checked.is_right() => {
                    let time_us = rounded_us(checked.timing.median_us);
                    if row.cusparse_us.is_none_or(|best| time_us < best) {
                        (row.cusparse_us, row.cusparse_route) = (Some(time_us), route.to_string());
                    }
                    continue;
                }
                Ok(_) => "its answer was wrong".to_owned(),
                Err(error) => error.to_string(),
            };
            row.note += &format!("{}left out {route}: {fault}", if row.note.is_empty() { "" } else { "; " });
        }
        Ok(row)
    }

    /// The bare routes that could be cuSPARSE's best. Their times do not depend on the values, so Poisson
    /// problems do not repeat them.
    fn rivals(&self, Benchmark { case, matrices, accuracy, .. }: Benchmark) -> Vec<Route> {
        let pivots = matrices.need_pivoting() || accuracy == Accuracy::Pivoted;
        let is_short = case.n <= MOST_ROWS_FOR_ONE_THREAD;
        let candidates = [
            (Route::Strided, !pivots && case.n >= 3),
            (Route::Gtsv2, pivots && case.n >= 3 && case.batch == 1),
            (Route::Interleaved(Algorithm::Thomas), is_short && !pivots),
            (Route::Interleaved(Algorithm::Lu), is_short),
            (Route::Interleaved(Algorithm::Qr), is_short && accuracy != Accuracy::Pivoted),
        ];
        let for_five = [(Route::Pentadiagonal, is_short && case.n >= 5)];
        let candidates = if case.width == Width::Pentadiagonal { &for_five[..] } else { &candidates };
        let is_wanted = self.has_cusparse && case.suits_cusparse() && matrices != Matrices::Poisson;
        candidates.iter().filter(|&&(_, applies)| applies && is_wanted).map(|&(route, _)| route).collect()
    }
}

fn own(benchmark: Benchmark) -> Route {
    Route::Plan(Strategy::NATIVE, benchmark.accuracy)
}
