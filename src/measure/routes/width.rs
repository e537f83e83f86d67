//! How wide the matrices of a case are.

use std::fmt;
use std::str::FromStr;

use crate::parse::parse_name;
use crate::problem::LARGEST_BLOCK;
use crate::{ElementType, Error, Layout, Operand, Problem, Result};

/// The entries of a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    /// Three diagonals.
    #[default]
    Tridiagonal,
    /// Five diagonals.
    Pentadiagonal,
    /// Three diagonals of blocks with this many rows.
    Blocks(usize),
}

impl Width {
    /// The unknowns of each row.
    pub fn block(self) -> usize {
        if let Self::Blocks(block) = self { block } else { 1 }
    }

    /// Systems along one axis of a dense grid, to which blocks add their own as the fastest.
    pub fn problem(
        self,
        arithmetic: ElementType,
        grid: Layout,
        axis: usize,
        shares_matrix: bool,
    ) -> Result<Problem<ElementType>> {
        let (n, block) = (grid.extent(axis)?, self.block());
        let (problem, shared) = match self {
            Self::Tridiagonal => (Problem::of_type(arithmetic, grid), vec![n]),
            Self::Pentadiagonal => (Problem::of_type(arithmetic, grid).pentadiagonal(), vec![n]),
            Self::Blocks(_) => {
                let shape = [grid.shape(), &[block]].concat();
                let layout = Layout::new(0, &shape, &[grid.strides(), &[0]].concat())?.dense_like(&shape)?;
                (Problem::of_type(arithmetic, layout).with_blocks(), vec![n, block, block])
            }
        };
        Ok(if shares_matrix {
            problem.with_layout(self.diagonals(), Layout::c_order(&shared)?)
        } else {
            problem
        }
        .along(axis))
    }

    pub(super) fn diagonals(self) -> &'static [Operand] {
        if self == Self::Pentadiagonal { Operand::FIVE_DIAGONALS } else { Operand::MATRIX }
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tridiagonal => f.pad("tridiagonal"),
            Self::Pentadiagonal => f.pad("pentadiagonal"),
            Self::Blocks(block) => f.pad(&format!("blocks-{block}")),
        }
    }
}

impl FromStr for Width {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all =
            [Self::Tridiagonal, Self::Pentadiagonal].into_iter().chain((2..=LARGEST_BLOCK).map(Self::Blocks));
        parse_name(name, "a width", &Vec::from_iter(all))
    }
}
