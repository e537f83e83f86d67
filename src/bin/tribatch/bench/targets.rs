//! The project's speed targets, and the worst result against each. Those for a GPU were set for an H100.

use std::ops::RangeInclusive;

use tribatch::Accuracy;
use tribatch::measure::routes::Situation::{self, Interleaved, Strided};

use super::row::Row;
use super::shapes::{Group, LAYOUTS, Matrices};
use crate::sweep::{aligned, distinct};

/// The share of the floor to reach over a range of n.
pub type Band = (RangeInclusive<usize>, f64);

const SCRATCH_ALLOWANCE: f64 = (64 << 20) as f64;

pub fn bands(layout: Situation, on_cpu: bool) -> Vec<Band> {
    match layout {
        _ if on_cpu => vec![(32..=1024, 0.5)],
        Interleaved => vec![(1..=256, 0.9), (257..=1024, 0.8), (1025..=4096, 0.6), (4097..=usize::MAX, 0.45)],
        _ => vec![(1..=2048, 0.9), (2049..=16384, 0.75), (16385..=usize::MAX, 0.5)],
    }
}

#[derive(Clone, Copy)]
enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

/// Gives a row's figure, if the target speaks of that row.
type Figure<'a> = Box<dyn Fn(&Row) -> Option<f64> + 'a>;

struct Target<'a> {
    name: String,
    goal: Goal,
    figure: Figure<'a>,
}

/// Leaves out the targets that no row speaks of.
pub fn table(rows: &[Row]) -> String {
    let types = distinct(rows.iter().map(|row| row.element));
    let mut header = vec!["Case".to_owned(), "Target".to_owned()];
    header.extend(types.iter().map(|element| format!("Worst in {element} (n x batch)")));
    let mut lines = vec![header];
    for Target { name, goal, figure } in targets(rows) {
        let (bound, sign, words) = match goal {
            Goal::AtLeast(bound) => (bound, 1.0, "at least"),
            Goal::AtMost(bound) => (bound, -1.0, "at most"),
        };
        let worst = types.iter().map(|&element| {
            let of_type = rows.iter().filter(|row| row.element == element);
            let figures: Vec<_> = of_type.filter_map(|row| Some((figure(row)?, row))).collect();
            let (value, row) = figures.iter().min_by(|a, b| (sign * a.0).total_cmp(&(sign * b.0)))?;
            let verdict = match figures.iter().filter(|(value, _)| sign * value < sign * bound).count() {
                0 => "met".to_owned(),
                misses => format!("missed at {misses} of {}", figures.len()),
            };
            Some(format!("{value:.3} ({} x {}), {verdict}", row.n, row.batch))
        });
        let worst: Vec<_> = worst.collect();
        if worst.iter().any(Option::is_some) {
            let cells = worst.into_iter().map(|cell| cell.unwrap_or("-".to_owned()));
            lines.push([name, format!("{words} {bound}")].into_iter().chain(cells).collect());
        }
    }
    if lines.len() > 1 { aligned(&lines, usize::MAX) } else { "No target speaks of these shapes.".to_owned() }
}

fn targets(rows: &[Row]) -> Vec<Target<'_>> {
    let on_cpu = rows.iter().all(Row::is_on_cpu);
    let mut targets = Vec::new();
    for layout in LAYOUTS {
        for (sizes, share) in bands(layout, on_cpu) {
            let span = match (*sizes.start(), *sizes.end()) {
                (1, last) => format!("to {last}"),
                (first, usize::MAX) => format!("from {first}"),
                (first, last) => format!("{first} to {last}"),
            };
            let figure = Box::new(move |row: &Row| {
                let is_clean = row.group == Group::Sweep && !row.data.need_pivoting();
                row.share_of_floor().filter(|_| is_clean && row.layout == layout && sizes.contains(&row.n))
            });
            let name = format!("{layout}, n {span}: share of the floor");
            targets.push(Target { name, goal: Goal::AtLeast(share), figure });
        }
    }
    if !on_cpu {
        targets.extend(other_gpu_targets(rows));
    }
    targets
}

fn other_gpu_targets(rows: &[Row]) -> [Target<'_>; 7] {
    fn target<'a>(name: &str, goal: Goal, figure: impl Fn(&Row) -> Option<f64> + 'a) -> Target<'a> {
        Target { name: name.to_owned(), goal, figure: Box::new(figure) }
    }
    let speed_up = |applies: fn(&Row) -> bool| move |row: &Row| row.speed_up().filter(|_| applies(row));
    [
        target("few long systems: speed-up", Goal::AtLeast(3.0), speed_up(|row| row.group == Group::Long)),
        target("small batches: speed-up", Goal::AtLeast(1.0), speed_up(|row| row.group == Group::Small)),
        target("64 x 1024, strided: microseconds", Goal::AtMost(9.0), |row| {
            row.valid_us()
                .filter(|_| (row.group, row.layout, row.n, row.batch) == (Group::Small, Strided, 64, 1024))
        }),
        target("1% need repair: times the clean time", Goal::AtMost(1.5), |row| {
            let is_clean =
                |other: &&Row| (other.data, other.accuracy) == (Matrices::Dominant, Accuracy::Verified);
            let row = Some(row).filter(|row| row.data == Matrices::Repair && row.n == 256)?;
            Some(
                row.valid_us()?
                    / rows.iter().filter(is_clean).find(|other| other.case() == row.case())?.valid_us()?,
            )
        }),
        target(
            "pivoted: speed-up over LU",
            Goal::AtLeast(1.0),
            speed_up(|row| row.accuracy == Accuracy::Pivoted),
        ),
        target(
            "one random system: speed-up over gtsv2",
            Goal::AtLeast(0.5),
            speed_up(|row| row.data == Matrices::Random && row.batch == 1),
        ),
        target("scratch: share of 10% of the input, or 64 MiB", Goal::AtMost(1.0), |row| {
            let input = row.n as f64 * row.batch as f64 * (4 * row.element.size()) as f64;
            Some(row.scratch_bytes? as f64 / (input / 10.0).max(SCRATCH_ALLOWANCE))
        }),
    ]
}
