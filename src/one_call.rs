//! Solves of host data in one call, with no plan to keep.

use crate::cpu::solve_short;
use crate::error::try_vec;
use crate::matrix::AnyMatrix;
use crate::problem::{Short, Spec};
use crate::{
    Accuracy, Arguments, BufferMut, Cpu, Error, HostBuffer, Matrix, Operand, Plan, Problem, Result, Scalar,
};

/// Solves a batch on the CPU, and returns the answers in the layout of the problem's solution.
///
/// `problem` is a [`Layout`](crate::Layout), or a [`Problem`] for more options. The arithmetic is that of
/// `rhs`. To solve many times, to mix in other types of right-hand side or solution, or to keep the answers of a
/// batch in which some system has none, make a [`Plan`].
///
/// # Errors
/// [`Error::Unsolved`] names the first system that has no answer. Any other error means that the arguments do
/// not fit together, or that memory ran out.
///
/// ```
/// use tribatch::{Layout, Tridiagonal};
///
/// let matrix = Tridiagonal::short(&[1.0, 2.0], &[4.0, 5.0, 6.0], &[3.0, 1.0]);
/// let x = tribatch::solve(matrix, &[10.0, 14.0, 22.0], Layout::strided(3, 1))?;
/// assert!(x.iter().zip([1.0f64, 2.0, 3.0]).all(|(x, expected)| (x - expected).abs() < 1e-14));
/// # Ok::<(), tribatch::Error>(())
/// ```
pub fn solve<'a, T: Scalar>(
    matrix: impl Matrix<'a, Cpu>,
    rhs: &(impl HostBuffer<Element = T> + ?Sized),
    problem: impl Into<Problem<T>>,
) -> Result<Vec<T>> {
    let mut problem = problem.into();
    problem.suit(&matrix);
    if let Some(short) = Short::of(&problem) {
        let mut x = vec![T::default(); short.n];
        if solve_short(short, matrix.parts().0, Some(&rhs.as_input()), &mut x.as_output()) {
            return Ok(x);
        }
    }
    let spec = Spec::new(&problem)?;
    if spec.in_place {
        return Err(Error::invalid("the problem is in place: call `solve_in_place`"));
    }
    // Before anything is allocated for a size that the arguments do not have.
    rhs.as_input().bind(&spec.expected[Operand::Rhs])?;
    let mut x = try_vec(T::default(), spec.expected[Operand::Solution].layout.buffer_len())?;
    solve_once(
        spec,
        Arguments::new(&mut x).set_matrix(&AnyMatrix::of(&matrix)).set(Operand::Rhs, rhs.as_input()),
    )?;
    Ok(x)
}

/// Like [`solve`], where `x` holds the right-hand side and then the answer.
///
/// After [`Error::Unsolved`], the systems that have an answer hold it and the others hold NaN. After any other
/// error `x` is unchanged.
///
/// ```
/// use tribatch::{Layout, Tridiagonal};
///
/// let mut x = [2.0f32, 6.0];
/// let matrix = Tridiagonal::new(&[0.0f32; 2], &[2.0f32; 2], &[0.0f32; 2]);
/// tribatch::solve_in_place(matrix, &mut x, Layout::strided(2, 1))?;
/// assert_eq!(x, [1.0, 3.0]);
/// # Ok::<(), tribatch::Error>(())
/// ```
pub fn solve_in_place<'a, T: Scalar>(
    matrix: impl Matrix<'a, Cpu>,
    x: &mut (impl HostBuffer<Element = T> + BufferMut<Cpu> + ?Sized),
    problem: impl Into<Problem<T>>,
) -> Result<()> {
    let mut problem = problem.into();
    problem.suit(&matrix);
    problem.in_place = true;
    if Short::of(&problem).is_some_and(|short| solve_short(short, matrix.parts().0, None, &mut x.as_output()))
    {
        return Ok(());
    }
    let spec = Spec::new(&problem)?;
    x.as_input().bind(&spec.expected[Operand::Rhs])?;
    solve_once(spec, Arguments::new(x).set_matrix(&AnyMatrix::of(&matrix)))
}

fn solve_once(spec: Spec, arguments: &mut Arguments<'_, Cpu>) -> Result<()> {
    // Misuse is refused before the plan allocates.
    arguments.bind(&spec)?;
    let mut plan = Plan::new(&Cpu, spec)?;
    plan.run(arguments, None)?;
    if plan.spec.accuracy == Accuracy::Unchecked || plan.failures()? == 0 {
        return Ok(());
    }
    plan.status()?.all_solved()
}
