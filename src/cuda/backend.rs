//! The GPU as a `Device`.

use super::reorder::GpuReorder;
use super::solve::{GpuEstimator, GpuMultiplier, GpuRank, GpuSolver};
use super::{DeviceArray, Gpu};
use crate::cuda::driver::OrError;
use crate::cuda::memory::{DeviceHandle, Memory};
use crate::device::Backend;
use crate::error::try_vec;
use crate::problem::Spec;
use crate::ranks::split::Split;
use crate::reorder::ReorderSpec;
use crate::{Device, Element, Result};

impl Backend for Gpu {
    type Handle = DeviceHandle;
    type Solver = GpuSolver;
    type Multiplier = GpuMultiplier;
    type Estimator = GpuEstimator;
    type ReorderEngine = GpuReorder;
    type RankEngine = GpuRank;

    fn handle_at(start: *mut u8) -> DeviceHandle {
        DeviceHandle(Memory::Untracked(start.addr() as u64))
    }

    fn changes_while_borrowed(handle: DeviceHandle) -> bool {
        matches!(handle.0, Memory::Locked(_))
    }

    fn solver(&self, spec: &Spec) -> Result<GpuSolver> {
        GpuSolver::new(self, spec)
    }

    fn multiplier(&self, spec: &Spec) -> Result<GpuMultiplier> {
        GpuMultiplier::new(self, spec)
    }

    fn estimator(&self, spec: &Spec) -> Result<GpuEstimator> {
        GpuEstimator::new(self, spec)
    }

    fn reorder_engine(&self, spec: &ReorderSpec) -> Result<GpuReorder> {
        GpuReorder::new(self, spec)
    }

    fn rank_engine(&self, spec: &Spec, split: &Split) -> Result<GpuRank> {
        GpuRank::new(self, spec, split)
    }
}

impl Device for Gpu {
    type Array<E: Element> = DeviceArray<E>;

    fn upload<E: Element>(&self, values: &[E]) -> Result<DeviceArray<E>> {
        let mut array = self.zeros(values.len())?;
        self.upload_into(values, &mut array)?;
        Ok(array)
    }

    fn upload_into<E: Element>(&self, values: &[E], array: &mut DeviceArray<E>) -> Result<()> {
        array.copy_from(self, values)
    }

    fn zeros<E: Element>(&self, len: usize) -> Result<DeviceArray<E>> {
        DeviceArray::zeros(self, len)
    }

    fn download<E: Element>(&self, array: &DeviceArray<E>) -> Result<Vec<E>> {
        let mut values = try_vec(E::default(), array.len())?;
        self.download_into(array, &mut values)?;
        Ok(values)
    }

    fn download_into<E: Element>(&self, array: &DeviceArray<E>, values: &mut [E]) -> Result<()> {
        array.copy_to(self, values)
    }

    fn synchronize(&self) -> Result<()> {
        self.enter()?;
        self.stream().synchronize().or_error()
    }
}
