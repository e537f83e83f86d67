//! How the answers of long systems are measured, stretch by stretch.

use super::sweeps::Sweeps;
use crate::cpu::solve::check::Screen;
use crate::cpu::solve::evidence::Evidence;
use crate::cpu::solve::glance::{AfterPivoting, Sight, screen_tile};
use crate::cpu::solve::job::Job;
use crate::cpu::solve::lanes::Lanes;
use crate::cpu::solve::measure::Measure;
use crate::cpu::solve::number::Number;
use crate::cpu::solve::panels::Panel;
use crate::cpu::solve::system::System;

impl<V: Lanes, const M: usize, const X: usize> Sweeps<V, M, X> {
    /// Adds a substituted stretch to the screens.
    pub fn screen<S: Sight<V>>(&mut self, index: usize, beyond: [Number<V, X>; 2]) {
        let (stretch, systems) = (self.stretches[index], self.screens.len());
        let (rows, x) = self.tiles.get(0, stretch.rows);
        let screen = screen_tile::<S, V, M, X>(rows, x, beyond);
        (0..stretch.pieces * systems)
            .for_each(|lane| self.screens[lane % systems].include(screen.lane(lane)));
    }

    /// Adds a substituted stretch to the evidence.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn witness(&mut self, job: &Job, panel: &Panel, index: usize, beyond: [Number<V, X>; 2]) {
        let (stretch, systems, n) = (self.stretches[index], self.evidence.len(), job.spec.n);
        let (lanes, mut pulls) = (0..stretch.pieces * panel.systems, [self.tiles.zero; 2]);
        for lane in lanes.clone() {
            // SAFETY: the caller's promise, for a system of this panel.
            let system = unsafe { System::new(job, panel, lane % systems) };
            let (first, row) =
                (stretch.first_row + lane / systems * stretch.rows, |i| system.row::<V::Real, M, X>(i % n));
            pulls[0].set_lane(lane, row(first + n - 1).upper.largest_part());
            pulls[1].set_lane(lane, row(first + stretch.rows).lower.largest_part());
        }
        let (rows, x) = self.tiles.get(0, stretch.rows);
        let evidence = pulls[0].vectorize(
            #[inline(always)]
            move || Evidence::of_part(x, beyond, pulls, rows.reader(x.len())),
        );
        lanes.for_each(|lane| self.evidence[lane % systems].include(evidence.lane(lane)));
        if index + 1 == self.stretches.len() {
            self.beside_last = beyond;
        }
    }

    /// Gathers the evidence on the answers that `solve` only screened.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn examine(&mut self, job: &Job, panel: &Panel) {
        let witness = |sweeps: &mut Self, index| {
            let beyond = sweeps.substitute(index);
            // SAFETY: the caller's promise.
            unsafe { sweeps.witness(job, panel, index, beyond) };
        };
        // SAFETY: the caller's promise.
        unsafe { self.replay(job, panel, &witness) };
    }

    /// Fills the screens without solving, so that only what they say of the input holds.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn screen_input(&mut self, job: &Job, panel: &Panel) {
        self.screens.fill(Screen::none(0.0));
        for index in 0..self.stretches.len() {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            self.screen::<AfterPivoting<V>>(index, [self.last; 2]);
        }
    }
}
