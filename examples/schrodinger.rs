//! Wave packets going round a ring: `cargo run --release --example schrodinger`.
//!
//! With `H = -δ² / 2`, a Crank-Nicolson step solves `(1 + i H dt / 2) ψ' = (1 - i H dt / 2) ψ`, in one periodic pass for
//! each packet. The step is unitary, so it keeps the norm.

mod common;

use std::f64::consts::TAU;

use common::{Result, check};
use tribatch::num_complex::Complex64;
use tribatch::{Arguments, Cpu, Device, Layout, Operand, Problem};

const POINTS: usize = 128;
const PACKETS: usize = 16;
/// Long enough for the faster packets to cross the point where the ring is joined.
const STEPS: i32 = 100;
const DT: f64 = 1.5;

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

fn run<D: Device>(device: &D) -> Result<()> {
    let rings = Problem::<Complex64>::new(Layout::strided(POINTS, PACKETS)).periodic();
    let hopping =
        rings.with_conductances(Default::default()).with_layout(Operand::Conductance, Layout::scalar());
    let (mut plan, start) = (device.plan(&hopping.with_step().in_place())?, exact_packets(0));
    let (half, mut psi) = (device.upload(&[Complex64::from(0.5)])?, device.upload(&start)?);
    let alpha = Complex64::new(0.0, DT / 2.0);
    for _ in 0..STEPS {
        plan.solve_with(Arguments::new(&mut psi).with(Operand::Conductance, &half).with_step(alpha, -alpha))?;
    }
    assert_eq!(plan.failures()?, 0);

    let psi = device.download(&psi)?;
    let errors = psi.iter().zip(exact_packets(STEPS)).map(|(found, exact)| (found - exact).norm());
    check(&format!("{STEPS} steps on {device}"), errors, 1e-12)?;
    let norm = |packet: &[Complex64]| packet.iter().map(Complex64::norm_sqr).sum::<f64>();
    let drifts = psi.chunks(POINTS).zip(start.chunks(POINTS)).map(|(now, then)| norm(now) / norm(then) - 1.0);
    check("the norms", drifts, 1e-12)
}

/// Gaussian packets of rising momentum, as sums of plane waves. Each step turns a wave by a known angle.
fn exact_packets(steps: i32) -> Vec<Complex64> {
    let wave = |packet: usize, point: usize, offset: i32| {
        let momentum = TAU * f64::from(packet as i32 + offset) / POINTS as f64;
        let turn = 2.0 * ((1.0 - momentum.cos()) * DT / 2.0).atan();
        let phase = momentum * (point as f64 - POINTS as f64 / 2.0) - f64::from(steps) * turn;
        Complex64::from_polar(0.2 * (-f64::from(offset * offset) / 8.0).exp(), phase)
    };
    let value = |at: usize| (-10..=10).map(|offset| wave(at / POINTS, at % POINTS, offset)).sum();
    (0..PACKETS * POINTS).map(value).collect()
}
