//! Rows that reach the disk as they are finished, so that an interrupted sweep keeps them. Earlier results
//! are replaced only by a sweep that ends.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::results::CsvRow;
use crate::output::Output;

pub struct Journal<R> {
    output: Option<Output>,
    /// The file that grows. It is made with the first row.
    growing: Option<(PathBuf, csv::Writer<File>)>,
    pub rows: Vec<R>,
}

impl<R: CsvRow> Journal<R> {
    pub fn new(output: Option<Output>) -> Self {
        Self { output, growing: None, rows: Vec::new() }
    }

    pub fn add(&mut self, rows: Vec<R>) -> Result<()> {
        if let (Some(target), None) = (self.output.as_ref().map(Output::target), &self.growing) {
            let (path, file) =
                create_at_or_beside(target).with_context(|| format!("cannot write {}", target.display()))?;
            self.growing = Some((path, csv::Writer::from_writer(file)));
        }
        if let Some((path, writer)) = &mut self.growing {
            let name = || format!("cannot write {}", path.display());
            rows.iter().try_for_each(|row| writer.serialize(row)).with_context(name)?;
            writer.flush().with_context(name)?;
        }
        self.rows.extend(rows);
        Ok(())
    }

    /// Puts the rows in the place of any earlier results, and gives them.
    pub fn finish(self) -> Result<Vec<R>> {
        if let (Some(output), Some((path, _))) = (self.output, self.growing)
            && path != output.target()
        {
            output.stage(|sink| Ok(sink.write_all(&fs::read(&path)?)?))?.commit()?;
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(self.rows)
    }
}

/// Makes the first of `a.csv`, `a.partial-1.csv`, `a.partial-2.csv`... that does not exist.
fn create_at_or_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    let (mut path, mut number) = (target.to_owned(), 0);
    loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => return Ok((path, file?)),
        }
        path = target.with_extension(format!("partial-{number}.csv"));
    }
}
