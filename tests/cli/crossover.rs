//! The crossover sweep, and its report on invented times.

use std::fs;

use crate::folder::{Folder, assert_says};

const HEADER: &str = "situation,type,n,batch,cache,route,outcome,time_us,spread_us,runs,layout_in_us,solve_us,\
                      layout_out_us,floor_us,scratch_bytes,residual_ratio,device,note";
const FROM: &str = "crossover --from in.csv --out out";
const STRIDED: &str = "gtsv2StridedBatch";
const THOMAS: &str = "gtsvInterleavedBatch-thomas";

fn row(n: usize, batch: usize, route: &str, time: f64, spread: f64) -> String {
    format!("strided,f32,{n},{batch},cold,{route},right,{time},{spread},5,1,2,3,10,0,0.5,Some <GPU>,\n")
}

/// `gtsv2StridedBatch` takes 100, and Thomas these times with 10, 20 and 30 systems.
fn duels(n: usize, times: [f64; 3]) -> String {
    let duel = |(batch, time)| row(n, batch, STRIDED, 100.0, 0.0) + &row(n, batch, THOMAS, time, 0.0);
    [10, 20, 30].into_iter().zip(times).map(duel).collect()
}

fn folder_with(rows: &str) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("in.csv"), format!("{HEADER}\n{rows}")).unwrap();
    folder
}

fn report_on(rows: &[String]) -> String {
    folder_with(&rows.concat()).exits(0, FROM).stdout
}

#[test]
fn sentences_say_where_the_crossover_lies() {
    let report = report_on(&[
        duels(8, [50.0; 3]),
        duels(16, [200.0, 50.0, 50.0]),
        duels(32, [200.0, 50.0, 200.0]),
        duels(64, [200.0, 90.0, 50.0]),
        duels(128, [200.0; 3]),
    ]);
    assert_says(
        &report,
        &[
            "for n = 8, at every batch size tried;",
            "for n = 16 and 64, from 20 systems up;",
            "for n = 32, only with 20 systems;",
            "for n = 128, at no batch size tried, up to 30.",
        ],
    );
    assert!(!report.contains("They tie"), "{report}");
}

#[test]
fn a_difference_within_the_noise_is_a_tie() {
    let noisy = |batch, time| row(16, batch, STRIDED, 100.0, 20.0) + &row(16, batch, THOMAS, time, 20.0);
    let report = report_on(&[duels(8, [98.0, 102.0, 95.0]), noisy(10, 85.0), noisy(20, 75.0)]);
    let ties = "They tie, within the noise, at n x batch = 8 x 10, 8 x 20 and 16 x 10.";
    assert_says(&report, &[ties, "n = 8, from 30 systems up", "n = 16, from 20 systems up"]);
}

#[test]
fn sentences_tell_fusing_the_contract_and_the_cache_apart() {
    let others = [
        ("gtsvInterleavedBatch-thomas-unfused", 120.0),
        ("cusparse-strided", 160.0),
        ("cusparse-interleaved", 200.0),
        ("native", 20.0),
    ];
    let report = report_on(&[
        duels(8, [80.0; 3]),
        others.map(|(route, time)| row(8, 10, route, time, 0.0)).concat(),
        duels(8, [80.0, 80.0, 150.0]).replace("cold", "warm"),
    ]);
    assert_says(
        &report,
        &[
            "Thomas route 1.50 times as fast, and changes its verdict at n x batch = 8 x 10.",
            "takes 2.00 times its bare time, and the verdict changes at n x batch = 8 x 10.",
            "A warm cache changes the verdict at n x batch = 8 x 30.",
            "gtsvInterleavedBatch wins at 2 shapes and native wins at 1 shape. native is 4.00 times as fast",
        ],
    );
}

#[test]
fn a_wrong_answer_never_wins_and_gaps_are_explained() {
    let wrong = row(8, 10, "gtsvInterleavedBatch-lu", 1.0, 0.0).replace("right", "wrong");
    let skipped = format!("strided,f32,9,10,cold,{STRIDED},skipped,,,,,,,,,,Some <GPU>,it does not fit\n");
    let report = folder_with(&(duels(8, [200.0; 3]) + &wrong + &skipped)).exits(1, FROM).stdout;
    assert_says(&report, &["at no batch size", "Discarded 1 timing", "n = 9, batch = 10: it does not fit."]);
}

#[test]
fn earlier_results_are_drawn_without_a_gpu() {
    let folder = folder_with(&duels(8, [250.0, 99.0, 25.0]));
    let printed = folder.exits(0, FROM).stdout;
    let read = |name: &str| fs::read_to_string(folder.path("out").join(name)).unwrap();
    assert_says(&read("map-strided.svg"), &["<svg", "Some &lt;GPU&gt;", "2.5×", "\ntie\n", "4.0×", "Thomas"]);
    assert_says(&read("curves-strided.svg"), &["<polyline", "f32, n = 8"]);
    assert!(printed.starts_with(&read("report.txt")));
}

#[test]
fn a_report_has_only_its_own_plots_beside_it() {
    let folder = folder_with(&duels(8, [50.0; 3]).replace("strided,", "host,"));
    folder.exits(0, "crossover --from in.csv --out .");
    fs::write(folder.path("map-mine.svg"), "").unwrap();
    fs::write(folder.path("next.csv"), format!("{HEADER}\n{}", duels(8, [50.0; 3]))).unwrap();
    folder.exits(0, "crossover --from next.csv --out .");
    let expected =
        ["curves-strided.svg", "in.csv", "map-mine.svg", "map-strided.svg", "next.csv", "report.txt"];
    assert_eq!(folder.contents().into_keys().collect::<Vec<_>>(), expected);

    fs::create_dir(folder.path("curves-host.svg")).unwrap();
    folder.refuses("crossover --from in.csv --out .", &["curves-host.svg", "it is a folder"]);
}

#[test]
fn bad_results_are_refused_with_their_line() {
    let good = row(8, 10, STRIDED, 100.0, 0.0);
    for (from, to, cause) in [
        (STRIDED, "magic", "is not a route"),
        (",100,", ",NaN,", "NaN is not a time"),
        (",100,", ",-1,", "-1 is not a time"),
        (",100,", ",,", "a time is missing"),
        (",8,", ",0,", "at least 1"),
        (",0.5,Some <GPU>,", "", "fields"),
    ] {
        folder_with(&(good.clone() + &good.replace(from, to))).refuses(FROM, &["in.csv", "line", "3", cause]);
    }
    folder_with("").refuses(FROM, &["in.csv", "no results"]);
    Folder::new().refuses(FROM, &["in.csv"]);
}

#[test]
fn bad_options_are_refused_before_anything_is_written() {
    for (options, cause) in [
        ("--n 0", "--n"),
        ("--type f16", "f32, f64"),
        ("--situation disk", "strided, interleaved"),
        ("--n 1000000000", "both --n and --batch"),
        ("--device cpu", "needs a GPU"),
        ("--device cuda:4096", "cuda:4096"),
        ("--from in.csv --quick", "--quick"),
    ] {
        Folder::new().refuses(&format!("crossover {options}"), &[cause]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_route_is_right_in_every_situation() {
    let folder = Folder::new();
    let measured = folder.exits(0, "crossover --n 12 --batch 37 --type f32 --out out").stdout;
    let results = fs::read_to_string(folder.path("out/crossover.csv")).unwrap();
    assert_eq!(results.lines().next(), Some(&*format!("{HEADER},width")));
    // Ten routes, cold and warm; interleaved data has nothing to fuse; host data adds the CPU, and is warm.
    assert_eq!(results.matches(",right,").count(), 3 * 20 + 18 + 11, "{results}");
    assert_eq!(folder.exits(0, "crossover --from out/crossover.csv --out out").stdout, measured);
}

#[test]
#[ignore = "needs a GPU"]
fn a_shape_that_does_not_fit_is_skipped() {
    let line = "crossover --n 12 --batch 37,100000000000 --type f32 --situation strided";
    assert_says(
        &Folder::new().exits(0, line).stdout,
        &["Skipped 10 timings", "does not fit in memory", "Among all"],
    );
}
