//! Device memory as buffers.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::handle::{DeviceHandle, Memory, Tracked, tracked_view};
use crate::cuda::Gpu;
use crate::view::sealed::Sealed;
use crate::{Buffer, BufferMut, Element, View, ViewMut};

/// Device memory that another library owns, such as a candle or PyTorch tensor.
///
/// ```no_run
/// use tribatch::cuda::ForeignBuffer;
/// use tribatch::{Device, Gpu, Plan, Result, Tridiagonal};
///
/// /// # Safety
/// /// `address` is that of `len` floats on this GPU, which nothing else uses during the call.
/// unsafe fn solve_at(gpu: &Gpu, plan: &mut Plan<Gpu>, matrix: Tridiagonal<Gpu>, address: u64, len: usize) -> Result<()> {
///     let mut x = unsafe { ForeignBuffer::<f32>::new(address, len) };
///     plan.solve_in_place(matrix, &mut x)?;
///     gpu.synchronize()
/// }
/// ```
#[derive(Debug)]
pub struct ForeignBuffer<'a, E> {
    address: CUdeviceptr,
    len: usize,
    borrow: PhantomData<&'a mut [E]>,
}

impl<E: Element> ForeignBuffer<'_, E> {
    /// Borrows `len` elements at a device address.
    ///
    /// # Safety
    /// The memory must be reachable from the GPU of every plan that is given it, and stay allocated until the
    /// work queued on it has finished. Other work on it must be ordered against the plan's stream by the
    /// caller. Passing it as an output needs the right to write it.
    pub unsafe fn new(address: u64, len: usize) -> Self {
        Self { address, len, borrow: PhantomData }
    }
}

macro_rules! tracked {
    ($buffer:ty, |$this:ident, $stream:ident| $for_writing:expr) => {
        impl<E: Element> Tracked for $buffer {
            fn owner(&self) -> &Arc<CudaStream> {
                DeviceSlice::stream(self)
            }
            fn for_reading<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
                self.device_ptr(stream)
            }
            fn for_writing<'a>(
                &'a mut self,
                $stream: &'a CudaStream,
            ) -> Option<(CUdeviceptr, SyncOnDrop<'a>)> {
                let $this = self;
                $for_writing
            }
        }
    };
}

tracked!(CudaSlice<E>, |this, stream| Some(this.device_ptr_mut(stream)));
tracked!(CudaViewMut<'_, E>, |this, stream| Some(this.device_ptr_mut(stream)));
tracked!(CudaView<'_, E>, |_this, _stream| None);

macro_rules! readable {
    ($($buffer:ty),*) => {$(
        impl<E: Element> Sealed for $buffer {}
        impl<E: Element> Buffer<Gpu> for $buffer {
            fn as_input(&self) -> View<'_, Gpu> {
                // SAFETY: the view borrows `self`.
                unsafe { tracked_view::<E>(NonNull::from(self), self.len()) }
            }
        }
    )*};
}

macro_rules! writable {
    ($($buffer:ty),*) => {$(
        impl<E: Element> BufferMut<Gpu> for $buffer {
            fn as_output(&mut self) -> ViewMut<'_, Gpu> {
                let len = self.len();
                // SAFETY: the view borrows `self` exclusively.
                unsafe { ViewMut::exclusive(tracked_view::<E>(NonNull::from(self), len)) }
            }
        }
    )*};
}

readable!(CudaSlice<E>, CudaViewMut<'_, E>, CudaView<'_, E>);
writable!(CudaSlice<E>, CudaViewMut<'_, E>);

impl<E: Element> Sealed for ForeignBuffer<'_, E> {}
impl<E: Element> Buffer<Gpu> for ForeignBuffer<'_, E> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: promised to `ForeignBuffer::new`.
        unsafe { View::bare(DeviceHandle(Memory::Untracked(self.address)), E::TYPE, self.len) }
    }
}
impl<E: Element> BufferMut<Gpu> for ForeignBuffer<'_, E> {
    fn as_output(&mut self) -> ViewMut<'_, Gpu> {
        // SAFETY: promised to `ForeignBuffer::new`, and `self` is borrowed exclusively.
        unsafe { ViewMut::exclusive(Buffer::as_input(self)) }
    }
}
