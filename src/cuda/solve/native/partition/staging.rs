//! How each array reaches a tile's threads, and where it lies in shared memory. Mirrors kernels/solve/partition/tile_io.cuh.

use super::tile_shape::TileShape;
use crate::cuda::driver::{Divisor, SECTOR, VECTOR_BYTES, WARP, mirrored};
use crate::cuda::solve::native::systems::Strided;

/// Up to this many rows, neighbouring threads' loads share cache lines well enough without staging.
const LONGEST_UNSTAGED: usize = 3;
/// Bytes that a run must have to be worth its padding.
const SHORTEST_RUN: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadAlgorithm {
    Direct,
    Constant,
    RunsOfRows,
    RunsOfBundles,
    RunsOfSystems,
    Elements,
    ElementsOfRows,
}

impl LoadAlgorithm {
    pub fn of(
        Strided { array, batch_strides, is_scattered, entries, .. }: &Strided,
        tile: &TileShape,
        is_output: bool,
    ) -> Self {
        let fills_runs =
            tile.bundles * array.element.size() >= SHORTEST_RUN || array.row_stride == tile.bundles as isize;
        let channel_stride = if tile.channels > 1 { batch_strides[batch_strides.len() - 1] } else { 0 };
        match (array.row_stride, batch_strides[0]) {
            _ if array.reach.is_empty() => Self::Direct,
            (row_stride, _) if tile.block > 1 => {
                let block = tile.block as isize;
                let dense: &[_] = if *entries == tile.block { &[[1, 0]] } else { &[[block, 1], [1, block]] };
                let is_run = row_stride == *entries as isize && dense.contains(&array.block_strides);
                if is_run { Self::RunsOfBundles } else { Self::Direct }
            }
            (row_stride, _) if *is_scattered => match row_stride {
                _ if row_stride == 0 || (tile.is_interleaved && (is_output || tile.alone)) => Self::Direct,
                1 => Self::ElementsOfRows,
                _ => Self::Elements,
            },
            (row_stride, _) if channel_stride == 1 && row_stride == tile.channels as isize => {
                Self::RunsOfBundles
            }
            _ if channel_stride != 0 => Self::Direct,
            (0, 0) if !is_output => Self::Constant,
            (_, system_stride) if tile.alone && (tile.rows <= LONGEST_UNSTAGED || system_stride == 1) => {
                Self::Direct
            }
            (1, _) => Self::RunsOfRows,
            // A warp's stores along systems are contiguous as they are.
            (_, 1) if fills_runs && !is_output && (tile.channels == 1 || tile.is_interleaved) => {
                Self::RunsOfSystems
            }
            (0, _) if !is_output => Self::Constant,
            _ => Self::Direct,
        }
    }

    pub fn is_staged(self) -> bool {
        self.is_along_rows() || self == Self::RunsOfSystems || self.is_by_elements()
    }

    pub fn is_by_elements(self) -> bool {
        matches!(self, Self::Elements | Self::ElementsOfRows)
    }

    pub fn is_along_rows(self) -> bool {
        matches!(self, Self::RunsOfRows | Self::RunsOfBundles)
    }

    /// The elements that a run along rows has for each.
    fn per_row(self, tile: &TileShape) -> usize {
        if self == Self::RunsOfBundles { tile.channels * tile.block / tile.team } else { 1 }
    }
}

mirrored! {
    /// Mirrors `Staging` in kernels/solve/partition/tile_coords.cuh, which explains the fields.
    pub struct Staging {
        pub offset: u32,
        pub pitch: u32,
        vectors: Divisor,
        pub hop: u32,
        pub steps: u32,
        pub is_aligned: u32,
        pub is_exact: u32,
    }
}

impl Staging {
    /// The staging of an array, and its size in bytes. With `trusts_origin` it assumes that the
    /// buffer starts a vector, as allocations do.
    pub fn new(
        strided: &Strided,
        algorithm: LoadAlgorithm,
        tile: &TileShape,
        is_output: bool,
        trusts_origin: bool,
    ) -> (Self, usize) {
        let Strided { array, batch_strides, origin, is_shifted, .. } = strided;
        let (size, along_rows) = (array.element.size(), algorithm.is_along_rows());
        if algorithm.is_by_elements() {
            return Self::of_elements(algorithm, tile, size);
        }
        let per_row = algorithm.per_row(tile) * strided.entries / tile.block;
        let (per_vector, per_sector) = (VECTOR_BYTES / size, SECTOR / size);
        let (runs, len, stride) = match along_rows {
            true => (tile.bundles, tile.tile_rows() * per_row, batch_strides[0]),
            false => (tile.tile_rows(), tile.bundles, array.row_stride),
        };
        let on_vectors = |elements: isize| elements % per_vector as isize == 0;
        // An output is packed only if nothing lies between its runs, since packing would overwrite that.
        let can_pack = runs == 1
            || if is_output {
                stride == len as isize && tile.partitions == 1
            } else {
                (0..=len as isize).contains(&stride)
            };
        let outer_strides =
            &batch_strides[1..batch_strides.len() - usize::from(tile.channels * tile.block > 1)];
        let tiles_are_aligned = trusts_origin
            && on_vectors(*origin as isize + array.row_zero)
            && (tile.partitions == 1 || on_vectors(array.row_stride.wrapping_mul(tile.tile_rows() as isize)))
            && on_vectors(batch_strides[0].wrapping_mul(tile.bundles as isize))
            && outer_strides.iter().all(|&stride| on_vectors(stride));
        // Leaving out the first run, as the kernel does for the lower diagonal, must not move the start either.
        let is_aligned = tiles_are_aligned && (on_vectors(stride) || (can_pack && along_rows));
        // How far into its first vector a run can start.
        let lead = if is_aligned { 0 } else { per_vector - 1 };

        let mut pitch = match runs {
            1 => 0,
            _ if can_pack => stride as usize,
            _ => {
                len + lead
                    + (stride.wrapping_sub((len + lead) as isize)).rem_euclid(per_sector as isize) as usize
            }
        };
        let has_blocks = strided.entries > tile.block;
        if along_rows && pitch >= len && (is_aligned && on_vectors(stride) || has_blocks && !can_pack) {
            let conflicts = |padded| match has_blocks {
                true => conflicts_of_blocks(tile, padded, size, is_aligned),
                false => bank_conflicts(tile, algorithm, padded, size, true),
            };
            // Padding must save conflicts in proportion to the room that it takes.
            let cost = |&padded: &usize| conflicts(padded) * len + 6 * padded;
            pitch = (0..4)
                .map(|extra| pitch + extra * per_sector)
                .min_by_key(cost)
                .expect("the range is not empty");
        }
        let is_packed = runs == 1 || (can_pack && pitch as isize == stride);
        let bytes = ((lead + (runs - 1) * pitch + len) * size).next_multiple_of(VECTOR_BYTES);
        let vectors = (len + lead).div_ceil(per_vector);
        // As many runs as the block can cover at once, in a multiple that keeps each thread's alignment.
        let period = if on_vectors(stride) { 1 } else { per_vector };
        let hop = (tile.threads / vectors / period).max(1) * period;
        let whole_len = if along_rows { tile.n * per_row } else { tile.inner_extent };
        let is_exact = is_aligned
            && [whole_len, len, pitch].into_iter().all(|elements| on_vectors(elements as isize))
            && !if along_rows { *is_shifted } else { tile.inner_varies };
        let staging = Self {
            offset: 0,
            pitch: pitch as u32,
            vectors: Divisor::new(vectors),
            hop: if is_packed { 0 } else { hop as u32 },
            steps: if is_packed { (bytes / VECTOR_BYTES).div_ceil(tile.threads) } else { runs.div_ceil(hop) }
                as u32,
            is_aligned: is_aligned.into(),
            is_exact: is_exact.into(),
        };
        (staging, (bytes + VECTOR_BYTES).next_multiple_of(SECTOR))
    }

    /// Elements lie in the order of the threads, whatever their order in global memory.
    fn of_elements(algorithm: LoadAlgorithm, tile: &TileShape, size: usize) -> (Self, usize) {
        let (runs, len) = if tile.is_interleaved {
            (tile.tile_rows(), tile.systems)
        } else {
            (tile.systems, tile.tile_rows())
        };
        let cost = |&pitch: &usize| bank_conflicts(tile, algorithm, pitch, size, false) * len + 6 * pitch;
        let pitch = (len..len + WARP).min_by_key(cost).expect("the range is not empty");
        (Self { pitch: pitch as u32, ..Self::default() }, (runs * pitch * size).next_multiple_of(SECTOR))
    }
}

/// How many times over the first warp uses its busiest bank when each thread reads a row of a staged array.
pub(super) fn bank_conflicts(
    tile: &TileShape,
    algorithm: LoadAlgorithm,
    pitch: usize,
    size: usize,
    is_aligned: bool,
) -> usize {
    // The compiler widens a thread's loads as far as it can prove them aligned.
    let known_alignment =
        1 << (((pitch | if tile.alone { 0 } else { tile.rows }) * size) | VECTOR_BYTES).trailing_zeros();
    let width =
        if is_aligned && algorithm == LoadAlgorithm::RunsOfRows { known_alignment } else { size }.max(4);
    let per_row = algorithm.per_row(tile);
    busiest_bank(tile, width, |system, row| {
        size * match algorithm.is_along_rows() {
            true => system / tile.channels * pitch + row * per_row + system % tile.channels % per_row,
            false if !algorithm.is_by_elements() => row * pitch + system / tile.channels,
            false if tile.is_interleaved => row * pitch + system,
            false => system * pitch + row,
        }
    })
}

/// The same when each thread reads an equation of a staged block. Mirrors `known_alignment` in kernels/solve/bands/blocks.cuh.
pub(super) fn conflicts_of_blocks(tile: &TileShape, pitch: usize, size: usize, is_aligned: bool) -> usize {
    let (block, team) = (tile.block, tile.team);
    // The compiler reads a thread's own block as a whole.
    let run = if team == 1 { block * block } else { block };
    let width = if is_aligned { 1 << (((run | pitch) * size) | VECTOR_BYTES).trailing_zeros() } else { size };
    busiest_bank(tile, width.max(4), |lane, row| {
        size * (lane / team * pitch + (row * block + lane % team) * block)
    })
}

/// Each thread reads `width` bytes at the place of its system and its first row.
fn busiest_bank(tile: &TileShape, width: usize, place: impl Fn(usize, usize) -> usize) -> usize {
    let lanes = (4 * WARP / width).min(tile.systems * tile.strips).min(WARP / tile.team * tile.team);
    let mut units = [usize::MAX; WARP];
    for (thread, unit) in units[..lanes].iter_mut().enumerate() {
        let (lane, rank) = (thread % tile.abreast, thread / tile.abreast);
        *unit = place(rank / tile.strips * tile.abreast + lane, rank % tile.strips * tile.rows) / width;
    }
    let (banks, mut uses) = (4 * WARP / width, [0; WARP]);
    // Threads that read the same place are served together.
    for lane in (0..lanes).filter(|&lane| lane == 0 || units[lane] != units[lane - 1]) {
        uses[units[lane] % banks] += 1;
    }
    uses.into_iter().max().unwrap_or(1)
}
