//! A rank's messages on its GPU, and in pinned memory on their way.

use cudarc::driver::result;
use cudarc::driver::sys::CUdeviceptr;

use crate::Result;
use crate::cuda::driver::OrError;
use crate::cuda::memory::Scratch;
use crate::cuda::{Gpu, PinnedArray};
use crate::problem::Spec;
use crate::ranks::split::{Message, Split};

pub(super) struct Buffers {
    outgoing: Scratch,
    reduced: Scratch,
    incoming: Scratch,
    /// Outgoing and incoming. No copy is in flight between two calls.
    pinned: [PinnedArray<u8>; 2],
}

impl Buffers {
    pub fn new(gpu: &Gpu, spec: &Spec, split: &Split) -> Result<Self> {
        let most = split.most_bytes(spec);
        // SAFETY: every copy is waited for.
        let pinned = unsafe { [gpu.pinned_zeros(most)?, gpu.pinned_zeros(most)?] };
        // Some records are sent but never written: those past the batch, and all of a rank that has no rows.
        let outgoing = Scratch::zeroed(gpu, most)?;
        let reduced = Scratch::new(gpu, split.bytes(spec, Message::Reduced))?;
        Ok(Self { outgoing, reduced, incoming: Scratch::new(gpu, most)?, pinned })
    }

    pub fn scratch(&self) -> [&Scratch; 3] {
        [&self.outgoing, &self.reduced, &self.incoming]
    }

    pub fn outgoing(&self) -> CUdeviceptr {
        self.outgoing.address()
    }

    pub fn incoming(&self, message: Message) -> CUdeviceptr {
        if message == Message::Reduced { &self.reduced } else { &self.incoming }.address()
    }

    pub fn on_host(&mut self, bytes: usize) -> (&[u8], &mut [u8]) {
        let [outgoing, incoming] = &mut self.pinned;
        (&outgoing[..bytes], &mut incoming[..bytes])
    }

    pub fn download(&mut self, gpu: &Gpu, bytes: usize) -> Result<()> {
        let from = self.outgoing();
        // SAFETY: both have the same size, and the copy is waited for.
        unsafe { result::memcpy_dtoh_async(&mut self.pinned[0][..bytes], from, gpu.enter()?) }.or_error()?;
        gpu.wait().or_error()
    }

    /// `bytes` are those of the message.
    pub fn upload(&mut self, gpu: &Gpu, message: Message, bytes: usize) -> Result<()> {
        // SAFETY: the buffer holds the message, and the copy is waited for.
        unsafe { result::memcpy_htod_async(self.incoming(message), &self.pinned[1][..bytes], gpu.enter()?) }
            .or_error()?;
        gpu.wait().or_error()
    }
}
