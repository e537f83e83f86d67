//! The pressure in a channel: `cargo run --release --example poisson`.
//!
//! The channel is periodic along x and has closed walls in y. An FFT along x leaves one tridiagonal system in y
//! for each wavenumber. They have one real conductance, and differ only by a shift. Only differences of
//! pressure matter, so the system of wavenumber zero is singular, and the solver sets its last unknown to zero.

mod common;

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use common::{Result, check};
use rustfft::FftPlanner;
use tribatch::num_complex::Complex64;
use tribatch::{Arguments, Boundary, Cpu, Device, ElementType, Layout, Operand, Problem};

const NX: usize = 128;
const NY: usize = 96;

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

fn exact_pressure(y: usize, x: usize) -> f64 {
    let (along, across) = (TAU * x as f64 / NX as f64, PI * (y as f64 + 0.5) / NY as f64);
    (along.sin() * across.cos()).exp() + (2.0 * across).cos()
}

/// The five-point Laplacian of that pressure. Nothing flows through the walls.
fn source(y: usize, x: usize) -> f64 {
    let neighbours =
        [(y, (x + 1) % NX), (y, (x + NX - 1) % NX), (y.saturating_sub(1), x), ((y + 1).min(NY - 1), x)];
    neighbours.iter().map(|&(j, i)| exact_pressure(j, i) - exact_pressure(y, x)).sum()
}

fn on_grid<T>(value: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..NY * NX).map(|at| value(at / NX, at % NX)).collect()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let problem = Problem::<Complex64>::new(Layout::c_order(&[NY, NX])?)
        .along(0)
        .with_conductances([Boundary::Insulated; 2])
        .with_layout(Operand::Conductance, Layout::scalar())
        .with_shift()
        .with_type([Operand::Conductance, Operand::Shift], ElementType::F64)
        .in_place();
    let mut plan = device.plan(&problem)?;
    let shift: [f64; NX] = from_fn(|wave| 2.0 - 2.0 * (TAU * wave as f64 / NX as f64).cos());
    let (one, shift) = (device.upload(&[1.0f64])?, device.upload(&shift)?);
    let mut ffts = FftPlanner::new();

    let mut field = on_grid(|y, x| Complex64::from(-source(y, x) / NX as f64));
    ffts.plan_fft_forward(NX).process(&mut field);
    let mut waves = device.upload(&field)?;
    plan.solve_with(
        Arguments::new(&mut waves).with(Operand::Conductance, &one).with(Operand::Shift, &shift),
    )?;
    plan.status()?.all_solved()?;
    let mut pressure = device.download(&waves)?;
    ffts.plan_fft_inverse(NX).process(&mut pressure);

    // That makes the mean pressure along the last wall zero.
    let level = (0..NX).map(|x| exact_pressure(NY - 1, x)).sum::<f64>() / NX as f64;
    let errors = on_grid(|y, x| (pressure[y * NX + x] + level - exact_pressure(y, x)).norm());
    check(&format!("the pressure on {device}"), errors, 1e-10)
}
