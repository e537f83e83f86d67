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
    assert_eq!(results.lines().next(), Some(&*format!("{HEADER},shape,axis,matrix,width")));
    results
}

#[test]
fn the_cpu_is_swept_with_checked_answers() {
    let results = swept("--device cpu --n 33,64 --unknowns 2048");
    assert_eq!(results.matches(",right,CPU").count(), 8, "{results}");
    assert_says(&results, &["\nf32,33,63,strided,native,verified,", "\nf64,64,32,interleaved,"]);
}

#[test]
fn a_grid_is_timed_along_each_axis_or_the_one_named() {
    let folder = Folder::new();
    let results = |options: &str| {
        let printed = folder.exits(0, &format!("bench --device cpu --type f32 {options} --csv b.csv")).stdout;
        assert_eq!(folder.exits(0, "bench --from b.csv").stdout, printed);
        let results = fs::read_to_string(folder.path("b.csv")).unwrap();
        assert_eq!(results.matches(",right,").count() + 1, results.lines().count(), "{results}");
        results
    };
    let each = results("--shape 9x11x3");
    assert_says(
        &each,
        &[
            "\nf32,9,33,interleaved,",
            ",9x11x3,0,own,tridiagonal\nf32,11,27,interleaved,",
            ",9x11x3,1,own,tridiagonal\nf32,3,99,strided,",
        ],
    );
    let named = results("--shape 40x7x33,5x6 --axis -2 --shared --data heat");
    assert_says(
        &named,
        &[
            ",heat,grid,",
            ",40x7x33,1,shared,tridiagonal\nf32,5,6,interleaved,",
            ",5x6,0,shared,tridiagonal\n",
        ],
    );

    let shapes = |options| {
        results(options).lines().map(|line| line.rsplit(',').nth(3).unwrap().to_owned()).collect::<Vec<_>>()
    };
    let seeded = shapes("--grids 5 --seed 3 --unknowns 5000");
    assert!(seeded.len() == 6 && seeded == shapes("--grids 5 --seed 3 --unknowns 5000"));
    assert_ne!(seeded, shapes("--grids 5 --seed 4 --unknowns 5000"));
    assert_eq!(results("--unknowns 64").matches(",grid,").count(), 24);
}

#[test]
fn a_grid_that_makes_no_sense_is_refused() {
    let folder = Folder::new();
    folder.refuses("bench --shape 301x0x301", &["301x0x301", "at least 1"]);
    folder.refuses("bench --shape 1x1x1x1x1x1x1x1x1", &["9 axes"]);
    folder.refuses("bench --shape 99999999999x99999999999", &["99999999999"]);
    folder.refuses("bench --shape 4x5 --axis 2", &["4x5 has no axis 2"]);
    folder.refuses("bench --axis 1", &["--shape"]);
    folder.refuses("bench --shape 4x5 --n 4", &["--n"]);
    folder.refuses("bench --grids 257", &["256"]);
    folder.refuses("bench --shared --data repair", &["--shared"]);
    let row = "f32,8,4,strided,native,verified,125,100,0,,,0,1,dominant,grid,right,A GPU,,8x4,1,own";
    fs::write(folder.path("b.csv"), format!("{HEADER},shape,axis,matrix\n{row}\n")).unwrap();
    folder.refuses("bench --from b.csv", &["line 2", "shape and axis"]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_is_swept_beside_cusparse() {
    let results = swept("--device cuda --n 2,12 --type f32 --unknowns 444 --data dominant,repair");
    assert_eq!((results.matches(",right,").count(), results.matches(",gtsv").count()), (8, 8), "{results}");
    assert!(!results.contains("left out"), "{results}");
}

#[test]
fn a_wrong_answer_has_no_time_and_exits_with_1() {
    let row = |n, outcome, note| {
        format!(
            "f32,{n},4,strided,native,verified,125,100,0,500,gtsv2,0,1,dominant,sweep,{outcome},A GPU,{note}\n"
        )
    };
    let folder = Folder::new();
    let rows = row(8, "right", "") + &row(9, "wrong", "the answer was wrong");
    fs::write(folder.path("b.csv"), format!("{HEADER}\n{rows}")).unwrap();
    let printed = folder.exits(1, "bench --from b.csv").stdout;
    assert_says(
        &printed.split_whitespace().collect::<Vec<_>>().join(" "),
        &[
            "8 4 125.0 100.0 0.80 500.0 4.00",
            "9 4 - 100.0 - 500.0 -",
            "n = 9, batch = 4, dominant: the answer was wrong",
        ],
    );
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

#[test]
fn the_results_of_the_first_release_open_whole() {
    let folder = Folder::new();
    let results = include_str!("../data/bench-0.1.csv");
    fs::write(folder.path("b.csv"), results).unwrap();
    let printed = folder.exits(0, "bench --from b.csv --plot p.svg").stdout;
    assert_eq!(
        printed.lines().filter(|line| line.starts_with("f32 ") || line.starts_with("f64 ")).count(),
        results.lines().count() - 1
    );
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(
        &printed,
        &["NVIDIA H100", "f32 strided dominant verified 2 16777216 225.9 218.6 0.97 630.5 2.79"],
    );
}

#[test]
fn results_that_a_spreadsheet_saved_give_the_same_report() {
    let (folder, results) = (Folder::new(), include_str!("../data/bench-0.1.csv"));
    let save = |text: &str| fs::write(folder.path("b.csv"), text).unwrap();
    save(results);
    let expected = folder.exits(0, "bench --from b.csv").stdout;
    let (header, rows) = results.split_once('\n').unwrap();
    for saved in [
        format!("\u{feff}{}", results.replace(',', ";").replace('\n', "\r\n")),
        results.replace(',', "\t"),
        results.replace(',', " , "),
        results.replacen("NVIDIA H100", "NVIDIA\u{a0}H100\0", 1),
        format!("{}\n  \n{rows}{}\n", header.to_uppercase(), ",".repeat(17)),
    ] {
        save(&saved);
        assert_eq!(folder.exits(0, "bench --from b.csv").stdout, expected, "{saved}");
    }
    save(&results.replace(',', ";").replace('.', ","));
    folder.refuses("bench --from b.csv", &["line 2", "`time_us` is \"225,"]);
    save(&format!("My results\n{results}"));
    folder.refuses("bench --from b.csv", &["must name the columns"]);
}

fn cases_are_counted_and_checked(device: &str) {
    let folder = Folder::new();
    let line = format!("bench --cases land,all-nan,random --unknowns 10240 --device {device} --csv c.csv");
    let measured = folder.exits(0, &line).stdout;
    assert_eq!(folder.exits(0, "bench --from c.csv").stdout, measured);
    let results = fs::read_to_string(folder.path("c.csv")).unwrap();
    let rows: Vec<Vec<_>> = results.lines().skip(1).map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.len(), 7, "{results}");
    for row in rows {
        let [batch, solved, singular, non_finite] = [3, 9, 10, 11].map(|i| row[i].parse::<usize>().unwrap());
        match row[0] {
            "land" => {
                assert!(solved + singular == batch && (batch < 40 || solved > singular && singular > 0))
            }
            "all-nan" => assert_eq!(non_finite, batch),
            _ => assert!(solved == batch && row[13].parse::<f64>().unwrap() > 0.0),
        }
    }
}

#[test]
fn cases_are_counted_and_checked_on_the_cpu() {
    cases_are_counted_and_checked("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn cases_are_counted_and_checked_on_the_gpu() {
    cases_are_counted_and_checked("cuda");
}

#[test]
fn cases_with_a_column_of_limits_still_open_and_faults_are_named() {
    let results = "case,type,n,batch,layout,periodic,strategy,time_us,clean_us,limit_us,solved,singular,non_finite,\
                   repaired,residual_ratio,outcome,device,note\n\
                   land,f32,8,4,strided,false,native,30,20,140,3,1,0,0,1,wrong,A GPU,an unexpected status\n";
    let folder = Folder::new();
    fs::write(folder.path("c.csv"), results).unwrap();
    let printed = folder.exits(1, "bench --from c.csv").stdout;
    assert_says(&printed, &["1.50", "Wrong answers for land, strided f32, n = 8: an unexpected status."]);
}

#[test]
fn cases_can_be_narrowed_to_some_shapes() {
    let folder = Folder::new();
    let printed = folder.exits(0, "bench --cases helmholtz --n 512 --unknowns 1024 --device cpu").stdout;
    assert!(printed.matches("helmholtz").count() == 1 && printed.contains("periodic"), "{printed}");
    folder.refuses("bench --cases land --n 7", &["none of these cases"]);
    folder.refuses("bench --cases sea", &["nan-land"]);
}

#[test]
fn earlier_results_last_until_a_sweep_ends() {
    let folder = Folder::new();
    let read = |name| fs::read_to_string(folder.path(name)).unwrap_or_default();
    fs::write(folder.path("b.csv"), "earlier").unwrap();
    let sizes: Vec<_> = (1..=256).map(|n| n.to_string()).collect();
    let line = format!("bench --device cpu --unknowns 100000 --csv b.csv --n {}", sizes.join(","));
    let mut sweep = folder.command(&line).spawn().unwrap();
    while read("b.partial-1.csv").lines().count() < 2 {
        assert_eq!(sweep.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    sweep.kill().unwrap();
    sweep.wait().unwrap();
    assert_eq!(read("b.csv"), "earlier");
    folder.exits(0, "bench --from b.partial-1.csv");

    folder.exits(0, "bench --device cpu --n 8 --unknowns 64 --csv b.csv");
    assert_eq!(read("b.csv").matches(",right,").count(), 4);
    assert_eq!(folder.contents().into_keys().collect::<Vec<_>>(), ["b.csv", "b.partial-1.csv"]);
}

#[test]
fn a_list_of_sizes_has_a_limit() {
    for (command, option) in [("bench", "--n"), ("crossover", "--n"), ("crossover", "--batch")] {
        let line = format!("{command} {option} 1{}", ",1".repeat(256));
        Folder::new().refuses(&line, &[&format!("{option} takes at most 256 sizes, not 257")]);
    }
}
