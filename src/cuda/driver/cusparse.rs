//! A device's cuSPARSE handle.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUstream;

use super::Library::Cusparse;
use super::library::call;
use super::release::release;
use crate::{Error, Result};

/// `cusparseHandle_t`.
pub(crate) type RawHandle = *mut c_void;
/// `cusparseStatus_t`, which is zero for success.
pub(crate) type Code = c_uint;

/// Made on first use, because making one is slow. The lock is held only while work is queued.
pub(crate) struct SharedHandle {
    context: Arc<CudaContext>,
    handle: Mutex<Option<Handle>>,
}

struct Handle(RawHandle);

// SAFETY: cuSPARSE lets any thread use a handle, one at a time.
unsafe impl Send for Handle {}

impl SharedHandle {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        Self { context: context.clone(), handle: Mutex::default() }
    }

    /// Calls `function` with the handle to itself, set to `stream`.
    ///
    /// # Safety
    /// The context must be current, and the stream null or one of its own.
    pub unsafe fn call(
        &self,
        stream: CUstream,
        name: &str,
        function: impl FnOnce(RawHandle) -> Result<Code>,
    ) -> Result<()> {
        let mut shared = self.handle.lock().unwrap_or_else(PoisonError::into_inner);
        let &mut Handle(handle) = match &mut *shared {
            Some(handle) => handle,
            empty => {
                let mut raw: RawHandle = std::ptr::null_mut();
                // SAFETY: it writes one handle.
                check("cusparseCreate", unsafe { call!(Cusparse, cusparseCreate(&raw mut raw) -> Code) })?;
                empty.insert(Handle(raw))
            }
        };
        let set_stream = |stream: CUstream| {
            // SAFETY: the caller's promise.
            check("cusparseSetStream", unsafe { call!(Cusparse, cusparseSetStream(handle, stream) -> Code) })
        };
        if stream.is_null() {
            return check(name, function(handle)?);
        }
        set_stream(stream)?;
        let status = function(handle);
        // No other stream is sure to live as long as the handle.
        set_stream(std::ptr::null_mut())?;
        check(name, status?)
    }
}

impl Drop for SharedHandle {
    fn drop(&mut self) {
        let Some(Handle(handle)) = self.handle.get_mut().unwrap_or_else(PoisonError::into_inner).take()
        else {
            return;
        };
        release(&self.context, || {
            type Destroy = unsafe extern "C" fn(RawHandle) -> Code;
            // SAFETY: its `Context` outlives all work, so nothing uses the handle any more.
            let _ = unsafe { Cusparse.function::<Destroy>("cusparseDestroy").map(|destroy| destroy(handle)) };
        });
    }
}

fn check(function: &str, status: Code) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: it returns a static string for any status.
    let text = unsafe { CStr::from_ptr(call!(Cusparse, cusparseGetErrorString(status) -> *const c_char)) }
        .to_string_lossy();
    Err(Error::Cuda { library: "cuSPARSE", code: status, message: format!("{function}: {text}") })
}
