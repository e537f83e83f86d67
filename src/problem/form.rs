//! How a problem's rows are made from its operands.

use std::sync::Arc;

use super::{Operand, Stencil};
use crate::{Error, Result};

/// What lies beyond an end of an open system of [conductances](crate::Problem::with_conductances).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// A wall at zero, which the outer face conducts to. For a wall at `v`, add that conductance times `v` to the source of
    /// `A x`.
    #[default]
    Fixed,
    /// Nothing flows. The outer face is ignored, whatever it holds.
    Insulated,
}

/// The most right-hand sides in separate buffers.
pub(crate) const MOST_SIDES: usize = 8;

/// The most unknowns in a block.
pub(crate) const LARGEST_BLOCK: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Form {
    /// A bit for each operand that the problem has.
    operands: u16,
    pub boundaries: [Boundary; 2],
    pub is_step: bool,
    pub stencil: Option<Arc<Stencil>>,
    /// Right-hand sides in separate buffers.
    pub sides: usize,
    /// The systems lie end to end, and each one's rows count from its start.
    pub is_packed: bool,
    /// The right-hand side is a solver's own dense copy, so it is never packed.
    pub reads_backup: bool,
    /// The unknowns of each row, where the arrays have axes for blocks.
    pub blocks: Option<usize>,
    /// Where the rows are one rank's: whether another rank has rows before them, and whether one has rows after them.
    pub neighbours: Option<[bool; 2]>,
}

impl Form {
    pub const PLAIN: Self = Self {
        operands: (1 << Operand::ALL.len()) - 1,
        boundaries: [Boundary::Fixed; 2],
        is_step: false,
        stencil: None,
        sides: 1,
        is_packed: false,
        reads_backup: false,
        blocks: None,
        neighbours: None,
    };

    #[inline]
    pub fn has(&self, operand: Operand) -> bool {
        self.operands >> operand as u16 & 1 != 0
    }

    pub fn set(&mut self, operands: &[Operand], has: bool) {
        let bits = operands.iter().fold(0, |bits, &operand| bits | 1 << operand as u16);
        self.operands = if has { self.operands | bits } else { self.operands & !bits };
    }

    #[inline]
    pub fn is_ranged(&self) -> bool {
        self.has(Operand::Start)
    }

    #[inline]
    pub fn is_pentadiagonal(&self) -> bool {
        self.has(Operand::Lower2)
    }

    /// The unknowns of each row.
    #[inline]
    pub fn block(&self) -> usize {
        self.blocks.unwrap_or(1)
    }

    /// Whether an equation has more than three entries.
    #[inline]
    pub fn is_wide(&self) -> bool {
        self.is_pentadiagonal() || self.block() > 1
    }

    #[cfg(feature = "cuda")]
    pub fn is_of_rank(&self) -> bool {
        self.neighbours.is_some()
    }

    /// Whether an off-diagonal's corner couples an open system's rows to those of another rank.
    #[inline]
    pub fn reaches_rank(&self, operand: Operand) -> bool {
        self.neighbours.is_some_and(|neighbours| neighbours[usize::from(operand.offset() > 0)])
    }

    /// From the lowest.
    pub fn diagonals(&self) -> &'static [Operand] {
        if self.is_pentadiagonal() { Operand::FIVE_DIAGONALS } else { Operand::MATRIX }
    }

    /// The last axes of an operand that lie within a block.
    pub fn block_axes(&self, operand: Operand) -> usize {
        self.blocks.map_or(0, |_| 1 + usize::from(operand.is_of_matrix()))
    }

    /// The entries that an operand has for each row.
    pub fn entries(&self, operand: Operand) -> usize {
        self.block().pow(self.block_axes(operand) as u32)
    }

    /// Refuses any matrix but three plain diagonals, for a job that is named in the message.
    pub fn check_is_tridiagonal(&self, job: &str) -> Result<()> {
        match self.is_pentadiagonal() || self.blocks.is_some() {
            true => Err(Error::invalid(format!("{job} takes neither five diagonals nor blocks"))),
            false => Ok(()),
        }
    }

    /// Whether a row's right-hand side is made from those of its neighbours too.
    #[inline]
    pub fn reads_neighbours(&self) -> bool {
        self.is_step || self.stencil.is_some()
    }

    /// Whether a row needs more than its own entries of three diagonals, a shift and a right-hand side.
    #[inline]
    pub fn is_composed(&self) -> bool {
        self.reads_neighbours() || self.is_ranged() || self.has(Operand::Conductance)
    }

    /// The first thing that it has beyond its diagonals and one right-hand side, for messages.
    pub fn extra(&self) -> Option<&'static str> {
        let extras = [
            (self.is_step, "a step"),
            (self.stencil.is_some(), "a stencil"),
            (self.has(Operand::Conductance), "conductances"),
            (self.is_packed, "a ragged batch"),
            (self.is_ranged(), "ranges"),
            (self.sides > 1, "several sides"),
            (self.has(Operand::Shift), "a shift"),
        ];
        extras.into_iter().find_map(|(has, name)| has.then_some(name))
    }

    /// Refuses the pairs that have no meaning.
    pub fn check(&self, n: usize, periodic: bool, short_off_diagonals: bool) -> Result<()> {
        self.check_width()?;
        let has_conductances = self.has(Operand::Conductance);
        let fault = match () {
            () if !(1..=MOST_SIDES).contains(&self.sides) => {
                return Err(Error::invalid(format!(
                    "a problem has 1 to {MOST_SIDES} sides, not {}; more can lie along a batch axis of one array",
                    self.sides
                )));
            }
            () if !self.is_step && (self.has(Operand::Mass) || self.has(Operand::Source)) => {
                "only a step has a mass or a source: add `with_step`"
            }
            () if self.is_ranged() && periodic => {
                "a periodic system has no start or stop, so it takes no ranges"
            }
            () if has_conductances && short_off_diagonals => "conductances have no off-diagonals to shorten",
            () if has_conductances && periodic && self.boundaries.contains(&Boundary::Insulated) => {
                "a periodic system has no end to insulate"
            }
            () if self.stencil.is_some() && self.is_step => {
                "a step makes its own right-hand side, so it takes no stencil"
            }
            () if self.stencil.is_some() && self.is_ranged() => {
                "a stencil's end rows lie at the ends of the axis, so it takes no ranges"
            }
            () => return self.stencil.as_ref().map_or(Ok(()), |stencil| stencil.check(n, periodic)),
        };
        Err(Error::invalid(fault))
    }

    fn check_width(&self) -> Result<()> {
        if self.is_step || self.has(Operand::Conductance) {
            self.check_is_tridiagonal(if self.is_step { "a step" } else { "a matrix of conductances" })?;
        }
        let Some(block) = self.blocks else { return Ok(()) };
        if !(1..=LARGEST_BLOCK).contains(&block) {
            return Err(Error::invalid(format!(
                "a block has at most {LARGEST_BLOCK} x {LARGEST_BLOCK} entries and at least one, but the last axis of the \
                 layout makes it {block} x {block}"
            )));
        }
        match self.extra().or(self.is_pentadiagonal().then_some("five diagonals")) {
            Some(extra) => Err(Error::invalid(format!("a problem with blocks cannot have {extra} too"))),
            None => Ok(()),
        }
    }
}
