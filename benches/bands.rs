//! Five diagonals and blocks against the floor, at about 2^25 unknowns. Every answer is checked.
//!
//! `cargo bench --all-features --bench bands -- [five] [blocks] [f32] [f64] [shapes]` prints a row for each case. With `shapes` it
//! also times the next few of the planner's choices, each beside its estimate.

use rayon::prelude::*;
use tribatch::measure::routes::Width;
use tribatch::measure::{Data, Floor, Timer, Workload};
use tribatch::{Device, ElementType, Gpu, Layout, Problem, Result, Strategy, Tuner};

const UNKNOWNS: usize = 1 << 25;
const OTHER_SHAPES: usize = 5;

/// An odd n gets an odd batch.
fn case(
    width: Width,
    element: ElementType,
    n: usize,
    is_interleaved: bool,
) -> Result<(String, Problem<ElementType>)> {
    let batch = (UNKNOWNS / n / width.block()).max(1) | (n & 1);
    let (name, layout) = match is_interleaved {
        true => ("interleaved", Layout::interleaved(n, batch)),
        false => ("strided", Layout::strided(n, batch)),
    };
    let problem = width.problem(element, layout, 1, false)?.with_strategy(Strategy::NATIVE);
    Ok((format!("{width:<13} {element} {name:<11} {n:>8}"), problem))
}

fn main() -> Result<()> {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let wants = |word: &str, other: &str| has(word) || !has(other);
    let mut cases = Vec::new();
    for (element, word, other) in [(ElementType::F32, "f32", "f64"), (ElementType::F64, "f64", "f32")] {
        let five = [64, 101, 255, 1023, 4097, 1_000_003].map(|n| (Width::Pentadiagonal, n));
        let blocks = (2..=8).flat_map(|block| [65, 256].map(|n| (Width::Blocks(block), n)));
        for (width, n) in five.into_iter().filter(|_| wants(word, other) && wants("five", "blocks")) {
            cases.extend([case(width, element, n, false)?, case(width, element, n, true)?]);
        }
        for (width, n) in blocks.filter(|_| wants(word, other) && wants("blocks", "five")) {
            cases.push(case(width, element, n, false)?);
        }
    }

    let (gpu, count) = (Gpu::new(0)?, 1 + if has("shapes") { OTHER_SHAPES } else { 0 });
    let shapes = |problem| -> Result<Vec<_>> {
        Ok(Tuner::new().candidates(&gpu, problem)?.into_iter().take(count).collect())
    };
    // The kernels compile side by side, and the plans' scratch is not held meanwhile.
    cases.par_iter().try_for_each(|(_, problem)| {
        shapes(problem)?
            .into_iter()
            .try_for_each(|(shape, _)| gpu.plan(&problem.clone().with_strategy(shape)).map(drop))
    })?;

    println!("{gpu}: microseconds, share of the floor, kernel shape and estimate");
    let (mut timer, mut floor, mut workload) = (Timer::new(&gpu)?, Floor::new(&gpu)?, Workload::new(&gpu)?);
    for (name, problem) in &cases {
        workload.load(problem, Data::Dominant, 1)?;
        for (shape, estimate) in shapes(problem)? {
            let mut plan = gpu.plan(&problem.clone().with_strategy(shape))?;
            let solve = workload.time_plan(&mut timer, &mut plan)?;
            assert!(
                solve.is_right() && plan.status()?.repaired() == 0,
                "{plan}: LAPACK's ratio is {}",
                solve.worst_ratio
            );
            // After the solve, since just after a large allocation the floor runs up to a sixth slower.
            let (us, floor_us) =
                (solve.timing.median_us, floor.time(&mut timer, workload.traffic())?.median_us);
            println!("{name} {us:>7.0} {:.2} {shape:<22} {estimate:>7.0}", floor_us / us);
        }
    }
    Ok(())
}
