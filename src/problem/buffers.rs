//! The layout and type of each of a problem's buffers, and how they broadcast.

use super::binding::Source;
use std::borrow::Cow;

use super::{Expected, Operand, Operands, Problem};
use crate::{Error, Layout, Result};

/// The shape that an operand has once it is broadcast.
pub(super) fn shape_of<T>(problem: &Problem<T>, operand: Operand, axis: usize) -> Cow<'_, [usize]> {
    let mut shape = Cow::Borrowed(problem.layout.shape());
    if problem.short_off_diagonals && operand.is_off_diagonal() {
        shape.to_mut()[axis] = shape[axis].saturating_sub(1);
    }
    shape
}

pub(super) fn expected_buffers<T>(problem: &Problem<T>, axis: usize) -> Result<Operands<Expected>> {
    let (mut all, arithmetic) = (Operands::<Expected>::NONE, problem.arithmetic);
    for &operand in Operand::ALL.iter().chain(problem.shift) {
        let (array, is_solution) = (operand.name(), operand == Operand::Solution);
        let default = match is_solution && problem.in_place {
            true => (&all[Operand::Rhs].layout, all[Operand::Rhs].element),
            false => (&problem.layout, arithmetic),
        };
        let shape = shape_of(problem, operand, axis);
        let layout = match problem.layouts.get(operand) {
            Some(&layout) => layout,
            None if problem.short_off_diagonals && operand.is_off_diagonal() => {
                problem.layout.dense_like(&shape)?
            }
            None if matches!(operand, Operand::Shift | Operand::Weight) => {
                usual_layout_of_shift(problem, operand, axis)?
            }
            None => *default.0,
        };
        let element = problem.types.get(operand).copied().unwrap_or(default.1);
        if is_solution && problem.in_place && (&layout, element) != default {
            return Err(Error::invalid(
                "in place, the solution has the layout and type of the right-hand side",
            ));
        }
        let (from, to) = if is_solution { (arithmetic, element) } else { (element, arithmetic) };
        if !from.converts_to(to) || (is_solution && to.is_complex() != from.is_complex()) {
            return Err(Error::NoConversion { array, from, to });
        }
        // The layout's axes are the last of the problem's, and it has no capacity along one that it broadcasts.
        let (axes, own) = (shape.len(), layout.shape());
        let varying = problem.varying.filter(|_| own.len() > 1).and_then(|varying| {
            (varying + own.len()).checked_sub(axes).filter(|&axis| own[axis] == shape[varying])
        });
        all.insert(
            operand,
            Expected { varying, source: Source::Problem, ..Expected::new(array, layout, element)? },
        );
    }
    for operand in [Operand::Shift, Operand::Weight].into_iter().skip(problem.shift.len()) {
        if problem.layouts.get(operand).is_some() || problem.types.get(operand).is_some() {
            let (name, option) = (
                operand.name(),
                if operand == Operand::Shift { "with_shift" } else { "with_weighted_shift" },
            );
            return Err(Error::invalid(format!(
                "`{name}` is described, but the problem has none: add `{option}`"
            )));
        }
    }
    Ok(all)
}

/// A shift for each system, and a weight for each row.
fn usual_layout_of_shift<T>(problem: &Problem<T>, operand: Operand, axis: usize) -> Result<Layout> {
    let mut shape = problem.layout.shape().to_vec();
    let n = std::mem::replace(&mut shape[axis], 1);
    if operand == Operand::Shift { problem.layout.dense_like(&shape) } else { Layout::c_order(&[n]) }
}

/// The strides of `layout` along each axis of `shape`, or `None` if it does not broadcast to it.
pub(super) fn broadcast(
    layout: &Layout,
    shape: &[usize],
    solve_axis: usize,
) -> Option<[isize; Layout::MAX_AXES]> {
    let first = match layout.shape().len() {
        1 => solve_axis,
        axes => shape.len().checked_sub(axes)?,
    };
    let mut strides = [0; Layout::MAX_AXES];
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
