//! What `convert` computes.

use std::fs;

use crate::array::{Array, header_text, preamble};
use crate::folder::{Folder, assert_says};

pub const CONVERT: &str = "convert in.npy -o out.npy";

pub fn folder_with(input: &Array) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("in.npy"), input.to_bytes()).unwrap();
    folder
}

#[track_caller]
pub fn converted(folder: &Folder, options: &str, dtype: &str) -> Array {
    folder.exits(0, &format!("{CONVERT} {options}"));
    let output = folder.load("out.npy");
    assert_eq!((&output.dtype[1..], output.fortran_order), (dtype, false));
    output
}

fn numbered() -> Array {
    Array::from_fn(&[3, 4, 5], |index| (100 * index[0] + 10 * index[1] + index[2]) as f64 - 150.0)
        .typed(">i2")
}

fn assert_permutes(device: &str, fortran_order: bool, to: &str, dtype: &str) {
    let input = Array { fortran_order, ..numbered() };
    let expected = Array::from_fn(&[5, 3, 4], |index| input.at(&[index[1], index[2], index[0]]));
    let options = format!("--axes -1,0,1 {to} --device {device}");
    converted(&folder_with(&input), &options, dtype).assert_close(&expected, 0.0);
}

#[test]
fn axes_are_permuted_as_by_numpy_from_either_order() {
    for (to, dtype) in [("", "i2"), ("--to f16", "f2"), ("--to f32", "f4"), ("--to f64", "f8")] {
        assert_permutes("cpu", false, to, dtype);
        assert_permutes("auto", true, to, dtype);
    }
}

#[test]
fn without_options_only_the_order_in_the_file_changes() {
    let scalar = Array::new(&[], &[2.5]);
    let empty = Array::new(&[3, 0], &[]);
    for input in [Array { fortran_order: true, ..numbered().typed(">c8") }, scalar, empty] {
        converted(&folder_with(&input), "", &input.dtype[1..]).assert_close(&input, 0.0);
    }
}

/// A file of 2 x 2 integers.
fn with_integers(dtype: &str, values: [u64; 4]) -> Vec<u8> {
    let size = dtype[2..].parse().unwrap();
    let elements = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size));
    preamble(1, &header_text(dtype, false, &[2, 2])).into_iter().chain(elements).collect()
}

#[test]
fn wide_integers_are_moved_exactly() {
    // Two of these are signalling NaNs if taken for floating-point numbers.
    let [a, b, c, d] = [u64::MAX, 0x7ff0_0000_7f80_0001, (1 << 53) + 1, 7];
    for dtype in ["<i8", "<u8", "<u4"] {
        let folder = Folder::new();
        fs::write(folder.path("in.npy"), with_integers(dtype, [a, b, c, d])).unwrap();
        folder.exits(0, &format!("{CONVERT} --axes 1,0"));
        let files = [fs::read(folder.path("out.npy")).unwrap(), with_integers(dtype, [a, c, b, d])];
        let [found, expected] = files.each_ref().map(|file| {
            let mut elements = &file[..];
            (npyz::NpyHeader::from_reader(&mut elements).unwrap().dtype(), elements)
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn wide_integers_are_rounded_once() {
    let folder = Folder::new();
    let just_over_half_way = (1 << 60) + (1 << 36) + 1;
    fs::write(folder.path("in.npy"), with_integers("<i8", [just_over_half_way, u64::MAX, 0, 5])).unwrap();
    let expected = Array::new(&[2, 2], &[2f64.powi(60) + 2f64.powi(37), -1.0, 0.0, 5.0]);
    converted(&folder, "--to f32", "f4").assert_close(&expected, 0.0);
}

fn assert_preprocesses(options: &str, dtype: &str) {
    // Two channels side by side, with means 3 and 30.
    let input = Array::new(&[4, 2], &[1.0, 10.0, 2.0, 20.0, 3.0, 30.0, 6.0, 60.0]).typed("<i2");
    let folder = folder_with(&input);
    fs::write(folder.path("taps.npy"), Array::new(&[2], &[1.0, 2.0]).typed("<i8").to_bytes()).unwrap();
    let options = format!("--along -2 --axes 1,0 --fir taps.npy --scale -5e-1 --demean {options}");
    let expected = Array::new(&[2, 4], &[1.0, 2.5, 1.0, -1.5, 10.0, 25.0, 10.0, -15.0]);
    converted(&folder, &options, dtype).assert_close(&expected, 0.0);
}

#[test]
fn the_mean_goes_first_then_the_scale_then_the_filter() {
    assert_preprocesses("--to f32", "f4");
    assert_preprocesses("", "f8");
}

fn assert_counts_overflows(device: &str) {
    let folder = folder_with(&Array::new(&[4], &[101_325.0, 1.0, -7e4, f64::INFINITY]));
    let printed = folder.exits(1, &format!("{CONVERT} --to f16 --device {device}"));
    assert_says(&printed.stderr, &["2 values overflowed float16"]);
    let written: Vec<_> = folder.load("out.npy").values.iter().map(|value| value.re).collect();
    assert_eq!(written, [f64::INFINITY, 1.0, f64::NEG_INFINITY, f64::INFINITY]);
    folder.exits(0, &format!("{CONVERT} --to f32 --device {device}"));
    assert_says(
        &folder.exits(1, &format!("{CONVERT} --scale 2e303 --device {device}")).stderr,
        &["1 value "],
    );
}

#[test]
fn overflows_are_counted_and_the_rest_is_written() {
    assert_counts_overflows("cpu");
}

#[test]
fn an_answer_that_fits_is_not_lost_on_the_way() {
    let tiny = folder_with(&Array::new(&[2], &[1e-30, 0.0]).typed("<f4"));
    converted(&tiny, "--scale 1e40", "f4").assert_close(&Array::new(&[2], &[1e10, 0.0]), 2e3);
    let huge = folder_with(&Array::new(&[2], &[1.7e308, 1.5e308]));
    converted(&huge, "--demean", "f8").assert_close(&Array::new(&[2], &[1e307, -1e307]), 1e293);
}

#[test]
fn the_mean_of_timestamps_keeps_their_differences() {
    let folder = Folder::new();
    for (dtype, start) in [("<i8", 17 * 10u64.pow(17)), ("<i8", i64::MIN as u64), ("<u8", u64::MAX - 40)] {
        fs::write(folder.path("in.npy"), with_integers(dtype, [0, 11, 20, 40].map(|step| start + step)))
            .unwrap();
        converted(&folder, "--demean", "f8")
            .assert_close(&Array::new(&[2, 2], &[-5.5, 5.5, -10.0, 10.0]), 0.0);
        converted(&folder, "--demean --along 0 --scale 2 --to f16", "f2")
            .assert_close(&Array::new(&[2, 2], &[-20.0, -29.0, 20.0, 29.0]), 0.0);
    }
    let wide = Array::from_fn(&[2, 3, 1100], |index| (index[1] * (index[0] + index[2])) as f64).typed(">i8");
    let expected = Array::from_fn(&wide.shape, |index| wide.at(index) - wide.at(&[index[0], 1, index[2]]));
    for fortran_order in [false, true] {
        let folder = folder_with(&Array { fortran_order, ..wide.clone() });
        converted(&folder, "--demean --along 1", "f8").assert_close(&expected, 0.0);
    }
}

#[test]
fn the_report_gives_both_shapes() {
    let printed = folder_with(&numbered()).exits(0, &format!("{CONVERT} --axes 2,1,0 --to f16"));
    assert_says(&printed.stdout, &["(3, 4, 5) of int16 to (5, 4, 3) of float16 on cpu"]);
}

#[test]
fn options_that_do_not_fit_the_input_are_refused() {
    let folder = folder_with(&numbered());
    for (options, phrase) in [
        ("--axes 1,0", "not a permutation of 3 axes"),
        ("--axes 0,2,-1", "not a permutation"),
        ("--axes 0,1,3", "no axis 3"),
        ("--along -4", "no axis -4"),
        ("--scale nan", "must be finite"),
        ("--scale -1e999", "must be finite"),
        ("--to i16", "f16, f32, f64"),
        ("--device cuda:4096", "cuda:4096"),
    ] {
        folder.refuses(&format!("{CONVERT} {options}"), &[phrase]);
    }
    folder_with(&Array::new(&[1; 9], &[1.0])).refuses(CONVERT, &["in.npy", "9 axes"]);
}

#[test]
fn bad_files_are_refused() {
    let folder = folder_with(&numbered());
    let ones = |shape: &[usize]| Array::from_fn(shape, |_| 1.0);
    for taps in [ones(&[0]), ones(&[4097]), ones(&[2, 2])] {
        fs::write(folder.path("taps.npy"), taps.to_bytes()).unwrap();
        folder.refuses(&format!("{CONVERT} --fir taps.npy"), &["taps.npy", "1 to 4096 taps"]);
    }
    fs::write(folder.path("taps.npy"), Array::new(&[2], &[1.0, f64::NAN]).to_bytes()).unwrap();
    folder.refuses(&format!("{CONVERT} --fir taps.npy"), &["taps.npy", "tap 1 is NaN"]);
    fs::write(folder.path("taps.npy"), ones(&[3]).to_bytes()).unwrap();
    folder.refuses("convert in.npy -o taps.npy --fir taps.npy", &["it is the input taps.npy"]);
    folder.refuses("convert in.npy -o in.npy", &["it is the input in.npy"]);
    fs::write(folder.path("in.npy"), &numbered().to_bytes()[..100]).unwrap();
    folder.refuses(CONVERT, &["in.npy", "cut short"]);
    fs::write(folder.path("in.npy"), numbered().to_bytes().repeat(2)).unwrap();
    folder.refuses(CONVERT, &["in.npy", "more than one array"]);
    let archive = Folder::with_systems(&[1, 2, 3, 4].map(|extent| ones(&[extent])));
    archive.refuses("convert in.npz -o out.npy", &["in.npz", "a .npz archive"]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_permutes_and_preprocesses() {
    assert_permutes("cuda", false, "--to f16", "f2");
    assert_preprocesses("--to f32 --device cuda", "f4");
    assert_counts_overflows("cuda");
}
