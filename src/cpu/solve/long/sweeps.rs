//! The fast method over the stretches of a panel of long systems.

use super::stretch::{PIECE_ROWS, Stretch};
use crate::cpu::solve::check::Screen;
use crate::cpu::solve::evidence::Evidence;
use crate::cpu::solve::glance::Glance;
use crate::cpu::solve::job::Job;
use crate::cpu::solve::lanes::Lanes;
use crate::cpu::solve::measure::Measure;
use crate::cpu::solve::number::Number;
use crate::cpu::solve::panels::Panel;
use crate::cpu::solve::remedy::Amendment;
use crate::cpu::solve::thomas::{Link, sweep_down, sweep_up};
use crate::cpu::solve::tiles::Tiles;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Operand, Result};

/// What is measured of an answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gather {
    Nothing,
    Glance,
    Screen,
    Evidence,
}

pub(super) struct Sweeps<V: Lanes, const M: usize, const X: usize> {
    periodic: bool,
    /// Whether the last `solve` used row sums, as its replays must.
    careful: bool,
    pub stretches: Vec<Stretch>,
    /// For each stretch: the link above each lane, and the resolved one below it.
    ends: Vec<[Link<V, M, X>; 2]>,
    /// The last unknown, of periodic systems.
    pub last: Number<V, X>,
    pub tiles: Tiles<V, M, X>,
    links: Vec<Link<V, M, X>>,
    /// It is applied to each stretch as that is loaded.
    pub amendment: Option<Amendment<V>>,
    /// For each system of a panel. They are kept in `f64`, since there may be more pieces than `f32` can add up.
    pub screens: Vec<Screen<f64>>,
    pub evidence: Vec<Evidence<f64>>,
    /// The unknowns on either side of the last.
    pub beside_last: [Number<V, X>; 2],
}

impl<V: Lanes, const M: usize, const X: usize> Sweeps<V, M, X> {
    pub fn new(spec: &Spec, systems: usize, zero: V) -> Result<Self> {
        let (stretches, link) = (Stretch::all(spec.n, V::COUNT / systems)?, Link::beyond(zero, false));
        Ok(Self {
            periodic: spec.ends == Ends::Periodic,
            careful: true,
            ends: try_vec([link; 2], stretches.len())?,
            stretches,
            last: link.y,
            tiles: Tiles::new(1, PIECE_ROWS, zero)?,
            links: try_vec(link, PIECE_ROWS)?,
            amendment: None,
            screens: vec![Screen::none(0.0); systems],
            evidence: vec![Evidence::none(0.0); systems],
            beside_last: [link.y; 2],
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.stretches[..])
            + size_of_val(&self.ends[..])
            + self.tiles.bytes()
            + size_of_val(&self.links[..])
    }

    /// # Safety
    /// As for `Work::solve`, of which this is a panel.
    pub unsafe fn load(&mut self, job: &Job, panel: &Panel, index: usize) {
        for &operand in Operand::INPUTS {
            // SAFETY: a stretch is part of the panel, and fits one tile.
            unsafe { self.tiles.load(job, &self.stretches[index].region(job.spec, panel), operand) };
        }
        let Some(amendment) = self.amendment else { return };
        let (len, is_last, tiles) =
            (self.stretches[index].rows, index + 1 == self.stretches.len(), &mut self.tiles);
        tiles.zero.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    let row = amendment.apply(tiles.get(0, len).0.row(i), is_last);
                    tiles.set_row(0, i, row);
                }
            },
        );
    }

    /// # Safety
    /// As for `load`.
    pub unsafe fn store(&mut self, job: &Job, panel: &Panel, index: usize) {
        // SAFETY: a stretch is part of the panel, which is this thread's alone.
        unsafe { self.tiles.store(job, &self.stretches[index].region(job.spec, panel)) };
    }

    /// Eliminates the loaded stretch from the link above each lane, while it fetches stretch `next`, if any.
    fn eliminate(&mut self, job: &Job, panel: &Panel, index: usize, next: usize) -> Link<V, M, X> {
        if self.periodic && index + 1 == self.stretches.len() {
            self.links[0] = Link::beyond(self.tiles.zero, true);
            return self.links[0];
        }
        let (len, above, periodic) = (self.stretches[index].rows, self.ends[index][0], self.periodic);
        let next = self.stretches.get(next).map(|next| next.region(job.spec, panel));
        let [ahead @ .., _] = job.streams(next, len);
        let (zero, rows, links) = (self.tiles.zero, self.tiles.get(0, len).0, &mut self.links[..len]);
        let (row, careful) = (rows.reader(len), self.careful);
        zero.vectorize(
            #[inline(always)]
            move || match (periodic, careful) {
                (false, false) => sweep_down(row, links, above, (false, false), ahead),
                (false, true) => sweep_down(row, links, above, (false, true), ahead),
                (true, false) => sweep_down(row, links, above, (true, false), ahead),
                (true, true) => sweep_down(row, links, above, (true, true), ahead),
            },
        )
    }

    /// Fills `x` for an eliminated stretch whose ends are known, and gives the unknowns before it and after it.
    pub fn substitute(&mut self, index: usize) -> [Number<V, X>; 2] {
        let (stretch, [above, below], last) = (self.stretches[index], self.ends[index], self.last);
        let (x, links) = (self.tiles.get(0, stretch.rows).1, &self.links[..]);
        last.re().vectorize(
            #[inline(always)]
            move || {
                let first = sweep_up(
                    &links[..x.len()],
                    below,
                    #[inline(always)]
                    |i, link| x[i] = link.unknown(last),
                );
                [above.resolved(first).unknown(last), below.unknown(last)]
            },
        )
    }

    /// Runs the fast method, measures its answers and gives their last unknowns. It stores them too, unless that
    /// would overwrite a right-hand side that a second try may need.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn solve(&mut self, job: &Job, panel: &Panel, gather: Gather) -> Number<V, X> {
        let (zero, periodic) = (self.tiles.zero, self.periodic);
        let (beyond, open) = (Link::beyond(zero, periodic), self.stretches.len() - usize::from(periodic));
        let finish = |sweeps: &mut Self, index| {
            let beyond = sweeps.substitute(index);
            match gather {
                Gather::Nothing => {}
                Gather::Glance => sweeps.screen::<Glance<V>>(index, beyond),
                Gather::Screen => sweeps.screen::<Screen<V>>(index, beyond),
                // SAFETY: the caller's promise.
                Gather::Evidence => unsafe { sweeps.witness(job, panel, index, beyond) },
            }
            if gather == Gather::Nothing || !job.spec.in_place {
                // SAFETY: the caller's promise. No stretch reads another's rows, and this one is not read again.
                unsafe { sweeps.store(job, panel, index) };
            }
        };
        self.careful = gather != Gather::Glance;
        let needs_sums = periodic && self.careful;
        self.screens.fill(Screen::none(0.0));
        self.evidence.fill(Evidence::none(0.0));

        let (mut bottom, mut top) = (beyond, beyond);
        for index in 0..open {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            let stretch = self.stretches[index];
            (_, bottom) = stretch.relay(bottom, false, &mut |above| {
                self.ends[index][0] = above;
                self.eliminate(job, panel, index, index + 1)
            });
        }
        for index in (0..open).rev() {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            self.eliminate(job, panel, index, index.wrapping_sub(1));
            let links = &self.links[..self.stretches[index].rows];
            (self.ends[index][1], top) = self.stretches[index].relay(top, true, &mut |below| {
                zero.vectorize(
                    #[inline(always)]
                    move || match needs_sums {
                        true => sweep_up(links, below, |_, _| {}),
                        false => sweep_up(links, below, |_, _| {}).without_sum(),
                    },
                )
            });
            if !periodic {
                finish(self, index);
            }
        }
        if periodic {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, open) };
            let last = Link::last_unknown(
                &self.tiles.get(0, 1).0.row(0),
                bottom.resolved(beyond),
                top,
                self.careful,
            );
            self.last = if self.screens.len() == 1 { last.lane(0).splat(zero) } else { last };
            self.ends[open] = [bottom, top];
            // SAFETY: the caller's promise.
            unsafe { self.replay(job, panel, &finish) };
        }
        if periodic { self.last } else { bottom.y }
    }

    /// Eliminates every stretch again, from its known ends, and has each one finished.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn replay(&mut self, job: &Job, panel: &Panel, finish: &dyn Fn(&mut Self, usize)) {
        for index in 0..self.stretches.len() {
            // SAFETY: the caller's promise.
            unsafe { self.load(job, panel, index) };
            self.eliminate(job, panel, index, index + 1);
            finish(self, index);
        }
    }

    /// Stores the answers of the last `solve`. The lanes where `unsolved` is positive get NaN, and those where
    /// `pivoted` is keep their right-hand sides.
    ///
    /// # Safety
    /// As for `load`.
    pub unsafe fn store_in_place(&mut self, job: &Job, panel: &Panel, unsolved: V, pivoted: V) {
        self.amendment = self.amendment.map(|amendment| amendment.without(pivoted));
        let is_mixed = (0..V::COUNT).any(|lane| unsolved.lane(lane) != pivoted.lane(lane));
        let store = |sweeps: &mut Self, index| {
            sweeps.substitute(index);
            let (rows, x) = sweeps.tiles.get(0, sweeps.stretches[index].rows);
            if is_mixed {
                pivoted.vectorize(
                    #[inline(always)]
                    move || {
                        for (i, x) in x.iter_mut().enumerate() {
                            *x = Number::if_greater(
                                [pivoted, pivoted.constant(0.0)],
                                rows.row(i).rhs,
                                x.blanked(unsolved),
                            );
                        }
                    },
                );
            }
            // SAFETY: the caller's promise.
            unsafe { sweeps.store(job, panel, index) };
        };
        // SAFETY: the caller's promise.
        unsafe { self.replay(job, panel, &store) };
    }
}
