//! Events on raw streams, which cudarc's safe calls do not take.

use cudarc::driver::sys::{CUevent_wait_flags, CUstream};
use cudarc::driver::{CudaEvent, result};

use crate::Result;
use crate::cuda::driver::OrError;

/// # Safety
/// The stream must be alive, and of the event's context.
pub(super) unsafe fn record(event: &CudaEvent, stream: CUstream) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { result::event::record(event.cu_event(), stream) }.or_error()
}

/// # Safety
/// As for `record`.
pub(super) unsafe fn wait(stream: CUstream, event: &CudaEvent) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { result::stream::wait_event(stream, event.cu_event(), CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT) }
        .or_error()
}
