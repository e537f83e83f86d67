//! CUDA graphs that borrow what they use.

mod capture;
mod solves;

use std::fmt;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DriverError};

use super::reorder::ReorderOrigins;
use super::{Gpu, GraphBuffer};
use crate::cuda::driver::OrError;
use crate::cuda::memory::{Access, Located, Scratch, replaced};
use crate::problem::{Capacity, LastRun};
use crate::{Buffer, BufferMut, Error, ReorderPlan, Result};
use capture::Executable;

/// Records solves, reorders and the caller's own kernels as a [`Graph`], which queues them all in one call.
///
/// Each step is checked as it is added, and runs only when the graph is launched. Plans and buffers stay
/// borrowed for the graph's life, but not exclusively: a plan can appear in several steps, and be asked for its
/// [`status`](crate::Plan::status) or [`failures`](crate::Plan::failures) between launches. What a step writes is a
/// [`GraphBuffer`].
///
/// ```no_run
/// use tribatch::cuda::{GraphBuffer, GraphBuilder};
/// use tribatch::{Device, Gpu, Layout, Operand, Problem, Tridiagonal};
///
/// let gpu = Gpu::new(0)?;
/// let grid = Problem::<f32>::new(Layout::c_order(&[512, 512])?)
///     .with_layout(Operand::MATRIX, Layout::scalar())
///     .in_place();
/// let plans = [gpu.plan(&grid.clone().along(0))?, gpu.plan(&grid.along(1))?];
/// let (off, diag) = (gpu.upload(&[-1.0f32])?, gpu.upload(&[3.0f32])?);
/// let field = GraphBuffer::new(gpu.upload(&vec![1.0f32; 512 * 512])?);
///
/// let mut builder = GraphBuilder::new(&gpu);
/// for plan in &plans {
///     builder.solve_in_place(plan, Tridiagonal::new(&off, &diag, &off), &field)?;
/// }
/// let mut step = builder.build()?;
/// for _ in 0..100 {
///     step.launch()?;
/// }
/// assert_eq!(plans[0].failures()? + plans[1].failures()?, 0);
/// let result = gpu.download(&field.lock())?;
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct GraphBuilder<'a> {
    gpu: Gpu,
    steps: Vec<Step<'a>>,
    /// Each buffer of any step, borrowed for `'a`, and where it started when the step was added.
    buffers: Vec<Located>,
    /// What each step leaves its plan's last run as.
    runs: Vec<(&'a LastRun, Option<Capacity>)>,
    /// The statuses or the means of each step's plan.
    results: Vec<&'a Scratch>,
}

/// Queues work on addresses that are already resolved. It may be called only as `GraphBuilder::enqueue` may.
type Step<'a> = Box<dyn Fn(&CudaStream) -> Result<()> + Send + 'a>;

impl<'a> GraphBuilder<'a> {
    /// A graph with no steps, for plans on `gpu`'s stream.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            steps: Vec::new(),
            buffers: Vec::new(),
            runs: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Adds a [`ReorderPlan::run`].
    pub fn reorder(
        &mut self,
        plan: &'a ReorderPlan<Gpu>,
        input: &'a impl Buffer<Gpu>,
        output: &'a GraphBuffer<impl BufferMut<Gpu> + Send>,
    ) -> Result<()> {
        self.reorder_many(plan, &[input], &[output])
    }

    /// Adds a [`ReorderPlan::run_many`].
    pub fn reorder_many(
        &mut self,
        plan: &'a ReorderPlan<Gpu>,
        inputs: &[&'a impl Buffer<Gpu>],
        outputs: &[&'a GraphBuffer<impl BufferMut<Gpu> + Send>],
    ) -> Result<()> {
        self.check_stream(&plan.engine.gpu)?;
        plan.check_counts_of(inputs.len(), outputs.len())?;
        let mut outputs: Vec<_> = outputs.iter().map(|output| output.as_shared_output()).collect();
        let (spec, buffers) = plan.spec.bind(inputs, &mut outputs)?;
        spec.check_repeats()?;
        let capacity = spec.capacity;
        if !spec.conversion.is_empty() {
            // SAFETY: the buffers are borrowed for `'a`.
            let origins = self.resolve(|access| unsafe { ReorderOrigins::new(access, &buffers) })?;
            // SAFETY: the buffers were bound to this spec, and the rest is promised to `enqueue`.
            self.steps.push(Box::new(move |stream| unsafe {
                plan.engine.enqueue(stream.cu_stream(), &spec, &origins)
            }));
        }
        self.results.push(&plan.engine.means);
        self.runs.push((&plan.last_run, capacity));
        Ok(())
    }

    /// Adds the caller's own work, such as a kernel launch. `queue` is called during the capture, with the
    /// stream to use and the address of each buffer's first element.
    ///
    /// Give kernels those addresses. Given a slice, cudarc may wait for its events, which breaks a capture.
    ///
    /// # Safety
    /// `queue` must only queue work, and only on that stream, which it must not keep. The work must be sound
    /// at every launch: of `buffers` it may write only those in a [`GraphBuffer`], and whatever else it uses,
    /// its kernels included, must last until the last launch has finished.
    pub unsafe fn custom<const N: usize>(
        &mut self,
        buffers: [&'a dyn Buffer<Gpu>; N],
        queue: impl Fn(&CudaStream, [u64; N]) -> Result<(), DriverError> + Send + 'a,
    ) -> Result<()> {
        let mut origins = [0; N];
        self.resolve(|access| {
            for (origin, view) in origins.iter_mut().zip(buffers.map(Buffer::as_input)) {
                let offset = view.layout.filter(|layout| !layout.is_empty()).map_or(0, |own| own.offset());
                // SAFETY: the buffers are borrowed for `'a`.
                *origin = unsafe { access.start_of("a custom step's buffer", view.handle, false)? }
                    + (offset * view.element.size()) as u64;
            }
            Ok(())
        })?;
        self.steps.push(Box::new(move |stream| queue(stream, origins).or_error()));
        Ok(())
    }

    /// Captures the steps. CUDA fails a capture if another thread synchronizes the whole context meanwhile.
    pub fn build(self) -> Result<Graph<'a>> {
        let executable = Executable::capture(&self.gpu, |stream| self.queue_steps(stream))?;
        Ok(Graph { executable, recording: self })
    }

    /// Queues the steps on a stream that the caller is capturing, to make them part of the caller's own graph.
    /// Add the steps before that capture begins. The plans count as having run from here on.
    ///
    /// # Safety
    /// `stream` must be of the plans' context. The plans and buffers must keep their memory until the work has
    /// run for the last time, and the caller must order each run against all their other uses, the planning
    /// included: cudarc's event tracking does not see it. Launching on the plans' stream does that for work on
    /// that stream.
    pub unsafe fn enqueue(&self, stream: &CudaStream) -> Result<()> {
        stream.context().bind_to_thread().or_error()?;
        self.queue_steps(stream)?;
        self.mark_as_run();
        Ok(())
    }

    /// A plan's scratch is used and freed in the order of its own stream alone.
    fn check_stream(&self, of_plan: &Gpu) -> Result<()> {
        let (own, other) = (self.gpu.stream(), of_plan.stream());
        match Arc::ptr_eq(own.context(), other.context()) && own.cu_stream() == other.cu_stream() {
            true => Ok(()),
            false => Err(Error::invalid("the plan was made on another stream than the graph's")),
        }
    }

    /// Runs the checks of an ordinary call, and remembers the buffers that they saw.
    fn resolve<T>(&mut self, check: impl FnOnce(&mut Access<'_>) -> Result<T>) -> Result<T> {
        self.gpu.enter()?;
        let mut access = Access::new(&self.gpu);
        let origins = check(&mut access)?;
        for buffer in &access.buffers {
            if self.buffers.iter().all(|known| (known.handle, known.start) != (buffer.handle, buffer.start)) {
                self.buffers.push(*buffer);
            }
        }
        Ok(origins)
    }

    fn queue_steps(&self, stream: &CudaStream) -> Result<()> {
        self.steps.iter().try_for_each(|step| step(stream))
    }

    fn mark_as_run(&self) {
        self.runs.iter().for_each(|&(last_run, capacity)| last_run.set(capacity));
    }
}

/// Steps that are queued by one call, again and again. Made by [`GraphBuilder`].
pub struct Graph<'a> {
    executable: Executable,
    recording: GraphBuilder<'a>,
}

impl Graph<'_> {
    /// Queues every step on the GPU's stream, in the order they were added, and returns at once.
    pub fn launch(&mut self) -> Result<()> {
        let GraphBuilder { gpu, buffers, results, .. } = &self.recording;
        let stream = gpu.enter()?;
        let mut access = Access::new(gpu);
        results.iter().try_for_each(|result| access.write_own(result))?;
        for &Located { handle, array, start } in buffers {
            // SAFETY: the graph borrows its buffers.
            if unsafe { access.start_of(array, handle, false)? } != start {
                return Err(replaced(array));
            }
        }
        // SAFETY: the plans are borrowed and of this stream. The buffers lie where they did, and cudarc frees
        // them after the work that `access` records.
        unsafe { self.executable.launch(stream)? };
        self.recording.mark_as_run();
        Ok(())
    }
}

impl fmt::Debug for GraphBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphBuilder({} steps on {})", self.steps.len(), self.gpu)
    }
}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.recording.steps.len(), self.recording.gpu)
    }
}
