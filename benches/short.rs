//! What one system of ten rows costs on the CPU, beside a plain Thomas loop with no check.
//!
//! `cargo bench --bench short` prints nanoseconds by the wall clock.

use std::hint::black_box;
use std::time::Instant;

use tribatch::{Cpu, Device, Layout, Problem, Result, Tridiagonal};

const ROWS: usize = 10;
const ROUNDS: usize = 15;
const CALLS: u32 = 20_000;

fn median_ns(mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        (0..CALLS).try_for_each(|_| call())?;
        times.push(began.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS));
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn thomas([lower, diag, upper, rhs]: [&[f64]; 4], x: &mut [f64]) {
    let (mut ratios, mut ratio, mut carried) = ([0.0; ROWS], 0.0, 0.0);
    for i in 0..x.len() {
        let pivot = diag[i] - lower[i] * ratio;
        (ratio, carried) = (upper[i] / pivot, (rhs[i] - lower[i] * carried) / pivot);
        (ratios[i], x[i]) = (ratio, carried);
    }
    for i in (1..x.len()).rev() {
        x[i - 1] -= ratios[i - 1] * x[i];
    }
}

fn main() -> Result<()> {
    let ([off, diag, rhs, mut x], layout) =
        ([-1.0, 4.0, 1.0, 0.0].map(|entry| vec![entry; ROWS]), Layout::strided(ROWS, 1));
    let matrix = || Tridiagonal::new(black_box(&off), black_box(&diag), black_box(&off));
    let mut plan = Cpu::new().plan(&Problem::<f64>::new(layout))?;
    let plain = median_ns(|| {
        thomas(black_box([&off, &diag, &off, &rhs]), black_box(&mut x));
        Ok(())
    })?;
    let planned = median_ns(|| plan.solve(matrix(), black_box(&rhs), black_box(&mut x)))?;
    let one_call = median_ns(|| {
        tribatch::solve::<f64>(matrix(), black_box(&rhs), black_box(layout)).map(|x| drop(black_box(x)))
    })?;
    for (name, ns) in [("a plain loop", plain), ("Plan::solve", planned), ("tribatch::solve", one_call)] {
        println!("{name:<16}{ns:>6.0} ns{:>6.1} times", ns / plain);
    }
    Ok(())
}
