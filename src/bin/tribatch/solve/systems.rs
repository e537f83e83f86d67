//! The systems that a file describes.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::{Itertools, izip};
use tribatch::{ElementType, Layout, Operand};

use super::blocks::fit_blocks;
use super::ranges::fit_range;
use super::shapes::{Fit, Placement, Reading, fit_banded, fit_diagonals, fit_shift};
use crate::npy::{Header, Number, Source};

/// For each row of a system that is held whole, or each entry of a block, with what pivoting needs.
const WORKER_WORDS: usize = 14;
const PENTADIAGONAL_WORDS: usize = 20;

/// A file may have more axes than a layout holds. Its systems are then solved in *windows*, which differ only in
/// their offsets, so that one plan serves them all.
pub struct Systems {
    /// Those that hold the matrix, and then `b`.
    pub arrays: Vec<Source>,
    /// Each input, the index of its array, and where it lies in that.
    pub inputs: Vec<(Operand, usize, Placement)>,
    /// The start and the stop, if they were asked for.
    pub ranges: Vec<(Operand, Source, Placement)>,
    /// `b` is needed after the solve.
    pub keeps_rhs: bool,
    /// The axis of `b` that the systems run along.
    axis: usize,
    /// The off-diagonals have n - 1 entries, and any outer ones n - 2.
    pub short: bool,
    /// The extent of the last axis of `b`, if that lies within a block.
    pub block: Option<usize>,
    /// The batch axes that count the windows, and those within a window. Both are slowest first.
    outer: Vec<usize>,
    inner: Vec<usize>,
}

impl Systems {
    /// Reads the headers alone.
    pub fn open(path: &Path, reading: Reading) -> Result<Self> {
        let (open, has) = (|name| Source::npz(path, name), |name| Source::is_in_npz(path, name));
        let shift = || reading.shift.then(|| open("shift")).transpose();
        let names = &["dl2", "dl", "d", "du", "du2"][if reading.pentadiagonal { 0..5 } else { 1..4 }];
        // LAPACK's factors have a `du2` alone.
        if !reading.pentadiagonal && has("dl2") {
            ensure!(
                !has("du2"),
                "{}: it holds `dl2` and `du2`, which only --pentadiagonal reads",
                path.display()
            );
            log::warn!("{}: `dl2` is left out; --pentadiagonal reads it, with a `du2`", path.display());
        }
        if has("ab") && !reading.block {
            if !names.iter().copied().all(has) {
                let (ab, b) = (open("ab")?, open("b")?);
                let fit = fit_banded(&ab, &b, reading)?;
                return Self::new(vec![ab], shift()?, b, fit);
            }
            log::warn!("{}: the matrix is taken from the separate diagonals, not from `ab`", path.display());
        }
        let (diagonals, b) = (names.iter().copied().map(open).collect::<Result<Vec<_>>>()?, open("b")?);
        let fit = if reading.block { fit_blocks } else { fit_diagonals }(&diagonals, &b, reading)?;
        Self::new(diagonals, shift()?, b, fit)
    }

    fn new(
        mut arrays: Vec<Source>,
        shift: Option<Source>,
        b: Source,
        Fit { axis, short, diagonals }: Fit,
    ) -> Result<Self> {
        let roles = if diagonals.len() == 5 { Operand::FIVE_DIAGONALS } else { Operand::MATRIX };
        let block = b.header().shape.last().copied().filter(|_| !diagonals[0].block_strides.is_empty());
        // `ab` holds all the diagonals.
        let mut inputs = izip!(roles.iter().copied(), (0..arrays.len()).cycle(), diagonals).collect_vec();
        if let Some(shift) = shift {
            inputs.push((Operand::Shift, arrays.len(), fit_shift(&shift, b.header(), axis)?));
            arrays.push(shift);
        }
        inputs.push((Operand::Rhs, arrays.len(), Placement::whole(b.header(), axis, block.is_some())));
        arrays.push(b);
        let b = arrays[arrays.len() - 1].header();
        let mut outer: Vec<_> = (0..b.shape.len() - usize::from(block.is_some()))
            .filter(|&along| along != axis && b.shape[along] != 1)
            .collect();
        if b.fortran_order {
            // The statuses then come in Fortran order too.
            outer.reverse();
        }
        let inner = outer
            .split_off(outer.len().saturating_sub(Layout::MAX_AXES - if block.is_some() { 3 } else { 1 }));
        Ok(Self { arrays, inputs, ranges: Vec::new(), keeps_rhs: false, axis, short, block, outer, inner })
    }

    pub fn open_ranges(&mut self, path: &Path) -> Result<()> {
        for (operand, name) in [(Operand::Start, "start"), (Operand::Stop, "stop")] {
            let source = Source::npz(path, name)?;
            let placement = fit_range(&source, self.rhs().header(), self.axis)?;
            self.ranges.push((operand, source, placement));
        }
        Ok(())
    }

    pub fn windows(&self) -> usize {
        let b = self.rhs().header();
        if b.len() == 0 { 1 } else { self.outer.iter().map(|&along| b.shape[along]).product() }
    }

    /// The layout of one array in one window, with the systems along its last axis but for those of a block.
    pub fn layout(
        &self,
        Placement { start, rows, strides, block_strides }: &Placement,
        mut window: usize,
    ) -> Result<Layout> {
        let (b, mut offset) = (self.rhs().header(), *start);
        let within_block = block_strides.iter().map(|&stride| (self.block.unwrap_or(1), stride as isize));
        if b.len() == 0 {
            // Nothing is ever reached, so one axis can stand for the whole batch.
            let shape =
                [self.statuses().len(), *rows].into_iter().chain(within_block.map(|(extent, _)| extent));
            return Ok(Layout::c_order(&shape.collect_vec())?);
        }
        for &along in self.outer.iter().rev() {
            offset += window % b.shape[along] * strides[along];
            window /= b.shape[along];
        }
        let batch = self.inner.iter().map(|&along| (b.shape[along], strides[along] as isize));
        let (shape, strides): (Vec<_>, Vec<_>) =
            batch.chain([(*rows, strides[self.axis] as isize)]).chain(within_block).unzip();
        Ok(Layout::new(offset, &shape, &strides)?)
    }

    /// The solution has the layout of `b`.
    pub fn solution_layout(&self, window: usize) -> Result<Layout> {
        self.layout(&Placement::whole(self.rhs().header(), self.axis, self.block.is_some()), window)
    }

    pub fn rows(&self) -> usize {
        self.rhs().header().shape[self.axis]
    }

    pub fn solution(&self) -> Header {
        let numbers = self.arrays.iter().map(|array| array.header().number).collect_vec();
        Header { number: Number::Element(Number::result_type(&numbers)), ..self.rhs().header().clone() }
    }

    pub fn statuses(&self) -> Header {
        let mut header = Header { number: Number::Element(ElementType::U8), ..self.rhs().header().clone() };
        header.shape.remove(self.axis);
        header.shape.pop_if(|_| self.block.is_some());
        header
    }

    pub fn arithmetic(&self) -> ElementType {
        Some(self.solution().number.element())
            .filter(|&stored| stored != ElementType::F16)
            .unwrap_or(ElementType::F32)
    }

    pub fn error_bounds(&self) -> Header {
        let is_single = matches!(self.arithmetic(), ElementType::F32 | ElementType::C32);
        Header {
            number: Number::Element(if is_single { ElementType::F32 } else { ElementType::F64 }),
            ..self.statuses()
        }
    }

    /// Whether the solution can take the place of `b` in memory.
    pub fn in_place(&self) -> bool {
        !self.keeps_rhs && self.solution().number.element() == self.rhs().element()
    }

    /// The bytes of each array that a solve holds.
    pub fn memory(&self) -> impl Iterator<Item = usize> {
        let solution = if self.in_place() { 0 } else { self.solution().bytes() };
        // A range passes through f64. Error bounds have a vector, its weights and the bounds.
        let ranges = self
            .ranges
            .iter()
            .map(|(_, source, _)| source.memory().saturating_add(source.header().len().saturating_mul(12)));
        let dense = self.rhs().header().len().saturating_mul(self.arithmetic().size());
        let bounds = [dense, dense, self.error_bounds().bytes()].into_iter().filter(|_| self.keeps_rhs);
        // For either, and for a wide matrix, each thread of the CPU holds a whole system.
        let (block, is_pentadiagonal) = (self.block.unwrap_or(1), self.inputs[0].0 == Operand::Lower2);
        let words = if is_pentadiagonal { PENTADIAGONAL_WORDS } else { WORKER_WORDS };
        let (rows, systems) = (self.rows(), self.statuses().len());
        let held =
            [rows, block, block, self.arithmetic().size(), words, systems.min(rayon::current_num_threads())];
        let workers = (self.keeps_rhs || !self.ranges.is_empty() || is_pentadiagonal || block > 1)
            .then(|| held.into_iter().fold(1, usize::saturating_mul));
        self.arrays
            .iter()
            .map(|array| array.memory())
            .chain([solution, self.statuses().bytes()])
            .chain(ranges)
            .chain(bounds)
            .chain(workers)
    }

    pub fn rhs(&self) -> &Source {
        self.arrays.last().expect("there is a `b`")
    }
}
