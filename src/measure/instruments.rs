//! What measuring needs of a device.

use num_complex::Complex;

use super::check::CheckJob;
use super::data::FillJob;
use super::timer::Clock;
use crate::{Buffer, BufferMut, Device, ElementType, Result, View, ViewMut};

/// The widest access, and the unit that memory is handed out in.
pub(super) type Chunk = Complex<f64>;
pub(super) const CHUNK: usize = size_of::<Chunk>();

/// A device that work can be timed and checked on: the CPU or a GPU.
pub trait Measurable: Device {
    #[doc(hidden)]
    type Instruments: Instruments<Self>;
}

/// Operations on raw addresses, in the order of the device's stream.
///
/// Each unsafe one needs every address that it is given or that its job describes to lie in a [`Slab`] of
/// this device that nothing else is using.
pub trait Instruments<D: Device>: Sized + Send {
    fn new(device: &D) -> Result<Self>;

    fn clock(device: &D) -> Result<Box<dyn Clock>>;

    fn address(array: &mut D::Array<Chunk>) -> u64;

    /// At least the size of the last-level cache.
    fn cache_bytes(&self) -> usize;

    unsafe fn set_bytes(&self, to: u64, value: u8, bytes: usize) -> Result<()>;

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()>;

    /// Reads and writes this many chunks, once each. `to` must have room for one even if none is written.
    unsafe fn stream(&self, from: u64, read: usize, to: u64, written: usize) -> Result<()>;

    unsafe fn fill(&self, job: &FillJob) -> Result<()>;

    /// Waits for the answer.
    unsafe fn worst_ratio(&self, job: &CheckJob) -> Result<f64>;
}

/// Untyped memory that only ever grows.
pub(super) struct Slab<D: Device> {
    pub array: D::Array<Chunk>,
    bytes: usize,
}

impl<D: Measurable> Slab<D> {
    pub fn new(device: &D) -> Result<Self> {
        Ok(Self { array: device.zeros(1)?, bytes: CHUNK })
    }

    /// Makes room for `bytes`, and says whether that lost the contents.
    pub fn reserve(&mut self, device: &D, bytes: usize) -> Result<bool> {
        let must_grow = bytes > self.bytes;
        if must_grow {
            // The old memory goes first, so that both need not fit at once.
            *self = Self::new(device)?;
            let chunks = bytes.div_ceil(CHUNK);
            *self = Self { array: device.zeros(chunks)?, bytes: chunks * CHUNK };
        }
        Ok(must_grow)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn address(&mut self) -> u64 {
        D::Instruments::address(&mut self.array)
    }

    pub fn view(&self, element: ElementType, len: usize) -> View<'_, D> {
        self.array.as_input().recast(element, len)
    }

    pub fn view_mut(&mut self, element: ElementType, len: usize) -> ViewMut<'_, D> {
        self.array.as_output().recast(element, len)
    }
}
