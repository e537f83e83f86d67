//! Evenly spaced elements of one array, as a slice of numbers.

use std::slice;

use super::rows::Entries;
use super::transfer::{read_element, write_element};
use crate::cpu::convert::with_element;
use crate::cpu::solve::math::{Number, Real};

/// The buffers of all the operands must fit the nearest cache.
pub const LONGEST_RUN: usize = 256;

pub type RunBuffer<R, const PARTS: usize> = [Number<R, PARTS>; LONGEST_RUN];

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub of: &'a Entries,
    pub first: *mut u8,
    /// In elements.
    pub stride: isize,
    pub len: usize,
}

impl Run<'_> {
    /// Whether its elements are numbers of this type already.
    #[inline(always)]
    fn holds<R: Real, const PARTS: usize>(&self) -> bool {
        let element = self.of.element;
        element.real() == R::TYPE
            && element.is_complex() == (PARTS == 2)
            && !(self.of.conjugated && PARTS == 2)
    }

    /// The elements where they lie, if they are such a slice, and otherwise a copy in `buffer`.
    ///
    /// # Safety
    /// They must be readable, and stay unchanged while the slice is used.
    #[inline(always)]
    pub unsafe fn read<R: Real, const PARTS: usize>(
        self,
        buffer: &mut RunBuffer<R, PARTS>,
    ) -> &[Number<R, PARTS>] {
        // SAFETY: the caller's promise.
        unsafe {
            if self.stride == 1 && self.holds::<R, PARTS>() {
                return slice::from_raw_parts(self.first.cast(), self.len);
            }
            self.copy_to(&mut buffer[..self.len]);
        }
        &buffer[..self.len]
    }

    /// Lets `change` replace the elements. Unless it `reads` them, they may be anything.
    ///
    /// # Safety
    /// They must be this thread's to write.
    #[inline(always)]
    pub unsafe fn update<R: Real, const PARTS: usize>(
        self,
        reads: bool,
        buffer: &mut RunBuffer<R, PARTS>,
        change: impl FnOnce(&mut [Number<R, PARTS>]),
    ) {
        let is_direct = self.stride == 1 && self.holds::<R, PARTS>();
        // SAFETY: the caller's promise.
        unsafe {
            let numbers = if is_direct {
                slice::from_raw_parts_mut(self.first.cast(), self.len)
            } else {
                &mut buffer[..self.len]
            };
            if reads && !is_direct {
                self.copy_to(numbers);
            }
            change(numbers);
            if !is_direct {
                self.copy_from(numbers);
            }
        }
    }

    /// # Safety
    /// As for `read`.
    unsafe fn copy_to<R: Real, const PARTS: usize>(self, numbers: &mut [Number<R, PARTS>]) {
        let (copied, rest) = numbers.split_at_mut(if self.stride == 0 { 1 } else { self.len });
        // SAFETY: the caller's promise.
        unsafe {
            if self.holds::<R, PARTS>() {
                copied.iter_mut().zip(self.places()).for_each(|(number, place)| *number = *place);
            } else {
                with_element!(self.of.element, E => for (number, place) in copied.iter_mut().zip(self.places::<E>()) {
                    let parts = read_element(place, self.of.conjugated);
                    *number = Number(std::array::from_fn(|part| parts[part]));
                });
            }
        }
        rest.fill(copied[0]);
    }

    /// # Safety
    /// As for `update`.
    unsafe fn copy_from<R: Real, const PARTS: usize>(self, numbers: &[Number<R, PARTS>]) {
        with_element!(self.of.element, E => for (number, place) in numbers.iter().zip(self.places::<E>()) {
            // SAFETY: the caller's promise.
            unsafe { write_element(place, |part| number.0[part]) };
        });
    }

    #[inline(always)]
    fn places<T>(self) -> impl Iterator<Item = *mut T> {
        (0..self.len as isize).map(move |index| self.first.cast::<T>().wrapping_offset(index * self.stride))
    }
}
