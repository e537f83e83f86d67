//! The scratch that a compiled plan needs, as sizes. Who runs the plan supplies the memory.

use cudarc::driver::result;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::scratch::Scratch;
use crate::cuda::Gpu;
use crate::cuda::driver::OrError;
use crate::{Error, Result};

/// That of the driver's allocations, which cuSPARSE relies on.
pub(crate) const ALIGNMENT: usize = 256;

/// The index of a region, and so of its address.
pub(crate) type Region = usize;

/// The size of each region, and the byte that it must hold before its first solve, if any. Each solve leaves such a
/// region fit for the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Regions(Vec<(usize, Option<u8>)>);

impl Regions {
    pub fn reserve(&mut self, bytes: usize, fill: Option<u8>) -> Region {
        self.0.push((bytes, fill));
        self.0.len() - 1
    }

    pub fn followed_by(mut self, others: &Self) -> Self {
        self.0.extend(&others.0);
        self
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|&(bytes, _)| bytes).fold(0, usize::saturating_add)
    }

    /// Each region is an allocation of its own, so that a memory checker sees an overrun of any.
    pub fn allocate(&self, gpu: &Gpu) -> Result<Allocation> {
        let parts = self.0.iter().map(|&(bytes, fill)| match fill {
            Some(byte) => Scratch::repeating(gpu, byte, bytes),
            None => Scratch::new(gpu, bytes),
        });
        let parts: Vec<_> = parts.collect::<Result<_>>().map_err(|error| match error {
            // The one allocation that failed says little about how much is needed.
            Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: self.bytes() },
            other => other,
        })?;
        Ok(Allocation { addresses: parts.iter().map(Scratch::address).collect(), parts })
    }

    /// Lays the regions out in one block. Those without a fill come first, in their order.
    pub fn packed(&self) -> Block {
        let mut order: Vec<Region> = (0..self.0.len()).collect();
        order.sort_by_key(|&region| self.0[region].1);
        let mut block = Block { offsets: vec![0; self.0.len()], fills: Vec::new(), bytes: 0 };
        for alike in order.chunk_by(|&one, &next| self.0[one].1 == self.0[next].1) {
            let start = block.bytes;
            for &region in alike {
                let padded = self.0[region].0.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
                (block.offsets[region], block.bytes) = (block.bytes, block.bytes.saturating_add(padded));
            }
            let fill = self.0[alike[0]].1.filter(|_| block.bytes > start);
            block.fills.extend(fill.map(|byte| (byte, start..block.bytes)));
        }
        block
    }
}

/// Regions that a plan owns.
pub(crate) struct Allocation {
    pub parts: Vec<Scratch>,
    pub addresses: Vec<CUdeviceptr>,
}

/// Regions within one block that a caller lends.
pub(crate) struct Block {
    offsets: Vec<usize>,
    fills: Vec<(u8, std::ops::Range<usize>)>,
    pub bytes: usize,
}

impl Block {
    pub fn addresses(&self, start: CUdeviceptr) -> Vec<CUdeviceptr> {
        self.offsets.iter().map(|&offset| start + offset as u64).collect()
    }

    /// Queues the fills.
    ///
    /// # Safety
    /// The context must be current, and the block at `start` free for writing when the stream gets to it.
    pub unsafe fn initialise(&self, start: CUdeviceptr, stream: CUstream) -> Result<()> {
        self.fills.iter().try_for_each(|(byte, range)| {
            // SAFETY: the caller's promise.
            unsafe { result::memset_d8_async(start + range.start as u64, *byte, range.len(), stream) }
                .or_error()
        })
    }
}
