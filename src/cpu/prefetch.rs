//! Hints that fetch memory while a thread computes. Without them it would wait and compute by turns.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::Operand;

pub(super) const CACHE_LINE: usize = 64;

/// The arrays that a thread will need next. Every loop fetches a share of them, so that memory is busy all the time.
#[derive(Clone)]
pub(super) struct Lookahead {
    /// What is left of each. The last is fetched first.
    arrays: ArrayVec<Range<usize>, { Operand::COUNT }>,
}

/// Cache lines that one loop fetches.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher {
    first: usize,
    step: usize,
}

impl Lookahead {
    pub fn idle() -> Self {
        Self::over([])
    }

    /// From the addresses that each array covers.
    pub fn over(arrays: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self { arrays: arrays.into_iter().collect() }
    }

    /// The next `lines`. Once all is fetched it stays on memory that is in use, which spares the loops a branch.
    #[inline(always)]
    pub fn take(&mut self, lines: usize) -> Prefetcher {
        // The last few lines of an array are not worth a loop's turn.
        if self.arrays.last().is_some_and(|rest| 4 * rest.len() < lines * CACHE_LINE) {
            self.arrays.pop();
        }
        let Some(rest) = self.arrays.last_mut() else {
            return Prefetcher { first: std::ptr::from_ref(self).addr(), step: 0 };
        };
        let first = rest.start;
        rest.start = first.wrapping_add(lines * CACHE_LINE);
        if rest.start >= rest.end {
            self.arrays.pop();
        }
        Prefetcher { first, step: CACHE_LINE }
    }
}

impl Prefetcher {
    #[inline(always)]
    pub fn fetch(self, line: usize) {
        prefetch(self.first.wrapping_add(self.step.wrapping_mul(line)));
    }
}

/// For memory that is wanted a while later, which would crowd the nearest cache.
#[inline(always)]
pub(super) fn prefetch(address: usize) {
    prefetch_to::<false>(address);
}

/// Stable Rust has no portable prefetch, so on other processors this does nothing.
#[inline(always)]
#[allow(unused_variables)]
pub(super) fn prefetch_to<const NEAREST_CACHE: bool>(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let address = std::ptr::without_provenance(address);
        if NEAREST_CACHE {
            _mm_prefetch::<_MM_HINT_T0>(address)
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address)
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch reads nothing and never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
