//! Copies between the host and a GPU that do not wait.

use std::fmt;
use std::mem::ManuallyDrop;

use cudarc::driver::sys::{self, CUdeviceptr, CUresult, CUstream};
use cudarc::driver::{CudaEvent, result};

use super::{PinnedArray, events};
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, make_current, release};
use crate::cuda::memory::Access;
use crate::error::check_copy_len;
use crate::{Buffer, BufferMut, Element, Error, Result, View};

/// Pinned host memory for copies that are queued, so that frames can travel while the host and the GPU work on others.
/// Made by [`Gpu::staging_buffer`].
///
/// Like a `Vec`, it has a length within its capacity. Each way to its values first waits for its own latest copy and
/// for nothing queued later. Dropping it waits for the whole device, as unpinning any memory does.
///
/// ```no_run
/// use tribatch::{Device, Gpu};
///
/// let gpu = Gpu::new(0)?;
/// let (mut staging, mut array) = (gpu.staging_buffer::<f32>(1024)?, gpu.zeros::<f32>(1024)?);
/// staging.write(&[1.0; 1024])?;
/// gpu.queue_upload(&mut staging, &mut array)?; // returns at once
/// gpu.queue_download(&array, &mut staging)?; // likewise
/// assert_eq!(staging.to_vec()?, [1.0; 1024]); // waits
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct StagingBuffer<E: Element> {
    memory: ManuallyDrop<PinnedArray<E>>,
    len: usize,
    /// Follows the latest copy, which follows all the others.
    copied: CudaEvent,
}

impl Gpu {
    /// A staging buffer of `capacity` zeros, for any stream of this device. Pinning is slow, so keep it for many frames.
    pub fn staging_buffer<E: Element>(&self, capacity: usize) -> Result<StagingBuffer<E>> {
        // SAFETY: only `StagingBuffer::contents` lets it out, which passes the condition on.
        let memory = unsafe { self.pinned_zeros(capacity)? };
        let copied = self.stream().context().new_event(None).or_error()?;
        Ok(StagingBuffer { memory: ManuallyDrop::new(memory), len: capacity, copied })
    }

    /// Queues a copy of a staging buffer to an array of the same length, or to such a slice of one, and returns at once.
    pub fn queue_upload<E: Element>(
        &self,
        staging: &mut StagingBuffer<E>,
        array: &mut (impl BufferMut<Gpu> + ?Sized),
    ) -> Result<()> {
        let output = array.as_output();
        let (view, bytes) = (output.as_input(), staging.len * size_of::<E>());
        let len = len_of::<E>(view)?;
        if len != staging.len {
            let advice = "pass a slice of it, or write as many values to the staging buffer";
            return Err(Error::length("array", E::TYPE, len, staging.len, advice));
        }
        // SAFETY: the view is from an exclusive borrow, and both sides have this many bytes.
        unsafe {
            staging.queue(self, view, true, |host, device, stream| {
                sys::cuMemcpyHtoDAsync_v2(device, host.cast(), bytes, stream)
            })
        }
    }

    /// Queues a copy of an array, or of a slice of one, to a staging buffer, and returns at once. The buffer takes the
    /// array's length, which must be within its capacity.
    pub fn queue_download<E: Element>(
        &self,
        array: &(impl Buffer<Gpu> + ?Sized),
        staging: &mut StagingBuffer<E>,
    ) -> Result<()> {
        let view = array.as_input();
        let len = staging.fitting("array", len_of::<E>(view)?)?;
        // SAFETY: both sides have this many bytes, and any bits are valid elements.
        unsafe {
            staging.queue(self, view, false, |host, device, stream| {
                sys::cuMemcpyDtoHAsync_v2(host.cast(), device, len * size_of::<E>(), stream)
            })?;
        }
        staging.len = len;
        Ok(())
    }
}

/// How many `E`s a buffer holds, perhaps as pairs of reals.
fn len_of<E: Element>(view: View<'_, Gpu>) -> Result<usize> {
    let array = "array";
    if view.layout.is_some() {
        return Err(Error::UnusableBuffer {
            array,
            reason: "a copy takes a whole array or a slice, not a `View`",
        });
    }
    match view.element {
        found if found == E::TYPE => view.whole_len(),
        found if found == E::TYPE.real() => view.paired()?.whole_len(),
        found => Err(Error::TypeMismatch { array, found, expected: E::TYPE }),
    }
}

impl<E: Element> StagingBuffer<E> {
    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether its latest copy has finished, so that its values can be reached without waiting.
    pub fn is_ready(&self) -> Result<bool> {
        make_current(self.copied.context())?;
        // SAFETY: the event is alive.
        match unsafe { result::event::query(self.copied.cu_event()) } {
            Err(error) if error.0 == CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            outcome => outcome.or_error().map(|()| true),
        }
    }

    /// Replaces what it holds by `values`, which must be within its capacity.
    pub fn write(&mut self, values: &[E]) -> Result<()> {
        // SAFETY: the slice goes to nothing else.
        unsafe { self.contents(values.len()) }.map(|contents| contents.copy_from_slice(values))
    }

    /// Copies what it holds to `values`, which must have its length.
    pub fn read_into(&self, values: &mut [E]) -> Result<()> {
        check_copy_len::<E>(values.len(), self.len)?;
        self.wait()?;
        values.copy_from_slice(&self.memory[..self.len]);
        Ok(())
    }

    /// A copy of what it holds.
    pub fn to_vec(&self) -> Result<Vec<E>> {
        let mut values = crate::error::try_vec(E::default(), self.len)?;
        self.read_into(&mut values).map(|()| values)
    }

    /// Sets its length, and gives the pinned memory itself, to fill or to read with no copy on the host.
    ///
    /// # Safety
    /// As for [`Gpu::pinned_zeros`]: nothing more is needed unless the slice is given to one of cudarc's copies.
    pub unsafe fn contents(&mut self, len: usize) -> Result<&mut [E]> {
        self.fitting("values", len)?;
        self.wait()?;
        self.len = len;
        Ok(&mut self.memory[..len])
    }

    fn fitting(&self, array: &'static str, len: usize) -> Result<usize> {
        match self.memory.capacity() {
            capacity if len <= capacity => Ok(len),
            capacity => Err(Error::length(array, E::TYPE, len, capacity, "make a larger staging buffer")),
        }
    }

    fn wait(&self) -> Result<()> {
        make_current(self.copied.context())?;
        // SAFETY: the event is alive.
        unsafe { result::event::synchronize(self.copied.cu_event()) }.or_error()
    }

    /// # Safety
    /// `copy` must only queue a copy between the two addresses that stays inside both buffers. If the view is `written`,
    /// it must come from a `ViewMut`.
    unsafe fn queue(
        &mut self,
        gpu: &Gpu,
        view: View<'_, Gpu>,
        written: bool,
        copy: impl FnOnce(*mut E, CUdeviceptr, CUstream) -> CUresult,
    ) -> Result<()> {
        if self.copied.context().cu_ctx() != gpu.stream().context().cu_ctx() {
            return Err(Error::UnusableBuffer { array: "staging", reason: "it was made for another GPU" });
        }
        let (stream, mut access) = (gpu.enter()?, Access::new(gpu));
        // SAFETY: the caller's promise, and the view outlives `access`. The event is of the stream's context. The host
        // leaves the pinned memory alone until the event, or else the stream, has passed the copy.
        unsafe {
            let address = access.start_of("array", view.handle, written)?;
            events::wait(stream, &self.copied)?;
            copy(self.memory.start(), address, stream).result().or_error()?;
            events::record(&self.copied, stream).or_else(|error| gpu.wait().or_error().and(Err(error)))
        }
    }
}

impl<E: Element> Drop for StagingBuffer<E> {
    fn drop(&mut self) {
        release(&self.copied.context().clone(), || {
            // Memory that a copy may still use is leaked.
            if self.wait().is_ok() {
                // SAFETY: it is not used again.
                unsafe { ManuallyDrop::drop(&mut self.memory) };
            }
        });
    }
}

impl<E: Element> fmt::Debug for StagingBuffer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StagingBuffer([{}; {}])", E::TYPE, self.len)
    }
}
