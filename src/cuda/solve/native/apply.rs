//! `y = alpha A x + beta y`, by kernels/solve/apply.cu.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::walk::{APPLY, Walker};
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::memory::{Access, DeviceHandle};
use crate::cuda::solve::Call;
use crate::device::Multiplier;
use crate::problem::{Bound, Given, Spec};

pub struct GpuMultiplier {
    pub(crate) gpu: Gpu,
    /// `None` for a problem with no unknowns.
    walker: Option<Walker>,
}

impl GpuMultiplier {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let walker = (!spec.is_empty()).then(|| Walker::new(gpu.context()?, &APPLY, spec, None));
        Ok(Self { gpu: gpu.clone(), walker: walker.transpose()? })
    }

    /// # Safety
    /// The context must be current. The spec must be this one's or a part of it, and not empty. The origins must be those
    /// of buffers that fit it, and that are free for this use when the stream gets to it.
    pub(crate) unsafe fn enqueue(
        &self,
        stream: CUstream,
        spec: &Spec,
        origins: &Given<CUdeviceptr>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.walker.as_ref().expect("there are unknowns").enqueue(spec, &Call::new(stream, origins), 0)
        }
    }
}

impl Multiplier<Gpu> for GpuMultiplier {
    unsafe fn apply(&self, spec: &Spec, buffers: &Given<Bound<DeviceHandle>>) -> Result<()> {
        let (stream, mut access) = (self.gpu.enter()?, Access::new(&self.gpu));
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. cudarc frees them in stream
        // order, after the work that `access` records.
        unsafe { self.enqueue(stream, spec, &access.origins(buffers)?) }
    }
}
