//! How long a native solve should take. The constants are microseconds, fitted by least squares to about 2600
//! timings on an H100; other devices scale by their multiprocessors, their bandwidth and their rate of f64.

use super::pivot::prefers_serial;
use super::recipe::is_worth_fixing;
use super::staging::{Route, bank_conflicts};
use super::tiling::{Cut, Tiling, WARP};
use crate::Accuracy;
use crate::Operand;
use crate::cuda::Limits;
use crate::cuda::driver::kernel::{CHUNK, LINE};
use crate::problem::Spec;
use crate::strategy::Split;

const LAUNCH: f64 = 5.9;
/// What an H100's memory delivers.
const BYTES_PER_US: f64 = 3.102e6;
/// About how many arithmetic instructions a real row takes: in all, and for the check.
const OPERATIONS_PER_ROW: f64 = 44.0;
const OPERATIONS_OF_CHECK: f64 = 20.0;

/// The bytes that any solve must move.
pub(super) fn traffic(spec: &Spec) -> usize {
    spec.arrays
        .values()
        .map(|array| array.reach.len().min(spec.n * spec.batch).saturating_mul(array.element.size()))
        .fold(0, usize::saturating_add)
}

fn floor_us(spec: &Spec, limits: &Limits) -> f64 {
    traffic(spec) as f64 / BYTES_PER_US * limits.memory_slowness()
}

pub(super) fn pivoting_us(spec: &Spec, limits: &Limits) -> f64 {
    if prefers_serial(spec, limits) { serial_us(spec, limits) } else { tree_us(spec, limits) }
}

/// A tree is bound by its instructions, whatever is stored, unless the rows of a system lie far apart.
pub(super) fn tree_us(spec: &Spec, limits: &Limits) -> f64 {
    let words = spec.arithmetic.size() as f64 / 4.0;
    let per_row = match spec.arrays[Operand::Rhs].row_stride.unsigned_abs() {
        ..=1 => 0.0044 * words,
        stride => 0.0094 * width_factor(spec) * (stride as f64 / 2048.0).clamp(1.0, 4.25),
    };
    let phases_us = if spec.n <= 256 { 8.0 } else { 25.0 };
    LAUNCH + phases_us + per_row * spec.n as f64 * spec.batch as f64 / limits.multiprocessors as f64
}

/// With a thread to each system, either memory or one thread's walk down and back sets the pace.
pub(super) fn serial_us(spec: &Spec, limits: &Limits) -> f64 {
    LAUNCH + (2.8 * floor_us(spec, limits)).max(0.6 * width_factor(spec) * spec.n as f64)
}

/// The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
pub(super) fn tiles_us(spec: &Spec, cut: &Cut, tiling: &Tiling, limits: &Limits) -> f64 {
    let (block, passes) = (Block::new(spec, cut, tiling, limits), Passes::new(spec, cut, limits));
    // A cluster must lie within one group of multiprocessors, which leaves some of them idle.
    let idle = if cut.cluster() > 1 { limits.multiprocessors / 11 } else { 0 };
    let tiles = cut.tiles.div_ceil(limits.multiprocessors - idle) as f64;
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

/// How much longer arithmetic takes than in f32.
fn width_factor(spec: &Spec) -> f64 {
    (spec.arithmetic.size() as f64 / 4.0).powf(0.6)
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
    fn new(spec: &Spec, cut: &Cut, limits: &Limits) -> Self {
        let mail = 1.0 + 9.0 / cut.tile_rows() as f64;
        match cut.shape.split {
            Split::Blocks(_) => Self { traffic: 1.0, issue: 1.0, latency: 1.0, extra_us: 0.0 },
            Split::Passes(_) => Self { traffic: 1.6 * mail, issue: 1.8, latency: 1.9, extra_us: 10.0 },
            Split::Overlapped(_) => {
                // A tile's systems must stay in the cache from their first pass to their second.
                let cache_share = (traffic(spec) / cut.tiles * cut.pieces) as f64 / limits.l2_bytes as f64;
                let letters_each = (cut.pieces * cut.systems) as f64 / cut.threads as f64;
                Self {
                    traffic: (1.02 + 0.65 * (1.6 * cache_share).min(1.0)) * mail,
                    issue: 2.7,
                    latency: 1.9,
                    extra_us: 4.3 + 0.73 * width_factor(spec) * letters_each,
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
    fn new(spec: &Spec, cut: &Cut, tiling: &Tiling, limits: &Limits) -> Self {
        let (route, staging) =
            (tiling.routes[Operand::Rhs as usize], &tiling.parameters.staging[Operand::Rhs as usize]);
        let (size, is_general) = (spec.arrays[Operand::Rhs].element.size(), !is_worth_fixing(spec));
        let is_unaligned = route.is_staged() && staging.is_aligned == 0;
        let conflicts = match route.is_staged() {
            true => bank_conflicts(cut, route, staging.pitch as usize, size, !is_unaligned) - 1,
            false => 0,
        };
        let reads_singly =
            route == Route::RunsOfRows && (is_unaligned || !(cut.rows * size).is_multiple_of(CHUNK));
        let has_gaps = cut.has_gaps();
        let (rows, width, lanes) = (cut.rows as f64, width_factor(spec), cut.team_lanes());
        let team_steps = when(!cut.alone, (cut.parts.div_ceil(lanes) + lanes.ilog2() as usize) as f64);
        let in_cluster = cut.cluster() > 1;

        let per_row = (0.0033 + when(is_general, 0.002) + when(reads_singly, 0.00088)) * width
            + 0.002 * (conflicts * spec.arithmetic.size() / 4) as f64;
        let per_warp = rows * per_row + 0.02 + when(is_unaligned, 0.011) + when(in_cluster, 0.019);
        let team_warps = (cut.systems * lanes).div_ceil(WARP) as f64;
        let issue_us = (cut.threads / WARP) as f64 * per_warp + team_warps * team_steps * 0.032 * width;
        // Joining two segments takes about as much arithmetic as a row, and idle lanes take their turn too.
        let row_steps = cut.threads as f64 * rows + team_warps * WARP as f64 * team_steps;
        let operations = OPERATIONS_PER_ROW - when(spec.accuracy == Accuracy::Unchecked, OPERATIONS_OF_CHECK);
        let issue_us = issue_us + limits.extra_arithmetic_us(spec.arithmetic, row_steps * operations);

        // A block on its own has no other to hide behind.
        let queueing = (0.58 + when(tiling.resident_blocks == 1, 0.6)) * issue_us;
        let solving = ((0.053 + when(is_general, 0.053)) * rows + 0.18 * team_steps) * width;
        let meeting = when(in_cluster, 2.1 + 0.29 * cut.cluster() as f64);
        let loading =
            0.6 + when(is_unaligned && has_gaps, 0.68 + when(in_cluster, 0.089 * cut.cluster() as f64));
        let latency_us = loading + queueing + solving + meeting;

        // Short runs waste bursts. Those that split sectors do more so, the later their neighbours are read.
        let split_sectors =
            0.081 + when(cut.is_overlapped(), 0.28) + when(!cut.has_passes(), 0.0016 * spec.n as f64 / 100.0);
        let per_line = 0.051 + when(cut.is_overlapped(), 0.1) + when(is_unaligned, split_sectors);
        Self {
            issue_us,
            latency_us,
            waste: 1.0 + when(has_gaps, per_line * LINE as f64 / (cut.systems * size) as f64),
        }
    }
}
