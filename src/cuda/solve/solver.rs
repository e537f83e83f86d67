//! The safe way to solve: an engine on one stream, with memory of its own.

use cudarc::driver::CudaView;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::call::Call;
use super::engine::{Engine, Kernels};
use super::native::{GpuFactors, Native};
use super::statuses::OwnedStatuses;
use crate::cuda::Gpu;
use crate::cuda::memory::{Access, Allocation, DeviceHandle};
use crate::device::Solver;
use crate::factored::Diagnosis;
use crate::problem::{Bound, Given, Operands, Spec};
use crate::{Error, Plan, Result, Statuses, Strategy};

pub struct GpuSolver {
    pub(super) engine: Engine,
    pub(super) scratch: Allocation,
    pub(crate) statuses: OwnedStatuses,
    pub(crate) gpu: Gpu,
    /// That of the tuner that made the plan. It still holds when factoring changes the engine.
    pub(crate) scratch_limit: Option<usize>,
}

impl GpuSolver {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let (scratch, engine) =
            Engine::choose(gpu.context()?, spec, |engine| Ok((engine.regions.allocate(gpu)?, engine)))?;
        let statuses = OwnedStatuses::new(gpu, spec)?;
        Ok(Self { engine, scratch, statuses, gpu: gpu.clone(), scratch_limit: None })
    }

    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `origins` must be those of buffers that
    /// fit the spec or the `part` of it, and any factors must be this solver's.
    pub(crate) unsafe fn enqueue(
        &self,
        stream: CUstream,
        part: Option<&Spec>,
        origins: &Given<CUdeviceptr>,
        factors: Option<&GpuFactors>,
    ) -> Result<()> {
        let call = Call { part, ..self.call(stream, origins) };
        // SAFETY: the caller's promise, and the rest of the call was made for this engine.
        let queued = unsafe {
            match factors {
                Some(factors) => factors.enqueue(self.native(), &call),
                None => self.engine.enqueue(&call),
            }
        };
        queued.inspect_err(|_| self.statuses.note_interruption())
    }

    fn call<'a>(&'a self, stream: CUstream, origins: &'a Given<CUdeviceptr>) -> Call<'a> {
        Call {
            statuses: self.statuses.buffers(),
            regions: &self.scratch.addresses,
            ..Call::new(stream, origins)
        }
    }

    fn turn_native(&mut self, spec: &Spec) -> Result<()> {
        let native = Engine::new(self.gpu.context()?, spec, Strategy::NATIVE)?;
        let bytes = self.statuses.bytes().saturating_add(native.regions.bytes());
        if let Some(limit) = self.scratch_limit.filter(|&limit| bytes > limit) {
            let reason = format!(
                "it cannot keep factors, and `native` needs {bytes} bytes of scratch where the limit is {limit}"
            );
            return Err(Error::unsupported(self.engine.strategy, reason));
        }
        (self.scratch, self.engine) = (native.regions.allocate(&self.gpu)?, native);
        Ok(())
    }

    fn native(&self) -> &Native {
        match &self.engine.kernels {
            Kernels::Native(native) => native,
            _ => unreachable!("only native plans that have systems are factored"),
        }
    }
}

impl Plan<Gpu> {
    /// Each system's [`Status`](crate::Status) as its code, where it lies on the device, without waiting.
    /// The address never changes, and the codes mean nothing before the first solve. In a plan with a
    /// [capacity](crate::Problem::with_capacity_along) each keeps its place, and a solve leaves those of unused systems alone.
    ///
    /// The view takes part in cudarc's event tracking, so work on any stream sees the codes of the last solve that
    /// was queued before it. cudarc remembers only the latest reader, so if several streams read the view, join the
    /// others to the plan's stream before it solves again or is dropped.
    pub fn device_status(&self) -> Result<CudaView<'_, u8>> {
        self.spec.check_has_status()?;
        self.solver.statuses.codes.lend(&self.solver.gpu)
    }
}

impl Solver<Gpu> for GpuSolver {
    type Factors = GpuFactors;

    unsafe fn solve(
        &mut self,
        spec: &Spec,
        buffers: &Given<Bound<DeviceHandle>>,
        factors: Option<&GpuFactors>,
    ) -> Result<()> {
        let stream = self.gpu.enter()?;
        let mut access = Access::new(&self.gpu);
        access.write_own(&self.statuses.codes)?;
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. cudarc frees them in stream
        // order, after the work that `access` records.
        unsafe { self.enqueue(stream, spec.is_part().then_some(spec), &access.origins(buffers)?, factors) }
    }

    unsafe fn factor(
        &mut self,
        spec: &Spec,
        matrix: &Operands<Bound<DeviceHandle>>,
    ) -> Result<(Option<GpuFactors>, Diagnosis)> {
        let stream = self.gpu.enter()?;
        if !self.engine.strategy.is_native() {
            self.turn_native(spec)?;
        }
        // The plan's own statuses are left alone.
        let (statuses, mut access) = (OwnedStatuses::new(&self.gpu, spec)?, Access::new(&self.gpu));
        // SAFETY: as in `solve`.
        unsafe {
            let origins = access.origins(&Given::of(matrix.clone()))?;
            let call = Call { statuses: statuses.buffers(), ..self.call(stream, &origins) };
            GpuFactors::new(&self.gpu, spec, self.native(), call, &statuses.codes)
        }
    }

    fn statuses(&self, count: usize) -> Result<Statuses> {
        self.statuses.read(&self.gpu, count)
    }

    fn failures(&self) -> Result<u64> {
        self.statuses.failures()
    }

    fn poll_failures(&self) -> u64 {
        self.statuses.failures_so_far()
    }

    fn reset_failures(&mut self) -> Result<()> {
        self.statuses.reset_failures(&self.gpu)
    }

    fn strategy(&self) -> Strategy {
        self.engine.strategy
    }

    fn scratch_bytes(&self) -> usize {
        self.statuses.bytes() + self.engine.regions.bytes()
    }
}
