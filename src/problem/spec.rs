use std::fmt;
use std::ops::Range;

use super::{Operand, Problem};
use crate::view::Expected;
use crate::{Accuracy, ElementType, Error, Layout, Result, Scalar, Strategy};

/// A checked problem, reduced to the systems that a backend must solve.
///
/// Broadcasting, short off-diagonals and transposition have all become strides and offsets. With
/// `transposed`, `arrays[0]` describes the caller's `upper` buffer and `arrays[2]` the caller's `lower`.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub(crate) arithmetic: ElementType,
    pub(crate) n: usize,
    pub(crate) batch: usize,
    /// Indexed by `Operand`. In place, the last two are equal.
    pub(crate) arrays: [ArraySpec; 5],
    /// Never empty. Axes are merged where they can be, and the first is the one to vectorise along.
    pub(crate) batch_axes: Vec<BatchAxis>,
    pub(crate) ends: Ends,
    /// The matrix is to be conjugated as it is loaded.
    pub(crate) conjugated: bool,
    pub(crate) in_place: bool,
    pub(crate) accuracy: Accuracy,
    pub(crate) strategy: Option<Strategy>,
    pub(crate) transposed: bool,
    pub(crate) short_off_diagonals: bool,
    /// What each of the caller's buffers must be, indexed by `Operand`.
    pub(crate) expected: [Expected; 5],
}

/// Where one system's entries lie, in elements from that system's origin.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ArraySpec {
    pub element: ElementType,
    /// Row `i` is at `row_zero + i * row_stride`. Row 0 of lower and row n - 1 of upper may lie outside the
    /// buffer, and must never be read there.
    pub row_zero: isize,
    pub row_stride: isize,
    /// Where a periodic system keeps those two entries.
    pub corner: isize,
    /// What the whole array reaches, from the origin of the first system.
    pub reach: Range<isize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BatchAxis {
    pub extent: usize,
    /// Indexed by `Operand`.
    pub strides: [isize; 5],
    pub status_stride: usize,
}

/// What the corner entries mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ends {
    /// They are ignored.
    Open,
    /// They join the last row to the first, and n >= 3.
    Periodic,
    /// Periodic with n <= 2: adding them to the entries that they overlap leaves an open system.
    Folded,
}

impl Spec {
    pub(crate) fn new<T: Scalar>(problem: &Problem<T>) -> Result<Self> {
        problem.layout.check()?;
        let shape = problem.layout.shape();
        let axis = problem.axis.unwrap_or(shape.len().saturating_sub(1));
        let n = problem.layout.extent(axis)?;
        check_options(problem)?;

        let expected = expected_buffers(problem, axis)?;
        let mut strides = Vec::new();
        for &operand in Operand::ALL {
            let (layout, full_shape) = (&expected[operand as usize].layout, shape_of(problem, operand, axis));
            let must_match = operand == Operand::Solution && layout.shape() != shape;
            strides.push(broadcast(layout, &full_shape, axis).filter(|_| !must_match).ok_or_else(|| {
                Error::ShapeMismatch {
                    array: operand.name(),
                    found: layout.shape().to_vec(),
                    expected: full_shape,
                }
            })?);
        }
        expected[Operand::Solution as usize].check_output()?;

        let mut arrays = [0, 1, 2, 3, 4].map(|index| {
            let Expected { layout, element, .. } = expected[index];
            let reach = layout.reach().expect("every layout was checked");
            ArraySpec { element, row_zero: 0, row_stride: strides[index][axis], corner: 0, reach }
        });
        place_off_diagonals(problem, n, &mut arrays);
        if problem.transposed {
            strides.swap(0, 2);
        }
        let batch_axes = batch_axes(shape, axis, &strides);
        Ok(Self {
            arithmetic: T::TYPE,
            n,
            batch: batch_axes.iter().map(|axis| axis.extent).product(),
            conjugated: problem.conjugated && arrays[..3].iter().any(|array| array.element.is_complex()),
            arrays,
            batch_axes,
            ends: match (problem.periodic, n) {
                (false, _) => Ends::Open,
                (true, ..=2) => Ends::Folded,
                (true, _) => Ends::Periodic,
            },
            in_place: problem.in_place,
            accuracy: problem.accuracy,
            strategy: problem.strategy,
            transposed: problem.transposed,
            short_off_diagonals: problem.short_off_diagonals,
            expected,
        })
    }

    /// The same kind of problem in other buffers, with systems along their last axis. `layouts` are in the order
    /// of `arrays`, and the solution's has the problem's shape.
    #[cfg(feature = "cuda")]
    pub(crate) fn with_layouts(&self, mut layouts: [Layout; 5]) -> Result<Self> {
        if self.transposed {
            layouts.swap(0, 2);
        }
        match self.arithmetic {
            ElementType::F32 => Self::new(&self.problem::<f32>(layouts)),
            ElementType::F64 => Self::new(&self.problem::<f64>(layouts)),
            ElementType::C32 => Self::new(&self.problem::<num_complex::Complex32>(layouts)),
            _ => Self::new(&self.problem::<num_complex::Complex64>(layouts)),
        }
    }

    #[cfg(feature = "cuda")]
    fn problem<T: Scalar>(&self, layouts: [Layout; 5]) -> Problem<T> {
        Problem {
            layouts: layouts.map(Some),
            types: self.expected.map(|expected| Some(expected.element)),
            in_place: self.in_place,
            periodic: self.ends != Ends::Open,
            transposed: self.transposed,
            conjugated: self.conjugated,
            short_off_diagonals: self.short_off_diagonals,
            accuracy: self.accuracy,
            strategy: self.strategy,
            ..Problem::new(layouts[Operand::Solution as usize])
        }
    }

    /// Whether there are no unknowns. Backends are never asked to run such a problem.
    pub(crate) fn is_empty(&self) -> bool {
        self.n == 0 || self.batch == 0
    }

    /// The type that the matrix is computed in: real if it is stored so, even beside a complex rhs.
    pub(crate) fn matrix_arithmetic(&self) -> ElementType {
        let is_complex = self.arrays[..3].iter().any(|array| array.element.is_complex());
        if is_complex { self.arithmetic } else { self.arithmetic.real() }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batch, n, arithmetic, accuracy, .. } = self;
        write!(f, "{batch} systems of {n} rows in {arithmetic}, {accuracy}")
    }
}

fn check_options<T>(problem: &Problem<T>) -> Result<()> {
    if problem.periodic && problem.short_off_diagonals {
        return Err(Error::invalid(
            "a periodic system needs n entries in each off-diagonal, for its corners",
        ));
    }
    problem.strategy.map_or(Ok(()), |strategy| strategy.check_accuracy(problem.accuracy))
}

/// The shape that an operand has once it is broadcast.
fn shape_of<T>(problem: &Problem<T>, operand: Operand, axis: usize) -> Vec<usize> {
    let mut shape = problem.layout.shape().to_vec();
    if problem.short_off_diagonals && matches!(operand, Operand::Lower | Operand::Upper) {
        shape[axis] = shape[axis].saturating_sub(1);
    }
    shape
}

fn expected_buffers<T: Scalar>(problem: &Problem<T>, axis: usize) -> Result<[Expected; 5]> {
    let mut all = [Expected { array: "", layout: problem.layout, element: T::TYPE }; 5];
    for &operand in Operand::ALL {
        let (index, array) = (operand as usize, operand.name());
        let is_solution = operand == Operand::Solution;
        let default = if is_solution && problem.in_place { all[Operand::Rhs as usize] } else { all[index] };
        let shape = shape_of(problem, operand, axis);
        let layout = match problem.layouts[index] {
            Some(layout) => layout,
            None if shape != problem.layout.shape() => problem.layout.dense_like(&shape)?,
            None => default.layout,
        };
        let element = problem.types[index].unwrap_or(default.element);
        if is_solution && problem.in_place && (layout, element) != (default.layout, default.element) {
            return Err(Error::invalid(
                "in place, the solution has the layout and type of the right-hand side",
            ));
        }
        let (from, to) = if is_solution { (T::TYPE, element) } else { (element, T::TYPE) };
        if !from.converts_to(to) || (is_solution && to.is_complex() != from.is_complex()) {
            return Err(Error::NoConversion { array, from, to });
        }
        layout.check_input(element)?;
        all[index] = Expected { array, layout, element };
    }
    Ok(all)
}

/// The strides of `layout` along each axis of `shape`, or `None` if it does not broadcast to it.
fn broadcast(layout: &Layout, shape: &[usize], solve_axis: usize) -> Option<Vec<isize>> {
    let first = match layout.shape().len() {
        1 => solve_axis,
        axes => shape.len().checked_sub(axes)?,
    };
    let mut strides = vec![0; shape.len()];
    for (axis, (&extent, &stride)) in (first..).zip(layout.shape().iter().zip(layout.strides())) {
        if extent != 1 && extent != shape[axis] {
            return None;
        }
        // An empty array's strides were never checked, and are never used.
        if extent > 1 && !layout.is_empty() {
            strides[axis] = stride;
        }
    }
    Some(strides)
}

fn place_off_diagonals<T>(problem: &Problem<T>, n: usize, arrays: &mut [ArraySpec; 5]) {
    let [lower, _, upper, ..] = arrays;
    upper.corner = upper.row_stride * n.saturating_sub(1) as isize;
    if problem.short_off_diagonals {
        lower.row_zero -= lower.row_stride;
    }
    if problem.transposed {
        // Row i of the transpose holds upper[i-1] and lower[i+1], and the corners trade places with them.
        std::mem::swap(lower, upper);
        lower.row_zero -= lower.row_stride;
        upper.row_zero += upper.row_stride;
    }
}

/// Below this extent, the axis with the smallest stride leaves too many lanes idle to vectorise along.
const SHORT_AXIS: usize = 8;

fn batch_axes(shape: &[usize], solve_axis: usize, strides: &[Vec<isize>]) -> Vec<BatchAxis> {
    let mut axes: Vec<BatchAxis> = Vec::new();
    let mut status_stride = 1;
    for axis in (0..shape.len()).rev().filter(|&axis| axis != solve_axis && shape[axis] != 1) {
        let next = BatchAxis {
            extent: shape[axis],
            strides: [0, 1, 2, 3, 4].map(|i| strides[i][axis]),
            status_stride,
        };
        status_stride *= next.extent;
        match axes.last_mut() {
            Some(inner)
                if inner.strides.map(|s| s.checked_mul(inner.extent as isize)) == next.strides.map(Some) =>
            {
                inner.extent *= next.extent;
            }
            _ => axes.push(next),
        }
    }
    if axes.is_empty() {
        axes.push(BatchAxis { extent: 1, strides: [0; 5], status_stride: 1 });
    }
    axes.sort_by_key(|axis| {
        (axis.extent < SHORT_AXIS, axis.strides[Operand::Solution as usize].unsigned_abs())
    });
    axes
}
