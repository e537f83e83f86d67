//! Conversion of contiguous elements.

use std::slice;

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::block::Place;
use crate::Element;
use crate::ElementType::{F16, F64, I32, U32};
use crate::cpu::convert::{convert, with_element};

const STAGED_FLOATS: usize = 256;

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
    if const { matches!(From::TYPE, F16) || matches!(To::TYPE, F16) && !matches!(From::TYPE, U32 | I32 | F64) }
    {
        let mut floats = [0.0f32; STAGED_FLOATS];
        for (from, to) in from.chunks(STAGED_FLOATS).zip(to.chunks_mut(STAGED_FLOATS)) {
            let floats = &mut floats[..from.len()];
            match From::TYPE {
                F16 => cast_slice::<From, f16>(from).convert_to_f32_slice(floats),
                _ => convert_each(from, floats),
            }
            match To::TYPE {
                F16 => narrow(floats, cast_slice_mut(to)),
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

fn narrow(from: &[f32], to: &mut [f16]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the processor has F16C.
        return unsafe { narrow_by_f16c(from, to) };
    }
    to.convert_from_f32_slice(from);
}

/// `half` uses the same instruction, but behind a call for each vector.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "f16c")]
fn narrow_by_f16c(from: &[f32], to: &mut [f16]) {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtps_ph};
    let ((from, from_rest), (to, to_rest)) = (from.as_chunks::<8>(), to.as_chunks_mut::<8>());
    for (to, &from) in to.iter_mut().zip(from) {
        *to = bytemuck::cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(from)));
    }
    to_rest.convert_from_f32_slice(from_rest);
}
