//! This crate's own kernels.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::{Engine, Ledger, Origins};
use crate::cuda::Gpu;
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{Error, Result, Strategy};

pub(super) enum Native {}

impl Native {
    pub fn new(_: &Gpu, _: &Spec, _: Option<KernelShape>) -> Result<Self> {
        Err(Error::unsupported(Strategy::NATIVE, "it is not written yet"))
    }
}

impl Engine for Native {
    unsafe fn enqueue(&mut self, _: CUstream, _: &Origins, _: &Ledger) -> Result<()> {
        match *self {}
    }
    fn strategy(&self) -> Strategy {
        match *self {}
    }
    fn scratch_bytes(&self) -> usize {
        match *self {}
    }
}

/// Where another solver leaves its answers: a dense array of the arithmetic type, with systems numbered as
/// their statuses are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub row_stride: isize,
    pub system_stride: isize,
}

/// Puts another solver's answers under the contract: checks each, stores those that pass as the solution,
/// repairs the rest, and writes the statuses.
pub(super) enum Verifier {}

impl Verifier {
    /// With `None`, the answers are already in the solution, which must be of the arithmetic type and out of
    /// place.
    pub fn new(_: &Gpu, _: &Spec, _: Option<Candidate>) -> Result<Self> {
        Err(Error::unsupported(Strategy::NATIVE, "it is not written yet"))
    }

    /// # Safety
    /// As for `Engine::enqueue`. `candidate` is the address of the answers, and the inputs are still intact.
    pub unsafe fn enqueue(
        &mut self,
        _: CUstream,
        _: &Origins,
        _candidate: CUdeviceptr,
        _: &Ledger,
    ) -> Result<()> {
        match *self {}
    }

    pub fn scratch_bytes(&self) -> usize {
        match *self {}
    }
}
