//! Factor once, solve many times.

use std::fmt;

use crate::device::{Backend, Solver};
use crate::error::try_vec;
use crate::matrix::AnyMatrix;
use crate::problem::Matrices;
use crate::{
    Accuracy, Arguments, Buffer, BufferMut, Device, Error, Matrix, Operand, Plan, Result, Status, Statuses,
    Tridiagonal,
};

pub(crate) type Factors<D> = <<D as Backend>::Solver as Solver<D>>::Factors;

/// What factoring found.
#[derive(Default)]
pub struct Diagnosis {
    /// For each distinct matrix, or empty if all are fine.
    pub(crate) statuses: Vec<Status>,
    /// Matrices that have stored factors.
    pub(crate) factored: usize,
    pub(crate) bytes: usize,
}

/// A plan with one matrix, or one batch of them, whose pivoting is already done. It borrows the two if
/// [`Plan::factor`] made it, and owns them if [`Plan::into_factored`] did.
///
/// Only matrices that need pivoting get stored factors, once for each distinct matrix. The rest are eliminated
/// again in every solve, which costs no more than reading factors would: if no matrix needs pivoting, this is
/// exactly as fast as [`Plan::solve`], and holds no memory.
///
/// Every answer is still checked against the matrix, and statuses mean what they always do. A system whose
/// answer fails for some right-hand side is solved afresh, and counts as [`repaired`](Statuses::repaired).
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Operand, Problem, Tridiagonal};
///
/// // One matrix, with zeros on its diagonal, for three systems.
/// let (off, diag) = ([1.0f64; 2], [0.0f64; 2]);
/// let problem = Problem::<f64>::new(Layout::strided(2, 3))
///     .with_layout(Operand::MATRIX, Layout::c_order(&[2])?)
///     .in_place();
/// let mut plan = Cpu::new().plan(&problem)?;
/// let mut factored = plan.factor(Tridiagonal::new(&off, &diag, &off))?;
/// factored.matrix_status()?.all_solved()?;
/// assert_eq!(factored.factored_matrices(), 1);
///
/// let mut x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// for _step in 0..5 {
///     factored.solve_in_place(&mut x)?;
/// }
/// assert_eq!(factored.failures()?, 0);
/// assert_eq!(x, [2.0, 1.0, 4.0, 3.0, 6.0, 5.0]);
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct Factored<'a, D: Device> {
    parts: Parts<'a, D>,
    /// `None` if no matrix needs pivoting.
    pub(crate) factors: Option<Factors<D>>,
    diagnosis: Diagnosis,
}

/// Either way, nothing else can solve with the plan or write the matrix.
enum Parts<'a, D: Device> {
    Borrowed(&'a mut Plan<D>, Box<AnyMatrix<'a, D>>),
    Owned(Box<Plan<D>>, Diagonals<D>),
}

impl<D: Device> Parts<'_, D> {
    fn split(&mut self) -> (&mut Plan<D>, AnyMatrix<'_, D>) {
        match self {
            Self::Borrowed(plan, matrix) => (plan, AnyMatrix::of(&**matrix)),
            Self::Owned(plan, diagonals) => (plan, diagonals.borrow()),
        }
    }
}

type OwnedBuffer<D> = Box<dyn Buffer<D> + Send + Sync>;

/// From the lowest, with off-diagonals as long as the plan says.
struct Diagonals<D> {
    inner: [OwnedBuffer<D>; 3],
    outer: Option<[OwnedBuffer<D>; 2]>,
    short: bool,
}

impl<D: Device> Diagonals<D> {
    fn borrow(&self) -> AnyMatrix<'_, D> {
        AnyMatrix {
            inner: Tridiagonal {
                diagonals: self.inner.each_ref().map(|buffer| buffer.as_input()),
                short: self.short,
            },
            outer: self.outer.as_ref().map(|outer| outer.each_ref().map(|buffer| buffer.as_input())),
        }
    }
}

impl<D: Device> Plan<D> {
    /// Prepares to solve with one matrix many times, as in time stepping. This may compile, allocate and wait;
    /// the solves that follow do not.
    ///
    /// A [`Verified`](Accuracy::Verified) plan tries its fast method on a made-up right-hand side, and factors
    /// the matrices for which that fails, other than diffusion matrices and those whose rows all sum to zero.
    /// A [`Pivoted`](Accuracy::Pivoted) plan factors all, and an
    /// [`Unchecked`](Accuracy::Unchecked) one none. A singular matrix is no error here: see
    /// [`Factored::matrix_status`]. A GPU stores no factors for systems of over 4096 rows, nor for those of over 256
    /// that are too few to fill it, since pivoting them afresh with many threads is faster. It stores those of five
    /// diagonals at any length, and never those of blocks.
    ///
    /// cuSPARSE keeps no factors, so a plan that chose one of its strategies turns
    /// [`NATIVE`](crate::Strategy::NATIVE) for good. If that would go against the problem's demand or the limits
    /// of the tuner that made the plan, the error is [`Error::Unsupported`] and the plan stays as it was.
    ///
    /// The matrix must not change while the result lives, or solves may give the old matrix's answers as solved.
    /// Borrowing sees to that, except for two kinds of GPU buffer: a `GraphBuffer` is refused, and the owner of
    /// a `ForeignBuffer` must leave it alone.
    pub fn factor<'a>(&'a mut self, matrix: impl Matrix<'a, D>) -> Result<Factored<'a, D>> {
        let matrix = AnyMatrix::of(&matrix);
        let (factors, diagnosis) = self.find_factors(&matrix)?;
        Ok(Factored { parts: Parts::Borrowed(self, Box::new(matrix)), factors, diagnosis })
    }

    /// Like [`factor`](Self::factor), but the result owns the plan and the diagonals, so a struct can keep it.
    /// To share a diagonal, or to have it back after an error, pass it in an [`Arc`](std::sync::Arc).
    ///
    /// ```
    /// use std::sync::Arc;
    /// use tribatch::{Cpu, Device, Factored, Layout, Operand, Problem, Result};
    ///
    /// struct Stepper<D: Device> {
    ///     solver: Factored<'static, D>,
    ///     state: D::Array<f32>,
    /// }
    ///
    /// impl<D: Device> Stepper<D> {
    ///     fn new(device: &D, start: &[f32], rate: f32) -> Result<Self> {
    ///         let problem = Problem::<f32>::new(Layout::strided(start.len(), 1))
    ///             .with_layout(Operand::MATRIX, Layout::scalar())
    ///             .in_place();
    ///         let (off, diag) = (Arc::new(device.upload(&[-rate])?), device.upload(&[1.0 + 2.0 * rate])?);
    ///         let solver = device.plan(&problem)?.into_factored(off.clone(), diag, off)?;
    ///         Ok(Self { solver, state: device.upload(start)? })
    ///     }
    ///
    ///     fn step(&mut self) -> Result<()> {
    ///         self.solver.solve_in_place(&mut self.state)
    ///     }
    /// }
    ///
    /// let mut stepper = Stepper::new(&Cpu::new(), &[8.0, 8.0], 1.0)?;
    /// stepper.step()?;
    /// assert!((stepper.state[0] - 4.0).abs() < 1e-5);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn into_factored(
        self,
        lower: impl Buffer<D> + Send + Sync + 'static,
        diag: impl Buffer<D> + Send + Sync + 'static,
        upper: impl Buffer<D> + Send + Sync + 'static,
    ) -> Result<Factored<'static, D>> {
        self.owning([Box::new(lower), Box::new(diag), Box::new(upper)], None)
    }

    /// Like [`into_factored`](Self::into_factored), for a [`pentadiagonal`](crate::Problem::pentadiagonal) problem.
    pub fn into_factored_pentadiagonal(
        self,
        lower2: impl Buffer<D> + Send + Sync + 'static,
        lower: impl Buffer<D> + Send + Sync + 'static,
        diag: impl Buffer<D> + Send + Sync + 'static,
        upper: impl Buffer<D> + Send + Sync + 'static,
        upper2: impl Buffer<D> + Send + Sync + 'static,
    ) -> Result<Factored<'static, D>> {
        self.owning(
            [Box::new(lower), Box::new(diag), Box::new(upper)],
            Some([Box::new(lower2), Box::new(upper2)]),
        )
    }

    fn owning(
        mut self,
        inner: [OwnedBuffer<D>; 3],
        outer: Option<[OwnedBuffer<D>; 2]>,
    ) -> Result<Factored<'static, D>> {
        let diagonals = Diagonals { inner, outer, short: self.spec.short_off_diagonals };
        let (factors, diagnosis) = self.find_factors(&diagonals.borrow())?;
        Ok(Factored { parts: Parts::Owned(Box::new(self), diagonals), factors, diagnosis })
    }

    fn find_factors(&mut self, matrix: &AnyMatrix<'_, D>) -> Result<(Option<Factors<D>>, Diagnosis)> {
        if let Some(strategy) = self.spec.strategy.filter(|strategy| !strategy.is_native()) {
            return Err(Error::unsupported(strategy, "it cannot keep factors; plan with `native`"));
        }
        if let Some(extra) = self.spec.form.extra() {
            return Err(Error::invalid(format!(
                "a problem with {extra} keeps no factors; solve it with `solve_with`"
            )));
        }
        let bound = matrix.bind(&self.spec)?;
        if let Some(diagonal) = bound.values().find(|diagonal| D::changes_while_borrowed(diagonal.handle)) {
            return Err(Error::UnusableBuffer {
                array: diagonal.array,
                reason: "a matrix in a `GraphBuffer` could change under its factors; factor a plain buffer",
            });
        }
        match self.spec.is_empty() || self.spec.accuracy == Accuracy::Unchecked {
            true => Ok((None, Diagnosis::default())),
            // SAFETY: the matrix was just bound to this spec, from views that outlive this call.
            false => unsafe { self.solver.factor(&self.spec, &bound) },
        }
    }
}

impl<D: Device> Factored<'_, D> {
    /// As [`Plan::solve`].
    pub fn solve(
        &mut self,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.run(Arguments::new(x).with(Operand::Rhs, rhs))
    }

    /// As [`Plan::solve_in_place`].
    pub fn solve_in_place(&mut self, x: &mut (impl BufferMut<D> + ?Sized)) -> Result<()> {
        self.run(Arguments::new(x))
    }

    /// What factoring found out about the matrix of each system, before any solve:
    /// [`Singular`](Status::Singular), [`NonFinite`](Status::NonFinite), or else [`Solved`](Status::Solved).
    ///
    /// Under [`Verified`](Accuracy::Verified), a matrix whose rows all sum to zero is `Singular` here, although its
    /// systems are solved wherever the right-hand side is consistent.
    pub fn matrix_status(&self) -> Result<Statuses> {
        self.plan().spec.check_has_status()?;
        let (spec, found) = (&self.plan().spec, &self.diagnosis.statuses);
        let mut statuses = try_vec(Status::Solved, spec.batch)?;
        if !found.is_empty() {
            let matrices = Matrices::of(spec);
            for (system, status) in statuses.iter_mut().enumerate() {
                *status = found[matrices.of_system(system)];
            }
        }
        Ok(Statuses::new(statuses, 0))
    }

    /// As [`Plan::status`].
    pub fn status(&self) -> Result<Statuses> {
        self.plan().status()
    }

    /// As [`Plan::failures`]. The count is the plan's, and factoring leaves it alone.
    pub fn failures(&self) -> Result<u64> {
        self.plan().failures()
    }

    /// As [`Plan::poll_failures`].
    pub fn poll_failures(&self) -> Result<u64> {
        self.plan().poll_failures()
    }

    /// As [`Plan::reset_failures`].
    pub fn reset_failures(&mut self) -> Result<()> {
        self.parts.split().0.reset_failures()
    }

    /// How many distinct matrices have stored factors.
    pub fn factored_matrices(&self) -> usize {
        self.diagnosis.factored
    }

    /// The memory that this holds on its device, beyond the plan's.
    pub fn scratch_bytes(&self) -> usize {
        self.diagnosis.bytes
    }

    /// The plan, for what else it can tell.
    pub fn plan(&self) -> &Plan<D> {
        match &self.parts {
            Parts::Borrowed(plan, _) => plan,
            Parts::Owned(plan, _) => plan,
        }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn matrix(&self) -> AnyMatrix<'_, D> {
        match &self.parts {
            Parts::Borrowed(_, matrix) => AnyMatrix::of(&**matrix),
            Parts::Owned(_, diagonals) => diagonals.borrow(),
        }
    }

    fn run(&mut self, arguments: Arguments<'_, D>) -> Result<()> {
        let (plan, matrix) = self.parts.split();
        plan.run(&mut arguments.with_matrix(matrix), self.factors.as_ref())
    }
}

impl<D: Device> fmt::Debug for Factored<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Factored({}, with the factors of {} matrices)", self.plan(), self.factored_matrices())
    }
}
