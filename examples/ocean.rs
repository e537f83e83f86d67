//! Vertical mixing in an ocean basin: `cargo run --release --example ocean`.
//!
//! Each column has its own depth and diffusivity, and mixes its heat and its salt in one pass. Cells of rock lie outside
//! its range, so they may hold anything. The arrays are stored level by level.

mod common;

use std::f64::consts::PI;

use common::{Result, check};
use tribatch::{Arguments, Boundary, Cpu, Device, Layout, Operand, Problem};

const LEVELS: usize = 40;
const SIDE: usize = 48;
const COLUMNS: usize = SIDE * SIDE;
const STEPS: i32 = 24;
/// The mean of each tracer, and how far the surface lies from it.
const TRACERS: [(f64, f64); 2] = [(12.0, 8.0), (35.0, -1.5)];

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

/// The wet levels of a column: a bowl, with land in the corners.
fn depth(column: usize) -> usize {
    let [y, x] = [column / SIDE, column % SIDE].map(|at| 2.0 * at as f64 / SIDE as f64 - 1.0);
    (LEVELS as f64 * (1.2 - x * x - y * y).clamp(0.0, 1.0)) as usize
}

/// The diffusivity, times the time step, over a level's thickness squared.
fn mixing(column: usize) -> f64 {
    0.1 + 5.0 * column as f64 / COLUMNS as f64
}

/// A cosine that each implicit step damps by a known factor, or NaN in rock.
fn exact((mean, swing): (f64, f64), steps: i32) -> Vec<f64> {
    let at = |level: usize, column: usize| {
        let angle = PI / depth(column) as f64;
        let damping = 1.0 + 2.0 * mixing(column) * (1.0 - angle.cos());
        let wave = (angle * (level as f64 + 0.5)).cos() / damping.powi(steps);
        if level < depth(column) { mean + swing * wave } else { f64::NAN }
    };
    (0..LEVELS * COLUMNS).map(|cell| at(cell / COLUMNS, cell % COLUMNS)).collect()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let problem = Problem::<f64>::new(Layout::interleaved(LEVELS, COLUMNS))
        .with_conductances([Boundary::Insulated; 2])
        .with_layout(Operand::Conductance, Layout::c_order(&[COLUMNS, 1])?)
        .with_ranges()
        .with_layout(Operand::Start, Layout::scalar());
    let mut plan = device.plan(&problem.with_step().with_sides(2).in_place())?;
    let mixing = device.upload(&Vec::from_iter((0..COLUMNS).map(mixing)))?;
    let (surface, floor) =
        (device.upload(&[0u32])?, device.upload(&Vec::from_iter((0..COLUMNS).map(|at| depth(at) as u32)))?);
    let (mut heat, mut salt) = (device.upload(&exact(TRACERS[0], 0))?, device.upload(&exact(TRACERS[1], 0))?);

    for _ in 0..STEPS {
        let columns = Arguments::new(&mut heat).with(Operand::Start, &surface).with(Operand::Stop, &floor);
        plan.solve_with(
            columns
                .with(Operand::Conductance, &mixing)
                .with_step(1.0, 0.0)
                .with_side(Arguments::new(&mut salt)),
        )?;
    }
    assert_eq!(plan.failures()?, 0);

    let found = [device.download(&heat)?, device.download(&salt)?].concat();
    let pairs = found.into_iter().zip(TRACERS.into_iter().flat_map(|tracer| exact(tracer, STEPS)));
    let errors = pairs.filter(|(_, exact)| !exact.is_nan()).map(|(found, exact)| found - exact);
    check(&format!("heat and salt after {STEPS} steps on {device}"), errors, 1e-11)
}
