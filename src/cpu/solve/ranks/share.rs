//! A rank's share of the batch: joining what all ranks have left of each system. Mirrors kernels/solve/ranks/join_ranks.cu.

use rayon::prelude::*;

use crate::cpu::solve::check::{RankNorms, RankResidual};
use crate::cpu::solve::math::{Number, Real};
use crate::cpu::solve::memory::{ReducedRecord, Sides};
use crate::cpu::solve::methods::BackSubstitution;
use crate::cpu::solve::schedule::Records;
use crate::problem::Spec;
use crate::ranks::split::Split;

/// The records that are worth handing to a thread.
const SHARE_RECORDS: usize = 1 << 13;

fn systems(split: &Split) -> impl IndexedParallelIterator<Item = usize> {
    (0..split.own_share().len()).into_par_iter().with_min_len(SHARE_RECORDS.div_ceil(split.holders.len()))
}

/// Finds each rank's interface values. The `sides` may be those of the `reduced` rows themselves.
///
/// # Safety
/// The records must be still borrowed, and those of `interfaces` must be apart from the others.
pub unsafe fn solve<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    split: &Split,
    [reduced, sides, interfaces]: [Records; 3],
) {
    let (holders, zero) = (&split.holders[..], Number::<R, X>::all(R::zero()));
    systems(split).for_each_init(Vec::new, |substitutions: &mut Vec<BackSubstitution<R, M, X>>, system| {
        let at = |rank: usize| rank * split.share + system;
        // SAFETY: the caller's promise, and the records are all reals.
        let read = |rank| unsafe { (reduced.read::<ReducedRecord<R, M, X>>(at(rank)), sides.read(at(rank))) };
        let mut upper = read(holders[holders.len() - 1]).0.upper;
        let mut runs = holders.iter().map(|&rank| {
            let (record, sides) = read(rank);
            record.rows(sides, std::mem::replace(&mut upper, record.upper))
        });
        let mut joined = runs.next().expect("some rank has rows");
        substitutions.extend(runs.map(|next| joined.absorb(&next)));

        let mut last = joined.last_unknown(spec.is_periodic());
        let outer = if spec.is_periodic() { last } else { zero };
        for &rank in holders.iter().rev() {
            let before = substitutions.pop().map_or(outer, |found| found.between(outer, last));
            // SAFETY: the caller's promise, and each thread has its own systems.
            unsafe { interfaces.write::<Sides<R, X>>(at(rank), [before, last]) };
            last = before;
        }
    });
}

/// The rejected systems.
///
/// # Safety
/// The records must be still borrowed.
pub unsafe fn check<R: Real, const X: usize>(spec: &Spec, split: &Split, residuals: Records) -> Vec<usize> {
    let is_rejected = |system: &usize| {
        // SAFETY: the caller's promise, and the records are all reals.
        let read = |rank: usize| unsafe { residuals.read::<RankResidual<R, X>>(rank * split.share + system) };
        let next = if spec.is_periodic() { read(split.holders[0]).first } else { Number::all(R::zero()) };
        !RankNorms::of_ranks(split.holders.iter().rev().map(|&rank| read(rank)), next)
            .is_accepted(spec, split.n)
    };
    systems(split).filter(is_rejected).collect()
}
