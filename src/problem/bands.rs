//! The options that widen a problem's matrix.

use super::{Operand, Problem};
use crate::{Cpu, Error, Layout, Matrix, Result};

impl<T> Problem<T> {
    /// Adds [`Operand::Lower2`] and [`Operand::Upper2`], so that row `i` also has `lower2[i] * x[i-2]` and
    /// `upper2[i] * x[i+2]`. Pass the matrix as a [`Pentadiagonal`](crate::Pentadiagonal).
    ///
    /// Entries that would reach past an end are ignored, whatever they hold. In a [`periodic`](Self::periodic) system they
    /// wrap around, and those that meet in one place add up. [`Operand::MATRIX`], [`Operand::INPUTS`] and [`Operand::ALL`]
    /// leave the two outer diagonals out, so describe the matrix with [`Operand::FIVE_DIAGONALS`].
    ///
    /// ```
    /// use tribatch::{Layout, Operand, Pentadiagonal, Problem};
    ///
    /// let problem = Problem::new(Layout::strided(3, 1)).pentadiagonal();
    /// let problem = problem.with_layout(Operand::FIVE_DIAGONALS, Layout::scalar());
    /// let matrix = Pentadiagonal::new(&[1.0], &[2.0], &[12.0], &[3.0], &[-1.0]);
    /// let x = tribatch::solve(matrix, &[15.0f64, 35.0, 41.0], problem)?;
    /// assert!(x.iter().zip([1.0, 2.0, 3.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn pentadiagonal(self) -> Self {
        self.having(Operand::OUTER_DIAGONALS, true)
    }

    /// Finds all the diagonals in one array of LAPACK's and SciPy's band storage, where entry `(i, j)` of a matrix is
    /// `ab[ku + i - j][j]`. The last two axes of `layout` are the 3 or 5 diagonals, from the highest, and the n columns.
    /// Any others are batch axes, and then the systems must run along the problem's last axis.
    ///
    /// Five diagonals make the problem [`pentadiagonal`](Self::pentadiagonal). Its off-diagonals are
    /// [short](Self::with_short_off_diagonals), and a solve is given the whole buffer for each.
    ///
    /// ```
    /// use tribatch::{Layout, Pentadiagonal, Problem};
    ///
    /// let ab = [[0.0, 0.0, -1.0], [0.0, 3.0, 3.0], [12.0; 3], [2.0, 2.0, 0.0], [1.0, 0.0, 0.0]].concat();
    /// let problem = Problem::new(Layout::strided(3, 1)).with_band_storage(Layout::c_order(&[5, 3])?)?;
    /// let x = tribatch::solve(Pentadiagonal::short(&ab, &ab, &ab, &ab, &ab), &[15.0f64, 35.0, 41.0], problem)?;
    /// assert!((x[2] - 3.0).abs() < 1e-14);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_band_storage(self, layout: Layout) -> Result<Self> {
        let &[ref batch @ .., count @ (3 | 5), n] = layout.shape() else {
            return Err(Error::invalid(format!(
                "band storage has the shape (..., 3, n) or (..., 5, n), not {:?}; slice off any rows that LAPACK keeps for \
                 its factors",
                layout.shape()
            )));
        };
        let mut problem = self.having(Operand::OUTER_DIAGONALS, count == 5).with_short_off_diagonals();
        for (row, &operand) in problem.form.diagonals().iter().rev().enumerate() {
            let (len, first) =
                (n.saturating_sub(operand.offset().unsigned_abs()), operand.offset().max(0) as usize);
            let columns = first.min(n)..first.min(n) + len;
            let diagonal = layout.slice(batch.len(), row..row + 1)?.slice(batch.len() + 1, columns)?;
            problem = problem.with_layout(operand, diagonal.without_axis(batch.len()));
        }
        Ok(problem)
    }

    /// Makes each row a block of m equations, where m is the extent of the layout's last axis and at most 8. That axis
    /// counts the unknowns of a block, so the systems run along the one before it, or [`along`](Self::along) another.
    ///
    /// Each diagonal has a further axis, for the columns of a block: beside a right-hand side of the shape `(..., n, m)` it
    /// has `(..., n, m, m)`. Its layout may have any strides, and broadcasts along every axis but those two. So `(n, m, m)`
    /// is one matrix for all, and `(m, m)` one block. Unless it is given a layout, a diagonal is dense, with its blocks
    /// stored row by row and its other axes in the order of the problem's layout.
    ///
    /// ```
    /// use tribatch::{Layout, Problem, Tridiagonal};
    ///
    /// // Two rows of 2 x 2 blocks.
    /// let (lower, diag, upper) = ([0.0, 1.0, 3.0, 1.0], [4.0, 1.0, 2.0, 5.0, 6.0, -1.0, 1.0, 3.0], [1.0, 2.0, 0.0, 1.0]);
    /// let problem = Problem::new(Layout::c_order(&[2, 2])?).with_blocks();
    /// let x = tribatch::solve(Tridiagonal::short(&lower, &diag, &upper), &[17.0f64, 16.0, 16.0, 20.0], problem)?;
    /// assert!(x.iter().zip([1.0, 2.0, 3.0, 4.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_blocks(mut self) -> Self {
        self.form.blocks = Some(self.layout.shape().last().copied().unwrap_or(1));
        self
    }

    /// Takes the options that a matrix of this kind needs.
    #[inline]
    pub(crate) fn suit<'a>(&mut self, matrix: &impl Matrix<'a, Cpu>) {
        let (inner, outer) = matrix.parts();
        self.short_off_diagonals |= inner.short;
        if outer.is_some() {
            self.form.set(Operand::OUTER_DIAGONALS, true);
        }
    }
}
