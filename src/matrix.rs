//! The diagonals of a batch of matrices, as a solve takes them.

use crate::problem::{Bound, Operands, Spec};
use crate::{Buffer, Device, Error, Operand, Result, View};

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

/// The five diagonals of a [`pentadiagonal`](crate::Problem::pentadiagonal) problem's matrices. No solve modifies them.
#[derive(Clone, Debug)]
pub struct Pentadiagonal<'a, D: Device> {
    inner: Tridiagonal<'a, D>,
    outer: [View<'a, D>; 2],
}

impl<D: Device> Copy for Pentadiagonal<'_, D> {}

impl<'a, D: Device> Pentadiagonal<'a, D> {
    /// Diagonals of n entries each, aligned by row. Those that reach past an end matter only in a periodic system.
    pub fn new(
        lower2: &'a (impl Buffer<D> + ?Sized),
        lower: &'a (impl Buffer<D> + ?Sized),
        diag: &'a (impl Buffer<D> + ?Sized),
        upper: &'a (impl Buffer<D> + ?Sized),
        upper2: &'a (impl Buffer<D> + ?Sized),
    ) -> Self {
        Self { inner: Tridiagonal::new(lower, diag, upper), outer: [lower2.as_input(), upper2.as_input()] }
    }

    /// Off-diagonals of n - 2 and n - 1 entries. Plan for them with
    /// [`Problem::with_short_off_diagonals`](crate::Problem::with_short_off_diagonals).
    pub fn short(
        lower2: &'a (impl Buffer<D> + ?Sized),
        lower: &'a (impl Buffer<D> + ?Sized),
        diag: &'a (impl Buffer<D> + ?Sized),
        upper: &'a (impl Buffer<D> + ?Sized),
        upper2: &'a (impl Buffer<D> + ?Sized),
    ) -> Self {
        Self { inner: Tridiagonal::short(lower, diag, upper), outer: [lower2.as_input(), upper2.as_input()] }
    }
}

/// A [`Tridiagonal`] or a [`Pentadiagonal`].
pub trait Matrix<'a, D: Device>: Diagonals<'a, D> {}

impl<'a, D: Device> Matrix<'a, D> for Tridiagonal<'a, D> {}
impl<'a, D: Device> Matrix<'a, D> for Pentadiagonal<'a, D> {}
impl<'a, D: Device> Matrix<'a, D> for AnyMatrix<'a, D> {}

/// The side of a matrix that only this crate sees. It also seals `Matrix`.
pub trait Diagonals<'a, D: Device> {
    /// The inner three, and any outer two.
    fn parts(&self) -> (&Tridiagonal<'a, D>, Option<&[View<'a, D>; 2]>);
}

impl<'a, D: Device> Diagonals<'a, D> for Tridiagonal<'a, D> {
    #[inline]
    fn parts(&self) -> (&Tridiagonal<'a, D>, Option<&[View<'a, D>; 2]>) {
        (self, None)
    }
}

impl<'a, D: Device> Diagonals<'a, D> for Pentadiagonal<'a, D> {
    fn parts(&self) -> (&Tridiagonal<'a, D>, Option<&[View<'a, D>; 2]>) {
        (&self.inner, Some(&self.outer))
    }
}

impl<'a, D: Device> Diagonals<'a, D> for AnyMatrix<'a, D> {
    fn parts(&self) -> (&Tridiagonal<'a, D>, Option<&[View<'a, D>; 2]>) {
        (&self.inner, self.outer.as_ref())
    }
}

/// Either kind. Unlike a generic one, it can be taken for a shorter lifetime.
pub(crate) struct AnyMatrix<'a, D: Device> {
    pub inner: Tridiagonal<'a, D>,
    pub outer: Option<[View<'a, D>; 2]>,
}

impl<'a, D: Device> AnyMatrix<'a, D> {
    pub fn of(matrix: &impl Matrix<'a, D>) -> Self {
        let (&inner, outer) = matrix.parts();
        Self { inner, outer: outer.copied() }
    }

    pub fn bind(&self, spec: &Spec) -> Result<Operands<Bound<D::Handle>>> {
        check_kind(spec, Some(self.inner.short), self.outer.is_some())?;
        let mut views = Operands::NONE;
        insert_diagonals(&mut views, self);
        Ok(views.try_map(|operand, view| view.bind(&spec.expected[operand]))?.transposed_if(spec.transposed))
    }
}

#[inline]
pub(crate) fn insert_diagonals<'a, D: Device>(
    views: &mut Operands<View<'a, D>>,
    matrix: &impl Matrix<'a, D>,
) {
    let (inner, outer) = matrix.parts();
    let outer = Operand::OUTER_DIAGONALS.iter().zip(outer.into_iter().flatten());
    Operand::MATRIX
        .iter()
        .zip(&inner.diagonals)
        .chain(outer)
        .for_each(|(&operand, &view)| views.insert(operand, view));
}

/// `short` is what a matrix said of its off-diagonals, if the call has one.
#[inline]
pub(crate) fn check_kind(spec: &Spec, short: Option<bool>, has_outer_diagonals: bool) -> Result<()> {
    let fault = match (spec.form.is_pentadiagonal(), has_outer_diagonals, spec.short_off_diagonals, short) {
        (true, false, _, Some(_)) => "the plan is for five diagonals: pass a `Pentadiagonal`",
        (false, true, ..) => "five diagonals need a plan made with `Problem::pentadiagonal`",
        (false, _, true, Some(false)) => {
            "the plan is for off-diagonals of n - 1 entries: pass `Tridiagonal::short`"
        }
        (true, _, true, Some(false)) => "the plan is for short off-diagonals: pass `Pentadiagonal::short`",
        (false, _, false, Some(true)) => {
            "`Tridiagonal::short` needs a plan made with `Problem::with_short_off_diagonals`"
        }
        (true, _, false, Some(true)) => {
            "`Pentadiagonal::short` needs a plan made with `Problem::with_short_off_diagonals`"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(fault))
}
