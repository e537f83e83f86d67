//! How a worker takes the systems of a tile from their first answers to their statuses.

use super::check::Screen;
use super::evidence::Evidence;
use super::job::Tally;
use super::lanes::{Lanes, Real};
use super::number::{Number, Row};
use super::prefetch::Stream;
use super::remedy::Amendment;
use super::thomas;
use super::tiles::Tile;
use super::verdict::{Source, Verdict};
use super::worker::Worker;
use crate::Status;
use crate::problem::{Ends, Spec};

impl<V: Lanes, const M: usize, const X: usize> Worker<V, M, X> {
    /// Gives a verdict, which is never `Unclear`, to each lane that is `judged`.
    pub(super) fn judge(
        &mut self,
        spec: &Spec,
        tile: usize,
        (screen, source): (&Screen<V>, Source),
        verdicts: &mut [Verdict<V::Real>],
        judged: &dyn Fn(usize) -> bool,
    ) {
        let mut evidence = None;
        for (lane, verdict) in verdicts.iter_mut().enumerate().filter(|&(lane, _)| judged(lane)) {
            *verdict = screen.lane(lane).verdict::<X>(spec, source);
            if let Verdict::Unclear = verdict {
                let all = evidence
                    .get_or_insert_with(|| self.examine(spec, tile, Amendment::none(self.tiles.zero)));
                *verdict = all.lane(lane).verdict::<X>(spec, source);
            }
        }
    }

    /// Runs the fast method again if some verdict asks for it. The other lanes get the bits that they had.
    pub(super) fn amend(&mut self, spec: &Spec, tile: usize, verdicts: &mut [Verdict<V::Real>]) {
        let Some(amendment) = Amendment::of(self.tiles.zero, verdicts) else { return };
        self.eliminate_amended(spec, tile, amendment);
        let (evidence, (rows, x)) = (self.examine(spec, tile, amendment), self.tiles.get(tile, spec.n));
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if let Verdict::Amend(remedy) = *verdict {
                let beside = [x[spec.n.saturating_sub(2)].lane(lane), x[0].lane(lane)];
                *verdict =
                    remedy.after_amending(spec, &evidence.lane(lane), &|i| rows.row_of_lane(i, lane), beside);
            }
        }
    }

    /// Pivots a lane if its verdict asks for that, and counts it.
    pub(super) fn conclude(
        &mut self,
        spec: &Spec,
        (tile, lane): (usize, usize),
        verdict: Verdict<V::Real>,
        pivoting_is_repair: bool,
        tally: &mut Tally,
    ) -> Status {
        let (rows, x) = self.tiles.get(tile, spec.n);
        tally.count(spec, verdict, pivoting_is_repair, |remedy| {
            let (row, mut put) =
                (|i| rows.row_of_lane(i, lane), |i: usize, value| x[i].set_lane(lane, value));
            remedy.pivot(spec, &mut *self.pivoter, &row, &mut put)
        })
    }

    fn eliminate_amended(&mut self, spec: &Spec, tile: usize, amendment: Amendment<V>) {
        let (zero, (rows, x), idle) = (self.tiles.zero, self.tiles.get(tile, spec.n), Stream::idle(spec));
        let (ratios, links, n) = (&mut self.upper_factor[..], &mut self.links[..], spec.n);
        let row = amended(amendment, rows, n);
        zero.vectorize(
            #[inline(always)]
            move || {
                if spec.ends == Ends::Periodic {
                    return thomas::solve_periodic(row, links, x, true, [idle; 5]);
                }
                let last = thomas::eliminate_open(row, ratios, x, true, [idle; 3]);
                thomas::substitute_open::<Screen<V>, V, M, X>(row, ratios, x, last, [idle; 2]);
            },
        );
    }

    fn examine(&mut self, spec: &Spec, tile: usize, amendment: Amendment<V>) -> Evidence<V> {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        zero.vectorize(
            #[inline(always)]
            move || Evidence::of(x, amended(amendment, rows, x.len())),
        )
    }
}

#[inline(always)]
fn amended<V: Lanes, const M: usize, const X: usize>(
    amendment: Amendment<V>,
    rows: Tile<'_, V, M, X>,
    n: usize,
) -> impl Fn(usize) -> Row<V, M, X> + Copy {
    let rows = rows.first(n);
    #[inline(always)]
    move |i| amendment.apply(rows.row(i), i + 1 == n)
}

/// A value that is positive in the lanes for which `holds` is true.
#[inline(always)]
pub(super) fn lanes_where<V: Lanes>(mut zero: V, holds: impl Fn(usize) -> bool) -> V {
    (0..V::COUNT).for_each(|lane| zero.set_lane(lane, V::Real::of(if holds(lane) { 1.0 } else { 0.0 })));
    zero
}

/// Fills the lanes of `x` where `unsolved` is positive with NaN.
pub(super) fn blank<V: Lanes, const X: usize>(x: &mut [Number<V, X>], unsolved: V) {
    unsolved.vectorize(
        #[inline(always)]
        move || {
            for x in x {
                *x = x.blanked(unsolved);
            }
        },
    );
}
