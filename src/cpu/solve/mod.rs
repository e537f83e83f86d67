use super::Cpu;
use crate::device::{SolveBuffers, Solver};
use crate::problem::Spec;
use crate::{Error, Result, Statuses, Strategy};

pub enum CpuSolver {}

impl CpuSolver {
    pub(crate) fn new(_: &Spec) -> Result<Self> {
        Err(Error::unsupported(Strategy::NATIVE, "the CPU solver is not written yet"))
    }
}

impl Solver<Cpu> for CpuSolver {
    unsafe fn solve(&mut self, _: &Spec, _: &SolveBuffers<Cpu>) -> Result<()> {
        match *self {}
    }
    fn statuses(&self) -> Result<Statuses> {
        match *self {}
    }
    fn failures(&self) -> Result<u64> {
        match *self {}
    }
    fn reset_failures(&mut self) -> Result<()> {
        match *self {}
    }
    fn strategy(&self) -> Strategy {
        match *self {}
    }
    fn scratch_bytes(&self) -> usize {
        match *self {}
    }
}
