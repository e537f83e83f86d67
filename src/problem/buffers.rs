//! The layout and type of each of a problem's buffers, and how they broadcast.

use super::binding::Source;
use std::borrow::Cow;

use super::{Expected, Operand, Operands, Problem};
use crate::{ElementType, Error, Layout, Result};

/// The shape that an operand has once it is broadcast.
pub(super) fn shape_of<T>(problem: &Problem<T>, operand: Operand, axis: usize) -> Cow<'_, [usize]> {
    let mut shape = Cow::Borrowed(problem.layout.shape());
    let rows = rows_of(operand, shape[axis], problem.periodic, problem.short_off_diagonals);
    if rows != shape[axis] {
        shape.to_mut()[axis] = rows;
    }
    if problem.form.block_axes(operand) == 2 {
        shape.to_mut().push(problem.form.block());
    }
    shape
}

/// The entries that an operand has for a system of `n` rows.
pub(super) fn rows_of(operand: Operand, n: usize, periodic: bool, short_off_diagonals: bool) -> usize {
    match operand {
        Operand::Conductance if !periodic => n.saturating_add(1),
        Operand::Start | Operand::Stop => 1,
        _ if short_off_diagonals => n.saturating_sub(operand.offset().unsigned_abs()),
        _ => n,
    }
}

pub(super) fn expected_buffers<T>(problem: &Problem<T>, axis: usize) -> Result<Operands<Expected>> {
    let (mut all, arithmetic) = (Operands::<Expected>::NONE, problem.arithmetic);
    for operand in Operand::every() {
        if !problem.form.has(operand) {
            check_is_not_described(problem, operand)?;
            continue;
        }
        let (array, is_solution) = (operand.name(), operand == Operand::Solution);
        let default = match is_solution && problem.in_place {
            true => (&all[Operand::Rhs].layout, all[Operand::Rhs].element),
            false => (&problem.layout, if operand.is_of_range() { ElementType::U32 } else { arithmetic }),
        };
        let shape = shape_of(problem, operand, axis);
        let layout = match problem.layouts.get(operand) {
            Some(&layout) => layout,
            None if problem.form.block_axes(operand) == 2 => usual_layout_of_blocks(problem, array, &shape)?,
            None if problem.short_off_diagonals && operand.is_off_diagonal() => {
                problem.layout.dense_like(&shape)?
            }
            None if operand == Operand::Conductance || operand.is_of_range() => {
                problem.layout.dense_like(&shape)?
            }
            None if matches!(operand, Operand::Shift | Operand::Weight) => {
                usual_layout_of_shift(problem, operand, axis)?
            }
            None => *default.0,
        };
        let element = problem.types.get(operand).copied().unwrap_or(default.1);
        if operand.is_of_range() && !element.is_integer() {
            return Err(Error::invalid(format!(
                "`{array}` counts rows, so it must be of an integer type, not {element}"
            )));
        }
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
        let varying = problem.varying.filter(|_| own.len() > 1 + problem.form.block_axes(operand)).and_then(
            |varying| (varying + own.len()).checked_sub(axes).filter(|&axis| own[axis] == shape[varying]),
        );
        all.insert(
            operand,
            Expected { varying, source: Source::Problem, ..Expected::new(array, layout, element)? },
        );
    }
    Ok(all)
}

#[inline]
fn check_is_not_described<T>(problem: &Problem<T>, operand: Operand) -> Result<()> {
    // `Operand::ALL` is a handy way to give every array a type, so diagonals that conductances replace are let pass.
    let is_described = problem.layouts.get(operand).is_some() || problem.types.get(operand).is_some();
    if is_described && !Operand::MATRIX.contains(&operand) {
        let (name, option) = (operand.name(), operand.option());
        return Err(Error::invalid(format!(
            "`{name}` is described, but the problem has none: add `{option}`"
        )));
    }
    Ok(())
}

/// A shift for each system, and a weight for each row.
fn usual_layout_of_shift<T>(problem: &Problem<T>, operand: Operand, axis: usize) -> Result<Layout> {
    let mut shape = problem.layout.shape().to_vec();
    let n = std::mem::replace(&mut shape[axis], 1);
    if operand == Operand::Shift { problem.layout.dense_like(&shape) } else { Layout::c_order(&[n]) }
}

/// Dense, with each block's columns as the fastest axis.
fn usual_layout_of_blocks<T>(problem: &Problem<T>, array: &str, shape: &[usize]) -> Result<Layout> {
    let (own, block) = (problem.layout.dense_like(problem.layout.shape())?, problem.form.block());
    // Either order of a block's two axes would surprise some callers.
    if block > 1 && own.strides().last() != Some(&1) && !own.is_empty() {
        return Err(Error::invalid(format!(
            "the unknowns of a block are not neighbours in the problem's layout, so `{array}` needs `with_layout`"
        )));
    }
    Layout::new(0, shape, &[own.strides(), &[0]].concat())?.dense_like(shape)
}

/// The strides of `layout` along each axis of `shape`, or `None` if it does not broadcast to it. The last `block_axes`
/// never do, since a number that filled a whole block could be mistaken for a multiple of the identity.
pub(super) fn broadcast(
    layout: &Layout,
    shape: &[usize],
    solve_axis: usize,
    block_axes: usize,
) -> Option<[isize; Layout::MAX_AXES]> {
    let grid_axes = shape.len() - block_axes;
    let outer = match layout.shape().len().checked_sub(block_axes)? {
        1 => solve_axis..solve_axis + 1,
        axes => grid_axes.checked_sub(axes)?..grid_axes,
    };
    let (mut strides, axes) = ([0; Layout::MAX_AXES], outer.chain(grid_axes..));
    for (axis, (&extent, &stride)) in axes.zip(layout.shape().iter().zip(layout.strides())) {
        if (extent != 1 || axis >= grid_axes) && extent != shape[axis] {
            return None;
        }
        // An empty array's strides were never checked, and are never used.
        if extent > 1 && !layout.is_empty() {
            strides[axis] = stride;
        }
    }
    Some(strides)
}
