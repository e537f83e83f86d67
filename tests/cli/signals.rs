//! What `convert` does to signals: complex numbers, mixing, given means and decimation.

use std::fs;

use tribatch::num_complex::Complex64;

use crate::array::Array;
use crate::convert::{CONVERT, converted, folder_with};
use crate::folder::Folder;

fn complex(shape: &[usize], parts: &[[f64; 2]]) -> Array {
    let values = parts.iter().map(|&[re, im]| Complex64::new(re, im)).collect();
    Array { values, ..Array::from_fn(shape, |_| 0.0) }.typed("<c8")
}

fn save(folder: &Folder, name: &str, array: &Array) {
    fs::write(folder.path(name), array.to_bytes()).unwrap();
}

fn assert_filters_and_decimates(device: &str) {
    let folder =
        folder_with(&Array::from_fn(&[5, 2], |index| (index[0] + 1 + 5 * index[1]) as f64).typed("<i2"));
    let gives = |options: &str, dtype, expected: Array| {
        let options = format!("--along 0 --axes 1,0 --device {device} {options}");
        converted(&folder, &options, dtype).assert_close(&expected, 1e-12);
    };
    gives("--decimate 3", "f8", Array::new(&[2, 2], &[1.0, 4.0, 6.0, 9.0]));
    save(&folder, "taps.npy", &Array::new(&[3], &[1.0, 10.0, 100.0]));
    save(&folder, "means.npy", &Array::new(&[1, 2], &[0.0, 5.0]));
    let filter = "--fir taps.npy --means means.npy --decimate 2 --to f32";
    gives(filter, "f4", Array::new(&[2, 3], &[12.0, 234.0, 450.0].repeat(2)));
    gives(&format!("{filter} --causal"), "f4", Array::new(&[2, 3], &[1.0, 123.0, 345.0].repeat(2)));
    save(&folder, "taps.npy", &Array::new(&[7], &[1.0, 0.0, 0.0, 0.0, 10.0, 100.0, 1e3]));
    gives("--fir taps.npy --causal --decimate 4", "f8", Array::new(&[2, 2], &[1.0, 15.0, 6.0, 70.0]));
    gives(
        "--mix-down 0.25 --decimate 3",
        "c16",
        complex(&[2, 2], &[[1.0, 0.0], [0.0, 4.0], [6.0, 0.0], [0.0, 9.0]]),
    );
    save(&folder, "taps.npy", &complex(&[2], &[[1.0, 0.0], [0.0, 1.0]]));
    gives(
        "--fir taps.npy --decimate 4 --to c32",
        "c8",
        complex(&[2, 2], &[[1.0, 0.0], [5.0, 4.0], [6.0, 0.0], [10.0, 9.0]]),
    );
}

#[test]
fn signals_are_mixed_filtered_and_decimated() {
    assert_filters_and_decimates("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_mixes_filters_and_decimates() {
    assert_filters_and_decimates("cuda");
}

#[test]
fn complex_samples_and_pairs_are_preprocessed_alike() {
    let parts = [[1.0, 10.0], [3.0, 20.0], [5.0, 0.0], [9.0, 2.0]];
    let expected = complex(&[2, 2], &[[-2.0, -10.0], [2.0, 10.0], [-4.0, -2.0], [4.0, 2.0]]);
    let pairs = Array::new(&[2, 2, 2], parts.as_flattened());
    for (input, options, dtype) in [
        (Array { fortran_order: true, ..complex(&[2, 2], &parts) }, "", "c8"),
        (pairs.clone().typed("<i2"), "--iq --to c32", "c8"),
        (pairs.clone().typed("<f2"), "--iq", "c8"),
        (pairs.typed("<i8"), "--iq", "c16"),
    ] {
        let folder = folder_with(&input);
        save(&folder, "means.npy", &complex(&[2], &[[2.0, 15.0], [7.0, 1.0]]));
        for mean in ["--demean", "--means means.npy"] {
            converted(&folder, &format!("{options} {mean} --scale 2"), dtype).assert_close(&expected, 0.0);
        }
    }
}

#[test]
fn an_empty_signal_stays_empty() {
    let folder = folder_with(&Array::new(&[2, 0], &[]));
    save(&folder, "taps.npy", &Array::new(&[2], &[1.0, 1.0]));
    assert_eq!(converted(&folder, "--fir taps.npy --causal --decimate 2", "f8").shape, [2, 0]);
}

#[test]
fn steps_that_do_not_fit_the_signal_are_refused() {
    let input = Array::from_fn(&[2, 3], |_| 1.0);
    let folder = folder_with(&input);
    save(&folder, "three.npy", &Array::new(&[3], &[1.0; 3]));
    save(&folder, "across.npy", &Array::new(&[1, 2], &[1.0; 2]));
    save(&folder, "nan.npy", &Array::new(&[2], &[1.0, f64::NAN]));
    save(&folder, "complex.npy", &complex(&[2], &[[1.0; 2]; 2]));
    for (options, phrase) in [
        ("--decimate 0", "1..=4096"),
        ("--mix-down inf", "must be finite"),
        ("--mix-down 0.1 --to f32", "--to must be c32 or c64"),
        ("--fir complex.npy --to f64", "--to must be c32 or c64"),
        ("--causal", "--fir"),
        ("--iq", "a last axis of 2, not (2, 3)"),
        ("--means three.npy", "each of (2,) channels, not (3,)"),
        ("--means across.npy", "each of (2,) channels, not (1, 2)"),
        ("--means complex.npy", "a real mean"),
        ("--means nan.npy", "mean 1 is NaN"),
        ("--means nan.npy --demean", "cannot be used with"),
    ] {
        folder.refuses(&format!("{CONVERT} {options}"), &[phrase]);
    }
    folder.refuses("convert in.npy -o three.npy --means three.npy --along 0", &["it is the input three.npy"]);
    folder_with(&input.typed("<c8")).refuses(&format!("{CONVERT} --to f32"), &["in.npy", "it is complex64"]);
    folder_with(&Array { fortran_order: true, ..Array::from_fn(&[3, 2], |_| 1.0) })
        .refuses(&format!("{CONVERT} --iq"), &["in.npy", "C order"]);
}
