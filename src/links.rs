//! Symbolic links to files that are to be replaced. The command compiles this file too.

use std::io;
use std::path::{Path, PathBuf};

/// Where a chain of links ends, even if that file is yet to be made. Replacing it leaves the links as they are.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    // This fails on a loop of links.
    path.try_exists()?;
    match (path.read_link(), path.parent()) {
        (Ok(target), Some(folder)) => follow_links(&folder.join(target)),
        _ => Ok(path.to_owned()),
    }
}
