//! Text for the user. `println!` has no place here, because it panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::time::{Duration, Instant};

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use log::Level;

/// Prints a line of results. A reader that has gone away changes neither the work nor the exit code.
pub fn say(line: impl Display) {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => log::warn!("standard output: {error}"),
        _ => {}
    }
}

/// Prints an error, after what it happened to.
pub fn complain(error: &anyhow::Error) {
    // A failure to report has nowhere to be reported.
    let _ = writeln!(io::stderr(), "error: {error:#}");
}

/// Sends warnings to standard error, or whatever `RUST_LOG` asks for.
pub fn show_log() {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("tribatch=warn"))
        .format(|stream, record| match record.level() {
            Level::Warn => writeln!(stream, "warning: {}", record.args()),
            level => writeln!(stream, "{}: {}", level.as_str().to_lowercase(), record.args()),
        })
        .init();
}

/// A shape or an index as NumPy prints it: `()`, `(3,)`, `(3, 4)`.
pub fn tuple(values: &[usize]) -> String {
    match values {
        [only] => format!("({only},)"),
        _ => format!("({})", values.iter().join(", ")),
    }
}

/// `1 system`, `2 systems`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A number with this many decimals, or `-`.
pub fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.decimals$}"))
}

/// A table with no borders. The first `left` columns are aligned left.
pub fn aligned(
    header: impl Into<comfy_table::Row>,
    rows: impl Iterator<Item = Vec<String>>,
    left: usize,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        let alignment = if index < left { CellAlignment::Left } else { CellAlignment::Right };
        column.set_padding((0, 2)).set_cell_alignment(alignment);
    }
    table.trim_fmt()
}

/// The help of an option that takes one of these names.
pub fn one_of(purpose: &str, choices: &[impl Display]) -> String {
    format!("{purpose}: {}", choices.iter().join(", "))
}

/// The wall-clock time of each stage of a command.
pub struct Stopwatch {
    stage_start: Instant,
    stages: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { stage_start: Instant::now(), stages: Vec::new() }
    }

    /// Ends a stage and starts the next.
    pub fn finished(&mut self, stage: &'static str) {
        let now = Instant::now();
        self.stages.push((stage, now - self.stage_start));
        self.stage_start = now;
    }

    pub fn report(&self) {
        let mut stages = self.stages.iter().map(|(stage, time)| format!("{stage} {time:.1?}"));
        say(format_args!("time: {}", stages.join(", ")));
    }
}
