//! A compiled kernel, its name and its file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use super::{Source, Target, nvrtc};

#[derive(Clone)]
pub(crate) struct Image {
    pub bytes: Arc<[u8]>,
    /// The major version of the CUDA that compiled it. Drivers of earlier ones cannot load it.
    pub cuda: u32,
}

/// Depends on everything that the image does. The `compiler` is whatever is to be told apart about NVRTC.
pub(super) fn file_name(source: &Source, target: Target, compiler: &str) -> String {
    let mut hash = Sha256::new();
    hash.update(format!("{compiler} {target:?} {:?} {}", nvrtc::options(source), source.text()));
    source.family.all_files().for_each(|(_, text)| hash.update(text));
    format!("{}-sm{}-{:.32x}.bin", source.entry(), target.machine, hash.finalize())
}

/// A file is the SHA-256 of an image, then the image: the driver trusts what it is given to load.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let bytes = std::fs::read(path).ok()?;
    let (checksum, image) = bytes.split_at_checked(Sha256::output_size())?;
    (Sha256::digest(image)[..] == *checksum).then(|| image.to_vec())
}

/// The image is code that will be run, so `mode` lets nobody but the owner change it.
pub(super) fn write(
    path: &Path,
    image: &[u8],
    #[cfg_attr(not(unix), expect(unused))] mode: u32,
) -> io::Result<()> {
    let folder = path.parent().expect("the path is in a folder");
    std::fs::create_dir_all(folder)?;
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = options.open(path)?;
    file.write_all(&Sha256::digest(image))?;
    file.write_all(image)?;
    file.commit()
}
