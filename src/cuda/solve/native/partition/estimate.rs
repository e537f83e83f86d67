//! How long the partition method should take. The constants are microseconds, fitted by least squares to about 2600
//! timings on an H100; other devices scale by their multiprocessors, their bandwidth and their rate of f64.

use super::staging::{LoadAlgorithm, bank_conflicts};
use super::tile_shape::TileShape;
use super::tiling::Tiling;
use crate::cuda::driver::{LINE, Limits, VECTOR_BYTES, WARP};
use crate::cuda::solve::native::traits::{LAUNCH, floor_us, is_worth_fixing, traffic, width_factor};
use crate::problem::Spec;
use crate::strategy::Split;
use crate::{Accuracy, Operand};

/// About how many arithmetic instructions a real row takes: in all, and for the check.
const OPERATIONS_PER_ROW: f64 = 44.0;
const OPERATIONS_OF_CHECK: f64 = 20.0;

/// The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
pub(super) fn tiles_us(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> f64 {
    let (block, passes) = (Block::new(spec, tile, tiling, limits), Passes::new(spec, tile, limits));
    // A cluster must lie within one group of multiprocessors, which leaves some of them idle.
    let idle = if tile.cluster() > 1 { limits.multiprocessors / 11 } else { 0 };
    let tiles = tile.tiles.div_ceil(limits.multiprocessors - idle) as f64;
    let waves = (tiles / tiling.resident_blocks as f64).max(1.0);
    let limits_us = [
        passes.traffic * floor_us(spec, limits) * block.waste,
        passes.issue * tiles * block.issue_us,
        passes.latency * waves * block.latency_us,
    ];
    // Nothing overlaps the start of the first wave, or the end of the last.
    let ends_us = when(waves > 1.0, 1.2 * block.latency_us);
    LAUNCH + passes.extra_us + ends_us + limits_us.iter().map(|time| time.powi(3)).sum::<f64>().cbrt()
}

fn when(condition: bool, amount: f64) -> f64 {
    if condition { amount } else { 0.0 }
}

/// What all passes cost together, as multiples of one, and the time between and after them.
struct Passes {
    traffic: f64,
    issue: f64,
    latency: f64,
    extra_us: f64,
}

impl Passes {
    fn new(spec: &Spec, tile: &TileShape, limits: &Limits) -> Self {
        let states = 1.0 + 9.0 / tile.tile_rows() as f64;
        match tile.shape.split {
            Split::Blocks(_) => Self { traffic: 1.0, issue: 1.0, latency: 1.0, extra_us: 0.0 },
            Split::Passes(_) => Self { traffic: 1.6 * states, issue: 1.8, latency: 1.9, extra_us: 10.0 },
            Split::Overlapped(_) => {
                // A tile's systems must stay in the cache from their first pass to their second.
                let cache_share =
                    (traffic(spec) / tile.tiles * tile.partitions) as f64 / limits.l2_bytes as f64;
                let payloads_each = (tile.partitions * tile.systems) as f64 / tile.threads as f64;
                Self {
                    traffic: (1.02 + 0.65 * (1.6 * cache_share).min(1.0)) * states,
                    issue: 2.7,
                    latency: 1.9,
                    extra_us: 4.3 + 0.73 * width_factor(spec) * payloads_each,
                }
            }
        }
    }
}

struct Block {
    /// How long it keeps a multiprocessor's schedulers busy.
    issue_us: f64,
    /// How long it lives.
    latency_us: f64,
    /// Its memory traffic's cost, against that of the same bytes in whole lines.
    waste: f64,
}

impl Block {
    fn new(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> Self {
        let (algorithm, staging) =
            (tiling.algorithms[Operand::Rhs as usize], &tiling.parameters.staging[Operand::Rhs as usize]);
        let (size, is_general) = (spec.arrays[Operand::Rhs].element.size(), !is_worth_fixing(spec));
        let is_unaligned = algorithm.is_staged() && staging.is_aligned == 0;
        let conflicts = match algorithm.is_staged() {
            true => bank_conflicts(tile, algorithm, staging.pitch as usize, size, !is_unaligned) - 1,
            false => 0,
        };
        let reads_singly = algorithm == LoadAlgorithm::RunsOfRows
            && (is_unaligned || !(tile.rows * size).is_multiple_of(VECTOR_BYTES));
        let has_gaps = tile.has_gaps();
        let (rows, width, lanes) = (tile.rows as f64, width_factor(spec), tile.reduction_lanes());
        let reduction_steps =
            when(!tile.alone, (tile.strips.div_ceil(lanes) + lanes.ilog2() as usize) as f64);
        let in_cluster = tile.cluster() > 1;

        let per_row = (0.0033 + when(is_general, 0.002) + when(reads_singly, 0.00088)) * width
            + 0.002 * (conflicts * spec.arithmetic.size() / 4) as f64;
        let per_warp = rows * per_row + 0.02 + when(is_unaligned, 0.011) + when(in_cluster, 0.019);
        let reduction_warps = (tile.systems * lanes).div_ceil(WARP) as f64;
        let issue_us =
            (tile.threads / WARP) as f64 * per_warp + reduction_warps * reduction_steps * 0.032 * width;
        // Joining two pairs of reduced rows takes about as much arithmetic as a row, and idle lanes take their turn too.
        let row_steps = tile.threads as f64 * rows + reduction_warps * WARP as f64 * reduction_steps;
        let operations = OPERATIONS_PER_ROW - when(spec.accuracy == Accuracy::Unchecked, OPERATIONS_OF_CHECK);
        let issue_us = issue_us + limits.extra_arithmetic_us(spec.arithmetic, row_steps * operations);

        // A block on its own has no other to hide behind.
        let queueing = (0.58 + when(tiling.resident_blocks == 1, 0.6)) * issue_us;
        let solving = ((0.053 + when(is_general, 0.053)) * rows + 0.18 * reduction_steps) * width;
        let meeting = when(in_cluster, 2.1 + 0.29 * tile.cluster() as f64);
        let loading =
            0.6 + when(is_unaligned && has_gaps, 0.68 + when(in_cluster, 0.089 * tile.cluster() as f64));
        let latency_us = loading + queueing + solving + meeting;

        // Short runs waste bursts. Those that split sectors do more so, the later their neighbours are read.
        let split_sectors = 0.081
            + when(tile.is_overlapped(), 0.28)
            + when(!tile.has_passes(), 0.0016 * spec.n as f64 / 100.0);
        let per_line = 0.051 + when(tile.is_overlapped(), 0.1) + when(is_unaligned, split_sectors);
        Self {
            issue_us,
            latency_us,
            waste: 1.0 + when(has_gaps, per_line * LINE as f64 / (tile.systems * size) as f64),
        }
    }
}
