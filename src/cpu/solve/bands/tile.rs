//! A tile of wide systems in scratch, and its copies from and to the caller's arrays.

use std::ops::Range;

use super::shape::Shape;
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::cpu::solve::memory::{Entries, Transfer, pass_stencil, range_of, shifted};
use crate::cpu::solve::schedule::Panel;
use crate::error::try_vec;
use crate::problem::Spec;
use crate::{Operand, Result};

pub struct Tile<V, const M: usize, const X: usize> {
    /// That of what was last loaded. A range is loaded as a shorter system.
    pub shape: Shape,
    pub zero: V,
    /// One diagonal after another. Unused corners hold anything.
    entries: Vec<Number<V, M>>,
    /// For each diagonal, the steps along the rows and the columns of a block. They keep the order of the caller's array.
    steps: [[usize; 2]; 5],
    pub rhs: Vec<Number<V, X>>,
    pub x: Vec<Number<V, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> Tile<V, M, X> {
    pub fn new(spec: &Spec, zero: V) -> Result<Self> {
        let (shape, mut steps) = (Shape::of(spec), [[0; 2]; 5]);
        for (steps, &operand) in steps.iter_mut().zip(spec.form.diagonals()) {
            let [rows, columns] = spec.arrays[operand].block_strides.map(isize::unsigned_abs);
            *steps = if rows < columns { [1, shape.block] } else { [shape.block, 1] };
        }
        let entries =
            try_vec(Number([zero; M]), shape.unknowns().saturating_mul(shape.diagonals() * shape.block))?;
        let vector = || try_vec(Number([zero; X]), shape.unknowns());
        Ok(Self { shape, zero, entries, steps, rhs: vector()?, x: vector()? })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + 2 * size_of_val(&self.x[..])
    }

    #[inline(always)]
    fn place(&self, shape: Shape, diagonal: usize, i: usize, [row, column]: [usize; 2]) -> usize {
        let [row_step, column_step] = self.steps[diagonal];
        (diagonal * shape.n + i) * shape.block * shape.block + row * row_step + column * column_step
    }

    #[inline(always)]
    pub fn diagonal_entry(&self, shape: Shape, i: usize, row: usize) -> Number<V, M> {
        self.entries[self.place(shape, shape.reach, i, [row; 2])]
    }

    /// Visits the entries of one equation of row `i`, each with the row and the place in its block of the unknown that it multiplies.
    #[inline(always)]
    pub fn for_each_entry(
        &self,
        shape: Shape,
        [i, row]: [usize; 2],
        mut visit: impl FnMut(Number<V, M>, usize, usize),
    ) {
        for diagonal in 0..shape.diagonals() {
            let Some(neighbour) = shape.neighbour(i, diagonal) else { continue };
            let (entries, [_, step]) =
                (&self.entries[self.place(shape, diagonal, i, [row, 0])..], self.steps[diagonal]);
            for column in 0..shape.block {
                visit(entries[column * step], neighbour, column);
            }
        }
    }

    /// Replaces each entry of one equation. `change` is told the unknown that it multiplies, and whether it is on the diagonal.
    pub fn rewrite(
        &mut self,
        [i, row]: [usize; 2],
        change: impl Fn(Number<V, M>, usize, bool) -> Number<V, M>,
    ) {
        let shape = self.shape;
        for diagonal in 0..shape.diagonals() {
            let Some(neighbour) = shape.neighbour(i, diagonal) else { continue };
            for column in 0..shape.block {
                let (place, unknown) =
                    (self.place(shape, diagonal, i, [row, column]), neighbour * shape.block + column);
                self.entries[place] =
                    change(self.entries[place], unknown, (diagonal, column) == (shape.reach, row));
            }
        }
    }

    /// The panel must fit the lanes. With ranges it has one system.
    pub fn load_matrix(&mut self, panel: &Panel) {
        let (spec, rows) = (panel.spec(), range_of(panel, 0));
        assert!(panel.systems() <= if spec.form.is_ranged() { 1 } else { V::COUNT });
        self.shape.n = rows.len();
        let (Shape { n, block, reach, .. }, zero) = (self.shape, self.zero);
        let len = n * block * block;
        if spec.is_shifted() {
            // The first two diagonals lend their room.
            for (operand, room) in
                [Operand::Shift, Operand::Weight].into_iter().zip(self.entries.chunks_mut(len.max(1)))
            {
                if spec.form.has(operand) {
                    copy::<V, M, false>(panel, operand, rows.clone(), [1; 2], room, zero);
                }
            }
        }
        let others = (0..self.shape.diagonals()).filter(|&diagonal| diagonal != reach);
        for diagonal in [reach].into_iter().chain(others) {
            let (operand, room) =
                (spec.form.diagonals()[diagonal], &mut self.entries[diagonal * len..][..len]);
            let corners = operand.offset().unsigned_abs().min(n);
            let [inner, outer] =
                if diagonal < reach { [corners..n, 0..corners] } else { [0..n - corners, n - corners..n] };
            for run in [inner, outer].into_iter().take(1 + usize::from(spec.is_periodic())) {
                let (given, room) =
                    (rows.start + run.start..rows.start + run.end, &mut room[run.start * block * block..]);
                copy::<V, M, false>(panel, operand, given, self.steps[diagonal], room, zero);
            }
            if diagonal == reach && spec.is_shifted() {
                let (entries, has_weight) = (&mut self.entries, spec.form.has(Operand::Weight));
                vectorized!(zero, || for i in 0..n {
                    entries[2 * n + i] =
                        shifted(entries[2 * n + i], entries[i], has_weight.then_some(entries[n + i]));
                });
            }
        }
    }

    /// As `load_matrix`, with the right-hand sides.
    pub fn load(&mut self, panel: &Panel) {
        self.load_matrix(panel);
        let (Self { rhs, x, zero, .. }, rows) = (self, range_of(panel, 0));
        let Some(stencil) = &panel.spec().form.stencil else {
            return copy::<V, X, false>(panel, Operand::Rhs, rows, [1; 2], rhs, *zero);
        };
        copy::<V, X, false>(panel, Operand::Rhs, rows, [1; 2], x, *zero);
        vectorized!(*zero, || pass_stencil(stencil, x, rhs));
    }

    /// The panel must be the one that was loaded.
    pub fn store(&mut self, panel: &Panel) {
        copy::<V, X, true>(panel, Operand::Solution, range_of(panel, 0), [1; 2], &mut self.x, self.zero);
    }
}

/// Copies evenly spaced rows of an operand to the start of `numbers`, or from there if it `STORES`. They are all corners
/// of a periodic system, or none are.
fn copy<V: Lanes, const PARTS: usize, const STORES: bool>(
    panel: &Panel,
    operand: Operand,
    rows: Range<usize>,
    steps: [usize; 2],
    numbers: &mut [Number<V, PARTS>],
    zero: V,
) {
    let (spec, entries) = (panel.spec(), Entries::of(panel, operand));
    let (array, block, per_row) = (&spec.arrays[operand], spec.form.block(), spec.form.entries(operand));
    let numbers = &mut numbers[..rows.len() * per_row];
    assert!(panel.systems() <= V::COUNT && rows.end <= range_of(panel, 0).end);
    if rows.is_empty() {
        return;
    }
    // An open system's corners are not copied, and in a ragged batch any row may have a corner's number.
    let first = entries.at(rows.start).unwrap_or(entries.strided(rows.start));
    let mut transfer = |offset: isize, stride: isize, part: Range<usize>| {
        let transfer = Transfer {
            rows: part.len(),
            systems: panel.systems(),
            array: first.wrapping_offset(offset * array.element.size() as isize),
            element: array.element,
            row_stride: stride,
            system_stride: spec.batch_axes[0].strides[operand],
            conjugated: entries.conjugated,
            scratch: numbers[part].as_mut_ptr().cast(),
            parts: PARTS,
            lanes: V::COUNT,
            tile_pitch: 0,
        };
        // SAFETY: these are entries of rows that the panel's systems have, and they fill a part of one tile.
        unsafe { transfer.run::<V, STORES>(zero) };
    };
    // The strides of a block, the one that is faster in scratch first.
    let [fast, slow] =
        if steps[0] == 1 { array.block_strides } else { [1, 0].map(|axis| array.block_strides[axis]) };
    let is_even =
        (per_row == block || slow == fast * block as isize) && array.row_stride == fast * per_row as isize;
    if block == 1 || is_even {
        return transfer(0, if block == 1 { array.row_stride } else { fast }, 0..rows.len() * per_row);
    }
    for i in 0..rows.len() {
        for run in 0..per_row / block {
            let start = i * per_row + run * block;
            transfer(i as isize * array.row_stride + run as isize * slow, fast, start..start + block);
        }
    }
}
