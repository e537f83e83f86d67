//! Where blocks leave word of the partitions of long systems. Mirrors kernels/solve/partition/tile_state.cuh.

use cudarc::driver::sys::CUdeviceptr;

use super::channels::team;
use super::tiling::Sizes;
use crate::cuda::driver::{SECTOR, holds, mirrored, same_values};
use crate::problem::Spec;

/// What every byte of a tile state holds while it is empty.
pub(super) const EMPTY: u8 = 0xff;
const WORD: usize = size_of::<u64>();
/// Tile states lie side by side in groups of this many systems, which fill a sector.
pub(super) const SYSTEMS_TO_A_SECTOR: usize = SECTOR / WORD;

mirrored! {
    struct TileStates {
        words: u64,
        system_stride: i64,
        partition_stride: i64,
        word_stride: i64,
    }

    pub struct Exchange {
        reduced: TileStates,
        interfaces: TileStates,
        residuals: TileStates,
    }

    pub struct Outcomes {
        words: u64,
    }

    pub struct MessageBuffers {
        pub outgoing: u64,
        pub incoming: u64,
        pub sends_matrix: u64,
    }
}

/// What the kernels' tile states share with this file, beyond their parameters.
pub(super) fn mirrors() -> String {
    same_values(&[("sizeof(Word)", WORD)])
        + &holds(&format!("EMPTY == {:#x}", u64::from_ne_bytes([EMPTY; WORD])))
        + &holds("sizeof(InterfaceValues) == Config::INTERFACES_BYTES")
}

impl Exchange {
    /// An exchange for `partitions` of each system. It starts at byte `end` of the scratch, and moves that on. With
    /// `across`, the same word of neighbouring systems lies side by side.
    pub fn new(spec: &Spec, partitions: usize, across: bool, end: &mut usize) -> Self {
        let sizes = Sizes::of(spec);
        Self::of_sizes(spec, [sizes.reduced, sizes.interfaces, sizes.partial], partitions, across, end)
    }

    /// Likewise for sweeps, which keep only a front for each partition.
    pub fn of_fronts(spec: &Spec, partitions: usize, end: &mut usize) -> Self {
        Self::of_sizes(spec, [Sizes::of(spec).front, 0, 0], partitions, true, end)
    }

    fn of_sizes(spec: &Spec, bytes: [usize; 3], partitions: usize, across: bool, end: &mut usize) -> Self {
        let systems =
            (spec.batch * team(spec)).next_multiple_of(if across { SYSTEMS_TO_A_SECTOR } else { 1 });
        let [reduced, interfaces, residuals] = bytes.map(|bytes: usize| {
            let words = bytes.div_ceil(WORD);
            let strides = if across { [1, words * systems, systems] } else { [words * partitions, words, 1] };
            let [system_stride, partition_stride, word_stride] = strides.map(|stride| stride as i64);
            let states = TileStates { words: *end as u64, system_stride, partition_stride, word_stride };
            *end = end.saturating_add((systems * partitions).saturating_mul(words * WORD));
            states
        });
        Self { reduced, interfaces, residuals }
    }

    pub fn at(self, scratch: CUdeviceptr) -> Self {
        let at = |states: TileStates| TileStates { words: scratch + states.words, ..states };
        Self { reduced: at(self.reduced), interfaces: at(self.interfaces), residuals: at(self.residuals) }
    }
}

impl Outcomes {
    /// A word for all the tiles, and two for each. They start at byte `end` of the scratch, and move that on.
    pub fn new(tiles: usize, end: &mut usize) -> Self {
        let outcomes = Self { words: *end as u64 };
        *end = end.saturating_add((1 + 2 * tiles) * WORD);
        outcomes
    }

    pub fn at(self, scratch: CUdeviceptr) -> Self {
        Self { words: scratch + self.words }
    }
}
