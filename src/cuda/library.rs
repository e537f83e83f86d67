//! Finds NVIDIA's libraries before cudarc needs them, because cudarc panics on one that is missing.

use std::env;
use std::ffi::{OsStr, c_int};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cudarc::driver::sys::CUDA_VERSION;

use crate::{Error, Result};

/// Names folders to search for NVRTC and cuSPARSE, separated as in `PATH`.
const FOLDERS_VARIABLE: &str = "TRIBATCH_CUDA_LIBS";
const OLDEST_CUDA: u32 = 12;

/// One of the NVIDIA libraries that are loaded at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// The CUDA driver, which all GPU work needs.
    Driver,
    /// The run-time compiler, which every plan needs.
    Nvrtc,
    /// Needed only by the cuSPARSE strategies.
    Cusparse,
}

/// The version of a [`Library`]. For the driver, it is the newest CUDA that it supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The 13 of 13.0.
    pub major: u32,
    /// The 0 of 13.0.
    pub minor: u32,
}

impl Library {
    /// Every library.
    pub const ALL: &[Self] = &[Self::Driver, Self::Nvrtc, Self::Cusparse];

    /// Loads the library and gives its version, or an error that says how to get it.
    pub fn find(self) -> Result<Version> {
        static FOUND: [OnceLock<Result<Version>>; 3] = [const { OnceLock::new() }; 3];
        let missing = |cause| Error::MissingLibrary {
            library: self.name(),
            reason: format!("{cause}; {}", self.remedy()),
        };
        FOUND[self as usize].get_or_init(|| self.load().map_err(missing)).clone()
    }

    /// Looks up a function that cudarc's bindings may name wrongly for the library at hand.
    ///
    /// # Safety
    /// `F` must be the function's type.
    pub(crate) unsafe fn function<F: Copy>(self, name: &str) -> Option<F> {
        self.find().ok()?;
        let library = self.file_names().iter().find_map(open)?;
        // SAFETY: the caller's promise, and the library is never unloaded.
        unsafe { library.get::<F>(name) }.ok().map(|function| *function)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Driver => "the CUDA driver",
            Self::Nvrtc => "NVRTC",
            Self::Cusparse => "cuSPARSE",
        }
    }

    fn remedy(self) -> String {
        let package = match self {
            Self::Driver => return format!("install an NVIDIA driver for CUDA {OLDEST_CUDA} or later"),
            Self::Nvrtc => "nvidia-cuda-nvrtc",
            Self::Cusparse => "nvidia-cusparse",
        };
        format!(
            "install the CUDA toolkit, or run `pip install {package}` in an active virtual environment \
             ({package}-cu12 for CUDA 12), or set {FOLDERS_VARIABLE} to the folder that holds it"
        )
    }

    fn load(self) -> Result<Version, String> {
        let names = self.file_names();
        let library = names
            .iter()
            .find_map(open)
            .or_else(|| self.open_from_folders(&names))
            .ok_or_else(|| format!("found none of {}", names.join(", ")))?;
        let version = self.version_of(library).ok_or("the file that was found is a stub, or is damaged")?;
        if version.major < OLDEST_CUDA {
            return Err(format!("version {version} is too old"));
        }
        Ok(version)
    }

    /// Names that cudarc tries too, in its order, so that both find the same file.
    fn file_names(self) -> Vec<String> {
        let stem = match self {
            Self::Driver if cfg!(windows) => return vec!["nvcuda.dll".to_owned()],
            Self::Driver => return vec!["libcuda.so".to_owned(), "libcuda.so.1".to_owned()],
            Self::Nvrtc => "nvrtc",
            Self::Cusparse => "cusparse",
        };
        let major = CUDA_VERSION / 1000;
        let mut names = if cfg!(windows) {
            vec![
                format!("{stem}64_{major}.dll"),
                format!("{stem}64_12.dll"),
                format!("{stem}64_{major}0_0.dll"),
            ]
        } else {
            vec![format!("lib{stem}.so"), format!("lib{stem}.so.{major}"), format!("lib{stem}.so.12")]
        };
        names.dedup();
        names
    }

    /// Loads the library by its path. The system's loader then answers cudarc's request by name with it.
    fn open_from_folders(self, names: &[String]) -> Option<&'static libloading::Library> {
        let companion = match self {
            Self::Driver => return None,
            Self::Nvrtc => "nvrtc-builtins",
            Self::Cusparse => "nvJitLink",
        };
        let folders = search_folders();
        let folder = folders.iter().find(|folder| names.iter().any(|name| folder.join(name).is_file()))?;
        // The loader would not look in these folders for what the library itself loads.
        for file in std::iter::once(folder).chain(&folders).flat_map(|folder| entries(folder)) {
            let name = file.file_name().map(OsStr::to_string_lossy).unwrap_or_default();
            if name.contains(companion) && !name.contains(".alt.") {
                open(&file);
            }
        }
        names.iter().find_map(|name| open(folder.join(name)))?;
        names.iter().find_map(open)
    }

    fn version_of(self, library: &libloading::Library) -> Option<Version> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: these are the documented signatures of the three functions, which only write the integers.
        let code = unsafe {
            match self {
                Self::Driver => {
                    let code = library
                        .get::<unsafe extern "C" fn(*mut c_int) -> c_int>("cuDriverGetVersion")
                        .ok()?(&mut major);
                    (major, minor) = (major / 1000, major % 1000 / 10);
                    code
                }
                Self::Nvrtc => {
                    let version =
                        library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion");
                    version.ok()?(&mut major, &mut minor)
                }
                Self::Cusparse => {
                    let property = library
                        .get::<unsafe extern "C" fn(c_int, *mut c_int) -> c_int>("cusparseGetProperty");
                    let property = property.ok()?;
                    property(0, &mut major) | property(1, &mut minor)
                }
            }
        };
        (code == 0).then_some(Version { major: major as u32, minor: minor as u32 })
    }
}

/// Why the driver would not load what NVRTC compiled. A driver runs nothing from a later major version of CUDA,
/// and pip's plain package is the latest.
pub(super) fn explain_load_failure(error: Error, driver: Version, nvrtc: Version) -> Error {
    if nvrtc.major <= driver.major {
        return error;
    }
    let major = driver.major;
    Error::MissingLibrary {
        library: Library::Nvrtc.name(),
        reason: format!(
            "version {nvrtc} is too new for a driver of CUDA {driver} ({error}); update the driver, or replace it \
             with NVRTC {major}, such as pip's nvidia-cuda-nvrtc-cu{major}"
        ),
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().trim_start_matches("the "))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Loads a library for the life of the process.
fn open(name: impl AsRef<OsStr>) -> Option<&'static libloading::Library> {
    // SAFETY: loading runs the library's initialisers. These are NVIDIA's, from places that the user controls.
    let library = unsafe { libloading::Library::new(name.as_ref()) }.ok()?;
    Some(Box::leak(Box::new(library)))
}

/// Where toolkits, conda and pip put their libraries.
fn search_folders() -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = env::var_os(FOLDERS_VARIABLE).iter().flat_map(env::split_paths).collect();
    let roots = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    for root in roots.map(PathBuf::from).chain([PathBuf::from("/usr/local/cuda")]) {
        folders.extend(["lib", "lib64", "bin", "Library/bin"].map(|folder| root.join(folder)));
        let pythons = entries(&root.join("lib")).into_iter().chain([root.join("Lib")]);
        let wheels = pythons.flat_map(|python| entries(&python.join("site-packages/nvidia")));
        folders
            .extend(wheels.flat_map(|wheel| ["lib", "bin", "bin/x86_64"].map(|folder| wheel.join(folder))));
    }
    // An empty or relative entry would load code from wherever the program happens to run.
    folders.retain(|folder| folder.is_absolute());
    folders
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_does_not_load_is_blamed_on_a_later_major_version_alone() {
        let error =
            Error::Cuda { library: "the CUDA driver", code: 200, message: "invalid image".to_owned() };
        let explained = |major, minor| {
            explain_load_failure(error.clone(), Version { major: 12, minor: 4 }, Version { major, minor })
        };
        assert_eq!(explained(12, 9), error);
        assert!(explained(13, 0).to_string().ends_with("nvidia-cuda-nvrtc-cu12"));
    }
}
