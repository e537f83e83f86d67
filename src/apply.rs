//! Multiplying by the matrices that plans solve with.

use std::fmt;

use num_complex::Complex64;

use crate::device::Multiplier;
use crate::problem::{Bound, Given, Spec, rounded_scalars};
use crate::{Arguments, Buffer, BufferMut, Device, Error, Operand, Problem, Result, Tridiagonal};

/// Computes `y = alpha A x + beta y` for the matrices of a [`Problem`], as explicit steps and residuals need. Made by
/// [`Device::plan_apply`].
///
/// `x` is the problem's input, so it has the layout and the type of [`Operand::Rhs`]. `y` has those of
/// [`Operand::Solution`]. If `beta` is zero, `y` is not read and may hold anything. Nothing is checked, so there are no
/// statuses, and the problem's accuracy plays no part. On a GPU the work is queued, and neither compiles nor allocates.
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Problem, Tridiagonal};
///
/// let matrix = Tridiagonal::new(&[0.0, 1.0, 2.0], &[4.0, 5.0, 6.0], &[3.0, 1.0, 0.0]);
/// let product = Cpu::new().plan_apply(&Problem::<f64>::new(Layout::strided(3, 1)))?;
///
/// // The residual b - A x.
/// let mut b = [10.0, 14.0, 23.0];
/// product.apply(-1.0, matrix, &[1.0, 2.0, 3.0], 1.0, &mut b)?;
/// assert_eq!(b, [0.0, 0.0, 1.0]);
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct ApplyPlan<D: Device> {
    pub(crate) spec: Spec,
    pub(crate) multiplier: D::Multiplier,
}

impl<D: Device> ApplyPlan<D> {
    pub(crate) fn new<T>(device: &D, problem: &Problem<T>) -> Result<Self> {
        let mut spec = Spec::new(problem)?;
        spec.form.check_is_tridiagonal("a product")?;
        if spec.in_place {
            return Err(Error::invalid(
                "a product cannot be in place, since each row needs its neighbours' `x`",
            ));
        }
        if spec.form.reads_neighbours() {
            return Err(Error::invalid("a product has no right-hand side for a step or a stencil to make"));
        }
        if let Some(strategy) = spec.strategy.filter(|strategy| !strategy.is_native()) {
            return Err(Error::unsupported(strategy, "it only solves; plan a product with `native`"));
        }
        (spec.expected[Operand::Rhs].array, spec.expected[Operand::Solution].array) = ("x", "y");
        Ok(Self { multiplier: device.multiplier(&spec)?, spec })
    }

    /// `alpha` and `beta` may be real or, if the problem is, complex. They are rounded to its arithmetic, and must be
    /// finite there.
    pub fn apply(
        &self,
        alpha: impl Into<Complex64>,
        matrix: Tridiagonal<'_, D>,
        x: &(impl Buffer<D> + ?Sized),
        beta: impl Into<Complex64>,
        y: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.apply_with(alpha, beta, Arguments::new(y).with_matrix(matrix).with(Operand::Rhs, x))
    }

    /// Like [`apply`](Self::apply), with the arrays given by role, as a shift must be. They start with `y`, and `x` is
    /// [`Operand::Rhs`].
    pub fn apply_with(
        &self,
        alpha: impl Into<Complex64>,
        beta: impl Into<Complex64>,
        mut arguments: Arguments<'_, D>,
    ) -> Result<()> {
        let part = arguments.part_of(&self.spec);
        let spec = part.as_ref().unwrap_or(&self.spec);
        let given = bind_product(spec, [alpha.into(), beta.into()], &mut arguments)?;
        // SAFETY: the buffers were just bound to this spec, from views that outlive this call.
        if spec.is_empty() { Ok(()) } else { unsafe { self.multiplier.apply(spec, &given) } }
    }
}

/// Checks the arguments of a product against the spec of its call.
pub(crate) fn bind_product<D: Device>(
    spec: &Spec,
    scalars: [Complex64; 2],
    arguments: &mut Arguments<'_, D>,
) -> Result<Given<Bound<D::Handle>>> {
    let scalars = rounded_scalars(scalars, spec.arithmetic)?;
    if !arguments.has(Operand::Rhs) {
        return Err(Error::invalid("a product needs `x`; give it as `Operand::Rhs`"));
    }
    Ok(Given { scalars, ..arguments.bind(spec)? })
}

impl<D: Device> fmt::Debug for ApplyPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Spec { batch, n, arithmetic, .. } = &self.spec;
        write!(f, "ApplyPlan({batch} matrices of {n} rows in {arithmetic})")
    }
}
