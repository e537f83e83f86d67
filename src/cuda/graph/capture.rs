//! The driver's side of a graph: capturing launches, and replaying them.

use std::sync::Arc;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
use cudarc::driver::{CudaStream, result};

use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::error::OrError;
use crate::cuda::driver::release::release;

/// An instantiated graph.
pub(super) struct Executable {
    gpu: Gpu,
    raw: sys::CUgraphExec,
}

// SAFETY: the driver lets any thread use a graph, one at a time.
unsafe impl Send for Executable {}

impl Executable {
    /// Captures what `record` queues on the stream that it is given. None of it runs.
    pub fn capture(gpu: &Gpu, record: impl FnOnce(&CudaStream) -> Result<()>) -> Result<Self> {
        gpu.enter()?;
        let stream = PrivateStream::new(gpu)?;
        stream.0.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).or_error()?;
        record(&stream.0)?;
        let mut raw = std::ptr::null_mut();
        // SAFETY: this thread began the capture, and the executable does not need the graph that it came from.
        unsafe {
            let graph = result::stream::end_capture(stream.0.cu_stream()).or_error()?;
            let code = sys::cuGraphInstantiateWithFlags(&mut raw, graph, 0);
            let _ = result::graph::destroy(graph);
            code.result().or_error()?;
        }
        Ok(Self { gpu: gpu.clone(), raw })
    }

    /// # Safety
    /// The context must be current, and all that the captured work uses must be free for it when `stream` gets
    /// to it.
    pub unsafe fn launch(&mut self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { result::graph::launch(self.raw, stream) }.or_error()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        release(self.gpu.stream().context(), || {
            // SAFETY: it is not used again, and the driver lets queued launches finish.
            let _ = unsafe { result::graph::exec_destroy(self.raw) };
        });
    }
}

/// A stream to capture on, since the `Gpu`'s may be the default stream, which cannot be captured. One from
/// cudarc's `new_stream` would turn on event tracking for the caller's whole context.
struct PrivateStream(Arc<CudaStream>);

impl PrivateStream {
    fn new(gpu: &Gpu) -> Result<Self> {
        let raw = result::stream::create(StreamKind::NonBlocking).or_error()?;
        // SAFETY: the stream is of this context, and outlives the wrapper's every use.
        Ok(Self(unsafe { gpu.stream().context().wrap_borrowed_stream(raw) }))
    }
}

impl Drop for PrivateStream {
    fn drop(&mut self) {
        release(self.0.context(), || {
            let left_open =
                self.0.capture_status() != Ok(sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE);
            // SAFETY: the stream is not used again. A capture that an error left open would block this thread's
            // later calls, so it is ended and discarded.
            unsafe {
                if left_open && let Ok(graph) = result::stream::end_capture(self.0.cu_stream()) {
                    let _ = result::graph::destroy(graph);
                }
                let _ = result::stream::destroy(self.0.cu_stream());
            }
        });
    }
}
