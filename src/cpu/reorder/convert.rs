//! Conversion of contiguous elements.

use std::slice;

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::block::Place;
use crate::Element;
use crate::ElementType::{F16, F64, I32};
use crate::cpu::convert::{convert, with_element};

const PIECE: usize = 256;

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
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || convert_slice(from, to),
        );
    }
}

/// `half` has vector instructions only for whole slices, so `f16` goes by way of `f32` where that is exact.
#[inline(always)]
fn convert_slice<From: Element, To: Element>(from: &[From], to: &mut [To]) {
    if const { matches!(From::TYPE, F16) || matches!(To::TYPE, F16) && !matches!(From::TYPE, I32 | F64) } {
        let mut floats = [0.0f32; PIECE];
        for (from, to) in from.chunks(PIECE).zip(to.chunks_mut(PIECE)) {
            let floats = &mut floats[..from.len()];
            match From::TYPE {
                F16 => cast_slice::<From, f16>(from).convert_to_f32_slice(floats),
                _ => convert_each(from, floats),
            }
            match To::TYPE {
                F16 => cast_slice_mut::<To, f16>(to).convert_from_f32_slice(floats),
                _ => convert_each(floats, to),
            }
        }
    } else {
        convert_each(from, to);
    }
}

#[inline(always)]
fn convert_each<From: Element, To: Element>(from: &[From], to: &mut [To]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = convert(from);
    }
}
