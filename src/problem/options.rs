//! The options that make a problem's rows from other operands than three diagonals and a right-hand side.

use std::sync::Arc;

use super::{Boundary, Operand, Problem, Stencil};

/// These options need [`Plan::solve_with`](crate::Plan::solve_with) wherever they add an operand. The cuSPARSE strategies
/// and [`factor`](crate::Plan::factor) refuse them all. Five diagonals take all but the step and conductances, and blocks take none.
impl<T> Problem<T> {
    /// Adds [`Operand::Shift`] to the diagonal as the matrix is loaded, so that systems which differ only by it need no
    /// array of full size. Give it to [`Plan::solve_with`](crate::Plan::solve_with).
    ///
    /// Unless it is given a layout, it is dense, with a value for each system and its axes in the order of the problem's
    /// layout. It is a part of the matrix, so it may be complex beside real diagonals, and a conjugate transpose
    /// conjugates it.
    ///
    /// ```
    /// use tribatch::{Arguments, Cpu, Device, Layout, Operand, Problem, Tridiagonal};
    ///
    /// // (-1, 2, -1) plus 0, and plus 1.
    /// let problem = Problem::<f64>::new(Layout::strided(2, 2)).with_layout(Operand::MATRIX, Layout::scalar());
    /// let mut plan = Cpu::new().plan(&problem.with_shift().in_place())?;
    /// let (matrix, mut x) = (Tridiagonal::new(&[-1.0], &[2.0], &[-1.0]), [4.0f64; 4]);
    /// plan.solve_with(Arguments::new(&mut x).with_matrix(matrix).with(Operand::Shift, &[0.0, 1.0]))?;
    /// assert!(x.iter().zip([4.0, 4.0, 2.0, 2.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_shift(self) -> Self {
        self.having(&[Operand::Shift], true).having(&[Operand::Weight], false)
    }

    /// Like [`with_shift`](Self::with_shift), but adds the shift times [`Operand::Weight`], as on a stretched grid. Unless
    /// it is given a layout, the weight has a value for each row, which all systems share.
    pub fn with_weighted_shift(self) -> Self {
        self.having(&[Operand::Shift, Operand::Weight], true)
    }

    /// Makes the matrix from [`Operand::Conductance`] in place of three diagonals. Row `i` of `A x` is then
    /// `k[i] (x[i] - x[i-1]) + k[i+1] (x[i] - x[i+1])`, which is minus a diffusion operator.
    ///
    /// An open system of n rows has n + 1 faces, and `boundaries` say what lies before its first and after its last. A
    /// periodic one has n, of which the first joins its two ends; give it the default boundaries. Unless it is given a
    /// layout, the operand is dense, with its axes in the order of the problem's layout.
    ///
    /// The fast method keeps the row sums exact, however large the conductances are. So an insulated [step](Self::with_step)
    /// conserves the total of `M x` to rounding. Pivoting works on the rounded diagonal, as LAPACK would, and loses that.
    pub fn with_conductances(mut self, boundaries: [Boundary; 2]) -> Self {
        self.form.boundaries = boundaries;
        self.having(Operand::MATRIX, false).having(&[Operand::Conductance], true)
    }

    /// Solves `(M + alpha A) x = (M + beta A) u + f` in one pass, where `A` is the problem's matrix and `u` is
    /// [`Operand::Rhs`]. Each solve gives alpha and beta by [`Arguments::with_step`](crate::Arguments::with_step).
    ///
    /// For `M u' = -A u`, backward Euler has `alpha = dt` and `beta = 0`, and Crank-Nicolson has `dt / 2` and `-dt / 2`.
    /// `M` is the identity unless the problem is [`with_mass`](Self::with_mass), and `f` is zero unless it is
    /// [`with_source`](Self::with_source).
    ///
    /// ```
    /// use tribatch::{Arguments, Boundary, Cpu, Device, Layout, Operand, Problem};
    ///
    /// // Two cells share their heat through one face.
    /// let problem = Problem::<f64>::new(Layout::strided(2, 1)).with_conductances([Boundary::Insulated; 2]);
    /// let (mut plan, mut u) = (Cpu::new().plan(&problem.with_step().in_place())?, [8.0f64, 0.0]);
    /// plan.solve_with(Arguments::new(&mut u).with(Operand::Conductance, &[0.0, 3.0, 0.0]).with_step(0.5, 0.0))?;
    /// assert!((u[0] - 5.0).abs() < 1e-14 && (u[1] - 3.0).abs() < 1e-14);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_step(mut self) -> Self {
        self.form.is_step = true;
        self
    }

    /// Gives a [step](Self::with_step) the diagonal [`Operand::Mass`], which takes a layout and a type as any diagonal does.
    pub fn with_mass(self) -> Self {
        self.having(&[Operand::Mass], true)
    }

    /// Gives a [step](Self::with_step) the term [`Operand::Source`], which is added as it is, with no factor of the time step.
    pub fn with_source(self) -> Self {
        self.having(&[Operand::Source], true)
    }

    /// Makes the right-hand side by passing a stencil over [`Operand::Rhs`], as a compact scheme does.
    ///
    /// ```
    /// use tribatch::{Layout, Operand, Problem, Stencil, Tridiagonal};
    ///
    /// // The fourth-order derivative of a periodic signal.
    /// let problem = Problem::new(Layout::strided(4, 1)).with_layout(Operand::MATRIX, Layout::scalar()).periodic();
    /// let problem = problem.with_stencil(Stencil::new(&[-3.0, 0.0, 3.0]));
    /// let slopes = tribatch::solve(Tridiagonal::new(&[1.0], &[4.0], &[1.0]), &[0.0f64, 1.0, 0.0, -1.0], problem)?;
    /// assert!(slopes.iter().zip([1.5, 0.0, -1.5, 0.0]).all(|(found, exact)| (found - exact).abs() < 1e-14));
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_stencil(mut self, stencil: Stencil) -> Self {
        self.form.stencil = Some(Arc::new(stencil));
        self
    }

    /// Each system has only the rows from its [`Operand::Start`] up to its [`Operand::Stop`], and is solved as if it had
    /// no others. Those are never used or written, whatever they hold. An empty range is `Solved`.
    ///
    /// Unless they are given an integer type and a layout, both are dense arrays of `u32` with a value for each system, and
    /// their axes in the order of the problem's layout. A range that does not lie within `0..=n`, or that ends before it starts,
    /// is an error in host memory. In device memory it has the status [`OutOfBounds`](crate::Status::OutOfBounds). Where n is 0,
    /// a solve does not look at the ranges.
    pub fn with_ranges(self) -> Self {
        self.having(Operand::RANGE, true)
    }

    /// Solves for up to 8 right-hand sides in separate buffers, while the matrix is read once. Give the later ones by
    /// [`Arguments::with_side`](crate::Arguments::with_side).
    ///
    /// All sides have the same layouts and types. Each gets its own statuses, one side after another.
    pub fn with_sides(mut self, count: usize) -> Self {
        self.form.sides = count;
        self
    }

    pub(super) fn having(mut self, operands: &[Operand], has: bool) -> Self {
        self.form.set(operands, has);
        self
    }
}
