//! A worker's copy of some rows of some systems, side by side in the lanes of tiles.

use std::ops::Range;

use num_traits::Zero;

use super::job::{Job, Region};
use super::lanes::Lanes;
use super::number::{Number, Row};
use super::transfer::Block;
use crate::error::try_vec;
use crate::problem::Ends;
use crate::{Operand, Result};

/// Coefficients have `M` parts, and answers `X`.
pub(super) struct Tiles<V, const M: usize, const X: usize> {
    pub zero: V,
    /// Rows from one tile to the next. It is odd, to spread the tiles over the cache's sets.
    pub pitch: usize,
    /// An open system's corners are zero.
    pub rows: Vec<Row<V, M, X>>,
    pub x: Vec<Number<V, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> Tiles<V, M, X> {
    pub fn new(tiles: usize, rows: usize, zero: V) -> Result<Self> {
        let (entry, value, pitch) = (Number([zero; M]), Number([zero; X]), rows | 1);
        Ok(Self {
            zero,
            pitch,
            rows: try_vec(Row { lower: entry, diag: entry, upper: entry, rhs: value }, tiles * pitch)?,
            x: try_vec(value, tiles * pitch)?,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.x[..])
    }

    /// # Safety
    /// The region must be readable in the operand's buffer, and fit the tiles.
    pub unsafe fn load(&mut self, job: &Job, region: &Region, operand: Operand) {
        let (array, len) = (&job.spec.arrays[operand as usize], region.rows);
        let (rows, corner) = match operand {
            Operand::Lower if region.first_row == 0 => (1..len, Some(0)),
            Operand::Upper if region.first_row + len == job.spec.n => (0..len - 1, Some(len - 1)),
            _ => (0..len, None),
        };
        let position = array.row_zero + (region.first_row + rows.start) as isize * array.row_stride;
        if !rows.is_empty() {
            // SAFETY: the spec places these rows in the buffer.
            unsafe { self.block(job, region, operand, rows, position).load(self.zero) };
        }
        let Some(corner) = corner else { return };
        if job.spec.ends != Ends::Open {
            // SAFETY: and so it does a periodic system's corners.
            return unsafe {
                self.block(job, region, operand, corner..corner + 1, array.corner).load(self.zero)
            };
        }
        for tile in self.rows.chunks_exact_mut(self.pitch) {
            let Row { lower, upper, .. } = &mut tile[corner];
            *if operand == Operand::Lower { lower } else { upper } =
                Number([self.zero.splat(V::Real::zero()); M]);
        }
    }

    /// # Safety
    /// The region must be this thread's to write in the solution's buffer, and fit the tiles.
    pub unsafe fn store(&mut self, job: &Job, region: &Region) {
        let position = region.first_row as isize * job.spec.arrays[Operand::Solution as usize].row_stride;
        // SAFETY: the caller's promise.
        unsafe { self.block(job, region, Operand::Solution, 0..region.rows, position).store(self.zero) };
    }

    /// Rows `rows` of a region of an operand, the first of which is at `position` in each lane.
    fn block(
        &mut self,
        job: &Job,
        region: &Region,
        operand: Operand,
        rows: Range<usize>,
        position: isize,
    ) -> Block<V::Real> {
        let (spec, index) = (job.spec, operand as usize);
        let (element, is_matrix) = (spec.arrays[index].element, Operand::MATRIX.contains(&operand));
        let (first, lines_in_row) = match operand {
            Operand::Solution => (self.x.as_mut_ptr().cast::<V>(), X),
            _ => (self.rows.as_mut_ptr().cast::<V>().wrapping_add(index * M), 3 * M + X),
        };
        Block {
            rows: rows.len(),
            systems: region.lanes,
            array: job.address(index, region.offsets[index] + position),
            element,
            row_stride: spec.arrays[index].row_stride,
            system_stride: region.strides[index],
            conjugated: spec.conjugated && is_matrix,
            scratch: first.wrapping_add(rows.start * lines_in_row).cast(),
            parts: if is_matrix { M } else { X },
            lanes: V::COUNT,
            row_pitch: lines_in_row * V::COUNT,
            tile_pitch: self.pitch * lines_in_row * V::COUNT,
        }
    }
}
