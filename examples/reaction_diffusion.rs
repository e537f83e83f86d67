//! Three species that react and diffuse in closed tubes: `cargo run --release --example reaction_diffusion`.
//!
//! A and B turn into each other thousands of times in a step, while B slowly decays to C. An implicit step takes the
//! reactions and the diffusion together, so each cell has three unknowns and the matrix has 3 x 3 blocks.

mod common;

use std::f64::consts::PI;

use common::{Result, check};
use nalgebra::{Matrix3, Vector3};
use tribatch::{Cpu, Device, Layout, Operand, Problem, Tridiagonal};

const CELLS: usize = 100;
const TUBES: usize = 64;
const STEPS: usize = 10;
/// Each species' diffusivity, times the time step, over a cell's width squared.
const DIFFUSION: Vector3<f64> = Vector3::new(8.0, 2.0, 0.5);
/// The phase of the first concentrations advances by this much from cell to cell.
const ANGLE: f64 = 3.0 * PI / CELLS as f64;

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

/// The rates in a tube, times the time step. Entry `(i, j)` is what species `j` gives to species `i`.
fn reactions(tube: usize) -> Matrix3<f64> {
    let (forth, back, decay) = (1e4, 3e3, 0.01 * (tube + 1) as f64);
    Matrix3::new(-forth, back, 0.0, forth, -back - decay, 0.0, 0.0, decay, 0.0)
}

/// There is only A at first. Its mean and its cosine keep their shapes, so a step of each is one 3 x 3 system.
fn exact(steps: usize) -> Vec<f64> {
    let mut all = Vec::new();
    for tube in 0..TUBES {
        let [mean, swing] = [0.0, ANGLE].map(|angle| {
            let damping = Matrix3::from_diagonal(&DIFFUSION) * (2.0 - 2.0 * angle.cos());
            let step = (Matrix3::identity() + damping - reactions(tube)).lu();
            (0..steps).fold(Vector3::new(1.0, 0.0, 0.0), |old, _| step.solve(&old).expect("it is regular"))
        });
        for cell in 0..CELLS {
            all.extend_from_slice((mean + swing * (ANGLE * (cell as f64 + 0.5)).cos()).as_slice());
        }
    }
    all
}

fn run<D: Device>(device: &D) -> Result<()> {
    let (diffusion, mut diag) = (Matrix3::from_diagonal(&DIFFUSION), Vec::new());
    for (tube, cell) in (0..TUBES * CELLS).map(|at| (at / CELLS, at % CELLS)) {
        let neighbours = if cell == 0 || cell == CELLS - 1 { 1.0 } else { 2.0 };
        let block = Matrix3::identity() + diffusion * neighbours - reactions(tube);
        // nalgebra stores columns, and the problem takes rows.
        diag.extend_from_slice(block.transpose().as_slice());
    }
    let (off, diag) = (device.upload((-diffusion).as_slice())?, device.upload(&diag)?);

    let problem = Problem::<f64>::new(Layout::c_order(&[TUBES, CELLS, 3])?)
        .with_blocks()
        .with_layout([Operand::Lower, Operand::Upper], Layout::c_order(&[3, 3])?);
    let (mut plan, mut species) = (device.plan(&problem.in_place())?, device.upload(&exact(0))?);
    for _ in 0..STEPS {
        plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut species)?;
    }
    assert_eq!(plan.failures()?, 0);

    let errors = device.download(&species)?.into_iter().zip(exact(STEPS)).map(|(found, exact)| found - exact);
    check(&format!("three species after {STEPS} steps on {device}"), errors, 1e-9)
}
