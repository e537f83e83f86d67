//! Which kernel shapes suit five diagonals and blocks, and how long they should take.

use super::candidates::SearchSpace;
use super::channels::channels;
use super::tile_shape::{MOST_REGISTERS_PER_THREAD, TileShape, is_interleaved};
use super::tiling::Tiling;
use crate::Operand;
use crate::cuda::driver::{LINE, Limits, WARP};
use crate::cuda::solve::native::traits::{LAUNCH, floor_us, is_large, width_factor};
use crate::problem::Spec;

const FEWEST_ROWS_OF_FIVE: usize = 5;
const FEWEST_ROWS_OF_BLOCKS: usize = 2;
/// In a thread's instructions. Longer unrolled strips were measured to take over twice as long for each row.
const LONGEST_FAST_STRIP: f64 = 7500.0;

/// Whether every strip has the rows of an interface.
pub(super) fn suits_strips(spec: &Spec, rows: usize) -> bool {
    !spec.form.is_pentadiagonal() || !(spec.n - 1).is_multiple_of(rows)
}

/// The nearest count from `rows` up that suits. Along runs of rows an odd one stays odd, which avoids bank conflicts.
pub(super) fn suitable_rows(spec: &Spec, rows: usize) -> usize {
    let step = if is_interleaved(spec) || rows <= FEWEST_ROWS_OF_FIVE { 1 } else { 2 };
    (rows..=spec.n).step_by(step).chain(rows..=spec.n).find(|&rows| suits_strips(spec, rows)).unwrap_or(rows)
}

/// A back substitution for each row but those of the interface, and the working set of a join.
pub(super) fn registers(spec: &Spec, rows: usize) -> usize {
    let (value, matrix, block) =
        (spec.arithmetic.size() / 4, spec.matrix_arithmetic().size() / 4, spec.form.block());
    let words = match spec.form.is_pentadiagonal() {
        true => rows.saturating_sub(2) * (value + 4 * matrix) + 6 * value + 22 * matrix + 20,
        false => (rows - 1) * (value + 2 * block * matrix + 1) + 4 * value + 8 * block * matrix + 24,
    };
    // The shortest strips that suit may spill, since large complex blocks and a few lengths have no others.
    let shortest = if spec.form.is_pentadiagonal() { FEWEST_ROWS_OF_FIVE } else { FEWEST_ROWS_OF_BLOCKS };
    if !(shortest..rows).any(|fewer| suits_strips(spec, fewer)) {
        words.min(MOST_REGISTERS_PER_THREAD / 8 * 8 - 8 * value * usize::from(spec.form.is_composed()))
    } else {
        words
    }
}

pub(super) fn search_space(spec: &Spec) -> SearchSpace {
    let (size, channels, is_interleaved) = (spec.arithmetic.size(), channels(spec), is_interleaved(spec));
    // Odd counts read runs of rows without bank conflicts.
    let rows: &[_] = match (spec.form.is_pentadiagonal(), is_large(spec), is_interleaved, size) {
        (true, false, ..) | (true, _, _, 16) => &[5],
        (true, _, false, 4) => &[7, 9, 13, 17],
        (true, _, false, _) => &[7, 9, 13, 17],
        (true, _, true, 4) => &[8, 12, 16, 24, 32],
        (true, _, true, _) => &[8, 12, 16, 20],
        (false, false, ..) => &[2, 3],
        (false, ..) => &[2, 3, 5, 7, 9, 13],
    };
    let widths = match is_interleaved {
        true => {
            let run = spec.arrays[Operand::Rhs].element.size() * spec.form.block();
            [32, 64, 128, 256].map(|bytes| (bytes / run).max(1) * channels).to_vec()
        }
        false => vec![channels],
    };
    SearchSpace {
        longest_alone: rows[0].min(FEWEST_ROWS_OF_FIVE),
        rows_per_thread: rows.to_vec(),
        widths,
        threads: &[64, 128],
        threads_in_passes: &[64, 128, 256],
    }
}

/// The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
pub(super) fn tiles_us(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> f64 {
    let (block, width) = (tile.block as f64, width_factor(spec));
    // A thread's instructions, for a join and for a row with its check.
    let join = if tile.block > 1 { 60.0 + 30.0 * block + 11.0 * block * block } else { 180.0 };
    let row = if tile.block > 1 { join + 40.0 + 20.0 * block } else { 100.0 };
    let (warps, levels) = ((tile.threads / WARP) as f64, f64::from(tile.strips.next_power_of_two().ilog2()));
    let own = 300.0 + tile.rows as f64 * row;
    let slowdown = if own > LONGEST_FAST_STRIP { 2.5 } else { 1.0 };
    let instructions = warps * own * slowdown + (warps + levels) * 1.3 * join;
    let issue_us =
        instructions * 0.0002 * width + limits.extra_arithmetic_us(spec.arithmetic, 20.0 * instructions);
    let latency_us = 1.5 + 0.6 * issue_us + (0.0016 * own + 0.003 * levels * (100.0 + join)) * width;

    let is_unaligned = tiling.parameters.staging[Operand::Rhs as usize].is_aligned == 0;
    let run_bytes = tile.bundles * tile.block * spec.arrays[Operand::Rhs].element.size();
    let gaps = if !tile.has_gaps() {
        0.0
    } else if is_unaligned {
        0.27
    } else {
        0.1
    };
    let traffic_us = floor_us(spec, limits) * (1.0 + gaps * LINE as f64 / run_bytes as f64);
    let tiles = (tile.tiles as f64 / limits.multiprocessors as f64).max(1.0);
    let waves = (tiles / tiling.resident_blocks as f64).max(1.0);
    let pass_us =
        [traffic_us, tiles * issue_us, waves * latency_us].iter().map(|us| us.powi(3)).sum::<f64>().cbrt();
    if !tile.has_passes() {
        return LAUNCH + pass_us;
    }
    let exchange = 1.0 + 5.0 / tile.tile_rows() as f64;
    4.0 * LAUNCH + 12.0 * (tile.partitions as f64).log(16.0) + 2.05 * exchange * pass_us
}
