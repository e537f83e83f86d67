//! What neighbouring intervals hand each other.

use crate::cpu::solve::check::{QuickCheck, Reduction};
use crate::cpu::solve::math::{Lanes, Number};
use crate::cpu::solve::methods::EliminatedRow;
use crate::cpu::solve::workers::long::interval::agree;

/// What crosses the two ends of a tile's interval, and its check. Where the lanes are partitions of one system, each end
/// is the same in all of them.
#[derive(Clone, Copy)]
pub struct Seams<V, const M: usize, const X: usize> {
    /// The eliminated row that it was given, and its own last one.
    pub above: EliminatedRow<V, M, X>,
    pub bottom: EliminatedRow<V, M, X>,
    /// The unknown after it that it was given, and its own first one.
    pub below: Number<V, X>,
    pub top: Number<V, X>,
    pub check: QuickCheck<V>,
}

impl<V: Lanes, const M: usize, const X: usize> Seams<V, M, X> {
    /// Those of a whole system, before it is solved.
    pub fn new(zero: V) -> Self {
        let beyond = EliminatedRow::beyond(zero, false);
        Self { above: beyond, bottom: beyond, below: beyond.y, top: beyond.y, check: QuickCheck::none(zero) }
    }

    pub fn meets_going_down(&self, next: &Self, lanes: usize) -> bool {
        agree(self.bottom, next.above, lanes)
    }

    pub fn meets_going_up(&self, next: &Self, lanes: usize) -> bool {
        agree([self.below], [next.top], lanes)
    }
}
