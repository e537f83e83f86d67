//! Host memory as buffers.

use std::sync::Arc;

use super::device::Cpu;
use crate::problem::Bound;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Element, Layout, Result, View, ViewMut};

/// The start of a borrowed host buffer.
#[derive(Clone, Copy)]
pub struct HostPointer(pub(crate) *mut u8);

// SAFETY: it stands for a borrow of `Element`s, which are `Send` and `Sync`.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl Bound<HostPointer> {
    /// The address of element `[0, 0, ...]`.
    pub(crate) fn origin_pointer(&self) -> HostPointer {
        HostPointer(self.handle.0.wrapping_add(self.origin))
    }
}

/// A [`Buffer`] on the CPU whose element type is known at compile time: any but a [`View`].
pub trait HostBuffer: Buffer<Cpu> {
    /// The type of its elements.
    type Element: Element;
}

impl<B: HostBuffer + ?Sized> HostBuffer for &B {
    type Element = B::Element;
}

impl<B: HostBuffer + ?Sized> HostBuffer for &mut B {
    type Element = B::Element;
}

impl<B: HostBuffer + ?Sized> HostBuffer for Arc<B> {
    type Element = B::Element;
}

impl Layout {
    /// The layout that a host array has of its own: the shape and strides of an ndarray array or a nalgebra
    /// matrix, or one axis for a slice or a nalgebra vector.
    ///
    /// A nalgebra matrix has the shape `[rows, columns]`, so its columns are the systems
    /// [`along(0)`](crate::Problem::along).
    ///
    /// ```
    /// use tribatch::Layout;
    ///
    /// assert_eq!(Layout::of(&[0.0f32; 5])?.shape(), [5]);
    /// # #[cfg(feature = "ndarray")] {
    /// let grid = ndarray::Array2::<f32>::zeros((6, 10));
    /// assert_eq!(Layout::of(&grid.slice(ndarray::s![..;-2, 1..]))?.strides(), [-20, 1]);
    /// # }
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn of(array: &(impl HostBuffer + ?Sized)) -> Result<Self> {
        let view = array.as_input();
        view.layout.map_or_else(|| Self::c_order(&[view.whole_len()?]), Ok)
    }
}

macro_rules! contiguous_buffers {
    ($([$($parameters:tt)*] $buffer:ty;)*) => {$(
        impl<E: Element, $($parameters)*> Sealed for $buffer {}

        impl<E: Element, $($parameters)*> Buffer<Cpu> for $buffer {
            fn as_input(&self) -> View<'_, Cpu> {
                // SAFETY: the view borrows these elements.
                unsafe { View::bare(HostPointer(self.as_ptr().cast_mut().cast()), E::TYPE, self.len()) }
            }
        }

        impl<E: Element, $($parameters)*> HostBuffer for $buffer {
            type Element = E;
        }

        impl<E: Element, $($parameters)*> BufferMut<Cpu> for $buffer {
            fn as_output(&mut self) -> ViewMut<'_, Cpu> {
                let len = self.len();
                // SAFETY: the view borrows these elements exclusively.
                unsafe { ViewMut::exclusive(View::bare(HostPointer(self.as_mut_ptr().cast()), E::TYPE, len)) }
            }
        }
    )*};
}

contiguous_buffers! {
    [] [E];
    [] Vec<E>;
    [] Box<[E]>;
    [const N: usize] [E; N];
}
