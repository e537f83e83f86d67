//! What the caller has.

use std::fmt;
use std::str::FromStr;

use super::{Grid, Width};
use crate::measure::BareProblem;
use crate::parse::parse_name;
use crate::{ElementType, Error, Layout, Operand, Problem, Result};

/// Where the caller's data is, and in what form. The answer goes to the same place and layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Situation {
    /// On the device, one system after another.
    Strided,
    /// On the device, side by side.
    Interleaved,
    /// Strided in pinned host memory.
    Host,
    /// Strided on the device, with inputs of `i16`.
    I16,
    /// Strided on the device, with inputs of `f16`.
    F16,
}

impl Situation {
    /// Every situation.
    pub const ALL: &[Self] = &[Self::Strided, Self::Interleaved, Self::Host, Self::I16, Self::F16];
}

impl FromStr for Situation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_name(name, "a situation", Self::ALL)
    }
}

/// One shape in one situation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// Where the data is.
    pub situation: Situation,
    /// The type of the arithmetic and of the answer: `f32` or `f64`.
    pub element: ElementType,
    /// Rows in a system.
    pub n: usize,
    /// Systems.
    pub batch: usize,
    /// The array that they lie in, if it came from [`Grid::case`].
    pub grid: Option<Grid>,
    /// All the systems have one matrix.
    pub shares_matrix: bool,
    /// With blocks, the arrays have further axes for them.
    pub width: Width,
}

impl Case {
    /// A batch with a tridiagonal matrix for each system.
    pub fn new(situation: Situation, element: ElementType, n: usize, batch: usize) -> Self {
        Self { situation, element, n, batch, grid: None, shares_matrix: false, width: Width::Tridiagonal }
    }

    /// Whether bare cuSPARSE can take it, with at most a transpose.
    pub fn suits_cusparse(self) -> bool {
        !self.shares_matrix && self.width.block() == 1 && self.grid.is_none_or(Grid::is_plain)
    }

    /// Those of all the systems.
    pub fn unknowns(self) -> usize {
        self.n.saturating_mul(self.batch).saturating_mul(self.width.block())
    }

    /// The size of the inputs and the answer.
    pub fn bytes(self) -> usize {
        let block = self.width.block();
        let matrix_rows = if self.shares_matrix { self.n.saturating_mul(block) } else { self.unknowns() };
        let sides = self.unknowns().saturating_mul(self.stored().size() + self.element.size());
        matrix_rows
            .saturating_mul(self.width.diagonals().len() * block * self.stored().size())
            .saturating_add(sides)
    }

    /// The size of one array in the type of the arithmetic.
    pub(super) fn array_bytes(self) -> usize {
        self.unknowns().saturating_mul(self.element.size())
    }

    /// The type of the inputs.
    pub(super) fn stored(self) -> ElementType {
        match self.situation {
            Situation::I16 => ElementType::I16,
            Situation::F16 => ElementType::F16,
            _ => self.element,
        }
    }

    pub(super) fn layout(self) -> Layout {
        match self.situation {
            Situation::Interleaved => Layout::interleaved(self.n, self.batch),
            _ => Layout::strided(self.n, self.batch),
        }
    }

    pub(super) fn bare(self) -> BareProblem {
        BareProblem { layout: self.layout(), axis: 1, stored: self.stored(), element: self.element }
    }

    /// The problem, out of place.
    pub(super) fn problem(self) -> Result<Problem<ElementType>> {
        if ![ElementType::F32, ElementType::F64].contains(&self.element) {
            return Err(Error::invalid(format!("routes are timed in f32 and f64, not {}", self.element)));
        }
        let (layout, axis) = self.grid.map_or((self.layout(), 1), |grid| (grid.layout(), grid.axis()));
        let problem = self.width.problem(self.element, layout, axis, self.shares_matrix)?;
        Ok(problem.with_type(self.width.diagonals(), self.stored()).with_type(Operand::Rhs, self.stored()))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.grid {
            Some(grid) => write!(f, "{} {}, along axis {}", grid.shape(), self.element, grid.axis())?,
            None => write!(f, "{} {}, n = {}, batch = {}", self.situation, self.element, self.n, self.batch)?,
        }
        if self.width != Width::Tridiagonal {
            write!(f, ", {}", self.width)?;
        }
        f.write_str(if self.shares_matrix { ", one matrix" } else { "" })
    }
}
