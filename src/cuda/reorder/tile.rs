//! The launch of kernels/reorder/tile.cu, whose structs these mirror.

use bytemuck::{Pod, Zeroable};

use super::parameters::{Arrays, CHUNK_BYTES, MOST_ARRAYS};
use super::tiling::{Side, Tiling};
use crate::Layout;
use crate::cuda::Limits;
use crate::cuda::compile::{Family, Source, kernel_files};
use crate::cuda::kernel::{Divisor, Launch};
use crate::reorder::{Axis, Job, Walk};

static FAMILY: Family =
    Family { entry: "reorder_tile", files: kernel_files!["reorder/tile.cu", "reorder/common.cuh"] };

/// Below this many elements a launch's own cost hides any difference, so no kernel is worth compiling.
const FEWEST_ELEMENTS: usize = 1 << 14;
/// Two blocks that each write part of a sector cost memory a read as well.
pub(super) const SECTOR_BYTES: usize = 32;
const MOST_SHARED_BYTES: usize = 48 << 10;
const UNCUT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Cut {
    extent: i64,
    input_stride: i64,
    output_stride: i64,
    tiles: Divisor,
    step: u32,
    halo: u32,
    unused: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Digit {
    stride: i64,
    shared_stride: u32,
    extent: u32,
    reciprocal: u32,
    cut: u32,
}

impl Digit {
    /// The reciprocal is exact for indices below 2^16, given an extent from 2 to 2^16.
    fn new(extent: usize) -> Self {
        let reciprocal = (1u64 << 32).div_ceil(extent as u64) as u32;
        Self { stride: 0, shared_stride: 0, extent: extent as u32, reciprocal, cut: UNCUT }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct SideParameters {
    chunks: Digit,
    outer: Digit,
    rows: [Digit; Layout::MAX_AXES],
    inner_elements: u32,
    chunk_count: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Parameters {
    arrays: Arrays,
    cuts: [Cut; Layout::MAX_AXES],
    read: SideParameters,
    written: SideParameters,
    columns: [Digit; Layout::MAX_AXES],
    input_lead: i64,
    input_bytes: i64,
    cut_count: u32,
    swizzle_shift: u32,
    seam: u32,
    row_step: u32,
}

impl Parameters {
    pub fn with(&self, arrays: Arrays) -> Self {
        Self { arrays, ..*self }
    }
}

/// The tile kernel, fitted to one job.
pub(super) struct Tiles {
    pub source: Source,
    pub parameters: Parameters,
    pub threads: usize,
    pub blocks: usize,
    pub shared_bytes: usize,
}

impl Tiles {
    /// `None` unless the job is large and each array has a contiguous axis. `aligned` promises that both start
    /// their walks on a sector.
    pub fn new(job: &Job, walk: &Walk, aligned: bool, limits: &Limits) -> Option<Self> {
        let input = Side { stride: |axis| axis.input, element_bytes: job.from.size() };
        let output = Side { stride: |axis| axis.output, element_bytes: job.to.size() };
        let elements = Axis::count(&walk.axes);
        let is_contiguous = |side: Side| walk.axes.iter().any(|axis| (side.stride)(axis) == 1);
        if elements < FEWEST_ELEMENTS || !is_contiguous(input) || !is_contiguous(output) {
            return None;
        }
        // A small job gets smaller tiles, so that every multiprocessor has a few.
        let share = (elements / (4 * limits.multiprocessors)).next_power_of_two().max(1024);
        let largest = share
            .min(super::knob("TILE", 16 << 10) / input.element_bytes)
            .min(super::knob("TILE_OUT", 64 << 10) / output.element_bytes);
        let shapes = [1, 2, 4, 8].into_iter().map(|shrink| {
            let tiling = Tiling::new(&walk.axes, [output, input], largest / shrink);
            Geometry::new(tiling, input, output, aligned)
        });
        let mut fitting = shapes.filter(|shape| shape.shared_bytes <= MOST_SHARED_BYTES);
        fitting
            .next()
            .filter(|shape| shape.blocks() <= Launch::MOST_BLOCKS / MOST_ARRAYS)
            .map(|shape| shape.tiles())
    }
}

/// A tiling with its halo, and its image in shared memory.
struct Geometry<'a> {
    tiling: Tiling<'a>,
    input: Side,
    output: Side,
    /// For each axis.
    halos: Vec<usize>,
    shared_strides: Vec<usize>,
    shared_bytes: usize,
    /// The axes that take several tiles, in the order that blocks go through them.
    cuts: Vec<usize>,
    /// Elements in the multiples at which written rows pass from tile to tile.
    seam: usize,
    read_chunks: usize,
    written_chunks: usize,
}

impl<'a> Geometry<'a> {
    fn new(tiling: Tiling<'a>, input: Side, output: Side, aligned: bool) -> Self {
        let Tiling { axes, steps } = &tiling;
        let (read, written) = (tiling.row_axes(input), tiling.row_axes(output));
        // Whether every row of every tile starts on a multiple of `bytes`.
        let rows_start_on = |side: Side, row: &[usize], bytes: usize| {
            let moves = (0..axes.len()).filter(|axis| !row.contains(axis) || !tiling.is_whole(*axis));
            let mut moves = moves.map(|axis| {
                (side.stride)(&axes[axis]).unsigned_abs() * if row.contains(&axis) { steps[axis] } else { 1 }
            });
            aligned && moves.all(|elements| (elements * side.element_bytes).is_multiple_of(bytes))
        };

        let seam_bytes = super::knob("SEAM", SECTOR_BYTES);
        let (outer, len) = (written[written.len() - 1], tiling.row_len(output));
        let (sector, chunk) = (seam_bytes / output.element_bytes, CHUNK_BYTES / output.element_bytes);
        let halo = (sector - 1).div_ceil(len / steps[outer]);
        let on_sectors = rows_start_on(output, &written, seam_bytes);
        let has_halo =
            !on_sectors && !tiling.is_whole(outer) && super::knob("HALO", 4) * halo <= steps[outer];
        let halos: Vec<usize> =
            (0..axes.len()).map(|axis| if has_halo && axis == outer { halo } else { 0 }).collect();
        let slack = match has_halo {
            true if len.is_multiple_of(sector) => 0,
            true => sector - 1,
            false if rows_start_on(output, &written, CHUNK_BYTES) => 0,
            false => chunk - 1,
        };

        let size = input.element_bytes;
        let extent = |axis: usize| (steps[axis] + halos[axis]).min(axes[axis].extent);
        let on_chunks = rows_start_on(input, &read, CHUNK_BYTES) && read.iter().all(|&axis| halos[axis] == 0);
        let row_bytes = read.iter().map(|&axis| extent(axis)).product::<usize>() * size;
        // With this much room after it, no row shares a chunk with the next.
        let mut covered = row_bytes + if on_chunks { 0 } else { CHUNK_BYTES - size };
        let read_chunks = covered.div_ceil(CHUNK_BYTES);
        let mut shared_strides = vec![0; axes.len()];
        for (axis, shared_stride) in shared_strides.iter_mut().enumerate() {
            let stride = (axes[axis].input * size as isize) as usize;
            if read.contains(&axis) {
                *shared_stride = stride;
            } else if stride != 0 && steps[axis] > 1 {
                *shared_stride = covered + stride.wrapping_sub(covered) % CHUNK_BYTES;
                covered += *shared_stride * (extent(axis) - 1);
            }
        }

        // Neighbouring blocks continue each other's rows, so that they meet in the cache and in memory's pages.
        let mut cuts: Vec<usize> = (0..axes.len()).filter(|&axis| !tiling.is_whole(axis)).collect();
        let order = super::knob("ORDER", 0);
        cuts.sort_by_key(|&axis| match order {
            0 => (axis != outer, !read.contains(&axis), 0),
            1 => (!read.contains(&axis), axis != outer, 0),
            2 => (false, false, 0),
            _ => (false, false, axes[axis].input.unsigned_abs()),
        });
        Self {
            halos,
            shared_strides,
            // The swizzle stays within 128 bytes.
            shared_bytes: covered.next_multiple_of(128),
            cuts,
            seam: if has_halo { sector } else { 1 },
            read_chunks,
            written_chunks: (len + slack).div_ceil(chunk),
            tiling,
            input,
            output,
        }
    }

    fn tiles_along(&self, axis: usize) -> usize {
        (self.tiling.axes[axis].extent + self.halos[axis]).div_ceil(self.tiling.steps[axis])
    }

    fn blocks(&self) -> usize {
        self.cuts.iter().fold(1, |blocks, &axis| blocks.saturating_mul(self.tiles_along(axis)))
    }

    fn bytes(&self, side: Side, axis: usize) -> i64 {
        (side.stride)(&self.tiling.axes[axis]) as i64 * side.element_bytes as i64
    }

    fn digit(&self, side: Side, axis: usize) -> Digit {
        Digit {
            stride: self.bytes(side, axis),
            shared_stride: self.shared_strides[axis] as u32,
            cut: self.cuts.iter().position(|&cut| cut == axis).map_or(UNCUT, |cut| cut as u32),
            ..Digit::new((self.tiling.steps[axis] + self.halos[axis]).min(self.tiling.axes[axis].extent))
        }
    }

    /// One array's view of the tile, and how many axes count its rows.
    fn side(&self, side: Side, chunks: usize) -> (SideParameters, usize) {
        let Tiling { axes, steps } = &self.tiling;
        let row = self.tiling.row_axes(side);
        let counts_rows =
            |axis: &usize| !row.contains(axis) && steps[*axis] > 1 && self.bytes(side, *axis) != 0;
        let mut rows: Vec<usize> = (0..axes.len()).filter(counts_rows).collect();
        // A warp that spans several rows then takes neighbours in shared memory.
        rows.sort_by_key(|&axis| self.shared_strides[axis]);
        let rows: Vec<Digit> = rows.into_iter().map(|axis| self.digit(side, axis)).collect();
        let (outer, chunks) = (row[row.len() - 1], Digit::new(chunks.max(2)));
        let parameters = SideParameters {
            chunks,
            outer: self.digit(side, outer),
            rows: filled(&rows),
            inner_elements: (self.tiling.row_len(side) / steps[outer]) as u32,
            chunk_count: rows.iter().fold(chunks.extent, |count, digit| count * digit.extent),
        };
        (parameters, rows.len())
    }

    fn tiles(&self) -> Tiles {
        let Self { input, output, tiling: Tiling { axes, steps }, .. } = self;
        let cut = |&axis: &usize| Cut {
            extent: axes[axis].extent as i64,
            input_stride: self.bytes(*input, axis),
            output_stride: self.bytes(*output, axis),
            tiles: Divisor::new(self.tiles_along(axis)),
            step: steps[axis] as u32,
            halo: self.halos[axis] as u32,
            unused: 0,
        };
        let mut columns: Vec<Digit> =
            self.tiling.row_axes(*output).iter().map(|&axis| self.digit(*output, axis)).collect();
        for axis in (1..columns.len()).rev() {
            let wrapped = columns[axis - 1].shared_stride * columns[axis - 1].extent;
            columns[axis].shared_stride = columns[axis].shared_stride.wrapping_sub(wrapped);
        }
        // The swizzle draws on the lowest bits in which the elements of neighbouring threads differ.
        let between_threads = columns[0].shared_stride * (CHUNK_BYTES / output.element_bytes) as u32;
        let swizzle_shift = match between_threads.trailing_zeros() {
            ..=4 => 31,
            bit => bit.max(7) - 4,
        };
        let reach = (0..axes.len()).map(|axis| self.bytes(*input, axis) * (axes[axis].extent as i64 - 1));
        let (read, read_axes) = self.side(*input, self.read_chunks);
        let (written, written_axes) = self.side(*output, self.written_chunks);
        let parameters = Parameters {
            arrays: Arrays::default(),
            cuts: filled(&self.cuts.iter().map(cut).collect::<Vec<_>>()),
            read,
            written,
            columns: filled(&columns),
            input_lead: reach.clone().map(|bytes| (-bytes).max(0)).sum(),
            input_bytes: reach.map(i64::abs).sum::<i64>() + input.element_bytes as i64,
            cut_count: self.cuts.len() as u32,
            swizzle_shift,
            seam: self.seam as u32,
            row_step: self.tiling.row_len(*output) as u32,
        };
        let threads = super::knob("THREADS", 256);
        if super::knob("SHOW", 0) == 1 {
            println!(
                "{:?} steps {steps:?} halos {:?} rows {}/{} smem {} digits {read_axes}/{written_axes}/{}",
                axes.iter().map(|a| (a.extent, a.input)).collect::<Vec<_>>(),
                self.halos,
                self.tiling.row_len(*input),
                parameters.row_step,
                self.shared_bytes,
                columns.len()
            );
        }
        let source = Source::new(&FAMILY)
            .constant("THREADS", threads)
            .constant("READ_AXES", read_axes)
            .constant("WRITTEN_AXES", written_axes)
            .constant("COLUMN_AXES", columns.len());
        Tiles { source, parameters, threads, blocks: self.blocks(), shared_bytes: self.shared_bytes }
    }
}

fn filled<T: Pod>(values: &[T]) -> [T; Layout::MAX_AXES] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(T::zeroed()))
}
