//! A rank's two passes over its rows of a panel: reducing them, and substituting from the unknowns at their ends.

use num_traits::Zero;

use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{
    Couplings, Dominance, FullCheck, Margins, QuickCheck, RankNorms, RankResidual, Reduction, RowCheck, Tally,
};
use crate::cpu::solve::math::{Lanes, Number, Row, Tile, vectorized};
use crate::cpu::solve::memory::{ReducedRecord, Region, Sides, Tiles};
use crate::cpu::solve::methods::{Equation, ReducedRows, substitute_open};
use crate::cpu::solve::schedule::{Panel, Records, Task, Worker};
use crate::error::try_vec;
use crate::problem::{Operands, Spec};
use crate::{Accuracy, Result};

pub struct RankWorker<V: Lanes, const M: usize, const X: usize> {
    tiles: Tiles<V, M, X>,
    /// Of one tile.
    ratios: Vec<Number<V, M>>,
    /// The operands that every tile of this call shares, once they have been loaded.
    shared: Option<Operands<bool>>,
}

impl<V: Lanes, const M: usize, const X: usize> Worker for RankWorker<V, M, X> {
    fn begin(&mut self) {
        self.shared = None;
    }

    fn solve_panel(&mut self, panel: &Panel, next: Option<&Panel>, _: &mut Tally) {
        let (call, region) = (panel.call(), Region::whole(panel));
        let ahead = &mut Region::lookahead_to(next.filter(|_| call.panels.fit_cache).map(Region::whole));
        self.tiles.load_unless_shared(&region, &mut self.shared);
        for tile in 0..panel.systems().div_ceil(V::COUNT) {
            let systems = panel.part(tile * V::COUNT, V::COUNT);
            match call.task {
                Task::Reduce(to) => self.reduce(&systems, tile, to, ahead),
                Task::Substitute(from, to) => self.substitute(&systems, tile, [from, to], ahead),
                _ => unreachable!("a rank has only these two tasks"),
            }
        }
        if let Task::Substitute(..) = call.task {
            self.tiles.store(&region);
        }
    }

    fn scratch_bytes(&self) -> usize {
        self.tiles.bytes() + size_of_val(&self.ratios[..])
    }
}

impl<V: Lanes, const M: usize, const X: usize> RankWorker<V, M, X> {
    pub fn new(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        let ratios = try_vec(Number([zero; M]), spec.n)?;
        Ok(Self { tiles: Tiles::new(tiles, spec.n, zero)?, ratios, shared: None })
    }

    fn reduce(&mut self, systems: &Panel, tile: usize, to: Records, ahead: &mut Lookahead) {
        let (n, zero) = (systems.spec().n, self.tiles.zero);
        let rows = self.tiles.get(tile, n).0.first(n);
        let ReducedRows { before, last } = vectorized!(zero, || {
            let ahead = [(); 4].map(|()| ahead.take(n));
            let mut reduced = ReducedRows::of_row(rows.diag[0].unit(), &rows.row(0));
            for i in 1..n {
                ahead.iter().for_each(|ahead| ahead.fetch(i));
                reduced.absorb(&ReducedRows::of_row(rows.upper[i - 1], &rows.row(i)));
                if i % 4 == 0 {
                    reduced.drop_negligible();
                }
            }
            reduced
        });
        for lane in 0..systems.systems() {
            let own = |Equation { rhs, sum, other }: &Equation<V, M, X>| Equation {
                rhs: rhs.lane(lane),
                sum: sum.lane(lane),
                other: other.lane(lane),
            };
            let record = ReducedRecord::new([own(&before), own(&last)], rows.upper[n - 1].lane(lane));
            // SAFETY: the record is that of this thread's system, and is all reals.
            unsafe {
                match to.bytes < size_of_val(&record) {
                    true => to.write(systems.status_index(lane), record.sides),
                    false => to.write(systems.status_index(lane), record),
                }
            }
        }
    }

    fn substitute(&mut self, systems: &Panel, tile: usize, [from, to]: [Records; 2], ahead: &mut Lookahead) {
        let (spec, zero) = (systems.spec(), self.tiles.zero);
        let [mut before, mut last] = [Number([zero; X]); 2];
        for lane in 0..systems.systems() {
            // SAFETY: nothing writes this message, and it is all reals.
            let given: Sides<V::Real, X> = unsafe { from.read(systems.status_index(lane)) };
            before.set_lane(lane, given[0]);
            last.set_lane(lane, given[1]);
        }
        let ((rows, x), ratios) = (self.tiles.get(tile, spec.n), &mut self.ratios[..spec.n]);
        let (row, final_row) = (rows.reader(x.len()), rows.row(x.len() - 1));
        let (dominance, couplings) = vectorized!(zero, || eliminate(rows, ratios, x, before, ahead));
        let (after, coupling, quick) = vectorized!(zero, || {
            let (Row { lower, diag, upper, rhs, .. }, i) = (final_row, x.len() - 1);
            let rest = rhs - last * diag - (x[i] - last * ratios[i]) * lower;
            let after = Number::if_greater([upper.sum_of_parts(), zero], rest / upper, rest.zeroed());
            let ratio_above = &ratios[..x.len()];
            let norms = substitute_open::<QuickCheck<V>, V, M, X>(
                row,
                #[inline(always)]
                |i| ratio_above[i],
                x,
                [last, after],
                ahead,
            );
            (after, upper.sum_of_parts() / final_row.weight(), QuickCheck::of_both(dominance, norms))
        });
        if spec.accuracy == Accuracy::Unchecked {
            return;
        }
        let (corners, mut full) = ([rows.lower[0], final_row.upper], None);
        for lane in 0..systems.systems() {
            let corners = [corners[0].lane(lane), corners[1].lane(lane)];
            let follows_zero = before.lane(lane).largest_part().smaller(corners[0].largest_part()).is_zero();
            let (quick, couplings) = (quick.lane(lane), couplings.lane(lane));
            let norms = RankNorms::of_easy::<M, X>(&quick, &couplings, corners, follows_zero, spec);
            let mut norms = norms.unwrap_or_else(|| {
                let (check, margins) = full.get_or_insert_with(|| {
                    vectorized!(zero, || {
                        let check = FullCheck::of_part(x, [before, after], [zero; 2], row);
                        (check, Margins::of(&check, systems.systems(), x.len(), row))
                    })
                });
                RankNorms::of::<X>(&check.lane(lane), &margins.lane(lane), follows_zero, spec)
            });
            // With a coupling, `after` takes up the row's residual, and the seam shows it.
            if corners[1].largest_part().is_zero() {
                let before_last = x.len().checked_sub(2).map_or(before, |i| x[i]);
                let (lower, diag) = (final_row.lower.lane(lane), final_row.diag.lane(lane));
                let row = Row::new(lower, diag, corners[1], final_row.rhs.lane(lane));
                norms.judge_last_row(row, [before_last, last, after].map(|x| x.lane(lane)));
            }
            let (first, after, size) = (x[0].lane(lane), after.lane(lane), last.lane(lane).largest_part());
            let record = RankResidual { first, after, coupling: coupling.lane(lane), size, norms };
            // SAFETY: the record is that of this thread's system, and is all reals.
            unsafe { to.write(systems.status_index(lane), record) };
        }
    }
}

/// Eliminates some rows, given the unknown before them, and leaves them as `eliminate_open` would. It waits on its divisions, so it
/// has time to gather what the quick check needs of the rows.
#[inline(always)]
fn eliminate<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    before: Number<V, X>,
    ahead: &mut Lookahead,
) -> (Dominance<V>, Couplings<V>) {
    let (n, zero, first) = (x.len(), rows.diag[0].zeroed(), rows.row(0));
    let (rows, ratios, ahead) = (rows.first(n), &mut ratios[..n], [(); 3].map(|()| ahead.take(n)));
    let (mut dominance, mut couplings) = (QuickCheck::of_input(first), Couplings::of_first_row(first));
    let mut last =
        Equation { rhs: first.rhs - before * first.lower, sum: first.sum() - first.lower, other: zero };
    (x[0], ratios[0]) = (before, zero);
    for i in 1..n {
        ahead.iter().for_each(|ahead| ahead.fetch(i));
        let row = rows.row(i);
        (x[i], ratios[i]) = last.followed_by(rows.upper[i - 1], &row);
        dominance.include(QuickCheck::of_input(row));
        couplings.include(Couplings::of_row(rows.upper[i - 1], row));
    }
    (dominance, couplings)
}
