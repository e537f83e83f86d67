//! The calls that differ from cuSPARSE's only in name.

mod queue;

use std::ffi::{c_char, c_int, c_void};

use self::queue::Queue;
use crate::boundary::{call, tribatch_last_error};
use crate::constants::TRIBATCH_SUCCESS;
use crate::cuda::KeptContext;
use crate::handles::{self, Handle};
use crate::solver::report_failures;

macro_rules! typed_calls {
    ($($module:ident $letter:literal $value:ident $element:ident,)*) => {$(
        mod $module {
            macro_rules! letter { () => { $letter }; }
            type Value = $value;
            const ELEMENT: tribatch::ElementType = tribatch::ElementType::$element;
            include!("typed.rs");
        }
    )*};
}

// Complex arrays are `void *`, which takes cuComplex, C's complex and std::complex alike.
typed_calls! {
    s "S" f32 F32,
    d "D" f64 F64,
    c "C" c_void C32,
    z "Z" c_void C64,
}

/// What a `tribatchHandle_t` stands for: a device, a stream and the plans of recent calls.
pub struct tribatchContext;

impl Handle for tribatchContext {
    type Object = Queue;
    const NAME: &str = "handle";
}

/// As `cusparseHandle_t`.
pub type tribatchHandle_t = *mut tribatchContext;

/// As `cusparseStatus_t`. It holds the codes that all other calls return.
pub type tribatchStatus_t = c_int;

/// As `CUSPARSE_STATUS_SUCCESS`.
pub const TRIBATCH_STATUS_SUCCESS: c_int = TRIBATCH_SUCCESS;

/// As `cusparseCreate`. The handle belongs to the current device, and starts on its default stream.
///
/// # Safety
/// `handle` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatchCreate(handle: *mut tribatchHandle_t) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    unsafe { handles::create(handle, || KeptContext::start().and_then(|_context| Queue::new())) }
}

/// As `cusparseSetStream`.
///
/// # Safety
/// `stream` must be null or a stream. It may be destroyed once no more solves will be queued on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatchSetStream(
    handle: tribatchHandle_t,
    stream: *mut c_void,
) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    call(|| handles::with(handle, |queue| unsafe { queue.set_stream(stream) }))
}

/// Waits for the handle's solves, and counts the systems that they have left unsolved since this was last called. It returns
/// `TRIBATCH_UNSOLVED` unless there are none. cuSPARSE has no such call.
///
/// # Safety
/// `count` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatchGetFailures(handle: tribatchHandle_t, count: *mut i64) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    call(|| unsafe { report_failures(handles::with(handle, Queue::take_failures)?, count) })
}

/// As `cusparseDestroy`, but it waits for the handle's solves. If `tribatchGetFailures` would return `TRIBATCH_UNSOLVED`,
/// this frees the handle and returns that.
#[unsafe(no_mangle)]
pub extern "C" fn tribatchDestroy(handle: tribatchHandle_t) -> tribatchStatus_t {
    call(|| {
        let count = handles::remove(handle)?.map_or(Ok(0), |mut queue| queue.take_failures())?;
        // SAFETY: the place is null.
        unsafe { report_failures(count, std::ptr::null_mut()) }
    })
}

/// As `cusparseGetErrorString`. For any status but success it is `tribatch_last_error()`.
#[unsafe(no_mangle)]
pub extern "C" fn tribatchGetErrorString(status: tribatchStatus_t) -> *const c_char {
    if status == TRIBATCH_STATUS_SUCCESS { c"success".as_ptr() } else { tribatch_last_error() }
}
