//! Solving on the GPU: a strategy's engine behind the checks that every strategy shares.

mod cusparse;
pub(crate) mod estimate;
mod ledger;
mod native;

use cudarc::driver::CudaView;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::Gpu;
use super::access::Access;
use crate::device::{SolveBuffers, Solver};
use crate::factored::Diagnosis;
use crate::problem::Spec;
use crate::view::Bound;
use crate::{Error, Plan, Result, Statuses, Strategy};
pub(super) use ledger::Ledger;
use native::{GpuFactors, Native};

/// The origin of each of `Spec::arrays`. In place, the last two are equal.
pub(crate) type Origins = [CUdeviceptr; 5];

/// One strategy's kernels and scratch for one `Spec`.
pub(crate) trait Engine: Send + Sync {
    /// Queues a whole solve on `stream`, statuses included. It neither allocates nor waits, so `stream` may be
    /// capturing.
    ///
    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `origins` must be those of
    /// buffers that fit the spec, and `ledger` must have been made for it.
    unsafe fn enqueue(&self, stream: CUstream, origins: &Origins, ledger: &Ledger) -> Result<()>;

    fn strategy(&self) -> Strategy;

    fn scratch_bytes(&self) -> usize;

    fn as_native(&self) -> Option<&Native> {
        None
    }
}

pub struct GpuSolver {
    gpu: Gpu,
    ledger: Ledger,
    /// `None` for an empty problem.
    engine: Option<Box<dyn Engine>>,
    strategy: Strategy,
    /// That of the tuner that made the plan. It still holds when factoring changes the engine.
    pub(crate) scratch_limit: Option<usize>,
}

impl GpuSolver {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let asked = spec.strategy.unwrap_or(Strategy::NATIVE);
        let engine = match spec.strategy {
            _ if spec.is_empty() => None,
            Some(demanded) => Some(engine(gpu, spec, demanded)?),
            None => Some(cheapest_engine(gpu, spec)?),
        };
        let strategy = engine.as_ref().map_or(asked, |engine| engine.strategy());
        Ok(Self { gpu: gpu.clone(), ledger: Ledger::new(gpu, spec)?, engine, strategy, scratch_limit: None })
    }

    pub(super) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(super) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// # Safety
    /// As for `Engine::enqueue`.
    pub(super) unsafe fn enqueue(&self, stream: CUstream, origins: &Origins) -> Result<()> {
        // SAFETY: the caller's promise, and the ledger was made for the engine's spec.
        self.engine.iter().try_for_each(|engine| unsafe { engine.enqueue(stream, origins, &self.ledger) })
    }

    /// # Safety
    /// As for `Engine::enqueue`, with factors that this solver made.
    pub(super) unsafe fn enqueue_factored(
        &self,
        stream: CUstream,
        origins: &Origins,
        factors: &GpuFactors,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { factors.enqueue(self.native(), stream, origins, &self.ledger) }
    }

    fn turn_native(&mut self, spec: &Spec) -> Result<()> {
        let native = engine(&self.gpu, spec, Strategy::NATIVE)?;
        let bytes = self.ledger.bytes() + native.scratch_bytes();
        if let Some(limit) = self.scratch_limit.filter(|&limit| bytes > limit) {
            let reason = format!(
                "it cannot keep factors, and `native` needs {bytes} bytes of scratch where the limit is {limit}"
            );
            return Err(Error::unsupported(self.strategy, reason));
        }
        (self.strategy, self.engine) = (native.strategy(), Some(native));
        Ok(())
    }

    fn native(&self) -> &Native {
        let native = self.engine.as_ref().and_then(|engine| engine.as_native());
        native.expect("only native plans that have systems are factored")
    }
}

impl Plan<Gpu> {
    /// Each system's [`Status`](crate::Status) as its code, where it lies on the device, without waiting.
    /// The address never changes, and the codes mean nothing before the first solve.
    ///
    /// The view takes part in cudarc's event tracking, so work on any stream sees the codes of the last solve that
    /// was queued before it. cudarc remembers only the latest reader, so if several streams read the view, join the
    /// others to the plan's stream before it solves again or is dropped.
    pub fn device_status(&self) -> Result<CudaView<'_, u8>> {
        self.spec.check_has_status()?;
        self.solver.ledger.status_codes().lend(&self.solver.gpu)
    }
}

fn engine(gpu: &Gpu, spec: &Spec, strategy: Strategy) -> Result<Box<dyn Engine>> {
    Ok(match strategy.is_native() {
        true => Box::new(Native::new(gpu, spec, strategy.shape)?),
        false => Box::new(cusparse::Cusparse::new(gpu, spec, strategy)?),
    })
}

/// Nobody asked for cuSPARSE, so if it is missing or has no room for its copies, the native solver stands in.
fn cheapest_engine(gpu: &Gpu, spec: &Spec) -> Result<Box<dyn Engine>> {
    let cheapest = estimate::cheapest(spec, &gpu.limits_with_clusters()?);
    match engine(gpu, spec, cheapest) {
        Err(error) if !cheapest.is_native() => {
            log::info!("passing over {cheapest}: {error}");
            engine(gpu, spec, Strategy::NATIVE)
        }
        outcome => outcome,
    }
}

/// Checks the buffers of a solve and waits for them on the stream.
///
/// # Safety
/// As for `Solver::solve`, for as long as `access` lives.
pub(super) unsafe fn origins(access: &mut Access<'_>, buffers: &SolveBuffers<Gpu>) -> Result<Origins> {
    let [lower, diag, upper] = &buffers.matrix;
    // SAFETY: the caller's promise.
    unsafe {
        let solution = access.write(&buffers.solution)?;
        let rhs = buffers.rhs.as_ref().map_or(Ok(solution), |rhs| access.read(rhs))?;
        Ok([access.read(lower)?, access.read(diag)?, access.read(upper)?, rhs, solution])
    }
}

impl Solver<Gpu> for GpuSolver {
    type Factors = GpuFactors;

    unsafe fn solve(&mut self, _: &Spec, buffers: &SolveBuffers<Gpu>) -> Result<()> {
        let stream = self.gpu.enter()?;
        let mut access = Access::new(&self.gpu);
        access.write_own(self.ledger.status_codes())?;
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. cudarc frees them in stream
        // order, after the work that `access` records.
        unsafe { self.enqueue(stream, &origins(&mut access, buffers)?) }
    }

    unsafe fn factor(
        &mut self,
        spec: &Spec,
        matrix: &[Bound<Gpu>; 3],
    ) -> Result<(Option<GpuFactors>, Diagnosis)> {
        if !self.strategy.is_native() {
            self.turn_native(spec)?;
        }
        self.gpu.enter()?;
        let (mut access, [lower, diag, upper]) = (Access::new(&self.gpu), matrix);
        // SAFETY: as in `solve`.
        unsafe {
            let matrix = [access.read(lower)?, access.read(diag)?, access.read(upper)?];
            GpuFactors::new(&self.gpu, spec, self.native(), matrix)
        }
    }

    unsafe fn solve_factored(
        &mut self,
        _: &Spec,
        buffers: &SolveBuffers<Gpu>,
        factors: &GpuFactors,
    ) -> Result<()> {
        let stream = self.gpu.enter()?;
        let mut access = Access::new(&self.gpu);
        access.write_own(self.ledger.status_codes())?;
        // SAFETY: as in `solve`, and the factors were made by this solver.
        unsafe { self.enqueue_factored(stream, &origins(&mut access, buffers)?, factors) }
    }

    fn statuses(&self) -> Result<Statuses> {
        self.ledger.statuses(&self.gpu)
    }

    fn failures(&self) -> Result<u64> {
        self.ledger.failures(&self.gpu)
    }

    fn reset_failures(&mut self) -> Result<()> {
        self.ledger.reset_failures(&self.gpu)
    }

    fn strategy(&self) -> Strategy {
        self.strategy
    }

    fn scratch_bytes(&self) -> usize {
        self.ledger.bytes() + self.engine.as_ref().map_or(0, |engine| engine.scratch_bytes())
    }
}
