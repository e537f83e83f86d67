//! A rank's two passes over its rows of a panel: reducing them, and substituting from the unknowns at their ends.

use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{FullCheck, Margins, RankNorms, RankResidual, Tally};
use crate::cpu::solve::math::{Lanes, Number, Row, Tile, vectorized};
use crate::cpu::solve::memory::{ReducedRecord, Region, Sides, Tiles};
use crate::cpu::solve::methods::{Equation, ReducedRows};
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
        let ((rows, x), ratios) = (self.tiles.get(tile, spec.n), &mut self.ratios[..]);
        vectorized!(zero, || solve_between(rows, ratios, x, [before, last], ahead));
        if spec.accuracy == Accuracy::Unchecked {
            return;
        }
        vectorized!(zero, move || {
            let (row, before_last) = (rows.row(x.len() - 1), x.len().checked_sub(2).map_or(before, |i| x[i]));
            let (rest, upper) =
                (row.rhs - last * row.diag - before_last * row.lower, row.upper.sum_of_parts());
            let after = Number::if_greater([upper, zero], rest / row.upper, rest.zeroed());
            let check = FullCheck::of_part(x, [before, after], [zero; 2], rows.reader(x.len()));
            let margins = Margins::of(&check, systems.systems(), x.len(), rows.reader(x.len()));
            let (coupling, size) = (upper / row.weight(), last.largest_part());
            for lane in 0..systems.systems() {
                let record = RankResidual {
                    first: x[0].lane(lane),
                    after: after.lane(lane),
                    coupling: coupling.lane(lane),
                    size: size.lane(lane),
                    norms: RankNorms::of::<X>(&check.lane(lane), &margins.lane(lane), spec),
                };
                // SAFETY: the record is that of this thread's system, and is all reals.
                unsafe { to.write(systems.status_index(lane), record) };
            }
        });
    }
}

/// Finds the unknowns of some rows, given the one before them and their last.
#[inline(always)]
fn solve_between<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    [before, last]: [Number<V, X>; 2],
    ahead: &mut Lookahead,
) {
    let (n, zero) = (x.len(), rows.diag[0].zeroed());
    let (rows, ratios, ahead) = (rows.first(n), &mut ratios[..n], [(); 5].map(|()| ahead.take(n)));
    let mut reduced = ReducedRows::of_row(zero, &Row::new(zero, zero.unit(), zero, before));
    reduced.absorb(&ReducedRows::of_row(zero, &rows.row(0)));
    for i in 1..n {
        ahead.iter().for_each(|ahead| ahead.fetch(i));
        let found = reduced.absorb(&ReducedRows::of_row(rows.upper[i - 1], &rows.row(i)));
        (x[i - 1], ratios[i - 1]) = (found.constant, found.right);
    }
    x[n - 1] = last;
    for i in (1..n).rev() {
        x[i - 1] = x[i - 1] - x[i] * ratios[i - 1];
    }
}
