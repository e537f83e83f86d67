//! From a kernel shape to tiles, threads and shared memory. Mirrors kernels/solve/place.cuh.

use bytemuck::{Pod, Zeroable};

use super::staging::{Route, Staging};
use super::systems::{Arrays, OPERANDS, is_output};
use crate::Operand;
use crate::cuda::Limits;
use crate::cuda::driver::compile::mirror::mirror;
use crate::cuda::driver::kernel::{CHUNK, Divisor, Launch};
use crate::problem::{Ends, Spec};
use crate::strategy::{KernelShape, Split};

pub(super) const WARP: usize = 32;
pub(super) const REGISTERS_PER_MULTIPROCESSOR: usize = 1 << 16;
/// The driver keeps this much shared memory for each block.
const RESERVED_SHARED_BYTES: usize = 1024;
const LARGEST_BLOCK: usize = 1024;
const MOST_RESIDENT_BLOCKS: usize = 32;
const MOST_REGISTERS_PER_THREAD: usize = 255;

/// Sizes of the kernels' structs, which the kernels assert.
pub(super) struct Sizes {
    pub segment: usize,
    pub slot: usize,
    pub evidence: usize,
    pub findings: usize,
}

impl Sizes {
    pub fn of(spec: &Spec) -> Self {
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        let (row, evidence) =
            ((value + 3 * matrix).next_multiple_of(value), 6 * spec.arithmetic.real().size());
        let segment = 2 * value + 4 * matrix;
        Self { segment, slot: segment + value, evidence, findings: 3 * value + row + evidence }
    }
}

/// What a block needs to couple and judge a run of pieces. Mirrors kernels/solve/pieces.cuh.
pub(super) struct Run {
    /// Threads for each system.
    pub lanes: usize,
    pub shared_bytes: usize,
}

impl Run {
    pub fn new(spec: &Spec, systems: usize, pieces: usize, most_threads: usize) -> Self {
        let (sizes, lanes) = (Sizes::of(spec), 1 << (most_threads / systems).min(pieces.div_ceil(2)).ilog2());
        Self { lanes, shared_bytes: systems * (((pieces + 1) | 1) * sizes.slot).max(lanes * sizes.evidence) }
    }
}

/// Whether, in most arrays, neighbouring systems lie closer together than neighbouring rows.
pub(super) fn systems_first(spec: &Spec) -> bool {
    let distances = spec.arrays.iter().map(|(operand, array)| {
        (spec.batch_axes[0].strides[operand].unsigned_abs(), array.row_stride.unsigned_abs())
    });
    let votes =
        distances.filter(|&(system, row)| system > 0 && row > 0).map(|(system, row)| row.cmp(&system) as i32);
    votes.sum::<i32>() > 0
}

/// Whether the systems of a tile have one matrix.
pub(super) fn shares_matrix(spec: &Spec) -> bool {
    Operand::MATRIX.iter().all(|&operand| spec.batch_axes[0].strides[operand] == 0)
}

/// How a problem is cut into tiles, a block to each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub shape: KernelShape,
    pub n: usize,
    pub inner_extent: usize,
    /// Of each thread.
    pub rows: usize,
    /// Threads of each system in a tile.
    pub parts: usize,
    /// In a tile.
    pub systems: usize,
    /// Tiles along one system.
    pub pieces: usize,
    pub tiles: usize,
    pub threads: usize,
    pub registers: usize,
    /// A thread takes a whole system.
    pub alone: bool,
    /// The tile's systems have one matrix, so what elimination makes of it is kept once, in shared memory.
    pub shares_links: bool,
    /// Neighbouring threads take neighbouring systems, rather than the next rows.
    pub systems_first: bool,
}

impl Cut {
    /// Fails with the reason why the shape does not fit the problem or the device.
    pub fn new(spec: &Spec, shape: KernelShape, limits: &Limits) -> Result<Self, &'static str> {
        let (n, inner_extent) = (spec.n, spec.batch_axes[0].extent);
        let (rows, systems) =
            (usize::from(shape.rows_per_thread).min(n), usize::from(shape.systems_per_block));
        let parts = match shape.split {
            Split::Blocks(blocks) => n.div_ceil(rows * usize::from(blocks)),
            Split::Passes(parts) | Split::Overlapped(parts) => usize::from(parts).min(n.div_ceil(rows)),
        };
        let pieces = n.div_ceil(rows * parts);
        let (value_words, matrix_words) = (spec.arithmetic.size() / 4, spec.matrix_arithmetic().size() / 4);
        let alone = rows == n && shape.split == Split::Blocks(1);
        let shares_links = !alone && systems > 1 && shares_matrix(spec);
        // A link for each row, and a team's working set.
        let link_words = value_words + 2 * matrix_words;
        let own_words = if shares_links { (rows + 8) * value_words } else { rows * link_words };
        let cut = Self {
            shape: KernelShape { rows_per_thread: rows as u16, ..shape },
            n,
            inner_extent,
            rows,
            parts,
            systems,
            pieces,
            tiles: inner_extent.div_ceil(systems) * pieces * (spec.batch / inner_extent),
            threads: systems.saturating_mul(parts).min(1 << 20).next_multiple_of(WARP),
            registers: (own_words + 4 * link_words + 16).next_multiple_of(8),
            alone,
            shares_links,
            systems_first: systems_first(spec),
        };
        match shape.split {
            Split::Blocks(2..) if !limits.has_clusters() => Err("the device has no clusters"),
            Split::Blocks(blocks) if pieces != usize::from(blocks) => Err("some blocks would have no rows"),
            Split::Blocks(_) if pieces > limits.largest_cluster => {
                Err("the cluster is too large for the device")
            }
            _ if spec.ends == Ends::Folded && !cut.alone => {
                Err("a periodic system this short needs one thread")
            }
            _ if cut.registers > MOST_REGISTERS_PER_THREAD => Err("a thread would need too many registers"),
            _ if cut.threads > cut.most_threads() => Err("a block would need too many threads"),
            _ if cut.blocks() > Launch::MOST_BLOCKS => Err("the grid would have too many blocks"),
            _ => Ok(cut),
        }
    }

    pub fn tile_rows(&self) -> usize {
        self.n.min(self.rows * self.parts)
    }

    /// Whether a tile's runs of systems leave gaps for its neighbours.
    pub fn has_gaps(&self) -> bool {
        self.systems_first && self.systems < self.inner_extent && !self.alone
    }

    pub fn has_passes(&self) -> bool {
        self.shape.split.has_passes()
    }

    pub fn is_overlapped(&self) -> bool {
        matches!(self.shape.split, Split::Overlapped(_))
    }

    /// Blocks in each launch of tiles.
    pub fn blocks(&self) -> usize {
        if self.is_overlapped() { self.tiles.saturating_mul(2) } else { self.tiles }
    }

    pub fn cluster(&self) -> usize {
        if self.has_passes() { 1 } else { self.pieces }
    }

    /// The threads that a multiprocessor has registers for. It shares them out among four schedulers, by warps.
    fn resident_threads(&self) -> usize {
        REGISTERS_PER_MULTIPROCESSOR / self.registers / (4 * WARP) * (4 * WARP)
    }

    /// How many blocks with this much shared memory fit on a multiprocessor at once.
    fn resident_blocks(&self, shared_bytes: usize, limits: &Limits) -> usize {
        (limits.shared_bytes_per_multiprocessor / (shared_bytes + RESERVED_SHARED_BYTES))
            .min(self.resident_threads().min(limits.threads_per_multiprocessor) / self.threads)
            .clamp(1, MOST_RESIDENT_BLOCKS)
    }

    /// The largest block that there are registers for.
    pub fn most_threads(&self) -> usize {
        self.resident_threads().min(LARGEST_BLOCK)
    }

    /// About three segments to a lane, since a tree's idle lanes waste instructions; fewer if a warp has room.
    pub fn team_lanes(&self) -> usize {
        let lanes = (self.parts / 3).max((WARP / self.systems).min(self.parts / 2));
        1 << lanes.clamp(1, WARP).ilog2()
    }
}

/// Mirrors `Tiling` there.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TilingParameters {
    pub staging: [Staging; OPERANDS],
    systems: Divisor,
    parts: Divisor,
    pieces: Divisor,
    last_rows: u32,
    threads: u32,
    team_lanes: u32,
    run_lanes: u32,
    slots_per_system: u32,
    slots_offset: u32,
    findings_offset: u32,
    links_offset: u32,
}
mirror!(
    TilingParameters: staging, systems, parts, pieces, last_rows, threads, team_lanes, run_lanes,
    slots_per_system, slots_offset, findings_offset, links_offset
);

/// What a tiling assumes of the buffers' addresses.
#[derive(Clone, Copy, Debug)]
pub(super) enum Alignment {
    /// Each starts a chunk, as allocations do.
    Chunk,
    /// Nothing, so staging takes more room. To save some, the first `unstaged` operands are read where they lie.
    Any { unstaged: usize },
}

/// A cut, with a place in shared memory for everything.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub routes: [Route; OPERANDS],
    pub parameters: TilingParameters,
    pub shared_bytes: usize,
    /// On one multiprocessor.
    pub resident_blocks: usize,
}

impl Tiling {
    /// Inputs lie side by side, and an output reuses their room. Slots, findings and links follow.
    pub fn new(spec: &Spec, cut: &Cut, arrays: &Arrays, origins: Alignment, limits: &Limits) -> Self {
        let (trusts_origins, unstaged) = match origins {
            Alignment::Chunk => (true, 0),
            Alignment::Any { unstaged } => (false, unstaged),
        };
        let (mut routes, mut staging) = ([Route::Direct; OPERANDS], [Staging::default(); OPERANDS]);
        let (mut inputs_end, mut end) = (0, 0);
        for (index, array) in arrays.iter().enumerate() {
            let (Some(array), is_output) = (array, is_output(index)) else { continue };
            routes[index] = match Route::of(array, cut, is_output) {
                route if route.is_staged() && index < unstaged => Route::Direct,
                route => route,
            };
            if routes[index].is_staged() {
                let (placed, bytes) = Staging::new(array, routes[index], cut, is_output, trusts_origins);
                staging[index] = placed;
                if !is_output {
                    staging[index].offset = inputs_end as u32;
                    inputs_end += bytes;
                }
                end = end.max(bytes).max(inputs_end);
            }
        }

        let sizes = Sizes::of(spec);
        let (piece_slots, findings) = if cut.cluster() > 1 { (cut.pieces + 1, cut.pieces) } else { (0, 0) };
        // Odd, so that the slots of neighbouring systems fall in different banks.
        let slots_per_system = if cut.alone { 0 } else { (cut.parts + 1 + piece_slots) | 1 };
        let findings_offset = end + cut.systems * slots_per_system * sizes.slot;
        let link_bytes = if cut.shares_links { 2 * spec.matrix_arithmetic().size() } else { 0 };
        let links_offset =
            (findings_offset + cut.systems * findings * sizes.findings).next_multiple_of(CHUNK);
        let run = cut.is_overlapped().then(|| Run::new(spec, cut.systems, cut.pieces, cut.threads));
        let parameters = TilingParameters {
            staging,
            systems: Divisor::new(cut.systems),
            parts: Divisor::new(cut.parts),
            pieces: Divisor::new(cut.pieces),
            last_rows: (cut.n - (cut.pieces - 1) * cut.tile_rows()) as u32,
            threads: cut.threads as u32,
            team_lanes: cut.team_lanes() as u32,
            run_lanes: run.as_ref().map_or(0, |run| run.lanes as u32),
            slots_per_system: slots_per_system as u32,
            slots_offset: end as u32,
            findings_offset: findings_offset as u32,
            links_offset: links_offset as u32,
        };
        let tile_bytes = links_offset + cut.parts * cut.rows * link_bytes;
        let shared_bytes = tile_bytes.max(run.map_or(0, |run| run.shared_bytes));
        Self { routes, parameters, shared_bytes, resident_blocks: cut.resident_blocks(shared_bytes, limits) }
    }
}
