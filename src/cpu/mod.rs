//! The CPU backend.

mod buffer;
mod convert;
#[cfg(any(feature = "ndarray", feature = "nalgebra"))]
mod interop;
mod reorder;
mod solve;

use std::fmt;

use crate::device::Backend;
use crate::error::try_vec;
use crate::problem::Spec;
use crate::reorder::ReorderSpec;
use crate::{Device, Element, Result};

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

    fn zeros<E: Element>(&self, len: usize) -> Result<Vec<E>> {
        try_vec(E::default(), len)
    }

    fn download<E: Element>(&self, array: &Vec<E>) -> Result<Vec<E>> {
        self.upload(array)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
