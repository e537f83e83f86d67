//! Which of several copies of a library is used.

use std::{env, fs};

use tribatch::cuda::Library;
use tribatch::{Device, Gpu};

use crate::child::{Child, split};
use crate::fixture::{assert_missing, problem};

/// A child with a driver for CUDA 12.4, whose own folder is on the loader's path alone. The folders `first` and
/// `second` are the user's choice, and `venv` is an active environment.
fn with_folders(child: &mut Child) -> &mut Child {
    let [first, second, venv] = ["first", "second", "venv"].map(|name| child.folder().join(name));
    child.env("TRIBATCH_CUDA_LIBS", env::join_paths([first, second]).unwrap()).env("VIRTUAL_ENV", venv);
    child.with_mock_driver(12_040, 8).without("nvrtc").without("cusparse")
}

#[test]
fn the_first_nvrtc_that_suits_the_driver_compiles() {
    split(
        |child| {
            // Each step adds a copy that is looked at sooner.
            with_folders(child);
            for (path, major, minor, chosen) in [
                ("venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", 12, 1, "12.1"),
                ("venv/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13", 13, 0, "12.1"),
                ("libnvrtc.so.12", 12, 2, "12.2"),
                ("libnvrtc.so", 11, 5, "12.2"),
                ("second/libnvrtc.so.12", 12, 9, "12.9"),
                ("first/libnvrtc.so.13", 13, 1, "12.9"),
            ] {
                let _ = fs::remove_dir_all(child.folder().join("cache"));
                child.with_mock_nvrtc(path, major, minor).env("CHOSEN", chosen).passes();
            }
        },
        || {
            let chosen = env::var("CHOSEN").unwrap();
            assert_eq!(Library::Nvrtc.find().unwrap().to_string(), chosen);
            Gpu::new(0).unwrap().plan(&problem()).unwrap();
            let kernels =
                std::path::PathBuf::from(env::var_os("TRIBATCH_CACHE_DIR").unwrap()).join("kernels");
            let image = fs::read(kernels.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
            assert!(String::from_utf8_lossy(&image).contains(&format!("NVRTC {chosen} ")));
        },
    );
}

#[test]
fn every_nvrtc_that_will_not_do_is_named_with_its_flaw() {
    split(
        |child| {
            with_folders(child).with_mock_nvrtc("first/libnvrtc.so", 11, 5);
            child.with_mock_nvrtc("second/libnvrtc.so.13", 13, 0);
            fs::write(child.folder().join("second/libnvrtc.so.12"), "cut short").unwrap();
            child.passes();
        },
        || {
            let phrases = [
                "first/libnvrtc.so: version 11.5 is too old",
                "second/libnvrtc.so.13: version 13.0 is too new for a driver of CUDA 12.4",
                "second/libnvrtc.so.12: it cannot be loaded",
                "pip install nvidia-cuda-nvrtc-cu12",
            ];
            assert_missing(Gpu::new(0).unwrap().plan(&problem()), Library::Nvrtc, &phrases);
        },
    );
}

/// Its `cusparseCreate` fails, and the error's text is its version.
fn cusparse(minor: u32) -> String {
    format!(
        r#"int cusparseGetProperty(int which, int* value) {{ return *value = which ? {minor} : 12, 0; }}
        int cusparseCreate(void** handle) {{ return 1; }}
        const char* cusparseGetErrorString(int code) {{ return "this is 12.{minor}"; }}"#
    )
}

#[test]
fn the_first_cusparse_that_suits_the_driver_is_called() {
    split(
        |child| {
            with_folders(child).with_stub("libcusparse.so", &cusparse(1));
            child.with_stub("first/libcusparse.so.12", &cusparse(6));
            child.with_stub("second/libcusparse.so.12", &cusparse(3)).passes();
        },
        || {
            let error = tribatch::cuda::cusparse::StridedBatch::<f32>::new(&Gpu::new(0).unwrap(), 3, 1, 3);
            assert!(error.unwrap_err().to_string().contains("this is 12.3"));
        },
    );
}
