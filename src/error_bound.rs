//! A bound on the error of each answer, by the method of LAPACK's `xGTRFS`.
//!
//! The error is at most `|A⁻¹| w`, where `w` is the residual with an allowance for its own rounding. The largest entry of that
//! is the 1-norm of `diag(w) A⁻ᴴ`, which Hager's method estimates from a few solves with `A` and its adjoint.
//!
//! LAPACK refines its answer first, which leaves the bound loose enough to survive a poor estimate. Here the residual may be all
//! of the error, so the row where `A⁻¹ r` is largest is measured too.

use std::fmt;

use crate::device::Estimator;
use crate::problem::{Expected, Spec};
use crate::{
    Arguments, Buffer, BufferMut, Device, ElementType, Error, Layout, Operand, Plan, Problem, Result,
    Tridiagonal, ViewMut,
};

/// How each vector that is measured is made. LAPACK picks as many columns after the level one, or fewer if it stalls.
const ROUNDS: [Stage; 7] = {
    use Stage::{Alternate, Level, Pick};
    [Pick, Level, Pick, Pick, Pick, Pick, Alternate]
};

/// The work on one system between two solves, whose vector is `v`. Mirrors kernels/solve/error_bound.cu.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Finds the weights, over the largest unknown, and makes `v` the residual.
    Start,
    /// Raises the bound to the 1-norm of the weights times `v`. Then `v` becomes the weights, with the signs that it had.
    Measure,
    /// Leaves a 1 where `v` was largest, and zeros elsewhere. The bound is infinite if the solve before it failed.
    Pick,
    /// Makes `v` the same in every row.
    Level,
    /// Makes `v` alternate and grow, which catches the matrices that mislead `Pick`.
    Alternate,
}

/// Bounds the error of each system's answer, as LAPACK's `xGTRFS` does. Made by [`Device::plan_error_bounds`].
///
/// The bound is on the largest error of any unknown, over the largest unknown, against the exact answer for the matrix as it is
/// stored. Like LAPACK's it rests on an estimate, and is nearly always too high. It is infinite where the matrix is singular, or
/// where the answer or the input is not finite.
///
/// It costs twelve solves, and holds two arrays of the problem's size beside the scratch of two plans. On a GPU the work is queued.
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Problem, Tridiagonal};
///
/// let matrix = Tridiagonal::new(&[0.0, 1.0, 2.0], &[4.0, 5.0, 6.0], &[3.0, 1.0, 0.0]);
/// let mut plan = Cpu::new().plan_error_bounds(&Problem::<f64>::new(Layout::strided(3, 1)))?;
/// // The exact answer is [1, 2, 3].
/// let mut bounds = [0.0f64];
/// plan.bound(matrix, &[10.0, 14.0, 22.0], &[1.0, 2.003, 3.0], &mut bounds)?;
/// assert!((0.001..0.01).contains(&bounds[0]));
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct ErrorBoundPlan<D: Device> {
    spec: Spec,
    estimator: D::Estimator,
    /// With the matrix, and with its adjoint.
    solves: [Plan<D>; 2],
    /// The vector and the weights, in words that any real type divides.
    scratch: [D::Array<f64>; 2],
}

impl<D: Device> ErrorBoundPlan<D> {
    pub(crate) fn new<T>(device: &D, problem: &Problem<T>) -> Result<Self> {
        let own = Spec::new(problem)?;
        own.form.check_is_tridiagonal("an error bound")?;
        if own.form.reads_neighbours() || own.form.sides > 1 || own.capacity.is_some() {
            return Err(Error::invalid(
                "an error bound needs one right-hand side that is stored, so it takes no step, stencil, sides or capacity",
            ));
        }
        let [spec, solve, adjoint] = Spec::for_error_bounds(problem)?;
        let words = |element: ElementType| {
            (spec.n * spec.batch).saturating_mul(element.size()).div_ceil(size_of::<f64>())
        };
        let scratch = [device.zeros(words(spec.arithmetic))?, device.zeros(words(spec.arithmetic.real()))?];
        let (solve, adjoint) = rayon::join(|| Plan::new(device, solve), || Plan::new(device, adjoint));
        Ok(Self { estimator: device.estimator(&spec)?, solves: [solve?, adjoint?], scratch, spec })
    }

    /// Writes a bound for each system to `bounds`, in C order of the batch axes and in the real type of the arithmetic.
    /// `rhs` is the right-hand side that gave `x`, so after a solve in place it must be a copy.
    pub fn bound(
        &mut self,
        matrix: Tridiagonal<'_, D>,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &(impl Buffer<D> + ?Sized),
        bounds: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.bound_with(x, Arguments::new(bounds).with_matrix(matrix).with(Operand::Rhs, rhs))
    }

    /// Like [`bound`](Self::bound), with the inputs given by role. They start with the bounds.
    pub fn bound_with(&mut self, x: &(impl Buffer<D> + ?Sized), arguments: Arguments<'_, D>) -> Result<()> {
        let Self { spec, estimator, solves: [solve, adjoint], scratch: [vector, weights] } = self;
        if !arguments.has(Operand::Rhs) || arguments.has(Operand::Mass) || arguments.has(Operand::Source) {
            return Err(Error::invalid(
                "an error bound needs the `rhs` that gave `x`, and takes no `mass` or `source`",
            ));
        }
        let (len, real) = (spec.n * spec.batch, spec.arithmetic.real());
        let (vector, weights) =
            (vector.as_output().recast(spec.arithmetic, len), weights.as_output().recast(real, len));
        let (mut arguments, mut bounds): (_, ViewMut<'_, D>) = arguments.writing_instead(vector);
        let bounds =
            bounds.bind_used(&Expected::new("bounds", Layout::c_order(&[spec.batch])?, real)?, None)?;
        let buffers =
            arguments.set(Operand::Source, x.as_input()).set(Operand::Mass, weights.as_input()).bind(spec)?;
        arguments.remove(&[Operand::Rhs, Operand::Source, Operand::Mass]);
        if spec.batch == 0 {
            return Ok(());
        }

        // SAFETY: the buffers were just bound to this spec, and `bounds` and the scratch are borrowed exclusively.
        let mut advance = |stage| unsafe { estimator.advance(spec, stage, &buffers, &bounds) };
        advance(Stage::Start)?;
        for stage in ROUNDS {
            if stage == Stage::Pick {
                solve.run(&mut arguments, None)?;
            }
            advance(stage)?;
            adjoint.run(&mut arguments, None)?;
            advance(Stage::Measure)?;
        }
        Ok(())
    }
}

impl<D: Device> fmt::Debug for ErrorBoundPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ErrorBoundPlan({})", self.spec)
    }
}
