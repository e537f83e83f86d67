//! Folders of compiled kernels that ship with a program. Their names do not depend on NVRTC, which need not be there.

use std::io;
use std::path::{Path, PathBuf};

use super::image::{self, Image};
use super::{Source, Target, cache};
use crate::cuda::driver::library::{Library, OLDEST_CUDA};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct KernelFolder(PathBuf);

impl KernelFolder {
    /// Fails unless it can be read.
    pub fn open(path: &Path) -> Result<Self> {
        // The program may change its working folder.
        let folder = path.read_dir().and_then(|_| std::path::absolute(path));
        folder.map(Self).map_err(|error| trouble(path, &error))
    }

    pub fn create(path: &Path) -> Result<Self> {
        std::fs::create_dir_all(path).map_err(|error| trouble(path, &error))?;
        Self::open(path)
    }

    pub fn save(&self, source: &Source, target: Target, image: &Image) -> Result<()> {
        // The program may run as another user.
        image::write(&self.path_of(source, target, image.cuda), &image.bytes, 0o644)
            .map_err(|error| trouble(&self.0, &error))
    }

    /// The newest image that the driver can load, or else one from the cache or from NVRTC.
    pub(super) fn get_or_compile(&self, source: &Source, target: Target) -> Result<Image> {
        let read =
            |cuda| Some(Image { bytes: image::read(&self.path_of(source, target, cuda))?.into(), cuda });
        if let Some(image) = (OLDEST_CUDA..=Library::Driver.find()?.major).rev().find_map(read) {
            return Ok(image);
        }
        let lack = format!(
            "{} has no sound `{}` kernel for this problem, GPU, driver and release",
            self.0.display(),
            source.entry()
        );
        log::warn!("{lack}");
        cache::get_or_compile(source, target).map_err(|error| match error {
            Error::MissingLibrary { library, reason } => {
                Error::MissingLibrary { library, reason: format!("it is needed because {lack}; {reason}") }
            }
            other => other,
        })
    }

    fn path_of(&self, source: &Source, target: Target, cuda: u32) -> PathBuf {
        self.0.join(image::file_name(source, target, &format!("CUDA {cuda}")))
    }
}

fn trouble(path: &Path, error: &io::Error) -> Error {
    Error::KernelFolder { path: path.to_owned(), reason: error.to_string() }
}
