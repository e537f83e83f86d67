//! The arrays of one solve, and their check against its plan.

use crate::problem::Bound;
use crate::problem::{Operands, Spec};
use crate::{Buffer, BufferMut, Device, Error, Operand, Result, View, ViewMut};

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

    pub(crate) fn bind(self, spec: &Spec) -> Result<Operands<Bound<D::Handle>>> {
        check_short(spec, Some(self.short))?;
        let views: Operands<_> = Operand::MATRIX.iter().copied().zip(self.diagonals).collect();
        Ok(views.try_map(|operand, view| view.bind(&spec.expected[operand]))?.transposed_if(spec.transposed))
    }
}

/// The arrays of one solve, by role, for [`Plan::solve_with`](crate::Plan::solve_with).
///
/// Give each input that the problem has, in any order. A problem that is [`in_place`](crate::Problem::in_place)
/// has no separate right-hand side.
///
/// ```
/// use tribatch::{Arguments, Cpu, Device, Layout, Operand, Problem};
///
/// let (off, diag, rhs, mut x) = ([1.0f32; 2], [3.0f32; 2], [4.0f32; 2], [0.0f32; 2]);
/// let mut plan = Cpu::new().plan(&Problem::<f32>::new(Layout::strided(2, 1)))?;
/// let arguments = Arguments::new(&mut x)
///     .with([Operand::Lower, Operand::Upper], &off)
///     .with(Operand::Diag, &diag)
///     .with(Operand::Rhs, &rhs);
/// plan.solve_with(arguments)?;
/// assert!((x[0] - 1.0).abs() < 1e-6);
/// # Ok::<(), tribatch::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Arguments<'a, D: Device> {
    inputs: Operands<View<'a, D>>,
    solution: ViewMut<'a, D>,
    /// What a `Tridiagonal` said of its off-diagonals.
    short: Option<bool>,
}

impl<'a, D: Device> Arguments<'a, D> {
    /// Starts with the array that takes the answer.
    pub fn new(x: &'a mut (impl BufferMut<D> + ?Sized)) -> Self {
        Self::writing(x.as_output())
    }

    /// Gives one input, or the same array for several. A later array for a role replaces an earlier one.
    pub fn with(mut self, operands: impl AsRef<[Operand]>, buffer: &'a (impl Buffer<D> + ?Sized)) -> Self {
        operands.as_ref().iter().for_each(|&operand| self.inputs.insert(operand, buffer.as_input()));
        self
    }

    /// Gives the three diagonals at once.
    pub fn with_matrix(mut self, matrix: Tridiagonal<'a, D>) -> Self {
        self.set_matrix(&matrix);
        self
    }

    /// Arguments are large, so the shortest solves cannot afford to move them.
    pub(crate) fn set_matrix(&mut self, matrix: &Tridiagonal<'a, D>) -> &mut Self {
        for (&operand, &view) in Operand::MATRIX.iter().zip(&matrix.diagonals) {
            self.set(operand, view);
        }
        self.short = Some(matrix.short);
        self
    }

    pub(crate) fn set(&mut self, operand: Operand, view: View<'a, D>) -> &mut Self {
        self.inputs.insert(operand, view);
        self
    }

    pub(crate) fn has(&self, operand: Operand) -> bool {
        self.inputs.get(operand).is_some()
    }

    pub(crate) fn writing(solution: ViewMut<'a, D>) -> Self {
        Self { inputs: Operands::NONE, solution, short: None }
    }

    /// The spec of this call, if it uses only a part of the plan's capacity.
    pub(crate) fn part_of(&self, spec: &Spec) -> Option<Spec> {
        Some(spec.part(self.solution.part_of(&spec.expected[Operand::Solution])?))
    }

    /// Checks the arguments against the spec of their call. The result is keyed as `Spec::arrays` is, but has no right-hand side
    /// in place.
    pub(crate) fn bind(&mut self, spec: &Spec) -> Result<Operands<Bound<D::Handle>>> {
        if spec.in_place == self.inputs.get(Operand::Rhs).is_some() {
            return Err(Error::invalid(match spec.in_place {
                true => "the plan is in place and takes no `rhs`: call `solve_in_place`",
                false => {
                    "the plan is out of place and needs an `rhs`: call `solve`, or plan with `Problem::in_place`"
                }
            }));
        }
        check_short(spec, self.short)?;
        let mut buffers = Operands::NONE;
        for operand in Operand::every() {
            let is_written = operand == Operand::Solution || (operand == Operand::Rhs && spec.in_place);
            let name = operand.name();
            match (self.inputs.get(operand), spec.expected.get(operand).filter(|_| !is_written)) {
                (Some(view), Some(expected)) => {
                    buffers.insert(operand, view.bind_used(expected, spec.capacity)?)
                }
                (Some(_), None) => return Err(Error::invalid(format!("the plan takes no input `{name}`"))),
                (None, Some(_)) => {
                    return Err(Error::invalid(format!(
                        "the plan needs the input `{name}`; give it in `Arguments`"
                    )));
                }
                (None, None) => {}
            }
        }
        buffers.insert(
            Operand::Solution,
            self.solution.bind_used(&spec.expected[Operand::Solution], spec.capacity)?,
        );
        Ok(buffers.transposed_if(spec.transposed))
    }
}

fn check_short(spec: &Spec, short: Option<bool>) -> Result<()> {
    match (spec.short_off_diagonals, short) {
        (true, Some(false)) => {
            Err(Error::invalid("the plan is for off-diagonals of n - 1 entries: pass `Tridiagonal::short`"))
        }
        (false, Some(true)) => Err(Error::invalid(
            "`Tridiagonal::short` needs a plan made with `Problem::with_short_off_diagonals`",
        )),
        _ => Ok(()),
    }
}
