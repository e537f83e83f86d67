//! The problems that ragged batches, error bounds and ranks are made of.

use super::batch_axes::BatchAxes;
use super::spec::ArraySpec;
use super::{BatchAxis, Ends, Expected, Operand, Problem, Spec};
use crate::{Accuracy, ElementType, Error, Layout, Result};

impl Spec {
    /// A bin of `systems` that have up to `n` rows each, and lie along the one system of `self`.
    pub(crate) fn packed_bin(&self, n: usize, systems: usize) -> Result<Self> {
        let mut bin = Self { n, batch: systems * self.form.sides, short: None, ..self.clone() };
        bin.form.set(Operand::RANGE, true);
        bin.form.is_packed = true;
        for &operand in Operand::RANGE {
            let (element, reach) = (ElementType::U32, 0..systems as isize);
            bin.arrays.insert(operand, ArraySpec::new(element, 0, reach));
            bin.expected
                .insert(operand, Expected::new(operand.name(), Layout::c_order(&[systems])?, element)?);
        }
        let (sides, strides) =
            (BatchAxis::single(&bin.arrays), bin.arrays.map(|operand, _| operand.is_of_range().into()));
        bin.batch_axes = BatchAxes::from_iter([BatchAxis { extent: systems, strides, ..sides }]);
        if self.form.sides > 1 {
            bin.batch_axes.push(BatchAxis { extent: self.form.sides, status_stride: systems, ..sides });
        }
        Ok(bin)
    }

    /// What an estimate of the errors of `problem` works on, and its solves with the matrix and with the adjoint.
    ///
    /// The solves are in place, on a dense array that the first has as its solution. It has the answers as its source, and
    /// dense real weights as its mass.
    pub(crate) fn for_error_bounds<T>(problem: &Problem<T>) -> Result<[Self; 3]> {
        let (own, arithmetic) = (Self::new(problem)?, problem.arithmetic);
        let (dense, answers) =
            (problem.layout.dense_like(problem.layout.shape())?, own.expected[Operand::Solution]);
        let accuracy =
            if problem.accuracy == Accuracy::Pivoted { Accuracy::Pivoted } else { Accuracy::Verified };
        let base = Problem { in_place: false, accuracy, strategy: None, ..problem.untyped() }
            .with_layout(Operand::Solution, dense)
            .with_type(Operand::Solution, arithmetic);
        let solve =
            base.clone().with_layout(Operand::Rhs, dense).with_type(Operand::Rhs, arithmetic).in_place();
        let adjoint =
            Problem { transposed: !solve.transposed, conjugated: !solve.conjugated, ..solve.clone() };

        let estimate = base.with_step().with_mass().with_source();
        let estimate = estimate.with_layout(Operand::Mass, dense).with_type(Operand::Mass, arithmetic.real());
        let estimate =
            estimate.with_layout(Operand::Source, answers.layout).with_type(Operand::Source, answers.element);
        let mut estimate = Self::new(&estimate)?;
        (estimate.form.is_step, estimate.expected[Operand::Source].array) = (false, "x");
        Ok([estimate, Self::new(&solve)?, Self::new(&adjoint)?])
    }

    /// One rank's rows of some longer systems.
    pub(crate) fn for_rank<T>(problem: &Problem<T>) -> Result<Self> {
        let spec = Self::new(problem)?;
        spec.form.check_is_tridiagonal("a solve across ranks")?;
        let options = [
            (spec.transposed, "a transpose"),
            (spec.short_off_diagonals, "short off-diagonals"),
            (spec.capacity.is_some(), "a capacity"),
        ];
        let unshifted = problem.untyped().having(&[Operand::Shift], false).form;
        if let Some(extra) =
            unshifted.extra().or(options.into_iter().find_map(|(has, name)| has.then_some(name)))
        {
            return Err(Error::invalid(format!("a solve across ranks cannot have {extra}")));
        }
        let ends = if spec.is_periodic() { Ends::Periodic } else { Ends::Open };
        Ok(Self { ends, short: None, ..spec })
    }

    /// A system's place when the first batch axis is the fastest, from the index of its status.
    pub(crate) fn number_of(&self, status: usize) -> usize {
        let axes = self.batch_axes.iter().rev();
        axes.fold(0, |number, axis| number * axis.extent + status / axis.status_stride % axis.extent)
    }
}

impl<T> Problem<T> {
    /// The extents of the batch axes.
    pub(crate) fn batch_shape(&self) -> Vec<usize> {
        let mut shape = self.grid().to_vec();
        shape.remove(self.axis_of_rows());
        shape
    }

    /// A problem that is in place, once its right-hand side is a dense copy.
    pub(crate) fn reading_a_copy(&self) -> Result<Problem<ElementType>> {
        let Expected { layout, element, .. } = Spec::new(self)?.expected[Operand::Solution];
        Ok(Problem { in_place: false, ..self.untyped() }
            .with_layout(Operand::Solution, layout)
            .with_type(Operand::Solution, element)
            .with_layout(Operand::Rhs, layout.dense_like(layout.shape())?))
    }
}
