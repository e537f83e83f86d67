//! Buffers as plans take them: borrowed, with their type and layout known at run time.

mod bind;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::{Device, ElementType, Error, Layout, Result};

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Memory that a plan on device `D` can read.
///
/// On the [`Cpu`](crate::Cpu): slices, arrays and vectors, and with their features ndarray's arrays and
/// nalgebra's matrices. On a GPU: its own arrays, and cudarc's slices and views. On either: a [`View`] or
/// [`ViewMut`], and a reference or an [`Arc`] to any of these.
///
/// A buffer that has no layout of its own must have exactly the planned [`Layout::buffer_len`], unless it holds a part
/// of a [capacity](crate::Problem::with_capacity_along).
/// Where complex numbers are planned, it may hold them as pairs of reals.
pub trait Buffer<D: Device>: sealed::Sealed {
    /// Borrows the whole buffer.
    fn as_input(&self) -> View<'_, D>;
}

/// Memory that a plan on device `D` can write.
pub trait BufferMut<D: Device>: Buffer<D> {
    /// Borrows the whole buffer for writing.
    fn as_output(&mut self) -> ViewMut<'_, D>;
}

/// A borrowed buffer, perhaps with a layout. The layout's shape and strides are checked against the plan,
/// but its offset is free, so one plan serves any window of a larger buffer.
///
/// ```
/// use tribatch::{Layout, View};
///
/// let frames = vec![0.0f32; 3 * 40];
/// let second = Layout::new(40, &[4, 10], &[10, 1])?;
/// let view = View::new(&frames, second)?;
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct View<'a, D: Device> {
    pub(crate) handle: D::Handle,
    pub(crate) element: ElementType,
    /// `None` where only the elements of `layout` are borrowed, and not the gaps between them.
    len: Option<usize>,
    pub(crate) layout: Option<Layout>,
    borrow: PhantomData<&'a ()>,
}

/// A [`View`] that can be written.
#[derive(Debug)]
pub struct ViewMut<'a, D: Device>(View<'a, D>);

impl<'a, D: Device> View<'a, D> {
    /// Pairs a buffer with a layout, which must lie inside it.
    pub fn new(buffer: &'a (impl Buffer<D> + ?Sized), layout: Layout) -> Result<Self> {
        buffer.as_input().with_layout(layout)
    }

    /// Like [`new`](Self::new) for a buffer that holds complex numbers as pairs of reals.
    /// The layout counts pairs.
    pub fn of_pairs(buffer: &'a (impl Buffer<D> + ?Sized), layout: Layout) -> Result<Self> {
        buffer.as_input().paired()?.with_layout(layout)
    }

    /// Borrows memory that another library owns, in a type that is known only at run time. `start` is the address,
    /// on this device, from which the layout's offset counts.
    ///
    /// # Safety
    /// The elements that the layout reaches must lie in one allocation. For `'a`, and on a GPU until the work queued
    /// on them has finished, they must be initialised, and nothing else may write them. What lies between them is never
    /// used or written. On a GPU, the caller orders all other work on the memory against the solve's stream.
    pub unsafe fn from_raw_parts(start: *const u8, element: ElementType, layout: Layout) -> Result<Self> {
        layout.check_input(element)?;
        if !layout.is_empty() && (start.is_null() || !start.addr().is_multiple_of(element.real().size())) {
            return Err(Error::invalid(format!(
                "an array of {element} cannot start at the address {start:p}"
            )));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::sparse(D::handle_at(start.cast_mut()), element, Some(layout)) })
    }

    /// # Safety
    /// For `'a`, `handle` must lead to `len` initialised elements that nothing else writes.
    pub(crate) unsafe fn bare(handle: D::Handle, element: ElementType, len: usize) -> Self {
        Self { handle, element, len: Some(len), layout: None, borrow: PhantomData }
    }

    /// With no layout, it stands for an array of too many axes, which every use refuses.
    ///
    /// # Safety
    /// As for `bare`, for just the elements that `layout` reaches from `handle`.
    pub(crate) unsafe fn sparse(handle: D::Handle, element: ElementType, layout: Option<Layout>) -> Self {
        Self { handle, element, len: None, layout, borrow: PhantomData }
    }

    /// The same type, length and layout, somewhere else.
    ///
    /// # Safety
    /// As for `bare`, for `'b`.
    #[cfg(feature = "cuda")]
    pub(crate) unsafe fn with_handle<'b>(self, handle: D::Handle) -> View<'b, D> {
        View { handle, element: self.element, len: self.len, layout: self.layout, borrow: PhantomData }
    }

    /// The start of a bare buffer, as `len` elements of a type whose parts are no wider than its own.
    pub(crate) fn recast(self, element: ElementType, len: usize) -> Self {
        let room = self.len.unwrap_or(0) * self.element.size();
        assert!(
            element.real().size() <= self.element.size() && len <= room / element.size(),
            "the elements fit"
        );
        Self { element, len: Some(len), layout: None, ..self }
    }

    /// Whether it is a whole buffer of `len` such elements, with no layout of its own.
    #[inline]
    pub(crate) fn is_bare(&self, element: ElementType, len: usize) -> bool {
        self.element == element && self.len == Some(len) && self.layout.is_none()
    }

    pub(crate) fn whole_len(&self) -> Result<usize> {
        self.len.ok_or_else(|| match self.layout {
            Some(_) => Error::invalid("an array with strides of its own cannot take another layout"),
            None => {
                Error::invalid(format!("an array has more axes than the {} of a layout", Layout::MAX_AXES))
            }
        })
    }

    fn with_layout(self, layout: Layout) -> Result<Self> {
        Ok(Self { layout: Some(layout.in_buffer_of(self.whole_len()?)?), ..self })
    }

    pub(crate) fn paired(self) -> Result<Self> {
        let len = self.whole_len()?;
        match (self.element, len % 2) {
            (ElementType::F32, 0) => Ok(Self { element: ElementType::C32, len: Some(len / 2), ..self }),
            (ElementType::F64, 0) => Ok(Self { element: ElementType::C64, len: Some(len / 2), ..self }),
            (element, _) => Err(Error::invalid(format!("{len} elements of {element} are not complex pairs"))),
        }
    }
}

impl<'a, D: Device> ViewMut<'a, D> {
    /// Pairs a buffer with a layout, which must lie inside it.
    pub fn new(buffer: &'a mut (impl BufferMut<D> + ?Sized), layout: Layout) -> Result<Self> {
        buffer.as_output().0.with_layout(layout).map(Self)
    }

    /// Like [`new`](Self::new) for a buffer that holds complex numbers as pairs of reals.
    /// The layout counts pairs.
    pub fn of_pairs(buffer: &'a mut (impl BufferMut<D> + ?Sized), layout: Layout) -> Result<Self> {
        buffer.as_output().0.paired()?.with_layout(layout).map(Self)
    }

    /// Like [`View::from_raw_parts`], for writing.
    ///
    /// # Safety
    /// As there, and nothing else may read the elements either, not even as an input of the same solve.
    pub unsafe fn from_raw_parts(start: *mut u8, element: ElementType, layout: Layout) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { View::from_raw_parts(start, element, layout).map(Self) }
    }

    /// # Safety
    /// The view's handle must come from an exclusive borrow that lasts for `'a`.
    pub(crate) unsafe fn exclusive(view: View<'a, D>) -> Self {
        Self(view)
    }

    /// As for a `View`.
    pub(crate) fn recast(self, element: ElementType, len: usize) -> Self {
        Self(self.0.recast(element, len))
    }
}

impl<D: Device> Clone for View<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for View<'_, D> {}

impl<D: Device> fmt::Debug for View<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { element, len, layout, .. } = self;
        f.debug_struct("View").field("element", element).field("len", len).field("layout", layout).finish()
    }
}

impl<D: Device> sealed::Sealed for View<'_, D> {}
impl<D: Device> Buffer<D> for View<'_, D> {
    fn as_input(&self) -> View<'_, D> {
        *self
    }
}

impl<D: Device> sealed::Sealed for ViewMut<'_, D> {}
impl<D: Device> Buffer<D> for ViewMut<'_, D> {
    fn as_input(&self) -> View<'_, D> {
        self.0
    }
}
impl<D: Device> BufferMut<D> for ViewMut<'_, D> {
    fn as_output(&mut self) -> ViewMut<'_, D> {
        ViewMut(self.0)
    }
}

macro_rules! pointers_to_buffers {
    ($($pointer:ty),*) => {$(
        impl<B: sealed::Sealed + ?Sized> sealed::Sealed for $pointer {}
        impl<D: Device, B: Buffer<D> + ?Sized> Buffer<D> for $pointer {
            fn as_input(&self) -> View<'_, D> {
                B::as_input(self)
            }
        }
    )*};
}

pointers_to_buffers!(&B, &mut B, Arc<B>);

impl<D: Device, B: BufferMut<D> + ?Sized> BufferMut<D> for &mut B {
    fn as_output(&mut self) -> ViewMut<'_, D> {
        B::as_output(self)
    }
}
