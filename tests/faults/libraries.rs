//! NVIDIA's libraries: missing, stubs, too old, or somewhere the loader does not look.

use tribatch::cuda::Library;
use tribatch::{Cpu, Device, ElementType, Error, Gpu, Reorder, Strategy};

use crate::child::{Child, split};
use crate::fixture::{assert_missing, assert_solves, problem};

fn driver(version: u32, version_code: u32, init_code: u32) -> String {
    format!(
        r#"int cuDriverGetVersion(int* version) {{ *version = {version}; return {version_code}; }}
        int cuInit(unsigned flags) {{ return {init_code}; }}
        int cuGetErrorString(int code, const char** text) {{ *text = "as the driver puts it"; return 0; }}"#
    )
}

fn with_driver(child: &mut Child, source: &str) {
    child.without("cuda").with_stub("libcuda.so.1", source).passes();
}

fn assert_no_driver(cause: &str) {
    assert_missing(Gpu::new(0), Library::Driver, &[cause, "install an NVIDIA driver"]);
    assert_missing(Gpu::count(), Library::Driver, &[cause]);
    assert_solves(&Cpu::new());
}

#[test]
fn no_driver_is_an_error_and_the_cpu_still_works() {
    split(|child| child.without("cuda").passes(), || assert_no_driver("libcuda.so.1"));
}

#[test]
fn the_toolkits_stub_driver_is_named() {
    const STUB_LIBRARY: u32 = 34;
    split(|child| with_driver(child, &driver(0, STUB_LIBRARY, STUB_LIBRARY)), || assert_no_driver("stub"));
}

#[test]
fn a_driver_without_functions_is_named() {
    split(|child| with_driver(child, "int nothing;"), || assert_no_driver("damaged"));
}

#[test]
fn an_old_driver_is_named_with_its_version() {
    split(|child| with_driver(child, &driver(11_040, 0, 0)), || assert_no_driver("11.4 is too old"));
}

#[test]
fn a_driver_that_sees_no_gpu_counts_none() {
    const NO_DEVICE: u32 = 100;
    split(
        |child| with_driver(child, &driver(12_040, 0, NO_DEVICE)),
        || {
            assert_eq!(Gpu::count(), Ok(0));
            assert!(matches!(Gpu::new(0), Err(Error::NoDevice { ordinal: 0, .. })));
        },
    );
}

#[test]
fn a_driver_that_cannot_start_gives_its_own_reason() {
    const DRIVER_MISMATCH: u32 = 803;
    split(
        |child| with_driver(child, &driver(12_040, 0, DRIVER_MISMATCH)),
        || {
            let error = Gpu::new(0).unwrap_err();
            assert!(matches!(error, Error::Cuda { code: DRIVER_MISMATCH, .. }), "{error}");
            assert!(error.to_string().contains("as the driver puts it"), "{error}");
        },
    );
}

#[test]
fn a_missing_library_says_how_to_get_it() {
    split(
        |child| child.without("nvrtc").without("cusparse").passes(),
        || {
            for (library, package) in
                [(Library::Nvrtc, "nvidia-cuda-nvrtc"), (Library::Cusparse, "nvidia-cusparse")]
            {
                assert_missing(library.find(), library, &["pip install", package, "TRIBATCH_CUDA_LIBS"]);
            }
        },
    );
}

/// Puts an NVRTC in `folder`, and sets `variable` to `root`. Like the real one, it loads its built-ins by name.
fn with_nvrtc(child: &mut Child, variable: &str, root: &str, folder: &str) {
    const NVRTC: &str = r#"
        #include <dlfcn.h>
        int nvrtcVersion(int* major, int* minor) {
            *major = 12, *minor = 77;
            return dlopen("libnvrtc-builtins.so.12.77", RTLD_NOW) == 0;
        }"#;
    let path = child.folder().join(root);
    child.without("nvrtc").env("TRIBATCH_CUDA_LIBS", "").env("VIRTUAL_ENV", "").env(variable, path);
    child.with_stub(&format!("{root}/{folder}/libnvrtc.so.12"), NVRTC);
    child.with_stub(&format!("{root}/{folder}/libnvrtc-builtins.so.12.77"), "int nothing;").passes();
}

fn assert_cudarc_gets_the_nvrtc_that_was_found() {
    assert_eq!(Library::Nvrtc.find().unwrap().to_string(), "12.77");
    let (mut major, mut minor) = (0, 0);
    // SAFETY: it writes two integers.
    unsafe { tribatch::cudarc::nvrtc::sys::nvrtcVersion(&mut major, &mut minor) };
    assert_eq!((major, minor), (12, 77));
}

#[test]
#[allow(clippy::redundant_closure, reason = "the closure names the test")]
fn nvrtc_is_found_where_pip_conda_or_the_user_put_it() {
    split(
        |child| {
            with_nvrtc(child, "CONDA_PREFIX", "conda", "lib");
            child.env("CONDA_PREFIX", "");
            with_nvrtc(child, "VIRTUAL_ENV", "cu12", "lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib");
            with_nvrtc(child, "VIRTUAL_ENV", "cu13", "lib/python3.13/site-packages/nvidia/cu13/lib");
            with_nvrtc(child, "TRIBATCH_CUDA_LIBS", "own", ".");
        },
        || assert_cudarc_gets_the_nvrtc_that_was_found(),
    );
}

#[test]
#[ignore = "needs a GPU"]
fn without_nvrtc_planning_fails_and_arrays_still_work() {
    split(
        |child| child.without("nvrtc").passes(),
        || {
            let gpu = Gpu::new(0).unwrap();
            let array = gpu.upload(&[1.0f32, 2.0]).unwrap();
            for &strategy in Strategy::ALL {
                assert_missing(gpu.plan(&problem().with_strategy(strategy)), Library::Nvrtc, &[]);
            }
            let reorder = Reorder::interleave(8, 8, ElementType::I16, ElementType::F32);
            assert_missing(gpu.plan_reorder(&reorder), Library::Nvrtc, &[]);
            assert_eq!(gpu.download(&array).unwrap(), [1.0, 2.0]);
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn without_cusparse_the_native_strategy_still_works() {
    split(
        |child| child.without("cusparse").passes(),
        || {
            let gpu = Gpu::new(0).unwrap();
            for &strategy in Strategy::ALL.iter().filter(|&&strategy| strategy != Strategy::NATIVE) {
                assert_missing(gpu.plan(&problem().with_strategy(strategy)), Library::Cusparse, &[]);
            }
            assert_solves(&gpu);
        },
    );
}
