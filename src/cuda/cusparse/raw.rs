//! The raw calls of cuSPARSE's routines.

use std::ffi::c_int;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::routine::{MOST_ELEMENTS, Routine, Shape};
use crate::cuda::Library::Cusparse;
use crate::cuda::driver::context::Context;
use crate::cuda::driver::cusparse::Code;
use crate::cuda::driver::library::call;
use crate::cuda::driver::release::make_current;
use crate::{ElementType, Error, Result};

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

/// Stands in for the arrays in a query, which refuses null pointers but follows none.
const ANYWHERE: CUdeviceptr = 256;

/// Asks how much scratch a call needs.
#[rustfmt::skip]
pub(crate) fn scratch_bytes(context: &Context, element: ElementType, shape: Shape) -> Result<usize> {
    make_current(&context.cuda)?;
    let ([n, systems, pitch], p, mut bytes) = (shape.ints(), ANYWHERE, 0usize);
    let out = &raw mut bytes;
    // SAFETY: the queries write one size and read no array.
    unsafe { context.cusparse.call(null_mut(), shape.routine().name(), |handle| {
        Ok(match shape.routine() {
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
        })
    })? };
    // `Shape` rules this out for the releases that are known, but another may pad more.
    if bytes / element.size() > MOST_ELEMENTS + (1 << 20) {
        return Err(Error::invalid(format!("cuSPARSE asks for {bytes} bytes, more than it can index")));
    }
    Ok(bytes)
}

/// Queues a solve.
///
/// # Safety
/// The context must be current. The arrays must fit `shape` and `element`, `scratch` must be as large as the
/// query said, and all must be free for the routine's use when the stream gets to it.
#[rustfmt::skip]
pub(crate) unsafe fn enqueue(
    context: &Context,
    stream: CUstream,
    element: ElementType,
    shape: Shape,
    [dl, d, du, x]: [CUdeviceptr; 4],
    scratch: CUdeviceptr,
) -> Result<()> {
    let [n, systems, pitch] = shape.ints();
    // SAFETY: the caller's promise.
    unsafe { context.cusparse.call(stream, shape.routine().name(), |handle| {
        Ok(match shape.routine() {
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
        })
    }) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Gpu;
    use crate::cuda::cusparse::Algorithm;

    /// `most_systems` rests on these figures, so the largest batch that it allows is among those tried.
    #[test]
    #[ignore = "needs a GPU"]
    fn scratch_is_what_cusparse_reports() {
        let gpu = Gpu::new(0).unwrap();
        let interleaved = [Algorithm::Thomas, Algorithm::Lu, Algorithm::Qr].map(Routine::Interleaved);
        for routine in interleaved.into_iter().chain([Routine::Strided]) {
            for n in [8, 300, 1025] {
                for systems in [(1 << 25) / n, routine.most_systems(n, n)] {
                    let shape = Shape::new(routine, n, systems, n).unwrap();
                    let reported = scratch_bytes(gpu.context(), ElementType::F32, shape).unwrap();
                    let expected = routine.scratch_per_system(n) * systems * size_of::<f32>();
                    // cuSPARSE aligns each of its arrays.
                    assert!(reported.abs_diff(expected) <= 4096, "{shape:?}: {reported}, not {expected}");
                }
            }
        }
    }
}
