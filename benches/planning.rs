//! What a plan costs: the time to make the first in a process, and the device memory that it holds.
//!
//! `cargo bench --bench planning` prints both tables.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use rayon::prelude::*;
use tribatch::{Accuracy, Device, Gpu, Layout, Problem, Scalar};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const UNKNOWNS: usize = 1 << 25;
/// Makes this program plan one of `FIRST_PLANS`, and print the milliseconds.
const CHILD_VARIABLE: &str = "TRIBATCH_BENCH_FIRST_PLAN";
const COLD_TARGET_MS: f64 = 1500.0;
const WARM_TARGET_MS: f64 = 50.0;
const SCRATCH_ALLOWANCE: usize = 64 << 20;

type Arrangement = (&'static str, fn(usize, usize) -> Layout);
const STRIDED: Arrangement = ("strided", Layout::strided);
const INTERLEAVED: Arrangement = ("interleaved", Layout::interleaved);

/// Whether it is in f64, the layout, n and the batch.
const FIRST_PLANS: [(bool, Arrangement, usize, usize); 5] = [
    (false, STRIDED, 64, 1024),
    (false, STRIDED, 256, UNKNOWNS / 256),
    (true, INTERLEAVED, 256, UNKNOWNS / 256),
    (true, INTERLEAVED, 4096, UNKNOWNS / 4096),
    (false, STRIDED, UNKNOWNS, 1),
];

fn marked(value: f64, target: f64, digits: usize) -> String {
    format!("{value:>10.digits$}{}", if value > target { '!' } else { ' ' })
}

fn plan_first(index: usize) -> Result<()> {
    let (is_double, (_, layout), n, batch) = FIRST_PLANS[index];
    let began = Instant::now();
    let gpu = Gpu::new(0)?;
    let opened = began.elapsed();
    let _plan = match is_double {
        true => gpu.plan(&Problem::<f64>::new(layout(n, batch)))?,
        false => gpu.plan(&Problem::<f32>::new(layout(n, batch)))?,
    };
    gpu.synchronize()?;
    println!("{} {}", opened.as_secs_f64() * 1e3, (began.elapsed() - opened).as_secs_f64() * 1e3);
    Ok(())
}

/// The milliseconds that a new process takes to open the GPU, and then to plan.
fn time_first_plan(index: usize, cache: &Path) -> Result<(f64, f64)> {
    let output = Command::new(env::current_exe()?)
        .env(CHILD_VARIABLE, index.to_string())
        .env("TRIBATCH_CACHE_DIR", cache)
        .stderr(Stdio::inherit())
        .output()?;
    let printed = String::from_utf8(output.stdout)?;
    let (opening, planning) = printed.trim().split_once(' ').ok_or("planning failed")?;
    Ok((opening.parse()?, planning.parse()?))
}

fn first_plans() -> Result<()> {
    println!("Milliseconds in a new process (! is over {COLD_TARGET_MS} cold, or {WARM_TARGET_MS} warm)");
    println!("{:<16}{:>9}{:>9}{:>10}{:>10}{:>11}", "", "n", "batch", "Gpu::new", "cold", "warm");
    for (index, (is_double, (name, _), n, batch)) in FIRST_PLANS.into_iter().enumerate() {
        let cache = tempfile::tempdir()?;
        let ((_, cold), (opening, warm)) =
            (time_first_plan(index, cache.path())?, time_first_plan(index, cache.path())?);
        let (element, cold, warm) = (
            if is_double { "f64" } else { "f32" },
            marked(cold, COLD_TARGET_MS, 0),
            marked(warm, WARM_TARGET_MS, 1),
        );
        println!("{element} {name:<12}{n:>9}{batch:>9}{opening:>10.0}{cold}{warm}");
    }
    Ok(())
}

/// A tenth of the input or 64 MiB is allowed, and in place one right-hand side more.
fn scratch_rows<T: Scalar>(gpu: &Gpu) -> tribatch::Result<Vec<String>> {
    let sizes = [8, 256, 4096, 1 << 16, UNKNOWNS];
    let shapes: Vec<_> =
        [STRIDED, INTERLEAVED].into_iter().flat_map(|each| sizes.map(|n| (each, n))).collect();
    let row = |((name, layout), n): (Arrangement, usize)| {
        let (problem, array) = (Problem::<T>::new(layout(n, UNKNOWNS / n)), UNKNOWNS * size_of::<T>());
        let allowance = (4 * array / 10).max(SCRATCH_ALLOWANCE);
        let mut row = format!("{} {name:<12}{n:>9}", T::TYPE);
        for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
            let problem = problem.clone().with_accuracy(accuracy);
            for (problem, allowed) in [(problem.clone(), allowance), (problem.in_place(), allowance + array)]
            {
                row += &marked(gpu.plan(&problem)?.scratch_bytes() as f64 / allowed as f64, 1.0, 3);
            }
        }
        let periodic = gpu.plan(&problem.periodic())?.scratch_bytes();
        Ok(row + &marked(periodic as f64 / allowance as f64, 1.0, 3))
    };
    shapes.into_par_iter().map(row).collect()
}

fn main() -> Result<()> {
    if let Ok(index) = env::var(CHILD_VARIABLE) {
        return plan_first(index.parse()?);
    }
    first_plans()?;
    let gpu = Gpu::new(0)?;
    println!("\n{gpu}: scratch for {UNKNOWNS} unknowns, as a share of what is allowed (! is over)");
    println!(
        "{:<16}{:>9}{:>10}{:>11}{:>11}{:>11}{:>11}",
        "", "n", "verified", "in place", "pivoted", "in place", "periodic"
    );
    let (single, double) = rayon::join(|| scratch_rows::<f32>(&gpu), || scratch_rows::<f64>(&gpu));
    println!("{}", [single?, double?].concat().join("\n"));
    Ok(())
}
