//! The results that a tuner knows. The file is only ever a shortcut: trouble with it costs a warning.

mod file;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::key::Key;
use super::record::Record;

pub(super) struct Store {
    path: Option<PathBuf>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// Results that no file has taken.
    unsaved: Vec<Record>,
    saved: Vec<Record>,
    /// Why the file gave none.
    trouble: Option<String>,
    /// That of the file when `saved` was read, so that it is parsed, or warned about, once for each change.
    stamp: Option<Stamp>,
}

/// A file's time and length, if it has them.
type Stamp = Option<(SystemTime, u64)>;

impl Store {
    pub fn new(path: Option<PathBuf>) -> Self {
        // The program may change its working folder.
        Self { path: path.map(|path| std::path::absolute(&path).unwrap_or(path)), known: Mutex::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The results of every platform for this key, the newest first where two rival each other.
    pub fn find(&self, key: &Key) -> Vec<Record> {
        let known = self.refreshed();
        known.unsaved.iter().chain(&known.saved).filter(|record| record.problem == *key).cloned().collect()
    }

    /// Every result, or why the file cannot be read.
    pub fn all(&self) -> Result<Vec<Record>, String> {
        let known = self.refreshed();
        known.trouble.clone().map_or_else(|| Ok([&known.unsaved[..], &known.saved].concat()), Err)
    }

    fn refreshed(&self) -> MutexGuard<'_, Known> {
        let mut known = self.known();
        if let Some(path) = &self.path {
            let stamp = path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok();
            if known.stamp.replace(stamp) != Some(stamp) {
                let warn =
                    |trouble: &_| log::warn!("ignoring the tuning results in {}: {trouble}", path.display());
                let read = file::read(path).inspect_err(warn);
                known.trouble = read.as_ref().err().map(ToString::to_string);
                known.saved = read.unwrap_or_default();
            }
        }
        known
    }

    /// Replaces any rival, and gives the file if that took the record.
    pub fn insert(&self, record: Record) -> Option<&Path> {
        let saved_in = self.path().filter(|path| {
            let warn =
                |trouble: &_| log::warn!("cannot store a tuning result in {}: {trouble}", path.display());
            file::merge(path, &record).inspect_err(warn).is_ok()
        });
        let mut known = self.known();
        known.unsaved.retain(|other| !other.rivals(&record));
        match saved_in {
            Some(_) => known.stamp = None,
            None => known.unsaved.push(record),
        }
        saved_in
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
