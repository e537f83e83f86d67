//! Whittaker smoothing of spectra with gaps: `cargo run --release --example whittaker`.
//!
//! The smooth curve `z` makes `sum(w (z - y)^2) + lambda sum((D z)^2)` least, where `D` takes second differences. So it
//! solves `(lambda D'D + W) z = W y`. All the spectra share the five diagonals of `lambda D'D`, and the weights are a shift.

mod common;

use common::{Result, check};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tribatch::{Arguments, Cpu, Device, Layout, Operand, Pentadiagonal, Problem};

const BINS: usize = 500;
const SPECTRA: usize = 200;
const LAMBDA: f64 = 1000.0;
const NOISE: f64 = 0.1;

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu);
    }
    run(&Cpu::new())
}

/// A peak on a sloping baseline.
fn clean(spectrum: usize, bin: usize) -> f64 {
    let from_peak = (bin as f64 - 150.0 - spectrum as f64) / 50.0;
    (-from_peak * from_peak).exp() + bin as f64 / BINS as f64
}

/// Each spectrum has lost 15 bins in a row, and its odd bins count for half.
fn weight(spectrum: usize, bin: usize) -> f64 {
    let gap = 50 + 2 * spectrum;
    if (gap..gap + 15).contains(&bin) { 0.0 } else { [1.0, 0.5][bin % 2] }
}

fn in_each_bin(mut value: impl FnMut(usize, usize) -> f64) -> Vec<f64> {
    (0..SPECTRA * BINS).map(|at| value(at / BINS, at % BINS)).collect()
}

fn run<D: Device>(device: &D) -> Result<()> {
    let (mut random, weights) = (StdRng::seed_from_u64(1), in_each_bin(weight));
    let noisy = in_each_bin(|spectrum, bin| clean(spectrum, bin) + random.random_range(-NOISE..NOISE));
    let weighted = Vec::from_iter(weights.iter().zip(&noisy).map(|(w, y)| w * y));

    // Fewer differences reach the bins at each end.
    let (mut off, mut diag) = ([-4.0 * LAMBDA; BINS - 1], [6.0 * LAMBDA; BINS]);
    [off[0], off[BINS - 2]] = [-2.0 * LAMBDA; 2];
    [diag[0], diag[1], diag[BINS - 2], diag[BINS - 1]] = [LAMBDA, 5.0 * LAMBDA, 5.0 * LAMBDA, LAMBDA];
    let (outer, off, diag) = (device.upload(&[LAMBDA])?, device.upload(&off)?, device.upload(&diag)?);

    let spectra = Layout::strided(BINS, SPECTRA);
    let problem = Problem::<f64>::new(spectra)
        .pentadiagonal()
        .with_short_off_diagonals()
        .with_layout([Operand::Lower2, Operand::Upper2], Layout::scalar())
        .with_layout([Operand::Lower, Operand::Upper], Layout::c_order(&[BINS - 1])?)
        .with_layout(Operand::Diag, Layout::c_order(&[BINS])?)
        .with_shift()
        .with_layout(Operand::Shift, spectra);
    let mut plan = device.plan(&problem.in_place())?;
    let (shift, mut smooth) = (device.upload(&weights)?, device.upload(&weighted)?);
    let penalty = Pentadiagonal::short(&outer, &off, &diag, &off, &outer);
    plan.solve_with(Arguments::new(&mut smooth).with_matrix(penalty).with(Operand::Shift, &shift))?;
    plan.status()?.all_solved()?;
    let smooth = device.download(&smooth)?;

    // The sum is flat where it is least. Its slopes come from the differences, so wrong diagonals would show too.
    let mut slopes = Vec::from_iter((0..smooth.len()).map(|at| weights[at] * (smooth[at] - noisy[at])));
    for (at, z) in smooth.windows(3).enumerate().filter(|(at, _)| at % BINS < BINS - 2) {
        for (slope, tap) in slopes[at..].iter_mut().zip([1.0, -2.0, 1.0]) {
            *slope += LAMBDA * tap * (z[0] - 2.0 * z[1] + z[2]);
        }
    }
    check(&format!("the slopes of the sum on {device}"), slopes, 1e-9)?;

    let squares = smooth.iter().zip(in_each_bin(clean)).map(|(found, clean)| (found - clean).powi(2));
    // The root mean square of the noise was 0.058.
    check(
        "the root mean square from the clean spectra",
        [(squares.sum::<f64>() / smooth.len() as f64).sqrt()],
        0.025,
    )
}
