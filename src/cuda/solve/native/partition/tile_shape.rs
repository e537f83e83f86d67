//! From a kernel shape to tiles, threads and registers.

use super::bands;
use super::channels::{channels, team};
use crate::Operand;
use crate::cuda::driver::{Launch, Limits, SECTOR, WARP};
use crate::cuda::solve::native::traits::{shares_matrix, systems_first};
use crate::problem::{Ends, Spec};
use crate::strategy::{KernelShape, Split};

pub(super) const REGISTERS_PER_MULTIPROCESSOR: usize = 1 << 16;
/// The driver keeps this much shared memory for each block.
const RESERVED_SHARED_BYTES: usize = 1024;
const LARGEST_BLOCK: usize = 1024;
const MOST_RESIDENT_BLOCKS: usize = 32;
pub(super) const MOST_REGISTERS_PER_THREAD: usize = 255;
/// The most partitions that a first pass joins on one side of a seam.
pub(super) const REACH: usize = 8;
/// With fewer in a tile, a table of their one matrix takes more room and time than it saves.
const FEWEST_SYSTEMS_OF_TABLE: usize = 4;

/// How a problem is cut into tiles, a block to each.
#[derive(Clone, Copy, Debug)]
pub struct TileShape {
    pub shape: KernelShape,
    pub n: usize,
    pub inner_extent: usize,
    /// A call may use less of the inner extent.
    pub inner_varies: bool,
    /// Of each thread.
    pub rows: usize,
    /// Threads of each system in a tile.
    pub strips: usize,
    /// Systems in a bundle.
    pub channels: usize,
    /// In a tile.
    pub bundles: usize,
    pub systems: usize,
    /// Tiles along one system.
    pub partitions: usize,
    pub tiles: usize,
    pub threads: usize,
    pub registers: usize,
    /// A thread takes a whole system.
    pub alone: bool,
    /// The tile's systems have one matrix, which is eliminated once.
    pub has_table: bool,
    /// Neighbouring bundles lie closer together than neighbouring rows.
    pub is_interleaved: bool,
    /// Consecutive threads take this many systems, before the next strip of the same ones.
    pub abreast: usize,
    pub is_periodic: bool,
    /// It has five diagonals, or blocks.
    pub is_wide: bool,
    /// A first pass finishes a partition from its neighbours where it can, and leaves a second pass only the rest.
    pub truncates: bool,
    /// The equations of a row, and the threads that share them.
    pub block: usize,
    pub team: usize,
}

impl TileShape {
    /// Fails with the reason why the shape does not fit the device or the problem, which must be bundled.
    pub fn new(spec: &Spec, shape: KernelShape, limits: &Limits) -> Result<Self, &'static str> {
        let (n, inner_extent) = (spec.n, spec.batch_axes[0].extent);
        let (rows, channels) = (usize::from(shape.rows_per_thread).min(n), channels(spec));
        let bundles = (usize::from(shape.systems_per_block) / channels).max(1);
        let systems = bundles * channels;
        let strips = match shape.split {
            Split::Blocks(blocks) => n.div_ceil(rows * usize::from(blocks)),
            Split::Passes(strips) | Split::Overlapped(strips) => usize::from(strips).min(n.div_ceil(rows)),
            Split::Sweeps => 1,
        };
        let partitions = n.div_ceil(rows * strips);
        let (value_words, matrix_words) = (spec.arithmetic.size() / 4, spec.matrix_arithmetic().size() / 4);
        let (is_wide, block, team) = (spec.form.is_wide(), spec.form.block(), team(spec));
        let alone = rows == n && shape.split == Split::Blocks(1) && !is_wide;
        let has_table = systems >= FEWEST_SYSTEMS_OF_TABLE && tile_shares_matrix(spec);
        // A back substitution for each row, and a reduction's working set.
        let substitution_words = value_words + 2 * matrix_words;
        let own_words = if has_table { (rows + 8) * value_words } else { rows * substitution_words };
        // Looking at the neighbours takes more, and so does having both passes in one kernel. A table leaves room for it.
        let seam_words = match shape.split {
            _ if spec.form.is_of_rank() => 8,
            Split::Passes(_) if !has_table => 16 * matrix_words - 8,
            Split::Overlapped(_) if !has_table => 16 * matrix_words,
            _ => 0,
        };
        // Making a row takes the entries of its neighbours, and their addresses.
        let making_words = if spec.form.is_composed() { 8 * value_words } else { 0 };
        // Shifted modes gain more from another block on the multiprocessor than they lose to a tight budget.
        let forgone_words = if spec.is_shifted() && value_words > matrix_words { 16 } else { 0 };
        let registers = match is_wide {
            true => bands::registers(spec, rows, shape.split),
            false => own_words + 4 * substitution_words + seam_words + 16 - forgone_words,
        };
        let teams = (systems / team).saturating_mul(strips).min(1 << 20);
        let tile = Self {
            shape: KernelShape { rows_per_thread: rows as u16, ..shape },
            n,
            inner_extent,
            inner_varies: spec.batch_axes[0].varies,
            rows,
            strips,
            channels,
            bundles,
            systems,
            partitions,
            tiles: columns(spec, bundles) * partitions,
            threads: teams.div_ceil(WARP / team) * WARP,
            registers: (registers + making_words).next_multiple_of(8),
            alone,
            has_table,
            is_interleaved: is_interleaved(spec),
            abreast: abreast(spec, bundles, has_table),
            is_periodic: spec.ends == Ends::Periodic,
            is_wide,
            truncates: !is_wide && !spec.form.is_of_rank(),
            block,
            team,
        };
        match shape.split {
            Split::Blocks(_) | Split::Overlapped(_) if spec.form.is_of_rank() => {
                Err("a rank needs separate passes")
            }
            Split::Overlapped(_) if is_wide => Err("five diagonals and blocks have no overlapped passes"),
            Split::Sweeps if block == 1 || spec.ends != Ends::Open => {
                Err("only open systems of blocks have sweeps")
            }
            Split::Blocks(2..) if is_wide && partitions > 2 * strips => {
                Err("a block would have too few threads to join its cluster's rows")
            }
            _ if !bands::suits_strips(spec, rows) => Err("a strip of five diagonals would have only one row"),
            Split::Blocks(2..) if !limits.has_clusters() => Err("the device has no clusters"),
            Split::Blocks(blocks) if partitions != usize::from(blocks) => {
                Err("some blocks would have no rows")
            }
            Split::Blocks(_) if partitions > limits.largest_cluster => {
                Err("the cluster is too large for the device")
            }
            _ if spec.ends == Ends::Folded && !tile.alone => {
                Err("a periodic system this short needs one thread")
            }
            _ if tile.registers > MOST_REGISTERS_PER_THREAD => Err("a thread would need too many registers"),
            _ if tile.threads > tile.most_threads() => Err("a block would need too many threads"),
            _ if tile.blocks().max(tile.tiles) > Launch::MOST_BLOCKS => {
                Err("the grid would have too many blocks")
            }
            _ => Ok(tile),
        }
    }

    /// The same tiles, over a part of the batch.
    pub fn covering(self, part: &Spec) -> Self {
        Self {
            inner_extent: part.batch_axes[0].extent,
            tiles: columns(part, self.bundles) * self.partitions,
            ..self
        }
    }

    pub fn tile_rows(&self) -> usize {
        self.n.min(self.rows * self.strips)
    }

    /// Tiles along the inner batch axis.
    pub fn across(&self) -> usize {
        self.inner_extent.div_ceil(self.bundles)
    }

    /// Whether the neighbours of a partition always determine its seams.
    pub fn is_within_reach(&self) -> bool {
        !self.is_periodic && self.truncates && self.partitions <= REACH
    }

    pub fn warps(&self) -> usize {
        self.threads / WARP
    }

    /// Whether a tile's runs of systems leave gaps for its neighbours.
    pub fn has_gaps(&self) -> bool {
        self.is_interleaved && self.bundles < self.inner_extent && !self.alone
    }

    pub fn has_passes(&self) -> bool {
        self.shape.split.has_passes()
    }

    pub fn is_overlapped(&self) -> bool {
        matches!(self.shape.split, Split::Overlapped(_))
    }

    pub fn sweeps(&self) -> bool {
        self.shape.split == Split::Sweeps
    }

    /// In the first launch.
    pub fn blocks(&self) -> usize {
        match self.shape.split {
            Split::Overlapped(_) => self.tiles.saturating_mul(2),
            Split::Sweeps => self.tiles / self.partitions,
            _ => self.tiles,
        }
    }

    pub fn cluster(&self) -> usize {
        if self.has_passes() { 1 } else { self.partitions }
    }

    /// The threads that a multiprocessor has registers for. It shares them out among four schedulers, by warps.
    fn resident_threads(&self) -> usize {
        REGISTERS_PER_MULTIPROCESSOR / self.registers / (4 * WARP) * (4 * WARP)
    }

    /// How many blocks with this much shared memory fit on a multiprocessor at once.
    pub fn resident_blocks(&self, shared_bytes: usize, limits: &Limits) -> usize {
        (limits.shared_bytes_per_multiprocessor / (shared_bytes + RESERVED_SHARED_BYTES))
            .min(self.resident_threads().min(limits.threads_per_multiprocessor) / self.threads)
            .clamp(1, MOST_RESIDENT_BLOCKS)
    }

    /// The largest block that there are registers for.
    pub fn most_threads(&self) -> usize {
        self.resident_threads().min(LARGEST_BLOCK)
    }

    /// About three strips to a lane, since a tree's idle lanes waste instructions; fewer if a warp has room.
    pub fn reduction_lanes(&self) -> usize {
        let (strips, systems) = (self.strips * self.team, self.systems / self.team);
        let lanes = (strips / 3).max((WARP / systems).min(strips / 2));
        1 << lanes.clamp(1, WARP).ilog2()
    }
}

/// The most shared memory that each of this many blocks on a multiprocessor can have.
pub(super) fn shared_bytes_each(blocks: usize, limits: &Limits) -> usize {
    limits.shared_bytes_per_multiprocessor / blocks - RESERVED_SHARED_BYTES
}

/// How many groups of up to `bundles` neighbours the batch makes.
fn columns(spec: &Spec, bundles: usize) -> usize {
    let inner_extent = spec.batch_axes[0].extent;
    inner_extent.div_ceil(bundles) * (spec.batch / inner_extent / (channels(spec) / team(spec)))
}

pub(super) fn is_interleaved(spec: &Spec) -> bool {
    channels(spec) == spec.form.sides * team(spec) && systems_first(spec)
}

pub(super) fn tile_shares_matrix(spec: &Spec) -> bool {
    let last = spec.batch_axes.last().expect("a spec has a batch axis");
    !spec.form.is_wide() && shares_matrix(spec) && (channels(spec) == 1 || last.shares_matrix())
}

/// Threads follow the order of memory, except that those of one strip read a table together. As many do so as can
/// find their right-hand sides in different banks.
fn abreast(spec: &Spec, bundles: usize, has_table: bool) -> usize {
    let rhs = &spec.arrays[Operand::Rhs];
    match channels(spec) {
        channels if is_interleaved(spec) => bundles * channels,
        1 if has_table && rhs.row_stride == 1 => {
            let size = rhs.element.size();
            let stride_bytes = spec.batch_axes[0].strides[Operand::Rhs].unsigned_abs().wrapping_mul(size);
            let distinct = (4 * WARP) >> (stride_bytes | SECTOR).trailing_zeros();
            1 << (bundles | distinct).trailing_zeros()
        }
        channels if has_table => bundles * channels,
        channels => channels,
    }
}
