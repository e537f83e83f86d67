use std::fmt;
use std::ops::Range;

use super::batch_axes::batch_axes;
use super::buffers::{broadcast, expected_buffers, rows_of, shape_of};
use super::{BatchAxes, BatchAxis, Capacity, Expected, Form, Operand, Operands, Problem, Short};
use crate::error::try_vec;
use crate::{Accuracy, ElementType, Error, Layout, Result, Status, Statuses, Strategy};

/// A checked problem, reduced to the systems that a backend must solve.
///
/// Broadcasting, short off-diagonals and transposition have all become strides and offsets. With
/// `transposed`, `arrays[Lower]` describes the caller's `upper` buffer, and the other way round.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub(crate) arithmetic: ElementType,
    pub(crate) n: usize,
    pub(crate) batch: usize,
    /// In place, the right-hand side and the solution are equal.
    pub(crate) arrays: Operands<ArraySpec>,
    /// Never empty. Axes are merged where they can be, and the first is the one to vectorise along. Several sides are the
    /// last, whose strides are zero, and they count in `batch`.
    pub(crate) batch_axes: BatchAxes,
    pub(crate) capacity: Option<Capacity>,
    pub(crate) ends: Ends,
    pub(crate) form: Form,
    /// The matrix is to be conjugated as it is loaded.
    pub(crate) conjugated: bool,
    pub(crate) in_place: bool,
    pub(crate) accuracy: Accuracy,
    pub(crate) strategy: Option<Strategy>,
    pub(crate) transposed: bool,
    pub(crate) short_off_diagonals: bool,
    pub(crate) short: Option<Short>,
    /// What each of the caller's buffers must be.
    pub(crate) expected: Operands<Expected>,
}

/// Where one system's entries lie, in elements from that system's origin.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ArraySpec {
    pub element: ElementType,
    /// Row `i` is at `row_zero + i * row_stride`. The corners, such as row 0 of lower and row n - 1 of upper, may lie outside
    /// the buffer, and must never be read there.
    pub row_zero: isize,
    pub row_stride: isize,
    /// Where a periodic system keeps the first of its corner entries. A second follows it by `row_stride`.
    pub corner: isize,
    /// From one row of a block to the next, and from one column.
    pub block_strides: [isize; 2],
    /// What the whole array reaches, from the origin of the first system.
    pub reach: Range<isize>,
}

impl ArraySpec {
    /// Rows from its origin on, with no blocks.
    pub fn new(element: ElementType, row_stride: isize, reach: Range<isize>) -> Self {
        Self { element, row_zero: 0, row_stride, corner: 0, block_strides: [0; 2], reach }
    }
}

/// What the corner entries mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ends {
    /// They are ignored.
    Open,
    /// They join the last row to the first. Unless the form is wide, n >= 3.
    Periodic,
    /// Periodic with n <= 2: adding them to the entries that they overlap leaves an open system.
    Folded,
}

impl Spec {
    pub(crate) fn new<T>(problem: &Problem<T>) -> Result<Self> {
        problem.layout.check()?;
        let shape = problem.grid();
        let axis = problem.axis_of_rows();
        let n = problem.layout.extent(axis)?;
        check_options(problem, axis)?;
        problem.form.check(n, problem.periodic, problem.short_off_diagonals)?;

        let expected = expected_buffers(problem, axis)?;
        let mut strides = expected.map(|_, _| [0; Layout::MAX_AXES]);
        for (operand, &Expected { ref layout, array, .. }) in expected.iter() {
            let full_shape = shape_of(problem, operand, axis);
            let must_match = operand == Operand::Solution && layout.shape() != problem.layout.shape();
            strides[operand] = broadcast(layout, &full_shape, axis, problem.form.block_axes(operand))
                .filter(|_| !must_match)
                .ok_or_else(|| Error::ShapeMismatch {
                    array,
                    found: layout.shape().to_vec(),
                    expected: full_shape.into_owned(),
                })?;
        }
        expected[Operand::Solution].check_output()?;

        let arrays = expected.map(|operand, &Expected { element, ref reach, .. }| ArraySpec {
            block_strides: problem
                .form
                .blocks
                .map_or([0; 2], |_| [0, 1].map(|k| strides[operand][shape.len() + k])),
            ..ArraySpec::new(element, strides[operand][axis], reach.start..reach.end)
        });
        let arrays = with_off_diagonals_placed(problem, n, arrays);
        let strides = strides.transposed_if(problem.transposed);
        let mut batch_axes = batch_axes(shape, axis, problem.varying, &strides);
        if problem.form.sides > 1 {
            add_sides(&mut batch_axes, problem.form.sides, shape)?;
        }
        Ok(Self {
            arithmetic: problem.arithmetic,
            n,
            batch: batch_axes.iter().map(|axis| axis.extent).product(),
            conjugated: problem.conjugated && has_complex_matrix(&arrays),
            arrays,
            batch_axes,
            capacity: problem.varying.map(|varying| Capacity::new(shape, varying, |other| other != axis)),
            ends: match (problem.periodic, n) {
                (false, _) => Ends::Open,
                (true, ..=2) if !problem.form.is_wide() => Ends::Folded,
                (true, _) => Ends::Periodic,
            },
            form: problem.form.clone(),
            in_place: problem.in_place,
            accuracy: problem.accuracy,
            strategy: problem.strategy,
            transposed: problem.transposed,
            short_off_diagonals: problem.short_off_diagonals,
            short: Short::of(problem),
            expected,
        })
    }

    /// The problem of a call that uses the first `used` steps of the capacity. Statuses keep their strides, and
    /// `expected` stays that of the whole.
    pub(crate) fn part(&self, used: usize) -> Self {
        let mut part = self.clone();
        let Some(capacity) = self.capacity.map(|whole| Capacity { used, ..whole }) else { return part };
        (part.capacity, part.batch) = (Some(capacity), capacity.share_of(self.batch));
        if let Some(axis) = part.batch_axes.iter_mut().find(|axis| axis.varies && used > 0) {
            let unused = (axis.extent - capacity.share_of(axis.extent)) as isize;
            axis.extent = capacity.share_of(axis.extent);
            for (operand, &stride) in axis.strides.iter() {
                let reach = &mut part.arrays[operand].reach;
                *if stride < 0 { &mut reach.start } else { &mut reach.end } -= unused * stride;
            }
        }
        part
    }

    /// Whether it is the problem of a call that leaves some of the capacity unused.
    pub(crate) fn is_part(&self) -> bool {
        self.capacity.is_some_and(|capacity| capacity.is_part())
    }

    /// The same kind of problem in other buffers, with systems along their last axis. `layouts` are keyed as
    /// `arrays` is, and the solution's has the problem's shape.
    #[cfg(feature = "cuda")]
    pub(crate) fn with_layouts(&self, layouts: Operands<Layout>) -> Result<Self> {
        Self::new(&Problem {
            layouts: layouts.transposed_if(self.transposed),
            types: self.expected.map(|_, expected| expected.element),
            in_place: self.in_place,
            periodic: self.ends != Ends::Open,
            transposed: self.transposed,
            conjugated: self.conjugated,
            short_off_diagonals: self.short_off_diagonals,
            form: self.form.clone(),
            accuracy: self.accuracy,
            strategy: self.strategy,
            ..Problem::of_type(self.arithmetic, layouts[Operand::Solution])
        })
    }

    #[inline]
    pub(crate) fn is_shifted(&self) -> bool {
        self.form.has(Operand::Shift)
    }

    /// The systems of each right-hand side's buffer.
    pub(crate) fn per_side(&self) -> usize {
        self.batch / self.form.sides
    }

    /// Whether its corners count, even if they are folded.
    pub(crate) fn is_periodic(&self) -> bool {
        self.ends != Ends::Open
    }

    /// The entries that an operand has for each system.
    pub(crate) fn rows_of(&self, operand: Operand) -> usize {
        rows_of(operand, self.n, self.is_periodic(), self.short_off_diagonals)
    }

    /// Whether a row's answer replaces an input that its neighbours need.
    #[cfg(feature = "cuda")]
    pub(crate) fn overwrites_neighbours(&self) -> bool {
        self.in_place && self.form.reads_neighbours()
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn unknowns(&self) -> usize {
        self.n * self.batch * self.form.block()
    }

    /// Whether there are no unknowns. Backends are never asked to run such a problem.
    pub(crate) fn is_empty(&self) -> bool {
        self.n == 0 || self.batch == 0
    }

    /// The size of one dense array of the arithmetic type.
    #[cfg(feature = "cuda")]
    pub(crate) fn dense_bytes(&self) -> usize {
        self.unknowns().saturating_mul(self.arithmetic.size())
    }

    /// The type that the matrix is computed in: real if it is stored so, even beside a complex rhs. A step's
    /// scalars may make it complex.
    pub(crate) fn matrix_arithmetic(&self) -> ElementType {
        if self.form.is_step || has_complex_matrix(&self.arrays) {
            self.arithmetic
        } else {
            self.arithmetic.real()
        }
    }

    pub(crate) fn check_has_status(&self) -> Result<()> {
        match self.accuracy {
            Accuracy::Unchecked => Err(Error::NoStatus { reason: "the plan is unchecked" }),
            _ => Ok(()),
        }
    }

    /// The statuses of a plan's last solve, if any, which `used` that much of any capacity. `read` gives as many as it is
    /// asked for, and is called only if there are some to read.
    pub(crate) fn statuses(
        &self,
        used: Option<usize>,
        read: impl FnOnce(usize) -> Result<Statuses>,
    ) -> Result<Statuses> {
        self.check_has_status()?;
        let used = used.ok_or(Error::NoStatus { reason: "the plan has not solved anything yet" })?;
        let part = self.part(used);
        match part.capacity {
            _ if part.is_empty() => Ok(Statuses::new(try_vec(Status::Solved, part.batch)?, 0)),
            Some(capacity) => Ok(read(capacity.span_of(self.batch))?.of_used(&capacity)),
            None => read(self.batch),
        }
    }
}

fn add_sides(axes: &mut BatchAxes, sides: usize, shape: &[usize]) -> Result<()> {
    let count = shape.iter().try_fold(sides, |count, &extent| count.checked_mul(extent.max(1)));
    if count.is_none_or(|count| count > isize::MAX as usize) {
        return Err(Error::SizeOverflow { shape: [&[sides], shape].concat() });
    }
    let status_stride = axes.iter().map(|axis| axis.extent).product();
    axes.try_push(BatchAxis { extent: sides, status_stride, ..BatchAxis::single(&axes[0].strides) })
        .map_err(|_| Error::invalid("the sides need a batch axis of their own, and the problem has too many"))
}

fn has_complex_matrix(arrays: &Operands<ArraySpec>) -> bool {
    arrays.iter().any(|(operand, array)| operand.is_of_matrix() && array.element.is_complex())
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batch, n, arithmetic, accuracy, .. } = self;
        let kind = if self.form.is_pentadiagonal() { "pentadiagonal " } else { "" };
        let blocks = self.form.blocks.map_or(String::new(), |block| format!(" of {block} x {block} blocks"));
        write!(f, "{batch} {kind}systems of {n} rows{blocks} in {arithmetic}, {accuracy}")
    }
}

fn check_options<T>(problem: &Problem<T>, axis: usize) -> Result<()> {
    if problem.form.blocks.is_some() {
        let last = problem.grid().len();
        if last + 2 > Layout::MAX_AXES {
            return Err(Error::TooManyAxes { axes: last + 2 });
        } else if axis == last || problem.varying == Some(last) {
            return Err(Error::invalid(format!(
                "axis {last} counts the unknowns of a block, so it can have neither the rows nor a capacity"
            )));
        }
    }
    if let Some(varying) = problem.varying {
        problem.layout.extent(varying)?;
        if varying == axis {
            return Err(Error::invalid(format!(
                "the systems run along axis {axis}, and only a batch axis can have a capacity"
            )));
        }
    }
    let arithmetic = problem.arithmetic;
    if !matches!(arithmetic.real(), ElementType::F32 | ElementType::F64) {
        return Err(Error::invalid(format!(
            "systems are solved in f32, f64, c32 or c64, not in {arithmetic}; `Problem::with_type` stores arrays in it"
        )));
    }
    if problem.periodic && problem.short_off_diagonals {
        return Err(Error::invalid(
            "a periodic system needs n entries in each off-diagonal, for its corners",
        ));
    }
    problem.strategy.map_or(Ok(()), |strategy| strategy.check_accuracy(problem.accuracy))
}

fn with_off_diagonals_placed<T>(
    problem: &Problem<T>,
    n: usize,
    mut arrays: Operands<ArraySpec>,
) -> Operands<ArraySpec> {
    if problem.form.has(Operand::Conductance) {
        return arrays;
    }
    let diagonals = problem.form.diagonals();
    for &operand in diagonals {
        let (array, offset) = (&mut arrays[operand], operand.offset());
        if offset > 0 {
            array.corner = array.row_stride * n.saturating_sub(offset as usize) as isize;
        } else if problem.short_off_diagonals {
            array.row_zero = offset * array.row_stride;
        }
    }
    // Row i of the transpose holds upper[i-1] and lower[i+1], and the corners trade places with them.
    let mut arrays = arrays.transposed_if(problem.transposed);
    for &operand in diagonals.iter().filter(|_| problem.transposed) {
        let array = &mut arrays[operand];
        array.row_zero += operand.offset() * array.row_stride;
        array.block_strides.reverse();
    }
    arrays
}
