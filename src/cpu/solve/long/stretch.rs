//! How long systems are cut into stretches of rows, and a stretch of one system into a piece for each lane.

use crate::Result;
use crate::cpu::solve::job::Region;
use crate::cpu::solve::panels::Panel;
use crate::error::try_vec;
use crate::problem::Spec;

/// Long enough for most matrices to forget where a piece began, and short enough to stay near the core. It is an
/// odd number of cache lines of `f32`, which spreads the pieces over the cache's sets.
pub(in crate::cpu::solve) const PIECE_ROWS: usize = 400;

/// What a sweep hands from one piece to the next, in each lane.
pub(in crate::cpu::solve) trait Baton: Copy {
    /// One lane's in every lane.
    fn spread(self, lane: usize) -> Self;

    /// Copies lane `from` of `other` to lane `to`, and says whether that changed it.
    fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool;
}

/// Consecutive pieces of `rows` rows each.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub first_row: usize,
    pub rows: usize,
    pub pieces: usize,
    /// Whether the lanes hold the pieces of one system. If not, they hold one piece of several.
    is_cut: bool,
}

impl Stretch {
    /// Covers `n` rows, with up to `most_pieces` at a time. Each row that has a corner is a stretch of its own.
    pub fn all(n: usize, most_pieces: usize) -> Result<Vec<Self>> {
        let mut stretch = Self { first_row: 0, rows: 1, pieces: 1, is_cut: most_pieces > 1 };
        let mut all = try_vec(stretch, n / (most_pieces * PIECE_ROWS) + 4)?;
        all.clear();
        while stretch.first_row < n {
            all.push(stretch);
            stretch.first_row += stretch.rows * stretch.pieces;
            let before_last = (n - 1).saturating_sub(stretch.first_row);
            stretch.pieces = if before_last < most_pieces { 1 } else { most_pieces };
            stretch.rows = (before_last / stretch.pieces).clamp(1, PIECE_ROWS);
        }
        Ok(all)
    }

    pub fn region(&self, spec: &Spec, panel: &Panel) -> Region {
        let mut region = Region { first_row: self.first_row, rows: self.rows, ..panel.region(spec) };
        if self.is_cut {
            region.lanes = self.pieces;
            region.strides = spec.arrays.to_array().map(|array| array.row_stride * self.rows as isize);
        }
        region
    }

    /// Takes a baton through the pieces in turn, by a `sweep` that takes one through every lane. It gives those
    /// that enter the lanes, and the one that leaves the stretch.
    ///
    /// Each piece starts from a guess, and then from where its neighbour ended, until nothing changes. Each sweep
    /// makes one more piece right. But where influence decays within a piece, as it does in a dominant matrix,
    /// the first sweep already ends on the right bits, and the second confirms it.
    pub fn relay<B: Baton>(&self, mut starts: B, upwards: bool, sweep: &mut dyn FnMut(B) -> B) -> (B, B) {
        let lane = |turn| if upwards { self.pieces - 1 - turn } else { turn };
        let mut ends = sweep(starts);
        for first_unsure in 1..self.pieces {
            let turns = first_unsure..self.pieces;
            if !turns.fold(false, |any, turn| any | starts.take_lane(lane(turn), &ends, lane(turn - 1))) {
                break;
            }
            ends = sweep(starts);
        }
        (starts, if self.is_cut { ends.spread(lane(self.pieces - 1)) } else { ends })
    }
}
