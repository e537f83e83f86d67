//! Which kernel shapes suit a problem, best first.

#[cfg(test)]
mod tests;

use super::estimate::tiles_us;
use super::recipe::{Answers, Recipe};
use super::tile_shape::TileShape;
use super::tiling::{Alignment, Tiling};
use crate::cuda::driver::{LINE, Limits};
use crate::cuda::solve::native::pivot::pivoting_us;
use crate::cuda::solve::native::traits::{is_large, shares_matrix, systems_first, traffic};
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Operand, Result, Strategy};

/// Rows in a partition of a system that takes two passes.
const SHORTEST_PARTITION: usize = 80;

/// The native strategies that apply, each with its estimated microseconds, best first.
pub(crate) fn ranked(spec: &Spec, limits: &Limits) -> Vec<(Strategy, f64)> {
    if spec.accuracy == Accuracy::Pivoted {
        return vec![(Strategy::NATIVE, pivoting_us(spec, limits))];
    }
    let fits = |&(shape, _): &(KernelShape, f64)| likely_recipe(spec, shape, Answers::Own, limits).is_ok();
    let shapes = by_estimate(spec, Answers::Own, limits).into_iter().filter(fits);
    shapes.map(|(shape, time)| (Strategy::native(shape), time)).collect()
}

/// The recipe of the best shape that fits.
pub fn best(spec: &Spec, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let mut failure = Error::unsupported(Strategy::NATIVE, "it has more tiles than a grid can hold");
    for (shape, _) in by_estimate(spec, answers, limits) {
        match likely_recipe(spec, shape, answers, limits) {
            Ok(recipe) => return Ok(recipe),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// A tile that outgrows even an H100 when it is unaligned is larger than any that the estimate was fitted on.
fn likely_recipe(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let recipe = Recipe::new(spec, shape, answers, limits)?;
    let has_most_room = limits.shared_bytes_per_block >= Limits::H100.shared_bytes_per_block;
    if has_most_room && recipe.stages_less_when_unaligned() {
        return Err(Error::unsupported(Strategy::native(shape), "its tiles are too large to estimate"));
    }
    Ok(recipe)
}

fn by_estimate(spec: &Spec, answers: Answers, limits: &Limits) -> Vec<(KernelShape, f64)> {
    let arrays = answers.arrays(spec);
    let tiles = candidates(spec).into_iter().filter_map(|shape| TileShape::new(spec, shape, limits).ok());
    let time = |tile: &TileShape| {
        tiles_us(spec, tile, &Tiling::new(spec, tile, &arrays, Alignment::Vector, limits), limits)
    };
    let mut shapes: Vec<_> = tiles.map(|tile| (tile.shape, time(&tile))).collect();
    shapes.sort_by(|a, b| a.1.total_cmp(&b.1));
    shapes
}

/// The choices that won somewhere in measurements.
struct SearchSpace {
    /// The longest system that one thread takes.
    longest_alone: usize,
    rows_per_thread: Vec<usize>,
    /// Multiples of systems in a block.
    widths: Vec<usize>,
}

impl SearchSpace {
    fn for_problem(spec: &Spec) -> Self {
        let (size, is_large, systems_first) = (spec.arithmetic.size(), is_large(spec), systems_first(spec));
        // Odd counts, and odd multiples of a vector, read runs of rows without bank conflicts.
        let (longest_alone, rows): (_, &[_]) = match (size, is_large, systems_first) {
            (16, false, _) => (5, &[5]),
            (_, false, false) if spec.n > 1 << 14 => (5, &[9, 13]),
            (_, false, _) => (5, &[5, 9]),
            (4, _, false) => (17, &[9, 12, 13, 17, 20]),
            (8, _, false) => (13, &[6, 9, 10, 13]),
            (_, _, false) => (7, &[5, 7]),
            (4, _, true) => (7, &[8, 16, 24, 32]),
            (8, _, true) => (7, &[8, 12, 16, 22, 32]),
            (_, _, true) => (4, &[4, 8, 11, 15]),
        };
        let mut rows_per_thread = rows.to_vec();
        // The wide loads of an even count would spill the few registers that a shared matrix leaves a thread.
        if shares_matrix(spec) && !systems_first {
            rows_per_thread.retain(|rows| rows % 2 == 1);
        }
        // With few bytes to move, instructions set the pace, and long threads spend the fewest.
        if is_large && traffic(spec) / (spec.n * spec.batch) < 3 * size {
            match systems_first {
                false => rows_per_thread.extend([(128 / size) | 1, (256 / size).min(32) | 1]),
                true => rows_per_thread.extend((size <= 8 && shares_matrix(spec)).then_some(43)),
            }
        } else if is_large && !systems_first && size == 4 && spec.n > 4096 {
            rows_per_thread.push(33);
        }
        let stored = spec.arrays[Operand::Rhs].element.size();
        let run_bytes = if is_large && stored >= 4 { [64, 128, 256] } else { [32, 64, 128] };
        let widths = if systems_first { run_bytes.map(|bytes| bytes / stored).to_vec() } else { vec![1] };
        Self { longest_alone, rows_per_thread, widths }
    }
}

fn candidates(spec: &Spec) -> Vec<KernelShape> {
    let (n, inner_extent, space) = (spec.n, spec.batch_axes[0].extent, SearchSpace::for_problem(spec));
    let (is_large, systems_first) = (is_large(spec), systems_first(spec));
    let mut shapes = Vec::new();
    let mut add = |rows: usize, systems: usize, split| {
        let systems_per_block = systems.clamp(1, inner_extent) as u16;
        let shape = KernelShape { rows_per_thread: rows as u16, systems_per_block, split };
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    };
    if n <= space.longest_alone {
        add(n, 128, Split::Blocks(1));
    }
    // Bytes of one array in a block of a cluster. Less is not worth the barriers; more leaves no room for a second
    // block to overlap with.
    let cluster_bytes = if is_large { 6 << 10 } else { 1 << 10 }..=33 << 10;
    for &most_rows in space.rows_per_thread.iter().filter(|&&rows| rows <= n) {
        for &width in &space.widths {
            // A few systems are best taken all at once, since their rows then follow one another.
            let width = if 2 * inner_extent <= 3 * width { inner_extent } else { width };
            let run_bytes = width * spec.arithmetic.size();
            let suits_cluster = |blocks: usize| {
                run_bytes <= LINE && cluster_bytes.contains(&(n.saturating_mul(run_bytes) / blocks))
            };
            for blocks in
                [1, 2, 3, 4, 6, 8].into_iter().filter(|&blocks| blocks == 1 || suits_cluster(blocks))
            {
                let strips = n.div_ceil(most_rows * blocks).max(2);
                // Runs of systems suit any count, so a kernel of the problem's own can share the rows out evenly.
                let rows = if is_large && systems_first { n.div_ceil(strips * blocks) } else { most_rows };
                // An odd count keeps a warp's reads of short runs in different banks.
                let has_short_runs =
                    is_large && systems_first && width * spec.arrays[Operand::Rhs].element.size() < LINE;
                for rows in [rows, rows | usize::from(has_short_runs && width < inner_extent)] {
                    for threads in [64, 128] {
                        add(rows, (threads / strips / width).max(1) * width, Split::Blocks(blocks as u16));
                    }
                }
            }
            for strips in [128, 256].map(|threads| threads / width).into_iter().filter(|&strips| strips > 0) {
                // The partitions' tile states must stay small beside the data.
                if strips * most_rows >= SHORTEST_PARTITION && n > 3 * strips * most_rows {
                    add(most_rows, width, Split::Passes(strips as u16));
                    add(most_rows, width, Split::Overlapped(strips as u16));
                }
            }
        }
    }
    // This fits any device, however the arrays lie.
    if n > space.longest_alone {
        add(5, space.widths[0].min(8).min(64 / spec.arithmetic.size()), Split::Passes(16));
    }
    shapes
}
