//! A message between ranks, as threads share it.

use crate::cpu::buffer::HostPointer;

/// Records of one length. Each thread takes those of its own systems.
#[derive(Clone, Copy)]
pub struct Records {
    start: HostPointer,
    count: usize,
    pub bytes: usize,
}

impl Records {
    /// The buffer is borrowed for as long as they are used.
    pub fn new(buffer: &mut [u8], bytes: usize) -> Self {
        Self { start: HostPointer(buffer.as_mut_ptr()), count: buffer.len() / bytes, bytes }
    }

    /// # Safety
    /// The buffer must still be borrowed, no other thread may be writing the record, and any bits must be a `T`.
    #[inline(always)]
    pub unsafe fn read<T>(&self, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.place::<T>(index).read_unaligned() }
    }

    /// # Safety
    /// The buffer must still be borrowed, no other thread may be using the record, and `T` must have no padding.
    #[inline(always)]
    pub unsafe fn write<T>(&self, index: usize, record: T) {
        // SAFETY: the caller's promise.
        unsafe { self.place::<T>(index).write_unaligned(record) }
    }

    #[inline(always)]
    fn place<T>(&self, index: usize) -> *mut T {
        assert!(index < self.count && size_of::<T>() <= self.bytes, "the message has this record");
        self.start.0.wrapping_add(index * self.bytes).cast()
    }
}
