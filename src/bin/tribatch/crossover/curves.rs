//! Each route's share of the floor, against n and against batch.

use anyhow::Result;
use plotters::style::RGBColor;
use tribatch::cuda::cusparse::Algorithm;
use tribatch::measure::routes::{Route, Situation};

use super::ranking::{Cell, Series};
use super::table::is_under_contract;
use crate::output::{Output, Staged};
use crate::sweep::plot::{AMBER, Curve, GREY, JADE, Page, ROSE, RUST, SEA, SKY, draw_shares};

/// The curves against batch are for the n that is nearest to this.
const TYPICAL_N: usize = 256;

/// A name, a colour, and the routes whose best it shows.
type Line = (&'static str, RGBColor, fn(Route) -> bool);

const LINES: [Line; 7] = [
    ("gtsv2StridedBatch", SEA, |route| route == Route::Strided),
    ("interleaved Thomas", AMBER, |route| route == Route::Interleaved(Algorithm::Thomas)),
    ("Thomas, unfused", GREY, |route| route == Route::Separate),
    ("interleaved LU or QR", RUST, |route| {
        matches!(route, Route::Interleaved(Algorithm::Lu | Algorithm::Qr))
    }),
    ("cuSPARSE under the contract", SKY, is_under_contract),
    ("native", JADE, |route| route == Route::NATIVE),
    ("CPU", ROSE, |route| route == Route::Cpu),
];

/// All the series are of one situation.
pub fn write(output: Output, device: &str, all: &[Series<'_>]) -> Result<Staged> {
    let routes = Route::all_for(all[0].situation, all[0].width);
    let lines: Vec<_> = LINES.iter().filter(|(.., admits)| routes.iter().copied().any(admits)).collect();
    let floor = match all[0].situation {
        Situation::Host => "the time of the copies to the GPU and back",
        _ => "the time to read the inputs and write the answer once",
    };
    let page = Page {
        title: &format!("{}: each route against the floor", all[0].data()),
        subtitle: &format!("{device}. The floor is {floor}. Higher is faster."),
        legend: &lines.iter().map(|&&(name, colour, _)| (name, colour)).collect::<Vec<_>>(),
        grid: (all.len(), 2),
        panel_size: (580, 350),
    };
    page.write(output, &|area, row, column| {
        let Series { element, cells, .. } = &all[row];
        let (caption, axis, points): (_, _, Vec<(usize, &Cell<'_>)>) = if column == 0 {
            let largest = cells.chunk_by(|a, b| a.n == b.n).filter_map(<[_]>::last);
            let caption = format!("{element}, the largest batch of each n");
            (caption, "rows in a system, n", largest.map(|cell| (cell.n, cell)).collect())
        } else {
            let n =
                cells.iter().map(|cell| cell.n).min_by_key(|n| n.abs_diff(TYPICAL_N)).unwrap_or(TYPICAL_N);
            let of_n = cells.iter().filter(|cell| cell.n == n);
            (format!("{element}, n = {n}"), "systems", of_n.map(|cell| (cell.batch, cell)).collect())
        };
        let curve = |&&(_, colour, admits): &&Line| {
            let share = |&(size, cell): &(usize, &Cell<'_>)| {
                cell.main.fastest(admits).map(|entry| (size, entry.floor_us / entry.time_us))
            };
            Curve { colour, points: points.iter().filter_map(share).collect() }
        };
        draw_shares(area, &caption, axis, &lines.iter().map(curve).collect::<Vec<_>>())
    })
}
