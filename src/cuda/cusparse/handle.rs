//! The cuSPARSE handle, and the raw calls through it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::routine::{Routine, Shape};
use crate::cuda::Gpu;
use crate::cuda::Library::Cusparse;
use crate::cuda::library::call;
use crate::cuda::release::release;
use crate::{ElementType, Error, Result};

/// `cusparseHandle_t`.
type RawHandle = *mut c_void;
/// `cusparseStatus_t`, which is zero for success.
type Code = c_uint;

/// A [`Gpu`]'s one handle, made on first use because making one is slow. The lock is held only while work is
/// queued.
#[derive(Default)]
pub(crate) struct SharedHandle(Mutex<Option<Handle>>);

struct Handle {
    raw: RawHandle,
    stream: Arc<CudaStream>,
}

// SAFETY: cuSPARSE lets any thread use a handle, one at a time.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        release(self.stream.context(), || {
            // Work may still be queued. If the wait fails, leaking the handle is the safe course.
            if self.stream.synchronize().is_ok() {
                type Destroy = unsafe extern "C" fn(RawHandle) -> Code;
                // SAFETY: nothing uses the handle any more.
                let _ = unsafe {
                    Cusparse.function::<Destroy>("cusparseDestroy").map(|destroy| destroy(self.raw))
                };
            }
        });
    }
}

/// Runs `work` with the handle to itself. The context must be current.
fn with_handle(gpu: &Gpu, work: impl FnOnce(RawHandle) -> Result<()>) -> Result<()> {
    let mut shared = gpu.cusparse().0.lock().unwrap_or_else(PoisonError::into_inner);
    let handle = match &mut *shared {
        Some(handle) => handle,
        empty => {
            let mut raw: RawHandle = std::ptr::null_mut();
            // SAFETY: it writes one handle.
            check("cusparseCreate", unsafe { call!(Cusparse, cusparseCreate(&raw mut raw) -> Code) })?;
            empty.insert(Handle { raw, stream: gpu.stream().clone() })
        }
    };
    work(handle.raw)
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

/// Calls the S, D, C or Z function. Their arguments differ only in what the pointers point to.
macro_rules! typed {
    ($element:expr, [$s:ident, $d:ident, $c:ident, $z:ident]($($argument:expr),*)) => {
        match $element {
            ElementType::F32 => call!(Cusparse, $s($($argument),*) -> Code),
            ElementType::F64 => call!(Cusparse, $d($($argument),*) -> Code),
            ElementType::C32 => call!(Cusparse, $c($($argument),*) -> Code),
            ElementType::C64 => call!(Cusparse, $z($($argument),*) -> Code),
            other => unreachable!("{other} is not a `Scalar`"),
        }
    };
}

/// Asks how much scratch a call needs. `anywhere` is a device address that stands in for the arrays.
#[rustfmt::skip]
pub(super) fn scratch_bytes(gpu: &Gpu, element: ElementType, shape: Shape, anywhere: CUdeviceptr) -> Result<usize> {
    gpu.enter()?;
    let ([n, systems, pitch], p, mut bytes) = (shape.ints(), anywhere, 0usize);
    let out = &raw mut bytes;
    // SAFETY: the queries write one size and read no array.
    with_handle(gpu, |handle| check(shape.routine().name(), unsafe {
        match shape.routine() {
            Routine::Strided => typed!(element, [
                cusparseSgtsv2StridedBatch_bufferSizeExt, cusparseDgtsv2StridedBatch_bufferSizeExt,
                cusparseCgtsv2StridedBatch_bufferSizeExt, cusparseZgtsv2StridedBatch_bufferSizeExt
            ](handle, n, p, p, p, p, systems, pitch, out)),
            Routine::Interleaved(algorithm) => typed!(element, [
                cusparseSgtsvInterleavedBatch_bufferSizeExt, cusparseDgtsvInterleavedBatch_bufferSizeExt,
                cusparseCgtsvInterleavedBatch_bufferSizeExt, cusparseZgtsvInterleavedBatch_bufferSizeExt
            ](handle, algorithm as c_int, n, p, p, p, p, systems, out)),
            Routine::Gtsv2 => typed!(element, [
                cusparseSgtsv2_bufferSizeExt, cusparseDgtsv2_bufferSizeExt,
                cusparseCgtsv2_bufferSizeExt, cusparseZgtsv2_bufferSizeExt
            ](handle, n, systems, p, p, p, p, pitch, out)),
            Routine::Gtsv2NoPivot => typed!(element, [
                cusparseSgtsv2_nopivot_bufferSizeExt, cusparseDgtsv2_nopivot_bufferSizeExt,
                cusparseCgtsv2_nopivot_bufferSizeExt, cusparseZgtsv2_nopivot_bufferSizeExt
            ](handle, n, systems, p, p, p, p, pitch, out)),
        }
    }))?;
    Ok(bytes)
}

/// Queues a solve.
///
/// # Safety
/// The context must be current. The arrays must fit `shape` and `element`, `scratch` must be as large as the
/// query said, and all must be free for the routine's use when the stream gets to it.
#[rustfmt::skip]
pub(super) unsafe fn enqueue(
    gpu: &Gpu,
    stream: CUstream,
    element: ElementType,
    shape: Shape,
    [dl, d, du, x]: [CUdeviceptr; 4],
    scratch: CUdeviceptr,
) -> Result<()> {
    let [n, systems, pitch] = shape.ints();
    // SAFETY: the caller's promise.
    with_handle(gpu, |handle| unsafe {
        check("cusparseSetStream", call!(Cusparse, cusparseSetStream(handle, stream) -> Code))?;
        let status = match shape.routine() {
            Routine::Strided => typed!(element, [
                cusparseSgtsv2StridedBatch, cusparseDgtsv2StridedBatch,
                cusparseCgtsv2StridedBatch, cusparseZgtsv2StridedBatch
            ](handle, n, dl, d, du, x, systems, pitch, scratch)),
            Routine::Interleaved(algorithm) => typed!(element, [
                cusparseSgtsvInterleavedBatch, cusparseDgtsvInterleavedBatch,
                cusparseCgtsvInterleavedBatch, cusparseZgtsvInterleavedBatch
            ](handle, algorithm as c_int, n, dl, d, du, x, systems, scratch)),
            Routine::Gtsv2 => typed!(element, [
                cusparseSgtsv2, cusparseDgtsv2, cusparseCgtsv2, cusparseZgtsv2
            ](handle, n, systems, dl, d, du, x, pitch, scratch)),
            Routine::Gtsv2NoPivot => typed!(element, [
                cusparseSgtsv2_nopivot, cusparseDgtsv2_nopivot, cusparseCgtsv2_nopivot, cusparseZgtsv2_nopivot
            ](handle, n, systems, dl, d, du, x, pitch, scratch)),
        };
        // A stream that a graph is captured on does not live as long as the handle.
        if stream != gpu.stream().cu_stream() {
            let own = gpu.stream().cu_stream();
            check("cusparseSetStream", call!(Cusparse, cusparseSetStream(handle, own) -> Code))?;
        }
        check(shape.routine().name(), status)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::cusparse::Algorithm;
    use crate::cuda::scratch::Scratch;

    /// `most_systems` rests on these figures, so the largest batch that it allows is among those tried.
    #[test]
    #[ignore = "needs a GPU"]
    fn scratch_is_what_cusparse_reports() {
        let gpu = Gpu::new(0).unwrap();
        let anywhere = Scratch::new(&gpu, 0).unwrap();
        let interleaved = [Algorithm::Thomas, Algorithm::Lu, Algorithm::Qr].map(Routine::Interleaved);
        for routine in interleaved.into_iter().chain([Routine::Strided]) {
            for n in [8, 300, 1025] {
                for systems in [(1 << 25) / n, routine.most_systems(n, n)] {
                    let shape = Shape::new(routine, n, systems, n).unwrap();
                    let reported = scratch_bytes(&gpu, ElementType::F32, shape, anywhere.address()).unwrap();
                    let expected = routine.scratch_per_system(n) * systems * size_of::<f32>();
                    // cuSPARSE aligns each of its arrays.
                    assert!(reported.abs_diff(expected) <= 4096, "{shape:?}: {reported}, not {expected}");
                }
            }
        }
    }
}
