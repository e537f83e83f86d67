//! Who holds which rows, who joins which systems, and what they send each other.
//! Mirrors kernels/solve/ranks/messages.cuh.

use std::ops::Range;

use crate::problem::Spec;
use crate::{Error, Result};

/// What ranks send for each system. A rank's block for another has a record for each system of that one's share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message {
    /// The two equations that are left of a rank's rows.
    Reduced,
    /// Their right-hand sides, where the rest has been kept.
    Sides,
    /// Back from the share: the unknown before a rank's rows, and its last one.
    Interfaces,
    /// A rank's residual norms, and what it takes to check its seams.
    Residuals,
}

impl Message {
    pub(crate) fn record_bytes(self, spec: &Spec) -> usize {
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        match self {
            Self::Reduced => (2 * value + 5 * matrix).next_multiple_of(value),
            Self::Sides | Self::Interfaces => 2 * value,
            Self::Residuals => 2 * value + 8 * spec.arithmetic.real().size(),
        }
    }
}

/// Why a rank's norms may not be enough. Mirrors `ResidualNorms::Doubt` in kernels/solve/common/residual_check.cuh.
pub(crate) mod doubts {
    pub const OUT_OF_RANGE: u32 = 1;
    pub const NO_PROOF_BY_UPPER: u32 = 2;
    pub const NO_PROOF_BY_LOWER: u32 = 4;
    pub const CUT: u32 = 8;
    pub const LOCALLY_LARGE: u32 = 16;
    pub const FLOATS_FROM: u32 = 32;
    pub const FLOATS_TO: u32 = 64;
    pub const ANCHORED: u32 = 128;
    pub const NOISY_SUM: u32 = 512;
    /// As `LOCALLY_LARGE`, but it casts no doubt on a matrix that is provably nonsingular.
    pub const LARGE_AT_SEAM: u32 = 1 << 31;
}

#[derive(Clone, Debug)]
pub struct Split {
    /// Of each rank.
    pub(crate) rows: Vec<usize>,
    pub(crate) rank: usize,
    /// Of a whole system.
    pub(crate) n: usize,
    /// The ranks that have any rows.
    pub(crate) holders: Vec<usize>,
    /// The most systems that one rank joins. They are numbered as their statuses are, which no layout changes.
    pub(crate) share: usize,
    batch: usize,
}

impl Split {
    pub(super) fn new(spec: &Spec, rows: &[usize], rank: usize) -> Result<Self> {
        if rows.get(rank) != Some(&spec.n) {
            let (n, size) = (spec.n, rows.len());
            return Err(Error::invalid(format!(
                "the problem has {n} rows, which is not what the list of {size} ranks gives to rank {rank}"
            )));
        }
        let n = rows.iter().try_fold(0, |sum: usize, &rows| sum.checked_add(rows));
        let n =
            n.filter(|&n| n <= isize::MAX as usize).ok_or(Error::SizeOverflow { shape: rows.to_vec() })?;
        let holders = (0..rows.len()).filter(|&rank| rows[rank] > 0).collect();
        let (batch, share) = (spec.batch, if n == 0 { 0 } else { spec.batch.div_ceil(rows.len()) });
        let most = i32::MAX as usize / Self::longest_record(spec);
        if share > most {
            return Err(Error::invalid(format!(
                "{batch} systems need messages of 2 GiB or more; solve at most {} at a time",
                most * rows.len()
            )));
        }
        Ok(Self { rows: rows.to_vec(), rank, n, holders, share, batch })
    }

    fn longest_record(spec: &Spec) -> usize {
        Message::Reduced.record_bytes(spec).max(Message::Residuals.record_bytes(spec))
    }

    /// Those of one message, with the blocks of all ranks.
    pub(crate) fn bytes(&self, spec: &Spec, message: Message) -> usize {
        self.records() * message.record_bytes(spec)
    }

    pub(crate) fn most_bytes(&self, spec: &Spec) -> usize {
        self.records() * Self::longest_record(spec)
    }

    pub(crate) fn records(&self) -> usize {
        self.rows.len() * self.share
    }

    pub(super) fn most_rows(&self) -> usize {
        self.rows.iter().copied().max().unwrap_or(0)
    }

    /// The systems that this rank joins.
    pub(crate) fn own_share(&self) -> Range<usize> {
        (self.rank * self.share).min(self.batch)..((self.rank + 1) * self.share).min(self.batch)
    }

    /// Whether another rank holds rows before this one's, and whether one holds rows after them.
    pub(super) fn neighbours(&self) -> [bool; 2] {
        [
            self.holders.iter().any(|&other| other < self.rank),
            self.holders.iter().any(|&other| other > self.rank),
        ]
    }
}
