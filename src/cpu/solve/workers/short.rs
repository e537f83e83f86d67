//! One short system, for which copies and scratch would cost more than solving it.

use crate::cpu::device::Cpu;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{QuickCheck, RowCheck};
use crate::cpu::solve::math::{Number, Real, Row};
use crate::cpu::solve::methods::solve_open;
use crate::problem::Short;
use crate::{Buffer, ElementType, Tridiagonal, View, ViewMut};

/// Solves it on the stack, if it is real, its buffers are bare and fit it, and the quick check accepts the answer. If not, it
/// writes nothing and says so.
pub fn solve_short(
    short: Short,
    matrix: &Tridiagonal<'_, Cpu>,
    rhs: Option<&View<'_, Cpu>>,
    x: &mut ViewMut<'_, Cpu>,
) -> bool {
    let (x, [lower, diag, upper], n) = (x.as_input(), &matrix.diagonals, short.n);
    let (rhs_or_x, off_rows) = (rhs.unwrap_or(&x), n - usize::from(matrix.short));
    let fits = (matrix.short, rhs.is_none()) == (short.short_off_diagonals, short.in_place)
        && [lower, upper].iter().all(|view| view.is_bare(short.arithmetic, off_rows))
        && [diag, rhs_or_x, &x].iter().all(|view| view.is_bare(short.arithmetic, n));
    let arrays = [lower, diag, upper, rhs_or_x, &x].map(|view| view.handle.0);
    // SAFETY: the buffers have this type and these lengths, and `x` is borrowed exclusively.
    unsafe {
        match short.arithmetic {
            ElementType::F32 if fits => solve::<f32>(short, arrays.map(<*mut u8>::cast)),
            ElementType::F64 if fits => solve::<f64>(short, arrays.map(<*mut u8>::cast)),
            _ => false,
        }
    }
}

/// # Safety
/// The arrays must hold the system, and the last must be this call's to write.
unsafe fn solve<R: Real>(short: Short, [lower, diag, upper, rhs, solution]: [*mut R; 5]) -> bool {
    let (n, lower) = (short.n, lower.wrapping_sub(short.short_off_diagonals.into()));
    let entry = |array: *mut R, i, exists| match exists {
        // SAFETY: the array has each entry that exists.
        true => Number([unsafe { *array.wrapping_add(i) }]),
        false => Number([R::zero()]),
    };
    let [mut ratios, mut x] = [[Number([R::zero()]); Short::MOST_ROWS]; 2];
    let check: QuickCheck<R> = solve_open(
        #[inline(always)]
        |i| {
            Row::new(
                entry(lower, i, i > 0),
                entry(diag, i, true),
                entry(upper, i, i + 1 < n),
                entry(rhs, i, true),
            )
        },
        &mut ratios,
        &mut x[..n],
        &mut Lookahead::idle(),
    );
    let check = check.standard();
    let is_solved = check.is_easy::<1>(n) && check.fault().is_none();
    for (i, x) in x[..n].iter().enumerate().filter(|_| is_solved) {
        // SAFETY: the caller's promise.
        unsafe { *solution.add(i) = x.re() };
    }
    is_solved
}
