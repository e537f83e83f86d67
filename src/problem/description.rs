//! A problem as the caller describes it.

use std::marker::PhantomData;

use super::{Form, Operand, Operands};
use crate::{Accuracy, ElementType, Layout, Scalar, Strategy};

/// A batch of tridiagonal systems: their shape, where each array lies, and how they are to be solved.
/// `T` is the type of the arithmetic, or [`ElementType`] if that is [chosen at run time](Self::of_type). A problem
/// holds no data, and is checked when it is planned.
///
/// Row `i` of a system reads `lower[i] * x[i-1] + diag[i] * x[i] + upper[i] * x[i+1] = rhs[i]`.
/// `lower[0]` and `upper[n-1]` are ignored, whatever they hold, unless the problem is
/// [`periodic`](Self::periodic).
///
/// ```
/// use tribatch::{ElementType, Layout, Operand, Problem};
///
/// // Along the middle axis of a grid of i16 samples, with one matrix for all.
/// let problem = Problem::<f32>::new(Layout::c_order(&[30, 64, 50])?)
///     .along(1)
///     .with_layout(Operand::MATRIX, Layout::c_order(&[64])?)
///     .with_type(Operand::Rhs, ElementType::I16);
/// # Ok::<(), tribatch::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Problem<T> {
    pub(super) layout: Layout,
    pub(super) axis: Option<usize>,
    pub(super) varying: Option<usize>,
    pub(super) arithmetic: ElementType,
    pub(super) layouts: Operands<Layout>,
    pub(super) types: Operands<ElementType>,
    pub(crate) in_place: bool,
    pub(super) periodic: bool,
    pub(super) transposed: bool,
    pub(super) conjugated: bool,
    pub(crate) short_off_diagonals: bool,
    pub(super) form: Form,
    pub(super) accuracy: Accuracy,
    pub(super) strategy: Option<Strategy>,
    pub(super) tag: PhantomData<T>,
}

impl<T: Scalar> Problem<T> {
    /// Systems along the last axis of `layout`, with every array in that layout and of type `T`,
    /// solved out of place and [`Verified`](Accuracy::Verified).
    pub fn new(layout: Layout) -> Self {
        Self::plain(T::TYPE, layout)
    }
}

impl Problem<ElementType> {
    /// Like [`new`](Self::new), with the type of the arithmetic as a value. Planning fails unless it is that of a
    /// [`Scalar`].
    pub fn of_type(arithmetic: ElementType, layout: Layout) -> Self {
        Self::plain(arithmetic, layout)
    }
}

impl<T> Problem<T> {
    fn plain(arithmetic: ElementType, layout: Layout) -> Self {
        Self {
            layout,
            axis: None,
            varying: None,
            arithmetic,
            layouts: Operands::NONE,
            types: Operands::NONE,
            in_place: false,
            periodic: false,
            transposed: false,
            conjugated: false,
            short_off_diagonals: false,
            form: Form::PLAIN,
            accuracy: Accuracy::default(),
            strategy: None,
            tag: PhantomData,
        }
    }

    /// Systems run along `axis`. Every other axis is a batch axis.
    pub fn along(self, axis: usize) -> Self {
        Self { axis: Some(axis), ..self }
    }

    /// Makes the extent of one batch axis a capacity, so that one plan takes any batch up to it. A solve uses as much
    /// of the axis as its `x` has, and neither compiles nor allocates.
    ///
    /// Each input may have that much, or the whole capacity. Strides stay those of the capacity, and the unused part of
    /// an array is never written and may hold anything. Where an array's buffer is its steps along the axis, one after
    /// another, as in [`Layout::strided`] and [`Layout::padded`], a bare buffer may simply be shorter. Otherwise give a [`View`](crate::View) or
    /// [`ViewMut`](crate::ViewMut) of a [`slice`](Layout::slice) of the layout.
    ///
    /// The cuSPARSE strategies and plans for host data on a GPU refuse a capacity.
    ///
    /// ```
    /// use tribatch::{Cpu, Device, Layout, Problem, Tridiagonal, ViewMut};
    ///
    /// // Room for five interleaved systems of two rows, of which three are solved.
    /// let layout = Layout::interleaved(2, 5);
    /// let mut plan = Cpu::new().plan(&Problem::<f32>::new(layout).with_capacity_along(0))?;
    /// let (off, diag, rhs, mut x) = ([0.0f32; 10], [2.0f32; 10], [4.0f32; 10], [0.0f32; 10]);
    /// let mut used = ViewMut::new(&mut x, layout.slice(0, 0..3)?)?;
    /// plan.solve(Tridiagonal::new(&off, &diag, &off), &rhs, &mut used)?;
    /// assert_eq!(plan.status()?.as_slice().len(), 3);
    /// assert_eq!(x, [2.0, 2.0, 2.0, 0.0, 0.0, 2.0, 2.0, 2.0, 0.0, 0.0]);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_capacity_along(self, axis: usize) -> Self {
        Self { varying: Some(axis), ..self }
    }

    /// The answer overwrites the right-hand side, in its layout and type.
    pub fn in_place(self) -> Self {
        Self { in_place: true, ..self }
    }

    /// `lower[0]` multiplies `x[n-1]`, and `upper[n-1]` multiplies `x[0]`. For n = 1 and 2 these corners add
    /// to the entries that they overlap.
    pub fn periodic(self) -> Self {
        Self { periodic: true, ..self }
    }

    /// Solves with the transpose of the matrix that the arrays describe.
    pub fn transposed(self) -> Self {
        Self { transposed: true, conjugated: false, ..self }
    }

    /// Solves with the conjugate transpose of the matrix that the arrays describe.
    pub fn conjugate_transposed(self) -> Self {
        Self { transposed: true, conjugated: true, ..self }
    }

    /// The off-diagonals have n - 1 entries, as in LAPACK, and are passed by
    /// [`Tridiagonal::short`](crate::Tridiagonal::short). The outer two of five have n - 2. Unless they are given layouts, they are dense,
    /// with their axes in the order of the problem's layout.
    pub fn with_short_off_diagonals(self) -> Self {
        Self { short_off_diagonals: true, ..self }
    }

    /// Gives one operand, or several, a layout of their own.
    ///
    /// Inputs broadcast to the problem's shape by NumPy's rules, except that a layout of one axis always lies
    /// along the systems. So `Layout::c_order(&[n])` is one diagonal for all, and [`Layout::scalar`] one value.
    pub fn with_layout(mut self, operands: impl AsRef<[Operand]>, layout: Layout) -> Self {
        for &operand in operands.as_ref() {
            self.layouts.insert(operand, layout);
        }
        self
    }

    /// Stores one operand, or several, in a type other than `T`. Values are converted as they are loaded
    /// and stored. The solution must be of a floating-point type, and complex exactly if `T` is.
    pub fn with_type(mut self, operands: impl AsRef<[Operand]>, element: ElementType) -> Self {
        for &operand in operands.as_ref() {
            self.types.insert(operand, element);
        }
        self
    }

    /// Sets the accuracy.
    pub fn with_accuracy(self, accuracy: Accuracy) -> Self {
        Self { accuracy, ..self }
    }

    /// Demands a strategy. Planning fails, and says why, if it does not apply.
    pub fn with_strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }
}

impl<T: Scalar> From<Layout> for Problem<T> {
    fn from(layout: Layout) -> Self {
        Self::new(layout)
    }
}

impl<T> Problem<T> {
    pub(super) fn untyped(&self) -> Problem<ElementType> {
        let Self { layout, axis, varying, arithmetic, layouts, types, accuracy, strategy, .. } = *self;
        let Self { in_place, periodic, transposed, conjugated, short_off_diagonals, ref form, .. } = *self;
        let options =
            Problem { in_place, periodic, transposed, conjugated, ..Problem::of_type(arithmetic, layout) };
        Problem {
            axis,
            varying,
            layouts,
            types,
            accuracy,
            strategy,
            short_off_diagonals,
            form: form.clone(),
            ..options
        }
    }

    pub(crate) fn axis_of_rows(&self) -> usize {
        self.axis.unwrap_or(self.grid().len().saturating_sub(1))
    }

    /// The shape without the axis that lies within a block.
    pub(super) fn grid(&self) -> &[usize] {
        let shape = self.layout.shape();
        &shape[..shape.len().saturating_sub(self.form.block_axes(Operand::Solution))]
    }
}
