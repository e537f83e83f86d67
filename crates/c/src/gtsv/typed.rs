// Included once for each type, which gives `letter!`, `Value` and `ELEMENT`. The header's generator repeats it likewise.

use std::ffi::{c_int, c_void};

use super::queue::{self, Batch};
use super::{tribatchHandle_t, tribatchStatus_t};

/// As `cusparseXgtsv2StridedBatch`. `pBuffer` is not used.
///
/// # Safety
/// The arrays must hold what the sizes reach, until the solve has finished.
#[unsafe(export_name = concat!("tribatch", letter!(), "gtsv2StridedBatch"))]
#[allow(unused_variables, reason = "the header shows cuSPARSE's names")]
pub unsafe extern "C" fn tribatchXgtsv2StridedBatch(
    handle: tribatchHandle_t,
    m: c_int,
    dl: *const Value,
    d: *const Value,
    du: *const Value,
    x: *mut Value,
    batchCount: c_int,
    batchStride: c_int,
    pBuffer: *mut c_void,
) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    unsafe { queue::solve(handle, Batch::strided(ELEMENT, m, batchCount, batchStride), [dl, d, du], x) }
}

/// As `cusparseXgtsvInterleavedBatch`, but the matrix is not modified. `pBuffer` is not used.
///
/// # Safety
/// The arrays must hold what the sizes reach, until the solve has finished.
#[unsafe(export_name = concat!("tribatch", letter!(), "gtsvInterleavedBatch"))]
#[allow(unused_variables, reason = "as above")]
pub unsafe extern "C" fn tribatchXgtsvInterleavedBatch(
    handle: tribatchHandle_t,
    algo: c_int,
    m: c_int,
    dl: *const Value,
    d: *const Value,
    du: *const Value,
    x: *mut Value,
    batchCount: c_int,
    pBuffer: *mut c_void,
) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    unsafe { queue::solve(handle, Batch::interleaved(ELEMENT, algo, m, batchCount), [dl, d, du], x) }
}

/// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
///
/// # Safety
/// `bufferSizeInBytes` must be null or writable.
#[unsafe(export_name = concat!("tribatch", letter!(), "gtsv2StridedBatch_bufferSizeExt"))]
#[allow(unused_variables, reason = "as above")]
pub unsafe extern "C" fn tribatchXgtsv2StridedBatch_bufferSizeExt(
    handle: tribatchHandle_t,
    m: c_int,
    dl: *const Value,
    d: *const Value,
    du: *const Value,
    x: *const Value,
    batchCount: c_int,
    batchStride: c_int,
    bufferSizeInBytes: *mut usize,
) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    unsafe { queue::prepare(handle, Batch::strided(ELEMENT, m, batchCount, batchStride), bufferSizeInBytes) }
}

/// Plans for these sizes, so that the solve need not. It gives a token size, and does not look at the arrays.
///
/// # Safety
/// `pBufferSizeInBytes` must be null or writable.
#[unsafe(export_name = concat!("tribatch", letter!(), "gtsvInterleavedBatch_bufferSizeExt"))]
#[allow(unused_variables, reason = "as above")]
pub unsafe extern "C" fn tribatchXgtsvInterleavedBatch_bufferSizeExt(
    handle: tribatchHandle_t,
    algo: c_int,
    m: c_int,
    dl: *const Value,
    d: *const Value,
    du: *const Value,
    x: *const Value,
    batchCount: c_int,
    pBufferSizeInBytes: *mut usize,
) -> tribatchStatus_t {
    // SAFETY: the caller's promise.
    unsafe { queue::prepare(handle, Batch::interleaved(ELEMENT, algo, m, batchCount), pBufferSizeInBytes) }
}
