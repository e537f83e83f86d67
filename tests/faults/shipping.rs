//! Kernels that are compiled ahead, into a folder that ships with a program.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tribatch::cuda::Library;
use tribatch::{Accuracy, Device, ElementType, Error, Gpu, Reorder, Strategy, Tridiagonal, Tuner};

use crate::child::{Child, split};
use crate::fixture::{BATCH, LEN, N, assert_missing, assert_solves, problem};

const ROLE: &str = "SHIPPING_ROLE";
const FOLDER: &str = "SHIPPING_FOLDER";

fn run_program(gpu: &Gpu) {
    assert_solves(gpu);
    let mut plan = gpu.plan_reorder(&Reorder::interleave(2, 2, ElementType::I16, ElementType::F32)).unwrap();
    let mut output = gpu.zeros::<f32>(4).unwrap();
    plan.run(&gpu.upload(&[1i16, 2, 3, 4]).unwrap(), &mut output).unwrap();
    assert_eq!(gpu.download(&output).unwrap(), [1.0, 3.0, 2.0, 4.0]);
}

/// Factors a batch in which this many matrices need pivoting.
fn factor(gpu: &Gpu, pivoted: usize) {
    let diag: Vec<_> = (0..LEN).map(|at| if at / N < pivoted { 0.0f32 } else { 4.0 }).collect();
    let [off, diag, mut x] = [&[1.0; LEN], &diag[..], &[1.0; LEN]].map(|values| gpu.upload(values).unwrap());
    let mut plan = gpu.plan(&problem().in_place()).unwrap();
    let mut factored = plan.factor(Tridiagonal::new(&off, &diag, &off)).unwrap();
    factored.solve_in_place(&mut x).unwrap();
    assert_eq!((factored.factored_matrices(), factored.failures()), (pivoted, Ok(0)));
}

/// Runs the child that builds the folder, and leaves the next with an empty cache.
fn build(child: &mut Child) -> PathBuf {
    let folder = child.folder().join("shipped/kernels");
    child.env(FOLDER, &folder).env(ROLE, "build").passes();
    fs::remove_dir_all(child.folder().join("cache")).unwrap();
    child.env(ROLE, "run");
    folder
}

/// Gives the folder to the child that is to run from it. The other one fills it.
fn shipped(gpu: &Gpu, prepare: impl FnOnce(&Path)) -> Option<PathBuf> {
    let folder = PathBuf::from(env::var_os(FOLDER).unwrap());
    if env::var(ROLE).unwrap() == "run" {
        gpu.use_kernels_in(&folder).unwrap();
        return Some(folder);
    }
    prepare(&folder);
    let count = gpu.save_kernels(&folder).unwrap();
    assert_eq!(count, folder.read_dir().unwrap().count());
    None
}

#[test]
#[ignore = "needs a GPU"]
fn a_program_runs_from_its_folder_and_its_tuning_with_no_compiler_and_no_cache() {
    split(
        |child| {
            let folder = build(child);
            let mode = |file: fs::DirEntry| file.metadata().unwrap().permissions().mode();
            assert!(folder.read_dir().unwrap().flatten().map(mode).all(|mode| mode & 0o022 == 0));
            child.without("nvrtc").without("cusparse").passes();
            assert!(!child.folder().join("cache").exists());
        },
        || {
            let (gpu, problem) = (Gpu::new(0).unwrap(), problem().in_place());
            let shape: Strategy = "native/r5-s8-b1".parse().unwrap();
            let tuner = |folder: &Path| Tuner::at(folder.with_file_name("tuning.json")).among([shape]);
            let prepare = |folder: &Path| {
                run_program(&gpu);
                factor(&gpu, 0);
                tuner(folder).plan(&gpu, &problem).unwrap();
            };
            let Some(folder) = shipped(&gpu, prepare) else { return };
            assert!(Library::Nvrtc.find().is_err());
            run_program(&gpu.on_new_stream().unwrap());
            [1, BATCH].into_iter().for_each(|pivoted| factor(&gpu, pivoted));
            assert_eq!(tuner(&folder).plan_stored(&gpu, &problem).unwrap().unwrap().strategy(), shape);
            let unforeseen = gpu.plan(&problem.with_accuracy(Accuracy::Pivoted));
            assert_missing(unforeseen, Library::Nvrtc, &[folder.to_str().unwrap(), "has no sound"]);
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_damaged_kernel_alone_is_compiled_again_and_the_folder_is_left_as_it_was() {
    split(
        |child| {
            let mut files = build(child).read_dir().unwrap().map(|file| file.unwrap().path());
            let victim =
                files.find(|path| path.file_name().unwrap().to_string_lossy().starts_with("repair")).unwrap();
            let cut = fs::read(&victim).unwrap()[..1000].to_vec();
            fs::write(&victim, &cut).unwrap();
            child.passes();
            assert_eq!(child.folder().join("cache/kernels").read_dir().unwrap().count(), 1);
            assert_eq!(fs::read(&victim).unwrap(), cut);
        },
        || {
            let gpu = Gpu::new(0).unwrap();
            shipped(&gpu, |_| assert_solves(&gpu));
            assert_solves(&gpu);
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_path_that_is_no_folder_is_an_error_that_names_it() {
    let (gpu, file) = (Gpu::new(0).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let missing = file.path().with_extension("missing");
    for (refusal, named) in [
        (gpu.use_kernels_in(&missing), &*missing),
        (gpu.use_kernels_in(file.path()), file.path()),
        (gpu.save_kernels(file.path()).map(drop), file.path()),
    ] {
        assert!(matches!(&refusal, Err(Error::KernelFolder { path, .. }) if path == named), "{refusal:?}");
    }
}
