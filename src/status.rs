use std::fmt;

use crate::error::try_vec;
use crate::problem::Capacity;
use crate::{Error, Result};

/// What became of one system. If it is `Singular` or `NonFinite`, its `x` is all NaN.
///
/// The discriminants are the codes used on the device and in files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Status {
    /// The answer passes LAPACK's test, `|rhs - A x|₁ <= 30 eps |A|₁ (|x|₁ + n tiny)`, in the type computed
    /// in. For a general matrix that says nothing of conditioning. Under [`Verified`](crate::Accuracy::Verified),
    /// the answer for a diffusion matrix is also accurate, and a system whose rows all sum to zero has its last
    /// unknown set to zero.
    Solved = 0,
    /// The matrix has a row of zeros, or elimination met an exactly zero pivot that scaling the rows did not cure.
    /// On a GPU, a long system whose pivoted answers all leave a residual far above rounding is also `Singular`.
    ///
    /// Under [`Verified`](crate::Accuracy::Verified) this is also the status where every row sums to zero, within
    /// rounding, and the right-hand side has a net source. As in LAPACK, rounding can hide other singular matrices.
    Singular = 1,
    /// The input holds NaN or infinity, or the answer overflows the type that it is computed or stored in.
    NonFinite = 2,
    /// The system's [range](crate::Problem::with_ranges), in device memory, does not lie within its rows. None is written.
    OutOfBounds = 3,
}

impl Status {
    /// The status that has this code, as in `Plan::device_status`.
    pub fn from_code(code: u8) -> Option<Self> {
        [Self::Solved, Self::Singular, Self::NonFinite, Self::OutOfBounds].get(usize::from(code)).copied()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Solved => "solved",
            Self::Singular => "singular",
            Self::NonFinite => "not finite",
            Self::OutOfBounds => "out of bounds",
        })
    }
}

/// The status of each system of one solve, in C order of the batch axes. Several [sides](crate::Problem::with_sides)
/// come one after another.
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

    /// Any other code marks a system that was rejected, and that repair never reached.
    pub(crate) fn decode(codes: impl ExactSizeIterator<Item = u8>, repaired: usize) -> Result<Self> {
        let mut statuses = try_vec(Status::Solved, codes.len())?;
        for (status, code) in statuses.iter_mut().zip(codes) {
            *status = Status::from_code(code)
                .ok_or(Error::NoStatus { reason: "the last solve failed part of the way through" })?;
        }
        Ok(Self { statuses, repaired })
    }

    pub(crate) fn of_used(mut self, capacity: &Capacity) -> Self {
        capacity.keep_used(&mut self.statuses);
        self
    }

    /// One status for each system.
    pub fn as_slice(&self) -> &[Status] {
        &self.statuses
    }

    /// How many systems failed the check and were then solved at a second try. After a
    /// [`Factored`](crate::Factored) solve, those that stored factors solved are not counted.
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
