//! Counting overflows. A value that is not finite stays so, and any more of them after a step have overflowed in it.

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use half::{bf16, f16};
use num_traits::PrimInt;

use super::block::Place;
use crate::ElementType::*;

/// Where to count, if at all.
#[derive(Clone, Copy, Default)]
pub(super) struct Overflows<'a>(pub Option<&'a AtomicU64>);

impl Overflows<'_> {
    /// Does a `step` that turns `len` elements at `from` into as many at `to`.
    ///
    /// # Safety
    /// The elements must be aligned and readable: those at `from` before the step, and those at `to` after it.
    pub unsafe fn watch(self, from: Place, to: Place, len: usize, step: impl FnOnce()) {
        let Some(count) = self.0 else { return step() };
        // SAFETY: the caller's promise.
        let before = unsafe { not_finite(from, len) };
        step();
        // SAFETY: the caller's promise.
        let after = unsafe { not_finite(to, len) };
        if after > before {
            count.fetch_add((after - before) as u64, Ordering::Relaxed);
        }
    }
}

/// # Safety
/// `place` must lead to `len` aligned and readable elements.
unsafe fn not_finite(place: Place, len: usize) -> usize {
    let (single, double) = (f32::INFINITY.to_bits(), f64::INFINITY.to_bits());
    // SAFETY: the caller's promise, and each type is read as words of the size of its parts.
    unsafe {
        match place.element {
            U8 | I8 | U16 | I16 | U32 | I32 => 0,
            F16 => with_exponent::<_, 1>(place, len, f16::INFINITY.to_bits()),
            Bf16 => with_exponent::<_, 1>(place, len, bf16::INFINITY.to_bits()),
            F32 => with_exponent::<_, 1>(place, len, single),
            F64 => with_exponent::<_, 1>(place, len, double),
            C32 => with_exponent::<_, 2>(place, len, single),
            C64 => with_exponent::<_, 2>(place, len, double),
        }
    }
}

/// # Safety
/// `place` must lead to `len` aligned and readable arrays of `PARTS` words.
unsafe fn with_exponent<Word: PrimInt, const PARTS: usize>(
    place: Place,
    len: usize,
    exponent: Word,
) -> usize {
    // SAFETY: the caller's promise.
    let elements: &[[Word; PARTS]] = unsafe { slice::from_raw_parts(place.address.cast(), len) };
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || elements.iter().filter(|parts| parts.iter().any(|&part| part & exponent == exponent)).count(),
    )
}
