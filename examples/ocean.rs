//! Vertical mixing in an ocean basin: `cargo run --release --example ocean`.
//!
//! Each column has its own depth and diffusivity. Rows below the sea floor are rows of the identity, so that
//! columns of every depth, and dry land too, share one batch. The arrays are stored level by level.

mod common;

use std::f64::consts::PI;

use common::{Result, check};
use tribatch::{Cpu, Device, Layout, Problem, Tridiagonal};

const LEVELS: usize = 40;
const SIDE: usize = 48;
const COLUMNS: usize = SIDE * SIDE;
const STEPS: i32 = 24;
/// What cells of rock hold.
const ROCK: f64 = -999.0;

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

/// The coupling through the top of a cell. No heat crosses the surface or the floor.
fn coupling(level: usize, column: usize) -> f64 {
    if (1..depth(column)).contains(&level) { mixing(column) } else { 0.0 }
}

/// Warm water over cold, as a cosine that each implicit step damps by a known factor.
fn exact_temperature(level: usize, column: usize, steps: i32) -> f64 {
    if level >= depth(column) {
        return ROCK;
    }
    let angle = PI / depth(column) as f64;
    let damping = 1.0 + 2.0 * mixing(column) * (1.0 - angle.cos());
    12.0 + 8.0 * (angle * (level as f64 + 0.5)).cos() / damping.powi(steps)
}

fn on_grid(value: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..LEVELS * COLUMNS).map(|at| value(at / COLUMNS, at % COLUMNS)).collect()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let lower = device.upload(&on_grid(|level, column| -coupling(level, column)))?;
    let upper = device.upload(&on_grid(|level, column| -coupling(level + 1, column)))?;
    let diag = on_grid(|level, column| 1.0 + coupling(level, column) + coupling(level + 1, column));
    let diag = device.upload(&diag)?;
    let mut temperature = device.upload(&on_grid(|level, column| exact_temperature(level, column, 0)))?;

    let mut plan = device.plan(&Problem::<f64>::new(Layout::interleaved(LEVELS, COLUMNS)).in_place())?;
    for _ in 0..STEPS {
        plan.solve_in_place(Tridiagonal::new(&lower, &diag, &upper), &mut temperature)?;
    }
    assert_eq!(plan.failures()?, 0);

    let found = device.download(&temperature)?;
    let errors =
        on_grid(|level, column| found[level * COLUMNS + column] - exact_temperature(level, column, STEPS));
    check(&format!("water and rock after {STEPS} steps on {device}"), errors, 1e-11)
}
