use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::handle::{DeviceHandle, Locked};
use crate::cuda::Gpu;
use crate::view::sealed::Sealed;
use crate::{Arguments, Buffer, BufferMut, View, ViewMut};

/// A buffer that graphs write. Any number of steps and graphs can share a reference to it, to write it or to
/// read it, and [`lock`](Self::lock) reaches it between launches.
///
/// It wraps a buffer, or a mutable reference to one.
pub struct GraphBuffer<B: ?Sized>(Locked<B>);

impl<B: BufferMut<Gpu> + Send> GraphBuffer<B> {
    /// Wraps a buffer. Do this before making the [`GraphBuilder`](crate::cuda::GraphBuilder) that borrows it.
    pub fn new(buffer: B) -> Self {
        // SAFETY: the outline is never used before it has been given a real handle.
        let outline = unsafe { buffer.as_input().with_handle(DeviceHandle::NOWHERE) };
        Self(Locked { outline, buffer: Mutex::new(buffer) })
    }

    /// The buffer, to copy to or from. Work queued on it is ordered with launches, as with any other solve.
    ///
    /// Launching fails while the guard lives, or if the buffer has been replaced by another allocation.
    pub fn lock(&self) -> MutexGuard<'_, B> {
        self.0.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives up the buffer.
    pub fn into_inner(self) -> B {
        self.0.buffer.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Like [`Arguments::new`], from a shared reference, as a [graph's step](crate::cuda::GraphBuilder::solve_with)
    /// needs.
    pub fn arguments(&self) -> Arguments<'_, Gpu> {
        Arguments::writing(self.as_shared_output())
    }

    pub(crate) fn as_shared_output(&self) -> ViewMut<'_, Gpu> {
        // SAFETY: whatever follows this handle takes the lock first, which makes its access exclusive.
        unsafe { ViewMut::exclusive(self.as_input()) }
    }
}

impl<B> Sealed for GraphBuffer<B> {}
impl<B: BufferMut<Gpu> + Send> Buffer<Gpu> for GraphBuffer<B> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: the view borrows `self`, and `claim` checks the outline before any use.
        unsafe { self.0.outline.with_handle(DeviceHandle::locking(&self.0)) }
    }
}

impl<B> fmt::Debug for GraphBuffer<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GraphBuffer").field(&self.0.outline).finish()
    }
}
