//! What it costs to split systems into partitions that meet in global memory.

use super::super::tile_shape::TileShape;
use super::super::tiling::Sizes;
use super::when;
use crate::cuda::driver::Limits;
use crate::cuda::solve::native::traits::{floor_us, traffic, width_factor};
use crate::problem::Spec;

/// From this many unknowns on, the fixed costs of passes have a fit of their own, in which they also stand for costs that
/// grow with the size.
const FEWEST_UNKNOWNS_OF_HUGE: usize = 1 << 24;

/// What all passes cost together, as multiples of a block that needs no other, and the time between and after them.
pub struct Passes {
    pub traffic: f64,
    pub issue: f64,
    pub latency: f64,
    /// In each block.
    pub waiting_us: f64,
    pub extra_us: f64,
}

impl Passes {
    pub const NONE: Self = Self { traffic: 1.0, issue: 1.0, latency: 1.0, waiting_us: 0.0, extra_us: 0.0 };

    /// The bytes of the tile states, as a share of the problem's.
    fn states(spec: &Spec, tile: &TileShape) -> f64 {
        let sizes = Sizes::of(spec);
        (sizes.reduced + sizes.partial) as f64 * (spec.batch * tile.partitions) as f64 / traffic(spec) as f64
    }

    /// When the first pass finishes each tile from this many neighbours on each side.
    pub fn one(spec: &Spec, tile: &TileShape, neighbours: usize, limits: &Limits) -> Self {
        let states = Self::states(spec, tile);
        let turns = 4usize.div_ceil(tile.strips) as f64;
        let overlapping_us =
            if is_contiguous(tile) { 0.67 } else { 1.8 + when(tile.has_gaps() && tile.strips > 8, 0.5) };
        // In f64, blocks of over four warps were measured to wait longer.
        let more_warps = tile.warps().saturating_sub(4) as f64;
        let waiting_us = 3.3
            + 0.848 * (neighbours - 1) as f64 * turns
            + when(tile.is_overlapped(), overlapping_us)
            + when(spec.matrix_arithmetic().size() > 4 && !tile.has_table, 0.77 * more_warps);
        // That passes can use memory better than whole blocks was measured on fast memory alone.
        let untried = 0.3 * (1.0 - 1.0 / limits.memory_slowness()).max(0.0);
        let checking_us = when(!tile.is_within_reach(), 1.7) + 3.0 * states * floor_us(spec, limits);
        let [fixed_us, _] = fixed_us(spec, tile);
        Self {
            traffic: 0.987 + untried + 2.7 * states,
            issue: 1.19,
            latency: 1.0,
            waiting_us,
            extra_us: fixed_us
                + if tile.is_overlapped() { Self::closing_us(spec, tile) } else { checking_us },
        }
    }

    /// When it finishes none.
    pub fn two(spec: &Spec, tile: &TileShape, limits: &Limits) -> Self {
        let states = 1.0 + 1.3 * Self::states(spec, tile);
        let [_, extra_us] = fixed_us(spec, tile);
        if !tile.is_overlapped() {
            return Self { traffic: 1.9 * states, issue: 1.9, latency: 2.1, waiting_us: 0.0, extra_us };
        }
        // A tile's systems must stay in the cache from their first pass to their second.
        let cache_share = (traffic(spec) / tile.tiles * tile.partitions) as f64 / limits.l2_bytes as f64;
        let crowding = if is_contiguous(tile) { 0.72 } else { 2.1 };
        Self {
            traffic: (1.2 + 1.19 * (crowding * cache_share).min(1.0)) * states,
            issue: 1.6,
            latency: 1.5,
            waiting_us: 1.4,
            extra_us: extra_us + Self::closing_us(spec, tile),
        }
    }

    /// A rank's, which needs no tile states if one block holds its rows.
    pub fn of_rank(spec: &Spec, tile: &TileShape, limits: &Limits) -> Self {
        let two = Self::two(spec, tile, limits);
        if tile.partitions == 1 { Self { traffic: 1.9, extra_us: 0.0, ..two } } else { two }
    }

    /// What one block takes over all the partitions of its systems.
    fn closing_us(spec: &Spec, tile: &TileShape) -> f64 {
        0.73 * width_factor(spec) * (tile.partitions * tile.systems) as f64 / tile.threads as f64
    }
}

/// What passes take however few tiles there are: if the first finishes every tile, and if it finishes none.
fn fixed_us(spec: &Spec, tile: &TileShape) -> [f64; 2] {
    match (spec.unknowns() >= FEWEST_UNKNOWNS_OF_HUGE, tile.is_overlapped()) {
        (false, false) => [5.0, 18.0],
        (false, true) => [0.0, 8.5],
        (true, false) => [0.26, 5.2],
        (true, true) => [13.0; 2],
    }
}

/// Whether each tile loads its own matrix, and goes on in memory where the one before it ends.
fn is_contiguous(tile: &TileShape) -> bool {
    !tile.has_gaps() && !tile.has_table
}
