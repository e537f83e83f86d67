//! What one block costs, if it needs no other.

use super::super::staging::{LoadAlgorithm, bank_conflicts};
use super::super::tile_shape::{TileShape, tile_shares_matrix};
use super::super::tiling::Tiling;
use super::when;
use crate::cuda::driver::{LINE, Limits, VECTOR_BYTES, WARP};
use crate::cuda::solve::native::traits::{is_large, is_worth_fixing, width_factor};
use crate::problem::Spec;
use crate::strategy::Split;
use crate::{Accuracy, Operand};

/// About how many arithmetic instructions a real row takes: in all, and for the check.
const OPERATIONS_PER_ROW: f64 = 44.0;
const OPERATIONS_OF_CHECK: f64 = 20.0;

/// The operations of a row whose matrix is in a table: in all, and for the check.
const OPERATIONS_WITH_TABLE: f64 = 20.0;
const OPERATIONS_OF_CHECK_WITH_TABLE: f64 = 14.0;

pub struct Block {
    /// How long it keeps a multiprocessor's schedulers busy.
    pub issue_us: f64,
    /// How long it lives.
    pub latency_us: f64,
    /// Its memory traffic's cost, against that of the same bytes in whole lines.
    pub waste: f64,
}

impl Block {
    pub fn new(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> Self {
        let (algorithm, staging) =
            (tiling.algorithms[Operand::Rhs as usize], &tiling.parameters.staging[Operand::Rhs as usize]);
        let (size, is_general) = (spec.arrays[Operand::Rhs].element.size(), !is_worth_fixing(spec));
        let is_unaligned = algorithm.is_staged() && staging.is_aligned == 0;
        let conflicts = match algorithm.is_staged() {
            true => bank_conflicts(tile, algorithm, staging.pitch as usize, size, !is_unaligned) - 1,
            false => 0,
        };
        let reads_singly = algorithm == LoadAlgorithm::RunsOfBundles
            || algorithm.is_by_elements()
            || algorithm == LoadAlgorithm::RunsOfRows
                && (is_unaligned || !(tile.rows * size).is_multiple_of(VECTOR_BYTES));
        let has_gaps = tile.has_gaps();
        let (rows, width, lanes) = (tile.rows as f64, width_factor(spec), tile.reduction_lanes());
        let reduction_steps =
            when(!tile.alone, (tile.strips.div_ceil(lanes) + lanes.ilog2() as usize) as f64);
        let in_cluster = tile.cluster() > 1;

        let conflicts = (conflicts * spec.arithmetic.size() / 4) as f64;
        let per_row = match tile.has_table {
            // Each strip that a warp spans reads the table on its own.
            true => {
                (0.0017 + when(is_general, 0.001) + when(reads_singly, 0.00065)) * width
                    + 0.0016 * conflicts
                    + 0.00022 * (spec.arithmetic.size() / 4 * (WARP / tile.abreast).min(tile.strips)) as f64
            }
            false => {
                (0.0033 + when(is_general, 0.002) + when(reads_singly, 0.00088)) * width
                    + if tile.channels > 1 { 0.0013 } else { 0.002 } * conflicts
                    + when(tile_shares_matrix(spec), 0.0087 * width)
            }
        };
        let has_ragged_runs = algorithm.is_along_rows() && is_unaligned && staging.hop != 0;
        let per_warp = rows * per_row
            + 0.02
            + when(is_unaligned, 0.033)
            + when(in_cluster, 0.019)
            + when(has_ragged_runs, 0.17);
        let table_us = when(tile.has_table, (0.0019 * rows + 0.0014 * tile.tile_rows() as f64) * width);
        let reduction_warps = (tile.systems * lanes).div_ceil(WARP) as f64;
        let issue_us =
            tile.warps() as f64 * per_warp + reduction_warps * reduction_steps * 0.032 * width + table_us;
        // Joining two pairs of reduced rows takes about as much arithmetic as a row, and idle lanes take their turn too.
        let row_steps = tile.threads as f64 * rows + reduction_warps * WARP as f64 * reduction_steps;
        let (all, of_check) = match tile.has_table {
            true => (OPERATIONS_WITH_TABLE, OPERATIONS_OF_CHECK_WITH_TABLE),
            false => (OPERATIONS_PER_ROW, OPERATIONS_OF_CHECK),
        };
        let operations = all - when(spec.accuracy == Accuracy::Unchecked, of_check);
        let issue_us = issue_us + limits.extra_arithmetic_us(spec.arithmetic, row_steps * operations);

        // A block on its own has no other to hide behind. That matters most for narrow types, which move so few bytes.
        let is_narrow = size < spec.arithmetic.size();
        let unhidden = if is_large(spec) { 0.42 + when(is_narrow, 0.6) } else { 0.6 };
        let is_only_block = tiling.resident_blocks == 1;
        // Three terms were fitted on large plain solves, and mislead where a block has other work.
        let is_plain = is_large(spec) && !tile.has_table && spec.form.extra().is_none();
        // It lasts as long as the busiest of the four schedulers takes, unless many blocks even them out.
        let warps = tile.warps();
        let imbalance = when(
            is_plain && tiling.resident_blocks <= 2,
            warps.next_multiple_of(4) as f64 / warps as f64 - 1.0,
        );
        let queueing = ((0.58 + when(is_only_block, unhidden)) * (1.0 + imbalance)
            + when(is_only_block && is_plain && !has_gaps, 0.87))
            * issue_us;
        let solving = ((if tile.has_table { 0.071 } else { 0.053 } + when(is_general, 0.053)) * rows
            + 0.18 * reduction_steps)
            * width;
        let straggling = when(is_narrow, 0.6) + when(algorithm.is_by_elements(), 2.5);
        let meeting = when(in_cluster, 1.2 + 0.5 * tile.cluster() as f64 + straggling);
        let loading =
            0.6 + when(is_unaligned && has_gaps, 0.37 + when(in_cluster, 0.095 * tile.cluster() as f64));
        let filling =
            when(tile.has_table && !is_general, 0.83 * tile.tile_rows().div_ceil(2 * tile.threads) as f64);
        let latency_us = loading + filling + queueing + solving + meeting;

        // Short runs waste bursts. Those that split sectors do more so, the later their neighbours are read.
        let is_whole = spec.form.is_of_rank() && tile.partitions == 1;
        let (whole_sectors, split_sectors) = match if is_whole { Split::Blocks(1) } else { tile.shape.split }
        {
            Split::Blocks(_) => (0.099, 0.15 + 0.011 * spec.n as f64 / 100.0 + when(in_cluster, 0.026)),
            Split::Passes(_) => (0.0022, 0.25),
            Split::Overlapped(_) | Split::Sweeps => (0.0066, 0.41),
        };
        let run_bytes = tile.bundles * size;
        let per_line = whole_sectors
            + when(is_unaligned, split_sectors + when(tile.has_table, 0.21))
            + when(is_plain && in_cluster && !is_unaligned && run_bytes < LINE, 0.072);
        Self { issue_us, latency_us, waste: 1.0 + when(has_gaps, per_line * LINE as f64 / run_bytes as f64) }
    }
}
