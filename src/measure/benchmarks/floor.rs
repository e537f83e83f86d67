//! The least time that moving some bytes can take.

use bytemuck::Zeroable;

use crate::measure::data::{FillAxis, FillPattern};
use crate::measure::instruments::{CHUNK, Instruments, Measurable, Slab};
use crate::measure::timer::Timer;
use crate::measure::timing::Timing;
use crate::{ElementType, Layout, Result};

/// A device whose [`Floor`] can be measured: the CPU or a GPU.
pub trait HasFloor: Measurable {
    #[doc(hidden)]
    fn streamer(&self) -> Result<Box<dyn Streamer>>;

    /// At least the size of the last-level cache.
    fn cache_bytes(&self) -> usize;
}

pub trait Streamer: Send {
    /// Reads and writes this many chunks, once each.
    ///
    /// # Safety
    /// As for `Instruments`. `to` must have room for one chunk even if none is written.
    unsafe fn stream(&self, from: u64, read: usize, to: u64, written: usize) -> Result<()>;
}

/// The bytes that some work cannot avoid moving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Each input, once.
    pub read: usize,
    /// Each output, once.
    pub written: usize,
}

/// Work that only moves bytes, over random data of its own. Its memory grows to the largest traffic and is reused.
pub struct Floor<D: HasFloor> {
    device: D,
    instruments: D::Instruments,
    streamer: Box<dyn Streamer>,
    source: Slab<D>,
    pub(in crate::measure) target: Slab<D>,
}

impl<D: HasFloor> Floor<D> {
    /// A floor that holds no memory yet.
    pub fn new(device: &D) -> Result<Self> {
        let (source, target) = (Slab::new(device)?, Slab::new(device)?);
        let (instruments, streamer) = (D::Instruments::new(device)?, device.streamer()?);
        Ok(Self { device: device.clone(), instruments, streamer, source, target })
    }

    /// Times a kernel that streams this much in and out, rounded up to 16 bytes.
    pub fn time(&mut self, timer: &mut Timer, traffic: Traffic) -> Result<Timing> {
        self.reserve(traffic)?;
        timer.time(|| self.stream(traffic))
    }

    /// Times the device's own copy of `bytes`, which moves twice as many.
    pub fn time_copy(&mut self, timer: &mut Timer, bytes: usize) -> Result<Timing> {
        self.reserve(Traffic { read: bytes, written: bytes })?;
        // SAFETY: both slabs have room.
        timer.time(|| unsafe { self.instruments.copy(self.source.address(), self.target.address(), bytes) })
    }

    /// Evicts everything else. It reads, because lines left dirty would be written back on the next run's time.
    pub fn flush_cache(&mut self) -> Result<()> {
        let traffic = Traffic { read: 3 * self.device.cache_bytes(), written: 0 };
        self.reserve(traffic)?;
        self.stream(traffic)
    }

    fn reserve(&mut self, traffic: Traffic) -> Result<()> {
        self.target.reserve(&self.device, traffic.written)?;
        if self.source.reserve(&self.device, traffic.read)? {
            // SAFETY: the pattern covers just the slab.
            unsafe { self.instruments.fill(&noise(self.source.address(), self.source.bytes))? };
        }
        Ok(())
    }

    fn stream(&mut self, Traffic { read, written }: Traffic) -> Result<()> {
        assert!(read <= self.source.bytes && written <= self.target.bytes, "the memory was reserved");
        let (from, to) = (self.source.address(), self.target.address());
        // SAFETY: slabs hold whole chunks, one at least, and both have room.
        unsafe { self.streamer.stream(from, read.div_ceil(CHUNK), to, written.div_ceil(CHUNK)) }
    }
}

/// Random bits, near enough, over whole chunks.
fn noise(first: u64, bytes: usize) -> FillPattern {
    let (element, count) = (ElementType::C64, (bytes / ElementType::C64.size()) as u64);
    let axes = [FillAxis { extent: count, stride: 1, system_step: 0 }; Layout::MAX_AXES];
    let element = element as u32;
    FillPattern {
        first,
        count,
        axes,
        axis_count: 1,
        element,
        rows: count,
        spread: 1.0,
        ..FillPattern::zeroed()
    }
}
