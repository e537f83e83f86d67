//! Copies between the caller's arrays, of any layout and type, and a worker's scratch.
//!
//! The caller's side is reached element by element, or in runs of neighbours, and never as a slice:
//! the gaps in a view may belong to someone else.

use num_complex::Complex;

use super::lanes::{Lanes, QUAD, Real};
use crate::cpu::convert::{convert, with_element};
use crate::{Element, ElementType};

/// Some rows of some systems of one operand, on both sides of the copy.
///
/// In scratch, systems lie side by side in tiles of `lanes`, with a complex number's parts one after the other.
#[derive(Clone, Copy)]
pub(super) struct Block<R> {
    pub rows: usize,
    pub systems: usize,

    /// The first row of the first system. Strides count `element`s.
    pub array: *mut u8,
    pub element: ElementType,
    pub row_stride: isize,
    pub system_stride: isize,
    pub conjugated: bool,

    /// The same place in scratch. Pitches count reals.
    pub scratch: *mut R,
    pub parts: usize,
    pub lanes: usize,
    pub row_pitch: usize,
    pub tile_pitch: usize,
}

impl<R: Real> Block<R> {
    /// Copies into scratch. `any` proves that the processor has the instructions of `V`.
    ///
    /// # Safety
    /// The block's elements must be readable in the array, and its tiles must be `V`s that nothing else uses.
    #[inline(always)]
    pub unsafe fn load<V: Lanes<Real = R>>(&self, any: V) {
        let (tiles, rows) = self.vector_part::<V>();
        // SAFETY: every row and system below is in the block, and a stride of 1 makes them neighbours.
        unsafe {
            if self.system_stride == 1 {
                for row in 0..rows {
                    for tile in 0..tiles {
                        *self.in_tile(row, tile) =
                            self.in_array::<R>(row, tile * V::COUNT).cast::<V>().read_unaligned();
                    }
                }
            } else {
                for tile in 0..tiles {
                    for row in (0..rows).step_by(QUAD) {
                        let quad =
                            any.read_transposed(self.in_array(row, tile * V::COUNT), self.system_stride);
                        for (step, &line) in quad.iter().enumerate() {
                            *self.in_tile(row + step, tile) = line;
                        }
                    }
                }
            }
            for rest in self.around(tiles, rows) {
                rest.load_elements();
            }
        }
    }

    /// Copies out of scratch.
    ///
    /// # Safety
    /// The block's elements must be this thread's to write in the array, and its tiles must be `V`s.
    #[inline(always)]
    pub unsafe fn store<V: Lanes<Real = R>>(&self) {
        let (tiles, rows) = self.vector_part::<V>();
        // SAFETY: as in `load`.
        unsafe {
            if self.system_stride == 1 {
                for row in 0..rows {
                    for tile in 0..tiles {
                        self.in_array::<R>(row, tile * V::COUNT)
                            .cast::<V>()
                            .write_unaligned(*self.in_tile(row, tile));
                    }
                }
            } else {
                for tile in 0..tiles {
                    for row in (0..rows).step_by(QUAD) {
                        let mut quad = [*self.in_tile::<V>(row, tile); QUAD];
                        for (step, line) in quad.iter_mut().enumerate() {
                            *line = *self.in_tile(row + step, tile);
                        }
                        V::write_transposed(quad, self.in_array(row, tile * V::COUNT), self.system_stride);
                    }
                }
            }
            for rest in self.around(tiles, rows) {
                rest.store_elements();
            }
        }
    }

    /// How many of the first tiles and rows can move as whole vectors.
    #[inline(always)]
    fn vector_part<V: Lanes>(&self) -> (usize, usize) {
        match (self.element == R::TYPE && self.parts == 1, self.system_stride, self.row_stride) {
            (true, 1, _) => (self.systems / V::COUNT, self.rows),
            (true, _, 1) => (self.systems / V::COUNT, self.rows / QUAD * QUAD),
            _ => (0, 0),
        }
    }

    /// The blocks that are left once the first `rows` of the first `tiles` are done.
    #[inline(always)]
    fn around(&self, tiles: usize, rows: usize) -> impl Iterator<Item = Self> {
        let systems = tiles * self.lanes;
        let from = |row: usize, tile: usize| Self {
            array: self.array.wrapping_offset(
                self.offset(row, tile * self.lanes).wrapping_mul(self.element.size() as isize),
            ),
            scratch: self.in_tile(row, tile),
            ..*self
        };
        let below = Self { rows: self.rows - rows, systems, ..from(rows, 0) };
        let beside = Self { systems: self.systems - systems, ..from(0, tiles) };
        [below, beside].into_iter().filter(|block| block.rows > 0 && block.systems > 0)
    }

    /// # Safety
    /// As for `load`.
    #[inline(never)]
    unsafe fn load_elements(&self) {
        let sign = if self.conjugated { -1.0 } else { 1.0 };
        with_element!(self.element, E => self.for_each(|element: *mut E, re| {
            // SAFETY: `for_each` stays in the block, on both sides.
            unsafe {
                let value: Complex<f64> = convert(*element);
                *re = R::of(value.re);
                if self.parts == 2 {
                    *re.add(self.lanes) = R::of(sign * value.im);
                }
            }
        }));
    }

    /// # Safety
    /// As for `store`.
    #[inline(never)]
    unsafe fn store_elements(&self) {
        with_element!(self.element, E => self.for_each(|element: *mut E, re| {
            // SAFETY: `for_each` stays in the block, and a complex solution has two parts in scratch.
            unsafe {
                *element = match E::TYPE.is_complex() {
                    true => convert(Complex::<f64>::new((*re).as_(), (*re.add(self.lanes)).as_())),
                    false => convert::<R, E>(*re),
                };
            }
        }));
    }

    /// Visits each element, with the place of its real part in scratch.
    #[inline(always)]
    fn for_each<E>(&self, visit: impl Fn(*mut E, *mut R)) {
        let tiles = self.systems.div_ceil(self.lanes);
        for row in 0..self.rows {
            for tile in 0..tiles {
                let first = tile * self.lanes;
                let (elements, reals) = (self.in_array::<E>(row, first), self.in_tile::<R>(row, tile));
                for lane in 0..self.lanes.min(self.systems - first) {
                    visit(
                        elements.wrapping_offset(lane as isize * self.system_stride),
                        reals.wrapping_add(lane),
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn offset(&self, row: usize, system: usize) -> isize {
        (row as isize)
            .wrapping_mul(self.row_stride)
            .wrapping_add((system as isize).wrapping_mul(self.system_stride))
    }

    #[inline(always)]
    fn in_array<E>(&self, row: usize, system: usize) -> *mut E {
        self.array.cast::<E>().wrapping_offset(self.offset(row, system))
    }

    #[inline(always)]
    fn in_tile<T>(&self, row: usize, tile: usize) -> *mut T {
        self.scratch.wrapping_add(row * self.row_pitch + tile * self.tile_pitch).cast()
    }
}

/// Whether `value` is still finite once it is stored as an `element`.
#[inline(always)]
pub(super) fn fits<R: Real>(value: R, element: ElementType) -> bool {
    element.real() == R::TYPE
        || with_element!(element.real(), E => convert::<E, f64>(convert(value)).is_finite())
}
