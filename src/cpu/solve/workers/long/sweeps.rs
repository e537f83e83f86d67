//! The fast method over the intervals of a panel of long systems, and the checks of its answers.

use super::interval::{Interval, PARTITION_ROWS};
use crate::cpu::solve::check::{
    FullCheck, Part, QuickCheck, Reduction, StandardCheck, check_pivoted_tile, check_tile,
};
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::cpu::solve::memory::{Region, System, Tiles};
use crate::cpu::solve::methods::{EliminatedRow, RowCorrection, denoised_diag, sweep_down, sweep_up};
use crate::cpu::solve::schedule::Panel;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Operand, Result};

/// What is measured of an answer.
#[derive(Clone, Copy, PartialEq)]
pub enum CheckLevel {
    Nothing,
    Quick,
    Standard,
    Pivoted,
    Full,
}

pub struct Sweeps<V: Lanes, const M: usize, const X: usize> {
    periodic: bool,
    /// Whether the last `solve` used row sums, as its replays must.
    row_sums: bool,
    pub intervals: Vec<Interval>,
    /// For each interval: the eliminated row above each lane, and the resolved one below it.
    checkpoints: Vec<[EliminatedRow<V, M, X>; 2]>,
    /// The last unknown, of periodic systems.
    pub last: Number<V, X>,
    pub tiles: Tiles<V, M, X>,
    eliminated: Vec<EliminatedRow<V, M, X>>,
    /// It is applied to each interval as that is loaded.
    pub correction: Option<RowCorrection<V>>,
    /// For each system that is corrected part by part, the last one met.
    pub parts: Vec<Option<Part>>,
    /// For each system of a panel. They are kept in `f64`, since there may be more partitions than `f32` can add up.
    pub checks: Vec<StandardCheck<f64>>,
    pub full_checks: Vec<FullCheck<f64>>,
    /// The unknowns on either side of the last.
    pub beside_last: [Number<V, X>; 2],
}

impl<V: Lanes, const M: usize, const X: usize> Sweeps<V, M, X> {
    pub fn new(spec: &Spec, systems: usize, zero: V) -> Result<Self> {
        let (intervals, beyond) =
            (Interval::all(spec.n, V::COUNT / systems)?, EliminatedRow::beyond(zero, false));
        Ok(Self {
            periodic: spec.ends == Ends::Periodic,
            row_sums: true,
            checkpoints: try_vec([beyond; 2], intervals.len())?,
            intervals,
            last: beyond.y,
            tiles: Tiles::new(1, PARTITION_ROWS, zero)?,
            eliminated: try_vec(beyond, PARTITION_ROWS)?,
            correction: None,
            parts: vec![None; systems],
            checks: vec![StandardCheck::none(0.0); systems],
            full_checks: vec![FullCheck::none(0.0); systems],
            beside_last: [beyond.y; 2],
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.intervals[..])
            + size_of_val(&self.checkpoints[..])
            + self.tiles.bytes()
            + size_of_val(&self.eliminated[..])
    }

    pub fn load(&mut self, panel: &Panel, index: usize) {
        self.tiles.load(&self.intervals[index].region(panel), Operand::INPUTS);
        let Some(correction) = self.correction else { return };
        let is_last = index + 1 == self.intervals.len();
        self.tiles.rewrite(
            0,
            self.intervals[index].rows,
            #[inline(always)]
            move |_, row| correction.apply(row, is_last),
        );
        let (interval, systems) = (self.intervals[index], self.parts.len());
        for lane in 0..interval.partitions * panel.systems() {
            let Some(part) = &mut self.parts[lane % systems] else { continue };
            let (system, first) =
                (System::new(panel, lane % systems), interval.first_row + lane / systems * interval.rows);
            let row = |i| system.row::<V::Real, M, X>(i);
            part.for_noisy_rows(first..first + interval.rows, panel.spec().n, &row, |i| {
                self.tiles.set_diag(0, i - first, lane, denoised_diag(row(i)));
            });
        }
    }

    pub fn store(&mut self, panel: &Panel, index: usize) {
        self.tiles.store(&self.intervals[index].region(panel));
    }

    /// Eliminates the loaded interval from its checkpoint, while it fetches interval `next`, if any.
    fn eliminate(&mut self, panel: &Panel, index: usize, next: usize) -> EliminatedRow<V, M, X> {
        if self.periodic && index + 1 == self.intervals.len() {
            self.eliminated[0] = EliminatedRow::beyond(self.tiles.zero, true);
            return self.eliminated[0];
        }
        let (len, above, periodic) = (self.intervals[index].rows, self.checkpoints[index][0], self.periodic);
        let next = self.intervals.get(next).map(|next| next.region(panel));
        let ahead = &mut Region::lookahead_to(next);
        let (zero, rows, eliminated) =
            (self.tiles.zero, self.tiles.get(0, len).0, &mut self.eliminated[..len]);
        let (row, row_sums) = (rows.reader(len), self.row_sums);
        vectorized!(zero, move || match (periodic, row_sums) {
            (false, false) => sweep_down(row, eliminated, above, (false, false), ahead),
            (false, true) => sweep_down(row, eliminated, above, (false, true), ahead),
            (true, false) => sweep_down(row, eliminated, above, (true, false), ahead),
            (true, true) => sweep_down(row, eliminated, above, (true, true), ahead),
        })
    }

    /// Fills `x` for an eliminated interval whose checkpoint is complete, and gives the unknowns on either side.
    pub fn substitute(&mut self, index: usize) -> [Number<V, X>; 2] {
        let (interval, [above, below], last) = (self.intervals[index], self.checkpoints[index], self.last);
        let (x, eliminated) = (self.tiles.get(0, interval.rows).1, &self.eliminated[..]);
        vectorized!(last.re(), move || {
            let first = sweep_up(
                &eliminated[..x.len()],
                below,
                #[inline(always)]
                |i, current| x[i] = current.unknown(last),
            );
            [above.resolved(first).unknown(last), below.unknown(last)]
        })
    }

    /// Runs the fast method, measures its answers and gives their last unknowns. It stores them too, unless that
    /// would overwrite a right-hand side that a second try may need.
    pub fn solve(&mut self, panel: &Panel, level: CheckLevel) -> Number<V, X> {
        let (zero, periodic) = (self.tiles.zero, self.periodic);
        let (beyond, open) =
            (EliminatedRow::beyond(zero, periodic), self.intervals.len() - usize::from(periodic));
        let finish = |sweeps: &mut Self, index| {
            let beyond = sweeps.substitute(index);
            sweeps.add_check(panel, index, beyond, level);
            if level == CheckLevel::Nothing || !panel.spec().in_place {
                // No interval reads another's rows, and this one is not read again.
                sweeps.store(panel, index);
            }
        };
        self.row_sums = level != CheckLevel::Quick;
        let needs_sums = periodic && self.row_sums;
        self.checks.fill(StandardCheck::none(0.0));
        self.full_checks.fill(FullCheck::none(0.0));

        let (mut bottom, mut top) = (beyond, beyond);
        for index in 0..open {
            self.load(panel, index);
            let interval = self.intervals[index];
            (_, bottom) = interval.propagate(bottom, false, &mut |above| {
                self.checkpoints[index][0] = above;
                self.eliminate(panel, index, index + 1)
            });
        }
        for index in (0..open).rev() {
            self.load(panel, index);
            self.eliminate(panel, index, index.wrapping_sub(1));
            let eliminated = &self.eliminated[..self.intervals[index].rows];
            (self.checkpoints[index][1], top) = self.intervals[index].propagate(top, true, &mut |below| {
                vectorized!(zero, move || match needs_sums {
                    true => sweep_up(eliminated, below, |_, _| {}),
                    false => sweep_up(eliminated, below, |_, _| {}).without_sum(),
                })
            });
            if !periodic {
                finish(self, index);
            }
        }
        if periodic {
            self.load(panel, open);
            let row = self.tiles.get(0, 1).0.row(0);
            let last = EliminatedRow::last_unknown(&row, bottom.resolved(beyond), top, self.row_sums);
            self.last = if self.checks.len() == 1 { last.lane(0).splat(zero) } else { last };
            self.checkpoints[open] = [bottom, top];
            self.replay(panel, &finish);
        }
        if periodic { self.last } else { bottom.y }
    }

    /// Eliminates every interval again, from its checkpoint, and has each one finished.
    fn replay(&mut self, panel: &Panel, finish: &dyn Fn(&mut Self, usize)) {
        for index in 0..self.intervals.len() {
            self.load(panel, index);
            self.eliminate(panel, index, index + 1);
            finish(self, index);
        }
    }

    /// Stores the answers of the last `solve`. The lanes where `unsolved` is positive get NaN, and those where
    /// `pivoted` is keep their right-hand sides.
    pub fn store_in_place(&mut self, panel: &Panel, unsolved: V, pivoted: V) {
        self.correction = self.correction.map(|correction| correction.without(pivoted));
        let is_mixed = (0..V::COUNT).any(|lane| unsolved.lane(lane) != pivoted.lane(lane));
        let store = |sweeps: &mut Self, index| {
            sweeps.substitute(index);
            let (rows, x) = sweeps.tiles.get(0, sweeps.intervals[index].rows);
            if is_mixed {
                vectorized!(pivoted, move || {
                    for (i, x) in x.iter_mut().enumerate() {
                        let is_pivoted = [pivoted, pivoted.constant(0.0)];
                        *x = Number::if_greater(is_pivoted, rows.row(i).rhs, x.blanked(unsolved));
                    }
                });
            }
            sweeps.store(panel, index);
        };
        self.replay(panel, &store);
    }

    /// Adds a substituted interval to the checks.
    pub fn add_check(&mut self, panel: &Panel, index: usize, beyond: [Number<V, X>; 2], level: CheckLevel) {
        let (interval, systems) = (self.intervals[index], self.checks.len());
        let (rows, x) = self.tiles.get(0, interval.rows);
        let check = match level {
            CheckLevel::Nothing => return,
            CheckLevel::Quick => check_tile::<QuickCheck<V>, V, M, X>(rows, x, beyond),
            CheckLevel::Standard => check_tile::<StandardCheck<V>, V, M, X>(rows, x, beyond),
            CheckLevel::Pivoted => check_pivoted_tile(rows, x, beyond),
            CheckLevel::Full => return self.add_full_check(panel, index, beyond),
        };
        (0..interval.partitions * systems)
            .for_each(|lane| self.checks[lane % systems].include(check.lane(lane)));
    }

    fn add_full_check(&mut self, panel: &Panel, index: usize, beyond: [Number<V, X>; 2]) {
        let (interval, systems, n) = (self.intervals[index], self.full_checks.len(), panel.spec().n);
        let (lanes, mut pulls) = (0..interval.partitions * panel.systems(), [self.tiles.zero; 2]);
        for lane in lanes.clone() {
            let system = System::new(panel, lane % systems);
            let (first, row) =
                (interval.first_row + lane / systems * interval.rows, |i| system.row::<V::Real, M, X>(i % n));
            pulls[0].set_lane(lane, row(first + n - 1).upper.largest_part());
            pulls[1].set_lane(lane, row(first + interval.rows).lower.largest_part());
        }
        let (rows, x) = self.tiles.get(0, interval.rows);
        let full = vectorized!(pulls[0], move || FullCheck::of_part(x, beyond, pulls, rows.reader(x.len())));
        lanes.for_each(|lane| self.full_checks[lane % systems].include(full.lane(lane)));
        if index + 1 == self.intervals.len() {
            self.beside_last = beyond;
        }
    }

    /// Makes the full checks of the answers of the last `solve`.
    pub fn check_fully(&mut self, panel: &Panel) {
        self.replay(panel, &|sweeps, index| {
            let beyond = sweeps.substitute(index);
            sweeps.add_full_check(panel, index, beyond);
        });
    }

    /// Fills the checks without solving, so that only what they say of the input holds.
    pub fn check_input(&mut self, panel: &Panel) {
        self.checks.fill(StandardCheck::none(0.0));
        for index in 0..self.intervals.len() {
            self.load(panel, index);
            self.add_check(panel, index, [self.last; 2], CheckLevel::Pivoted);
        }
    }
}
