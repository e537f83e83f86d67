//! Working on a framework's GPU and stream.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use tribatch::Gpu;
use tribatch::cudarc::driver::{result, sys};

use crate::error::{Error, Result};

/// A framework's stream, and the ordinal of its GPU.
#[derive(Clone, Copy)]
pub struct Stream {
    pub ordinal: usize,
    pub handle: usize,
}

/// Lends `work` the device, on a stream of this module's. It is never dropped, so its kernels outlast all queued work and
/// captured graphs. Frameworks take the current context for their current device, so that is put back.
pub fn on_gpu<T>(ordinal: usize, work: impl FnOnce(&Gpu) -> Result<T>) -> Result<T> {
    static GPUS: Mutex<BTreeMap<usize, &Gpu>> = Mutex::new(BTreeMap::new());
    let mut gpus = GPUS.lock().unwrap_or_else(PoisonError::into_inner);
    if gpus.is_empty() {
        // It loads and starts the driver, without which cudarc would panic.
        Gpu::count()?;
    }
    let before = result::ctx::get_current()?;
    let gpu = match gpus.get(&ordinal) {
        Some(&gpu) => Ok(gpu),
        None => Gpu::new(ordinal)
            .and_then(|gpu| gpu.on_new_stream())
            .map(|gpu| *gpus.entry(ordinal).or_insert(Box::leak(Box::new(gpu)))),
    };
    drop(gpus);
    let outcome = gpu.map_err(Error::from).and_then(|gpu| {
        gpu.stream().context().bind_to_thread()?;
        work(gpu)
    });
    if let Some(before) = before {
        // SAFETY: it was current a moment ago.
        unsafe { result::ctx::set_current(before)? };
    }
    outcome
}

/// The driver must have been started. This makes no context, which would take memory on the device.
pub fn name(ordinal: usize) -> Result<String> {
    Ok(result::device::get_name(result::device::get(ordinal as i32)?)?)
}

impl Stream {
    /// Leaves the stream's context current.
    ///
    /// # Safety
    /// The handle must be that of a stream.
    pub unsafe fn of_handle(handle: usize) -> Result<Self> {
        Gpu::count()?;
        let (mut context, mut device) = (std::ptr::null_mut(), 0);
        // SAFETY: the caller's promise, and each query writes one value.
        unsafe {
            sys::cuStreamGetCtx(handle as sys::CUstream, &mut context).result()?;
            result::ctx::set_current(context)?;
            sys::cuCtxGetDevice(&mut device).result()?;
        }
        Ok(Self { ordinal: device as usize, handle })
    }

    pub fn raw(self) -> sys::CUstream {
        self.handle as sys::CUstream
    }

    /// For plans that take no foreign stream: what `work` queues runs after this stream's earlier work, and before its later.
    ///
    /// # Safety
    /// The handle must be a stream of the GPU's primary context.
    pub unsafe fn lend<T>(self, work: impl FnOnce(&Gpu) -> Result<T>) -> Result<T> {
        on_gpu(self.ordinal, |gpu| {
            let own = gpu.stream().cu_stream();
            let follow = |later, earlier| -> Result<()> {
                let event = gpu.stream().context().new_event(None)?;
                // SAFETY: both streams are of the event's context.
                unsafe {
                    result::event::record(event.cu_event(), earlier)?;
                    Ok(result::stream::wait_event(
                        later,
                        event.cu_event(),
                        sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
                    )?)
                }
            };
            // SAFETY: the caller's promise.
            if unsafe { result::stream::is_capturing(self.raw())? }
                != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
            {
                return Err(Error::Runtime(
                    "a CUDA graph can capture solves and steps, but not `convert`, stored factors or a solve across ranks",
                ));
            }
            follow(own, self.raw())?;
            let outcome = work(gpu);
            follow(self.raw(), own)?;
            outcome
        })
    }
}
