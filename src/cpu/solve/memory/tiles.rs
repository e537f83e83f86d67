//! A worker's copy of some rows of some systems, side by side in the lanes of tiles.

mod composed;

use std::ops::Range;

use super::region::Region;
use super::rows::{Entries, Form, shifted};
use super::transfer::Transfer;
use crate::cpu::solve::math::{Lanes, Number, Row, Sides, Tile, vectorized};
use crate::cpu::solve::schedule::Call;
use crate::error::try_vec;
use crate::problem::Operands;
use crate::{Operand, Result};

/// Coefficients have `M` parts, and answers `X`. An open system's corners are zero.
pub struct Tiles<V, const M: usize, const X: usize> {
    pub zero: V,
    /// Rows from one array to the next. It is odd, to spread the arrays over the cache's sets.
    pitch: usize,
    count: usize,
    /// The three diagonals of each tile and, if its rows are composed, an array for their masses and then their sums.
    matrices: Vec<Number<V, M>>,
    matrix_step: usize,
    has_sums: bool,
    /// An answer goes in the array before its right-hand side.
    sides: Vec<Number<V, X>>,
    /// Arrays from one tile's right-hand side to the next. With 1, each answer replaces the one before.
    side_step: usize,
}

impl<V: Lanes, const M: usize, const X: usize> Tiles<V, M, X> {
    /// Tiles that must be solved in order.
    pub fn new(tiles: usize, rows: usize, zero: V) -> Result<Self> {
        Self::with_arrays(tiles, rows, [3, 1], zero)
    }

    /// Tiles that may be solved in any order, and that hold their matrices only if asked to.
    pub fn apart(tiles: usize, rows: usize, has_matrices: bool, zero: V) -> Result<Self> {
        Self::with_arrays(tiles, rows, [if has_matrices { 3 } else { 0 }, 2], zero)
    }

    fn with_arrays(tiles: usize, rows: usize, [diagonals, side_step]: [usize; 2], zero: V) -> Result<Self> {
        let pitch = rows | 1;
        let matrices = try_vec(Number([zero; M]), pitch.saturating_mul(diagonals * tiles))?;
        let sides = try_vec(Number([zero; X]), ((tiles - 1) * side_step + 2).saturating_mul(pitch))?;
        Ok(Self {
            zero,
            pitch,
            count: tiles,
            matrices,
            matrix_step: diagonals,
            has_sums: false,
            sides,
            side_step,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.matrices[..]) + size_of_val(&self.sides[..])
    }

    /// A tile's equations, and the first `len` rows of its answer.
    #[inline(always)]
    pub fn get(&mut self, tile: usize, len: usize) -> (Tile<'_, V, M, X>, &mut [Number<V, X>]) {
        let (pitch, matrix) = (self.pitch, &self.matrices[self.matrix_step * tile * self.pitch..]);
        let (x, rhs) = self.sides[tile * self.side_step * pitch..].split_at_mut(pitch);
        let sums = if self.has_sums { &matrix[3 * pitch..] } else { &[] };
        (
            Tile { lower: matrix, diag: &matrix[pitch..], upper: &matrix[2 * pitch..], rhs, sums },
            &mut x[..len],
        )
    }

    /// The first `len` rows of the right-hand side and of the answer, for each of some tiles that are `apart`.
    #[inline(always)]
    pub fn sides<const N: usize>(&mut self, first: usize, len: usize) -> [Sides<'_, V, X>; N] {
        let mut tiles = self.sides[2 * first * self.pitch..].chunks_exact_mut(2 * self.pitch);
        std::array::from_fn(|_| {
            let (x, rhs) = tiles.next().expect("there are as many tiles").split_at_mut(self.pitch);
            (&rhs[..len], &mut x[..len])
        })
    }

    /// Replaces each of the first `len` rows of a tile with what `change` makes of it.
    #[inline(always)]
    pub fn rewrite(
        &mut self,
        tile: usize,
        len: usize,
        mut change: impl FnMut(usize, Row<V, M, X>) -> Row<V, M, X>,
    ) {
        vectorized!(self.zero, move || {
            for i in 0..len {
                let Row { lower, diag, upper, rhs, .. } = change(i, self.get(tile, len).0.row(i));
                let (pitch, matrix) =
                    (self.pitch, &mut self.matrices[self.matrix_step * tile * self.pitch + i..]);
                (matrix[0], matrix[pitch], matrix[2 * pitch]) = (lower, diag, upper);
                self.sides[(tile * self.side_step + 1) * pitch + i] = rhs;
            }
        });
    }

    /// Replaces one lane's diagonal entry in row `i` of a tile.
    pub fn set_diag(&mut self, tile: usize, i: usize, lane: usize, entry: Number<V::Real, M>) {
        self.matrices[(self.matrix_step * tile + 1) * self.pitch + i].set_lane(lane, entry);
    }

    /// Copies some operands of a region, and makes its rows. A shifted diagonal must come with both off-diagonals.
    pub fn load<'a>(&mut self, region: &Region, operands: impl IntoIterator<Item = &'a Operand> + Clone) {
        let shifts = region.panel.spec().is_shifted()
            && operands.clone().into_iter().any(|&operand| operand == Operand::Diag);
        if shifts {
            self.load_shifted_diagonal(region);
        }
        for &operand in operands.into_iter().filter(|&&operand| !shifts || operand != Operand::Diag) {
            self.copy_in(region, operand);
        }
        let form = Form::of(region.panel.spec());
        if form != Form::AsStored {
            for tile in 0..region.lanes.div_ceil(V::COUNT) {
                self.rewrite(
                    tile,
                    region.rows.len(),
                    #[inline(always)]
                    |i, row| form.fold(i, row),
                );
            }
        }
    }

    /// Loads all the inputs of a region. The first time in a call, it notes those that are `shared` and need no more loading.
    pub fn load_unless_shared(&mut self, region: &Region, shared: &mut Option<Operands<bool>>) {
        let call = region.panel.call();
        let shared = *shared.get_or_insert_with(|| {
            Operand::INPUTS.iter().map(|&operand| (operand, self.load_shared(call, operand))).collect()
        });
        self.load(region, Operand::INPUTS.iter().filter(|&&operand| !shared[operand]));
    }

    /// The shift and the weight pass through the places of the off-diagonals, and so need no room of their own.
    fn load_shifted_diagonal(&mut self, region: &Region) {
        let is_weighted = region.panel.spec().arrays.get(Operand::Weight).is_some();
        for &operand in &[Operand::Diag, Operand::Shift, Operand::Weight][..2 + usize::from(is_weighted)] {
            self.copy_in(region, operand);
        }
        self.add_shifts(region.lanes.div_ceil(V::COUNT), region.rows.len(), is_weighted);
    }

    fn add_shifts(&mut self, tiles: usize, len: usize, is_weighted: bool) {
        let pitch = self.pitch;
        for matrix in self.matrices.chunks_exact_mut(self.matrix_step * pitch).take(tiles) {
            let (shifts, rest) = matrix.split_at_mut(pitch);
            let (diagonal, weights) = rest.split_at_mut(pitch);
            vectorized!(self.zero, move || {
                for ((diag, &shift), &weight) in diagonal[..len].iter_mut().zip(&*shifts).zip(&*weights) {
                    *diag = shifted(*diag, shift, is_weighted.then_some(weight));
                }
            });
        }
    }

    /// Fills every lane with an operand that all systems share, unless something is to overwrite it. It says whether
    /// it did.
    pub fn load_shared(&mut self, call: &Call, operand: Operand) -> bool {
        let is_shared = Form::of(call.spec) == Form::AsStored
            && if operand == Operand::Rhs {
                self.count == 1 && call.spec.form.sides == 1
            } else {
                !call.spec.is_shifted()
            }
            && call.spec.batch > 1
            && call.spec.batch_axes.iter().all(|axis| axis.strides[operand] == 0);
        if is_shared {
            let start = call.empty_panel();
            let mut region = Region::whole(&start);
            // With strides of 0, any number of systems are in the buffer.
            region.lanes = self.count * V::COUNT;
            self.copy_in(&region, operand);
        }
        is_shared
    }

    pub fn store(&mut self, region: &Region) {
        let (entries, rows) = (Entries::of(region.panel, Operand::Solution), region.rows.clone());
        let transfer = self.transfer(region, Operand::Solution, &entries, rows);
        // SAFETY: a region is part of a panel, whose solution is this thread's to write.
        unsafe { transfer.expect("a solution has no corners").run::<V, true>(self.zero) };
    }

    pub fn copy_in(&mut self, region: &Region, operand: Operand) {
        let entries = Entries::of(region.panel, operand);
        let faces = usize::from(region.panel.spec().rows_of(operand) > region.panel.spec().n);
        for rows in entries.runs(region.rows.start..region.rows.end + faces) {
            if let Some(transfer) = self.transfer(region, operand, &entries, rows.clone()) {
                // SAFETY: a region is part of a panel, whose entries are readable, and these are evenly spaced.
                unsafe { transfer.run::<V, false>(self.zero) };
                continue;
            }
            let corner = self.start_of(operand) + rows.start - region.rows.start;
            self.matrices[corner..]
                .iter_mut()
                .step_by(self.matrix_step * self.pitch)
                .for_each(|entry| *entry = Number([self.zero; M]));
        }
    }

    /// Where the first tile keeps an operand, in `matrices` or in `sides`.
    fn start_of(&self, operand: Operand) -> usize {
        match operand {
            Operand::Lower | Operand::Shift | Operand::Conductance | Operand::Solution | Operand::Source => 0,
            Operand::Diag | Operand::Rhs => self.pitch,
            Operand::Upper | Operand::Weight => 2 * self.pitch,
            Operand::Mass => 3 * self.pitch,
            _ => unreachable!("these tiles hold neither ranges nor outer diagonals"),
        }
    }

    /// A run of the rows of a region, unless it is a corner that is not stored.
    fn transfer(
        &mut self,
        region: &Region,
        operand: Operand,
        entries: &Entries,
        rows: Range<usize>,
    ) -> Option<Transfer<V::Real>> {
        Some(self.transfer_from(region, operand, entries, entries.at(rows.start)?, rows))
    }

    /// The same, where the first of the rows lies at `array`.
    fn transfer_from(
        &mut self,
        region: &Region,
        operand: Operand,
        entries: &Entries,
        array: *mut u8,
        rows: Range<usize>,
    ) -> Transfer<V::Real> {
        assert!(rows.end - region.rows.start <= self.pitch && region.lanes <= self.count * V::COUNT);
        let (first, parts, arrays_in_tile) = match operand.is_of_matrix() {
            true if self.matrices.is_empty() => unreachable!("these tiles hold no matrices"),
            true => (self.matrices.as_mut_ptr().cast::<V>(), M, self.matrix_step),
            false => (self.sides.as_mut_ptr().cast(), X, self.side_step),
        };
        Transfer {
            rows: rows.len(),
            systems: region.lanes,
            array,
            element: entries.element,
            row_stride: region.panel.spec().arrays[operand].row_stride,
            system_stride: region.lane_stride(operand),
            conjugated: entries.conjugated,
            scratch: first
                .wrapping_add((self.start_of(operand) + rows.start - region.rows.start) * parts)
                .cast(),
            parts,
            lanes: V::COUNT,
            tile_pitch: arrays_in_tile * self.pitch * parts * V::COUNT,
        }
    }
}
