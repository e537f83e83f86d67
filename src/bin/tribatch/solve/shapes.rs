//! How the arrays of a matrix lie against `b`. Shapes that can be read in two ways are refused.

use anyhow::{Context, Result, bail, ensure};

use crate::console::tuple;
use crate::npy::{Header, Source};

/// What the options say of a file.
#[derive(Clone, Copy)]
pub struct Reading {
    pub axis: Option<isize>,
    pub periodic: bool,
    pub pentadiagonal: bool,
    pub block: bool,
    pub shift: bool,
}

/// Where an operand lies in its array.
#[derive(Clone, Default)]
pub struct Placement {
    pub start: usize,
    /// Entries, or blocks, for each system.
    pub rows: usize,
    /// The step along each axis of `b`.
    pub strides: Vec<usize>,
    /// The steps within a block, if there are blocks.
    pub block_strides: Vec<usize>,
}

impl Placement {
    pub fn whole(array: &Header, axis: usize, has_blocks: bool) -> Self {
        let strides = array.strides();
        let block_strides = strides[strides.len() - usize::from(has_blocks)..].to_vec();
        Self { start: 0, rows: array.shape[axis], strides, block_strides }
    }
}

/// A matrix that fits `b`.
pub struct Fit {
    /// The axis of `b` that the systems run along.
    pub axis: usize,
    /// The off-diagonals have n - 1 entries, and any outer ones n - 2.
    pub short: bool,
    /// From the lowest.
    pub diagonals: Vec<Placement>,
}

/// The diagonals from the lowest, which broadcast by NumPy's rules unless they have one axis.
pub fn fit_diagonals(
    arrays: &[Source],
    rhs: &Source,
    Reading { axis, periodic, .. }: Reading,
) -> Result<Fit> {
    let (b, headers) = (rhs.header(), Vec::from_iter(arrays.iter().map(Source::header)));
    if axis.is_none() {
        check_last_axis_is_meant(&headers, b).with_context(|| rhs.to_string())?;
    }
    let axis = b.axis(axis.unwrap_or(-1)).with_context(|| rhs.to_string())?;
    fit_along(arrays, &headers, b, axis, periodic)
}

/// As `fit_diagonals`, for arrays that are taken to have these `headers`.
pub fn fit_along(
    arrays: &[Source],
    headers: &[&Header],
    b: &Header,
    axis: usize,
    periodic: bool,
) -> Result<Fit> {
    let (n, diagonals) = (b.shape[axis], 0..arrays.len());
    let short_rows = |diagonal: usize| n.saturating_sub(diagonal.abs_diff(arrays.len() / 2));
    // An extent of 1 is broadcast, which comes to the same as a short diagonal of one entry.
    let is_short = |&diagonal: &usize| {
        let shape = &headers[diagonal].shape;
        let extent = first_axis(shape, b, axis).and_then(|first| shape.get(axis.checked_sub(first)?));
        extent.is_some_and(|&extent| extent != 1 && extent != n && extent == short_rows(diagonal))
    };
    let short = diagonals.clone().find(is_short);
    if let (Some(diagonal), true) = (short, periodic) {
        let (array, entries) = (&arrays[diagonal], short_rows(diagonal));
        bail!("{array}: it has {entries} entries for {n} rows, which leaves --periodic no corner");
    }
    let place = |diagonal: usize| {
        let rows = if short.is_some() { short_rows(diagonal) } else { n };
        broadcast(headers[diagonal], b, axis, rows).with_context(|| arrays[diagonal].to_string())
    };
    Ok(Fit { axis, short: short.is_some(), diagonals: diagonals.map(place).collect::<Result<_>>()? })
}

/// `shift`, which broadcasts as `d` does. With one axis it is more often meant for each system, so it must be plain which.
pub fn fit_shift(shift: &Source, b: &Header, axis: usize) -> Result<Placement> {
    let (mut for_systems, n) = (b.shape.clone(), b.shape[axis]);
    for_systems[axis] = 1;
    let mut batch_shape = b.shape.clone();
    batch_shape.remove(axis);
    let own = &shift.header().shape;
    if *own == batch_shape && shift.header().len() > 1 {
        let [own, for_systems] = [own, &for_systems].map(|shape| tuple(shape));
        let for_rows: Vec<_> = (0..b.shape.len()).map(|along| if along == axis { n } else { 1 }).collect();
        bail!(
            "{shift}: its shape {own} is that of the batch, and would not lie along it; for a shift for each system, reshape it \
             to {for_systems}, and for one for each row, to {}",
            tuple(&for_rows)
        );
    }
    broadcast(shift.header(), b, axis, n).with_context(|| shift.to_string())
}

/// `ab` and `b` as `scipy.linalg.solve_banded((1, 1), ab, b)` takes them: (..., 3, n) and (n,) or (..., n, k).
/// Five diagonals have (..., 5, n).
pub fn fit_banded(banded: &Source, rhs: &Source, reading: Reading) -> Result<Fit> {
    let (ab, b, Reading { axis, periodic, pentadiagonal, .. }) = (banded.header(), rhs.header(), reading);
    let axis = axis.unwrap_or(if b.shape.len() > 1 { -2 } else { -1 });
    let axis = b.axis(axis).with_context(|| rhs.to_string())?;
    let (batch, n, reach) = match (&ab.shape[..], pentadiagonal) {
        (&[ref batch @ .., 3, n], false) => (batch, n, 1),
        (&[ref batch @ .., 5, n], true) => (batch, n, 2),
        _ => bail!(
            "{banded}: its shape is {}; a tridiagonal matrix has (3, n), and with --pentadiagonal one has (5, n)",
            tuple(&ab.shape)
        ),
    };
    ensure!(
        !periodic,
        "{banded}: it has no corners for --periodic; give the diagonals as arrays of their own, such as `dl`, `d` and `du`"
    );

    let mut steps = ab.strides();
    let (band_step, row_step) = (steps.remove(batch.len()), steps[batch.len()]);
    let shape = [batch, &[n]].concat();
    let first = axis.checked_sub(batch.len()).filter(|_| n == b.shape[axis]);
    let Some(strides) = first.and_then(|first| strides_along(&shape, &steps, &b.shape, first)) else {
        bail!(
            "{banded}: its shape {} does not fit the shape {} of `b`, with systems along axis {axis}; \
             --axis names another",
            tuple(&ab.shape),
            tuple(&b.shape)
        );
    };
    // Column j of `ab` is column j of the matrix, so the upper diagonal starts one entry in.
    let diagonal = |from_lowest: usize| {
        let rows = n.saturating_sub(from_lowest.abs_diff(reach));
        let start = (2 * reach - from_lowest) * band_step + from_lowest.saturating_sub(reach) * row_step;
        let start = if rows == 0 || ab.len() == 0 { 0 } else { start };
        Placement { start, rows, strides: strides.clone(), ..Placement::default() }
    };
    let diagonals = (0..=2 * reach).map(diagonal).collect();
    Ok(Fit { axis, short: n > 0, diagonals })
}

/// LAPACK, MATLAB and JAX put right-hand sides in columns, and some such shapes would fit the last axis too.
fn check_last_axis_is_meant(diagonals: &[&Header], b: &Header) -> Result<()> {
    let [.., rows, columns] = b.shape[..] else { return Ok(()) };
    let leading = &b.shape[..b.shape.len() - 1];
    let is_columns = diagonals.iter().all(|array| array.shape.len() <= leading.len())
        && diagonals
            .iter()
            .any(|array| array.shape.len() == leading.len() && ends_at(array, b, leading.len() - 1));
    ensure!(
        b.len() <= 1 || !(columns == 1 || columns == rows && is_columns),
        "with the shape {}, systems could run along its last axis or down its columns; say which with --axis",
        tuple(&b.shape)
    );
    Ok(())
}

/// Whether `array` fits the axes of `b` up to `axis`, with an entry for each row there, as JAX's diagonals do.
fn ends_at(array: &Header, b: &Header, axis: usize) -> bool {
    let Some(&rows) = array.shape.last().filter(|&&rows| rows > 1) else { return false };
    let shape = [&b.shape[..axis], &[rows]].concat();
    let first = shape.len().checked_sub(array.shape.len());
    [rows, rows + 1].contains(&b.shape[axis])
        && first.and_then(|first| strides_along(&array.shape, &array.strides(), &shape, first)).is_some()
}

/// The axis of `b` that the first of a diagonal's lies along. `None` if it has more axes than `b`.
fn first_axis(shape: &[usize], b: &Header, axis: usize) -> Option<usize> {
    if shape.len() == 1 { Some(axis) } else { b.shape.len().checked_sub(shape.len()) }
}

fn broadcast(array: &Header, b: &Header, axis: usize, rows: usize) -> Result<Placement> {
    let mut shape = b.shape.clone();
    shape[axis] = rows;
    let strides = first_axis(&array.shape, b, axis)
        .and_then(|first| strides_along(&array.shape, &array.strides(), &shape, first));
    let [own, of_b] = [array, b].map(|header| tuple(&header.shape));
    let later_axes = b.shape.len() - 1 - axis;
    if array.shape.len() > 1 && later_axes > 0 && ends_at(array, b, axis) {
        let shared = tuple(&[&array.shape[..], &vec![1; later_axes]].concat());
        let advice = format!("if its last axis lies along the systems, reshape it to {shared}");
        ensure!(strides.is_some(), "its shape {own} does not fit the shape {of_b} of `b`; {advice}");
        let numpys = tuple(&[&vec![1; b.shape.len() - array.shape.len()], &array.shape[..]].concat());
        bail!(
            "its shape {own} fits the shape {of_b} of `b` in two ways; {advice}, and otherwise to {numpys}"
        );
    }
    let hint = if shape == b.shape {
        ""
    } else {
        "; `dl` and `du` have n entries each, or n - 1 each beside n - 2 in any `dl2` and `du2`"
    };
    let strides = strides.with_context(|| {
        format!("its shape {own} does not fit the shape {of_b} of `b`, with systems along axis {axis}{hint}")
    })?;
    Ok(Placement { rows, strides, ..Placement::default() })
}

/// An array's step along each axis of `target`, if it broadcasts with its own first axis along `first`.
pub fn strides_along(shape: &[usize], steps: &[usize], target: &[usize], first: usize) -> Option<Vec<usize>> {
    let mut strides = vec![0; target.len()];
    for (along, (&extent, &step)) in (first..).zip(shape.iter().zip(steps)) {
        if extent != 1 && extent != target[along] {
            return None;
        }
        strides[along] = if extent > 1 { step } else { 0 };
    }
    Some(strides)
}
