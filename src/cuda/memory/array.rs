use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use cudarc::driver::{CudaSlice, DevicePtrMut, result};

use super::access::Access;
use super::handle::tracked_view;
use super::scratch::Scratch;
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, OwnedSlice};
use crate::error::check_copy_len;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Element, Error, Result, View, ViewMut};

/// An array on a GPU, as [`upload`](crate::Device::upload) and [`zeros`](crate::Device::zeros) make it.
///
/// It dereferences to cudarc's slice, for copies and for the caller's own kernels. cudarc has no complex
/// element, so that slice holds a complex array as pairs of reals. Any thread may drop it.
pub struct DeviceArray<E: Element>(OwnedSlice<E::Real>);

impl<E: Element> DeviceArray<E> {
    const REALS: usize = size_of::<E>() / size_of::<E::Real>();

    /// How many elements it has. A complex number is one here, and two in the slice.
    pub fn len(&self) -> usize {
        self.0.len() / Self::REALS
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Gives up the slice. cudarc frees a slice in the context that is current, so call `bind_to_thread` on the
    /// slice's own before dropping it.
    pub fn into_slice(self) -> CudaSlice<E::Real> {
        self.0.into_inner()
    }

    pub(crate) fn zeros(gpu: &Gpu, len: usize) -> Result<Self> {
        let bytes =
            len.checked_mul(size_of::<E>()).ok_or_else(|| Error::SizeOverflow { shape: vec![len] })?;
        let address = Scratch::new(gpu, bytes)?.into_slice().leak();
        // SAFETY: the allocation has room for these reals and no other owner, and is filled below.
        let mut slice =
            OwnedSlice::new(unsafe { gpu.stream().upgrade_device_ptr(address, len * Self::REALS) });
        let (address, record_write) = slice.device_ptr_mut(gpu.stream());
        // SAFETY: the range is the allocation.
        unsafe { result::memset_d8_async(address, 0, bytes, gpu.enter()?) }.or_error()?;
        drop(record_write);
        Ok(Self(slice))
    }

    pub(crate) fn copy_from(&mut self, gpu: &Gpu, values: &[E]) -> Result<()> {
        check_copy_len::<E>(values.len(), self.len())?;
        let (stream, output) = (gpu.enter()?, self.as_output());
        let mut access = Access::new(gpu);
        // SAFETY: `output` outlives `access`. The lengths are equal, and `values` outlives the wait, which
        // matters if it is pinned.
        unsafe {
            let address = access.start_of("array", output.as_input().handle, true)?;
            result::memcpy_htod_async(address, values, stream).or_error()?;
        }
        drop(access);
        gpu.wait().or_error()
    }

    pub(crate) fn copy_to(&self, gpu: &Gpu, values: &mut [E]) -> Result<()> {
        check_copy_len::<E>(values.len(), self.len())?;
        let stream = gpu.enter()?;
        let mut access = Access::new(gpu);
        // SAFETY: `self` outlives `access`. The lengths are equal, any bits are valid in `values`, and it
        // outlives the wait.
        unsafe {
            let address = access.start_of("array", self.as_input().handle, false)?;
            result::memcpy_dtoh_async(values, address, stream).or_error()?;
        }
        drop(access);
        gpu.wait().or_error()
    }
}

impl<E: Element<Real = E>> From<CudaSlice<E>> for DeviceArray<E> {
    fn from(slice: CudaSlice<E>) -> Self {
        Self(OwnedSlice::new(slice))
    }
}

impl<E: Element> Deref for DeviceArray<E> {
    type Target = CudaSlice<E::Real>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<E: Element> DerefMut for DeviceArray<E> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<E: Element> fmt::Debug for DeviceArray<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceArray([{}; {}])", E::TYPE, self.len())
    }
}

impl<E: Element> Sealed for DeviceArray<E> {}
impl<E: Element> Buffer<Gpu> for DeviceArray<E> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: the view borrows the slice, whose bytes hold this many `E`s.
        unsafe { tracked_view::<E>(NonNull::from(&**self), self.len()) }
    }
}
impl<E: Element> BufferMut<Gpu> for DeviceArray<E> {
    fn as_output(&mut self) -> ViewMut<'_, Gpu> {
        let len = self.len();
        // SAFETY: as above, exclusively.
        unsafe { ViewMut::exclusive(tracked_view::<E>(NonNull::from(&mut **self), len)) }
    }
}
