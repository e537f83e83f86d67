use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::device::{SolveBuffers, Solver};
use crate::error::try_vec;
use crate::factored::Factors;
use crate::problem::Spec;
use crate::view::Bound;
use crate::{Accuracy, Buffer, BufferMut, Device, Error, Result, Status, Statuses, Strategy, View, ViewMut};

/// The three diagonals of a batch of matrices. No solve modifies them.
#[derive(Clone, Debug)]
pub struct Tridiagonal<'a, D: Device> {
    pub(crate) diagonals: [View<'a, D>; 3],
    pub(crate) short: bool,
}

impl<D: Device> Copy for Tridiagonal<'_, D> {}

impl<'a, D: Device> Tridiagonal<'a, D> {
    /// Diagonals of n entries each. `lower[0]` and `upper[n-1]` matter only in a periodic system.
    pub fn new(
        lower: &'a (impl Buffer<D> + ?Sized),
        diag: &'a (impl Buffer<D> + ?Sized),
        upper: &'a (impl Buffer<D> + ?Sized),
    ) -> Self {
        Self { diagonals: [lower.as_input(), diag.as_input(), upper.as_input()], short: false }
    }

    /// Off-diagonals of n - 1 entries, as in LAPACK. Plan for them with
    /// [`Problem::with_short_off_diagonals`](crate::Problem::with_short_off_diagonals).
    pub fn short(
        lower: &'a (impl Buffer<D> + ?Sized),
        diag: &'a (impl Buffer<D> + ?Sized),
        upper: &'a (impl Buffer<D> + ?Sized),
    ) -> Self {
        Self { short: true, ..Self::new(lower, diag, upper) }
    }
}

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
    /// Graphs set it through a shared reference.
    pub(crate) has_run: AtomicBool,
}

impl<D: Device> Plan<D> {
    pub(crate) fn new(device: &D, spec: Spec) -> Result<Self> {
        Ok(Self { solver: device.solver(&spec)?, spec, has_run: AtomicBool::new(false) })
    }

    /// Solves into `x`. Success means that the call was well formed: [`status`](Self::status) says which
    /// systems have an answer.
    pub fn solve(
        &mut self,
        matrix: Tridiagonal<'_, D>,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.run(matrix, None, Some(rhs.as_input()), x.as_output())
    }

    /// Like [`solve`](Self::solve), for a problem that is [`in_place`](crate::Problem::in_place):
    /// `x` holds the right-hand side, and then the answer.
    pub fn solve_in_place(
        &mut self,
        matrix: Tridiagonal<'_, D>,
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.run(matrix, None, None, x.as_output())
    }

    /// Waits for the last solve and gives the status of each of its systems.
    pub fn status(&self) -> Result<Statuses> {
        self.spec.check_has_status()?;
        if !self.has_run.load(Ordering::Acquire) {
            return Err(Error::NoStatus { reason: "the plan has not solved anything yet" });
        }
        if self.spec.is_empty() {
            return Ok(Statuses::new(try_vec(Status::Solved, self.spec.batch)?, 0));
        }
        self.solver.statuses()
    }

    /// Waits, and counts the systems left unsolved by every solve since the plan was made or the count was
    /// reset. A time loop can ask once, at its end.
    pub fn failures(&self) -> Result<u64> {
        self.spec.check_has_status()?;
        self.solver.failures()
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

    pub(crate) fn run(
        &mut self,
        matrix: Tridiagonal<'_, D>,
        factors: Option<&Factors<D>>,
        rhs: Option<View<'_, D>>,
        x: ViewMut<'_, D>,
    ) -> Result<()> {
        let buffers = self.spec.bind(matrix, rhs, x)?;
        if !self.spec.is_empty() {
            // SAFETY: the buffers were just bound to this spec, from views that outlive this call. Factors
            // come from a `Factored`, which holds the plan that made them.
            unsafe {
                match factors {
                    Some(factors) => self.solver.solve_factored(&self.spec, &buffers, factors)?,
                    None => self.solver.solve(&self.spec, &buffers)?,
                }
            }
        }
        *self.has_run.get_mut() = true;
        Ok(())
    }
}

impl Spec {
    /// Checks the arguments of a solve against the plan.
    pub(crate) fn bind<D: Device>(
        &self,
        matrix: Tridiagonal<'_, D>,
        rhs: Option<View<'_, D>>,
        x: ViewMut<'_, D>,
    ) -> Result<SolveBuffers<D>> {
        let Spec { in_place, ref expected, .. } = *self;
        if in_place != rhs.is_none() {
            return Err(Error::invalid(match in_place {
                true => "the plan is in place: call `solve_in_place`",
                false => "the plan is out of place: call `solve`, or plan with `Problem::in_place`",
            }));
        }
        let matrix = self.bind_matrix(matrix)?;
        let rhs = rhs.map(|rhs| rhs.bind(&expected[3])).transpose()?;
        Ok(SolveBuffers { matrix, rhs, solution: x.bind(&expected[4])? })
    }

    pub(crate) fn bind_matrix<D: Device>(&self, matrix: Tridiagonal<'_, D>) -> Result<[Bound<D>; 3]> {
        let Spec { short_off_diagonals, transposed, ref expected, .. } = *self;
        if short_off_diagonals != matrix.short {
            return Err(Error::invalid(match short_off_diagonals {
                true => "the plan is for off-diagonals of n - 1 entries: pass `Tridiagonal::short`",
                false => "`Tridiagonal::short` needs a plan made with `Problem::with_short_off_diagonals`",
            }));
        }
        let [lower, diag, upper] = matrix.diagonals;
        let mut matrix = [lower.bind(&expected[0])?, diag.bind(&expected[1])?, upper.bind(&expected[2])?];
        if transposed {
            matrix.swap(0, 2);
        }
        Ok(matrix)
    }

    pub(crate) fn check_has_status(&self) -> Result<()> {
        match self.accuracy {
            Accuracy::Unchecked => Err(Error::NoStatus { reason: "the plan is unchecked" }),
            _ => Ok(()),
        }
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
