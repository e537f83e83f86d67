//! Streams of this crate's own.

use std::ops::Deref;
use std::sync::Arc;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NOT_CAPTURING;
use cudarc::driver::{CudaContext, CudaStream, result};

use super::{OrError, release};
use crate::Result;

/// One from cudarc's `new_stream` would turn on event tracking for the caller's whole context, which slows every launch.
pub(crate) struct PrivateStream(Arc<CudaStream>);

impl PrivateStream {
    /// The context must be current.
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let raw = result::stream::create(StreamKind::NonBlocking).or_error()?;
        // SAFETY: the stream is of this context, and outlives the wrapper's every use.
        Ok(Self(unsafe { context.wrap_borrowed_stream(raw) }))
    }
}

impl Deref for PrivateStream {
    type Target = CudaStream;

    fn deref(&self) -> &CudaStream {
        &self.0
    }
}

impl Drop for PrivateStream {
    fn drop(&mut self) {
        release(self.context(), || {
            // SAFETY: the stream is not used again. A capture that an error left open would block this thread's
            // later calls, so it is ended and discarded.
            unsafe {
                if self.capture_status() != Ok(NOT_CAPTURING)
                    && let Ok(graph) = result::stream::end_capture(self.cu_stream())
                {
                    let _ = result::graph::destroy(graph);
                }
                let _ = result::stream::destroy(self.cu_stream());
            }
        });
    }
}
