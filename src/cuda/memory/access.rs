//! The checks that make a buffer safe to launch on.

use std::ops::Range;
use std::sync::{Arc, MutexGuard};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, SyncOnDrop};

use super::handle::{AnyBuffer, DeviceHandle, Memory};
use super::loan::Loan;
use super::scratch::Scratch;
use crate::cuda::Gpu;
use crate::cuda::driver::OrError;
use crate::cuda::gpu::{check_not_capturing, is_per_thread};
use crate::problem::{Bound, Given};
use crate::{Buffer, Error, Operand, Result};

/// The buffers of one call. Each is checked and waited for as it is added; dropping this, once the work is
/// queued, records that work on them.
///
/// cudarc remembers only the latest read of a buffer, so its events lose a read on one stream to a later read
/// on another, and they know nothing of work that was given a bare address. The stream that owns a buffer, and
/// frees it, therefore stands for all its uses: work on any other stream waits for it, and it waits for that work.
pub(crate) struct Access<'a> {
    gpu: &'a Gpu,
    /// The streams, other than the `Gpu`'s, that own buffers.
    owners: Vec<Arc<CudaStream>>,
    records: Vec<SyncOnDrop<'a>>,
    loans: Vec<&'a Loan>,
    /// Released after the records, which borrow from what these lock.
    locks: Vec<MutexGuard<'a, AnyBuffer<'static>>>,
    pub buffers: Vec<Located>,
    overlaps: Overlaps,
}

/// A buffer, the first argument that it came as, and where it starts.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub handle: DeviceHandle,
    pub array: &'static str,
    pub start: CUdeviceptr,
}

impl<'a> Access<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            owners: Vec::new(),
            records: Vec::new(),
            loans: Vec::new(),
            locks: Vec::new(),
            buffers: Vec::new(),
            overlaps: Overlaps::default(),
        }
    }

    /// The address of the buffer's element `[0, 0, ...]`.
    ///
    /// # Safety
    /// The buffer must stay borrowed while `self` lives. If it is `written`, it must come from a `ViewMut`.
    pub unsafe fn origin(&mut self, buffer: &Bound<DeviceHandle>, written: bool) -> Result<CUdeviceptr> {
        // SAFETY: the caller's promise.
        let start = unsafe { self.start_of(buffer.array, buffer.handle, written)? };
        self.overlaps.admit(start, buffer, written)
    }

    /// Adds the buffers of a solve.
    ///
    /// # Safety
    /// As for `origin`. The solution is written.
    pub unsafe fn origins(&mut self, buffers: &Given<Bound<DeviceHandle>>) -> Result<Given<CUdeviceptr>> {
        // SAFETY: the caller's promise.
        buffers.try_map(|operand, buffer| unsafe { self.origin(buffer, operand == Operand::Solution) })
    }

    /// Adds scratch that the call writes, and that its plan may have lent out.
    pub fn write_own(&mut self, scratch: &'a Scratch) -> Result<()> {
        let loan = scratch.loan();
        if loan.is_tracked(self.gpu.stream()) {
            loan.wait_for_reads(self.gpu.stream()).or_error()?;
            self.loans.push(loan);
        }
        Ok(())
    }

    /// Where a buffer starts, with no check for overlap. A `GraphBuffer` may always be written.
    ///
    /// # Safety
    /// As for `origin`.
    pub unsafe fn start_of(
        &mut self,
        array: &'static str,
        handle: DeviceHandle,
        written: bool,
    ) -> Result<CUdeviceptr> {
        // A buffer that comes twice is either read both times or, as a `GraphBuffer`, already held for writing.
        if let Some(known) = self.buffers.iter().find(|known| known.handle == handle) {
            return Ok(known.start);
        }
        // SAFETY: the caller's promise.
        let start = unsafe { self.wait_for(array, handle, written)? };
        // cudarc keeps a failed wait to itself, and the launch must not go ahead without it.
        self.gpu.stream().context().check_err().or_error()?;
        self.buffers.push(Located { handle, array, start });
        Ok(start)
    }

    /// # Safety
    /// As for `origin`.
    unsafe fn wait_for(
        &mut self,
        array: &'static str,
        handle: DeviceHandle,
        written: bool,
    ) -> Result<CUdeviceptr> {
        let stream = self.gpu.stream();
        // SAFETY: the caller's promise. What is written comes from an exclusive borrow, or from a held lock.
        unsafe {
            match handle.0 {
                Memory::Untracked(address) => Ok(address),
                Memory::Locked(buffer) => {
                    let mut lock = buffer.as_ref().claim(array)?;
                    let inner = lock.as_output().as_input().handle;
                    self.locks.push(lock);
                    self.wait_for(array, inner, true)
                }
                Memory::Tracked(mut tracked) => {
                    if let Some(readers) = tracked.as_ref().readers() {
                        return readers.address_for(self.gpu).map(Ok).unwrap_or_else(|| {
                            self.check_owner(array, tracked.as_ref().owner())?;
                            readers.admit(tracked.as_ref(), self.gpu)
                        });
                    }
                    self.order_with(array, tracked.as_ref().owner())?;
                    let (address, record) = match written {
                        true => tracked.as_mut().for_writing(stream).expect("a `ViewMut` is writable"),
                        false => tracked.as_ref().for_reading(stream),
                    };
                    self.records.push(record);
                    Ok(address)
                }
            }
        }
    }

    /// Orders this call with the stream that owns one of its buffers.
    fn order_with(&mut self, array: &'static str, owner: &Arc<CudaStream>) -> Result<()> {
        self.check_owner(array, owner)?;
        if owner != self.gpu.stream() && !self.owners.contains(owner) {
            self.gpu.stream().join(owner).or_error()?;
            self.owners.push(owner.clone());
        }
        Ok(())
    }

    /// Refuses a buffer that nothing can order this call with.
    fn check_owner(&self, array: &'static str, owner: &Arc<CudaStream>) -> Result<()> {
        let (stream, refuse) = (self.gpu.stream(), |reason| Err(Error::UnusableBuffer { array, reason }));
        // Two `CudaContext`s of one device compare equal, but do not track each other's streams.
        if !Arc::ptr_eq(owner.context(), stream.context()) {
            return refuse(
                "it belongs to another CUDA context, and each `Gpu::new` makes its own; \
                 clone one `Gpu`, or use `on_new_stream`, or `Gpu::on_stream` with the buffer's stream",
            );
        }
        if owner == stream {
            return Ok(());
        }
        if !owner.context().is_managing_stream_synchronization() {
            return refuse("it belongs to another stream, and cudarc is not tracking events");
        }
        if is_per_thread(owner) {
            return refuse("it belongs to the per-thread stream, which differs from thread to thread");
        }
        // Joining a capture would draw this call's work into it.
        check_not_capturing(owner)
    }
}

impl Drop for Access<'_> {
    fn drop(&mut self) {
        let stream = self.gpu.stream();
        let recorded = self.loans.iter().try_for_each(|loan| loan.record_write(stream));
        if let Err(error) =
            recorded.and_then(|()| self.owners.iter().try_for_each(|owner| owner.join(stream)))
        {
            // The host waits in the other streams' stead, and the next call reports the failure.
            stream.context().record_err(self.gpu.wait().and(Err::<(), _>(error)));
        }
    }
}

/// The bytes of each argument so far, and whether they are written.
#[derive(Default)]
pub(crate) struct Overlaps(Vec<(&'static str, Range<u64>, bool)>);

impl Overlaps {
    /// Adds a buffer that starts at `start`, and gives the address of its element `[0, 0, ...]`.
    pub fn admit(
        &mut self,
        start: CUdeviceptr,
        buffer: &Bound<DeviceHandle>,
        written: bool,
    ) -> Result<CUdeviceptr> {
        let array = buffer.array;
        if !start.is_multiple_of(buffer.element.size() as u64) {
            return Err(Error::UnusableBuffer {
                array,
                reason: "it is not aligned to the size of its elements",
            });
        }
        self.add(array, start + buffer.reach.start as u64..start + buffer.reach.end as u64, written)?;
        Ok(start + buffer.origin as u64)
    }

    /// Fails if the bytes meet others and either are written.
    pub fn add(&mut self, array: &'static str, bytes: Range<u64>, written: bool) -> Result<()> {
        for &(other, ref known, is_written) in &self.0 {
            if (written || is_written) && bytes.start.max(known.start) < bytes.end.min(known.end) {
                let (array, other) = if written { (array, other) } else { (other, array) };
                return Err(Error::OverlappingBuffers { array, other });
            }
        }
        self.0.push((array, bytes, written));
        Ok(())
    }
}
