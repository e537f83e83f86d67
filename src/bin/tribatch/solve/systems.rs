//! The systems that a file describes.

use std::path::Path;

use anyhow::Result;

use super::shapes::{Fit, Placement, fit_banded, fit_diagonals};
use super::windows::{Axis, Windows};
use crate::npy::{Header, Number, Source};

/// The position of `b` among the operands, which are in the order of `Operand::INPUTS`.
pub const RHS: usize = 3;

pub struct Systems {
    /// Those that hold the matrix, and then `b`.
    pub arrays: Vec<Source>,
    /// The array that each operand lies in.
    pub homes: [usize; 4],
    /// The axis of `b` that the systems run along.
    axis: usize,
    /// The off-diagonals have n - 1 entries.
    pub short: bool,
    /// The solution has the layout of `b`.
    pub windows: Windows<4>,
}

impl Systems {
    /// Reads the headers alone.
    pub fn open(path: &Path, axis: Option<isize>, periodic: bool) -> Result<Self> {
        let (open, has) = (|name| Source::npz(path, name), |name| Source::is_in_npz(path, name));
        if has("ab") {
            if !["dl", "d", "du"].into_iter().all(has) {
                let (ab, b) = (open("ab")?, open("b")?);
                let fit = fit_banded(&ab, &b, axis, periodic)?;
                return Ok(Self::new(vec![ab, b], [0, 0, 0, 1], fit));
            }
            log::warn!("{}: the matrix is taken from `dl`, `d` and `du`, not from `ab`", path.display());
        }
        let [dl, d, du, b] = [open("dl")?, open("d")?, open("du")?, open("b")?];
        let fit = fit_diagonals([&dl, &d, &du], &b, axis, periodic)?;
        Ok(Self::new(vec![dl, d, du, b], [0, 1, 2, 3], fit))
    }

    fn new(arrays: Vec<Source>, homes: [usize; 4], Fit { axis, short, diagonals: [dl, d, du] }: Fit) -> Self {
        let b = arrays[homes[RHS]].header();
        let operands = [dl, d, du, Placement { start: 0, rows: b.shape[axis], strides: b.strides() }];
        let operands = operands.each_ref();
        let mut batch: Vec<_> = (0..b.shape.len())
            .filter(|&along| along != axis)
            .map(|along| Axis {
                extent: b.shape[along],
                strides: operands.map(|operand| operand.strides[along]),
            })
            .collect();
        if b.fortran_order {
            // Slowest axis first, as merging needs. The statuses then come in Fortran order too.
            batch.reverse();
        }
        let last = operands.map(|operand| (operand.rows, operand.strides[axis]));
        let windows = Windows::new(batch, last, operands.map(|operand| operand.start));
        Self { arrays, homes, axis, short, windows }
    }

    pub fn rows(&self) -> usize {
        self.rhs().shape[self.axis]
    }

    pub fn solution(&self) -> Header {
        let numbers = self.homes.map(|array| self.arrays[array].header().number);
        Header { number: Number::Element(Number::result_type(&numbers)), ..self.rhs().clone() }
    }

    pub fn statuses(&self) -> Header {
        let mut header = Header { number: Number::Element(tribatch::ElementType::U8), ..self.rhs().clone() };
        header.shape.remove(self.axis);
        header
    }

    /// Whether the solution can take the place of `b` in memory.
    pub fn in_place(&self) -> bool {
        self.solution().number.element() == self.arrays[self.homes[RHS]].element()
    }

    /// The bytes of each array that a solve holds.
    pub fn memory(&self) -> impl Iterator<Item = usize> {
        let solution = if self.in_place() { 0 } else { self.solution().bytes() };
        self.arrays.iter().map(|array| array.memory()).chain([solution, self.statuses().bytes()])
    }

    fn rhs(&self) -> &Header {
        self.arrays[self.homes[RHS]].header()
    }
}
