//! Compiled images, kept in the process and on disk. The disk is only ever a shortcut: a file that is
//! missing, damaged or unwritable costs a compile and nothing else.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use super::{Source, Target, nvrtc};
use crate::Result;
use crate::cuda::Library;

/// The folder for everything that this crate caches.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    match std::env::var_os("TRIBATCH_CACHE_DIR") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(dirs::cache_dir()?.join("tribatch")),
    }
}

pub(super) fn get_or_insert(
    source: &Source,
    target: Target,
    compile: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Arc<[u8]>> {
    type Slot = Arc<Mutex<Option<Arc<[u8]>>>>;
    static IN_PROCESS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

    let name = file_name(source, target)?;
    let slot =
        IN_PROCESS.lock().unwrap_or_else(PoisonError::into_inner).entry(name.clone()).or_default().clone();
    // Held while compiling, so that threads that want one kernel compile it once.
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(image) = &*slot {
        return Ok(image.clone());
    }
    let path = cache_folder().map(|folder| folder.join("kernels").join(name));
    Ok(slot.insert(read_or_compile(path.as_deref(), compile)?.into()).clone())
}

fn read_or_compile(path: Option<&Path>, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let Some(path) = path else { return compile() };
    if let Some(image) = read(path) {
        return Ok(image);
    }
    let image = compile()?;
    if let Err(error) = write(path, &image) {
        log::warn!("cannot cache a kernel in {}: {error}", path.display());
    }
    Ok(image)
}

/// Depends on everything that the image does.
fn file_name(source: &Source, target: Target) -> Result<String> {
    let mut hash = Sha256::new();
    hash.update(format!(
        "{} {target:?} {:?} {}",
        Library::Nvrtc.find()?,
        nvrtc::options(source),
        source.text()
    ));
    source.family.all_files().for_each(|(_, text)| hash.update(text));
    Ok(format!("{}-sm{}-{:.32x}.bin", source.entry(), target.machine, hash.finalize()))
}

/// A file is the SHA-256 of an image, then the image: the driver trusts what it is given to load.
fn read(path: &Path) -> Option<Vec<u8>> {
    let bytes = std::fs::read(path).ok()?;
    let (checksum, image) = bytes.split_at_checked(Sha256::output_size())?;
    (Sha256::digest(image)[..] == *checksum).then(|| image.to_vec())
}

fn write(path: &Path, image: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the path is in a folder");
    std::fs::create_dir_all(folder)?;
    let mut options = AtomicWriteFile::options();
    // The image is code that this user will run, so nobody else may change it.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.open(path)?;
    file.write_all(&Sha256::digest(image))?;
    file.write_all(image)?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(path: &Path, if_compiled: &[u8]) -> Vec<u8> {
        read_or_compile(Some(path), || Ok(if_compiled.to_vec())).unwrap()
    }

    #[test]
    fn a_stored_image_is_not_compiled_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernels/a.bin");
        assert_eq!(fetch(&path, b"first"), b"first");
        assert_eq!(fetch(&path, b"second"), b"first");
    }

    #[test]
    fn a_damaged_image_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.bin");
        fetch(&path, b"first");
        let whole = std::fs::read(&path).unwrap();
        for cut in [0, 10, whole.len() - 1] {
            std::fs::write(&path, &whole[..cut]).unwrap();
            assert_eq!(fetch(&path, b"second"), b"second");
            assert_eq!(fetch(&path, b"third"), b"second");
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_costs_only_a_compile() {
        let not_a_folder = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(fetch(&not_a_folder.path().join("a.bin"), b"first"), b"first");
    }
}
