//! Where everything lies in a tile's shared memory. Mirrors kernels/solve/partition/tile_coords.cuh.

use super::staging::{LoadAlgorithm, Staging};
use super::tile_shape::TileShape;
use crate::cuda::driver::{Divisor, Limits, VECTOR_BYTES, mirrored};
use crate::cuda::solve::native::systems::{Arrays, OPERANDS, is_output};
use crate::problem::Spec;

/// Sizes of the kernels' structs, which the kernels assert.
pub struct Sizes {
    pub reduced: usize,
    pub slot: usize,
    pub norms: usize,
    pub partial: usize,
}

impl Sizes {
    pub fn of(spec: &Spec) -> Self {
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        let (row, norms) = ((value + 3 * matrix).next_multiple_of(value), 6 * spec.arithmetic.real().size());
        let reduced = 2 * value + 4 * matrix;
        Self { reduced, slot: reduced + value, norms, partial: 3 * value + row + norms }
    }
}

/// What a block needs for the reduced system and the norms of a group of partitions. Mirrors kernels/solve/partition/reduced_system.cuh.
pub struct ReducedSystem {
    /// Threads for each system.
    pub lanes: usize,
    pub shared_bytes: usize,
}

impl ReducedSystem {
    pub fn new(spec: &Spec, systems: usize, partitions: usize, most_threads: usize) -> Self {
        let (sizes, lanes) =
            (Sizes::of(spec), 1 << (most_threads / systems).min(partitions.div_ceil(2)).ilog2());
        Self { lanes, shared_bytes: systems * (((partitions + 1) | 1) * sizes.slot).max(lanes * sizes.norms) }
    }
}

mirrored! {
    /// Mirrors `Tiling` in kernels/solve/partition/tile_coords.cuh.
    pub struct TilingParameters {
        pub staging: [Staging; OPERANDS],
        systems: Divisor,
        strips: Divisor,
        partitions: Divisor,
        last_rows: u32,
        threads: u32,
        reduction_lanes: u32,
        reduced_lanes: u32,
        slots_per_system: u32,
        slots_offset: u32,
        partial_offset: u32,
        substitutions_offset: u32,
    }
}

/// What a tiling assumes of the buffers' addresses.
#[derive(Clone, Copy, Debug)]
pub enum Alignment {
    /// Each starts a vector, as allocations do.
    Vector,
    /// Nothing, so staging takes more room. To save some, the first `unstaged` operands are read where they lie.
    Any { unstaged: usize },
}

/// A tile shape, with a place in shared memory for everything.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub algorithms: [LoadAlgorithm; OPERANDS],
    pub parameters: TilingParameters,
    pub shared_bytes: usize,
    /// On one multiprocessor.
    pub resident_blocks: usize,
}

impl Tiling {
    /// Inputs lie side by side, and an output reuses their room. Slots, partial residuals and back substitutions follow.
    pub fn new(spec: &Spec, tile: &TileShape, arrays: &Arrays, origins: Alignment, limits: &Limits) -> Self {
        let (trusts_origins, unstaged) = match origins {
            Alignment::Vector => (true, 0),
            Alignment::Any { unstaged } => (false, unstaged),
        };
        let (mut algorithms, mut staging) =
            ([LoadAlgorithm::Direct; OPERANDS], [Staging::default(); OPERANDS]);
        let (mut inputs_end, mut end) = (0, 0);
        for (index, array) in arrays.iter().enumerate() {
            let (Some(array), is_output) = (array, is_output(index)) else { continue };
            algorithms[index] = match LoadAlgorithm::of(array, tile, is_output) {
                algorithm if algorithm.is_staged() && index < unstaged => LoadAlgorithm::Direct,
                algorithm => algorithm,
            };
            if algorithms[index].is_staged() {
                let (placed, bytes) = Staging::new(array, algorithms[index], tile, is_output, trusts_origins);
                staging[index] = placed;
                if !is_output {
                    staging[index].offset = inputs_end as u32;
                    inputs_end += bytes;
                }
                end = end.max(bytes).max(inputs_end);
            }
        }

        let sizes = Sizes::of(spec);
        let (partition_slots, partial) =
            if tile.cluster() > 1 { (tile.partitions + 1, tile.partitions) } else { (0, 0) };
        // Odd, so that the slots of neighbouring systems fall in different banks.
        let slots_per_system = if tile.alone { 0 } else { (tile.strips + 1 + partition_slots) | 1 };
        let partial_offset = end + tile.systems * slots_per_system * sizes.slot;
        let substitution_bytes =
            if tile.shares_substitutions { 2 * spec.matrix_arithmetic().size() } else { 0 };
        let substitutions_offset =
            (partial_offset + tile.systems * partial * sizes.partial).next_multiple_of(VECTOR_BYTES);
        let run = tile
            .is_overlapped()
            .then(|| ReducedSystem::new(spec, tile.systems, tile.partitions, tile.threads));
        let parameters = TilingParameters {
            staging,
            systems: Divisor::new(tile.systems),
            strips: Divisor::new(tile.strips),
            partitions: Divisor::new(tile.partitions),
            last_rows: (tile.n - (tile.partitions - 1) * tile.tile_rows()) as u32,
            threads: tile.threads as u32,
            reduction_lanes: tile.reduction_lanes() as u32,
            reduced_lanes: run.as_ref().map_or(0, |run| run.lanes as u32),
            slots_per_system: slots_per_system as u32,
            slots_offset: end as u32,
            partial_offset: partial_offset as u32,
            substitutions_offset: substitutions_offset as u32,
        };
        let tile_bytes = substitutions_offset + tile.strips * tile.rows * substitution_bytes;
        let shared_bytes = tile_bytes.max(run.map_or(0, |run| run.shared_bytes));
        Self {
            algorithms,
            parameters,
            shared_bytes,
            resident_blocks: tile.resident_blocks(shared_bytes, limits),
        }
    }
}
