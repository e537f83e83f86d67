//! The names of NVIDIA's libraries, and the folders that installers put them in.

use std::env;
use std::path::{Path, PathBuf};

use super::names::{Library, OLDEST_CUDA};

/// Names folders to search for NVRTC and cuSPARSE, separated as in `PATH`.
pub(super) const FOLDERS_VARIABLE: &str = "TRIBATCH_CUDA_LIBS";

/// The library's names in every CUDA up to `newest_cuda`, newest first. The driver's are in cudarc's order, so that
/// both find the same file.
pub(super) fn file_names(library: Library, newest_cuda: u32, is_windows: bool) -> Vec<String> {
    let majors = (OLDEST_CUDA..=newest_cuda).rev();
    let stem = match (library, is_windows) {
        (Library::Driver, true) => return vec!["nvcuda.dll".to_owned()],
        (Library::Driver, false) => return vec!["libcuda.so".to_owned(), "libcuda.so.1".to_owned()],
        (Library::Nvrtc, true) => return majors.map(|major| format!("nvrtc64_{major}0_0.dll")).collect(),
        (Library::Cusparse, true) => return majors.map(|major| format!("cusparse64_{major}.dll")).collect(),
        (Library::Nvrtc, false) => "libnvrtc.so",
        (Library::Cusparse, false) => "libcusparse.so",
    };
    [stem.to_owned()].into_iter().chain(majors.map(|major| format!("{stem}.{major}"))).collect()
}

/// The folders that the user chose.
pub(super) fn chosen_folders() -> Vec<PathBuf> {
    absolute(env::var_os(FOLDERS_VARIABLE).iter().flat_map(env::split_paths))
}

/// Where pip, conda and toolkits put their libraries.
pub(super) fn usual_folders() -> Vec<PathBuf> {
    let roots = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let roots = absolute(roots.map(PathBuf::from).chain([PathBuf::from("/usr/local/cuda")]));
    roots.iter().flat_map(|root| folders_under(root)).collect()
}

fn folders_under(root: &Path) -> Vec<PathBuf> {
    let own = ["lib", "lib64", "bin", "bin/x64", "Library/bin", "Library/bin/x64"];
    let pythons = entries(&root.join("lib")).into_iter().chain([root.join("Lib")]);
    let wheels = pythons.flat_map(|python| entries(&python.join("site-packages/nvidia")));
    let in_wheels = wheels.flat_map(|wheel| ["lib", "bin", "bin/x86_64"].map(|folder| wheel.join(folder)));
    own.map(|folder| root.join(folder)).into_iter().chain(in_wheels).collect()
}

/// An empty or relative entry would load code from wherever the program happens to run.
fn absolute(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    folders.filter(|folder| folder.is_absolute()).collect()
}

/// The files that have one of the names, folder by folder.
pub(super) fn files_in(folders: &[PathBuf], names: &[String]) -> Vec<PathBuf> {
    let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// The files in a folder that the library itself loads by name.
pub(super) fn companions(library: Library, folder: &Path) -> Vec<PathBuf> {
    let stem = match library {
        Library::Driver => return Vec::new(),
        Library::Nvrtc => "nvrtc-builtins",
        Library::Cusparse => "nvJitLink",
    };
    let mut files = entries(folder);
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.contains(stem) && !name.contains(".alt.")
    });
    files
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
    fn what_installers_leave_on_windows_is_found() {
        for (library, file) in [
            (Library::Nvrtc, "bin/nvrtc64_120_0.dll"),
            (Library::Nvrtc, "bin/x64/nvrtc64_130_0.dll"),
            (Library::Nvrtc, "Library/bin/nvrtc64_120_0.dll"),
            (Library::Nvrtc, "Library/bin/x64/nvrtc64_130_0.dll"),
            (Library::Nvrtc, "Lib/site-packages/nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll"),
            (Library::Nvrtc, "Lib/site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll"),
            (Library::Cusparse, "bin/x64/cusparse64_12.dll"),
        ] {
            let root = tempfile::tempdir().unwrap();
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            assert_eq!(files_in(&folders_under(root.path()), &file_names(library, 13, true)), [path]);
        }
    }
}
