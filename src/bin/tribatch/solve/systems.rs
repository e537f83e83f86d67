//! The systems that a file describes: how its four arrays fit together.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::windows::{Axis, Windows};
use crate::console::tuple;
use crate::npy::{Header, Number, Source};

/// Positions among the arrays, which are in the order of `Operand::INPUTS`.
const LOWER: usize = 0;
const UPPER: usize = 2;
pub const RHS: usize = 3;

pub struct Systems {
    pub arrays: [Source; 4],
    /// The axis of `b` that the systems run along.
    axis: usize,
    /// The off-diagonals have n - 1 entries.
    pub short: bool,
    /// The solution has the layout of `b`.
    pub windows: Windows<4>,
}

impl Systems {
    /// Reads the headers alone.
    pub fn open(path: &Path, axis: isize, periodic: bool) -> Result<Self> {
        let open = |name| Source::npz(path, name);
        let arrays = [open("dl")?, open("d")?, open("du")?, open("b")?];
        let b = arrays[RHS].header();
        let axis = b.axis(axis).with_context(|| arrays[RHS].to_string())?;
        let n = b.shape[axis];

        // An extent of 1 is broadcast, which for n = 2 comes to the same as n - 1 entries.
        let is_short = |array: &&Source| {
            let mut axes = aligned_axes(array.header(), b, axis).into_iter().flatten();
            axes.any(|(along, extent, _)| along == axis && extent != 1 && extent + 1 == n)
        };
        let short = [&arrays[LOWER], &arrays[UPPER]].into_iter().find(is_short);
        if let (Some(array), true) = (short, periodic) {
            bail!("{array}: it has {} entries for {n} rows, which leaves --periodic no corner", n - 1);
        }
        let short = short.is_some();

        let rows = [0, 1, 2, 3].map(|array| n - usize::from(short && [LOWER, UPPER].contains(&array)));
        let mut strides = Vec::new();
        for (array, rows) in arrays.iter().zip(rows) {
            strides.push(broadcast(array.header(), b, axis, rows).with_context(|| array.to_string())?);
        }
        let mut batch: Vec<_> = (0..b.shape.len())
            .filter(|&along| along != axis)
            .map(|along| Axis {
                extent: b.shape[along],
                strides: [0, 1, 2, 3].map(|array| strides[array][along]),
            })
            .collect();
        if b.fortran_order {
            // Slowest axis first, as merging needs. The statuses then come in Fortran order too.
            batch.reverse();
        }
        let windows = Windows::new(batch, [0, 1, 2, 3].map(|array| (rows[array], strides[array][axis])));
        Ok(Self { arrays, axis, short, windows })
    }

    pub fn rows(&self) -> usize {
        self.rhs().shape[self.axis]
    }

    pub fn solution(&self) -> Header {
        let numbers = self.arrays.each_ref().map(|array| array.header().number);
        Header { number: Number::Element(Number::result_type(&numbers)), ..self.rhs().clone() }
    }

    pub fn statuses(&self) -> Header {
        let mut header = Header { number: Number::Element(tribatch::ElementType::U8), ..self.rhs().clone() };
        header.shape.remove(self.axis);
        header
    }

    /// Whether the solution can take the place of `b` in memory.
    pub fn in_place(&self) -> bool {
        self.solution().number.element() == self.arrays[RHS].element()
    }

    /// The bytes of each array that a solve holds.
    pub fn memory(&self) -> impl Iterator<Item = usize> {
        let solution = if self.in_place() { 0 } else { self.solution().bytes() };
        self.arrays.iter().map(|array| array.memory()).chain([solution, self.statuses().bytes()])
    }

    fn rhs(&self) -> &Header {
        self.arrays[RHS].header()
    }
}

/// For each axis of `array`: the axis of `b` that it lies along, its extent and its stride. `None` if it has more
/// axes than `b`.
fn aligned_axes(array: &Header, b: &Header, solve_axis: usize) -> Option<Vec<(usize, usize, usize)>> {
    let first = match array.shape.len() {
        1 => solve_axis,
        axes => b.shape.len().checked_sub(axes)?,
    };
    let axes = array.shape.iter().zip(array.strides()).enumerate();
    Some(axes.map(|(own, (&extent, stride))| (first + own, extent, stride)).collect())
}

/// The stride of `array` along each axis of `b`, given that it has `rows` entries for each system.
fn broadcast(array: &Header, b: &Header, solve_axis: usize, rows: usize) -> Result<Vec<usize>> {
    let mut shape = b.shape.clone();
    shape[solve_axis] = rows;
    let fits = |axes: &Vec<_>| axes.iter().all(|&(along, extent, _)| extent == 1 || extent == shape[along]);
    let Some(axes) = aligned_axes(array, b, solve_axis).filter(fits) else {
        let hint = if shape == b.shape { "" } else { "; `dl` and `du` have n entries each, or n - 1 each" };
        bail!(
            "its shape {} does not fit the shape {} of `b`, with systems along axis {solve_axis}{hint}",
            tuple(&array.shape),
            tuple(&b.shape)
        );
    };
    let mut strides = vec![0; shape.len()];
    for (along, _, stride) in axes.into_iter().filter(|&(_, extent, _)| extent > 1) {
        strides[along] = stride;
    }
    Ok(strides)
}
