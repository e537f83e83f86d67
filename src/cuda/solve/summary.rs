//! What a plan's solves have come to. Kernels post it to the host whenever it changes, which on healthy data is never,
//! so reading it needs no copy. Mirrors `Summary` in kernels/solve/common/statuses.cuh.

use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUdeviceptr};

use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::{Mailbox, OrError, mirrored, release};
use crate::cuda::gpu::check_not_capturing;

mirrored! {
    pub(super) struct Summary {
        /// Since the last reset.
        pub failures: u64,
        pub last_failed: u64,
        pub last_repaired: u64,
    }
}

/// The word after the summary counts the resets that the stream has reached.
const RESETS: usize = size_of::<Summary>() / size_of::<u64>();

pub(super) struct PostedSummary {
    gpu: Gpu,
    mailbox: NonNull<Mailbox>,
    /// Those that have been queued.
    resets: u32,
}

// SAFETY: it stands for a shared reference to atomics.
unsafe impl Send for PostedSummary {}
// SAFETY: as above.
unsafe impl Sync for PostedSummary {}

impl PostedSummary {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { mailbox: gpu.context()?.mailboxes.take()?.into(), gpu: gpu.clone(), resets: 0 })
    }

    pub fn address(&self) -> CUdeviceptr {
        address_of(&self.mailbox().words)
    }

    /// Waits for the stream.
    pub fn wait(&self) -> Result<Summary> {
        self.gpu.enter()?;
        self.gpu.wait().or_error()?;
        let [failures, last_failed, last_repaired] = [0, 1, 2].map(|word| self.load(word));
        Ok(Summary { failures, last_failed, last_repaired })
    }

    /// Until the stream reaches the latest reset, none of the solves that count has begun.
    pub fn failures_so_far(&self) -> u64 {
        const { assert!(offset_of!(Summary, failures) == 0) };
        if self.load(RESETS) == u64::from(self.resets) { self.load(0) } else { 0 }
    }

    /// Follows the reset of the device's own count.
    pub fn reset_failures(&mut self) -> Result<()> {
        let (stream, resets) = (self.gpu.enter()?, self.resets.wrapping_add(1));
        // SAFETY: both words lie in the mailbox, which is this plan's until its stream gives it back.
        unsafe {
            result::memset_d8_async(self.address(), 0, size_of::<AtomicU64>(), stream).or_error()?;
            sys::cuMemsetD32Async(address_of(&self.mailbox().words[RESETS]), resets, 1, stream)
                .result()
                .or_error()?;
        }
        self.resets = resets;
        Ok(())
    }

    fn load(&self, word: usize) -> u64 {
        self.mailbox().words[word].load(Ordering::Acquire)
    }

    fn mailbox(&self) -> &Mailbox {
        // SAFETY: the `Gpu` keeps its context's mailboxes alive.
        unsafe { self.mailbox.as_ref() }
    }
}

impl Drop for PostedSummary {
    fn drop(&mut self) {
        let (stream, is_taken) = (self.gpu.stream(), address_of(&self.mailbox().is_taken));
        release(stream.context(), || {
            // A captured fill would free it again at every replay, so then it stays taken.
            if check_not_capturing(stream).is_ok() {
                // SAFETY: the flag lies in the mailbox, which outlives the stream's work.
                let _ = unsafe { result::memset_d8_async(is_taken, 0, 1, stream.cu_stream()) };
            }
        });
    }
}

fn address_of<T>(place: &T) -> CUdeviceptr {
    std::ptr::from_ref(place).expose_provenance() as CUdeviceptr
}
