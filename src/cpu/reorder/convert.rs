//! Conversion of contiguous elements.

use std::slice;

use super::block::Place;
use crate::Element;
use crate::cpu::convert::{convert, with_element};

/// # Safety
/// `from` must lead to `len` readable elements and `to` to as many writable ones elsewhere, both aligned, and
/// their types must convert.
pub(super) unsafe fn convert_run(from: Place, to: Place, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if from.element == to.element {
            return from.address.copy_to_nonoverlapping(to.address, len * to.element.size());
        }
        with_element!(from.element, From => with_element!(to.element, To => convert_as::<From, To>(from, to, len)))
    }
}

/// # Safety
/// As for `convert_run`, with the places' own types.
unsafe fn convert_as<From: Element, To: Element>(from: Place, to: Place, len: usize) {
    // No loop is compiled for the pairs that cannot occur.
    if const { !To::TYPE.is_integer() && (To::TYPE.is_complex() || !From::TYPE.is_complex()) } {
        // SAFETY: the caller's promise.
        let (from, to): (&[From], &mut [To]) = unsafe {
            (
                slice::from_raw_parts(from.address.cast(), len),
                slice::from_raw_parts_mut(to.address.cast(), len),
            )
        };
        for (to, &from) in to.iter_mut().zip(from) {
            *to = convert(from);
        }
    }
}
