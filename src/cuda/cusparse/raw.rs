//! The raw calls of cuSPARSE's routines.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::routine::{MOST_ELEMENTS, Routine, Shape};
use crate::cuda::Library::Cusparse;
use crate::cuda::driver::cusparse::Code;
use crate::cuda::driver::library::call;
use crate::cuda::driver::{Context, make_current};
use crate::problem::Operands;
use crate::{ElementType, Error, Operand, Result};

/// Stands in for the arrays in a query, which refuses null pointers but follows none.
const ANYWHERE: CUdeviceptr = 256;

/// Asks how much scratch a call needs.
pub(crate) fn scratch_bytes(context: &Context, element: ElementType, shape: Shape) -> Result<usize> {
    make_current(&context.cuda)?;
    let arrays = Operand::every().map(|operand| (operand, ANYWHERE)).collect();
    let mut bytes = 0usize;
    // SAFETY: the queries write one size and read no array.
    unsafe {
        invoke(context, null_mut(), element, shape, "_bufferSizeExt", &arrays, (&raw mut bytes).cast())?
    };
    // `Shape` rules this out for the releases that are known, but another may pad more.
    if bytes / element.size() > MOST_ELEMENTS + (1 << 20) {
        return Err(Error::invalid(format!("cuSPARSE asks for {bytes} bytes, more than it can index")));
    }
    Ok(bytes)
}

/// Queues a solve. `arrays` are the routine's diagonals, and `x` as the right-hand side.
///
/// # Safety
/// The context must be current. The arrays must fit `shape` and `element`, `scratch` must be as large as the
/// query said, and all must be free for the routine's use when the stream gets to it.
pub(crate) unsafe fn enqueue(
    context: &Context,
    stream: CUstream,
    element: ElementType,
    shape: Shape,
    arrays: &Operands<CUdeviceptr>,
    scratch: CUdeviceptr,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { invoke(context, stream, element, shape, "", arrays, scratch as *mut c_void) }
}

/// A routine and its query, in all four types, differ only in their names and in what their pointers point to.
///
/// # Safety
/// As for `enqueue`, unless it is a query, whose `last` argument must point to a size.
unsafe fn invoke(
    context: &Context,
    stream: CUstream,
    element: ElementType,
    shape: Shape,
    suffix: &str,
    arrays: &Operands<CUdeviceptr>,
    last: *mut c_void,
) -> Result<()> {
    let letter = match element {
        ElementType::F32 => 'S',
        ElementType::F64 => 'D',
        ElementType::C32 => 'C',
        _ => 'Z',
    };
    let (routine, [n, systems, pitch]) = (shape.routine(), shape.ints());
    let [dl, d, du, x] =
        [Operand::Lower, Operand::Diag, Operand::Upper, Operand::Rhs].map(|operand| arrays[operand]);
    let name = format!("cusparse{letter}{}{suffix}", routine.name());
    // SAFETY: the caller's promise, and these are the signatures.
    unsafe {
        context.cusparse.call(stream, routine.name(), |handle| {
            Ok(match routine {
                Routine::Strided => call!(Cusparse, [&name](handle, n, dl, d, du, x, systems, pitch, last) -> Code),
                Routine::Interleaved(algorithm) => {
                    call!(Cusparse, [&name](handle, algorithm as c_int, n, dl, d, du, x, systems, last) -> Code)
                }
                Routine::Pentadiagonal => {
                    // QR is its only algorithm.
                    let (ds, dw, qr): (_, _, c_int) = (arrays[Operand::Lower2], arrays[Operand::Upper2], 0);
                    call!(Cusparse, [&name](handle, qr, n, ds, dl, d, du, dw, x, systems, last) -> Code)
                }
                _ => call!(Cusparse, [&name](handle, n, systems, dl, d, du, x, pitch, last) -> Code),
            })
        })
    }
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
        for routine in interleaved.into_iter().chain([Routine::Strided, Routine::Pentadiagonal]) {
            for n in [8, 300, 1025] {
                for systems in [(1 << 25) / n, routine.most_systems(n, n)] {
                    let shape = Shape::new(routine, n, systems, n).unwrap();
                    let reported = scratch_bytes(gpu.context().unwrap(), ElementType::F32, shape).unwrap();
                    let expected = routine.scratch_per_system(n) * systems * size_of::<f32>();
                    // cuSPARSE aligns each of its arrays.
                    assert!(reported.abs_diff(expected) <= 4096, "{shape:?}: {reported}, not {expected}");
                }
            }
        }
    }
}
