//! Finds NVIDIA's libraries. cudarc would panic on one that is missing, and takes the first file of a name, even
//! one that the driver cannot work with. So NVRTC and cuSPARSE are called through the file that is chosen here.

mod names;
mod search;

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Error, Result};
pub(super) use names::OLDEST_CUDA;
pub use names::{Library, Version};
use search::FOLDERS_VARIABLE;

/// Names are tried up to this version or the driver's, whichever is later.
const NEWEST_KNOWN_CUDA: u32 = 13;
/// cuSPARSE has version numbers of its own.
const CUSPARSE_OF_CUDA_13: Version = Version { major: 12, minor: 6 };

/// Calls a function of a [`Library`], and returns early if there is none. The arguments and the result must have
/// the C function's types, except that a device address may stand for a pointer.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*) -> $result:ty) => {
        call!($library, [stringify!($name)]($($argument),*) -> $result)
    };
    ($library:expr, [$name:expr]($($argument:expr),*) -> $result:ty) => {
        $library.function::<unsafe extern "C" fn($(call!(@type $argument)),*) -> $result>($name)?($($argument),*)
    };
    (@type $argument:expr) => { _ };
}
pub(crate) use call;

struct Loaded {
    file: libloading::Library,
    version: Version,
}

/// Why a file will not do.
enum Flaw {
    Unloadable(libloading::Error),
    Unfit(String),
}

impl Library {
    /// Every library.
    pub const ALL: &[Self] = &[Self::Driver, Self::Nvrtc, Self::Cusparse];

    /// Loads the library and gives its version, or an error that says how to get it.
    ///
    /// NVRTC and cuSPARSE are looked for in the folders of `TRIBATCH_CUDA_LIBS`, then on the loader's path, and then
    /// where pip, conda and the toolkit put them. A copy that is too old, or too new for the driver, is passed over.
    pub fn find(self) -> Result<Version> {
        self.loaded().map(|loaded| loaded.version)
    }

    /// Looks up a function.
    ///
    /// # Safety
    /// `F` must be the function's type.
    pub(crate) unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise, and the library is never unloaded.
        let function = unsafe { self.loaded()?.file.get::<F>(name) };
        function.map(|function| *function).map_err(|_| self.missing(&format!("it has no {name}")))
    }

    fn loaded(self) -> Result<&'static Loaded> {
        static FOUND: [OnceLock<Result<Loaded, String>>; 3] = [const { OnceLock::new() }; 3];
        FOUND[self as usize].get_or_init(|| self.load()).as_ref().map_err(|cause| self.missing(cause))
    }

    fn missing(self, cause: &str) -> Error {
        Error::MissingLibrary { library: self.name(), reason: format!("{cause}; {}", self.remedy()) }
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
        // pip's plain package is that of the latest CUDA.
        let package = match Self::Driver.find() {
            Ok(Version { major: OLDEST_CUDA, .. }) => format!("{package}-cu{OLDEST_CUDA}"),
            _ => package.to_owned(),
        };
        format!(
            "install the toolkit of the driver's CUDA version, or run `pip install {package}` in an active virtual \
             environment, or set {FOLDERS_VARIABLE} to the folder that holds it"
        )
    }

    fn load(self) -> Result<Loaded, String> {
        let (driver, chosen, usual) = match self {
            Self::Driver => (None, Vec::new(), Vec::new()),
            _ => (Self::Driver.find().ok(), search::chosen_folders(), search::usual_folders()),
        };
        let newest = driver.map_or(0, |driver| driver.major).max(NEWEST_KNOWN_CUDA);
        let names = search::file_names(self, newest, cfg!(windows));
        let (chosen_files, folders) = (search::files_in(&chosen, &names), [&chosen[..], &usual].concat());
        let on_loaders_path = names.iter().map(PathBuf::from);
        let mut flaws = Vec::new();
        for path in
            chosen_files.iter().cloned().chain(on_loaders_path).chain(search::files_in(&usual, &names))
        {
            let (flaw, is_final) = match self.open(&path, &folders, driver) {
                Ok(loaded) => {
                    flaws.iter().for_each(|flaw| log::info!("passing over {flaw}"));
                    return Ok(loaded);
                }
                Err(Flaw::Unloadable(_)) if path.is_relative() => continue,
                // Another copy would hide that the user's own is broken.
                Err(Flaw::Unloadable(error)) => {
                    let cause = std::error::Error::source(&error).unwrap_or(&error);
                    (format!("it cannot be loaded ({cause})"), chosen_files.contains(&path))
                }
                // cudarc would take this driver, whatever came next.
                Err(Flaw::Unfit(reason)) => (reason, self == Self::Driver),
            };
            flaws.push(format!("{}: {flaw}", path.display()));
            if is_final {
                break;
            }
        }
        Err(if flaws.is_empty() { format!("found none of {}", names.join(", ")) } else { flaws.join("; ") })
    }

    /// Loads a file, or a bare name from the loader's path. One that will not do is unloaded again.
    fn open(self, path: &Path, folders: &[PathBuf], driver: Option<Version>) -> Result<Loaded, Flaw> {
        // SAFETY: loading runs a library's initialisers. These are NVIDIA's, from places that the user controls.
        let load = |path: &Path| unsafe { libloading::Library::new(path.as_os_str()) };
        // The loader would not look in these folders for what the library itself loads.
        let own_folder = path.parent().filter(|_| path.is_absolute());
        let folders =
            own_folder.into_iter().flat_map(|own| [own].into_iter().chain(folders.iter().map(|f| &**f)));
        let companions = folders.flat_map(|folder| search::companions(self, folder));
        let companions: Vec<_> = companions.filter_map(|file| load(&file).ok()).collect();

        let file = load(path).map_err(Flaw::Unloadable)?;
        let version = self.version_of(&file).ok_or(Flaw::Unfit("it is a stub, or is damaged".to_owned()))?;
        self.check_version(version, driver).map_err(Flaw::Unfit)?;
        std::mem::forget(companions);
        Ok(Loaded { file, version })
    }

    /// A driver runs nothing from a later major version of CUDA.
    fn check_version(self, version: Version, driver: Option<Version>) -> Result<(), String> {
        let is_of_cuda_13 = self == Self::Cusparse && version >= CUSPARSE_OF_CUDA_13;
        let cuda = if is_of_cuda_13 { version.major.max(13) } else { version.major };
        match driver {
            _ if cuda < OLDEST_CUDA => Err(format!("version {version} is too old")),
            Some(driver) if cuda > driver.major => {
                Err(format!("version {version} is too new for a driver of CUDA {driver}"))
            }
            _ => Ok(()),
        }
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
