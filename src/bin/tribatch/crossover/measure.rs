//! Timing every route on every case.

use std::time::{Duration, Instant};

use anyhow::Result;
use tribatch::measure::routes::{Cache, Case, GpuRoutes, Measured, Route, Routes, Situation};
use tribatch::measure::{Budget, Data};

use super::row::Row;
use crate::memory;
use crate::sweep::results::{Outcome, Untimed};
use crate::sweep::{Journal, Progress, compile};

/// A sweep makes thousands of measurements, and a GPU's times vary little.
const BUDGET: Budget =
    Budget { warm_up_runs: 1, least_runs: 3, most_runs: 7, time: Duration::from_millis(2) };
/// Beyond this, one run of `gtsvInterleavedBatch` takes a tenth of a second or more.
const MOST_ROWS_FOR_ONE_THREAD: usize = 1 << 18;

pub fn sweep(
    routes: &mut GpuRoutes,
    device: &str,
    cases: &[Case],
    limit: Duration,
    journal: &mut Journal<Row>,
) -> Result<()> {
    let pairs = cases.iter().flat_map(|&case| {
        Route::all_for(case.situation, case.width).into_iter().map(move |route| (case, route))
    });
    compile(routes, &pairs.filter(|&(case, route)| !is_hopeless(case, route)).collect::<Vec<_>>());

    let (progress, began) = (Progress::new("measuring", cases.len()), Instant::now());
    for &case in cases {
        progress.now_at(case);
        let caches = caches(case, routes.cache_bytes());
        let floors = match began.elapsed() < limit {
            true => load(routes, case, caches),
            false => Err((Outcome::Skipped, "the time limit was reached".to_owned())),
        };
        let mut rows = Vec::new();
        for route in Route::all_for(case.situation, case.width) {
            for (index, &cache) in caches.iter().enumerate() {
                let result =
                    floors.clone().and_then(|floors| Ok((time(routes, case, route, cache)?, floors[index])));
                rows.push(Row::new(device, case, cache, route, result));
            }
        }
        journal.add(rows)?;
        progress.step();
    }
    Ok(())
}

/// Data that is far larger than the cache is cold whatever ran before, and host data arrives through it.
fn caches(case: Case, cache_bytes: usize) -> &'static [Cache] {
    match case.situation {
        Situation::Host => &[Cache::Warm],
        _ if case.bytes() > 2 * cache_bytes => &[Cache::Cold],
        _ => &[Cache::Cold, Cache::Warm],
    }
}

fn is_hopeless(case: Case, route: Route) -> bool {
    route.is_interleaved() && case.n > MOST_ROWS_FOR_ONE_THREAD
}

/// Makes the data, and gives the floor for each state of the cache.
fn load(routes: &mut GpuRoutes, case: Case, caches: &[Cache]) -> Result<Vec<f64>, Untimed> {
    if case.situation == Situation::Host {
        memory::check_fits([case.bytes()]).map_err(|error| (Outcome::Skipped, error.to_string()))?;
    }
    let floors = routes
        .load(case, Data::Dominant)
        .and_then(|()| caches.iter().map(|&cache| Ok(routes.time_floor(cache, BUDGET)?.median_us)).collect());
    floors.map_err(|error| Outcome::of_error(&error))
}

fn time(routes: &mut GpuRoutes, case: Case, route: Route, cache: Cache) -> Result<Measured, Untimed> {
    if is_hopeless(case, route) {
        return Err((Outcome::Skipped, "one thread would walk each of these long systems".to_owned()));
    }
    routes.time(route, cache, BUDGET).map_err(|error| Outcome::of_error(&error))
}
