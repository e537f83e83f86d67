//! The times of one series, for the terminal.

use tribatch::Strategy;
use tribatch::cuda::cusparse::Algorithm;
use tribatch::measure::routes::Route;

use super::ranking::{Cell, Series, Side};
use crate::console::aligned;

pub const KEY: &str = "\
Median microseconds from the caller's layout back to it; device data starts outside the cache.
Bare cuSPARSE: gtsv2 is gtsv2StridedBatch; thomas, lu and qr are gtsvInterleavedBatch, inside the fused kernel
where it needs one; unfused is thomas inside separate conversions and transposes. For five diagonals,
gpsv and qr are gpsvInterleavedBatch.
Under the contract, with checked answers and the matrix kept: the routes marked *, native and cpu.
in+solve+out splits the fastest bare route that has to move its data.";

pub fn of(series: &Series<'_>) -> String {
    let routes = Route::all_for(series.situation, series.width);
    let mut header = ["n", "batch", "floor"].map(String::from).to_vec();
    header.extend(routes.iter().map(|&route| heading(route)));
    header.extend(["best bare", "best of all", "in+solve+out"].map(String::from));
    format!("{}\n{}", series.title(), aligned(header, series.cells.iter().map(|cell| row(cell, &routes)), 0))
}

fn row(Cell { n, batch, main, .. }: &Cell<'_>, routes: &[Route]) -> Vec<String> {
    let floor = main.fastest(|_| true).map(|entry| entry.floor_us);
    let mut row = vec![n.to_string(), batch.to_string(), figure(floor)];
    row.extend(routes.iter().map(|&route| figure(main.entry(route).map(|entry| entry.time_us))));
    row.extend([main.verdict(Route::is_bare), main.verdict(|_| true)].map(|verdict| match verdict {
        Some(verdict) if verdict.winner.is_some() => heading(verdict.fastest.route),
        Some(_) => "tie".to_owned(),
        None => "-".to_owned(),
    }));
    let has_stages = |route| main.entry(route).is_some_and(|entry| entry.row.solve_us.is_some());
    row.push(main.fastest(|route| route.is_bare() && has_stages(route)).map_or("-".to_owned(), |entry| {
        [entry.row.layout_in_us, entry.row.solve_us, entry.row.layout_out_us].map(figure).join("+")
    }));
    row
}

fn heading(route: Route) -> String {
    let name = match route {
        Route::Separate => "unfused",
        Route::Pentadiagonal => "gpsv",
        Route::Interleaved(Algorithm::Lu) | Route::Plan(Strategy::CUSPARSE_INTERLEAVED_LU, _) => "lu",
        Route::Interleaved(Algorithm::Qr) | Route::Plan(Strategy::CUSPARSE_INTERLEAVED_QR, _) => "qr",
        _ => ["gtsv2", "thomas", "native", "cpu"][Side::of(route) as usize],
    };
    format!("{name}{}", if is_under_contract(route) { "*" } else { "" })
}

/// Whether it is cuSPARSE as a strategy.
pub fn is_under_contract(route: Route) -> bool {
    !route.is_bare() && Side::of(route).is_cusparse()
}

fn figure(time_us: Option<f64>) -> String {
    time_us.map_or("-".to_owned(), |time| format!("{time:.*}", usize::from(time < 100.0)))
}
