//! What solving in place costs, on the 40 grids of `tribatch bench --grids 40 --seed 2026`. Every answer is checked.
//!
//! `cargo bench --all-features --bench in_place -- [f64] [shared] [cpu]` prints a row for each grid.

use rayon::prelude::*;
use tribatch::measure::routes::Grid;
use tribatch::measure::{Data, Floor, HasFloor, Timer, Workload};
use tribatch::{Cpu, ElementType, Gpu, Layout, Operand, Problem, Result};

const SEED: u64 = 2026;
const GRIDS: u64 = 40;

fn run<D: HasFloor>(device: &D, unknowns: usize, element: ElementType, shares_matrix: bool) -> Result<()> {
    let grids =
        (0..GRIDS).map(|index| Grid::seeded(SEED << 32 | index, unknowns)).collect::<Result<Vec<_>>>()?;
    let problems = |grid: &Grid| -> Result<_> {
        let (shape, axis) = (grid.shape(), grid.axis());
        let mut problem = Problem::of_type(element, Layout::c_order(shape.extents())?).along(axis);
        if shares_matrix {
            problem = problem.with_layout(Operand::MATRIX, Layout::c_order(&[shape.extents()[axis]])?);
        }
        Ok([problem.clone(), problem.in_place()])
    };
    // The kernels compile side by side, and the plans' scratch is not held meanwhile.
    grids
        .par_iter()
        .try_for_each(|grid| problems(grid)?.iter().try_for_each(|problem| device.plan(problem).map(drop)))?;

    println!("{device}, {element}: microseconds and share of the floor, out of place and in place");
    let (mut timer, mut floor, mut workload) =
        (Timer::new(device)?, Floor::new(device)?, Workload::new(device)?);
    for grid in &grids {
        print!("{:<24} axis {}", grid.shape().to_string(), grid.axis());
        for problem in problems(grid)? {
            let mut plan = device.plan(&problem)?;
            workload.load(&problem, Data::Dominant, 1)?;
            let solve = workload.time_plan(&mut timer, &mut plan)?;
            assert!(solve.is_right(), "{plan}: LAPACK's ratio is {}", solve.worst_ratio);
            let (us, floor_us) =
                (solve.timing.median_us, floor.time(&mut timer, workload.traffic())?.median_us);
            print!("{us:>9.0} {:.2} {:<22}", floor_us / us, plan.strategy().to_string());
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let element = if has("f64") { ElementType::F64 } else { ElementType::F32 };
    match has("cpu") {
        true => run(&Cpu::new(), 1 << 23, element, has("shared")),
        false => run(&Gpu::new(0)?, 1 << 25, element, has("shared")),
    }
}
