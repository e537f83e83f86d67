use std::fmt;

use crate::{Error, Result};

/// What became of one system. Unless it is `Solved`, its `x` is all NaN.
///
/// The discriminants are the codes used on the device and in files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Status {
    /// The answer passes LAPACK's test, `|rhs - A x|₁ <= 30 eps |A|₁ (|x|₁ + n tiny)`, in the type computed
    /// in. That is normwise, and says nothing of conditioning.
    Solved = 0,
    /// Pivoting met an exactly zero pivot. As in LAPACK, rounding can hide a singular matrix.
    Singular = 1,
    /// The input or the stored answer holds NaN or infinity.
    NonFinite = 2,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Solved => "solved",
            Self::Singular => "singular",
            Self::NonFinite => "not finite",
        })
    }
}

/// The status of each system of one solve, in C order of the batch axes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a status does nothing until it is looked at; see `all_solved`"]
pub struct Statuses {
    statuses: Vec<Status>,
    repaired: usize,
}

impl Statuses {
    pub(crate) fn new(statuses: Vec<Status>, repaired: usize) -> Self {
        Self { statuses, repaired }
    }

    /// One status for each system.
    pub fn as_slice(&self) -> &[Status] {
        &self.statuses
    }

    /// How many systems failed the residual check and were then solved by pivoting. After a
    /// [`Factored`](crate::Factored) solve, how many had to be pivoted afresh, without stored factors.
    pub fn repaired(&self) -> usize {
        self.repaired
    }

    /// The index and status of each system that has no answer.
    pub fn unsolved(&self) -> impl Iterator<Item = (usize, Status)> {
        self.statuses.iter().copied().enumerate().filter(|&(_, status)| status != Status::Solved)
    }

    /// Succeeds if every system was solved; otherwise the error names the first that was not.
    pub fn all_solved(&self) -> Result<()> {
        match self.unsolved().next() {
            None => Ok(()),
            Some((system, status)) => Err(Error::Unsolved { system, status, count: self.unsolved().count() }),
        }
    }
}
