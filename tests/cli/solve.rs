//! What `solve` computes.

use zip::CompressionMethod;

use crate::array::Array;
use crate::folder::{Folder, SOLVE, assert_says, members};
use crate::systems::{Form, Systems};

#[test]
fn systems_run_along_any_axis_in_either_order() {
    for axis in 0..3 {
        for orders in [[false; 4], [true; 4], [true, false, false, true], [false, true, false, false]] {
            Form { shape: &[5, 7, 3], axis, ..Form::default() }
                .build()
                .in_fortran_order(orders)
                .assert_solved("");
        }
    }
}

#[test]
fn a_negative_axis_counts_from_the_end() {
    let systems = Form { shape: &[4, 6, 3], axis: 1, ..Form::default() }.build();
    let folder = Folder::with_systems(&systems.arrays);
    folder.exits(0, &format!("{SOLVE} --axis -2"));
    folder.load("x.npy").assert_close(&systems.x, 1e-13);
    for axis in ["3", "-4"] {
        folder.refuses(
            &format!("{SOLVE} --axis {axis}"),
            &["in.npz", "`b`", &format!("axis {axis}"), "(4, 6, 3)"],
        );
    }
}

#[test]
fn periodic_transposed_and_complex_forms_combine() {
    for n in [1, 2, 3, 11] {
        for bits in 0..8 {
            let [periodic, transposed, complex] = [1, 2, 4].map(|bit| bits & bit != 0);
            Form { shape: &[n, 3], periodic, transposed, complex, ..Form::default() }
                .build()
                .assert_solved("");
        }
    }
}

#[test]
fn diagonals_broadcast_and_one_axis_lies_along_the_systems() {
    let all: [[&[usize]; 3]; 3] =
        [[&[], &[4], &[1]], [&[4, 1, 4], &[1, 4, 4], &[4, 1]], [&[4], &[1, 4, 1], &[]]];
    for shapes in all {
        for axis in 0..3 {
            Form { shape: &[4; 3], axis, diagonal_shapes: Some(shapes), ..Form::default() }
                .build()
                .assert_solved("");
        }
    }
}

#[test]
fn off_diagonals_may_have_one_entry_fewer() {
    for n in [1, 2, 3, 8] {
        let all: [[&[usize]; 3]; 2] = [[&[n - 1, 4], &[n, 4], &[n - 1]], [&[], &[n], &[n - 1, 1]]];
        for (shapes, transposed) in all.into_iter().flat_map(|shapes| [(shapes, false), (shapes, true)]) {
            let form = Form { shape: &[n, 4], diagonal_shapes: Some(shapes), ..Form::default() };
            Form { short: true, transposed, ..form }.build().assert_solved("");
        }
    }
}

#[test]
fn shapes_that_do_not_fit_are_both_shown() {
    let with_shapes =
        |shapes: [&[usize]; 4]| Folder::with_systems(&shapes.map(|shape| Array::from_fn(shape, |_| 1.0)));
    with_shapes([&[7], &[5], &[5], &[2, 5]]).refuses(SOLVE, &["in.npz", "`dl`", "(7,)", "(2, 5)"]);
    with_shapes([&[5], &[4], &[5], &[2, 5]]).refuses(SOLVE, &["`d`", "(4,)", "(2, 5)"]);
    with_shapes([&[5], &[3, 5], &[5], &[2, 5]]).refuses(SOLVE, &["`d`", "(3, 5)", "(2, 5)"]);
    with_shapes([&[5], &[5], &[2, 5], &[5]]).refuses(SOLVE, &["`du`", "(2, 5)", "(5,)"]);
    with_shapes([&[4], &[5], &[5], &[5]]).refuses(SOLVE, &["`du`", "n - 1 each"]);
    with_shapes([&[4], &[5], &[4], &[5]]).refuses(&format!("{SOLVE} --periodic"), &["`dl`", "corner"]);
    with_shapes([&[]; 4]).refuses(SOLVE, &["`b`", "no axis -1"]);
}

const MANY_AXES: [usize; 11] = [2, 3, 1, 2, 2, 3, 2, 2, 2, 2, 2];

/// No two neighbouring batch axes can be merged, so one layout cannot hold them.
pub fn with_unmergeable_axes() -> Systems {
    let alternate = [2, 1, 1, 2, 1, 3, 2, 1, 2, 1, 2];
    let shapes = Some([&alternate[..], &MANY_AXES, &[]]);
    Form { shape: &MANY_AXES, axis: 5, diagonal_shapes: shapes, ..Form::default() }.build()
}

#[test]
fn there_may_be_more_axes_than_a_layout_holds() {
    for orders in [[false; 4], [true; 4], [false, true, false, false], [false, false, false, true]] {
        Form { shape: &MANY_AXES, axis: 5, ..Form::default() }
            .build()
            .in_fortran_order(orders)
            .assert_solved("");
        with_unmergeable_axes()
            .in_fortran_order(orders)
            .typed(["<f8", "<f8", "<f8", "<i2"])
            .assert_solved("");
    }
}

pub fn assert_failures_stay_apart(options: &str, shape: &[usize], orders: [bool; 4]) {
    let axis = shape.len() - 1;
    let mut systems = Form { shape, axis, ..Form::default() }.build().in_fortran_order(orders);
    let (n, batch) = (shape[axis], systems.x.values.len() / shape[axis]);
    let (singular, not_finite) = (1, batch - 2);
    systems.arrays[..3].iter_mut().for_each(|array| array.values[singular * n..][..n].fill(0.0.into()));
    systems.arrays[3].values[not_finite * n] = f64::INFINITY.into();

    let folder = Folder::with_systems(&systems.arrays);
    let printed = folder.exits(1, &format!("{SOLVE} --status s.npy {options}"));
    assert_says(&printed.stdout, &[&format!("{} solved", batch - 2), "2 unsolved"]);
    assert_says(&printed.stderr, &["warning: 1 singular", "0, 1)\n", "warning: 1 not finite"]);

    let mut codes = vec![0.0; batch];
    (codes[singular], codes[not_finite]) = (1.0, 2.0);
    let (mut x, statuses) = (folder.load("x.npy"), folder.load("s.npy"));
    statuses.assert_close(&Array::new(&shape[..axis], &codes), 0.0);
    assert_eq!(statuses.dtype, "|u1");
    for row in [singular, not_finite].into_iter().flat_map(|system| system * n..(system + 1) * n) {
        assert!(x.values[row].is_nan());
        x.values[row] = systems.x.values[row];
    }
    x.assert_close(&systems.x, 1e-13);
}

#[test]
fn unsolved_systems_are_named_and_the_rest_are_written() {
    for orders in [[false; 4], [true; 4], [false, true, false, false], [false, false, false, true]] {
        assert_failures_stay_apart("", &[3, 4, 5], orders);
        assert_failures_stay_apart("", &MANY_AXES, orders);
    }
}

#[test]
fn the_report_counts_repairs() {
    let arrays = [[0.0, 1.0, 1.0], [0.0, 0.0, 1.0], [1.0, 1.0, 0.0], [2.0, 4.0, 5.0]];
    let folder = Folder::with_systems(&arrays.map(|values| Array::new(&[3], &values)));
    let printed = folder.exits(0, &format!("{SOLVE} --status s.npy"));
    let phrases =
        ["1 system of 3 rows in float64 on cpu: native, verified", "1 solved (1 repaired", "0 unsolved"];
    assert_says(&printed.stdout, &phrases);
    assert_eq!(printed.stderr, "");
    folder.load("x.npy").assert_close(&Array::new(&[3], &[1.0, 2.0, 3.0]), 1e-14);
    folder.load("s.npy").assert_close(&Array::new(&[], &[0.0]), 0.0);
}

#[test]
fn empty_arrays_are_solved() {
    for shape in [[0, 4, 3], [4, 0, 3], [4, 3, 0]] {
        let systems = Form { shape: &shape, axis: 2, ..Form::default() }.build();
        let folder = Folder::with_systems(&systems.arrays);
        folder.exits(0, &format!("{SOLVE} --status s.npy"));
        assert_eq!(folder.load("x.npy").shape, shape);
        folder.load("s.npy").assert_close(&Array::from_fn(&shape[..2], |_| 0.0), 0.0);
    }
}

#[test]
fn unchecked_solves_claim_no_status() {
    let systems = Systems::plain();
    systems.assert_solved("--accuracy pivoted");
    systems.assert_solved("--accuracy unchecked");
    let folder = Folder::with_systems(&systems.arrays);
    folder.refuses(&format!("{SOLVE} --accuracy unchecked --status s.npy"), &["--status", "unchecked"]);
    assert!(!folder.exits(0, &format!("{SOLVE} --accuracy unchecked")).stdout.contains("solved"));
}

#[test]
fn the_sample_keeps_its_heat() {
    let sample = include_bytes!("../../examples/data/columns.npz");
    let folder = Folder::new();
    std::fs::write(folder.path("in.npz"), sample).unwrap();
    folder.exits(0, SOLVE);
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(sample)).unwrap();
    let mut bytes = Vec::new();
    std::io::copy(&mut archive.by_name("b.npy").unwrap(), &mut bytes).unwrap();
    let (before, after) = (Array::from_bytes(&bytes), folder.load("x.npy"));
    assert_eq!(after.shape, [48, 40]);
    for (before, after) in before.values.chunks(40).zip(after.values.chunks(40)) {
        let gain: f64 = before.iter().zip(after).map(|(before, after)| after.re - before.re).sum();
        assert!(gain.abs() < 1e-3 && after[0].re < before[0].re, "the surface cools, and {gain} is gained");
    }
}

/// Two systems of (-1, 2, -1) in columns, whose answers count 1 and 2 under shifts of 0 and -2.
fn with_shift(shift: Option<Array>) -> Folder {
    let [off, diag] = [-1.0, 2.0].map(|entry| Array::new(&[], &[entry]));
    let mut members = members(&[off.clone(), diag, off, Array::new(&[2, 2], &[0.0, -2.0, 3.0, -1.0])]);
    members.extend(shift.map(|shift| ("shift", shift.to_bytes())));
    Folder::with_members(&members, CompressionMethod::Stored)
}

#[test]
fn a_shift_is_added_to_the_diagonal_when_it_is_asked_for() {
    let (solve, shift) = (format!("{SOLVE} --axis 0"), Array::new(&[1, 2], &[0.0, -2.0]));
    for dtype in ["<f8", "|i1", "<c16"] {
        let folder = with_shift(Some(shift.clone().typed(dtype)));
        folder.exits(0, &format!("{solve} --shift"));
        folder.load("x.npy").assert_close(&Array::new(&[2, 2], &[1.0, 1.0, 2.0, 2.0]), 1e-14);
        folder.exits(0, &solve);
        folder.load("x.npy").assert_close(&Array::new(&[2, 2], &[1.0, -5.0 / 3.0, 2.0, -4.0 / 3.0]), 1e-14);
    }
}

#[test]
fn a_shift_that_is_missing_or_could_mean_two_things_is_refused() {
    let solve = format!("{SOLVE} --axis 0 --shift");
    with_shift(None).refuses(&solve, &["in.npz", "`shift`"]);
    with_shift(Some(Array::new(&[2], &[0.0, -2.0]))).refuses(&solve, &["`shift`", "(1, 2)", "(2, 1)"]);
    with_shift(Some(Array::new(&[1, 3], &[0.0; 3]))).refuses(&solve, &["`shift`", "(1, 3)", "does not fit"]);
}

/// Three columns of (-1, 4, -2), whose water lies amid NaN.
fn with_ranges(start: Array, stop: Array) -> Folder {
    let nan = f64::NAN;
    let b = Array::new(&[3, 3], &[0.0, nan, 7.0, 1.0, 4.0, 7.0, 10.0, 5.0, 7.0]).typed("<f4");
    let [dl, d, du] = [-1.0, 4.0, -2.0].map(|entry| Array::new(&[], &[entry]));
    let members = [("dl", dl), ("d", d), ("du", du), ("b", b), ("start", start), ("stop", stop)];
    Folder::with_members(&members.map(|(name, array)| (name, array.to_bytes())), CompressionMethod::Stored)
}

fn assert_keeps_b_outside_the_ranges(device: &str) {
    for (shape, dtype) in [(&[3][..], "<i8"), (&[1, 3], "|u1")] {
        let [start, stop] =
            [[0.0, 1.0, 2.0], [3.0, 2.0, 2.0]].map(|rows| Array::new(shape, &rows).typed(dtype));
        let folder = with_ranges(start, stop);
        folder.exits(0, &format!("{SOLVE} --axis 0 --ranges --errors e.npy --device {device}"));
        let mut x = folder.load("x.npy");
        assert!(std::mem::take(&mut x.values[1]).is_nan());
        x.assert_close(&Array::new(&[3, 3], &[1.0, 0.0, 7.0, 2.0, 1.0, 7.0, 3.0, 5.0, 7.0]), 1e-14);
        let bounds = [0, 1, 2].map(|system| folder.load("e.npy").at(&[system]).re);
        assert!(
            bounds[..2].iter().all(|bound| (1e-16..1e-14).contains(bound)) && bounds[2] == 0.0,
            "{bounds:?}"
        );
    }
}

#[test]
fn outside_the_ranges_x_is_b() {
    assert_keeps_b_outside_the_ranges("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn outside_the_ranges_x_is_b_on_a_gpu() {
    assert_keeps_b_outside_the_ranges("cuda");
}

#[test]
fn ranges_that_do_not_fit_are_refused() {
    let (solve, rows) = (format!("{SOLVE} --axis 0 --ranges"), |values: &[f64]| {
        Array::new(&[values.len()], values).typed("<i8")
    });
    for (start, phrases) in [
        (rows(&[0.0, -1.0, 0.0]), ["`start`", "-1 at (1,)"]),
        (rows(&[0.0, 0.0, 4.0]), ["`start`", "have 3 rows"]),
        (rows(&[0.0, 3.0, 0.0]), ["in.npz", "system 1 has the range 3..2"]),
        (rows(&[0.0; 2]), ["`start`", "has (3,)"]),
        (Array::new(&[3], &[0.0; 3]), ["`start`", "integers"]),
    ] {
        with_ranges(start, rows(&[2.0])).refuses(&solve, &phrases);
    }
    with_ranges(rows(&[0.0]), rows(&[2.0]))
        .refuses(&format!("{solve} --errors x.npy"), &["--errors and --output"]);
}
