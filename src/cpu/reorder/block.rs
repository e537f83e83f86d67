//! Two-dimensional blocks of elements whose type is known at run time.

use crate::{Element, ElementType};

/// The address of an element.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: *mut u8,
    pub element: ElementType,
}

// SAFETY: it is only an address; each use says why no other thread writes there.
unsafe impl Send for Place {}
// SAFETY: as above.
unsafe impl Sync for Place {}

impl Place {
    pub fn new(address: *mut u8, element: ElementType) -> Self {
        Self { address, element }
    }

    pub fn of<E: Element>(values: &mut [E]) -> Self {
        Self::new(values.as_mut_ptr().cast(), E::TYPE)
    }

    pub fn offset(self, elements: isize) -> Self {
        Self { address: self.address.wrapping_offset(elements * self.element.size() as isize), ..self }
    }

    pub fn block(self, row_stride: isize, column_stride: isize) -> Block {
        Block { start: self, row_stride, column_stride }
    }
}

/// Rows and columns from a place on. Strides are in elements.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub start: Place,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Block {
    pub fn transposed(self) -> Self {
        self.start.block(self.column_stride, self.row_stride)
    }

    pub fn row(self, row: usize) -> Place {
        self.start.offset(row as isize * self.row_stride)
    }

    pub fn is_dense(self, columns: usize) -> bool {
        (self.row_stride, self.column_stride) == (columns as isize, 1)
    }
}

/// Working memory for elements of any type. It grows as needed.
#[derive(Default)]
pub(super) struct Stage(Vec<u64>);

impl Stage {
    /// Room for `rows` of `pitch` elements.
    pub fn block(&mut self, element: ElementType, rows: usize, pitch: usize) -> Block {
        let words = (rows * pitch * element.size()).div_ceil(size_of::<u64>());
        if self.0.len() < words {
            self.0.resize(words, 0);
        }
        Place::new(self.0.as_mut_ptr().cast(), element).block(pitch as isize, 1)
    }
}
