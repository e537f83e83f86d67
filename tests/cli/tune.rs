//! `tune`, and `solve` after it.

use std::fs;

use crate::folder::{Folder, SOLVE, assert_says};
use crate::systems::{Form, Systems};

const TUNE: &str = "tune --n 9 --batch 5 --type f64 --tuning results.json";

fn nine_by_five() -> (Systems, Folder) {
    let systems = Form { shape: &[5, 9], axis: 1, ..Form::default() }.build();
    let folder = Folder::with_systems(&systems.arrays);
    (systems, folder)
}

#[test]
fn tune_refuses_what_it_cannot_measure() {
    for (line, phrase) in [
        ("tune --n 0 --batch 5".to_owned(), "--n"),
        ("tune --n 9".to_owned(), "--batch"),
        ("tune --shape 5x9 --n 9".to_owned(), "--shape"),
        ("tune --shape 5x9 --axis 2".to_owned(), "no axis 2"),
        ("tune --shape 5x0".to_owned(), "not a shape"),
        (format!("{TUNE} --axis 0"), "--axis"),
        ("tune --n 9 --batch 5 --type i16".to_owned(), "f32, f64"),
        (format!("{TUNE} --layout diagonal"), "strided, interleaved"),
        (format!("{TUNE} --budget -1"), "negative"),
        (format!("{TUNE} --device cpu"), "tune needs a GPU"),
        (format!("{TUNE} --device cuda:4096"), "--device cuda:4096"),
    ] {
        Folder::new().refuses(&line, &[phrase]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn solve_follows_a_stored_result_and_never_makes_one() {
    let ((systems, folder), solve) = (nine_by_five(), format!("{SOLVE} --device cuda --tuning results.json"));
    let untuned = folder.exits(0, &solve);
    assert!(!untuned.stdout.contains("tuned"));
    assert_says(&untuned.stderr, &["not tuned: no results are stored"]);
    assert!(!folder.path("results.json").exists());

    assert_says(&folder.exits(0, TUNE).stdout, &["cusparse-interleaved-qr", " wins: ", "stored in"]);
    // A winner that no estimate would choose.
    let mut stored: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path("results.json")).unwrap()).unwrap();
    stored["results"][0]["winner"] = "cusparse-interleaved-qr".into();
    fs::write(folder.path("results.json"), stored.to_string()).unwrap();
    assert_says(&folder.exits(0, &solve).stdout, &["cusparse-interleaved-qr (tuned)"]);
    folder.load("x.npy").assert_close(&systems.x, 1e-13);
}

#[test]
#[ignore = "needs a GPU"]
fn a_result_for_a_shape_serves_its_own_axis_and_matrices() {
    let folder = Folder::with_systems(&Form { shape: &[5, 9, 3], axis: 1, ..Form::default() }.build().arrays);
    let solve = format!("{SOLVE} --axis 1 --device cuda --tuning results.json");
    for (options, is_tuned) in [("--axis 0", false), ("--axis 1 --shared", false), ("--axis -2", true)] {
        folder.exits(0, &format!("tune --shape 5x9x3 {options} --type f64 --budget 0 --tuning results.json"));
        assert_eq!(folder.exits(0, &solve).stdout.contains("(tuned)"), is_tuned, "{options}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_damaged_file_of_results_costs_only_a_warning() {
    let (_, folder) = nine_by_five();
    fs::write(folder.path("results.json"), "{").unwrap();
    for line in [TUNE, &format!("{SOLVE} --device cuda --tuning results.json")] {
        assert_says(&folder.exits(0, line).stderr, &["warning: ", "results.json", "damaged"]);
    }
    assert_eq!(fs::read(folder.path("results.json")).unwrap(), b"{");
}

#[test]
#[ignore = "needs a GPU"]
fn tune_takes_a_set_of_strategies_and_the_bare_routines() {
    let (_, folder) = nine_by_five();
    let among = "--among cusparse-strided,cusparse-interleaved-lu";
    let bare = folder.exits(0, &format!("tune --n 9 --batch 5 --bare {among}")).stdout;
    assert_says(&bare, &["bare routines for", "not stored"]);
    for report in [bare, folder.exits(0, &format!("{TUNE} {among}")).stdout] {
        assert_eq!(report.matches("MiB of scratch").count(), 2, "{report}");
    }
}
