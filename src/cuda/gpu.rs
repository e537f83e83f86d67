use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use cudarc::driver::sys::{CUstream, CUstreamCaptureStatus};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::{Library, Limits};
use crate::cuda::driver::{Context, OrError, release};
use crate::{Error, Result};

/// An NVIDIA GPU, and the stream that work is queued on. Clones share the stream. Loaded kernels belong to the
/// device, so a `Gpu` on another stream finds them ready. If it has planned anything, dropping its last clone and
/// plan waits for the stream.
///
/// ```no_run
/// use tribatch::{Device, Gpu, Layout, Problem, Tridiagonal};
///
/// let (n, batch) = (256, 4096);
/// let gpu = Gpu::new(0)?;
/// let off = gpu.upload(&vec![-1.0f32; n * batch])?;
/// let diag = gpu.upload(&vec![4.0f32; n * batch])?;
/// let mut x = gpu.upload(&vec![1.0f32; n * batch])?;
///
/// let mut plan = gpu.plan(&Problem::<f32>::new(Layout::interleaved(n, batch)).in_place())?;
/// plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x)?; // queued
/// plan.status()?.all_solved()?; // waits
/// # Ok::<(), tribatch::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu(Arc<Queue>);

struct Queue {
    stream: Arc<CudaStream>,
    context: Arc<Context>,
    has_planned: AtomicBool,
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !*self.has_planned.get_mut() {
            return;
        }
        // The kernels go with the last user of the context, and must outlast the work that is queued here.
        let mut is_idle = false;
        release(self.stream.context(), || {
            is_idle = check_not_capturing(&self.stream).is_ok() && self.stream.synchronize().is_ok();
        });
        if !is_idle {
            std::mem::forget(self.context.clone());
        }
    }
}

impl Gpu {
    /// The GPU with this ordinal, on its default stream.
    ///
    /// Each call makes its own cudarc context, and the buffers of one are refused by another, even on the same
    /// device. To share buffers, clone the `Gpu`, or call [`on_new_stream`](Self::on_new_stream).
    pub fn new(ordinal: usize) -> Result<Self> {
        let count = Self::count()?;
        if ordinal >= count {
            return Err(Error::NoDevice { ordinal, reason: format!("the driver counts {count}") });
        }
        Self::on_stream(CudaContext::new(ordinal).or_error()?.default_stream())
    }

    /// Works on the caller's own cudarc stream, and takes buffers of that stream's context.
    ///
    /// A buffer of another stream of that context is ordered through its own stream: work queued here on the
    /// buffer waits for that stream, and that stream waits for the work. So streams that share a buffer take turns,
    /// even to read it. To run them side by side, make it a [`SharedArray`](super::SharedArray).
    ///
    /// The per-thread stream is refused, as it is another stream on each thread that a plan may move to.
    ///
    /// Calls refuse a stream that is being captured, but check only as they begin. No other thread may begin a
    /// capture on this stream, or on that of a buffer, during a call: the call's work could be captured, and
    /// replayed after its buffers are gone.
    pub fn on_stream(stream: Arc<CudaStream>) -> Result<Self> {
        if is_per_thread(&stream) {
            return Err(Error::invalid(
                "the per-thread stream differs from thread to thread; use `new_stream` or `default_stream`",
            ));
        }
        Ok(Self(Arc::new(Queue {
            context: Context::of(stream.context())?,
            stream,
            has_planned: false.into(),
        })))
    }

    /// The same GPU on a stream of its own, whose work can overlap this one's. Each takes the other's buffers, as
    /// [`on_stream`](Self::on_stream) describes. Making a context's first stream waits for the whole device.
    pub fn on_new_stream(&self) -> Result<Self> {
        self.enter()?;
        Self::on_stream(self.stream().context().new_stream().or_error()?)
    }

    /// Takes compiled kernels from a folder that [`save_kernels`](Self::save_kernels) wrote, so that planning needs
    /// neither NVRTC nor a cache. This holds for every stream of the device, and replaces any earlier folder.
    ///
    /// The folder is only read. A kernel that it lacks is compiled as usual, with a warning through `log`. Its files
    /// are code that the program will run, so keep it where only those can write who may change the program.
    pub fn use_kernels_in(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.0.context.use_kernels_in(folder.as_ref())
    }

    /// Writes every kernel that has been planned on this device to a folder, and counts them. Make all of a program's
    /// plans, [factor](crate::Plan::factor) any matrix with those that it factors with, save, and ship the folder with it. Other files stay, so one folder can serve several models of GPU.
    ///
    /// ```no_run
    /// use tribatch::{Device, Gpu, Layout, Problem};
    ///
    /// let (gpu, problem) = (Gpu::new(0)?, Problem::<f32>::new(Layout::strided(256, 4096)));
    /// if std::env::args().any(|argument| argument == "--build") {
    ///     gpu.plan(&problem)?;
    ///     gpu.save_kernels("kernels")?;
    /// }
    /// gpu.use_kernels_in("kernels")?;
    /// let plan = gpu.plan(&problem)?; // compiles nothing
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn save_kernels(&self, folder: impl AsRef<Path>) -> Result<usize> {
        self.0.context.save_kernels(folder.as_ref())
    }

    /// How many GPUs the driver sees.
    pub fn count() -> Result<usize> {
        Library::Driver.find()?;
        match CudaContext::device_count() {
            Err(error) if error.0 == cudarc::driver::sys::CUresult::CUDA_ERROR_NO_DEVICE => Ok(0),
            count => Ok(count.or_error()? as usize),
        }
    }

    /// The stream that this queues work on.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.0.stream
    }

    /// The device's name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.0.context.name
    }

    pub(crate) fn downgrade(&self) -> WeakGpu {
        WeakGpu(Arc::downgrade(&self.0))
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.context.limits
    }

    /// The only way to the device's kernels, so a `Gpu` that never asks for it has none to wait for. Loading
    /// one could fail the caller's capture, so this is refused during one.
    pub(crate) fn context(&self) -> Result<&Arc<Context>> {
        self.enter()?;
        self.0.has_planned.store(true, Ordering::Relaxed);
        Ok(&self.0.context)
    }

    /// Makes the context current and gives the stream, unless it is being captured. Every safe call that
    /// queues work starts here, because a captured launch could be replayed after its buffers are gone.
    pub(crate) fn enter(&self) -> Result<CUstream> {
        self.stream().context().bind_to_thread().or_error()?;
        check_not_capturing(self.stream())?;
        Ok(self.stream().cu_stream())
    }

    /// Waits for the stream, after [`enter`](Self::enter). cudarc's own wait returns at once if any thread has
    /// left an error in the context, which would leave queued work using memory whose borrow has ended.
    pub(crate) fn wait(&self) -> Result<(), DriverError> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.stream().cu_stream()) }
    }
}

/// Knows a `Gpu` and its clones again, without keeping them.
pub(crate) struct WeakGpu(Weak<Queue>);

impl WeakGpu {
    pub fn is(&self, gpu: &Gpu) -> bool {
        self.0.as_ptr() == Arc::as_ptr(&gpu.0)
    }

    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// Whether this is the driver's `CU_STREAM_PER_THREAD`.
pub(super) fn is_per_thread(stream: &CudaStream) -> bool {
    stream.cu_stream().addr() == 2
}

pub(super) fn check_not_capturing(stream: &CudaStream) -> Result<()> {
    match stream.capture_status().or_error()? {
        CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(()),
        _ => Err(Error::StreamIsCapturing),
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cuda:{} ({})", self.stream().context().ordinal(), self.name())
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({self})")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn an_error_left_by_another_thread_does_not_cut_a_wait_short() {
        static HAS_FINISHED: AtomicBool = AtomicBool::new(false);
        extern "C" fn finish_late(_: *mut std::ffi::c_void) {
            std::thread::sleep(std::time::Duration::from_millis(100));
            HAS_FINISHED.store(true, Ordering::SeqCst);
        }
        let gpu = Gpu::new(0).unwrap();
        // SAFETY: the function ignores its argument and makes no CUDA call.
        unsafe {
            result::stream::launch_host_function(gpu.enter().unwrap(), finish_late, std::ptr::null_mut())
        }
        .unwrap();
        gpu.stream().context().record_err(Err::<(), _>(DriverError(CUDA_ERROR_INVALID_VALUE)));
        assert_eq!((gpu.wait(), HAS_FINISHED.load(Ordering::SeqCst)), (Ok(()), true));
    }
}
