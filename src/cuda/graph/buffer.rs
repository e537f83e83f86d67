use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use crate::cuda::Gpu;
use crate::cuda::buffer::DeviceHandle;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Error, Result, View, ViewMut};

/// A buffer that graphs write. Any number of steps and graphs can share a reference to it, to write it or to
/// read it, and [`lock`](Self::lock) reaches it between launches.
///
/// It wraps a buffer, or a mutable reference to one.
pub struct GraphBuffer<B: ?Sized> {
    /// The buffer's type, length and layout when it was wrapped. It leads to no memory.
    outline: View<'static, Gpu>,
    buffer: Mutex<B>,
}

/// The buffer inside a `GraphBuffer`, without its type.
pub(in crate::cuda) type AnyBuffer<'a> = dyn BufferMut<Gpu> + Send + 'a;

/// For a buffer that was swapped for another through `lock`.
pub(super) fn replaced(array: &'static str) -> Error {
    Error::UnusableBuffer {
        array,
        reason: "the contents of its `GraphBuffer` were replaced by another allocation",
    }
}

impl<B: BufferMut<Gpu> + Send> GraphBuffer<B> {
    /// Wraps a buffer. Do this before making the [`GraphBuilder`](super::GraphBuilder) that borrows it.
    pub fn new(buffer: B) -> Self {
        // SAFETY: the outline is never used before it has been given a real handle.
        let outline = unsafe { buffer.as_input().with_handle(DeviceHandle::NOWHERE) };
        Self { outline, buffer: Mutex::new(buffer) }
    }

    /// The buffer, to copy to or from. Work queued on it is ordered with launches, as with any other solve.
    ///
    /// Launching fails while the guard lives, or if the buffer has been replaced by another allocation.
    pub fn lock(&self) -> MutexGuard<'_, B> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives up the buffer.
    pub fn into_inner(self) -> B {
        self.buffer.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn as_shared_output(&self) -> ViewMut<'_, Gpu> {
        // SAFETY: whatever follows this handle takes the lock first, which makes its access exclusive.
        unsafe { ViewMut::exclusive(self.as_input()) }
    }
}

impl<'b> GraphBuffer<AnyBuffer<'b>> {
    /// Locks the buffer, if it still fits the views that were made of it. Waiting could deadlock.
    pub(in crate::cuda) fn claim(&self, array: &'static str) -> Result<MutexGuard<'_, AnyBuffer<'b>>> {
        let buffer = match self.buffer.try_lock() {
            Ok(buffer) => buffer,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::UnusableBuffer { array, reason: "its `GraphBuffer` is locked" });
            }
        };
        let outline = |view: View<'_, Gpu>| (view.element(), view.whole_len(), view.layout());
        if outline(buffer.as_input()) != outline(self.outline) {
            return Err(replaced(array));
        }
        Ok(buffer)
    }
}

impl<B> Sealed for GraphBuffer<B> {}
impl<B: BufferMut<Gpu> + Send> Buffer<Gpu> for GraphBuffer<B> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: the view borrows `self`, and `claim` checks the outline before any use.
        unsafe { self.outline.with_handle(DeviceHandle::locking(self)) }
    }
}

impl<B> fmt::Debug for GraphBuffer<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GraphBuffer").field(&self.outline).finish()
    }
}
