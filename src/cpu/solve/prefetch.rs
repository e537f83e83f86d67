//! Hints that fetch memory while a thread computes. Without them it would wait and compute by turns.

const LINE: usize = 64;

/// Longer steps would mean fetching gaps.
const LONGEST_STEP: usize = 2 * LINE;

/// The cache lines in each row of an interleaved panel that is fetched ahead. Shorter runs gain nothing by it.
pub(super) const RUN_LINES: usize = 32;

/// One operand of the next panel, to be fetched a cache line for each row of this one.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    first: usize,
    /// Bytes from one run of neighbouring lines to the next.
    step: usize,
    log2_run_lines: u32,
    fetched: usize,
}

impl Stream {
    /// Crosses `bytes` in as many steps as there are `rows`, if those are short enough.
    pub fn over(first: usize, bytes: usize, rows: usize) -> Option<Self> {
        Some(Self { first, step: bytes.div_ceil(rows), log2_run_lines: 0, fetched: 0 })
            .filter(|stream| stream.step <= LONGEST_STEP)
    }

    /// Follows runs of `bytes` that lie `step` bytes apart, if they are `RUN_LINES` long.
    pub fn in_runs(first: usize, bytes: usize, step: isize) -> Option<Self> {
        // A run that starts within a line shares that line with the panel before.
        let (first, step) = (first.wrapping_add(LINE - 1), step.cast_unsigned());
        (bytes == RUN_LINES * LINE).then_some(Self {
            first,
            step,
            log2_run_lines: RUN_LINES.ilog2(),
            fetched: 0,
        })
    }

    /// Stays on memory that is in use anyway, which spares the loops a branch.
    pub fn idle<T>(in_use: &[T]) -> Self {
        Self { first: in_use.as_ptr().addr(), step: 0, log2_run_lines: 0, fetched: 0 }
    }

    /// What is left after `rows` fetches.
    #[inline(always)]
    pub fn after(self, rows: usize) -> Self {
        Self { fetched: self.fetched + rows, ..self }
    }

    #[inline(always)]
    pub fn fetch(self, row: usize) {
        let line = self.fetched + row;
        let (run, in_run) = (line >> self.log2_run_lines, line & ((1 << self.log2_run_lines) - 1));
        prefetch(self.first.wrapping_add(self.step.wrapping_mul(run)).wrapping_add(in_run * LINE));
    }
}

/// Stable Rust has no portable prefetch, so on other processors this does nothing.
#[inline(always)]
#[allow(unused_variables)]
pub(crate) fn prefetch(address: usize) {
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
