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

/// Coefficients have `M` parts, and answers `X`. An open system's corners are zero.
pub(super) struct Tiles<V, const M: usize, const X: usize> {
    pub zero: V,
    /// Rows from one array to the next. It is odd, to spread the arrays over the cache's sets.
    pitch: usize,
    /// The three diagonals of each tile.
    matrices: Vec<Number<V, M>>,
    /// A spare array, and then the right-hand side of each tile. An answer goes in the array before its right-hand
    /// side, so tiles must be solved in order.
    sides: Vec<Number<V, X>>,
}

/// The equations of one tile.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a, V, const M: usize, const X: usize> {
    lower: &'a [Number<V, M>],
    diag: &'a [Number<V, M>],
    upper: &'a [Number<V, M>],
    rhs: &'a [Number<V, X>],
}

impl<V: Lanes, const M: usize, const X: usize> Tile<'_, V, M, X> {
    #[inline(always)]
    pub fn row(&self, i: usize) -> Row<V, M, X> {
        Row { lower: self.lower[i], diag: self.diag[i], upper: self.upper[i], rhs: self.rhs[i] }
    }

    #[inline(always)]
    pub fn row_of_lane(&self, i: usize, lane: usize) -> Row<V::Real, M, X> {
        let (lower, diag, upper) =
            (self.lower[i].lane(lane), self.diag[i].lane(lane), self.upper[i].lane(lane));
        Row { lower, diag, upper, rhs: self.rhs[i].lane(lane) }
    }

    /// Gives each of its first `len` rows.
    #[inline(always)]
    pub fn reader(self, len: usize) -> impl Fn(usize) -> Row<V, M, X> + Copy {
        let rows = self.first(len);
        #[inline(always)]
        move |i| rows.row(i)
    }

    /// Its first `len` rows. A loop over them needs no bounds checks.
    #[inline(always)]
    pub fn first(self, len: usize) -> Self {
        Self {
            lower: &self.lower[..len],
            diag: &self.diag[..len],
            upper: &self.upper[..len],
            rhs: &self.rhs[..len],
        }
    }
}

impl<V: Lanes, const M: usize, const X: usize> Tiles<V, M, X> {
    pub fn new(tiles: usize, rows: usize, zero: V) -> Result<Self> {
        let pitch = rows | 1;
        let matrices = try_vec(Number([zero; M]), pitch.saturating_mul(3 * tiles))?;
        Ok(Self { zero, pitch, matrices, sides: try_vec(Number([zero; X]), (tiles + 1) * pitch)? })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.matrices[..]) + size_of_val(&self.sides[..])
    }

    /// A tile's equations, and the first `len` rows of its answer.
    #[inline(always)]
    pub fn get(&mut self, tile: usize, len: usize) -> (Tile<'_, V, M, X>, &mut [Number<V, X>]) {
        let (pitch, matrix) = (self.pitch, &self.matrices[3 * tile * self.pitch..]);
        let (x, rhs) = self.sides[tile * pitch..].split_at_mut(pitch);
        (Tile { lower: matrix, diag: &matrix[pitch..], upper: &matrix[2 * pitch..], rhs }, &mut x[..len])
    }

    #[inline(always)]
    pub fn set_row(&mut self, tile: usize, i: usize, Row { lower, diag, upper, rhs }: Row<V, M, X>) {
        let (pitch, matrix) = (self.pitch, &mut self.matrices[3 * tile * self.pitch + i..]);
        (matrix[0], matrix[pitch], matrix[2 * pitch]) = (lower, diag, upper);
        self.sides[(tile + 1) * pitch + i] = rhs;
    }

    /// # Safety
    /// The region must be readable in the operand's buffer, and fit the tiles.
    pub unsafe fn load(&mut self, job: &Job, region: &Region, operand: Operand) {
        let (array, len) = (&job.spec.arrays[operand], region.rows);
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
        for matrix in self.matrices.chunks_exact_mut(3 * self.pitch) {
            matrix[operand as usize * self.pitch + corner] = Number([self.zero.splat(V::Real::zero()); M]);
        }
    }

    /// # Safety
    /// The region must be this thread's to write in the solution's buffer, and fit the tiles.
    pub unsafe fn store(&mut self, job: &Job, region: &Region) {
        let position = region.first_row as isize * job.spec.arrays[Operand::Solution].row_stride;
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
        let (first, parts, arrays_in_tile) = match operand {
            Operand::Solution => (self.sides.as_mut_ptr().cast::<V>(), X, 1),
            Operand::Rhs => (self.sides[self.pitch..].as_mut_ptr().cast(), X, 1),
            _ => (self.matrices[index * self.pitch..].as_mut_ptr().cast(), M, 3),
        };
        Block {
            rows: rows.len(),
            systems: region.lanes,
            array: job.address(index, region.offsets[index] + position),
            element,
            row_stride: spec.arrays[index].row_stride,
            system_stride: region.strides[index],
            conjugated: spec.conjugated && is_matrix,
            scratch: first.wrapping_add(rows.start * parts).cast(),
            parts,
            lanes: V::COUNT,
            tile_pitch: arrays_in_tile * self.pitch * parts * V::COUNT,
        }
    }
}
