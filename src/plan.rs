use std::fmt;

use crate::device::Solver;
use crate::factored::Factors;
use crate::matrix::AnyMatrix;
use crate::problem::{LastRun, Spec};
use crate::{
    Arguments, Buffer, BufferMut, Device, Matrix, Operand, Result, Statuses, Strategy, View, ViewMut,
};

/// Everything needed to solve one [`Problem`](crate::Problem) again and again. Made by [`Device::plan`].
///
/// On a GPU a solve is queued on the device's stream and returns at once; it neither compiles, allocates
/// nor waits. The same plan on the same input gives the same bits. A plan borrows nothing, and can move from
/// thread to thread.
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Problem, Status, Tridiagonal};
///
/// // Two systems of two rows. The second is singular.
/// let (off, diag, rhs) = ([1.0f32; 4], [3.0f32, 3.0, 1.0, 1.0], [4.0f32; 4]);
/// let mut x = [0.0f32; 4];
/// let mut plan = Cpu::new().plan(&Problem::<f32>::new(Layout::strided(2, 2)))?;
/// plan.solve(Tridiagonal::new(&off, &diag, &off), &rhs, &mut x)?;
/// assert_eq!(plan.status()?.as_slice(), [Status::Solved, Status::Singular]);
/// assert!((x[0] - 1.0).abs() < 1e-6 && x[2].is_nan());
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct Plan<D: Device> {
    pub(crate) spec: Spec,
    pub(crate) solver: D::Solver,
    pub(crate) last_run: LastRun,
}

impl<D: Device> Plan<D> {
    pub(crate) fn new(device: &D, spec: Spec) -> Result<Self> {
        Ok(Self { solver: device.solver(&spec)?, spec, last_run: LastRun::never() })
    }

    /// Solves into `x`. Success means that the call was well formed: [`status`](Self::status) says which
    /// systems have an answer.
    pub fn solve<'a>(
        &mut self,
        matrix: impl Matrix<'a, D>,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        if self.solve_short(&matrix, Some(&rhs.as_input()), &mut x.as_output()) {
            return Ok(());
        }
        self.run(
            Arguments::new(x).set_matrix(&AnyMatrix::of(&matrix)).set(Operand::Rhs, rhs.as_input()),
            None,
        )
    }

    /// Like [`solve`](Self::solve), for a problem that is [`in_place`](crate::Problem::in_place):
    /// `x` holds the right-hand side, and then the answer.
    pub fn solve_in_place<'a>(
        &mut self,
        matrix: impl Matrix<'a, D>,
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        if self.solve_short(&matrix, None, &mut x.as_output()) {
            return Ok(());
        }
        self.run(Arguments::new(x).set_matrix(&AnyMatrix::of(&matrix)), None)
    }

    /// Like [`solve`](Self::solve), with the arrays given by role.
    pub fn solve_with(&mut self, mut arguments: Arguments<'_, D>) -> Result<()> {
        self.run(&mut arguments, None)
    }

    /// Waits for the last solve and gives the status of each of its systems.
    pub fn status(&self) -> Result<Statuses> {
        self.spec.statuses(self.last_run.get(), |count| self.solver.statuses(count))
    }

    /// Waits, and counts the systems left unsolved by every solve since the plan was made or the count was
    /// reset. A time loop can ask once, at its end.
    pub fn failures(&self) -> Result<u64> {
        self.spec.check_has_status()?;
        self.solver.failures()
    }

    /// Like [`failures`](Self::failures), but it never waits, and so counts only the solves that have finished. It
    /// reads one word of host memory, so a time loop can ask at every step, and stop a few steps after a failure.
    ///
    /// A zero says nothing of solves that are still queued, or of a fault in the device. Call `failures` once at the end.
    pub fn poll_failures(&self) -> Result<u64> {
        self.spec.check_has_status()?;
        Ok(self.solver.poll_failures())
    }

    /// Sets the count of [`failures`](Self::failures) to zero, after the solves that are already queued.
    pub fn reset_failures(&mut self) -> Result<()> {
        self.spec.check_has_status()?;
        self.solver.reset_failures()
    }

    /// The strategy that was chosen.
    pub fn strategy(&self) -> Strategy {
        self.solver.strategy()
    }

    /// The working memory that the plan holds on its device.
    pub fn scratch_bytes(&self) -> usize {
        self.solver.scratch_bytes()
    }

    #[inline]
    fn solve_short<'a>(
        &mut self,
        matrix: &impl Matrix<'a, D>,
        rhs: Option<&View<'_, D>>,
        x: &mut ViewMut<'_, D>,
    ) -> bool {
        let (matrix, None) = matrix.parts() else { return false };
        let is_solved = self.spec.short.is_some_and(|short| self.solver.solve_short(short, matrix, rhs, x));
        if is_solved {
            self.last_run.set(None);
        }
        is_solved
    }

    pub(crate) fn run(
        &mut self,
        arguments: &mut Arguments<'_, D>,
        factors: Option<&Factors<D>>,
    ) -> Result<()> {
        let part = arguments.part_of(&self.spec);
        let spec = part.as_ref().unwrap_or(&self.spec);
        let buffers = arguments.bind(spec)?;
        if !spec.is_empty() {
            // SAFETY: the buffers were just bound to this spec, from views that outlive this call. Factors
            // come from a `Factored`, which holds the plan that made them.
            unsafe { self.solver.solve(spec, &buffers, factors)? };
        }
        self.last_run.set(spec.capacity);
        Ok(())
    }
}

impl<D: Device> fmt::Display for Plan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, by {}", self.spec, self.strategy())
    }
}

impl<D: Device> fmt::Debug for Plan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan({self})")
    }
}
