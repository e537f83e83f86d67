//! The file of results. Readers take no lock, because it is only ever replaced whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::links::follow_links;
use crate::tune::record::Record;

const VERSION: u64 = 1;
/// A writer holds the lock for milliseconds, unless it has been suspended.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_RETRY: Duration = Duration::from_millis(2);

#[derive(Debug, thiserror::Error)]
pub(super) enum Trouble {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is damaged ({0}); delete it to start afresh")]
    Damaged(#[from] serde_json::Error),
    #[error("it has format version {0}, and this release knows version {VERSION}")]
    OtherVersion(u64),
    #[error("another process has kept it locked for {LOCK_PATIENCE:?}")]
    Locked,
}

/// Results stay as JSON, so that what this release does not understand is written back whole.
#[derive(Serialize, Deserialize)]
struct Document {
    version: u64,
    results: Vec<Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Records {
    version: u64,
    results: Vec<Record>,
}

/// All that every version has in common.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

pub(super) fn read(path: &Path) -> Result<Vec<Record>, Trouble> {
    let bytes = contents(path)?;
    // A sound file takes one pass.
    if let Ok(Records { version: VERSION, results }) = serde_json::from_slice(&bytes) {
        return Ok(results);
    }
    let results = parse(&bytes)?.results;
    let records: Vec<_> = results.iter().filter_map(|result| Record::deserialize(result).ok()).collect();
    if records.len() < results.len() {
        let unread = results.len() - records.len();
        log::warn!("ignoring {unread} of the tuning results in {}: they cannot be read", path.display());
    }
    Ok(records)
}

/// Adds a record to what the file holds by then, in place of any rival.
pub(super) fn merge(path: &Path, record: &Record) -> Result<(), Trouble> {
    let path = follow_links(path)?;
    // Renaming would get round this, and it is checked first so as to leave no lock file beside such a path.
    if is_there(&path)? && path.metadata()?.permissions().readonly() {
        return Err(Trouble::ReadOnly);
    }
    let folder = path.parent().ok_or(Trouble::NotAFile)?;
    fs::create_dir_all(folder)?;
    let _lock = lock(&path)?;

    let mut document = parse(&contents(&path)?)?;
    document.results.retain(|result| !Record::deserialize(result).is_ok_and(|other| other.rivals(record)));
    document.results.push(serde_json::to_value(record)?);

    let mut new = AtomicWriteFile::open(&path)?;
    writeln!(new, "{}", serde_json::to_string_pretty(&document)?)?;
    Ok(new.commit()?)
}

fn contents(path: &Path) -> Result<Vec<u8>, Trouble> {
    let bytes = if is_there(path)? { fs::read(path)? } else { Vec::new() };
    // Some editors add a byte-order mark, which serde_json refuses.
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(bytes))
}

fn parse(bytes: &[u8]) -> Result<Document, Trouble> {
    if bytes.is_empty() {
        return Ok(Document { version: VERSION, results: Vec::new(), others: Map::new() });
    }
    match serde_json::from_slice::<Header>(bytes)?.version {
        VERSION => Ok(serde_json::from_slice(bytes)?),
        other => Err(Trouble::OtherVersion(other)),
    }
}

/// A pipe could block a reader, and a device must never be replaced.
fn is_there(path: &Path) -> Result<bool, Trouble> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => Ok(true),
        Ok(_) => Err(Trouble::NotAFile),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Locks a file beside the results, since their own is replaced. Dropping it unlocks.
fn lock(path: &Path) -> Result<File, Trouble> {
    let mut name = path.as_os_str().to_owned();
    name.push(".lock");
    let file = File::options().write(true).create(true).truncate(false).open(name)?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => return Err(Trouble::Locked),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
        }
    }
}
