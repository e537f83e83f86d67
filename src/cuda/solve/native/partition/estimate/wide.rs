//! How long five diagonals and blocks should take.

use super::super::staging::{bank_conflicts, conflicts_of_blocks};
use super::{LAUNCH, Limits, Spec, TileShape, Tiling, floor_us, when};
use crate::Operand;
use crate::cuda::driver::LINE;
use crate::strategy::Split;

/// In a thread's instructions. Longer kernels outgrow the instruction cache.
const LONGEST_FAST_KERNEL: f64 = 8300.0;

/// A thread's instructions: to join two runs, and for its whole strip.
fn instructions(spec: &Spec, tile: &TileShape, tiling: &Tiling) -> [f64; 2] {
    let (staging, size) =
        (&tiling.parameters.staging[Operand::Diag as usize], spec.arrays[Operand::Diag].element.size());
    let (algorithm, pitch, is_aligned) =
        (tiling.algorithms[Operand::Diag as usize], staging.pitch as usize, staging.is_aligned != 0);
    let (span, words) = (tile.block.max(2) as f64, spec.arithmetic.size() as f64 / 4.0);
    let (held, products) =
        (span / tile.team as f64, if spec.matrix_arithmetic().is_complex() { 3.0 } else { 1.0 });
    let join = 150.0 + span * span * (8.6 * products * held + when(tile.team > 1, 5.4 * words));
    let (row, reads) = match tile.block {
        1 => (82.0, 3.0),
        _ => (if tile.sweeps() { 0.6 } else { 1.0 } * join + 23.0 * held * (span + 0.5), held * span),
    };
    let conflicts = match tile.block {
        _ if !algorithm.is_staged() => 1,
        1 => bank_conflicts(tile, algorithm, pitch, size, is_aligned),
        _ => conflicts_of_blocks(tile, pitch, size, is_aligned),
    };
    let strip = 350.0 + tile.rows as f64 * (row + 2.0 * reads * (conflicts - 1) as f64);
    let kernel = strip + join * if tile.cluster() > 1 { 4.0 } else { 2.0 };
    [join, strip * (1.0 + 3.0 * (kernel / LONGEST_FAST_KERNEL - 1.0).max(0.0))]
}

/// The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
pub(super) fn tiles_us(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> f64 {
    let ([join, strip], width) =
        (instructions(spec, tile, tiling), (spec.arithmetic.size() as f64 / 4.0).powf(0.53));
    let depth = |count: usize| f64::from(count.next_power_of_two().ilog2());
    let (warps, levels, cluster) = (tile.warps() as f64, depth(tile.strips), tile.cluster());
    let issued = warps * strip + when(!tile.sweeps(), (warps + levels) * 1.3 * join);
    let issue_us = issued * 0.00017 * width + limits.extra_arithmetic_us(spec.arithmetic, 14.0 * issued);
    let chain_us = (0.0013 * strip + 0.0014 * (levels + depth(cluster)) * (100.0 + join)) * width;
    let latency_us = 0.41
        + 0.5 * issue_us
        + chain_us
        + when(cluster > 1, 2.8 + 0.64 * cluster as f64 + when(tile.has_gaps(), 1.0));

    let is_aligned = tiling.parameters.staging[Operand::Rhs as usize].is_aligned != 0;
    let run_bytes = tile.bundles * tile.block * spec.arrays[Operand::Rhs].element.size();
    let gaps = when(tile.has_gaps(), if is_aligned { 0.1 } else { 0.24 }) * LINE as f64 / run_bytes as f64;
    let (traffic, work, levels_us) = match tile.shape.split {
        Split::Blocks(_) => (1.0, 1.0, 0.0),
        Split::Sweeps => (2.0 + 0.56 / tile.rows as f64, 2.5, 0.0),
        _ => (
            1.7 + 13.0 / tile.tile_rows() as f64,
            1.75,
            3.0 * LAUNCH + 10.0 * (tile.partitions as f64).log2(),
        ),
    };
    let each = |count: usize| (count as f64 / limits.multiprocessors as f64).max(1.0);
    let steps = if tile.sweeps() { tile.partitions as f64 } else { 1.0 };
    let (blocks, traffic_us) = (each(tile.blocks()), traffic * floor_us(spec, limits) * (1.0 + gaps));
    let waves = (blocks / tiling.resident_blocks as f64).max(1.0);
    let limits_us = [traffic_us, work * steps * blocks * issue_us, work * steps * waves * latency_us];
    LAUNCH + levels_us + limits_us.iter().map(|us| us.powi(4)).sum::<f64>().powf(0.25)
}
