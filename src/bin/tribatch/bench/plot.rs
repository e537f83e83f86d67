//! The share of the floor against n.

use anyhow::{Result, ensure};
use itertools::Itertools;
use plotters::style::RGBColor;

use super::row::{Matrix, Row};
use super::shapes::{Group, Matrices};
use crate::output::{Output, Staged};
use crate::sweep::plot::{AMBER, Curve, JADE, Page, ROSE, RUST, SEA, SKY, draw_shares};

/// A name, a colour, the data that it is for, and a row's share of the floor.
type Line = (&'static str, RGBColor, Matrices, fn(&Row) -> Option<f64>);

/// Earlier ones are drawn on top.
const LINES: [Line; 6] = [
    ("native", JADE, Matrices::Dominant, Row::share_of_floor),
    ("native, heat step", SKY, Matrices::Heat, Row::share_of_floor),
    ("native, Poisson", AMBER, Matrices::Poisson, Row::share_of_floor),
    ("native, 1% repaired", ROSE, Matrices::Repair, Row::share_of_floor),
    ("native, fully random", RUST, Matrices::Random, Row::share_of_floor),
    ("best bare cuSPARSE route", SEA, Matrices::Dominant, |row| Some(row.floor_us? / row.cusparse_us?)),
];

pub fn write(output: Output, device: &str, rows: &[Row]) -> Result<Staged> {
    let mut rows: Vec<_> = rows.iter().filter(|row| row.group == Group::Sweep).collect();
    ensure!(!rows.is_empty(), "there is no sweep over n to plot");
    let is_shared = rows[0].matrix == Matrix::Shared;
    ensure!(
        rows.iter().all(|row| row.matrix == rows[0].matrix),
        "shared matrices have another floor, so they need a plot of their own"
    );
    let width = rows[0].width;
    ensure!(rows.iter().all(|row| row.width == width), "each width of matrix needs a plot of its own");
    let types = rows.iter().map(|row| row.element).unique().collect_vec();
    let layouts = rows.iter().map(|row| row.layout).unique().collect_vec();
    rows.sort_by_key(|row| row.n);
    let points = |&(.., data, share): &Line, rows: &[&Row]| -> Vec<_> {
        rows.iter().filter(|row| row.data == data).filter_map(|row| Some((row.n, share(row)?))).collect()
    };
    let drawn = LINES.iter().filter(|line| !points(line, &rows).is_empty());
    let page = Page {
        title: &format!("Verified {width} solves against the memory floor"),
        subtitle: &format!(
            "{device}, about 2^{:.0} unknowns a shape. The floor is the time to read {} and write the answer. Higher is faster.",
            (rows[0].case().unknowns() as f64).log2(),
            if is_shared { "the right-hand side" } else { "the inputs" }
        ),
        legend: &drawn.map(|&(name, colour, ..)| (name, colour)).collect_vec(),
        grid: (types.len(), layouts.len()),
        panel_size: (580, 350),
    };
    page.write(output, &|area, row, column| {
        let (element, layout) = (types[row], layouts[column]);
        let rows: Vec<_> =
            rows.iter().copied().filter(|row| (row.element, row.layout) == (element, layout)).collect();
        let curves = LINES.iter().rev().map(|line| Curve { colour: line.1, points: points(line, &rows) });
        draw_shares(area, &format!("{element}, {layout}"), "rows in a system, n", &curves.collect_vec())
    })
}
