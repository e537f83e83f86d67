//! Which kernel shapes suit a problem, best first by estimate.

use super::fast::{Answers, Recipe};
use super::tiling::{Tiling, systems_first};
use crate::cuda::Limits;
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Error, Result, Strategy};

pub(super) fn best(spec: &Spec, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let recipes =
        candidates(spec).into_iter().filter_map(|shape| Recipe::new(spec, shape, answers, limits).ok());
    recipes
        .min_by(|a, b| cost(spec, a.tiling(), limits).total_cmp(&cost(spec, b.tiling(), limits)))
        .ok_or_else(|| Error::unsupported(Strategy::NATIVE, "it has more systems than a grid can cover"))
}

fn candidates(spec: &Spec) -> Vec<KernelShape> {
    let shape = |rows: usize, systems: usize, split| KernelShape {
        rows_per_thread: rows as u16,
        systems_per_block: systems.clamp(1, spec.batch_axes[0].extent) as u16,
        split,
    };
    let size = spec.arithmetic.size();
    if spec.n <= 2 || spec.n * size <= 32 {
        return vec![shape(spec.n, 128, Split::Blocks(1))];
    }
    let rows = match (systems_first(spec), size) {
        (true, 4) => 16,
        (true, 8) => 8,
        (true, _) => 4,
        (false, 4) => 13,
        (false, 8) => 9,
        (false, _) => 5,
    };
    let mut shapes = Vec::new();
    for blocks in [1, 2, 4, 8] {
        let parts = spec.n.div_ceil(rows * blocks);
        let systems = (128 / parts).max(if systems_first(spec) { 64 / size } else { 1 });
        shapes.push(shape(rows, systems, Split::Blocks(blocks as u16)));
    }
    let systems = if systems_first(spec) { 128 / size } else { 1 }.min(spec.batch_axes[0].extent);
    shapes.push(shape(rows, systems, Split::Passes((128 / systems) as u16)));
    shapes
}

fn cost(_: &Spec, tiling: &Tiling, limits: &Limits) -> f64 {
    let resident = (limits.shared_bytes_per_multiprocessor / (tiling.aligned.bytes + 1024)).max(1) as f64;
    (if tiling.has_passes() { 1.8 } else { 1.0 + 0.02 * tiling.pieces as f64 })
        * (1.0 + 0.5 / resident.powi(2))
}
