//! Giving the driver's resources back, from any thread.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use cudarc::driver::{CudaContext, CudaSlice, result};

use super::error::OrError;
use crate::Result;

/// Unlike cudarc's `bind_to_thread`, this leaves an error that is waiting in the context for its owner to find.
pub(crate) fn make_current(context: &CudaContext) -> Result<()> {
    // SAFETY: the context is alive.
    unsafe { result::ctx::set_current(context.cu_ctx()) }.or_error()
}

/// Runs `free` with the context current, as every `Drop` that calls the driver must: its thread may have no
/// context, or another GPU's. If the context is lost, leaking is the safe course.
///
/// cudarc's calls do nothing but report an error that is waiting in the context. Such an error is held back
/// meanwhile, and left for the next call that can return it.
pub(crate) fn release(context: &CudaContext, free: impl FnOnce()) {
    let waiting = context.check_err();
    if make_current(context).is_ok() {
        free();
    }
    context.record_err(waiting);
}

/// A slice that any thread may drop. cudarc's own is freed in whichever context is current.
pub(crate) struct OwnedSlice<T>(ManuallyDrop<CudaSlice<T>>);

impl<T> OwnedSlice<T> {
    pub fn new(slice: CudaSlice<T>) -> Self {
        Self(ManuallyDrop::new(slice))
    }

    pub fn into_inner(self) -> CudaSlice<T> {
        // SAFETY: the wrapper is neither used nor dropped afterwards.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

impl<T> Drop for OwnedSlice<T> {
    fn drop(&mut self) {
        let context = self.context().clone();
        // SAFETY: the slice is not used again.
        release(&context, || unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}

impl<T> Deref for OwnedSlice<T> {
    type Target = CudaSlice<T>;

    fn deref(&self) -> &CudaSlice<T> {
        &self.0
    }
}

impl<T> DerefMut for OwnedSlice<T> {
    fn deref_mut(&mut self) -> &mut CudaSlice<T> {
        &mut self.0
    }
}
