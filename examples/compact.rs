//! A sixth-order derivative along each axis of a grid: `cargo run --release --example compact`.
//!
//! Lele's compact scheme solves `f'[i-1] / 3 + f'[i] + f'[i+1] / 3` for a five-point stencil of `f`, which the solve makes
//! as it loads `f`. The grid is periodic along x. Along y it has walls, where two rows at each end are one-sided and of fifth order.

mod common;

use std::f64::consts::TAU;

use common::{Result, check};
use tribatch::{Cpu, Device, Layout, Operand, Problem, Stencil, Tridiagonal};

const NX: usize = 96;
const NY: usize = 128;
const TAPS: [f64; 5] = [-1.0 / 36.0, -7.0 / 9.0, 0.0, 7.0 / 9.0, 1.0 / 36.0];
/// Explicit differences for the first two rows, in sixtieths.
const WALL: [[f64; 6]; 2] =
    [[-137.0, 300.0, -300.0, 200.0, -75.0, 12.0], [-12.0, -65.0, 120.0, -60.0, 20.0, -3.0]];

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

/// A function of the phases along y and x, which advance by this much from point to point.
const STEPS: [f64; 2] = [2.0 / NY as f64, TAU / NX as f64];

fn on_grid(value: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    (0..NY * NX).map(|at| value((at / NX) as f64 * STEPS[0], (at % NX) as f64 * STEPS[1])).collect()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let (grid, field) =
        (Problem::<f64>::new(Layout::c_order(&[NY, NX])?), on_grid(|y, x| y.cos() * x.sin().exp()));
    let (field, one) = (device.upload(&field)?, device.upload(&[1.0f64])?);
    let differentiate = |name, problem: Problem<f64>, off: &[f64], step: f64, exact: Vec<f64>| {
        let problem = problem.with_layout(Operand::Diag, Layout::scalar());
        let mut plan = device
            .plan(&problem.with_layout([Operand::Lower, Operand::Upper], Layout::c_order(&[off.len()])?))?;
        let (off, mut slopes) = (device.upload(off)?, device.zeros::<f64>(NY * NX)?);
        plan.solve(Tridiagonal::new(&off, &one, &off), &field, &mut slopes)?;
        plan.status()?.all_solved()?;
        let errors =
            device.download(&slopes)?.into_iter().zip(exact).map(|(found, exact)| found / step - exact);
        check(&format!("the slope along {name} on {device}"), errors, 2e-8)
    };

    let along_x = grid.clone().along(1).periodic().with_stencil(Stencil::new(&TAPS));
    differentiate("x", along_x, &[1.0 / 3.0], STEPS[1], on_grid(|y, x| y.cos() * x.cos() * x.sin().exp()))?;

    let [first, second] = WALL.map(|row| row.map(|tap| tap / 60.0));
    let [last, next_to_last] = [first, second].map(|row| Vec::from_iter(row.iter().rev().map(|tap| -tap)));
    let stencil = Stencil::new(&TAPS).with_ends(&[&first, &second], &[&next_to_last, &last]);
    let off = Vec::from_iter((0..NY).map(|row| if (2..NY - 2).contains(&row) { 1.0 / 3.0 } else { 0.0 }));
    differentiate(
        "y",
        grid.along(0).with_stencil(stencil),
        &off,
        STEPS[0],
        on_grid(|y, x| -y.sin() * x.sin().exp()),
    )
}
