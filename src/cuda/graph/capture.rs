//! The driver's side of a graph: capturing launches, and replaying them.

use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
use cudarc::driver::{CudaStream, result};

use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, PrivateStream, release};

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
        // The `Gpu`'s may be the default stream, which cannot be captured.
        let stream = PrivateStream::new(gpu.stream().context())?;
        stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).or_error()?;
        record(&stream)?;
        let mut raw = std::ptr::null_mut();
        // SAFETY: this thread began the capture, and the executable does not need the graph that it came from.
        unsafe {
            let graph = result::stream::end_capture(stream.cu_stream()).or_error()?;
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
