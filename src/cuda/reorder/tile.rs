//! The launch of kernels/reorder/reorder_tile.cu, whose structs these mirror.

use super::geometry::Geometry;
use super::parameters::{Arrays, MOST_ARRAYS};
use super::tiling::{Side, Tiling};
use crate::Layout;
use crate::cuda::driver::{
    Divisor, Family, Launch, Limits, Source, VECTOR_BYTES, mirrored, same_layout, same_values,
};
use crate::reorder::{Axis, Conversion, Traversal};

static FAMILY: Family = Family {
    file: "reorder/reorder_tile.cu",
    mirrors: || same_layout::<Parameters>("Parameters") + &same_values(&[("VECTOR_BYTES", VECTOR_BYTES)]),
};

/// Below this many elements a launch's own cost hides any difference, so no kernel is worth compiling.
const FEWEST_ELEMENTS: usize = 1 << 14;
pub(super) const THREADS: usize = 256;
/// Of input. Eight such blocks fill a multiprocessor, and keep enough loads in flight.
const TILE_BYTES: usize = 16 << 10;
const MOST_SHARED_BYTES: usize = 48 << 10;
const UNCUT: u32 = u32::MAX;

mirrored! {
    struct TiledAxis {
        extent: i64,
        input_stride: i64,
        output_stride: i64,
        tiles: Divisor,
        step: u32,
        halo: u32,
        /// Its place among the axes of the traversal.
        axis: u32,
    }

    struct Digit {
        stride: i64,
        shared_stride: u32,
        extent: u32,
        reciprocal: u32,
        cut: u32,
    }
}

impl Digit {
    /// The reciprocal is exact for indices below 2^16, given an extent from 2 to 2^16.
    fn new(extent: usize) -> Self {
        let reciprocal = (1u64 << 32).div_ceil(extent as u64) as u32;
        Self { stride: 0, shared_stride: 0, extent: extent as u32, reciprocal, cut: UNCUT }
    }
}

mirrored! {
    struct SideParameters {
        vectors: Digit,
        outer: Digit,
        rows: [Digit; Layout::MAX_AXES],
        inner_elements: u32,
        vector_count: u32,
    }

    pub(super) struct Parameters {
        arrays: Arrays,
        cuts: [TiledAxis; Layout::MAX_AXES],
        read: SideParameters,
        written: SideParameters,
        columns: [Digit; Layout::MAX_AXES],
        input_lead: i64,
        input_bytes: i64,
        whole_vectors_end: i64,
        cut_count: u32,
        swizzle_shift: u32,
        seam: u32,
        row_step: u32,
    }
}

impl Parameters {
    pub fn with(&self, arrays: Arrays) -> Self {
        Self { arrays, ..*self }
    }

    /// The same tiles over these extents of their axes, and how many they are.
    pub fn covering(mut self, axes: &[Axis], input_size: usize) -> (Self, usize) {
        let mut blocks = 1;
        for cut in &mut self.cuts[..self.cut_count as usize] {
            let extent = axes[cut.axis as usize].extent;
            let tiles = (extent + cut.halo as usize).div_ceil(cut.step as usize);
            (cut.extent, cut.tiles, blocks) = (extent as i64, Divisor::new(tiles), blocks * tiles);
        }
        let reach = axes.iter().map(|axis| axis.input as i64 * input_size as i64 * (axis.extent as i64 - 1));
        self.input_lead = reach.clone().map(|bytes| (-bytes).max(0)).sum();
        self.input_bytes = reach.map(i64::abs).sum::<i64>() + input_size as i64;
        self.whole_vectors_end = (self.input_bytes - (VECTOR_BYTES as i64 - 1)).max(0);
        (self, blocks)
    }
}

/// The tile kernel, fitted to one conversion.
pub(super) struct Tiles {
    pub source: Source,
    pub parameters: Parameters,
    pub blocks: usize,
    pub shared_bytes: usize,
}

impl Tiles {
    /// `None` unless the conversion is large and each array has a contiguous axis. `aligned` promises that both start
    /// their traversals on a sector.
    pub fn new(
        conversion: &Conversion,
        traversal: &Traversal,
        aligned: bool,
        limits: &Limits,
    ) -> Option<Self> {
        let input = Side { stride: |axis| axis.input, element_bytes: conversion.from.size() };
        let output = Side { stride: |axis| axis.output, element_bytes: conversion.to.size() };
        let elements = Axis::count(&traversal.axes);
        let is_contiguous = |side: Side| traversal.axes.iter().any(|axis| (side.stride)(axis) == 1);
        if elements < FEWEST_ELEMENTS || !is_contiguous(input) || !is_contiguous(output) {
            return None;
        }
        // A small conversion gets smaller tiles, so that every multiprocessor has a few.
        let share = (elements / (4 * limits.multiprocessors)).next_power_of_two().max(1024);
        // With more axes, more of a tile is lost to edges, and a larger one makes up for that.
        let input_bytes = if traversal.axes.len() > 2 { 2 * TILE_BYTES } else { TILE_BYTES };
        let largest = share.min(input_bytes / input.element_bytes).min(4 * TILE_BYTES / output.element_bytes);
        let shapes = [1, 2, 4, 8].into_iter().map(|shrink| {
            let tiling = Tiling::new(&traversal.axes, [input, output], largest / shrink);
            Geometry::new(tiling, input, output, aligned)
        });
        let mut fitting = shapes.filter(|shape| shape.shared_bytes <= MOST_SHARED_BYTES);
        fitting
            .next()
            .filter(|shape| shape.blocks() <= Launch::MOST_BLOCKS / MOST_ARRAYS)
            .map(|shape| shape.tiles())
    }
}

impl Geometry<'_> {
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
    fn side(&self, side: Side, vectors: usize) -> (SideParameters, usize) {
        let Tiling { axes, steps } = &self.tiling;
        let row = self.tiling.row_axes(side);
        let counts_rows =
            |axis: &usize| !row.contains(axis) && steps[*axis] > 1 && self.bytes(side, *axis) != 0;
        let mut rows: Vec<usize> = (0..axes.len()).filter(counts_rows).collect();
        // A warp that spans several rows then takes neighbours in shared memory.
        rows.sort_by_key(|&axis| self.shared_strides[axis]);
        let rows: Vec<Digit> = rows.into_iter().map(|axis| self.digit(side, axis)).collect();
        let (outer, vectors) = (row[row.len() - 1], Digit::new(vectors.max(2)));
        let parameters = SideParameters {
            vectors,
            outer: self.digit(side, outer),
            rows: filled(&rows),
            inner_elements: (self.tiling.row_len(side) / steps[outer]) as u32,
            vector_count: rows.iter().fold(vectors.extent, |count, digit| count * digit.extent),
        };
        (parameters, rows.len())
    }

    fn tiles(&self) -> Tiles {
        let Self { input, output, tiling: Tiling { axes, steps }, .. } = self;
        let cut = |&axis: &usize| TiledAxis {
            input_stride: self.bytes(*input, axis),
            output_stride: self.bytes(*output, axis),
            step: steps[axis] as u32,
            halo: self.halos[axis] as u32,
            axis: axis as u32,
            ..TiledAxis::default()
        };
        let mut columns: Vec<Digit> =
            self.tiling.row_axes(*output).iter().map(|&axis| self.digit(*output, axis)).collect();
        for axis in (1..columns.len()).rev() {
            let wrapped = columns[axis - 1].shared_stride * columns[axis - 1].extent;
            columns[axis].shared_stride = columns[axis].shared_stride.wrapping_sub(wrapped);
        }
        // The swizzle draws on the lowest bits in which the elements of neighbouring threads differ.
        let between_threads = columns[0].shared_stride * (VECTOR_BYTES / output.element_bytes) as u32;
        let swizzle_shift = match between_threads.trailing_zeros() {
            ..=4 => 31,
            bit => bit.max(7) - 4,
        };
        let (read, read_axes) = self.side(*input, self.read_vectors);
        let (written, written_axes) = self.side(*output, self.written_vectors);
        let parameters = Parameters {
            cuts: filled(&self.cuts.iter().map(cut).collect::<Vec<_>>()),
            read,
            written,
            columns: filled(&columns),
            cut_count: self.cuts.len() as u32,
            swizzle_shift,
            seam: self.seam as u32,
            row_step: self.tiling.row_len(*output) as u32,
            ..Parameters::default()
        };
        let (parameters, blocks) = parameters.covering(axes, input.element_bytes);
        let source = Source::new(&FAMILY)
            .constant("THREADS", THREADS)
            .constant("READ_AXES", read_axes)
            .constant("WRITTEN_AXES", written_axes)
            .constant("COLUMN_AXES", columns.len());
        Tiles { source, parameters, blocks, shared_bytes: self.shared_bytes }
    }
}

fn filled<T: Copy + Default>(values: &[T]) -> [T; Layout::MAX_AXES] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or_default())
}
