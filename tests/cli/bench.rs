//! The sweep over n, and its report on invented times.

use std::fs;

use crate::folder::{Folder, assert_says};

const HEADER: &str = "type,n,batch,layout,strategy,accuracy,time_us,floor_us,spread_us,cusparse_us,cusparse_route,\
                      scratch_bytes,residual_ratio,data,group,outcome,device,note";

/// Measures, and checks that the CSV alone gives the same table and plot. Returns the CSV.
fn swept(options: &str) -> String {
    let folder = Folder::new();
    let measured = folder.exits(0, &format!("bench {options} --csv b.csv --plot first.svg")).stdout;
    assert_eq!(folder.exits(0, "bench --from b.csv --plot again.svg").stdout, measured);
    let [results, first, again] =
        ["b.csv", "first.svg", "again.svg"].map(|name| fs::read_to_string(folder.path(name)).unwrap());
    assert!(first == again && first.contains("<polyline"));
    assert_eq!(results.lines().next(), Some(HEADER));
    results
}

#[test]
fn the_cpu_is_swept_with_checked_answers() {
    let results = swept("--device cpu --n 33,64 --unknowns 2048");
    assert_eq!(results.matches(",right,CPU").count(), 8, "{results}");
    assert_says(&results, &["\nf32,33,63,strided,native,verified,", "\nf64,64,32,interleaved,"]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_is_swept_beside_cusparse() {
    let results = swept("--device cuda --n 2,12 --type f32 --unknowns 444 --data dominant,repair");
    assert_eq!((results.matches(",right,").count(), results.matches(",gtsv").count()), (8, 8), "{results}");
    assert!(!results.contains("left out"), "{results}");
}

#[test]
fn each_target_is_judged_by_its_worst_shape() {
    let row = |n, time, data, group| {
        format!("f32,{n},4,strided,native,verified,{time},100,0,500,gtsv2,0,1,{data},{group},right,A GPU,\n")
    };
    let rows = [
        row(256, 100, "dominant", "sweep"),
        row(2048, 125, "poisson", "sweep"),
        row(2049, 125, "dominant", "sweep"),
        row(256, 160, "repair", "pivoting"),
        row(252000, 125, "dominant", "long"),
    ];
    let folder = Folder::new();
    fs::write(folder.path("b.csv"), format!("{HEADER}\n{}", rows.concat())).unwrap();
    let printed = folder.exits(0, "bench --from b.csv").stdout;
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(
        &printed,
        &[
            "n to 2048: share of the floor at least 0.9 0.800 (2048 x 4), missed at 1 of 2",
            "n 2049 to 16384: share of the floor at least 0.75 0.800 (2049 x 4), met",
            "clean time at most 1.5 1.600 (256 x 4), missed at 1 of 1",
            "few long systems: speed-up at least 3 4.000 (252000 x 4), met",
        ],
    );
    assert!(!printed.contains("from 16385"), "{printed}");
}

#[test]
fn a_shape_that_does_not_fit_is_skipped() {
    let line = "bench --device cpu --n 8,1000000000000000 --unknowns 64 --type f32 --layout strided";
    assert_says(
        &Folder::new().exits(0, line).stdout,
        &["No time for strided f32, n = 1000000000000000", "of memory"],
    );
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    fs::write(folder.path("b.csv"), "type,n\nf32,8\n").unwrap();
    folder.refuses("bench --from b.csv --plot p.svg", &["b.csv", "batch"]);
    folder.refuses("bench --from b.csv --plot b.csv", &["it is the input"]);
    folder.refuses("bench --csv b.csv --plot b.csv", &["the same file"]);
    folder.refuses("bench --csv b.csv --device cuda:4096", &["cuda:4096"]);
    folder.refuses("bench --layout host", &["strided, interleaved"]);
}
