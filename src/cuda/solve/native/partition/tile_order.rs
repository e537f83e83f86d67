//! The order in which blocks take the tiles. Mirrors `TileOrder` in kernels/solve/partition/tile_coords.cuh.

use super::tile_shape::{REACH, TileShape};
use crate::cuda::driver::{Divisor, mirrored};

mirrored! {
    pub struct TileOrder {
        across: Divisor,
        band: Divisor,
        banded: u32,
        tiles: u32,
        last_band: Divisor,
    }
}

impl TileOrder {
    pub fn new(tile: &TileShape, band: usize) -> Self {
        let columns = tile.tiles / tile.partitions;
        Self {
            across: Divisor::new(tile.across()),
            band: Divisor::new(band),
            banded: (columns / band * band * tile.partitions) as u32,
            tiles: tile.tiles as u32,
            last_band: Divisor::new((columns % band).max(1)),
        }
    }
}

/// The columns in a band for blocks that wait for none. They take whole rows of tiles, which makes the longest runs.
pub(super) fn widest_band(tile: &TileShape) -> usize {
    if tile.has_gaps() { tile.across() } else { 1 }
}

/// The columns in a band, on a device that holds `resident_tiles` at once. A wider band reads longer runs, but a tile
/// waits longer for the one below it.
pub(super) fn band(tile: &TileShape, resident_tiles: usize) -> usize {
    let wanted = match tile.across() {
        _ if !tile.has_gaps() || tile.is_overlapped() => 1,
        // Poisson systems this short wait for their last partition.
        _ if tile.is_within_reach() => 4,
        // Then no sector is shared between bands.
        across @ ..=32 => across,
        _ => 16,
    };
    // All that a tile may wait for must fit beside it.
    wanted.min(tile.across()).min(resident_tiles * 2 / 3 / tile.partitions.min(REACH)).max(1)
}
