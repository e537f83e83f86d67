//! Copies between the caller's arrays, of any layout and type, and a worker's scratch.
//!
//! The caller's side is reached element by element, or in runs of neighbours, and never as a slice:
//! the gaps in a view may belong to someone else.

use std::ops::Range;

use num_complex::Complex;

use crate::cpu::convert::{convert, with_element};
use crate::cpu::prefetch::{CACHE_LINE, prefetch};
use crate::cpu::solve::math::{Lanes, QUAD, Real, vectorized};
use crate::{Element, ElementType};

/// Interleaved rows lie too far apart for the processor to foresee, so each is asked for this much earlier.
const ROWS_AHEAD: usize = 16;

/// Long rows are asked for later, so that no more cache lines than this are waiting.
const LINES_AHEAD: usize = 64;

/// Quads that one vector goes through before the next. Where systems lie a power of two apart, the cache has room
/// for a line of each of one vector's systems, but not of a whole tile's.
const QUADS_AT_A_TIME: usize = 16;

/// Some rows of some systems of one operand, on both sides of the copy.
///
/// In scratch, systems lie side by side in tiles of `lanes`, with a complex number's parts one after the other.
#[derive(Clone, Copy)]
pub struct Transfer<R> {
    pub rows: usize,
    pub systems: usize,

    /// The first row of the first system. Strides count `element`s.
    pub array: *mut u8,
    pub element: ElementType,
    pub row_stride: isize,
    pub system_stride: isize,
    pub conjugated: bool,

    /// The same place in scratch. The pitch counts reals.
    pub scratch: *mut R,
    pub parts: usize,
    pub lanes: usize,
    pub tile_pitch: usize,
}

impl<R: Real> Transfer<R> {
    /// Copies out of scratch if it `STORES`, and otherwise into it. `any` proves that the processor has the
    /// instructions of `V`.
    ///
    /// # Safety
    /// The elements must be readable in the array, or this thread's to write if it `STORES`. The tiles must be `V`s
    /// that nothing else uses.
    pub unsafe fn run<V: Lanes<Real = R>, const STORES: bool>(self, any: V) {
        if !STORES && self.system_stride == 0 && self.systems > 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.spread(any) };
        }
        let done = self.by_vectors(
            any,
            // SAFETY: `by_vectors` gives only systems and rows that are in the transfer.
            #[inline(always)]
            |array, line| unsafe {
                match STORES {
                    true => array.cast::<V>().write_unaligned(*line),
                    false => *line = array.cast::<V>().read_unaligned(),
                }
            },
            // SAFETY: as above.
            #[inline(always)]
            move |array, line| unsafe {
                for lane in 0..V::COUNT {
                    let (element, real) =
                        (array.offset(lane as isize * self.system_stride), line.cast::<R>().add(lane));
                    if STORES { *element = *real } else { *real = *element }
                }
            },
            // SAFETY: as above.
            #[inline(always)]
            move |array, lines, vector| unsafe {
                let place = |system: usize| array.offset(system as isize * self.system_stride);
                match STORES {
                    true => any.write_transposed(lines, vector, place),
                    false => any.read_transposed(lines, vector, place),
                }
            },
        );
        if done < self.systems {
            // SAFETY: this is part of the transfer.
            unsafe { self.after(done).by_elements::<STORES>() };
        }
    }

    /// Visits the whole tiles, if they need no conversion, and says how many systems that was. `copy` gets a row of
    /// neighbouring systems, `gather` a row of any others, and `transpose` one vector of a quad of neighbouring rows.
    #[inline(always)]
    fn by_vectors<V: Lanes>(
        self,
        any: V,
        copy: impl Fn(*mut R, *mut V),
        gather: impl Fn(*mut R, *mut V),
        transpose: impl Fn(*mut R, [*mut V; QUAD], usize),
    ) -> usize {
        let tiles = self.systems / V::COUNT;
        if self.element != R::TYPE || self.parts != 1 {
            return 0;
        } else if self.system_stride == 1 {
            vectorized!(any, move || self.each_line(tiles, copy));
        } else if self.row_stride == 1 && self.rows >= QUAD {
            vectorized!(any, move || self.each_quad(tiles, transpose));
        } else if self.system_stride.unsigned_abs() < self.row_stride.unsigned_abs() {
            vectorized!(any, move || self.each_line(tiles, gather));
        } else {
            vectorized!(any, move || {
                for tile in 0..tiles {
                    for row in 0..self.rows {
                        gather(self.in_array(row, tile * V::COUNT), self.in_tile(row, tile));
                    }
                }
            });
        }
        tiles * V::COUNT
    }

    #[inline(always)]
    fn each_line<V: Lanes>(self, tiles: usize, copy: impl Fn(*mut R, *mut V)) {
        let rows_ahead = (LINES_AHEAD / tiles.max(1)).clamp(1, ROWS_AHEAD);
        for row in 0..self.rows {
            // A run that starts within a cache line has one more of them than it has tiles.
            prefetch(self.in_array::<R>(row + rows_ahead, 0).addr());
            for tile in 0..tiles {
                prefetch(self.in_array::<R>(row + rows_ahead, tile * V::COUNT + V::COUNT - 1).addr());
                copy(self.in_array(row, tile * V::COUNT), self.in_tile(row, tile));
            }
        }
    }

    #[inline(always)]
    fn each_quad<V: Lanes>(self, tiles: usize, transpose: impl Fn(*mut R, [*mut V; QUAD], usize)) {
        let quads = self.rows.div_ceil(QUAD);
        for tile in 0..tiles {
            let (array, lines) = (self.in_array::<R>(0, tile * V::COUNT), self.in_tile::<V>(0, tile));
            for first in (0..quads).step_by(QUADS_AT_A_TIME) {
                for vector in 0..V::VECTORS {
                    for quad in first..quads.min(first + QUADS_AT_A_TIME) {
                        // The last quad overlaps the one before, rather than leave the transfer.
                        let row = (quad * QUAD).min(self.rows - QUAD);
                        let line = |step| lines.wrapping_add(row + step);
                        transpose(array.wrapping_add(row), [line(0), line(1), line(2), line(3)], vector);
                    }
                }
            }
        }
    }

    /// Reads what all the systems share once, and copies it to every lane.
    ///
    /// # Safety
    /// As for `run`, which must be loading.
    unsafe fn spread<V: Lanes<Real = R>>(self, any: V) {
        // SAFETY: the first system is part of the transfer.
        unsafe { Self { systems: 1, ..self }.by_elements::<false>() };
        vectorized!(any, move || {
            for tile in 0..self.systems.div_ceil(V::COUNT) {
                let (from, to) = (self.in_tile::<V>(0, 0), self.in_tile::<V>(0, tile));
                // SAFETY: these lines are the transfer's, and lie one after another.
                (0..self.rows * self.parts)
                    .for_each(|line| unsafe { *to.add(line) = any.splat((*from.add(line)).lane(0)) });
            }
        });
    }

    /// The transfer without its first `systems`, which are whole tiles.
    fn after(&self, systems: usize) -> Self {
        let array = self.array.wrapping_offset(self.offset(0, systems) * self.element.size() as isize);
        Self {
            systems: self.systems - systems,
            array,
            scratch: self.in_tile(0, systems / self.lanes),
            ..*self
        }
    }

    /// Some `rows` of some systems of the first tile, where row 0 of scratch is row `start` of the array.
    #[inline(always)]
    pub fn part(&self, systems: Range<usize>, start: usize, rows: Range<usize>) -> Self {
        let offset =
            self.offset(start + rows.start, systems.start).wrapping_mul(self.element.size() as isize);
        Self {
            rows: rows.len(),
            systems: systems.len(),
            array: self.array.wrapping_offset(offset),
            scratch: self.in_tile::<R>(rows.start, 0).wrapping_add(systems.start),
            ..*self
        }
    }

    /// Whether `by_quads` can take it.
    pub fn has_quads(&self) -> bool {
        self.row_stride == 1 && self.element == R::TYPE && self.parts == 1
    }

    /// Copies the whole quads of each lane's own rows, which all start in one row of scratch. Past those, a lane that is
    /// loaded gets zeros for as long as another has quads.
    ///
    /// # Safety
    /// As for `run`, for each. There must be one for every lane of one tile, and they must have quads.
    pub unsafe fn by_quads<V: Lanes<Real = R>, const STORES: bool>(lanes: &[Self], any: V) {
        assert!(lanes.len() == V::COUNT);
        let (quads, lines) =
            (lanes.iter().map(|lane| lane.rows / QUAD).max().unwrap_or(0), lanes[0].scratch.cast::<V>());
        let mut nowhere = [R::of(0.0); QUAD];
        let nowhere = nowhere.as_mut_ptr();
        vectorized!(any, move || {
            for row in (0..quads).map(|quad| quad * QUAD) {
                let line = |step| lines.wrapping_add(row + step);
                let place = |lane: usize| {
                    let Self { array, rows, .. } = lanes[lane];
                    std::hint::select_unpredictable(
                        row + QUAD <= rows,
                        array.cast::<R>().wrapping_add(row),
                        nowhere,
                    )
                };
                for vector in 0..V::VECTORS {
                    // SAFETY: the caller's promise, and the longest lane has these lines.
                    unsafe {
                        match STORES {
                            true => any.write_transposed([line(0), line(1), line(2), line(3)], vector, place),
                            false => any.read_transposed([line(0), line(1), line(2), line(3)], vector, place),
                        }
                    }
                }
            }
        });
    }

    /// Asks for the same rows of a `later` system, if they are neighbours.
    #[inline(always)]
    pub fn prefetch_along_rows(&self, later: usize) {
        let size = self.element.size();
        let first = self.array.addr().wrapping_add_signed(self.offset(0, later).wrapping_mul(size as isize));
        let bytes =
            if self.row_stride == 1 && self.rows > 0 { first % CACHE_LINE + self.rows * size } else { 0 };
        (0..bytes).step_by(CACHE_LINE).for_each(|at| prefetch(first.wrapping_add(at)));
    }

    /// As `run`, with no vectors. So it may start in any lane, if it stays in that tile.
    ///
    /// # Safety
    /// As for `run`.
    #[inline(never)]
    pub unsafe fn by_elements<const STORES: bool>(&self) {
        with_element!(self.element, E => self.for_each(|element: *mut E, re| {
            // SAFETY: `for_each` stays in the transfer, on both sides, and a complex solution has two parts in scratch.
            unsafe {
                if STORES {
                    return write_element(element, |part| *re.add(part * self.lanes));
                }
                let parts = read_element(element, self.conjugated);
                *re = parts[0];
                if self.parts == 2 {
                    *re.add(self.lanes) = parts[1];
                }
            }
        }));
    }

    /// Visits each element, with the place of its real part in scratch.
    #[inline(always)]
    fn for_each<E>(&self, visit: impl Fn(*mut E, *mut R)) {
        if self.systems == 1 {
            return (0..self.rows).for_each(|row| visit(self.in_array(row, 0), self.in_tile(row, 0)));
        }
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
        self.scratch.wrapping_add(row * self.parts * self.lanes + tile * self.tile_pitch).cast()
    }
}

/// The real and imaginary parts of an element.
///
/// # Safety
/// It must be readable.
#[inline(always)]
pub unsafe fn read_element<E: Element, R: Real>(element: *const E, conjugated: bool) -> [R; 2] {
    // SAFETY: the caller's promise.
    let Complex::<f64> { re, im } = convert(unsafe { *element });
    [R::of(re), R::of(if conjugated { -im } else { im })]
}

/// Asks for an imaginary `part` only if the element is complex.
///
/// # Safety
/// It must be writable.
#[inline(always)]
pub unsafe fn write_element<E: Element, R: Real>(element: *mut E, part: impl Fn(usize) -> R) {
    let value = match E::TYPE.is_complex() {
        true => convert(Complex::<f64>::new(part(0).as_(), part(1).as_())),
        false => convert::<R, E>(part(0)),
    };
    // SAFETY: the caller's promise.
    unsafe { *element = value };
}
