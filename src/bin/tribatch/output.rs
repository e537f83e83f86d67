//! Output files that appear whole or not at all.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;

use crate::links::follow_links;

/// A path that was found fit to be written.
pub struct Output {
    /// As the user gave it, for messages.
    name: String,
    /// With links followed, so that a link to the file stays a link.
    target: PathBuf,
}

/// An output that is written but not yet in its place. Dropping it leaves no trace.
#[must_use]
pub struct Staged {
    output: Output,
    file: AtomicWriteFile,
}

impl Output {
    /// Finds out now, before any long work, whether `path` can be written without harming one of `inputs`.
    pub fn new(path: &Path, inputs: &[&Path]) -> Result<Self> {
        let name = format!("cannot write {}", path.display());
        let output = Self { target: resolve(path).context(name.clone())?, name };
        for input in inputs {
            let is_input =
                input.canonicalize().or_else(|_| resolve(input)).is_ok_and(|input| input == output.target);
            ensure!(!is_input, "{}: it is the input {}", output.name, input.display());
        }
        output.temporary_file().context(output.name.clone())?;
        Ok(output)
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.target == other.target
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Writes the contents beside the target. Stage every output of a command before committing any.
    pub fn stage(self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Staged> {
        let filled = self.temporary_file().and_then(|mut file| {
            write(file.as_file_mut())?;
            // A full disk shows here at the latest, before any output is replaced.
            file.sync_data()?;
            Ok(file)
        });
        Ok(Staged { file: filled.context(self.name.clone())?, output: self })
    }

    /// A file in the target's folder, with the owner and permissions that writing the target directly would leave.
    fn temporary_file(&self) -> Result<AtomicWriteFile> {
        let mut options = AtomicWriteFile::options();
        #[cfg(unix)]
        atomic_write_file::unix::OpenOptionsExt::preserve_owner(&mut options, true);
        options.open(&self.target).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied if self.target.exists() => anyhow::Error::new(error)
                .context("replacing it takes a new file in its folder, with the same owner and group"),
            _ => error.into(),
        })
    }
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        self.file.commit().context(self.output.name)
    }
}

/// The absolute path, free of links, of a regular file or of one that is yet to be made.
fn resolve(path: &Path) -> Result<PathBuf> {
    match path.metadata() {
        Ok(found) if found.is_dir() => bail!("it is a folder"),
        Ok(found) if !found.is_file() => bail!("it is not a regular file"),
        Ok(found) if found.permissions().readonly() => bail!("it is read-only"),
        Ok(_) => return Ok(path.canonicalize()?),
        Err(_) => {}
    }
    let path = follow_links(&std::path::absolute(path)?)?;
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder) else {
        bail!("it names a folder");
    };
    Ok(folder.canonicalize().with_context(|| format!("folder {}", folder.display()))?.join(name))
}
