//! The arrays of one solve, and their check against its plan.

use num_complex::Complex64;

use crate::matrix::{check_kind, insert_diagonals};
use crate::problem::{Bound, Given, Operands, Spec, rounded_scalars};
use crate::{Buffer, BufferMut, Device, Error, Matrix, Operand, Result, View, ViewMut};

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
    /// What a `Matrix` said of its off-diagonals.
    short: Option<bool>,
    step: Option<[Complex64; 2]>,
    later_sides: Vec<Self>,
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

    /// Gives the diagonals at once.
    pub fn with_matrix(mut self, matrix: impl Matrix<'a, D>) -> Self {
        self.set_matrix(&matrix);
        self
    }

    /// Gives a [step](crate::Problem::with_step) its scalars, which may be real or, if the problem is, complex. They are
    /// rounded to its arithmetic, and must be finite there.
    pub fn with_step(mut self, alpha: impl Into<Complex64>, beta: impl Into<Complex64>) -> Self {
        self.step = Some([alpha.into(), beta.into()]);
        self
    }

    /// Gives the next of several [sides](crate::Problem::with_sides). It has only its own `x`, right-hand side and source.
    ///
    /// ```
    /// use tribatch::{Arguments, Cpu, Device, Layout, Problem, Tridiagonal};
    ///
    /// let mut plan = Cpu::new().plan(&Problem::<f32>::new(Layout::strided(2, 1)).with_sides(2).in_place())?;
    /// let (mut heat, mut salt) = ([2.0f32, 4.0], [6.0f32, 8.0]);
    /// let matrix = Tridiagonal::new(&[0.0f32; 2], &[2.0f32; 2], &[0.0f32; 2]);
    /// plan.solve_with(Arguments::new(&mut heat).with_matrix(matrix).with_side(Arguments::new(&mut salt)))?;
    /// assert_eq!([heat, salt], [[1.0, 2.0], [3.0, 4.0]]);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_side(mut self, mut side: Self) -> Self {
        let further = std::mem::take(&mut side.later_sides);
        self.later_sides.extend([side].into_iter().chain(further));
        self
    }

    /// Arguments are large, so short solves do better not to move them.
    pub(crate) fn set_matrix(&mut self, matrix: &impl Matrix<'a, D>) -> &mut Self {
        insert_diagonals(&mut self.inputs, matrix);
        self.short = Some(matrix.parts().0.short);
        self
    }

    pub(crate) fn set(&mut self, operand: Operand, view: View<'a, D>) -> &mut Self {
        self.inputs.insert(operand, view);
        self
    }

    pub(crate) fn remove(&mut self, operands: &[Operand]) {
        operands.iter().for_each(|&operand| self.inputs.remove(operand));
    }

    /// The same with another output, and the one that it had.
    pub(crate) fn writing_instead(mut self, output: ViewMut<'a, D>) -> (Self, ViewMut<'a, D>) {
        let own = std::mem::replace(&mut self.solution, output);
        (self, own)
    }

    pub(crate) fn solution(&self) -> View<'_, D> {
        self.solution.as_input()
    }

    pub(crate) fn has(&self, operand: Operand) -> bool {
        self.inputs.get(operand).is_some()
    }

    pub(crate) fn writing(solution: ViewMut<'a, D>) -> Self {
        Self { inputs: Operands::NONE, solution, short: None, step: None, later_sides: Vec::new() }
    }

    /// The spec of this call, if it uses only a part of the plan's capacity.
    pub(crate) fn part_of(&self, spec: &Spec) -> Option<Spec> {
        Some(spec.part(self.solution.part_of(&spec.expected[Operand::Solution])?))
    }

    /// Checks the arguments against the spec of their call. The result is keyed as `Spec::arrays` is, but has no right-hand side
    /// in place.
    #[inline]
    pub(crate) fn bind(&mut self, spec: &Spec) -> Result<Given<Bound<D::Handle>>> {
        check_kind(spec, self.short, self.has(Operand::Lower2))?;
        let mut given = Given::of(Operands::NONE);
        self.bind_side(spec, true, &mut given.first)?;
        if self.later_sides.len() + 1 != spec.form.sides {
            let (planned, found) = (spec.form.sides, self.later_sides.len() + 1);
            return Err(Error::invalid(format!(
                "the call has {found} sides and the plan {planned}: see `Problem::with_sides` and `Arguments::with_side`"
            )));
        }
        for side in &mut self.later_sides {
            if side.step.is_some() {
                return Err(Error::invalid(
                    "the sides share their step; give alpha and beta with the first alone",
                ));
            }
            let mut buffers = Operands::NONE;
            side.bind_side(spec, false, &mut buffers)?;
            given.later_sides.push(buffers);
        }
        match (spec.form.is_step, self.step) {
            (true, Some(scalars)) => given.scalars = rounded_scalars(scalars, spec.arithmetic)?,
            (true, None) => {
                return Err(Error::invalid("a step needs alpha and beta: see `Arguments::with_step`"));
            }
            (false, Some(_)) => return Err(Error::invalid("the plan is no step: see `Problem::with_step`")),
            (false, None) => {}
        }
        if spec.transposed {
            given.first = given.first.transposed_if(true);
        }
        Ok(given)
    }

    fn bind_side(
        &mut self,
        spec: &Spec,
        is_first: bool,
        buffers: &mut Operands<Bound<D::Handle>>,
    ) -> Result<()> {
        if spec.in_place == self.inputs.get(Operand::Rhs).is_some() {
            return Err(Error::invalid(match spec.in_place {
                true => "the plan is in place and takes no `rhs`: call `solve_in_place`",
                false => {
                    "the plan is out of place and needs an `rhs`: call `solve`, or plan with `Problem::in_place`"
                }
            }));
        }
        for operand in Operand::every() {
            let is_written = operand == Operand::Solution || (operand == Operand::Rhs && spec.in_place);
            let is_shared = !is_first && operand.is_of_matrix();
            match (self.inputs.get(operand), spec.expected.get(operand).filter(|_| !is_written && !is_shared))
            {
                (Some(view), Some(expected)) => {
                    buffers.insert(operand, view.bind_used(expected, spec.capacity)?)
                }
                (None, None) => {}
                (view, _) => return Err(misplaced(operand, view.is_some(), is_shared)),
            }
        }
        buffers.insert(
            Operand::Solution,
            self.solution.bind_used(&spec.expected[Operand::Solution], spec.capacity)?,
        );
        Ok(())
    }
}

#[cold]
fn misplaced(operand: Operand, is_given: bool, is_shared: bool) -> Error {
    let name = operand.name();
    Error::invalid(match (is_given, is_shared) {
        (true, true) => format!("the sides share `{name}`; give it with the first alone"),
        (true, false) => format!("the plan takes no input `{name}`"),
        (false, _) => format!("the plan needs the input `{name}`; give it in `Arguments`"),
    })
}
