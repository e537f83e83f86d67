//! What `crossover` and `bench` share: progress, results on disk, and plots.

mod journal;
pub mod plot;
mod progress;
pub mod results;

use std::fmt::Display;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use tribatch::ElementType;

pub use journal::Journal;
pub use progress::{Progress, compile};

pub const TYPES: [ElementType; 2] = [ElementType::F32, ElementType::F64];

/// The longest list of sizes. Each is timed in several types and layouts, and against every size of another list.
const MOST_SIZES: usize = 256;

pub fn check_length(option: &str, sizes: &[usize]) -> Result<()> {
    ensure!(sizes.len() <= MOST_SIZES, "{option} takes at most {MOST_SIZES} sizes, not {}", sizes.len());
    Ok(())
}

pub fn size_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub fn type_parser() -> impl TypedValueParser<Value = ElementType> {
    PossibleValuesParser::new(["f32", "f64"]).try_map(|name| name.parse::<ElementType>())
}

/// The user's list without repeats, or the default if there is none.
pub fn chosen<T: Copy + PartialEq>(given: &[T], default: &[T]) -> Vec<T> {
    distinct(if given.is_empty() { default } else { given }.iter().copied())
}

/// Each value once, in the order of first appearance.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}

/// Each size once, smallest first.
pub fn ascending(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    std::collections::BTreeSet::from_iter(sizes).into_iter().collect()
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Lines of columns that are as wide as their contents. The first `left` columns are aligned left.
pub fn aligned(rows: &[Vec<String>], left: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column < left {
            true => format!("{cell:<width$}"),
            false => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
