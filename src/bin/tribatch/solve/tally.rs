//! What became of the systems of a file.

use std::io::{self, Write};

use tribatch::{Status, Statuses};

use crate::console::{say, tuple};
use crate::npy::Header;

/// A whole copy of the statuses could outweigh very short systems.
const STATUSES_PER_WRITE: usize = 1 << 16;

#[derive(Default)]
pub struct Tally {
    windows: Vec<Statuses>,
    systems: usize,
    repaired: usize,
    /// For each way of failing that was met: the first system that did, and how many did.
    failures: Vec<(Status, usize, usize)>,
}

impl Tally {
    /// Counts the next systems.
    pub fn add(&mut self, statuses: Statuses) {
        for (system, status) in statuses.unsolved() {
            match self.failures.iter_mut().find(|(known, ..)| *known == status) {
                Some((.., count)) => *count += 1,
                None => self.failures.push((status, self.systems + system, 1)),
            }
        }
        self.repaired += statuses.repaired();
        self.systems += statuses.as_slice().len();
        self.windows.push(statuses);
    }

    /// Writes each system's status as a byte.
    pub fn write(&self, sink: &mut dyn Write) -> io::Result<()> {
        let mut chunks =
            self.windows.iter().flat_map(|statuses| statuses.as_slice().chunks(STATUSES_PER_WRITE));
        chunks.try_for_each(|chunk| sink.write_all(&Vec::from_iter(chunk.iter().map(|&status| status as u8))))
    }

    pub fn all_solved(&self) -> bool {
        self.failures.is_empty()
    }

    /// `batch` describes the array of statuses.
    pub fn report(&self, batch: &Header) {
        let unsolved: usize = self.failures.iter().map(|(.., count)| count).sum();
        let solved = self.systems - unsolved;
        say(format_args!("{solved} solved ({} repaired by pivoting), {unsolved} unsolved", self.repaired));
        for &(status, first, count) in &self.failures {
            match &batch.index_of(first)[..] {
                [] => log::warn!("the system is {status}, and its x is NaN"),
                index => log::warn!("{count} {status}, with NaN for x; the first is at {}", tuple(index)),
            }
        }
    }
}
