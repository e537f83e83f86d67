//! What a view on the GPU holds to find its memory.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, SyncOnDrop};

use super::shared::Readers;
use crate::cuda::Gpu;
use crate::{BufferMut, Element, Error, Result, View};

/// cudarc's slices and views, without their element type. cudarc's own traits would not do as the public
/// bound, because anyone can implement them with any address.
pub(crate) trait Tracked: Send + Sync {
    fn owner(&self) -> &Arc<CudaStream>;
    fn for_reading<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>);
    /// `None` for a read-only view.
    fn for_writing<'a>(&'a mut self, _: &'a CudaStream) -> Option<(CUdeviceptr, SyncOnDrop<'a>)> {
        None
    }
    /// Only a `SharedArray` has them.
    fn readers(&self) -> Option<&Readers> {
        None
    }
}

/// Leads to a borrowed device buffer.
#[derive(Clone, Copy, PartialEq)]
pub struct DeviceHandle(pub(crate) Memory);

#[derive(Clone, Copy)]
pub(crate) enum Memory {
    Tracked(NonNull<dyn Tracked>),
    Untracked(CUdeviceptr),
    /// Every use takes its lock.
    Locked(NonNull<Locked<AnyBuffer<'static>>>),
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tracked(a), Self::Tracked(b)) => std::ptr::addr_eq(a.as_ptr(), b.as_ptr()),
            (Self::Untracked(a), Self::Untracked(b)) => a == b,
            (Self::Locked(a), Self::Locked(b)) => std::ptr::addr_eq(a.as_ptr(), b.as_ptr()),
            _ => false,
        }
    }
}

impl DeviceHandle {
    pub(crate) const NOWHERE: Self = Self(Memory::Untracked(0));

    pub(crate) fn locking<'a>(buffer: &Locked<AnyBuffer<'a>>) -> Self {
        type Pointer<'a> = NonNull<Locked<AnyBuffer<'a>>>;
        // SAFETY: only the lifetime changes, and a handle is followed only while its view lives.
        Self(Memory::Locked(unsafe { std::mem::transmute::<Pointer<'a>, Pointer<'static>>(buffer.into()) }))
    }
}

// SAFETY: it stands for a borrow of a `Tracked` or a `GraphBuffer`, which are `Send` and `Sync`.
unsafe impl Send for DeviceHandle {}
// SAFETY: as above.
unsafe impl Sync for DeviceHandle {}

/// # Safety
/// `buffer` must hold `len` `E`s, and stay borrowed for `'a`.
pub(crate) unsafe fn tracked_view<'a, E: Element>(
    buffer: NonNull<dyn Tracked + 'a>,
    len: usize,
) -> View<'a, Gpu> {
    // SAFETY: only the lifetime changes, and the view carries it from here on.
    let erased = unsafe { std::mem::transmute::<NonNull<dyn Tracked + 'a>, NonNull<dyn Tracked>>(buffer) };
    // SAFETY: the caller's promise.
    unsafe { View::bare(DeviceHandle(Memory::Tracked(erased)), E::TYPE, len) }
}

/// The inside of a `GraphBuffer`.
pub(crate) struct Locked<B: ?Sized> {
    /// The buffer's type, length and layout when it was wrapped. It leads to no memory.
    pub outline: View<'static, Gpu>,
    pub buffer: Mutex<B>,
}

/// The buffer inside a `GraphBuffer`, without its type.
pub(crate) type AnyBuffer<'a> = dyn BufferMut<Gpu> + Send + 'a;

/// For a buffer that was swapped for another through `lock`.
pub(crate) fn replaced(array: &'static str) -> Error {
    Error::UnusableBuffer {
        array,
        reason: "the contents of its `GraphBuffer` were replaced by another allocation",
    }
}

impl<'b> Locked<AnyBuffer<'b>> {
    /// Locks the buffer, if it still fits the views that were made of it. Waiting could deadlock.
    pub(crate) fn claim(&self, array: &'static str) -> Result<MutexGuard<'_, AnyBuffer<'b>>> {
        let buffer = match self.buffer.try_lock() {
            Ok(buffer) => buffer,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::UnusableBuffer { array, reason: "its `GraphBuffer` is locked" });
            }
        };
        let outline = |view: View<'_, Gpu>| (view.element, view.whole_len(), view.layout);
        if outline(buffer.as_input()) != outline(self.outline) {
            return Err(replaced(array));
        }
        Ok(buffer)
    }
}
