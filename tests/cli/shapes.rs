//! Shapes from other libraries: solved as they were meant, or refused.

use zip::CompressionMethod::Stored;

use crate::array::Array;
use crate::folder::{Folder, SOLVE, assert_says, members};
use crate::systems::{Form, Systems};

fn built(shape: &[usize], axis: usize, diagonal_shape: &[usize]) -> Systems {
    Form { shape, axis, diagonal_shapes: Some([diagonal_shape; 3]), ..Form::default() }.build()
}

#[test]
fn column_vectors_need_an_axis() {
    for diagonal_shape in [&[5, 1][..], &[5], &[]] {
        let systems = built(&[5, 1], 0, diagonal_shape);
        Folder::with_systems(&systems.arrays).refuses(SOLVE, &["`b`", "(5, 1)", "--axis"]);
        systems.assert_solved("");
    }
    built(&[5, 1], 1, &[5, 1]).assert_solved("");
    Folder::with_systems(&built(&[1, 1], 1, &[1, 1]).arrays).exits(0, SOLVE);
}

#[test]
fn as_many_right_hand_sides_as_rows_are_not_guessed_at() {
    for batch in [1, 3] {
        let folder = Folder::with_systems(&built(&[batch, 3, 3], 2, &[batch, 3]).arrays);
        let [meant, numpys] = [format!("({batch}, 3, 1)"), format!("(1, {batch}, 3)")];
        folder.refuses(&format!("{SOLVE} --axis -2"), &["`dl`", "two ways", &meant, &numpys]);
        folder.refuses(SOLVE, &["--axis"]);
        folder.exits(0, &format!("{SOLVE} --axis -1"));
        built(&[batch, 3, 3], 1, &[batch, 3, 1]).assert_solved("");
    }
    Folder::with_systems(&built(&[3, 3], 0, &[3]).arrays).refuses(SOLVE, &["(3, 3)", "--axis"]);
    let ones = |shape: &[usize]| Array::from_fn(shape, |_| 1.0);
    Folder::with_systems(&[&[2, 3][..], &[2, 3], &[2, 3], &[2, 3, 5]].map(ones))
        .refuses(&format!("{SOLVE} --axis 1"), &["does not fit", "reshape it to (2, 3, 1)"]);
}

#[test]
fn shapes_with_one_reading_need_no_axis() {
    for (shape, diagonal_shape) in
        [(&[3, 3][..], &[3, 3][..]), (&[3, 3], &[]), (&[4, 3], &[3]), (&[2, 3, 3], &[3, 3])]
    {
        let systems = built(shape, shape.len() - 1, diagonal_shape);
        let folder = Folder::with_systems(&systems.arrays);
        folder.exits(0, SOLVE);
        folder.load("x.npy").assert_close(&systems.x, 1e-13);
    }
}

/// SciPy's storage of diagonals that have one axis for the batch, or none. Its unused corners are NaN.
fn banded(systems: &Systems, batch: &[usize], n: usize) -> Array {
    let [dl, d, du, _] = &systems.arrays;
    Array::from_fn(&[batch, &[3, n]].concat(), |index| {
        let (first, column) = (index[..batch.len()].iter().sum::<usize>() * n, index[batch.len() + 1]);
        match index[batch.len()] {
            0 if column > 0 => du.values[first + column - 1],
            1 => d.values[first + column],
            2 if column + 1 < n => dl.values[first + column + 1],
            _ => f64::NAN.into(),
        }
    })
}

fn with_banded(ab: &Array, b: &Array) -> Folder {
    Folder::with_members(&[("ab", ab.to_bytes()), ("b", b.to_bytes())], Stored)
}

fn assert_solves_banded(device: &str) {
    for (systems, batch, n, options) in [
        (built(&[7], 0, &[7]), &[][..], 7, ""),
        (built(&[7, 2], 0, &[7]), &[], 7, ""),
        (built(&[3, 3], 0, &[3]), &[], 3, ""),
        (built(&[2, 1], 0, &[2]), &[], 2, ""),
        (built(&[1], 0, &[1]), &[], 1, ""),
        (built(&[0], 0, &[0]), &[], 0, ""),
        (built(&[0, 4, 2], 1, &[0, 4, 1]), &[0], 4, ""),
        (built(&[4, 4, 4], 1, &[4, 4, 1]), &[4], 4, ""),
        (built(&[5, 7], 1, &[5, 7]), &[5], 7, "--axis -1"),
        (Form { shape: &[6], transposed: true, ..Form::default() }.build(), &[], 6, "--transpose"),
    ] {
        for fortran_order in [false, true] {
            let folder =
                with_banded(&Array { fortran_order, ..banded(&systems, batch, n) }, &systems.arrays[3]);
            folder.exits(0, &format!("{SOLVE} --device {device} {options}"));
            folder.load("x.npy").assert_close(&systems.x, 1e-13);
        }
    }
}

#[test]
fn scipys_ab_is_taken_as_it_is() {
    assert_solves_banded("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_takes_scipys_ab() {
    assert_solves_banded("cuda");
}

#[test]
fn an_ab_that_does_not_fit_is_refused() {
    let ones = |shape: &[usize]| Array::from_fn(shape, |_| 1.0);
    for (ab, b, options, cause) in [
        (&[5, 7][..], &[7][..], "", "(3, n)"),
        (&[7, 3], &[7], "", "(3, n)"),
        (&[3], &[3], "", "(3, n)"),
        (&[3, 1], &[7], "", "does not fit"),
        (&[3, 7], &[2, 7], "", "--axis"),
        (&[7, 3, 7], &[7, 7], "", "--axis"),
        (&[3, 7], &[7], "--periodic", "no corners"),
    ] {
        with_banded(&ones(ab), &ones(b)).refuses(&format!("{SOLVE} {options}"), &["`ab`", cause]);
    }
}

#[test]
fn three_diagonals_are_preferred_to_an_ab_beside_them() {
    let systems = Systems::plain();
    let mut members = members(&systems.arrays);
    members.push(("ab", Array::from_fn(&[3, 5], |_| 1.0).to_bytes()));
    let folder = Folder::with_members(&members, Stored);
    assert_says(&folder.exits(0, SOLVE).stderr, &["not from `ab`"]);
    folder.load("x.npy").assert_close(&systems.x, 1e-13);
}
