//! Compiled images, kept in the process and on disk. The disk is only ever a shortcut: a file that is
//! missing, damaged or unwritable costs a compile and nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::image::{Image, file_name, read, write};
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

pub(super) fn get_or_compile(source: &Source, target: Target) -> Result<Image> {
    type Slot = Arc<Mutex<Option<Image>>>;
    static IN_PROCESS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

    let version = Library::Nvrtc.find()?;
    let name = file_name(source, target, &version.to_string());
    let slot =
        IN_PROCESS.lock().unwrap_or_else(PoisonError::into_inner).entry(name.clone()).or_default().clone();
    // Held while compiling, so that threads that want one kernel compile it once.
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(image) = &*slot {
        return Ok(image.clone());
    }
    let path = cache_folder().map(|folder| folder.join("kernels").join(name));
    let bytes = read_or_compile(path.as_deref(), || nvrtc::compile(source, target))?.into();
    Ok(slot.insert(Image { bytes, cuda: version.major }).clone())
}

fn read_or_compile(path: Option<&Path>, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let Some(path) = path else { return compile() };
    if let Some(image) = read(path) {
        return Ok(image);
    }
    let image = compile()?;
    if let Err(error) = write(path, &image, 0o600) {
        log::warn!("cannot cache a kernel in {}: {error}", path.display());
    }
    Ok(image)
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
