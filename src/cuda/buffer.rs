//! Device memory as buffers, and the checks that make it safe to launch on.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};

use super::error::OrError;
use super::{DeviceArray, Gpu};
use crate::view::{Bound, sealed::Sealed};
use crate::{Buffer, BufferMut, Element, Error, Result, View, ViewMut};

/// Device memory that another library owns, such as a candle or PyTorch tensor.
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

/// cudarc's slices and views, without their element type. cudarc's own traits would not do as the public
/// bound, because anyone can implement them with any address.
trait Tracked: Send + Sync {
    fn owner(&self) -> &Arc<CudaStream>;
    fn for_reading<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>);
    /// `None` for a read-only view.
    fn for_writing<'a>(&'a mut self, stream: &'a CudaStream) -> Option<(CUdeviceptr, SyncOnDrop<'a>)>;
}

/// Leads to a borrowed device buffer.
#[derive(Clone, Copy)]
pub struct DeviceHandle(Memory);

#[derive(Clone, Copy)]
enum Memory {
    Tracked(NonNull<dyn Tracked>),
    Untracked(CUdeviceptr),
}

// SAFETY: it stands for a borrow of a `Tracked`, which is `Send` and `Sync`.
unsafe impl Send for DeviceHandle {}
// SAFETY: as above.
unsafe impl Sync for DeviceHandle {}

/// # Safety
/// `buffer` must hold `len` `E`s, and stay borrowed for `'a`.
unsafe fn tracked_view<'a, E: Element>(buffer: NonNull<dyn Tracked + 'a>, len: usize) -> View<'a, Gpu> {
    // SAFETY: only the lifetime changes, and the view carries it from here on.
    let erased = unsafe { std::mem::transmute::<NonNull<dyn Tracked + 'a>, NonNull<dyn Tracked>>(buffer) };
    // SAFETY: the caller's promise.
    unsafe { View::bare(DeviceHandle(Memory::Tracked(erased)), E::TYPE, len) }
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

impl<E: Element> Sealed for DeviceArray<E> {}
impl<E: Element> Buffer<Gpu> for DeviceArray<E> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: the view borrows the slice, whose bytes hold this many `E`s.
        unsafe { tracked_view::<E>(NonNull::from(&**self), self.num_bytes() / size_of::<E>()) }
    }
}
impl<E: Element> BufferMut<Gpu> for DeviceArray<E> {
    fn as_output(&mut self) -> ViewMut<'_, Gpu> {
        let len = self.num_bytes() / size_of::<E>();
        // SAFETY: as above, exclusively.
        unsafe { ViewMut::exclusive(tracked_view::<E>(NonNull::from(&mut **self), len)) }
    }
}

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

/// Succeeds if cudarc orders work on `gpu`'s stream against other uses of a buffer allocated on `owner`.
pub(super) fn check_usable(owner: &Arc<CudaStream>, gpu: &Gpu) -> Result<()> {
    // Two `CudaContext`s of one device compare equal, but do not track each other's streams.
    if !Arc::ptr_eq(owner.context(), gpu.stream().context()) {
        return Err(Error::UnusableBuffer { reason: "it belongs to another CUDA context" });
    }
    if !owner.context().is_managing_stream_synchronization() && owner.cu_stream() != gpu.stream().cu_stream()
    {
        return Err(Error::UnusableBuffer {
            reason: "it belongs to another stream, and cudarc is not tracking events",
        });
    }
    Ok(())
}

/// The buffers of one call. Each is checked and waited for as it is added; dropping this, once the work is
/// queued, records that work on them.
pub(crate) struct Access<'a> {
    gpu: &'a Gpu,
    records: Vec<SyncOnDrop<'a>>,
    /// The bytes of each buffer so far, and whether it is written.
    spans: Vec<(Range<u64>, bool)>,
}

impl<'a> Access<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, records: Vec::new(), spans: Vec::new() }
    }

    /// The address of the buffer's element `[0, 0, ...]`.
    ///
    /// # Safety
    /// The buffer must stay borrowed while `self` lives.
    pub unsafe fn read(&mut self, buffer: &Bound<Gpu>) -> Result<CUdeviceptr> {
        let start = match buffer.handle.0 {
            Memory::Untracked(address) => address,
            Memory::Tracked(tracked) => {
                // SAFETY: the caller's promise.
                let tracked = unsafe { tracked.as_ref() };
                check_usable(tracked.owner(), self.gpu)?;
                let (address, record) = tracked.for_reading(self.gpu.stream());
                self.records.push(record);
                address
            }
        };
        self.admit(start, buffer, false)
    }

    /// As `read`, for an output.
    ///
    /// # Safety
    /// The buffer must come from a `ViewMut`, and stay borrowed while `self` lives.
    pub unsafe fn write(&mut self, buffer: &Bound<Gpu>) -> Result<CUdeviceptr> {
        let start = match buffer.handle.0 {
            Memory::Untracked(address) => address,
            Memory::Tracked(mut tracked) => {
                // SAFETY: the caller's promise: the pointer comes from an exclusive borrow.
                let tracked = unsafe { tracked.as_mut() };
                check_usable(tracked.owner(), self.gpu)?;
                let (address, record) =
                    tracked.for_writing(self.gpu.stream()).expect("a `ViewMut` is writable");
                self.records.push(record);
                address
            }
        };
        self.admit(start, buffer, true)
    }

    fn admit(&mut self, start: CUdeviceptr, buffer: &Bound<Gpu>, written: bool) -> Result<CUdeviceptr> {
        // cudarc keeps a failed wait to itself, and the launch must not go ahead without it.
        self.gpu.stream().context().check_err().or_error()?;
        if !start.is_multiple_of(buffer.element.size() as u64) {
            return Err(Error::UnusableBuffer { reason: "it is not aligned to the size of its elements" });
        }
        let span = start + buffer.reach.start as u64..start + buffer.reach.end as u64;
        let meets = |other: &Range<u64>| span.start.max(other.start) < span.end.min(other.end);
        if self.spans.iter().any(|(other, other_written)| (written || *other_written) && meets(other)) {
            return Err(Error::OverlappingBuffers);
        }
        self.spans.push((span, written));
        Ok(start + buffer.origin as u64)
    }
}
