//! Hints that fetch memory while a thread computes. Without them it would wait and compute by turns.

pub(super) const CACHE_LINE: usize = 64;

/// Longer steps would mean fetching gaps.
const LONGEST_STEP: usize = 2 * CACHE_LINE;

/// One operand of the next region, to be fetched a cache line for each row of this one.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher {
    first: usize,
    step: usize,
}

impl Prefetcher {
    /// Crosses `bytes` in as many steps as there are `rows`, if those are short enough.
    pub fn over(first: usize, bytes: usize, rows: usize) -> Option<Self> {
        Some(Self { first, step: bytes.div_ceil(rows) }).filter(|over| over.step <= LONGEST_STEP)
    }

    /// What is left after `rows` fetches.
    #[inline(always)]
    fn after(self, rows: usize) -> Self {
        Self { first: self.first.wrapping_add(self.step.wrapping_mul(rows)), ..self }
    }

    #[inline(always)]
    pub fn fetch(self, row: usize) {
        prefetch(self.after(row).first);
    }
}

/// The arrays of the next region.
#[derive(Clone, Copy)]
pub(super) struct Lookahead {
    pub matrix: [Prefetcher; 3],
    pub rhs: Prefetcher,
    pub solution: Prefetcher,
}

impl Lookahead {
    /// Stays on memory that is in use anyway, which spares the loops a branch.
    pub fn idle<T>(in_use: &T) -> Self {
        let idle = Prefetcher { first: std::ptr::from_ref(in_use).addr(), step: 0 };
        Self { matrix: [idle; 3], rhs: idle, solution: idle }
    }

    #[inline(always)]
    pub fn after(self, rows: usize) -> Self {
        let matrix = self.matrix.map(|diagonal| diagonal.after(rows));
        Self { matrix, rhs: self.rhs.after(rows), solution: self.solution.after(rows) }
    }

    #[inline(always)]
    pub fn fetch_matrix(&self, row: usize) {
        self.matrix.iter().for_each(|diagonal| diagonal.fetch(row));
    }
}

/// Stable Rust has no portable prefetch, so on other processors this does nothing.
#[inline(always)]
#[allow(unused_variables)]
pub(super) fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch reads nothing and never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
