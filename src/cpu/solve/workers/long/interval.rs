//! How long systems are split into intervals, and an interval of one system into a partition for each lane.

use crate::Result;
use crate::cpu::solve::math::{Lanes, Number, Real};
use crate::cpu::solve::memory::Region;
use crate::cpu::solve::methods::EliminatedRow;
use crate::cpu::solve::schedule::Panel;
use crate::error::try_vec;

/// Long enough for most matrices to forget where a partition began, and short enough to stay near the core. It is an
/// odd number of cache lines of `f32`, which spreads the partitions over the cache's sets.
pub const PARTITION_ROWS: usize = 400;

/// What a sweep hands from one partition to the next, in each lane.
pub trait Carry<V: Lanes>: Copy {
    fn parts(&mut self) -> impl Iterator<Item = &mut V>;
}

/// The rows between two checkpoints: consecutive partitions of `rows` rows each.
#[derive(Clone, Copy)]
pub struct Interval {
    pub first_row: usize,
    pub rows: usize,
    pub partitions: usize,
    /// Whether the lanes hold the partitions of one system. If not, they hold one partition of several.
    pub is_partitioned: bool,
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

    /// Covers `n` rows of systems that lie side by side, in intervals of about one length.
    pub fn evenly(n: usize, most_rows: usize) -> Result<Vec<Self>> {
        let rows = n.div_ceil(n.div_ceil(most_rows));
        let mut all =
            try_vec(Self { first_row: 0, rows, partitions: 1, is_partitioned: false }, n.div_ceil(rows))?;
        for (index, interval) in all.iter_mut().enumerate() {
            (interval.first_row, interval.rows) = (index * rows, rows.min(n - index * rows));
        }
        Ok(all)
    }

    /// Gives each partition the carry that its neighbour `ends` with. The one that has no neighbour keeps its own.
    pub fn hand_on<V: Lanes, C: Carry<V>>(&self, mut starts: C, mut ends: C, upwards: bool) -> C {
        for (start, end) in starts.parts().zip(ends.parts()) {
            for lane in 1..self.partitions {
                let (to, from) = if upwards { (lane - 1, lane) } else { (lane, lane - 1) };
                start.set_lane(to, end.lane(from));
            }
        }
        starts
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
    pub fn propagate<V: Lanes, C: Carry<V>>(
        &self,
        mut starts: C,
        upwards: bool,
        sweep: &mut dyn FnMut(C) -> C,
    ) -> (C, C) {
        let lane = |turn| if upwards { self.partitions - 1 - turn } else { turn };
        let mut ends = sweep(starts);
        for first_unsure in 1..self.partitions {
            let mut is_unchanged = true;
            for (start, end) in starts.parts().zip(ends.parts()) {
                for turn in first_unsure..self.partitions {
                    is_unchanged &= are_same(start.lane(lane(turn)), end.lane(lane(turn - 1)));
                    start.set_lane(lane(turn), end.lane(lane(turn - 1)));
                }
            }
            if is_unchanged {
                break;
            }
            ends = sweep(starts);
        }
        if self.is_partitioned {
            ends.parts().for_each(|end| *end = end.splat(end.lane(lane(self.partitions - 1))));
        }
        (starts, ends)
    }
}

/// Whether two carries are the same in their first `lanes`.
pub fn agree<V: Lanes, C: Carry<V>>(mut a: C, mut b: C, lanes: usize) -> bool {
    a.parts().zip(b.parts()).all(|(a, b)| (0..lanes).all(|lane| are_same(a.lane(lane), b.lane(lane))))
}

/// Whether they differ in no more than the payload of a NaN.
fn are_same<R: Real>(a: R, b: R) -> bool {
    a == b && a.is_sign_negative() == b.is_sign_negative() || a.is_nan() && b.is_nan()
}

impl<V: Lanes, const M: usize, const X: usize> Carry<V> for EliminatedRow<V, M, X> {
    fn parts(&mut self) -> impl Iterator<Item = &mut V> {
        self.ratio.0.iter_mut().chain(&mut self.z.0).chain(&mut self.sum.0).chain(&mut self.y.0)
    }
}

impl<V: Lanes, Entries: Carry<V>, const X: usize> Carry<V> for (Entries, Number<V, X>) {
    fn parts(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.parts().chain(&mut self.1.0)
    }
}

impl<V: Lanes, const PARTS: usize, const LEN: usize> Carry<V> for [Number<V, PARTS>; LEN] {
    fn parts(&mut self) -> impl Iterator<Item = &mut V> {
        self.iter_mut().flat_map(|number| &mut number.0)
    }
}
