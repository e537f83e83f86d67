//! Choosing a device, and running on the GPU.

use tribatch::Strategy;

use crate::folder::{Folder, SOLVE, assert_says};
use crate::solve::{assert_failures_stay_apart, with_unmergeable_axes};
use crate::systems::{Form, Systems};

#[test]
fn info_speaks_of_every_library_and_device() {
    let phrases =
        [env!("CARGO_PKG_VERSION"), "\nCUDA driver ", "\nNVRTC ", "\ncuSPARSE ", "\ncpu ", "\ncuda"];
    assert_says(&Folder::new().exits(0, "info").stdout, &phrases);
}

#[test]
fn what_needs_a_gpu_never_falls_back() {
    let folder = Folder::with_systems(&Systems::plain().arrays);
    folder.refuses(&format!("{SOLVE} --device cuda:4096"), &["--device cuda:4096"]);
    folder
        .refuses(&format!("{SOLVE} --device cpu --strategy cusparse-strided"), &["cusparse-strided", "cpu"]);
}

#[test]
fn a_wrong_name_lists_the_right_ones() {
    let folder = Folder::with_systems(&Systems::plain().arrays);
    folder.refuses(&format!("{SOLVE} --device gpu"), &["auto, cpu, cuda"]);
    folder.refuses(&format!("{SOLVE} --strategy thomas"), &["native, cusparse-strided"]);
    folder.refuses(&format!("{SOLVE} --accuracy exact"), &["verified, pivoted"]);
}

#[test]
#[ignore = "needs a GPU"]
fn auto_takes_the_gpu_for_cusparse_alone() {
    let systems = Systems::plain();
    for &strategy in Strategy::ALL {
        let folder = Folder::with_systems(&systems.arrays);
        let printed = folder.exits(0, &format!("{SOLVE} --strategy {strategy}"));
        let device = if strategy == Strategy::NATIVE { " on cpu" } else { " on cuda:0" };
        assert_says(&printed.stdout, &[device, &format!(": {strategy}")]);
        folder.load("x.npy").assert_close(&systems.x, 1e-13);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_takes_mixed_types_and_orders() {
    let systems = Form { shape: &[5, 7, 3], axis: 1, transposed: true, ..Form::default() }.build();
    let systems = systems.typed(["|u1", ">f4", "<f2", "<i2"]).in_fortran_order([false, true, false, true]);
    systems.assert_solved("--device cuda");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_takes_more_axes_than_a_layout_holds() {
    with_unmergeable_axes().assert_solved("--device cuda:0");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_names_unsolved_systems() {
    assert_failures_stay_apart("--device cuda", &[3, 4, 5], [true; 4]);
}
