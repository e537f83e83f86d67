//! What measuring needs of a device.

use std::collections::HashMap;

use num_complex::Complex;

use super::check::CheckedSystems;
use super::data::FillPattern;
use crate::{Buffer, BufferMut, Device, ElementType, Operand, Result, View, ViewMut};

/// The widest access, and the unit that memory is handed out in.
pub(super) type Chunk = Complex<f64>;
pub(super) const CHUNK: usize = size_of::<Chunk>();

/// A device that work can be timed and checked on: the CPU or a GPU.
pub trait Measurable: Device {
    #[doc(hidden)]
    type Instruments: Instruments<Self>;
}

/// Takes marks in the order of a device's work.
pub trait Clock: Send {
    /// Forgets earlier marks and takes the first.
    fn start(&mut self) -> Result<()>;

    fn mark(&mut self) -> Result<()>;

    /// Waits for the last mark, and gives the microseconds between each mark and the next.
    fn intervals(&mut self) -> Result<Vec<f64>>;
}

/// Operations on raw addresses, in the order of the device's stream.
///
/// Each unsafe one needs every address that it is given or that its argument describes to lie in a [`Slab`] of
/// this device that nothing else is using.
pub trait Instruments<D: Device>: Sized + Send {
    fn new(device: &D) -> Result<Self>;

    fn clock(device: &D) -> Result<Box<dyn Clock>>;

    fn address(array: &mut D::Array<Chunk>) -> u64;

    unsafe fn set_bytes(&self, to: u64, value: u8, bytes: usize) -> Result<()>;

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()>;

    unsafe fn fill(&self, pattern: &FillPattern) -> Result<()>;

    /// Waits for the answer.
    unsafe fn worst_ratio(&self, systems: &CheckedSystems) -> Result<f64>;
}

/// Untyped memory that only ever grows.
pub(super) struct Slab<D: Device> {
    pub array: D::Array<Chunk>,
    pub bytes: usize,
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

/// A slab for each operand.
pub(super) struct Slabs<D: Device>(pub HashMap<Operand, Slab<D>>);

impl<D: Measurable> Slabs<D> {
    pub fn new(device: &D) -> Result<Self> {
        Operand::every().map(|operand| Ok((operand, Slab::new(device)?))).collect::<Result<_>>().map(Self)
    }

    pub fn of(&mut self, operand: Operand) -> &mut Slab<D> {
        self.0.get_mut(&operand).expect("each operand has a slab")
    }

    /// Any number of them, which must differ.
    #[cfg(feature = "cuda")]
    pub fn each(&mut self, operands: impl IntoIterator<Item = Operand>) -> Vec<&mut Slab<D>> {
        let mut all: HashMap<_, _> = self.0.iter_mut().collect();
        operands.into_iter().map(|operand| all.remove(&operand).expect("each operand has a slab")).collect()
    }

    #[cfg(feature = "unstable-measure")]
    pub fn several<const N: usize>(&mut self, operands: [Operand; N]) -> [&mut Slab<D>; N] {
        self.0.get_disjoint_mut(operands.each_ref()).map(|slab| slab.expect("each operand has a slab"))
    }
}
