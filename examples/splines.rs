//! Natural cubic splines through recorded signals: `cargo run --release --example splines`.
//!
//! A spline's B-spline coefficients solve `(c[i-1] + 4 c[i] + c[i+1]) / 6 = sample[i]`. The solver reads the
//! interleaved `i16` samples as they are, and writes the coefficients channel after channel, in `f32`.

mod common;

use std::f64::consts::PI;

use common::{Result, check};
use tribatch::{Cpu, Device, ElementType, Layout, Operand, Problem, Tridiagonal};

const SAMPLES: usize = 1000;
const CHANNELS: usize = 32;

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

/// What a channel hears at a time, counted in samples. It is straight at both ends, as a natural spline is.
fn signal(channel: usize, time: f64) -> f64 {
    30_000.0 * (PI * (channel + 1) as f64 * time / (SAMPLES - 1) as f64).sin()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let sample = |at: usize| signal(at % CHANNELS, (at / CHANNELS) as f64).round() as i16;
    let samples = device.upload(&(0..SAMPLES * CHANNELS).map(sample).collect::<Vec<_>>())?;

    // With no curvature at an end, the coefficient there is the sample.
    let (mut off, mut diag) = ([1.0f32 / 6.0; SAMPLES], [4.0f32 / 6.0; SAMPLES]);
    for end in [0, SAMPLES - 1] {
        (off[end], diag[end]) = (0.0, 1.0);
    }
    let (off, diag) = (device.upload(&off)?, device.upload(&diag)?);

    let problem = Problem::<f32>::new(Layout::strided(SAMPLES, CHANNELS))
        .with_layout(Operand::MATRIX, Layout::c_order(&[SAMPLES])?)
        .with_layout(Operand::Rhs, Layout::interleaved(SAMPLES, CHANNELS))
        .with_type(Operand::Rhs, ElementType::I16);
    let mut plan = device.plan(&problem)?;
    let mut coefficients = device.zeros::<f32>(SAMPLES * CHANNELS)?;
    plan.solve(Tridiagonal::new(&off, &diag, &off), &samples, &mut coefficients)?;
    plan.status()?.all_solved()?;

    let mut errors = Vec::new();
    for (channel, coefficients) in device.download(&coefficients)?.chunks(SAMPLES).enumerate() {
        for (first, c) in coefficients.windows(4).enumerate() {
            let halfway = (c[0] + 23.0 * (c[1] + c[2]) + c[3]) / 48.0;
            errors.push(f64::from(halfway) - signal(channel, first as f64 + 1.5));
        }
    }
    // Rounding the samples moves the spline by up to 0.78 of a count. Straight lines would be 38 counts off.
    check(&format!("halfway between samples on {device}"), errors, 1.0)
}
