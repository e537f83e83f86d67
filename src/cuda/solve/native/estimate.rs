//! How long a native solve should take. The constants are microseconds, fitted by least squares to about 1500
//! timings on an H100; other devices are taken to scale with their multiprocessors.

use super::recipe::is_worth_fixing;
use super::sharing::LEAF_ROWS;
use super::staging::{Route, bank_conflicts};
use super::systems::RHS;
use super::tiling::{Cut, Tiling, WARP};
use crate::cuda::Limits;
use crate::problem::Spec;

const LAUNCH: f64 = 5.1;
/// What memory delivers to each multiprocessor in a microsecond.
const BYTES_PER_MULTIPROCESSOR: f64 = 23_500.0;

/// The bytes that any solve must move.
pub(super) fn traffic(spec: &Spec) -> usize {
    spec.arrays
        .iter()
        .map(|array| array.reach.len().min(spec.n * spec.batch).saturating_mul(array.element.size()))
        .fold(0, usize::saturating_add)
}

fn floor_us(spec: &Spec, limits: &Limits) -> f64 {
    traffic(spec) as f64 / (BYTES_PER_MULTIPROCESSOR * limits.multiprocessors as f64)
}

pub(super) fn pivoting_us(spec: &Spec, limits: &Limits) -> f64 {
    walking_us(spec, limits).min(sharing_us(spec, limits))
}

/// Sharing is bound by its instructions, whatever is stored, unless the rows of a system lie far apart.
pub(super) fn sharing_us(spec: &Spec, limits: &Limits) -> f64 {
    let words = spec.arithmetic.size() as f64 / 4.0;
    let per_row = match spec.arrays[RHS].row_stride.unsigned_abs() {
        ..=1 => 0.0044 * words,
        stride => 0.0094 * width_factor(spec) * (stride as f64 / 2048.0).clamp(1.0, 4.25),
    };
    let phases_us = if spec.n <= WARP * LEAF_ROWS { 8.0 } else { 25.0 };
    LAUNCH + phases_us + per_row * spec.n as f64 * spec.batch as f64 / limits.multiprocessors as f64
}

/// With a thread to each system, either memory or one thread's walk down and back sets the pace.
pub(super) fn walking_us(spec: &Spec, limits: &Limits) -> f64 {
    LAUNCH + (2.8 * floor_us(spec, limits)).max(0.6 * width_factor(spec) * spec.n as f64)
}

/// The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
pub(super) fn tiles_us(spec: &Spec, cut: &Cut, tiling: &Tiling, limits: &Limits) -> f64 {
    let block = Block::new(spec, cut, tiling);
    let resident = cut.resident_blocks(tiling, limits) as f64;
    let blocks = cut.blocks.div_ceil(limits.multiprocessors) as f64;
    // A block on its own has no other to hide behind.
    let latency_us = block.latency_us + if resident == 1.0 { 0.083 * block.issue_us } else { 0.0 };
    let waves = (blocks / resident).max(1.0);
    let limits_us = [floor_us(spec, limits) * block.waste, blocks * block.issue_us, waves * latency_us];
    let one_pass = limits_us.iter().map(|time| time.powf(3.5)).sum::<f64>().powf(1.0 / 3.5);
    if !cut.has_passes() {
        return LAUNCH + one_pass;
    }
    let between_passes = 8.0 + 0.0129 * width_factor(spec) * cut.pieces as f64 + 0.0043 * spec.batch as f64;
    LAUNCH + 1.75 * one_pass + between_passes
}

/// How much longer arithmetic takes than in f32.
fn width_factor(spec: &Spec) -> f64 {
    (spec.arithmetic.size() as f64 / 4.0).powf(0.6)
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
    fn new(spec: &Spec, cut: &Cut, tiling: &Tiling) -> Self {
        let when = |condition: bool, amount: f64| if condition { amount } else { 0.0 };
        let (staging, size) = (&tiling.parameters.staging[RHS], spec.arrays[RHS].element.size());
        let (is_general, is_unaligned) =
            (!is_worth_fixing(spec), tiling.shared_bytes > 0 && staging.is_aligned == 0);
        let conflicts = match tiling.routes[RHS] {
            Route::RunsOfRows => bank_conflicts(cut, staging.pitch as usize, size, !is_unaligned) - 1,
            _ => 0,
        };
        let (rows, width, lanes) = (cut.rows as f64, width_factor(spec), cut.team_lanes());
        let team_steps = when(!cut.alone, (cut.parts.div_ceil(lanes) + lanes.ilog2() as usize) as f64);
        let cluster = when(cut.cluster() > 1, cut.cluster() as f64);

        let words = spec.arithmetic.size() as f64 / 4.0;
        let per_row =
            (0.0083 + when(is_general, 0.012)) * words.powf(0.78) + 0.00094 * conflicts as f64 * words;
        let per_warp = rows * per_row
            + 0.014
            + when(is_general, 0.058)
            + when(is_unaligned, 0.017)
            + when(cluster > 0.0, 0.19);
        let team_warps = (cut.systems * lanes).div_ceil(WARP) as f64;
        let issue_us = (cut.threads / WARP) as f64 * per_warp + team_warps * team_steps * 0.014 * width;

        let loading = 0.034 * traffic(spec) as f64 / cut.blocks as f64 / BYTES_PER_MULTIPROCESSOR;
        let solving =
            ((0.069 + when(is_general, 0.055)) * rows + 0.216 * team_steps) * width + 0.116 * issue_us;
        let latency_us = 1.23 + loading + solving + when(cluster > 0.0, 1.74 + 0.37 * cluster);

        // Short runs waste DRAM bursts, more so if they split sectors or if a tile spans many pages.
        let has_gaps = cut.systems_first && cut.systems < cut.inner_extent && !cut.alone;
        let per_line = 0.021 + when(is_unaligned, 0.087) + 0.00016 * cut.tile_rows() as f64;
        Self {
            issue_us,
            latency_us,
            waste: 1.0 + when(has_gaps, per_line * 128.0 / (cut.systems * size) as f64),
        }
    }
}
