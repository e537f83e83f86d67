//! What the CPU gives to plans: its solver, its reordering and its arrays.

use super::buffer::HostPointer;
use super::device::Cpu;
use super::reorder::CpuReorder;
use super::solve::{CpuEstimator, CpuMultiplier, CpuRank, CpuSolver};
use crate::device::Backend;
use crate::error::{check_copy_len, try_vec};
use crate::problem::Spec;
use crate::ranks::split::Split;
use crate::reorder::ReorderSpec;
use crate::{Device, Element, Result};

impl Backend for Cpu {
    type Handle = HostPointer;
    type Solver = CpuSolver;
    type Multiplier = CpuMultiplier;
    type Estimator = CpuEstimator;
    type ReorderEngine = CpuReorder;
    type RankEngine = CpuRank;

    fn handle_at(start: *mut u8) -> Self::Handle {
        HostPointer(start)
    }

    fn changes_while_borrowed(_: Self::Handle) -> bool {
        false
    }

    fn solver(&self, spec: &Spec) -> Result<Self::Solver> {
        CpuSolver::new(spec)
    }

    fn multiplier(&self, spec: &Spec) -> Result<Self::Multiplier> {
        Ok(CpuMultiplier::new(spec))
    }

    fn estimator(&self, spec: &Spec) -> Result<Self::Estimator> {
        CpuEstimator::new(spec)
    }

    fn reorder_engine(&self, spec: &ReorderSpec) -> Result<Self::ReorderEngine> {
        CpuReorder::new(spec)
    }

    fn rank_engine(&self, spec: &Spec, split: &Split) -> Result<CpuRank> {
        CpuRank::new(spec, split)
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
        check_copy_len::<E>(values.len(), array.len())?;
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
        check_copy_len::<E>(values.len(), array.len())?;
        values.copy_from_slice(array);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}
