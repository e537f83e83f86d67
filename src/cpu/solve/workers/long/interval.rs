//! How long systems are split into intervals, and an interval of one system into a partition for each lane.

use crate::Result;
use crate::cpu::solve::math::{Lanes, Number};
use crate::cpu::solve::memory::Region;
use crate::cpu::solve::methods::{EliminatedRow, OPEN_WIDTH};
use crate::cpu::solve::schedule::Panel;
use crate::error::try_vec;

/// Long enough for most matrices to forget where a partition began, and short enough to stay near the core. It is an
/// odd number of cache lines of `f32`, which spreads the partitions over the cache's sets.
pub const PARTITION_ROWS: usize = 400;

/// What a sweep hands from one partition to the next, in each lane.
pub trait Carry: Copy {
    /// One lane's in every lane.
    fn spread(self, lane: usize) -> Self;

    /// Copies lane `from` of `other` to lane `to`, and says whether that changed it.
    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool;
}

/// The rows between two checkpoints: consecutive partitions of `rows` rows each.
#[derive(Clone, Copy)]
pub struct Interval {
    pub first_row: usize,
    pub rows: usize,
    pub partitions: usize,
    /// Whether the lanes hold the partitions of one system. If not, they hold one partition of several.
    is_partitioned: bool,
}

impl Interval {
    /// Covers `n` rows, with up to `most_partitions` at a time. Each row that has a corner is an interval of its own.
    pub fn all(n: usize, most_partitions: usize) -> Result<Vec<Self>> {
        let mut interval = Self { first_row: 0, rows: 1, partitions: 1, is_partitioned: most_partitions > 1 };
        let mut all = try_vec(interval, n / (most_partitions * PARTITION_ROWS) + 4)?;
        all.clear();
        while interval.first_row < n {
            all.push(interval);
            interval.first_row += interval.rows * interval.partitions;
            let before_last = (n - 1).saturating_sub(interval.first_row);
            interval.partitions = if before_last < most_partitions { 1 } else { most_partitions };
            interval.rows = (before_last / interval.partitions).clamp(1, PARTITION_ROWS);
        }
        Ok(all)
    }

    pub fn region<'a>(&self, panel: &'a Panel) -> Region<'a> {
        Region::new(panel, self.first_row..self.first_row + self.rows, self.partitions)
    }

    /// Takes a carry through the partitions in turn, by a `sweep` that takes one through every lane. It gives those
    /// that enter the lanes, and the one that leaves the interval.
    ///
    /// Each partition starts from a guess, and then from where its neighbour ended, until nothing changes. Each sweep
    /// makes one more partition right. But where influence decays within a partition, as it does in a dominant matrix,
    /// the first sweep already ends on the right bits, and the second confirms it.
    pub fn propagate<B: Carry>(&self, mut starts: B, upwards: bool, sweep: &mut dyn FnMut(B) -> B) -> (B, B) {
        let lane = |turn| if upwards { self.partitions - 1 - turn } else { turn };
        let mut ends = sweep(starts);
        for first_unsure in 1..self.partitions {
            let turns = first_unsure..self.partitions;
            if !turns.fold(false, |any, turn| any | starts.take_lane(lane(turn), &ends, lane(turn - 1))) {
                break;
            }
            ends = sweep(starts);
        }
        (starts, if self.is_partitioned { ends.spread(lane(self.partitions - 1)) } else { ends })
    }
}

impl<V: Lanes, const M: usize, const X: usize> Carry for EliminatedRow<V, M, X> {
    fn spread(self, lane: usize) -> Self {
        let any = self.y.re();
        let [ratio, z, sum] = [self.ratio, self.z, self.sum].map(|entry| entry.lane(lane).splat(any));
        Self { ratio, z, sum, y: self.y.lane(lane).splat(any) }
    }

    #[inline(always)]
    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.ratio.replace_lane(to, other.ratio.lane(from))
            | self.z.replace_lane(to, other.z.lane(from))
            | self.sum.replace_lane(to, other.sum.lane(from))
            | self.y.replace_lane(to, other.y.lane(from))
    }
}

/// A row of the band from its leading column on, and its right-hand side.
pub type BandRow<V, const M: usize, const X: usize> = ([Number<V, M>; OPEN_WIDTH], Number<V, X>);

impl<V: Lanes, const M: usize, const X: usize> Carry for BandRow<V, M, X> {
    fn spread(self, lane: usize) -> Self {
        (self.0.spread(lane), [self.1].spread(lane)[0])
    }

    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.0.take_lane(to, &other.0, from) | self.1.replace_lane(to, other.1.lane(from))
    }
}

impl<V: Lanes, const PARTS: usize, const LEN: usize> Carry for [Number<V, PARTS>; LEN] {
    fn spread(self, lane: usize) -> Self {
        self.map(|number| number.lane(lane).splat(number.re()))
    }

    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.iter_mut()
            .zip(other)
            .fold(false, |any, (own, other)| any | own.replace_lane(to, other.lane(from)))
    }
}
