//! Rows of results in a CSV file.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use csv::StringRecord;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tribatch::Error;
use tribatch::measure::Checked;

use crate::console::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Right,
    /// Timed, but the answer fails LAPACK's test.
    Wrong,
    /// Not tried, or too large.
    Skipped,
    Failed,
}

/// Why something has no time: its outcome and its note.
pub type Untimed = (Outcome, String);

impl Outcome {
    pub fn of(checked: Checked) -> Self {
        if checked.is_right() { Self::Right } else { Self::Wrong }
    }

    pub fn of_error(error: &Error) -> Untimed {
        match error {
            Error::OutOfMemory { .. } => (Self::Skipped, format!("it does not fit in memory ({error})")),
            Error::Cuda { .. } => (Self::Failed, error.to_string()),
            _ => (Self::Skipped, error.to_string()),
        }
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }
}

pub trait CsvRow: Serialize + DeserializeOwned {
    /// Refuses values that parse but that no sweep could have written.
    fn check(&self) -> Result<()>;
}

pub fn read<R: CsvRow>(path: &Path) -> Result<Vec<R>> {
    let rows = || {
        let ((mut reader, columns), mut rows) = (open(path)?, Vec::new());
        for record in reader.records() {
            let record = record?;
            let cells: StringRecord = record.iter().map(plain).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                let line = record.position().map_or(0, csv::Position::line);
                rows.push(parse(&cells, &columns).with_context(|| format!("line {line}"))?);
            }
        }
        ensure!(!rows.is_empty(), "it holds no results");
        Ok(rows)
    };
    rows().with_context(|| path.display().to_string())
}

/// Tells kinds of results apart. [`read`] reports a file that cannot be read.
pub fn has_column(path: &Path, name: &str) -> bool {
    open(path).is_ok_and(|(_, columns)| columns.iter().any(|column| column == name))
}

/// The rows, and the names of the columns. A spreadsheet may have saved them with another separator.
fn open(path: &Path) -> Result<(csv::Reader<Cursor<Vec<u8>>>, StringRecord)> {
    let bytes = fs::read(path)?;
    // No column's name holds any of these.
    let separator = bytes.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(Cursor::new(bytes));
    let columns = reader.headers()?.iter().map(|name| plain(name).to_lowercase()).collect();
    Ok((reader, columns))
}

/// A cell's words, one space apart. A control character would spoil a table or a plot.
fn plain(cell: &str) -> String {
    cell.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).join(" ")
}

fn parse<R: CsvRow>(cells: &StringRecord, columns: &StringRecord) -> Result<R> {
    ensure!(
        cells.len() == columns.len(),
        "it has {}, and the first line, which must name the columns, has {}",
        counted(cells.len(), "field"),
        columns.len()
    );
    let row: R = cells.deserialize(Some(columns)).map_err(|error| {
        let csv::ErrorKind::Deserialize { err, .. } = error.kind() else { return error.into() };
        match err.field().map(|field| field as usize) {
            Some(field) => anyhow!("`{}` is {:?}: {}", &columns[field], &cells[field], err.kind()),
            None if err.to_string().starts_with("missing field") => {
                anyhow!("{err}; the first line must name the columns")
            }
            None => anyhow!("{err}"),
        }
    })?;
    row.check().map(|()| row)
}

/// Checks a row's sizes and times. `needed` are the times that a right answer must come with.
pub fn check_figures(
    sizes: [usize; 2],
    outcome: Outcome,
    needed: &[Option<f64>],
    others: &[Option<f64>],
) -> Result<()> {
    ensure!(!sizes.contains(&0), "n and batch must be at least 1");
    ensure!(outcome != Outcome::Right || !needed.contains(&None), "a time is missing");
    for time in needed.iter().chain(others).flatten() {
        ensure!((LEAST_US..1e12).contains(time), "{time} is not a time in microseconds");
    }
    Ok(())
}

const LEAST_US: f64 = 0.01;

/// Two decimals, which is finer than any clock here. A time never rounds to zero.
pub fn rounded_us(time: f64) -> f64 {
    rounded(time).max(LEAST_US)
}

pub fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

/// For `#[serde(with)]`: a value as it prints and parses.
pub type Text = serde_with::As<serde_with::DisplayFromStr>;

/// The same, for a value that may be missing.
pub type OptionalText = serde_with::As<Option<serde_with::DisplayFromStr>>;

/// Every field of every row is read, if writing the rows gives each line again, with any newer columns after it.
#[cfg(test)]
pub fn assert_opens_whole<R: CsvRow>(fixture: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(fixture);
    let mut writer = csv::Writer::from_writer(Vec::new());
    read::<R>(&path).unwrap().iter().for_each(|row| writer.serialize(row).unwrap());
    let (written, stored) =
        (String::from_utf8(writer.into_inner().unwrap()).unwrap(), fs::read_to_string(path).unwrap());
    for (written, stored) in written.lines().zip_eq(stored.lines()) {
        assert!(format!("{written},").starts_with(&format!("{stored},")), "{written} is not {stored}");
    }
}
