//! Host data through the GPU: the batch is cut into chunks, and one is copied while another is solved.

mod boxes;
mod chunks;
mod copier;
mod events;
mod pinned;
mod pipeline;
mod staging;
mod transfer;

use std::fmt;

use super::Gpu;
use crate::matrix::AnyMatrix;
use crate::problem::Spec;
use crate::{Arguments, Buffer, BufferMut, Cpu, Error, Matrix, Operand, Problem, Result, Statuses, Strategy};
pub use pinned::PinnedArray;
use pipeline::Pipeline;
pub use staging::StagingBuffer;

/// Everything needed to solve one [`Problem`] on a GPU again and again, with its data in host memory.
/// Made by [`Gpu::plan_host`].
///
/// It takes the buffers that a plan on the [`Cpu`] takes, in any layout, and returns when the answers are in
/// place. The GPU holds two chunks of systems at a time, so the batch may be larger than its memory.
/// A [`PinnedArray`] is copied at the full rate of the bus. Other memory first passes through pinned buffers of
/// the plan's, on the current rayon thread pool.
///
/// ```no_run
/// use tribatch::{Gpu, Layout, Problem, Tridiagonal};
///
/// let (n, batch) = (256, 100_000);
/// let gpu = Gpu::new(0)?;
/// let (off, diag) = (vec![-1.0f32; n * batch], vec![4.0f32; n * batch]);
/// // SAFETY: it is given to none of cudarc's copies.
/// let mut x = unsafe { gpu.pinned_zeros::<f32>(n * batch)? };
/// x.fill(1.0);
///
/// let mut plan = gpu.plan_host(&Problem::<f32>::new(Layout::strided(n, batch)).in_place())?;
/// plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x)?;
/// plan.status()?.all_solved()?;
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct HostPlan {
    spec: Spec,
    /// `None` for an empty problem.
    pipeline: Option<Pipeline>,
    has_solved: bool,
}

impl Gpu {
    /// Like [`plan`](crate::Device::plan), for data that starts and ends in host memory. It takes smaller chunks
    /// if device memory is short.
    pub fn plan_host<T>(&self, problem: &Problem<T>) -> Result<HostPlan> {
        self.plan_host_within(problem, usize::MAX)
    }

    /// Like [`plan_host`](Self::plan_host), for a plan that holds at most this much device memory. If that is too
    /// little for one system, the error is [`OutOfMemory`](Error::OutOfMemory).
    pub fn plan_host_within<T>(&self, problem: &Problem<T>, device_bytes: usize) -> Result<HostPlan> {
        HostPlan::new(self, Spec::new(problem)?, device_bytes)
    }
}

impl HostPlan {
    pub(crate) fn new(gpu: &Gpu, spec: Spec, device_bytes: usize) -> Result<Self> {
        if spec.capacity.is_some() {
            return Err(Error::invalid(
                "a plan for host data cuts one batch into chunks, so it takes no capacity",
            ));
        }
        let pipeline = (!spec.is_empty()).then(|| Pipeline::new(gpu, &spec, device_bytes)).transpose()?;
        Ok(Self { spec, pipeline, has_solved: false })
    }

    /// Solves into `x`, after the work that is queued on the GPU's stream, and waits. Success means that the call
    /// was well formed: [`status`](Self::status) says which systems have an answer.
    ///
    /// Misuse is refused before anything is written. After [`Error::Cuda`], some systems may have been stored.
    pub fn solve<'a>(
        &mut self,
        matrix: impl Matrix<'a, Cpu>,
        rhs: &(impl Buffer<Cpu> + ?Sized),
        x: &mut (impl BufferMut<Cpu> + ?Sized),
    ) -> Result<()> {
        self.solve_with(Arguments::new(x).with_matrix(AnyMatrix::of(&matrix)).with(Operand::Rhs, rhs))
    }

    /// Like [`solve`](Self::solve), for a problem that is [`in_place`](Problem::in_place): `x` holds the
    /// right-hand side, and then the answer.
    pub fn solve_in_place<'a>(
        &mut self,
        matrix: impl Matrix<'a, Cpu>,
        x: &mut (impl BufferMut<Cpu> + ?Sized),
    ) -> Result<()> {
        self.solve_with(Arguments::new(x).with_matrix(AnyMatrix::of(&matrix)))
    }

    /// Like [`solve`](Self::solve), with the arrays given by role.
    pub fn solve_with(&mut self, mut arguments: Arguments<'_, Cpu>) -> Result<()> {
        let buffers = arguments.bind(&self.spec)?;
        if let Some(pipeline) = &mut self.pipeline {
            // SAFETY: the buffers were just bound to the pipeline's spec, from views that outlive this call.
            unsafe {
                crate::cpu::check_ranges(&self.spec, &buffers)?;
                self.has_solved = false;
                pipeline.solve(&buffers)?;
            }
        }
        self.has_solved = true;
        Ok(())
    }

    /// The status of each system of the last solve.
    pub fn status(&self) -> Result<Statuses> {
        self.spec.statuses(self.has_solved.then_some(0), |_| {
            self.pipeline.as_ref().expect("there are unknowns").statuses()
        })
    }

    /// The strategy that was chosen for a full chunk.
    pub fn strategy(&self) -> Strategy {
        self.pipeline.as_ref().map_or(self.spec.strategy.unwrap_or(Strategy::NATIVE), Pipeline::strategy)
    }

    /// The device memory that the plan holds, chunks included. It also holds up to 32 MiB of pinned host memory.
    pub fn scratch_bytes(&self) -> usize {
        self.pipeline.as_ref().map_or(0, Pipeline::device_bytes)
    }
}

impl fmt::Display for HostPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chunks = self.pipeline.as_ref().map_or(0, Pipeline::chunk_count);
        let plural = if chunks == 1 { "" } else { "s" };
        write!(f, "{}, by {}, from the host in {chunks} chunk{plural}", self.spec, self.strategy())
    }
}

impl fmt::Debug for HostPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostPlan({self})")
    }
}
