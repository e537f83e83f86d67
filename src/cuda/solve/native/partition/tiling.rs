//! Where everything lies in a tile's shared memory. Mirrors kernels/solve/partition/tile_coords.cuh.

use super::bands;
use super::channels::team;
use super::staging::{LoadAlgorithm, Staging};
use super::tile_shape::TileShape;
use crate::Operand;
use crate::cuda::driver::{Divisor, LINE, Limits, VECTOR_BYTES, mirrored};
use crate::cuda::solve::native::systems::{Arrays, BACKUP, OPERANDS, is_output};
use crate::cuda::solve::native::traits::shares_kernel_with_neighbours;
use crate::problem::Spec;

/// In a fixed kernel's tiling, it stands for a word that each launch gives.
pub(super) const LEFT_OPEN: u32 = u32::MAX;

/// Sizes of the kernels' structs, which the kernels assert.
pub struct Sizes {
    pub reduced: usize,
    pub slot: usize,
    pub norms: usize,
    pub partial: usize,
    /// The two interfaces of a partition.
    pub interfaces: usize,
    /// What sweeps keep for each partition.
    pub front: usize,
    /// What a table has for each row, and for each strip.
    pub table_row: usize,
    pub table_strip: usize,
}

impl Sizes {
    pub fn of(spec: &Spec) -> Self {
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        let (row, norms) = ((value + 3 * matrix).next_multiple_of(value), 6 * spec.arithmetic.real().size());
        // A thread's equations of an interface, and their unknowns.
        let span = if spec.form.is_pentadiagonal() { 2 } else { spec.form.block() };
        let (held, is_wide) = (span / team(spec), spec.form.is_wide());
        let reduced = 2 * held * (value + 2 * span * matrix);
        Self {
            reduced,
            slot: if is_wide { reduced } else { reduced + value },
            norms,
            // The checks of wide rows are padded in ways that this only bounds.
            partial: if is_wide { held * (5 * value + norms) + norms } else { 3 * value + row + norms },
            interfaces: 2 * held * value,
            front: held * (value + span * matrix).next_multiple_of(value),
            table_row: if spec.form.is_step { 12 } else { 8 } * matrix,
            table_strip: (5 * matrix + 5).next_multiple_of(VECTOR_BYTES),
        }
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
        abreast: Divisor,
        partitions: Divisor,
        last_rows: u32,
        threads: u32,
        reduction_lanes: u32,
        reduced_lanes: u32,
        slots_per_system: u32,
        partial_offset: u32,
        pub table_offset: u32,
        outcomes_offset: u32,
        ends_offset: u32,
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
    /// Slots come first, then any partial residuals, any table and any end rows of a stencil. The inputs follow side by side, and an
    /// output reuses their room.
    pub fn new(spec: &Spec, tile: &TileShape, arrays: &Arrays, origins: Alignment, limits: &Limits) -> Self {
        let sizes = Sizes::of(spec);
        let (partition_slots, partials) =
            if tile.cluster() > 1 { (tile.partitions + 1, tile.partitions) } else { (0, 0) };
        let slots = if tile.alone || tile.sweeps() { 0 } else { tile.strips + 1 + partition_slots };
        // Odd, so that the slots of neighbouring systems fall in different banks.
        let slots_per_system = slots | usize::from(!tile.alone && !tile.is_wide);
        let partial_offset = match tile.is_wide {
            true => bands::slot_bytes(spec, tile.systems * slots),
            false => tile.systems * slots_per_system * sizes.slot,
        };
        let table_offset =
            (partial_offset + tile.systems * partials * sizes.partial).next_multiple_of(VECTOR_BYTES);
        let strip_bytes =
            if tile.has_table { (tile.rows | 1) * sizes.table_row + sizes.table_strip } else { 0 };
        let ends_offset = table_offset + tile.strips * strip_bytes;
        let end_rows: usize = spec.form.stencil.iter().flat_map(|stencil| &stencil.ends).map(Vec::len).sum();
        let start = (ends_offset + tile.systems * end_rows * spec.arithmetic.size()).next_multiple_of(LINE);

        let (trusts_origins, unstaged) = match origins {
            Alignment::Vector => (true, 0),
            Alignment::Any { unstaged } => (false, unstaged),
        };
        let is_read_once = |index| {
            let is = |kind: fn(Operand) -> bool| Operand::every().nth(index).is_some_and(kind);
            is(Operand::is_of_range) || (tile.has_table && is(Operand::is_of_matrix))
        };
        let (mut algorithms, mut staging) =
            ([LoadAlgorithm::Direct; OPERANDS], [Staging::default(); OPERANDS]);
        let (mut inputs_end, mut end) = (start, start);
        for (index, array) in arrays.iter().enumerate() {
            let (Some(array), is_output) = (array, is_output(index)) else { continue };
            algorithms[index] = match LoadAlgorithm::of(array, tile, is_output) {
                algorithm
                    if algorithm.is_staged()
                        && (index < unstaged || index == BACKUP || is_read_once(index)) =>
                {
                    LoadAlgorithm::Direct
                }
                algorithm => algorithm,
            };
            if algorithms[index].is_staged() {
                let (mut placed, bytes) =
                    Staging::new(array, algorithms[index], tile, is_output, trusts_origins);
                let offset = if is_output { start } else { inputs_end };
                placed.offset = offset as u32;
                (staging[index], end) = (placed, end.max(offset + bytes));
                inputs_end += if is_output { 0 } else { bytes };
            }
        }

        let whole_systems = tile
            .is_overlapped()
            .then(|| ReducedSystem::new(spec, tile.systems, tile.partitions, tile.threads));
        let outcomes_offset = whole_systems.as_ref().map_or(0, |group| group.shared_bytes);
        let parameters = TilingParameters {
            staging,
            systems: Divisor::new(tile.systems),
            strips: Divisor::new(tile.strips),
            abreast: Divisor::new(tile.abreast),
            partitions: Divisor::new(tile.partitions),
            last_rows: (tile.n - (tile.partitions - 1) * tile.tile_rows()) as u32,
            threads: tile.threads as u32,
            reduction_lanes: tile.reduction_lanes() as u32,
            reduced_lanes: whole_systems.as_ref().map_or(0, |group| group.lanes as u32),
            slots_per_system: slots_per_system as u32,
            partial_offset: partial_offset as u32,
            table_offset: table_offset as u32,
            outcomes_offset: outcomes_offset as u32,
            ends_offset: ends_offset as u32,
        };
        let shared_bytes = end.max(whole_systems.map_or(0, |_| outcomes_offset + tile.partitions));
        Self {
            algorithms,
            parameters,
            shared_bytes,
            resident_blocks: tile.resident_blocks(shared_bytes, limits),
        }
    }

    /// Whether each block of the first launch prefetches a later tile. Overlapped passes need the cache for themselves,
    /// and with many independent blocks to a multiprocessor the memory is never idle.
    pub fn prefetches(&self, spec: &Spec, tile: &TileShape) -> bool {
        // Narrow types leave no instructions to spare.
        let is_narrow = spec.arrays[Operand::Rhs].element.size() < 4;
        let is_wanted = tile.has_passes() || (self.resident_blocks <= 2 && !is_narrow);
        is_wanted
            && !tile.is_overlapped()
            && !tile.sweeps()
            && !spec.form.is_ranged()
            && !shares_kernel_with_neighbours(spec)
    }

    /// The parameters that a fixed kernel takes as constants. The pitch of unaligned runs of systems follows the batch
    /// size, so it is left open, with the offsets that depend on it. `alike` is as in a recipe.
    pub fn constants(&self, alike: &[usize; OPERANDS]) -> TilingParameters {
        let (given, mut constants, mut has_moved) = (&self.parameters.staging, self.parameters, false);
        for (index, staging) in constants.staging.iter_mut().enumerate() {
            if has_moved && self.algorithms[index].is_staged() && !is_output(index) {
                staging.offset = LEFT_OPEN;
            }
            let is_padded = self.algorithms[index] == LoadAlgorithm::RunsOfSystems && staging.hop != 0;
            if is_padded && staging.is_aligned == 0 && staging.pitch == given[alike[index]].pitch {
                (staging.pitch, has_moved) = (LEFT_OPEN, true);
            }
        }
        constants
    }
}
