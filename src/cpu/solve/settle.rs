//! How a worker takes the systems of a tile from their first answers to their statuses.

use super::check::Screen;
use super::evidence::Evidence;
use super::glance::{Glance, Sight};
use super::job::{Job, Tally};
use super::lanes::{Lanes, MOST_LANES};
use super::measure::lanes_where;
use super::number::{Number, Row};
use super::panels::Panel;
use super::plain::Plain;
use super::prefetch::Stream;
use super::remedy::Amendment;
use super::thomas;
use super::tiles::Tile;
use super::verdict::{Source, Verdict};
use super::worker::Worker;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Status};

impl<V: Lanes, const M: usize, const X: usize> Worker<V, M, X> {
    /// Takes the loaded tile that starts with system `first` to its answers and statuses.
    pub(super) fn solve_tile(
        &mut self,
        job: &Job,
        panel: &Panel,
        first: usize,
        ahead: &[Stream; 5],
        tally: &mut Tally,
    ) {
        let spec = job.spec;
        let (tile, part) = (self.open_tile(spec, first), (panel, first));
        if spec.accuracy == Accuracy::Unchecked {
            return self.eliminate::<Screen<V>, _>(
                spec,
                tile,
                ahead,
                #[inline(always)]
                |_| (),
            );
        }
        let (lanes, zero) = (V::COUNT.min(panel.systems - first), self.tiles.zero);
        let slots = job.factors.map(|factors| factors.of_tile(spec, panel.status(spec, first)));
        let has_slot = |lane| slots.is_some_and(|slots| slots.needs_pivoting(lane));
        let is_unfactored = slots.is_none() || !(0..lanes).any(has_slot);
        if is_unfactored
            && spec.accuracy == Accuracy::Verified
            && !self.is_careful
            && let Some(plain) = self.eliminate::<Glance<V>, _>(
                spec,
                tile,
                ahead,
                #[inline(always)]
                |glance| {
                    Plain::if_easy::<V, X>(
                        #[inline(always)]
                        |lane| glance.lane(lane).screen(),
                        lanes,
                        spec,
                    )
                },
            )
        {
            return self.conclude_plainly(job, part, &plain, tally);
        }

        let source = if spec.accuracy == Accuracy::Pivoted { Source::Pivoting } else { Source::Fast };
        let screen = match source {
            _ if (0..lanes).all(has_slot) => None,
            Source::Pivoting => Some(self.pivot(spec, tile, ahead)),
            Source::Fast => Some(self.screened(spec, tile, ahead)),
        };
        if let Some(screen) = screen.as_ref().filter(|_| is_unfactored) {
            let plain = zero.vectorize(
                #[inline(always)]
                || {
                    self.is_careful = source == Source::Fast
                        && Plain::if_easy::<V, X>(
                            #[inline(always)]
                            |lane| screen.lane(lane),
                            lanes,
                            spec,
                        )
                        .is_none();
                    Plain::of::<V, X>(screen, lanes, spec, source)
                },
            );
            if let Some(plain) = plain {
                return self.conclude_plainly(job, part, &plain, tally);
            }
        }
        let verdicts = &mut [Verdict::Unclear; MOST_LANES][..lanes];
        if let Some(screen) = &screen {
            self.judge(spec, tile, (screen, source), verdicts, &|lane| !has_slot(lane));
            self.amend(spec, tile, verdicts);
        }
        if let Some(slots) = slots.filter(|_| (0..lanes).any(has_slot)) {
            self.substitute(spec, tile, slots, verdicts);
        }
        let mut statuses = [Status::Solved; MOST_LANES];
        for (lane, &verdict) in verdicts.iter().enumerate() {
            statuses[lane] =
                self.conclude(spec, (tile, lane), verdict, source == Source::Fast || has_slot(lane), tally);
            job.set_status(panel, first + lane, statuses[lane]);
        }
        if statuses != [Status::Solved; MOST_LANES] {
            blank(self.tiles.get(tile, spec.n).1, lanes_where(zero, |lane| statuses[lane] != Status::Solved));
        }
    }

    /// Sets the statuses of the tile that starts with system `first`, and blanks the answers of its unsolved systems.
    #[inline(always)]
    fn conclude_plainly(
        &mut self,
        job: &Job,
        (panel, first): (&Panel, usize),
        plain: &Plain,
        tally: &mut Tally,
    ) {
        plain.record(job, &panel.part(job.spec, first, V::COUNT), tally);
        if plain.unsolved > 0 {
            let unsolved = plain.unsolved_lanes(self.tiles.zero);
            blank(self.tiles.get(first / V::COUNT, job.spec.n).1, unsolved);
        }
    }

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
                let (rows, _) = self.tiles.get(tile, spec.n);
                *verdict = all.lane(lane).verdict::<M, X>(spec, source, &|i| rows.row_of_lane(i, lane));
            }
        }
    }

    /// Runs the fast method again if some verdict asks for it. The other lanes get the bits that they had.
    fn amend(&mut self, spec: &Spec, tile: usize, verdicts: &mut [Verdict<V::Real>]) {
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
    fn conclude(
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

/// Fills the lanes of `x` where `unsolved` is positive with NaN.
fn blank<V: Lanes, const X: usize>(x: &mut [Number<V, X>], unsolved: V) {
    unsolved.vectorize(
        #[inline(always)]
        move || {
            for x in x {
                *x = x.blanked(unsolved);
            }
        },
    );
}
