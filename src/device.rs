use std::fmt;

use crate::error_bound::Stage;
use crate::factored::Diagnosis;
use crate::problem::{Bound, Given, Operands, Short, Spec};
use crate::ranks::engine::RankEngine;
use crate::ranks::split::Split;
use crate::reorder::ReorderSpec;
use crate::{
    ApplyPlan, BufferMut, Element, ErrorBoundPlan, Plan, Problem, RaggedPlan, Reorder, ReorderPlan, Result,
    Statuses, Strategy, Tridiagonal, View, ViewMut,
};

/// Somewhere to compute: the [`Cpu`](crate::Cpu) or a GPU. One generic function runs on both.
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Problem, Tridiagonal};
///
/// fn halve<D: Device>(device: &D, values: &[f32]) -> tribatch::Result<Vec<f32>> {
///     let off = device.zeros::<f32>(values.len())?;
///     let diag = device.upload(&vec![2.0f32; values.len()])?;
///     let mut x = device.upload(values)?;
///     let mut plan = device.plan(&Problem::<f32>::new(Layout::strided(values.len(), 1)).in_place())?;
///     plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x)?;
///     plan.status()?.all_solved()?;
///     device.download(&x)
/// }
///
/// assert_eq!(halve(&Cpu::new(), &[2.0, 6.0])?, [1.0, 3.0]);
/// # Ok::<(), tribatch::Error>(())
/// ```
pub trait Device: Backend + Clone + fmt::Debug + fmt::Display + Send + Sync + 'static {
    /// An array that lives on this device.
    type Array<E: Element>: BufferMut<Self> + fmt::Debug + Send + Sync;

    /// Checks a problem, chooses a strategy by estimate, and gets everything ready to solve it.
    fn plan<T>(&self, problem: &Problem<T>) -> Result<Plan<Self>> {
        Plan::new(self, Spec::new(problem)?)
    }

    /// Checks a problem, and gets everything ready to multiply by its matrices.
    fn plan_apply<T>(&self, problem: &Problem<T>) -> Result<ApplyPlan<Self>> {
        ApplyPlan::new(self, problem)
    }

    /// Like [`plan`](Self::plan), for systems of any lengths that lie end to end along the one axis of `problem`. System `k`
    /// has the rows `offsets[k]..offsets[k + 1]`.
    fn plan_ragged<T>(&self, problem: &Problem<T>, offsets: &[usize]) -> Result<RaggedPlan<Self>> {
        RaggedPlan::new(self, problem, offsets)
    }

    /// Checks a problem, and gets everything ready to bound the errors of its answers.
    fn plan_error_bounds<T>(&self, problem: &Problem<T>) -> Result<ErrorBoundPlan<Self>> {
        ErrorBoundPlan::new(self, problem)
    }

    /// Checks a change of layout, type and values, and gets everything ready to run it.
    fn plan_reorder(&self, reorder: &Reorder) -> Result<ReorderPlan<Self>> {
        ReorderPlan::new(self, reorder)
    }

    /// Copies host data to a new array.
    fn upload<E: Element>(&self, values: &[E]) -> Result<Self::Array<E>>;

    /// Overwrites an array with host data of the same length, after the work that is queued on it. Another
    /// length is a [`LengthMismatch`](crate::Error::LengthMismatch).
    ///
    /// ```
    /// use tribatch::{Cpu, Device};
    ///
    /// let (cpu, mut values) = (Cpu::new(), [0.0f32; 2]);
    /// let mut array = cpu.zeros(2)?;
    /// cpu.upload_into(&[1.0, 2.0], &mut array)?;
    /// cpu.download_into(&array, &mut values)?;
    /// assert_eq!(values, [1.0, 2.0]);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    fn upload_into<E: Element>(&self, values: &[E], array: &mut Self::Array<E>) -> Result<()>;

    /// A new array of zeros.
    fn zeros<E: Element>(&self, len: usize) -> Result<Self::Array<E>>;

    /// Waits for queued work and copies an array to the host.
    fn download<E: Element>(&self, array: &Self::Array<E>) -> Result<Vec<E>>;

    /// As [`download`](Self::download), into host memory of the array's length. Another length is a
    /// [`LengthMismatch`](crate::Error::LengthMismatch).
    fn download_into<E: Element>(&self, array: &Self::Array<E>, values: &mut [E]) -> Result<()>;

    /// Waits for all work queued on this device's stream.
    fn synchronize(&self) -> Result<()>;
}

/// The side of a device that only this crate sees. It also seals `Device`.
pub trait Backend: Sized {
    /// Leads to a borrowed buffer's memory. Views keep the lifetime.
    type Handle: Copy + Send + Sync;
    type Solver: Solver<Self> + Send + Sync;
    type Multiplier: Multiplier<Self> + Send + Sync;
    type Estimator: Estimator<Self> + Send + Sync;
    type ReorderEngine: ReorderEngine<Self> + Send + Sync;
    type RankEngine: RankEngine<Self> + Send + Sync;

    /// Leads to memory that nothing keeps track of.
    fn handle_at(start: *mut u8) -> Self::Handle;

    /// Whether safe code can write this buffer while it is borrowed as an input.
    fn changes_while_borrowed(handle: Self::Handle) -> bool;

    fn solver(&self, spec: &Spec) -> Result<Self::Solver>;

    fn multiplier(&self, spec: &Spec) -> Result<Self::Multiplier>;

    fn estimator(&self, spec: &Spec) -> Result<Self::Estimator>;

    fn reorder_engine(&self, spec: &ReorderSpec) -> Result<Self::ReorderEngine>;

    fn rank_engine(&self, spec: &Spec, split: &Split) -> Result<Self::RankEngine>;
}

/// A backend's resources for one `Spec`.
pub trait Solver<D: Backend> {
    type Factors: Send + Sync;

    /// Solves, or queues the solve.
    ///
    /// # Safety
    /// `spec` is the one that this was made for or a part of it, and is not empty. The buffers were bound to it and are
    /// still borrowed, the solution exclusively. Any factors were made by this solver.
    unsafe fn solve(
        &mut self,
        spec: &Spec,
        buffers: &Given<Bound<D::Handle>>,
        factors: Option<&Self::Factors>,
    ) -> Result<()>;

    /// A shortcut for a spec that is `short`. If it does not solve the system it changes nothing, and says so.
    fn solve_short(
        &mut self,
        _short: Short,
        _matrix: &Tridiagonal<'_, D>,
        _rhs: Option<&View<'_, D>>,
        _x: &mut ViewMut<'_, D>,
    ) -> bool
    where
        D: Device,
    {
        false
    }

    /// Finds the matrices that need pivoting, and factors them if there are any. It leaves the statuses alone.
    ///
    /// # Safety
    /// As for `solve`, with the diagonals alone. No strategy but native was demanded, and the accuracy has statuses.
    unsafe fn factor(
        &mut self,
        spec: &Spec,
        matrix: &Operands<Bound<D::Handle>>,
    ) -> Result<(Option<Self::Factors>, Diagnosis)>;

    /// The first `count`. Called only after a solve, and only if the accuracy has them.
    fn statuses(&self, count: usize) -> Result<Statuses>;

    /// Unsolved systems since the last reset.
    fn failures(&self) -> Result<u64>;

    /// Those of the solves that have finished, without waiting.
    fn poll_failures(&self) -> u64;

    fn reset_failures(&mut self) -> Result<()>;

    fn strategy(&self) -> Strategy;

    fn scratch_bytes(&self) -> usize;
}

/// What a backend needs to multiply by the matrices of one `Spec`.
pub trait Multiplier<D: Backend> {
    /// Multiplies, or queues the work.
    ///
    /// # Safety
    /// As for `Solver::solve`. The spec is not in place.
    unsafe fn apply(&self, spec: &Spec, buffers: &Given<Bound<D::Handle>>) -> Result<()>;
}

/// What a backend needs to do the work between the solves that bound an error.
pub trait Estimator<D: Backend> {
    /// Takes every system through a stage, or queues that.
    ///
    /// # Safety
    /// As for `Solver::solve`, with the operands that `Spec::for_error_bounds` describes. The mass and `bounds` are borrowed
    /// exclusively too, and `bounds` has a real for each system.
    unsafe fn advance(
        &mut self,
        spec: &Spec,
        stage: Stage,
        buffers: &Given<Bound<D::Handle>>,
        bounds: &Bound<D::Handle>,
    ) -> Result<()>;
}

/// The buffers of one reorder.
pub struct ReorderBuffers<D: Backend> {
    /// One for each array, or none to flush.
    pub(crate) inputs: Vec<Bound<D::Handle>>,
    /// One for each array, or none to find the means alone.
    pub(crate) outputs: Vec<Bound<D::Handle>>,
}

/// A backend's resources for one `ReorderSpec`.
pub trait ReorderEngine<D: Backend> {
    /// Reorders, or queues the work.
    ///
    /// # Safety
    /// `spec` is the one that this was made for or a part of it, its gain aside, and has inputs to read or outputs to write. The buffers were
    /// bound to it and are still borrowed, the outputs exclusively.
    unsafe fn run(&mut self, spec: &ReorderSpec, buffers: &ReorderBuffers<D>) -> Result<()>;

    /// The parts of each weight; see `Preprocessing`.
    fn set_weights(&mut self, weights: &[f64]) -> Result<()>;

    /// All of them.
    fn set_means(&mut self, means: &[f64]) -> Result<()>;

    /// Forgets all that runs have left to later ones.
    fn reset(&mut self) -> Result<()>;

    /// Those of the last run.
    fn means(&self) -> Result<Vec<f64>>;

    /// Since the last reset. Called only if the spec counts them.
    fn overflows(&self) -> Result<u64>;

    fn reset_overflows(&mut self) -> Result<()>;
}
