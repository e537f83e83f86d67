//! Where tiles meet, and how one lies in shared memory.

use super::tiling::{Side, Tiling};
use crate::cuda::driver::{SECTOR, VECTOR_BYTES};

/// A tiling with its halo, and its image in shared memory.
pub(super) struct Geometry<'a> {
    pub tiling: Tiling<'a>,
    pub input: Side,
    pub output: Side,
    /// For each axis.
    pub halos: Vec<usize>,
    pub shared_strides: Vec<usize>,
    pub shared_bytes: usize,
    /// The axes that take several tiles, in the output's order, so that neighbouring blocks continue
    /// each other's written rows.
    pub cuts: Vec<usize>,
    /// Elements in the multiples at which written rows pass from tile to tile.
    pub seam: usize,
    pub read_vectors: usize,
    pub written_vectors: usize,
}

impl<'a> Geometry<'a> {
    pub fn new(tiling: Tiling<'a>, input: Side, output: Side, aligned: bool) -> Self {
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

        let (outer, len) = (written[written.len() - 1], tiling.row_len(output));
        let (sector, vector) = (SECTOR / output.element_bytes, VECTOR_BYTES / output.element_bytes);
        let halo = (sector - 1).div_ceil(len / steps[outer]);
        let on_sectors = rows_start_on(output, &written, SECTOR);
        // Two blocks that each write part of a sector cost memory a read as well. A halo lets tiles meet on sector
        // boundaries, but is read twice, so it must be a small part of the tile.
        let has_halo = !on_sectors && !tiling.is_whole(outer) && 4 * halo <= steps[outer];
        let halos: Vec<usize> =
            (0..axes.len()).map(|axis| if has_halo && axis == outer { halo } else { 0 }).collect();
        let slack = match has_halo {
            true if len.is_multiple_of(sector) => 0,
            true => sector - 1,
            false if rows_start_on(output, &written, VECTOR_BYTES) => 0,
            false => vector - 1,
        };

        let size = input.element_bytes;
        let extent = |axis: usize| (steps[axis] + halos[axis]).min(axes[axis].extent);
        let on_vectors =
            rows_start_on(input, &read, VECTOR_BYTES) && read.iter().all(|&axis| halos[axis] == 0);
        let row_bytes = read.iter().map(|&axis| extent(axis)).product::<usize>() * size;
        // With this much room after it, no row shares a vector with the next.
        let mut covered = row_bytes + if on_vectors { 0 } else { VECTOR_BYTES - size };
        let read_vectors = covered.div_ceil(VECTOR_BYTES);
        let mut shared_strides = vec![0; axes.len()];
        for (axis, shared_stride) in shared_strides.iter_mut().enumerate() {
            let stride = (axes[axis].input * size as isize) as usize;
            if read.contains(&axis) {
                *shared_stride = stride;
            } else if stride != 0 && steps[axis] > 1 {
                *shared_stride = covered + stride.wrapping_sub(covered) % VECTOR_BYTES;
                covered += *shared_stride * (extent(axis) - 1);
            }
        }

        let cuts = (0..axes.len()).filter(|&axis| !tiling.is_whole(axis)).collect();
        Self {
            halos,
            shared_strides,
            // The swizzle stays within 128 bytes.
            shared_bytes: covered.next_multiple_of(128),
            cuts,
            seam: if has_halo { sector } else { 1 },
            read_vectors,
            written_vectors: (len + slack).div_ceil(vector),
            tiling,
            input,
            output,
        }
    }

    pub fn tiles_along(&self, axis: usize) -> usize {
        (self.tiling.axes[axis].extent + self.halos[axis]).div_ceil(self.tiling.steps[axis])
    }

    pub fn blocks(&self) -> usize {
        self.cuts.iter().fold(1, |blocks, &axis| blocks.saturating_mul(self.tiles_along(axis)))
    }
}
