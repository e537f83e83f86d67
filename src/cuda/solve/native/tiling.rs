//! From a kernel shape to tiles, threads and shared memory. Mirrors kernels/solve/tile.cuh and block.cuh.

use bytemuck::{Pod, Zeroable};

use super::systems::{OPERANDS, SOLUTION, SPARE, Strided};
use crate::cuda::Limits;
use crate::cuda::kernel::{Divisor, Launch};
use crate::problem::{Ends, Spec};
use crate::strategy::{KernelShape, Split};

pub(super) const WARP: usize = 32;
/// Bytes in the widest access.
pub(super) const CHUNK: usize = 16;
/// The most that every device with clusters can schedule.
pub(super) const LARGEST_CLUSTER: usize = 8;
const REGISTERS_PER_BLOCK: usize = 1 << 16;
const MOST_ROWS_PER_THREAD: usize = 33;
/// Up to this many rows, neighbouring threads' loads share cache lines well enough without staging.
const LONGEST_UNSTAGED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Direct,
    Constant,
    RunsOfRows,
    RunsOfSystems,
}

/// What `SPARE` is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spare {
    Unused,
    /// The first pass writes the right-hand side there.
    Backup,
    /// It holds answers to check.
    Given,
}

/// How a problem is cut into tiles, a block to each.
#[derive(Clone, Debug)]
pub(super) struct Tiling {
    pub shape: KernelShape,
    /// Of each thread.
    pub rows: usize,
    /// Threads of each system in a tile.
    pub parts: usize,
    /// In a tile.
    pub systems: usize,
    /// Tiles along one system.
    pub pieces: usize,
    pub blocks: usize,
    pub threads: usize,
    /// A thread takes a whole system.
    pub alone: bool,
    /// Neighbouring threads take neighbouring systems, rather than the next rows.
    pub systems_first: bool,
    pub routes: [Route; OPERANDS],
    pub registers: usize,
    /// For arrays whose runs all start on a chunk, and for any others.
    pub aligned: SharedLayout,
    pub unaligned: SharedLayout,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SharedLayout {
    pub parameters: TilingParameters,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Staging {
    offset: u32,
    pub pitch: u32,
    chunks: Divisor,
    hop: u32,
}

/// `Tiling`, and the fields that follow it in `Parameters`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TilingParameters {
    pub staging: [Staging; OPERANDS],
    systems: Divisor,
    parts: Divisor,
    tiles: Divisor,
    pieces: Divisor,
    pub team_lanes: u32,
    slots_per_system: u32,
    slots_offset: u32,
    exchange_offset: u32,
}

/// Sizes of the kernels' structs, which the kernels assert.
pub(super) struct Sizes {
    pub segment: usize,
    pub slot: usize,
    pub findings: usize,
}

impl Sizes {
    pub fn of(spec: &Spec) -> Self {
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        let (segment, evidence) = (2 * value + 4 * matrix, 6 * spec.arithmetic.real().size());
        let row = (value + 3 * matrix).next_multiple_of(value);
        Self { segment, slot: segment + value, findings: 3 * value + row + evidence }
    }
}

/// Whether neighbouring systems lie closer together than neighbouring rows.
pub(super) fn systems_first(spec: &Spec) -> bool {
    let inner = &spec.batch_axes[0];
    inner.extent > 1
        && inner.strides[SOLUTION].unsigned_abs() < spec.arrays[SOLUTION].row_stride.unsigned_abs()
}

/// What a thread needs so as not to spill: three numbers for each row, and a team's working set.
fn registers(spec: &Spec, rows: usize) -> usize {
    let (value, matrix) = (spec.arithmetic.size() / 4, spec.matrix_arithmetic().size() / 4);
    ((rows + 4) * (value + 2 * matrix) + 16).next_multiple_of(8)
}

impl Tiling {
    /// Fails with the reason why the shape does not fit the problem or the device.
    pub fn new(
        spec: &Spec,
        arrays: &[Strided; OPERANDS],
        spare: Spare,
        mut shape: KernelShape,
        limits: &Limits,
    ) -> Result<Self, &'static str> {
        let (rows, systems) =
            (usize::from(shape.rows_per_thread).min(spec.n), usize::from(shape.systems_per_block));
        shape.rows_per_thread = rows as u16;
        let parts = match shape.split {
            Split::Blocks(blocks) => spec.n.div_ceil(rows * usize::from(blocks)),
            Split::Passes(parts) => parts.into(),
        };
        let pieces = spec.n.div_ceil(rows * parts);
        let alone = rows == spec.n && shape.split == Split::Blocks(1);
        let threads = (systems * parts).next_multiple_of(WARP);
        let inner_extent = spec.batch_axes[0].extent;
        let tiles = inner_extent.div_ceil(systems);
        let blocks = tiles * pieces * (spec.batch / inner_extent);
        let registers = registers(spec, rows);

        match shape.split {
            Split::Blocks(1) => {}
            Split::Blocks(_) if !limits.has_clusters() => return Err("the device has no clusters"),
            Split::Blocks(_) if spare == Spare::Given => return Err("checking alone needs no cluster"),
            Split::Blocks(blocks) if pieces != blocks.into() => return Err("some blocks would have no rows"),
            Split::Blocks(_) if pieces > LARGEST_CLUSTER => return Err("the cluster is too large"),
            _ => {}
        }
        if spec.ends == Ends::Folded && !alone {
            return Err("a periodic system this short needs a thread to itself");
        }
        if rows > MOST_ROWS_PER_THREAD || registers > 255 || threads > most_threads(registers) {
            return Err("a block would need too many threads or registers");
        }
        if blocks > Launch::MOST_BLOCKS {
            return Err("the grid would have too many blocks");
        }

        let unplaced = SharedLayout { parameters: TilingParameters::default(), bytes: 0 };
        let mut tiling = Self {
            shape,
            rows,
            parts,
            systems,
            pieces,
            blocks,
            threads,
            alone,
            systems_first: systems_first(spec),
            routes: [Route::Direct; OPERANDS],
            registers,
            aligned: unplaced,
            unaligned: unplaced,
        };
        for index in 0..if spare == Spare::Unused { SPARE } else { OPERANDS } {
            tiling.routes[index] = tiling.route(&arrays[index], is_output(index, spare));
        }
        tiling.aligned = tiling.shared_layout(spec, arrays, spare, true);
        tiling.unaligned = tiling.shared_layout(spec, arrays, spare, false);
        if tiling.aligned.bytes.max(tiling.unaligned.bytes) > limits.shared_bytes_per_block {
            return Err("a block would need too much shared memory");
        }
        Ok(tiling)
    }

    pub fn cluster(&self) -> usize {
        if self.has_passes() { 1 } else { self.pieces }
    }

    pub fn has_passes(&self) -> bool {
        matches!(self.shape.split, Split::Passes(_))
    }

    /// The launch bound, which is how the compiler is told the budget of registers.
    pub fn most_threads(&self) -> usize {
        most_threads(self.registers)
    }

    pub fn is_staged(&self, index: usize) -> bool {
        matches!(self.routes[index], Route::RunsOfRows | Route::RunsOfSystems)
    }

    fn route(&self, Strided { array, batch_strides }: &Strided, is_output: bool) -> Route {
        match (array.row_stride, batch_strides[0]) {
            _ if array.reach.is_empty() => Route::Direct,
            (0, 0) if !is_output => Route::Constant,
            (_, system_stride) if self.alone && (self.rows <= LONGEST_UNSTAGED || system_stride == 1) => {
                Route::Direct
            }
            (1, _) => Route::RunsOfRows,
            // A warp's stores along systems are contiguous as they are.
            (_, 1) if !is_output => Route::RunsOfSystems,
            _ => Route::Direct,
        }
    }

    /// Inputs lie side by side, and an output reuses their room. The slots come last.
    fn shared_layout(
        &self,
        spec: &Spec,
        arrays: &[Strided; OPERANDS],
        spare: Spare,
        aligned: bool,
    ) -> SharedLayout {
        let mut staging = [Staging::default(); OPERANDS];
        let (mut inputs_end, mut end) = (0, 0);
        for index in (0..OPERANDS).filter(|&index| self.is_staged(index)) {
            let offset = if is_output(index, spare) { 0 } else { inputs_end };
            let bytes;
            (staging[index], bytes) =
                self.stage(spec, &arrays[index], self.routes[index], is_output(index, spare), aligned);
            staging[index].offset = offset as u32;
            end = end.max(offset + bytes);
            if !is_output(index, spare) {
                inputs_end += bytes;
            }
        }

        let sizes = Sizes::of(spec);
        let cluster_slots = if self.cluster() > 1 { self.pieces + 1 } else { 0 };
        // Odd, so that the slots of neighbouring systems fall in different banks.
        let slots_per_system = if self.alone { 0 } else { (self.parts + 1 + cluster_slots) | 1 };
        let exchange_offset = end + self.systems * slots_per_system * sizes.slot;
        let exchange_bytes =
            if self.cluster() > 1 { self.systems * (sizes.findings + sizes.segment) } else { 0 };
        let parameters = TilingParameters {
            staging,
            systems: Divisor::new(self.systems),
            parts: Divisor::new(self.parts),
            tiles: Divisor::new(spec.batch_axes[0].extent.div_ceil(self.systems)),
            pieces: Divisor::new(self.pieces),
            // With two to four segments to a lane, the tree's idle lanes waste few instructions.
            team_lanes: (1 << (self.parts / 2).max(1).ilog2()).min(WARP as u32),
            slots_per_system: slots_per_system as u32,
            slots_offset: end as u32,
            exchange_offset: exchange_offset as u32,
        };
        SharedLayout { parameters, bytes: exchange_offset + exchange_bytes }
    }

    /// One array's staging, and its size in bytes.
    fn stage(
        &self,
        spec: &Spec,
        strided: &Strided,
        route: Route,
        is_output: bool,
        aligned: bool,
    ) -> (Staging, usize) {
        let Strided { array, batch_strides } = strided;
        let (size, tile_rows) = (array.element.size(), spec.n.min(self.rows * self.parts));
        let per_chunk = CHUNK / size;
        let (runs, len, stride) = match route {
            Route::RunsOfRows => (self.systems, tile_rows, batch_strides[0]),
            _ => (tile_rows, self.systems, array.row_stride),
        };
        let on_chunks = |stride: isize| stride % per_chunk as isize == 0;
        let aligned = aligned
            && on_chunks(array.row_stride * (self.rows * self.parts) as isize * isize::from(self.pieces > 1))
            && on_chunks(batch_strides[0] * self.systems as isize)
            && batch_strides[1..].iter().all(|&stride| on_chunks(stride))
            && on_chunks(stride);
        // How far into its first chunk a run can start.
        let lead = if aligned { 0 } else { per_chunk - 1 };

        // An output is packed only if there is nothing between its runs, which packing would overwrite.
        let packs = if is_output {
            stride == len as isize && self.pieces == 1
        } else {
            (0..=(len + lead) as isize).contains(&stride)
        };
        let mut pitch = match runs {
            1 => 0,
            _ if packs => stride as usize,
            _ => len + lead + (stride - (len + lead) as isize).rem_euclid(per_chunk as isize) as usize,
        };
        if route == Route::RunsOfRows && aligned && pitch >= len {
            pitch = (0..4)
                .map(|extra| pitch + extra * per_chunk)
                .min_by_key(|&padded| {
                    // A chunk of padding is worth it if it saves about one conflict in a warp's access.
                    8 * self.bank_conflicts(padded, size) * len + 32 * padded
                })
                .expect("the range is not empty");
        }
        let is_packed = runs == 1 || (packs && pitch as isize == stride);
        let chunks = (len + lead).div_ceil(per_chunk);
        // As many runs as the block can cover at once, in a multiple that keeps each thread's alignment.
        let period = if on_chunks(stride) { 1 } else { per_chunk };
        let hop = if is_packed { 0 } else { (self.threads / chunks / period).max(1) * period };
        let bytes = ((lead + (runs - 1) * pitch + len) * size).next_multiple_of(CHUNK);
        (Staging { offset: 0, pitch: pitch as u32, chunks: Divisor::new(chunks), hop: hop as u32 }, bytes)
    }

    /// How many times over the first warp's busiest bank is used when each thread reads a row from runs of rows.
    pub fn bank_conflicts(&self, pitch: usize, size: usize) -> usize {
        let words = size.div_ceil(4);
        let (lanes, mut uses) = ((WARP / words).min(self.systems * self.parts), [0; WARP]);
        for thread in 0..lanes {
            let (system, part) = match self.systems_first {
                true => (thread % self.systems, thread / self.systems),
                false => (thread / self.parts, thread % self.parts),
            };
            uses[(system * pitch + part * self.rows) * size / 4 % WARP] += 1;
        }
        uses.into_iter().max().unwrap_or(1)
    }
}

fn is_output(index: usize, spare: Spare) -> bool {
    index == SOLUTION || (index == SPARE && spare == Spare::Backup)
}

fn most_threads(registers: usize) -> usize {
    // Registers are shared out among four schedulers, a warp at a time.
    (REGISTERS_PER_BLOCK / registers / (4 * WARP) * (4 * WARP)).min(1024)
}
