//! What a plan costs: the time to make the first in a process, and the device memory that it holds.
//!
//! `cargo bench --bench planning` prints both tables.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use rayon::prelude::*;
use tribatch::ElementType::{self, F32, F64};
use tribatch::{Accuracy, Device, Gpu, Layout, Problem};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const UNKNOWNS: usize = 1 << 25;
/// Makes this program plan one of `FIRST_PLANS`, and print the milliseconds.
const CHILD_VARIABLE: &str = "TRIBATCH_BENCH_FIRST_PLAN";
/// The folder that it saves its kernels to, or takes them from if it is there.
const FOLDER_VARIABLE: &str = "TRIBATCH_BENCH_FOLDER";

type Arrangement = (&'static str, fn(usize, usize) -> Layout);
const STRIDED: Arrangement = ("strided", Layout::strided);
const INTERLEAVED: Arrangement = ("interleaved", Layout::interleaved);

/// The type, the layout, n and the batch.
const FIRST_PLANS: [(ElementType, Arrangement, usize, usize); 5] = [
    (F32, STRIDED, 64, 1024),
    (F32, STRIDED, 256, UNKNOWNS / 256),
    (F64, INTERLEAVED, 256, UNKNOWNS / 256),
    (F64, INTERLEAVED, 4096, UNKNOWNS / 4096),
    (F32, STRIDED, UNKNOWNS, 1),
];

fn plan_first(index: usize) -> Result<()> {
    let (element, (_, layout), n, batch) = FIRST_PLANS[index];
    let began = Instant::now();
    let gpu = Gpu::new(0)?;
    let opened = began.elapsed();
    let folder = env::var_os(FOLDER_VARIABLE).map(PathBuf::from);
    folder.iter().filter(|folder| folder.exists()).try_for_each(|folder| gpu.use_kernels_in(folder))?;
    let _plan = gpu.plan(&Problem::of_type(element, layout(n, batch)))?;
    gpu.synchronize()?;
    println!("{} {}", opened.as_secs_f64() * 1e3, (began.elapsed() - opened).as_secs_f64() * 1e3);
    Ok(folder.iter().try_for_each(|folder| gpu.save_kernels(folder).map(drop))?)
}

/// The milliseconds that a new process takes to open the GPU, and then to plan.
fn time_first_plan(index: usize, cache: &Path, folder: Option<&Path>) -> Result<(f64, f64)> {
    let output = Command::new(env::current_exe()?)
        .env(CHILD_VARIABLE, index.to_string())
        .env("TRIBATCH_CACHE_DIR", cache)
        .envs(folder.map(|folder| (FOLDER_VARIABLE, folder)))
        .stderr(Stdio::inherit())
        .output()?;
    let printed = String::from_utf8(output.stdout)?;
    let (opening, planning) = printed.trim().split_once(' ').ok_or("planning failed")?;
    Ok((opening.parse()?, planning.parse()?))
}

fn first_plans() -> Result<()> {
    println!("Milliseconds in a new process");
    println!(
        "{:<16}{:>9}{:>9}{:>10}{:>10}{:>11}{:>11}",
        "", "n", "batch", "Gpu::new", "cold", "warm", "shipped"
    );
    for (index, (element, (name, _), n, batch)) in FIRST_PLANS.into_iter().enumerate() {
        let root = tempfile::tempdir()?;
        let [cache, empty_cache, folder] = ["cache", "empty", "shipped"].map(|name| root.path().join(name));
        let (_, cold) = time_first_plan(index, &cache, Some(&folder))?;
        let (opening, warm) = time_first_plan(index, &cache, None)?;
        let (_, shipped) = time_first_plan(index, &empty_cache, Some(&folder))?;
        assert!(!empty_cache.exists(), "nothing was compiled");
        println!(
            "{element} {name:<12}{n:>9}{batch:>9}{opening:>10.0}{cold:>10.0}{warm:>11.1}{shipped:>11.1}"
        );
    }
    Ok(())
}

fn scratch_rows(gpu: &Gpu, element: ElementType) -> tribatch::Result<Vec<String>> {
    let sizes = [8, 256, 4096, 1 << 16, UNKNOWNS];
    let shapes: Vec<_> =
        [STRIDED, INTERLEAVED].into_iter().flat_map(|each| sizes.map(|n| (each, n))).collect();
    let row = |((name, layout), n): (Arrangement, usize)| {
        let verified = Problem::of_type(element, layout(n, UNKNOWNS / n));
        let pivoted = verified.clone().with_accuracy(Accuracy::Pivoted);
        let mut row = format!("{element} {name:<12}{n:>9}");
        for problem in [
            verified.clone(),
            verified.clone().in_place(),
            pivoted.clone(),
            pivoted.in_place(),
            verified.periodic(),
        ] {
            row += &format!("{:>11.1}", gpu.plan(&problem)?.scratch_bytes() as f64 / f64::from(1 << 20));
        }
        Ok(row)
    };
    shapes.into_par_iter().map(row).collect()
}

fn main() -> Result<()> {
    if let Ok(index) = env::var(CHILD_VARIABLE) {
        return plan_first(index.parse()?);
    }
    first_plans()?;
    let gpu = Gpu::new(0)?;
    println!("\n{gpu}: MiB of scratch for {UNKNOWNS} unknowns");
    println!(
        "{:<16}{:>9}{:>11}{:>11}{:>11}{:>11}{:>11}",
        "", "n", "verified", "in place", "pivoted", "in place", "periodic"
    );
    let (single, double) = rayon::join(|| scratch_rows(&gpu, F32), || scratch_rows(&gpu, F64));
    println!("{}", [single?, double?].concat().join("\n"));
    Ok(())
}
