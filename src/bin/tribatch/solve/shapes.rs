//! How the arrays of a matrix lie against `b`. Shapes that can be read in two ways are refused.

use anyhow::{Context, Result, bail, ensure};

use crate::console::tuple;
use crate::npy::{Header, Source};

/// Where an operand lies in its array.
#[derive(Clone)]
pub struct Placement {
    pub start: usize,
    /// Entries for each system.
    pub rows: usize,
    /// The step along each axis of `b`.
    pub strides: Vec<usize>,
}

impl Placement {
    pub fn whole(array: &Header, axis: usize) -> Self {
        Self { start: 0, rows: array.shape[axis], strides: array.strides() }
    }
}

/// A matrix that fits `b`.
pub struct Fit {
    /// The axis of `b` that the systems run along.
    pub axis: usize,
    /// The off-diagonals have n - 1 entries.
    pub short: bool,
    /// The lower diagonal, the main one and the upper one.
    pub diagonals: [Placement; 3],
}

/// `dl`, `d` and `du`, which broadcast by NumPy's rules unless they have one axis.
pub fn fit_diagonals(arrays: [&Source; 3], rhs: &Source, axis: Option<isize>, periodic: bool) -> Result<Fit> {
    let b = rhs.header();
    if axis.is_none() {
        check_last_axis_is_meant(arrays.map(Source::header), b).with_context(|| rhs.to_string())?;
    }
    let axis = b.axis(axis.unwrap_or(-1)).with_context(|| rhs.to_string())?;
    let n = b.shape[axis];

    // An extent of 1 is broadcast, which for n = 2 comes to the same as n - 1 entries.
    let is_short = |array: &&Source| {
        let shape = &array.header().shape;
        let extent = first_axis(shape, b, axis).and_then(|first| shape.get(axis.checked_sub(first)?));
        extent.is_some_and(|&extent| extent != 1 && extent + 1 == n)
    };
    let short = [arrays[0], arrays[2]].into_iter().find(is_short);
    if let (Some(array), true) = (short, periodic) {
        bail!("{array}: it has {} entries for {n} rows, which leaves --periodic no corner", n - 1);
    }
    let off_rows = n - usize::from(short.is_some());
    let place =
        |array: &Source, rows| broadcast(array.header(), b, axis, rows).with_context(|| array.to_string());
    let diagonals = [place(arrays[0], off_rows)?, place(arrays[1], n)?, place(arrays[2], off_rows)?];
    Ok(Fit { axis, short: short.is_some(), diagonals })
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
pub fn fit_banded(banded: &Source, rhs: &Source, axis: Option<isize>, periodic: bool) -> Result<Fit> {
    let (ab, b) = (banded.header(), rhs.header());
    let axis = axis.unwrap_or(if b.shape.len() > 1 { -2 } else { -1 });
    let axis = b.axis(axis).with_context(|| rhs.to_string())?;
    let [ref batch @ .., 3, n] = ab.shape[..] else {
        bail!("{banded}: its shape is {}, and a tridiagonal matrix has (3, n)", tuple(&ab.shape));
    };
    ensure!(!periodic, "{banded}: it has no corners for --periodic; give `dl`, `d` and `du`");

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
    let off_rows = n.saturating_sub(1);
    let diagonals =
        [(2 * band_step, off_rows), (band_step, n), (row_step, off_rows)].map(|(start, rows)| Placement {
            start: if rows == 0 || ab.len() == 0 { 0 } else { start },
            rows,
            strides: strides.clone(),
        });
    Ok(Fit { axis, short: n > 0, diagonals })
}

/// LAPACK, MATLAB and JAX put right-hand sides in columns, and some such shapes would fit the last axis too.
fn check_last_axis_is_meant(diagonals: [&Header; 3], b: &Header) -> Result<()> {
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
    let hint = if shape == b.shape { "" } else { "; `dl` and `du` have n entries each, or n - 1 each" };
    let strides = strides.with_context(|| {
        format!("its shape {own} does not fit the shape {of_b} of `b`, with systems along axis {axis}{hint}")
    })?;
    Ok(Placement { start: 0, rows, strides })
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
