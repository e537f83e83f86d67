//! Bare cuSPARSE: memory-safe calls with cuSPARSE's own semantics, and no added copy.
//!
//! Use these for exactly what cuSPARSE does, or to compare against it. **They do not keep this crate's
//! contract**, which the same routines do as a [`Strategy`](crate::Strategy):
//!
//! - `dl[0]` and `du[n-1]` of every system must be zero, and so must the two such entries of `ds` and of `dw`.
//! - Nothing is checked or reported. A singular system, or a zero pivot in a routine that does not pivot,
//!   gives a wrong answer and `Ok`.
//! - Sizes that cuSPARSE refuses, or that could overflow its 32-bit offsets, are errors.
//!
//! Making a call allocates its scratch. Solving only queues work on the [`Gpu`]'s stream. All calls on a `Gpu`
//! and its clones share one cuSPARSE handle.
//!
//! ```no_run
//! use tribatch::cuda::cusparse::StridedBatch;
//! use tribatch::{Device, Gpu};
//!
//! let gpu = Gpu::new(0)?;
//! let dl = gpu.upload(&[0.0f32, 1.0, 2.0])?;
//! let d = gpu.upload(&[4.0f32, 5.0, 6.0])?;
//! let du = gpu.upload(&[3.0f32, 1.0, 0.0])?;
//! let mut x = gpu.upload(&[10.0f32, 14.0, 22.0])?;
//!
//! StridedBatch::<f32>::new(&gpu, 3, 1, 3)?.solve(&dl, &d, &du, &mut x)?;
//! println!("{:?}", gpu.download(&x)?); // 1, 2 and 3
//! # Ok::<(), tribatch::Error>(())
//! ```

mod call;
pub(crate) mod raw;
mod routine;

use std::marker::PhantomData;

use call::{BareRoutine, Diagonal};
pub use routine::Algorithm;
pub(crate) use routine::{Routine, Shape};

use super::Gpu;
use crate::{Buffer, BufferMut, Result, Scalar};

macro_rules! solve_keeping_the_matrix {
    () => {
        /// Queues the solve. `x` holds the right-hand sides, and then the answers.
        pub fn solve(
            &mut self,
            dl: &(impl Buffer<Gpu> + ?Sized),
            d: &(impl Buffer<Gpu> + ?Sized),
            du: &(impl Buffer<Gpu> + ?Sized),
            x: &mut (impl BufferMut<Gpu> + ?Sized),
        ) -> Result<()> {
            self.0.solve([dl.as_input(), d.as_input(), du.as_input()].map(Diagonal::Kept), x.as_output())
        }

        /// The device memory that this holds.
        pub fn scratch_bytes(&self) -> usize {
            self.0.scratch_bytes()
        }
    };
}

/// `gtsv2StridedBatch`: systems one after another, solved without pivoting.
#[derive(Debug)]
pub struct StridedBatch<T>(BareRoutine, PhantomData<T>);

impl<T: Scalar> StridedBatch<T> {
    /// For `batch` systems of `n >= 3` rows, with all four arrays in
    /// [`Layout::padded(n, batch, batch_stride)`](crate::Layout::padded).
    pub fn new(gpu: &Gpu, n: usize, batch: usize, batch_stride: usize) -> Result<Self> {
        let shape = Shape::new(Routine::Strided, n, batch, batch_stride)?;
        Ok(Self(BareRoutine::new(gpu, T::TYPE, shape)?, PhantomData))
    }

    solve_keeping_the_matrix!();
}

/// `gtsvInterleavedBatch`: systems side by side. It destroys the matrix.
#[derive(Debug)]
pub struct InterleavedBatch<T>(BareRoutine, PhantomData<T>);

impl<T: Scalar> InterleavedBatch<T> {
    /// For `batch` systems of `n` rows, with all four arrays in
    /// [`Layout::interleaved(n, batch)`](crate::Layout::interleaved). LU and QR refuse n = 3, where cuSPARSE
    /// writes past the end of `x`.
    pub fn new(gpu: &Gpu, algorithm: Algorithm, n: usize, batch: usize) -> Result<Self> {
        let shape = Shape::new(Routine::Interleaved(algorithm), n, batch, n)?;
        Ok(Self(BareRoutine::new(gpu, T::TYPE, shape)?, PhantomData))
    }

    /// Queues the solve. `x` holds the right-hand sides, and then the answers. Any of the diagonals may hold
    /// garbage afterwards.
    pub fn solve(
        &mut self,
        dl: &mut (impl BufferMut<Gpu> + ?Sized),
        d: &mut (impl BufferMut<Gpu> + ?Sized),
        du: &mut (impl BufferMut<Gpu> + ?Sized),
        x: &mut (impl BufferMut<Gpu> + ?Sized),
    ) -> Result<()> {
        let diagonals = [dl.as_output(), d.as_output(), du.as_output()];
        self.0.solve(diagonals.map(Diagonal::Overwritten), x.as_output())
    }

    /// The device memory that this holds.
    pub fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }
}

/// `gpsvInterleavedBatch`: pentadiagonal systems side by side, solved by QR. It destroys the matrix.
#[derive(Debug)]
pub struct PentadiagonalBatch<T>(BareRoutine, PhantomData<T>);

impl<T: Scalar> PentadiagonalBatch<T> {
    /// For `batch` systems of `n >= 5` rows, with all six arrays in
    /// [`Layout::interleaved(n, batch)`](crate::Layout::interleaved).
    pub fn new(gpu: &Gpu, n: usize, batch: usize) -> Result<Self> {
        let shape = Shape::new(Routine::Pentadiagonal, n, batch, n)?;
        Ok(Self(BareRoutine::new(gpu, T::TYPE, shape)?, PhantomData))
    }

    /// Queues the solve. The diagonals are aligned by row, from the lowest. `x` holds the right-hand sides, and then the
    /// answers. Any of the diagonals may hold garbage afterwards.
    pub fn solve(
        &mut self,
        ds: &mut (impl BufferMut<Gpu> + ?Sized),
        dl: &mut (impl BufferMut<Gpu> + ?Sized),
        d: &mut (impl BufferMut<Gpu> + ?Sized),
        du: &mut (impl BufferMut<Gpu> + ?Sized),
        dw: &mut (impl BufferMut<Gpu> + ?Sized),
        x: &mut (impl BufferMut<Gpu> + ?Sized),
    ) -> Result<()> {
        let diagonals = [ds.as_output(), dl.as_output(), d.as_output(), du.as_output(), dw.as_output()];
        self.0.solve(diagonals.map(Diagonal::Overwritten), x.as_output())
    }

    /// The device memory that this holds.
    pub fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }
}

/// `gtsv2` or `gtsv2_nopivot`: one matrix, and one right-hand side or many.
#[derive(Debug)]
pub struct Gtsv2<T>(BareRoutine, PhantomData<T>);

impl<T: Scalar> Gtsv2<T> {
    /// `gtsv2`, which pivots. Each diagonal has `n >= 3` entries, and the right-hand sides are in
    /// [`Layout::padded(n, columns, ldb)`](crate::Layout::padded).
    pub fn new(gpu: &Gpu, n: usize, columns: usize, ldb: usize) -> Result<Self> {
        Self::of(gpu, Shape::new(Routine::Gtsv2, n, columns, ldb)?)
    }

    /// `gtsv2_nopivot`, with the same arguments.
    pub fn without_pivoting(gpu: &Gpu, n: usize, columns: usize, ldb: usize) -> Result<Self> {
        Self::of(gpu, Shape::new(Routine::Gtsv2NoPivot, n, columns, ldb)?)
    }

    fn of(gpu: &Gpu, shape: Shape) -> Result<Self> {
        Ok(Self(BareRoutine::new(gpu, T::TYPE, shape)?, PhantomData))
    }

    solve_keeping_the_matrix!();
}
