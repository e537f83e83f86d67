//! The least time that moving a job's bytes can take.

use super::data::FillJob;
use super::instruments::{CHUNK, Instruments, Slab};
use super::{Measurable, Timer, Timing};
use crate::Result;

/// The bytes that a job cannot avoid moving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Each input, once.
    pub read: usize,
    /// Each output, once.
    pub written: usize,
}

impl Traffic {
    /// Bytes read plus bytes written.
    pub fn total(self) -> usize {
        self.read.saturating_add(self.written)
    }
}

/// Work that only moves bytes, over random data of its own. Its memory grows to the largest job and is reused.
pub struct Floor<D: Measurable> {
    device: D,
    instruments: D::Instruments,
    source: Slab<D>,
    pub(super) target: Slab<D>,
}

impl<D: Measurable> Floor<D> {
    /// A floor that holds no memory yet.
    pub fn new(device: &D) -> Result<Self> {
        let (source, target) = (Slab::new(device)?, Slab::new(device)?);
        Ok(Self { device: device.clone(), instruments: D::Instruments::new(device)?, source, target })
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

    /// Evicts everything else. It reads, because lines left dirty would be written back on the next job's time.
    pub(super) fn flush_cache(&mut self) -> Result<()> {
        let traffic = Traffic { read: 3 * self.instruments.cache_bytes(), written: 0 };
        self.reserve(traffic)?;
        self.stream(traffic)
    }

    fn reserve(&mut self, traffic: Traffic) -> Result<()> {
        self.target.reserve(&self.device, traffic.written)?;
        if self.source.reserve(&self.device, traffic.read)? {
            // SAFETY: the job covers just the slab.
            unsafe { self.instruments.fill(&FillJob::noise(self.source.address(), self.source.bytes()))? };
        }
        Ok(())
    }

    fn stream(&mut self, Traffic { read, written }: Traffic) -> Result<()> {
        assert!(read <= self.source.bytes() && written <= self.target.bytes(), "the memory was reserved");
        let (from, to) = (self.source.address(), self.target.address());
        // SAFETY: slabs hold whole chunks, one at least, and both have room.
        unsafe { self.instruments.stream(from, read.div_ceil(CHUNK), to, written.div_ceil(CHUNK)) }
    }
}
