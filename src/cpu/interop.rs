//! The arrays of ndarray and the matrices of nalgebra as buffers, wherever their elements lie.

use super::buffer::HostPointer;
use super::device::Cpu;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Element, HostBuffer, Layout, View, ViewMut};

/// # Safety
/// For `'a`, the elements that `shape` and `strides` reach from `origin` must be initialised, and written by
/// nothing else.
unsafe fn strided_view<'a, E: Element>(
    origin: *const E,
    shape: &[usize],
    strides: &[isize],
) -> View<'a, Cpu> {
    let layout = Layout::from_strides(shape, strides).ok();
    let start = HostPointer(origin.wrapping_sub(layout.map_or(0, |own| own.offset())).cast_mut().cast());
    // SAFETY: from `start`, the layout reaches just the caller's elements.
    unsafe { View::sparse(start, E::TYPE, layout) }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

    use super::*;

    impl<E: Element, D: Dimension> Sealed for ArrayRef<E, D> {}

    impl<E: Element, D: Dimension> HostBuffer for ArrayRef<E, D> {
        type Element = E;
    }

    impl<E: Element, D: Dimension> Buffer<Cpu> for ArrayRef<E, D> {
        fn as_input(&self) -> View<'_, Cpu> {
            // SAFETY: the view borrows the array.
            unsafe { strided_view(self.as_ptr(), self.shape(), self.strides()) }
        }
    }

    impl<E: Element, D: Dimension> BufferMut<Cpu> for ArrayRef<E, D> {
        fn as_output(&mut self) -> ViewMut<'_, Cpu> {
            // SAFETY: the view borrows the array exclusively, and a mutable `ArrayRef` shares no element.
            unsafe { ViewMut::exclusive(strided_view(self.as_mut_ptr(), self.shape(), self.strides())) }
        }
    }

    impl<S: Data<Elem: Element>, D: Dimension> Sealed for ArrayBase<S, D> {}

    impl<S: Data<Elem: Element>, D: Dimension> HostBuffer for ArrayBase<S, D> {
        type Element = S::Elem;
    }

    impl<S: Data<Elem: Element>, D: Dimension> Buffer<Cpu> for ArrayBase<S, D> {
        fn as_input(&self) -> View<'_, Cpu> {
            ArrayRef::as_input(self)
        }
    }

    impl<S: DataMut<Elem: Element>, D: Dimension> BufferMut<Cpu> for ArrayBase<S, D> {
        fn as_output(&mut self) -> ViewMut<'_, Cpu> {
            ArrayRef::as_output(self)
        }
    }
}

#[cfg(feature = "nalgebra")]
mod matrices {
    use nalgebra::{Dim, Matrix, Storage, StorageMut};

    use super::*;

    /// A type that is a vector at compile time has one axis, so that it is one system and not many of one row.
    ///
    /// # Safety
    /// `origin` must be the matrix's first element, and the matrix must stay borrowed for `'a`.
    unsafe fn matrix_view<'a, E: Element, R: Dim, C: Dim, S: Storage<E, R, C>>(
        origin: *const E,
        matrix: &Matrix<E, R, C, S>,
    ) -> View<'a, Cpu> {
        let shape: [usize; 2] = matrix.shape().into();
        let strides = <[usize; 2]>::from(matrix.strides()).map(usize::cast_signed);
        let axes = match (R::try_to_usize(), C::try_to_usize()) {
            (_, Some(1)) => 0..1,
            (Some(1), _) => 1..2,
            _ => 0..2,
        };
        // SAFETY: these are the matrix's own elements, and `Storage` promises that they are initialised.
        unsafe { strided_view(origin, &shape[axes.clone()], &strides[axes]) }
    }

    impl<E: Element, R: Dim, C: Dim, S: Storage<E, R, C>> Sealed for Matrix<E, R, C, S> {}

    impl<E: Element, R: Dim, C: Dim, S: Storage<E, R, C>> HostBuffer for Matrix<E, R, C, S> {
        type Element = E;
    }

    impl<E: Element, R: Dim, C: Dim, S: Storage<E, R, C>> Buffer<Cpu> for Matrix<E, R, C, S> {
        fn as_input(&self) -> View<'_, Cpu> {
            // SAFETY: the view borrows the matrix.
            unsafe { matrix_view(self.as_ptr(), self) }
        }
    }

    impl<E: Element, R: Dim, C: Dim, S: StorageMut<E, R, C>> BufferMut<Cpu> for Matrix<E, R, C, S> {
        fn as_output(&mut self) -> ViewMut<'_, Cpu> {
            // SAFETY: the view borrows the matrix exclusively.
            unsafe { ViewMut::exclusive(matrix_view(self.as_mut_ptr(), self)) }
        }
    }
}
