//! A plain solver under the names of cuSPARSE's batched routines, so that the kernels that pack their arrays and check
//! their answers can run. It has neither their rounding nor their quirks.

use std::ffi::{c_char, c_int};

use num_complex::{Complex, Complex64};

use crate::POISON;
use crate::driver::{Handle, Handles, Status, hold, submit};

const SUCCESS: c_int = 0;
const INVALID_VALUE: c_int = 3;
const EXECUTION_FAILED: c_int = 6;
const THOMAS: c_int = 0;

/// Each has its stream.
pub static HANDLES: Handles<Handle> = Handles::new("a cuSPARSE handle");

fn status(outcome: Status) -> c_int {
    outcome.map_or(EXECUTION_FAILED, |()| SUCCESS)
}

/// Version 12.12, whichever part is asked for.
#[unsafe(no_mangle)]
extern "C" fn cusparseGetProperty(_part: c_int, value: &mut c_int) -> c_int {
    *value = 12;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cusparseGetErrorString(status: c_int) -> *const c_char {
    if status == INVALID_VALUE { c"invalid value" } else { c"execution failed" }.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cusparseCreate(handle: &mut Handle) -> c_int {
    *handle = HANDLES.insert(0);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cusparseDestroy(handle: Handle) -> c_int {
    status(HANDLES.remove(handle).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cusparseSetStream(handle: Handle, stream: Handle) -> c_int {
    status(HANDLES.with(handle, |its_stream| *its_stream = stream))
}

/// Gaussian elimination on rows of lower, diagonal, upper and right-hand side. It leaves the unknowns in the last.
fn eliminate(rows: &mut [[Complex64; 4]], pivots: bool) {
    // A row that has been eliminated holds its diagonal and the two entries after it.
    let [_, diagonal, upper, rhs] = rows[0];
    let mut top = [diagonal, upper, Complex::ZERO, rhs];
    for index in 1..rows.len() {
        let mut next = rows[index];
        if pivots && next[0].l1_norm() > top[0].l1_norm() {
            std::mem::swap(&mut top, &mut next);
        }
        let less = |column: usize| next[column] - next[0].fdiv(top[0]) * top[column];
        (rows[index - 1], top) = (top, [less(1), less(2), Complex::ZERO, less(3)]);
    }
    rows[rows.len() - 1] = top;
    let mut after = [Complex::ZERO; 2];
    for row in rows.iter_mut().rev() {
        row[3] = (row[3] - row[1] * after[0] - row[2] * after[1]).fdiv(row[0]);
        after = [row[3], after[0]];
    }
}

trait Scalar: Copy + 'static {
    fn widen(self) -> Complex64;
    fn narrow(value: Complex64) -> Self;
}

#[derive(Clone, Copy)]
struct Batch {
    /// The addresses of `dl`, `d`, `du` and `x`.
    arrays: [usize; 4],
    n: usize,
    systems: usize,
    row_stride: usize,
    system_stride: usize,
    pivots: bool,
    spoils_matrix: bool,
}

impl Batch {
    fn solve<T: Scalar>(&self) -> Status {
        let at = |system, row| system * self.system_stride + row * self.row_stride;
        let bytes = (at(self.systems - 1, self.n - 1) + 1) * size_of::<T>();
        let _held = self.arrays.iter().map(|&array| hold(array, bytes)).collect::<Result<Vec<_>, _>>()?;
        let arrays = self.arrays.map(|address| address as *mut T);
        // SAFETY: each array is inside an allocation.
        unsafe {
            for system in 0..self.systems {
                let read = |row| arrays.map(|array| array.add(at(system, row)).read().widen());
                let mut rows: Vec<_> = (0..self.n).map(read).collect();
                eliminate(&mut rows, self.pivots);
                for (row, [.., x]) in rows.into_iter().enumerate() {
                    arrays[3].add(at(system, row)).write(T::narrow(x));
                }
            }
            for array in arrays.into_iter().take(if self.spoils_matrix { 3 } else { 0 }) {
                std::slice::from_raw_parts_mut(array.cast(), bytes / 2).fill(POISON);
            }
        }
        Ok(())
    }

    fn queue<T: Scalar>(self, handle: Handle, fewest_rows: usize) -> c_int {
        if self.n < fewest_rows || self.systems == 0 {
            return INVALID_VALUE;
        }
        status(
            HANDLES
                .with(handle, |stream| *stream)
                .and_then(|stream| submit(stream, move || self.solve::<T>())),
        )
    }
}

macro_rules! routines {
    ($letter:literal, $type:ty, $widen:expr, $narrow:expr) => {
        impl Scalar for $type {
            fn widen(self) -> Complex64 {
                ($widen)(self)
            }

            fn narrow(value: Complex64) -> Self {
                ($narrow)(value)
            }
        }

        const _: () = {
            #[unsafe(export_name = concat!("cusparse", $letter, "gtsv2StridedBatch"))]
            extern "C" fn strided(
                handle: Handle,
                n: u32,
                dl: usize,
                d: usize,
                du: usize,
                x: usize,
                systems: u32,
                pitch: u32,
            ) -> c_int {
                let [n, systems, system_stride] = [n, systems, pitch].map(|size| size as usize);
                let (arrays, pivots, spoils_matrix) = ([dl, d, du, x], false, false);
                Batch { arrays, n, systems, row_stride: 1, system_stride, pivots, spoils_matrix }
                    .queue::<$type>(handle, 3)
            }

            #[unsafe(export_name = concat!("cusparse", $letter, "gtsvInterleavedBatch"))]
            extern "C" fn interleaved(
                handle: Handle,
                algorithm: c_int,
                n: u32,
                dl: usize,
                d: usize,
                du: usize,
                x: usize,
                systems: u32,
            ) -> c_int {
                let [n, systems] = [n, systems].map(|size| size as usize);
                let (arrays, pivots, spoils_matrix) = ([dl, d, du, x], algorithm != THOMAS, true);
                Batch { arrays, n, systems, row_stride: systems, system_stride: 1, pivots, spoils_matrix }
                    .queue::<$type>(handle, 1)
            }

            // Both queries have eight integers or pointers before their answer.
            no_scratch!(concat!("cusparse", $letter, "gtsv2StridedBatch_bufferSizeExt"));
            no_scratch!(concat!("cusparse", $letter, "gtsvInterleavedBatch_bufferSizeExt"));
        };
    };
}

macro_rules! no_scratch {
    ($name:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "C" fn query(
                _: usize,
                _: usize,
                _: usize,
                _: usize,
                _: usize,
                _: usize,
                _: usize,
                _: usize,
                bytes: &mut usize,
            ) -> c_int {
                *bytes = 0;
                SUCCESS
            }
        };
    };
}

routines!("S", f32, |x| Complex::from(f64::from(x)), |x: Complex64| x.re as f32);
routines!("D", f64, Complex::from, |x: Complex64| x.re);
routines!("C", Complex<f32>, |x: Self| Complex::new(x.re.into(), x.im.into()), |x: Complex64| Self::new(
    x.re as f32,
    x.im as f32
));
routines!("Z", Complex64, std::convert::identity, std::convert::identity);
