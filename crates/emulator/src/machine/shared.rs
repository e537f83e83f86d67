//! A block's shared memory.

use std::cell::Cell;
use std::ops::Range;

use crate::POISON;

#[derive(Clone)]
#[repr(align(128))]
struct Line(#[expect(dead_code, reason = "kernels read it")] Cell<[u16; 64]>);

/// Poisoned memory, which kernels use through its addresses.
pub struct Region {
    pub range: Range<usize>,
    _lines: Vec<Line>,
}

impl Region {
    fn new(bytes: usize) -> Self {
        let lines = vec![Line(Cell::new([POISON; 64])); bytes.div_ceil(size_of::<Line>())];
        let start = lines.as_ptr() as usize;
        Self { range: start..start + bytes, _lines: lines }
    }
}

pub struct SharedMemory {
    pub dynamic: Region,
    /// The static part, while another block is running.
    pub parked: Region,
    /// From the block's first step to its last, which is when the rest of its cluster may use it.
    pub exists: Cell<bool>,
}

impl SharedMemory {
    pub fn new(static_bytes: usize, dynamic_bytes: usize) -> Self {
        Self {
            dynamic: Region::new(dynamic_bytes),
            parked: Region::new(static_bytes),
            exists: Cell::new(false),
        }
    }

    /// Puts the static part where the kernel looks for it, or takes it back.
    pub fn swap_static(&self, in_use: &Range<usize>) {
        assert_eq!(in_use.len(), self.parked.range.len());
        if !in_use.is_empty() {
            let (parked, in_use) = (self.parked.range.start as *mut u8, in_use.start as *mut u8);
            // SAFETY: the two are apart and equally long, and no thread of the kernel is running.
            unsafe { std::ptr::swap_nonoverlapping(parked, in_use, self.parked.range.len()) };
        }
    }
}
