//! Where blocks leave word of the pieces of long systems. Mirrors kernels/solve/mail.cuh.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUdeviceptr;

use super::tiling::Sizes;
use crate::cuda::driver::compile::mirror::{holds, mirror, same_values};
use crate::problem::Spec;

/// What every byte of a mailbox holds while it is empty.
pub(super) const EMPTY: u8 = 0xff;
const WORD: usize = size_of::<u64>();
/// Mailboxes lie side by side in groups of this many systems, which fill a sector.
pub(super) const SYSTEMS_TO_A_SECTOR: usize = 4;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Mail {
    words: u64,
    system_stride: i64,
    piece_stride: i64,
    word_stride: i64,
}
mirror!(Mail: words, system_stride, piece_stride, word_stride);

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Post {
    segments: Mail,
    outers: Mail,
    reports: Mail,
}
mirror!(Post: segments, outers, reports);

/// What the kernels' mail shares with this file, beyond their parameters.
pub(super) fn mirrors() -> String {
    same_values(&[("sizeof(Word)", WORD)])
        + &holds(&format!("EMPTY == {:#x}", u64::from_ne_bytes([EMPTY; WORD])))
        + &holds("sizeof(Outer) == 2 * sizeof(Value)")
}

impl Post {
    /// A post for `pieces` of each system. It starts at byte `end` of the scratch, and moves that on. With
    /// `across`, the same word of neighbouring systems lies side by side.
    pub fn new(spec: &Spec, pieces: usize, across: bool, end: &mut usize) -> Self {
        let sizes = Sizes::of(spec);
        let systems = if across { spec.batch.next_multiple_of(SYSTEMS_TO_A_SECTOR) } else { spec.batch };
        let mut mail = |bytes: usize| {
            let words = bytes.div_ceil(WORD);
            let strides = if across { [1, words * systems, systems] } else { [words * pieces, words, 1] };
            let [system_stride, piece_stride, word_stride] = strides.map(|stride| stride as i64);
            let mail = Mail { words: *end as u64, system_stride, piece_stride, word_stride };
            *end = end.saturating_add((systems * pieces).saturating_mul(words * WORD));
            mail
        };
        Self {
            segments: mail(sizes.segment),
            outers: mail(2 * spec.arithmetic.size()),
            reports: mail(sizes.findings),
        }
    }

    pub fn at(self, scratch: CUdeviceptr) -> Self {
        let at = |mail: Mail| Mail { words: scratch + mail.words, ..mail };
        Self { segments: at(self.segments), outers: at(self.outers), reports: at(self.reports) }
    }
}
