use bytemuck::Pod;
use cudarc::driver::sys::{CUdeviceptr, CUresult};
use cudarc::driver::{CudaSlice, CudaView, DevicePtr, result};

use super::loan::Loan;
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, OwnedSlice};
use crate::error::try_vec;
use crate::{Error, Result};

/// Device memory that a plan owns, aligned to 256 bytes. It is used only in the order of the plan's stream
/// and freed in that order, so it needs none of cudarc's event tracking unless it is [lent](Self::lend).
pub(crate) struct Scratch {
    memory: OwnedSlice<u8>,
    loan: Loan,
    address: CUdeviceptr,
    len: usize,
}

impl Scratch {
    /// Memory with unspecified contents.
    pub fn new(gpu: &Gpu, bytes: usize) -> Result<Self> {
        gpu.enter()?;
        // The driver could wrap such a size, or take all free memory from other programs before it gives up.
        if bytes > gpu.stream().context().total_mem().or_error()? {
            return Err(Error::OutOfMemory { bytes });
        }
        // SAFETY: any contents are valid bytes. One is asked for at least, as some drivers refuse none.
        let mut memory = match unsafe { gpu.stream().alloc::<u8>(bytes.max(1)) } {
            Err(error) if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                return Err(Error::OutOfMemory { bytes });
            }
            memory => memory.or_error()?,
        };
        let address = memory.device_ptr(gpu.stream()).0;
        // SAFETY: the two are kept and dropped together.
        let loan = unsafe { Loan::of(&mut memory) };
        Ok(Self { memory: OwnedSlice::new(memory), loan, address, len: bytes })
    }

    pub fn zeroed(gpu: &Gpu, bytes: usize) -> Result<Self> {
        Self::repeating(gpu, 0, bytes)
    }

    /// Memory in which every byte is `byte`.
    pub fn repeating(gpu: &Gpu, byte: u8, bytes: usize) -> Result<Self> {
        let mut scratch = Self::new(gpu, bytes)?;
        scratch.set_bytes(gpu, byte).map(|()| scratch)
    }

    /// Queues setting every byte.
    pub fn set_bytes(&mut self, gpu: &Gpu, byte: u8) -> Result<()> {
        // SAFETY: the range is this allocation.
        unsafe { result::memset_d8_async(self.address, byte, self.memory.len(), gpu.enter()?) }.or_error()
    }

    pub fn address(&self) -> CUdeviceptr {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Queues a copy of `values` to its start. They may be reused as soon as this returns.
    pub fn write<T: Pod>(&mut self, gpu: &Gpu, values: &[T]) -> Result<()> {
        assert!(size_of_val(values) <= self.len, "the values fit the scratch");
        let stream = gpu.enter()?;
        // The driver stages pageable memory before it returns, but reads pinned memory later, and the
        // caller's slice could be either.
        let pageable = values.to_vec();
        // SAFETY: the range is inside this allocation.
        unsafe { result::memcpy_htod_async(self.address, &pageable, stream) }.or_error()
    }

    /// Queues filling it with copies of `pattern`.
    pub fn fill(&mut self, gpu: &Gpu, pattern: &[u8]) -> Result<()> {
        let mut done = pattern.len().min(self.len);
        self.write(gpu, &pattern[..done])?;
        while done < self.len {
            let bytes = done.min(self.len - done);
            // SAFETY: the two ranges lie apart, inside this allocation.
            unsafe {
                result::memcpy_dtod_async(self.address + done as u64, self.address, bytes, gpu.enter()?)
            }
            .or_error()?;
            done += bytes;
        }
        Ok(())
    }

    /// Waits for the stream and reads it whole.
    pub fn read<T: Pod>(&self, gpu: &Gpu) -> Result<Vec<T>> {
        self.read_first(gpu, usize::MAX)
    }

    /// As `read`, for at most `count` values.
    pub fn read_first<T: Pod>(&self, gpu: &Gpu, count: usize) -> Result<Vec<T>> {
        let stream = gpu.enter()?;
        let mut values = try_vec(T::zeroed(), count.min(self.len / size_of::<T>()))?;
        // SAFETY: the range is inside this allocation, and `values` outlives the wait.
        unsafe { result::memcpy_dtoh_async(&mut values, self.address, stream) }.or_error()?;
        gpu.wait().or_error()?;
        Ok(values)
    }

    /// A view for the caller, whose reads on any stream follow the work that is queued now. Every call that writes
    /// the scratch must name it to `Access::write_own`.
    pub fn lend<T: Pod>(&self, gpu: &Gpu) -> Result<CudaView<'_, T>> {
        match gpu.enter() {
            // No plan queues work during a capture, and the caller may want the address for a graph of its own.
            Err(Error::StreamIsCapturing) => {}
            entered => {
                entered?;
                self.loan.begin();
                self.loan.record_write(gpu.stream()).or_error()?;
            }
        }
        // SAFETY: the scratch is aligned, and any bits are a valid `T`.
        let view = unsafe { self.memory.transmute(self.len / size_of::<T>()) };
        Ok(view.expect("the view is no longer than the scratch"))
    }

    pub(crate) fn loan(&self) -> &Loan {
        &self.loan
    }

    pub fn into_slice(self) -> CudaSlice<u8> {
        self.memory.into_inner()
    }
}
