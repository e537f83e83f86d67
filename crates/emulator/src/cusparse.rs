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

/// An equation's entries from its leading column on, and then its right-hand side.
type Row = [Complex64; 6];

/// Gaussian elimination on rows that have `reach` entries before their diagonal. It leaves the unknowns in the last place.
fn eliminate(rows: &mut [Row], reach: usize, pivots: bool) {
    let advanced = |row: Row| [row[1], row[2], row[3], row[4], Complex::ZERO, row[5]];
    for (index, row) in rows.iter_mut().enumerate() {
        (index..reach).for_each(|_| *row = advanced(*row));
    }
    for index in 0..rows.len() {
        let below = index + 1..rows.len().min(index + reach + 1);
        for other in below.clone() {
            if pivots && rows[other][0].l1_norm() > rows[index][0].l1_norm() {
                rows.swap(index, other);
            }
        }
        let top = rows[index];
        for row in &mut rows[below] {
            let factor = row[0].fdiv(top[0]);
            *row = advanced(std::array::from_fn(|column| row[column] - factor * top[column]));
        }
    }
    let mut after = [Complex::ZERO; 4];
    for row in rows.iter_mut().rev() {
        row[5] = after.iter().zip(&row[1..]).fold(row[5], |rest, (x, entry)| rest - x * entry).fdiv(row[0]);
        after = [row[5], after[0], after[1], after[2]];
    }
}

trait Scalar: Copy + 'static {
    fn widen(self) -> Complex64;
    fn narrow(value: Complex64) -> Self;
}

#[derive(Clone, Copy)]
struct Batch<const ARRAYS: usize> {
    /// The addresses of the diagonals, from the lowest, and of `x`.
    arrays: [usize; ARRAYS],
    n: usize,
    systems: usize,
    row_stride: usize,
    system_stride: usize,
    pivots: bool,
    spoils_matrix: bool,
}

impl<const ARRAYS: usize> Batch<ARRAYS> {
    fn solve<T: Scalar>(&self) -> Status {
        let at = |system, row| system * self.system_stride + row * self.row_stride;
        let bytes = (at(self.systems - 1, self.n - 1) + 1) * size_of::<T>();
        let _held = self.arrays.iter().map(|&array| hold(array, bytes)).collect::<Result<Vec<_>, _>>()?;
        let arrays = self.arrays.map(|address| address as *mut T);
        // SAFETY: each array is inside an allocation.
        unsafe {
            for system in 0..self.systems {
                let read = |row| {
                    let (mut entries, read) =
                        ([Complex::ZERO; 6], |array: *mut T| array.add(at(system, row)).read().widen());
                    entries[..ARRAYS].copy_from_slice(&arrays.map(read));
                    entries.swap(ARRAYS - 1, 5);
                    entries
                };
                let mut rows: Vec<_> = (0..self.n).map(read).collect();
                eliminate(&mut rows, ARRAYS / 2 - 1, self.pivots);
                for (row, [.., x]) in rows.into_iter().enumerate() {
                    arrays[ARRAYS - 1].add(at(system, row)).write(T::narrow(x));
                }
            }
            for array in arrays.into_iter().take(if self.spoils_matrix { ARRAYS - 1 } else { 0 }) {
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

            #[unsafe(export_name = concat!("cusparse", $letter, "gpsvInterleavedBatch"))]
            extern "C" fn pentadiagonal(
                handle: Handle,
                _algorithm: c_int,
                n: u32,
                ds: usize,
                dl: usize,
                d: usize,
                du: usize,
                dw: usize,
                x: usize,
                systems: u32,
            ) -> c_int {
                let [n, systems] = [n, systems].map(|size| size as usize);
                let (arrays, pivots, spoils_matrix) = ([ds, dl, d, du, dw, x], true, true);
                Batch { arrays, n, systems, row_stride: systems, system_stride: 1, pivots, spoils_matrix }
                    .queue::<$type>(handle, 1)
            }

            // A query has eight integers or pointers before its answer, and two more for five diagonals.
            no_scratch!(concat!("cusparse", $letter, "gtsv2StridedBatch_bufferSizeExt"));
            no_scratch!(concat!("cusparse", $letter, "gtsvInterleavedBatch_bufferSizeExt"));
            no_scratch!(concat!("cusparse", $letter, "gpsvInterleavedBatch_bufferSizeExt"), usize, usize);
        };
    };
}

macro_rules! no_scratch {
    ($name:expr $(, $more:ty)*) => {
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
                $(_: $more,)*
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
