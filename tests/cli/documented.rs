//! The commands and options in the docs of release 0.1, which must go on working.

use std::fs;

use crate::array::Array;
use crate::folder::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    for (name, bytes) in [
        ("columns.npz", include_bytes!("../../examples/data/columns.npz").to_vec()),
        ("bench-h100.csv", include_bytes!("../data/bench-0.1.csv").to_vec()),
        ("crossover-h100.csv", include_bytes!("../data/crossover-0.1.csv").to_vec()),
        ("in.npy", Array::from_fn(&[3, 8], |index| index[1] as f64).to_bytes()),
        ("taps.npy", Array::new(&[3], &[0.25, 0.5, 0.25]).to_bytes()),
    ] {
        fs::write(folder.path(name), bytes).unwrap();
    }
    folder
}

#[test]
fn those_that_need_no_gpu_run_and_write_their_outputs() {
    for (line, outputs) in [
        ("info", ""),
        ("solve columns.npz -o x.npy", "x.npy"),
        (
            "solve columns.npz -o x.npy --axis -1 --status s.npy --periodic --transpose --device auto",
            "x.npy s.npy",
        ),
        (
            "solve columns.npz -o x.npy --device cpu --strategy native --accuracy pivoted --tuning t.json",
            "x.npy",
        ),
        ("convert in.npy -o out.npy --axes 1,0 --to f16 --device auto", "out.npy"),
        ("convert in.npy -o out.npy --demean --scale 2 --fir taps.npy --along 1 --device cpu", "out.npy"),
        (
            "crossover --from crossover-h100.csv --out h100",
            "h100/report.txt h100/map-i16.svg h100/curves-host.svg",
        ),
        ("crossover --from crossover-h100.csv", "crossover/report.txt"),
        ("bench --from bench-h100.csv --plot bench.svg", "bench.svg"),
        (
            "bench --device cpu --n 32,256,1024 --unknowns 2048 --csv bench.csv --plot bench.svg",
            "bench.csv bench.svg",
        ),
        (
            "bench --device cpu --n 8 --unknowns 800 --type f64 --layout interleaved --data poisson,repair,random",
            "",
        ),
    ] {
        let folder = folder();
        folder.exits(0, line);
        assert!(outputs.split_whitespace().all(|name| folder.path(name).is_file()), "{line}");
    }
}

/// Each gets as far as opening a GPU, which no machine has.
#[test]
fn those_that_need_a_gpu_are_understood() {
    for line in [
        "solve columns.npz -o x.npy --strategy cusparse-interleaved-qr --accuracy unchecked",
        "crossover --out crossover",
        "crossover --quick --n 8,100 --batch 64 --type f32,f64 --time-limit 5",
        "crossover --situation strided,interleaved,i16,f16,host",
        "bench --csv bench.csv --plot bench.svg",
        "bench --data random --n 33554432",
        "tune --n 300 --batch 100000 --type c64 --layout interleaved --periodic --accuracy pivoted",
        "tune --n 300 --batch 100000 --cusparse-only --scratch-limit 1000000 --budget 2.5 --tuning t.json",
    ] {
        folder().refuses(&format!("{line} --device cuda:4096"), &["error: --device cuda:4096: "]);
    }
}
