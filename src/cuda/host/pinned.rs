//! Page-locked host memory.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUmemorytype, CUpointer_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, result};

use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, release};
use crate::problem::Bound;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Cpu, Element, Error, HostBuffer, Result, View, ViewMut};

/// An array in pinned host memory, as [`Gpu::pinned_zeros`] makes it. It dereferences to a slice, and serves
/// wherever one does. Every GPU copies it, or any part of it, at the full rate of the bus.
pub struct PinnedArray<E: Element> {
    context: Arc<CudaContext>,
    start: NonNull<E>,
    len: usize,
}

// SAFETY: it owns its elements, as a `Vec` does, and the driver frees them from any thread.
unsafe impl<E: Element> Send for PinnedArray<E> {}
// SAFETY: as above.
unsafe impl<E: Element> Sync for PinnedArray<E> {}

impl Gpu {
    /// A new array of zeros in pinned host memory, for a [`HostPlan`](super::HostPlan) to copy at full speed.
    /// Pinning takes longer than copying, so it pays only for an array that is used many times.
    ///
    /// # Safety
    /// This crate's calls need nothing more. But cudarc's safe copies take any slice to be pageable, and on pinned
    /// memory they go on after they return. After giving them part of this array, synchronize their stream before
    /// the array is used or dropped.
    ///
    /// ```compile_fail,E0133
    /// let array = tribatch::Gpu::new(0).unwrap().pinned_zeros::<f32>(1); // not without `unsafe`
    /// ```
    pub unsafe fn pinned_zeros<E: Element>(&self, len: usize) -> Result<PinnedArray<E>> {
        let bytes =
            std::alloc::Layout::array::<E>(len).map_err(|_| Error::SizeOverflow { shape: vec![len] })?.size();
        self.enter()?;
        // SAFETY: the context is current. Asking for a byte at least gives an address.
        let start = match unsafe { result::malloc_host(bytes.max(1), sys::CU_MEMHOSTALLOC_PORTABLE) } {
            Err(error) if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY => None,
            start => NonNull::new(start.or_error()?.cast::<E>()),
        };
        let start = start.ok_or(Error::OutOfMemory { bytes })?;
        // SAFETY: the range is the allocation, which the driver aligns for any type. Zeros are valid in each.
        unsafe { start.write_bytes(0, len) };
        Ok(PinnedArray { context: self.stream().context().clone(), start, len })
    }
}

impl<E: Element> PinnedArray<E> {
    /// Unlike the slice's, this pointer borrows nothing, so a copy may be in flight.
    pub(super) fn start(&self) -> *mut E {
        self.start.as_ptr()
    }

    /// Its length, likewise without a borrow.
    pub(super) fn capacity(&self) -> usize {
        self.len
    }
}

/// Whether all that a buffer reaches lies in one pinned allocation, whoever made it. A context must be current.
pub(super) fn is_pinned(buffer: &Bound<crate::cpu::HostPointer>) -> bool {
    let allocation = |byte: usize| {
        let (mut kind, mut id) = (0u32, 0u64);
        let mut asked =
            [Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID];
        let mut answers = [(&raw mut kind).cast(), (&raw mut id).cast()];
        let address = (buffer.handle.0.addr() + byte) as u64;
        // SAFETY: the two attributes have these types, and the address is only looked up.
        let code =
            unsafe { sys::cuPointerGetAttributes(2, asked.as_mut_ptr(), answers.as_mut_ptr(), address) };
        (code == CUresult::CUDA_SUCCESS && kind == CUmemorytype::CU_MEMORYTYPE_HOST as u32).then_some(id)
    };
    let reach = &buffer.reach;
    !reach.is_empty() && allocation(reach.start).is_some_and(|first| allocation(reach.end - 1) == Some(first))
}

impl<E: Element> Drop for PinnedArray<E> {
    fn drop(&mut self) {
        release(&self.context, || {
            // SAFETY: it came from `malloc_host`, and is not used again.
            let _ = unsafe { result::free_host(self.start().cast()) };
        });
    }
}

impl<E: Element> Deref for PinnedArray<E> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        // SAFETY: it owns this many initialised elements.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<E: Element> DerefMut for PinnedArray<E> {
    fn deref_mut(&mut self) -> &mut [E] {
        // SAFETY: as above, and it is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl<E: Element> Sealed for PinnedArray<E> {}
impl<E: Element> HostBuffer for PinnedArray<E> {
    type Element = E;
}
impl<E: Element> Buffer<Cpu> for PinnedArray<E> {
    fn as_input(&self) -> View<'_, Cpu> {
        self[..].as_input()
    }
}
impl<E: Element> BufferMut<Cpu> for PinnedArray<E> {
    fn as_output(&mut self) -> ViewMut<'_, Cpu> {
        self[..].as_output()
    }
}

impl<E: Element> fmt::Debug for PinnedArray<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PinnedArray([{}; {}])", E::TYPE, self.len)
    }
}
