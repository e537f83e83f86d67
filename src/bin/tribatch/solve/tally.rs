//! What became of the systems of a file.

use anyhow::{Context, Result};
use tribatch::{Status, Statuses};

use crate::console::{say, tuple};
use crate::npy::Header;

#[derive(Default)]
pub struct Tally {
    /// Each system's status, as the status file has it.
    codes: Vec<u8>,
    repaired: usize,
    /// For each way of failing that was met: the first system that did, and how many did.
    failures: Vec<(Status, usize, usize)>,
}

impl Tally {
    /// Counts the next systems.
    pub fn add(&mut self, statuses: &Statuses) -> Result<()> {
        for (system, status) in statuses.unsolved() {
            match self.failures.iter_mut().find(|(known, ..)| *known == status) {
                Some((.., count)) => *count += 1,
                None => self.failures.push((status, self.codes.len() + system, 1)),
            }
        }
        self.repaired += statuses.repaired();
        self.codes.try_reserve(statuses.as_slice().len()).context("out of memory for the statuses")?;
        self.codes.extend(statuses.as_slice().iter().map(|&status| status as u8));
        Ok(())
    }

    pub fn codes(&self) -> &[u8] {
        &self.codes
    }

    pub fn all_solved(&self) -> bool {
        self.failures.is_empty()
    }

    /// `batch` describes the array of statuses.
    pub fn report(&self, batch: &Header) {
        let unsolved: usize = self.failures.iter().map(|(.., count)| count).sum();
        let solved = self.codes.len() - unsolved;
        say(format_args!("{solved} solved ({} repaired by pivoting), {unsolved} unsolved", self.repaired));
        for &(status, first, count) in &self.failures {
            match &batch.index_of(first)[..] {
                [] => log::warn!("the system is {status}, and its x is NaN"),
                index => log::warn!("{count} {status}, with NaN for x; the first is at {}", tuple(index)),
            }
        }
    }
}
