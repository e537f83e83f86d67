//! The CPU backend.

mod buffer;
mod convert;
#[cfg(any(feature = "ndarray", feature = "nalgebra"))]
mod interop;
pub(crate) mod reorder;
mod solve;

use std::fmt;

use crate::device::Backend;
use crate::error::{check_copy_len, try_vec};
use crate::problem::Spec;
use crate::reorder::ReorderSpec;
use crate::{Device, Element, Result};
pub use buffer::HostBuffer;
pub(crate) use buffer::HostPointer;

/// The host's processor, using the current rayon thread pool. Its calls return when the work is done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cpu;

impl Cpu {
    /// The host's processor.
    pub fn new() -> Self {
        Self
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("cpu")
    }
}

impl Backend for Cpu {
    type Handle = buffer::HostPointer;
    type Solver = solve::CpuSolver;
    type ReorderEngine = reorder::CpuReorder;

    fn handle_at(start: *mut u8) -> Self::Handle {
        buffer::HostPointer(start)
    }

    fn changes_while_borrowed(_: Self::Handle) -> bool {
        false
    }

    fn solver(&self, spec: &Spec) -> Result<Self::Solver> {
        solve::CpuSolver::new(spec)
    }

    fn reorder_engine(&self, spec: &ReorderSpec) -> Result<Self::ReorderEngine> {
        reorder::CpuReorder::new(spec)
    }
}

impl Device for Cpu {
    type Array<E: Element> = Vec<E>;

    fn upload<E: Element>(&self, values: &[E]) -> Result<Vec<E>> {
        let mut copy = self.zeros(values.len())?;
        copy.copy_from_slice(values);
        Ok(copy)
    }

    fn upload_into<E: Element>(&self, values: &[E], array: &mut Vec<E>) -> Result<()> {
        check_copy_len(values, array.len())?;
        array.copy_from_slice(values);
        Ok(())
    }

    fn zeros<E: Element>(&self, len: usize) -> Result<Vec<E>> {
        try_vec(E::default(), len)
    }

    fn download<E: Element>(&self, array: &Vec<E>) -> Result<Vec<E>> {
        self.upload(array)
    }

    fn download_into<E: Element>(&self, array: &Vec<E>, values: &mut [E]) -> Result<()> {
        check_copy_len(values, array.len())?;
        values.copy_from_slice(array);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
