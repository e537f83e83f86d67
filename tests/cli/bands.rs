//! Five diagonals and blocks.

use std::fs;

use tribatch::num_complex::Complex64;
use zip::CompressionMethod::Stored;

use crate::array::Array;
use crate::folder::{Folder, SOLVE, assert_says};

const FIVE: [&str; 6] = ["dl2", "dl", "d", "du", "du2", "b"];
const THREE: [&str; 4] = ["dl", "d", "du", "b"];

/// Whole numbers from 1 to 5, which change along every axis and from seed to seed.
fn scattered(shape: &[usize], seed: usize) -> Array {
    Array::from_fn(shape, |index| (1 + index.iter().fold(seed, |hash, i| (7 * hash + i) % 101) % 5) as f64)
}

fn folder_with(names: &[&str], arrays: &[Array]) -> Folder {
    Folder::with_members(
        &Vec::from_iter(names.iter().copied().zip(arrays.iter().map(Array::to_bytes))),
        Stored,
    )
}

/// The arrays of `FIVE` for systems along the last axis, and their answer.
fn five_diagonals(shape: &[usize]) -> (Vec<Array>, Array) {
    let (mut arrays, x) = (Vec::from_iter((0..5).map(|seed| scattered(shape, seed))), scattered(shape, 5));
    arrays[2].values.iter_mut().for_each(|entry| *entry += 20.0);
    let b = Array::from_fn(shape, |index| {
        let (&row, system) = index.split_last().unwrap();
        let columns = row.saturating_sub(2)..shape[system.len()].min(row + 3);
        let term = |column: usize| arrays[column + 2 - row].at(index) * x.at(&[system, &[column]].concat());
        columns.map(term).sum::<Complex64>()
    });
    arrays.push(b);
    (arrays, x)
}

/// The arrays of `THREE` for two systems of six rows of m x m blocks, and their answer.
fn blocks(m: usize) -> (Vec<Array>, Array) {
    let mut arrays = Vec::from_iter((0..3).map(|seed| scattered(&[2, 6, m, m], seed)));
    for block in arrays[1].values.chunks_mut(m * m) {
        block.iter_mut().step_by(m + 1).for_each(|entry| *entry += 20.0 * m as f64);
    }
    let x = scattered(&[2, 6, m], 3);
    let b = Array::from_fn(&x.shape, |index| {
        let [system, row, i]: [usize; 3] = index.try_into().unwrap();
        let columns =
            (row.saturating_sub(1)..(row + 2).min(6)).flat_map(|column| (0..m).map(move |j| (column, j)));
        columns
            .map(|(column, j)| arrays[column + 1 - row].at(&[system, row, i, j]) * x.at(&[system, column, j]))
            .sum::<Complex64>()
    });
    arrays.push(b);
    (arrays, x)
}

fn on_cpu(options: &str) -> String {
    format!("{SOLVE} --device cpu {options}")
}

#[test]
fn five_diagonals_are_solved() {
    for shape in [&[5, 9][..], &[7], &[2]] {
        let (arrays, x) = five_diagonals(shape);
        let folder = folder_with(&FIVE, &arrays);
        folder.exits(0, &on_cpu("--pentadiagonal"));
        folder.load("x.npy").assert_close(&x, 1e-13);
    }
}

#[test]
fn scipys_ab_of_five_rows_is_taken_as_it_is() {
    let (arrays, x) = five_diagonals(&[9]);
    // Its unused corners are NaN.
    let ab = Array::from_fn(&[5, 9], |index| match (index[0] + index[1]).checked_sub(2) {
        Some(row @ ..9) => arrays[4 - index[0]].values[row],
        _ => Complex64::from(f64::NAN),
    });
    for fortran_order in [false, true] {
        let folder = folder_with(&["ab", "b"], &[Array { fortran_order, ..ab.clone() }, arrays[5].clone()]);
        folder.refuses(&on_cpu(""), &["`ab`", "--pentadiagonal"]);
        folder.exits(0, &on_cpu("--pentadiagonal"));
        folder.load("x.npy").assert_close(&x, 1e-13);
    }
}

#[test]
fn outer_diagonals_are_refused_without_their_flag() {
    folder_with(&FIVE, &five_diagonals(&[5, 9]).0)
        .refuses(&on_cpu(""), &["`dl2`", "`du2`", "--pentadiagonal"]);
}

#[test]
fn five_diagonals_that_do_not_fit_are_refused() {
    let (line, (mut arrays, _)) = (on_cpu("--pentadiagonal"), five_diagonals(&[5, 9]));
    folder_with(&FIVE[1..], &arrays[1..]).refuses(&line, &["dl2"]);
    folder_with(&["ab", "b"], &[scattered(&[3, 9], 0), scattered(&[9], 0)])
        .refuses(&line, &["`ab`", "(5, n)"]);
    arrays[4] = scattered(&[5, 8], 0);
    folder_with(&FIVE, &arrays).refuses(&line, &["`du2`", "(5, 8)", "does not fit"]);
}

#[test]
fn blocks_are_solved_in_either_order() {
    for (m, fortran_order) in [(2, false), (3, false), (3, true), (8, false)] {
        let (mut arrays, x) = blocks(m);
        arrays.iter_mut().for_each(|array| array.fortran_order = fortran_order);
        let folder = folder_with(&THREE, &arrays);
        let printed = folder.exits(0, &on_cpu("--block")).stdout;
        assert_says(&printed, &[&format!("2 systems of 6 rows of {m} x {m} blocks")]);
        folder.load("x.npy").assert_close(&x, 1e-13);
    }
}

#[test]
fn blocks_of_nine_are_refused() {
    folder_with(&THREE, &blocks(9).0).refuses(&on_cpu("--block"), &["at most 8 x 8", "9 x 9"]);
    Folder::new().refuses("bench --device cpu --block 9", &["--block"]);
}

#[test]
fn blocks_that_do_not_fit_are_refused() {
    for (array, shape, phrases) in [
        (0, &[2, 6, 3, 2][..], ["`dl`", "whole block, (3, 3)"]),
        (1, &[2, 6, 3], ["`d`", "whole block, (3, 3)"]),
        (2, &[2, 4, 3, 3], ["`du`", "does not fit"]),
        (3, &[3], ["`b`", "(..., n, m)"]),
    ] {
        let (mut arrays, _) = blocks(3);
        arrays[array] = scattered(shape, 0);
        folder_with(&THREE, &arrays).refuses(&on_cpu("--block"), &phrases);
    }
}

/// Times one shape, checks that it was right and that its CSV gives the same table, and returns the CSV.
fn benched(options: &str, width: &str) -> String {
    let folder = Folder::new();
    let line = format!("bench {options} --n 12 --unknowns 444 --type f32 --layout strided --csv b.csv");
    let measured = folder.exits(0, &line).stdout;
    assert_says(&measured, &[width]);
    assert_eq!(folder.exits(0, "bench --from b.csv").stdout, measured);
    let results = fs::read_to_string(folder.path("b.csv")).unwrap();
    assert_eq!(results.matches(",right,").count(), 1, "{results}");
    results
}

#[test]
fn both_forms_are_timed_on_the_cpu() {
    benched("--device cpu --pentadiagonal", "pentadiagonal");
    benched("--device cpu --block 3", "blocks-3");
}

#[test]
#[ignore = "needs a GPU"]
fn five_diagonals_are_timed_beside_cusparse() {
    assert_says(&benched("--device cuda --pentadiagonal", "pentadiagonal"), &[",gpsvInterleavedBatch,"]);
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_are_timed_with_no_rival() {
    let results = benched("--device cuda --block 3", "blocks-3");
    assert!(!results.contains("gtsv") && !results.contains("left out"), "{results}");
}

#[test]
#[ignore = "needs a GPU"]
fn every_route_for_five_diagonals_is_right() {
    let folder = Folder::new();
    let line = "crossover --pentadiagonal --n 12 --batch 37 --type f32 --situation strided --out out";
    let measured = folder.exits(0, line).stdout;
    assert_says(&measured, &["with five diagonals", "times as fast as gpsvInterleavedBatch"]);
    let results = fs::read_to_string(folder.path("out/crossover.csv")).unwrap();
    // Three routes, cold and warm.
    assert_eq!(results.matches(",right,").count(), 6, "{results}");
    assert_eq!(folder.exits(0, "crossover --from out/crossover.csv --out out").stdout, measured);
}

#[test]
#[ignore = "needs a GPU"]
fn solve_follows_a_result_for_five_diagonals() {
    let (arrays, x) = five_diagonals(&[5, 9]);
    let (folder, options) =
        (folder_with(&FIVE, &arrays), "--pentadiagonal --device cuda --tuning results.json");
    folder.exits(0, &format!("tune --n 9 --batch 5 --type f64 --budget 0 {options}"));
    assert_says(&folder.exits(0, &format!("{SOLVE} {options}")).stdout, &["(tuned)"]);
    folder.load("x.npy").assert_close(&x, 1e-13);
}
