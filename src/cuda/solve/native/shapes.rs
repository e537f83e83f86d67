//! Which kernel shapes suit a problem, and how long each should take.

use super::recipe::{Answers, Recipe, is_worth_fixing};
use super::staging::{Route, bank_conflicts};
use super::systems::{Dense, RHS, SOLUTION, Strided};
use super::tiling::{Cut, LARGEST_CLUSTER, REGISTERS_PER_MULTIPROCESSOR, Spare, Tiling, systems_first};
use crate::cuda::Limits;
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Result, Strategy};

/// The native strategies that apply, each with its estimated microseconds, best first.
pub(crate) fn ranked(spec: &Spec, limits: &Limits) -> Vec<(Strategy, f64)> {
    if spec.accuracy == Accuracy::Pivoted {
        return vec![(Strategy::NATIVE, (2.2 * floor_us(spec, limits)).max(6.0 + 0.7 * spec.n as f64))];
    }
    let fits = |&(shape, _): &(KernelShape, f64)| Recipe::new(spec, shape, Answers::Own, limits).is_ok();
    let shapes = by_estimate(spec, Answers::Own, limits).into_iter().filter(fits);
    shapes.map(|(shape, time)| (Strategy::native(shape), time)).collect()
}

/// The recipe of the best shape that fits.
pub(super) fn best(spec: &Spec, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let mut failure = Error::unsupported(Strategy::NATIVE, "it has more tiles than a grid can hold");
    for (shape, _) in by_estimate(spec, answers, limits) {
        match Recipe::new(spec, shape, answers, limits) {
            Ok(recipe) => return Ok(recipe),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn by_estimate(spec: &Spec, answers: Answers, limits: &Limits) -> Vec<(KernelShape, f64)> {
    let (spare, dense): (_, Option<Dense>) = match answers {
        Answers::Own => (Spare::Unused, None),
        Answers::Elsewhere(dense) => (Spare::Given, Some(dense)),
        Answers::InSolution => (Spare::Given, None),
    };
    let arrays = Strided::all(spec, dense);
    let cuts = candidates(spec).into_iter().filter_map(|shape| Cut::new(spec, shape, limits).ok());
    let mut shapes: Vec<_> = cuts
        .map(|cut| {
            (cut.shape, estimate_us(spec, &cut, &Tiling::new(spec, &cut, &arrays, spare, true), limits))
        })
        .collect();
    shapes.sort_by(|a, b| a.1.total_cmp(&b.1));
    shapes.dedup_by_key(|&mut (shape, _)| shape);
    shapes
}

fn candidates(spec: &Spec) -> Vec<KernelShape> {
    let (n, size, systems_first) = (spec.n, spec.arithmetic.size(), systems_first(spec));
    let mut shapes = Vec::new();
    let mut add = |rows: usize, systems: usize, split| {
        let systems = systems.clamp(1, spec.batch_axes[0].extent);
        shapes.push(KernelShape { rows_per_thread: rows as u16, systems_per_block: systems as u16, split });
    };
    let (is_large, mut row_counts) = (is_worth_fixing(spec), &[(20 / size + 2) | 1][..]);
    if is_large {
        row_counts = match (size, systems_first) {
            (4, true) => &[12, 16, 20],
            (4, false) => &[9, 12, 13, 17, 20, 21],
            (8, true) => &[8, 12, 16],
            (8, false) => &[7, 9, 11, 13],
            _ => &[5, 7],
        };
    }
    for &rows in row_counts {
        if n <= rows {
            add(n, 128, Split::Blocks(1));
            continue;
        }
        let widths: &[usize] =
            if systems_first { &[32 / size, 64 / size, 128 / size, 256 / size] } else { &[1] };
        for &width in widths {
            for blocks in (0..=LARGEST_CLUSTER.ilog2())
                .map(|power| 1 << power)
                .filter(|&blocks| blocks == 1 || n * width > 512 * blocks)
            {
                let parts = n.div_ceil(rows * blocks);
                add(rows, (128 / parts / width).max(1) * width, Split::Blocks(blocks as u16));
            }
            if n * width > 512 {
                add(rows, width, Split::Passes((128 / width.min(spec.batch_axes[0].extent)) as u16));
            }
        }
    }
    shapes
}

fn floor_us(spec: &Spec, limits: &Limits) -> f64 {
    let bytes: usize = spec
        .arrays
        .iter()
        .map(|array| array.reach.len().min(spec.n * spec.batch) * array.element.size())
        .sum();
    bytes as f64 / (22_800.0 * limits.multiprocessors as f64)
}

fn estimate_us(spec: &Spec, cut: &Cut, tiling: &Tiling, limits: &Limits) -> f64 {
    let resident = (limits.shared_bytes_per_multiprocessor / (tiling.shared_bytes + 1024))
        .min(REGISTERS_PER_MULTIPROCESSOR / (cut.registers * cut.threads))
        .clamp(1, 32) as f64;
    let staging = &tiling.parameters.staging[RHS];
    let conflicts = match tiling.routes[RHS] {
        Route::RunsOfRows => bank_conflicts(
            cut,
            staging.pitch as usize,
            spec.arrays[SOLUTION].element.size(),
            staging.is_aligned != 0,
        ),
        _ => 1,
    };
    let fill = (spec.n * spec.batch) as f64 / (cut.blocks * cut.threads * cut.rows) as f64;
    let scope = if cut.has_passes() { 1.8 } else { 1.0 + 0.2 * (cut.pieces as f64).log2() };
    let narrow = if cut.systems_first && cut.systems * spec.arithmetic.size() < 64 { 1.2 } else { 1.0 };
    6.0 + floor_us(spec, limits)
        * scope
        * narrow
        * (1.0 + 0.4 / resident.powi(2))
        * (1.0 + 0.03 * conflicts as f64)
        * (1.0 + 2.0 / cut.rows as f64)
        / fill.sqrt()
}
