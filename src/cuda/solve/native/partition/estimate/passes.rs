//! What it costs to split systems into partitions that meet in global memory.

use super::super::tile_shape::TileShape;
use super::super::tiling::Sizes;
use super::when;
use crate::cuda::driver::Limits;
use crate::cuda::solve::native::traits::{floor_us, traffic, width_factor};
use crate::problem::Spec;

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
        let waiting_us = 5.0 + 0.76 * (neighbours - 1) as f64 * turns + when(tile.is_overlapped(), 1.5);
        let checking_us = 1.5 * states * floor_us(spec, limits);
        let launches_us = 0.29 + when(!tile.is_within_reach(), 4.3);
        Self {
            traffic: 1.13 + 3.0 * states,
            issue: 1.2,
            latency: 1.0,
            waiting_us,
            extra_us: if tile.is_overlapped() {
                Self::closing_us(spec, tile)
            } else {
                launches_us + checking_us
            },
        }
    }

    /// When it finishes none.
    pub fn two(spec: &Spec, tile: &TileShape, limits: &Limits) -> Self {
        let states = 1.0 + 2.8 * Self::states(spec, tile);
        if !tile.is_overlapped() {
            return Self { traffic: 2.1 * states, issue: 2.4, latency: 1.9, waiting_us: 0.0, extra_us: 10.0 };
        }
        // A tile's systems must stay in the cache from their first pass to their second.
        let cache_share = (traffic(spec) / tile.tiles * tile.partitions) as f64 / limits.l2_bytes as f64;
        Self {
            traffic: (1.5 + 0.65 * (1.6 * cache_share).min(1.0)) * states,
            issue: 2.0,
            latency: 1.02,
            waiting_us: 1.04,
            extra_us: Self::closing_us(spec, tile),
        }
    }

    /// What one block takes over all the partitions of its systems.
    fn closing_us(spec: &Spec, tile: &TileShape) -> f64 {
        4.3 + 0.44 * width_factor(spec) * (tile.partitions * tile.systems) as f64 / tile.threads as f64
    }
}
