//! How long the partition method should take. The constants are microseconds, fitted by least squares to
//! timings on an H100; other devices scale by their multiprocessors, their bandwidth and their rate of f64.

mod block;
mod passes;
mod wide;

use super::tile_shape::{REACH, TileShape};
use super::tiling::Tiling;
use crate::cuda::driver::Limits;
use crate::cuda::solve::estimate::blended_us;
use crate::cuda::solve::native::traits::{LAUNCH, floor_us, traffic};
use crate::problem::Spec;
use block::Block;
use passes::Passes;

/// About how many rows the coupling of (-10, 21, -10) lasts.
const ROWS_OF_COUPLING: usize = 115;

/// The planner sees no data, so it weighs both kinds.
pub(super) fn tiles_us(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> f64 {
    let [dominant_us, poisson_us] = match tile.is_wide {
        true => [wide::tiles_us(spec, tile, tiling, limits); 2],
        false => by_kind_us(spec, tile, tiling, limits),
    };
    let copies_first = spec.overwrites_neighbours() && tile.has_passes();
    let copying_us = LAUNCH + floor_us(spec, limits) * 2.0 * spec.dense_bytes() as f64 / traffic(spec) as f64;
    blended_us(dominant_us, poisson_us) + when(copies_first, copying_us)
}

/// For systems whose coupling dies out, and for those in which it lasts.
fn by_kind_us(spec: &Spec, tile: &TileShape, tiling: &Tiling, limits: &Limits) -> [f64; 2] {
    let block = Block::new(spec, tile, tiling, limits);
    // A cluster must lie within one group of multiprocessors, which leaves some of them idle.
    let idle = if tile.cluster() > 1 { limits.multiprocessors / 11 } else { 0 };
    let tiles = tile.tiles as f64 / (limits.multiprocessors - idle) as f64;
    // Many tiles even out, and rounding would only give neighbouring batches different shapes.
    let tiles = if tiles < 4.0 { tiles.ceil() } else { tiles + 0.5 };
    let waves = (tiles / tiling.resident_blocks as f64).max(1.0);
    // A block whose tile was prefetched waits less for it.
    let saved_us = when(tiling.prefetches(spec, tile), 0.25 + when(tiling.resident_blocks == 1, 0.58));
    // The slowest of three limits, blended: memory, issuing instructions, and the latency of each wave of blocks.
    let time_us = |passes: Passes| {
        let limits_us = [
            passes.traffic * floor_us(spec, limits) * block.waste,
            passes.issue * tiles * block.issue_us,
            waves
                * (passes.latency * block.latency_us + passes.waiting_us
                    - saved_us.min(block.latency_us / 2.0)),
        ];
        // Nothing overlaps the start of the first wave, or the end of the last.
        let ends_us = when(waves > 1.0, 1.2 * block.latency_us);
        LAUNCH + passes.extra_us + ends_us + limits_us.iter().map(|time| time.powi(3)).sum::<f64>().cbrt()
    };
    if !tile.has_passes() {
        return [time_us(Passes::NONE); 2];
    } else if spec.form.is_of_rank() {
        return [time_us(Passes::of_rank(spec, tile, limits)); 2];
    }
    let neighbours = ROWS_OF_COUPLING.div_ceil(tile.tile_rows());
    let lasting = match tile.is_within_reach() {
        true => Passes::one(spec, tile, tile.partitions, limits),
        false => Passes::two(spec, tile, limits),
    };
    [Passes::one(spec, tile, neighbours.min(REACH), limits), lasting].map(time_us)
}

fn when(condition: bool, amount: f64) -> f64 {
    if condition { amount } else { 0.0 }
}
