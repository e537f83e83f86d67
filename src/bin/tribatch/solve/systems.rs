//! The systems that a file describes.

use std::path::Path;

use anyhow::Result;
use itertools::{Itertools, izip};
use tribatch::{ElementType, Layout, Operand};

use super::ranges::fit_range;
use super::shapes::{Fit, Placement, fit_banded, fit_diagonals, fit_shift};
use crate::npy::{Header, Number, Source};

/// For each row of a system that is held whole, with what pivoting needs.
const WORKER_WORDS: usize = 14;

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
    /// The off-diagonals have n - 1 entries.
    pub short: bool,
    /// The batch axes that count the windows, and those within a window. Both are slowest first.
    outer: Vec<usize>,
    inner: Vec<usize>,
}

impl Systems {
    /// Reads the headers alone.
    pub fn open(path: &Path, axis: Option<isize>, periodic: bool, has_shift: bool) -> Result<Self> {
        let (open, has) = (|name| Source::npz(path, name), |name| Source::is_in_npz(path, name));
        let shift = || has_shift.then(|| open("shift")).transpose();
        if has("ab") {
            if !["dl", "d", "du"].into_iter().all(has) {
                let (ab, b) = (open("ab")?, open("b")?);
                let fit = fit_banded(&ab, &b, axis, periodic)?;
                return Self::new(vec![ab], shift()?, b, fit);
            }
            log::warn!("{}: the matrix is taken from `dl`, `d` and `du`, not from `ab`", path.display());
        }
        let [dl, d, du, b] = [open("dl")?, open("d")?, open("du")?, open("b")?];
        let fit = fit_diagonals([&dl, &d, &du], &b, axis, periodic)?;
        Self::new(vec![dl, d, du], shift()?, b, fit)
    }

    fn new(
        mut arrays: Vec<Source>,
        shift: Option<Source>,
        b: Source,
        Fit { axis, short, diagonals }: Fit,
    ) -> Result<Self> {
        // `ab` holds all three diagonals.
        let mut inputs =
            izip!(Operand::MATRIX.iter().copied(), (0..arrays.len()).cycle(), diagonals).collect_vec();
        if let Some(shift) = shift {
            inputs.push((Operand::Shift, arrays.len(), fit_shift(&shift, b.header(), axis)?));
            arrays.push(shift);
        }
        inputs.push((Operand::Rhs, arrays.len(), Placement::whole(b.header(), axis)));
        arrays.push(b);
        let b = arrays[arrays.len() - 1].header();
        let mut outer: Vec<_> =
            (0..b.shape.len()).filter(|&along| along != axis && b.shape[along] != 1).collect();
        if b.fortran_order {
            // The statuses then come in Fortran order too.
            outer.reverse();
        }
        let inner = outer.split_off(outer.len().saturating_sub(Layout::MAX_AXES - 1));
        Ok(Self { arrays, inputs, ranges: Vec::new(), keeps_rhs: false, axis, short, outer, inner })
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

    /// The layout of one array in one window, with the systems along its last axis.
    pub fn layout(
        &self,
        Placement { start, rows, strides }: &Placement,
        mut window: usize,
    ) -> Result<Layout> {
        let (b, mut offset) = (self.rhs().header(), *start);
        if b.len() == 0 {
            // Nothing is ever reached, so one axis can stand for the whole batch.
            return Ok(Layout::strided(*rows, self.statuses().len()));
        }
        for &along in self.outer.iter().rev() {
            offset += window % b.shape[along] * strides[along];
            window /= b.shape[along];
        }
        let batch = self.inner.iter().map(|&along| (b.shape[along], strides[along] as isize));
        let (shape, strides): (Vec<_>, Vec<_>) = batch.chain([(*rows, strides[self.axis] as isize)]).unzip();
        Ok(Layout::new(offset, &shape, &strides)?)
    }

    /// The solution has the layout of `b`.
    pub fn solution_layout(&self, window: usize) -> Result<Layout> {
        self.layout(&Placement::whole(self.rhs().header(), self.axis), window)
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
        // For either, each thread of the CPU holds a whole system.
        let (rows, systems) = (self.rows(), self.statuses().len());
        let held = [rows, self.arithmetic().size(), WORKER_WORDS, systems.min(rayon::current_num_threads())];
        let workers = (self.keeps_rhs || !self.ranges.is_empty())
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
