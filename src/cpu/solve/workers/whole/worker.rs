//! One thread's work on a panel of whole systems: load, eliminate, check, repair, store.
//!
//! Nothing is stored until every system of the panel has its status, so solving in place needs no special care.

use super::tile::WholeWorker;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{Method, QuickCheck, StandardCheck, Tally, TileStatuses, Verdict};
use crate::cpu::solve::math::{Lanes, MOST_LANES, Number, lanes_where, vectorized};
use crate::cpu::solve::memory::Region;
use crate::cpu::solve::methods::{CpuFactors, Slot};
use crate::cpu::solve::schedule::{Call, Panel, Worker};
use crate::problem::Spec;
use crate::{Accuracy, Operand, Result, Status};

impl<V: Lanes, const M: usize, const X: usize> Worker for WholeWorker<V, M, X> {
    fn begin(&mut self) {
        self.shared = None;
    }

    fn solve_panel(&mut self, panel: &Panel, next: Option<&Panel>, tally: &mut Tally) {
        let (call, region) = (panel.call(), Region::whole(panel));
        let next = next.filter(|_| call.panels.fit_cache).map(Region::whole);
        let ahead = &mut Region::lookahead_to(next);
        self.tiles.load_unless_shared(&region, &mut self.shared);
        for tile in 0..panel.systems().div_ceil(V::COUNT) {
            self.solve_tile(call.spec, panel, tile, call.factors, ahead, tally);
        }
        self.tiles.store(&region);
    }

    fn factor(&mut self, call: &Call, slots: &[Slot]) -> Result<usize> {
        call.take_panels().map(|panel| self.factor_panel(&panel, slots)).sum()
    }

    fn scratch_bytes(&self) -> usize {
        self.tiles.bytes()
            + size_of_val(&self.upper_factor[..])
            + size_of_val(&self.eliminated[..])
            + self.denoised.capacity() * size_of::<Number<V, M>>()
            + self.serial_lu.scratch_bytes()
    }
}

impl<V: Lanes, const M: usize, const X: usize> WholeWorker<V, M, X> {
    /// Takes a loaded tile to its answers and statuses. The spec is the panel's, but for any range that its system has.
    pub fn solve_tile(
        &mut self,
        spec: &Spec,
        panel: &Panel,
        tile: usize,
        factors: Option<&CpuFactors>,
        ahead: &mut Lookahead,
        tally: &mut Tally,
    ) {
        let first = tile * V::COUNT;
        if spec.accuracy == Accuracy::Unchecked {
            return self.eliminate::<StandardCheck<V>, _>(
                spec,
                tile,
                ahead,
                #[inline(always)]
                |_| (),
            );
        }
        let (lanes, zero) = (V::COUNT.min(panel.systems() - first), self.tiles.zero);
        let slots = factors.map(|factors| factors.of_tile(panel.status_index(first)));
        let has_slot = |lane| slots.is_some_and(|slots| slots.get(lane).is_some());
        let is_unfactored = slots.is_none() || !(0..lanes).any(has_slot);
        if is_unfactored
            && spec.accuracy == Accuracy::Verified
            && !self.needs_row_sums
            && !spec.form.has(Operand::Conductance)
            && let Some(statuses) = self.eliminate::<QuickCheck<V>, _>(
                spec,
                tile,
                ahead,
                #[inline(always)]
                |check| TileStatuses::if_easy::<V, X>(&check, lanes, spec),
            )
        {
            return self.record((spec, panel), (tile, lanes), &statuses, tally);
        }

        let method = if spec.accuracy == Accuracy::Pivoted { Method::Pivoting } else { Method::Fast };
        let check = match method {
            _ if (0..lanes).all(has_slot) => None,
            Method::Pivoting => Some(self.pivot(spec, tile, ahead)),
            Method::Fast => Some(self.eliminate_and_check(spec, tile, ahead)),
        };
        if let Some(check) = check.as_ref().filter(|_| is_unfactored) {
            let statuses = vectorized!(zero, || {
                self.needs_row_sums =
                    method == Method::Fast && TileStatuses::if_easy::<V, X>(check, lanes, spec).is_none();
                TileStatuses::of::<V, X>(check, lanes, spec, method)
            });
            if let Some(statuses) = statuses {
                return self.record((spec, panel), (tile, lanes), &statuses, tally);
            }
        }
        let verdicts = &mut [Verdict::Undecided; MOST_LANES][..lanes];
        if let Some(check) = &check {
            self.check_lanes(spec, tile, (check, method), verdicts, &|lane| !has_slot(lane));
            self.correct_rows(spec, tile, verdicts);
        }
        if let Some(slots) = slots.filter(|_| !is_unfactored) {
            self.substitute(spec, tile, slots, verdicts);
        }
        let ((rows, x), mut statuses) = (self.tiles.get(tile, spec.n), [Status::Solved; MOST_LANES]);
        for (lane, &verdict) in verdicts.iter().enumerate() {
            statuses[lane] = tally.count(spec, verdict, method == Method::Fast || has_slot(lane), |repair| {
                let row = |i| rows.row_of_lane(i, lane);
                repair.pivot(spec, &mut *self.serial_lu, &row, &mut |i, value| x[i].set_lane(lane, value))
            });
            panel.set_status(first + lane, statuses[lane]);
        }
        if statuses != [Status::Solved; MOST_LANES] {
            blank(x, lanes_where(zero, |lane| statuses[lane] != Status::Solved));
        }
    }

    /// Sets the statuses of a tile, and blanks the answers of its unsolved systems.
    #[inline(always)]
    fn record(
        &mut self,
        (spec, panel): (&Spec, &Panel),
        (tile, lanes): (usize, usize),
        statuses: &TileStatuses,
        tally: &mut Tally,
    ) {
        panel.record(tile * V::COUNT, lanes, statuses, tally);
        if statuses.unsolved > 0 {
            let unsolved = statuses.unsolved_lanes(self.tiles.zero);
            blank(self.tiles.get(tile, spec.n).1, unsolved);
        }
    }
}

/// Fills the lanes of `x` where `unsolved` is positive with NaN.
fn blank<V: Lanes, const X: usize>(x: &mut [Number<V, X>], unsolved: V) {
    vectorized!(unsolved, move || {
        for x in x {
            *x = x.blanked(unsolved);
        }
    });
}
