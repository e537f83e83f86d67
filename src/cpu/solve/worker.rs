//! One thread's work on a panel: load, eliminate, check, repair, store.
//!
//! Nothing is stored until every system of the panel is settled, so solving in place needs no special care.

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH};
use super::check::Screen;
use super::factors::Slot;
use super::glance::{AfterPivoting, Sight, screen_tile};
use super::job::{Job, Take, Tally, Work};
use super::lanes::Lanes;
use super::measure::wrapped;
use super::number::Number;
use super::panels::Panel;
use super::pivot::{Pivoter, pivoter};
use super::prefetch::Stream;
use super::thomas::{self, Link};
use super::tiles::Tiles;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result};

/// The scratch for one panel of whole systems, whose coefficients have `M` parts and whose answers have `X`.
pub(super) struct Worker<V: Lanes, const M: usize, const X: usize> {
    pub tiles: Tiles<V, M, X>,
    /// Of one tile. A periodic one that is not pivoted has `links` instead.
    pub upper_factor: Vec<Number<V, M>>,
    pub links: Vec<Link<V, M, X>>,
    pub pivoter: Box<dyn Pivoter<V::Real, M, X>>,
    /// Whether a glance would not have done for the last tile, and so is unlikely to do for the next.
    pub is_careful: bool,
}

impl<V: Lanes, const M: usize, const X: usize> Worker<V, M, X> {
    pub fn boxed(spec: &Spec, tiles: usize, zero: V) -> Result<Box<dyn Work>> {
        Ok(Box::new(Self::new(spec, tiles, zero)?))
    }

    pub fn new(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        let (factor_width, links) = match (spec.accuracy, spec.ends) {
            (Accuracy::Pivoted, Ends::Periodic) => (PERIODIC_WIDTH, 0),
            (Accuracy::Pivoted, _) => (OPEN_WIDTH, 0),
            (_, Ends::Periodic) => (0, spec.n),
            _ => (1, 0),
        };
        Ok(Self {
            tiles: Tiles::new(tiles, spec.n, zero)?,
            upper_factor: try_vec(Number([zero; M]), spec.n.saturating_mul(factor_width))?,
            links: try_vec(Link::beyond(zero, false), links)?,
            pivoter: pivoter(spec, spec.n)?,
            is_careful: false,
        })
    }

    /// Solves one tile by the fast method, and gives what `judge` makes of its measures. Meanwhile it fetches `ahead`,
    /// which is indexed by `Operand`. The compiler drops the work for whatever `judge` does not use.
    pub fn eliminate<S: Sight<V>, T>(
        &mut self,
        spec: &Spec,
        tile: usize,
        ahead: &[Stream; 5],
        judge: impl FnOnce(S) -> T,
    ) -> T {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (ratios, links) = (&mut self.upper_factor[..], &mut self.links[..]);
        if spec.ends == Ends::Periodic {
            zero.vectorize(
                #[inline(always)]
                || thomas::solve_periodic(rows.reader(x.len()), links, x, S::IS_CAREFUL, *ahead),
            );
            return zero.vectorize(
                #[inline(always)]
                move || judge(S::of_tile(rows, x, wrapped(x))),
            );
        }
        // As one function the two sweeps would share their registers badly.
        let [matrix @ .., rhs, solution] = *ahead;
        let last = zero.vectorize(
            #[inline(always)]
            || thomas::eliminate_open(rows.reader(x.len()), ratios, x, S::IS_CAREFUL, matrix),
        );
        zero.vectorize(
            #[inline(always)]
            move || {
                judge(thomas::substitute_open::<S, V, M, X>(
                    rows.reader(x.len()),
                    ratios,
                    x,
                    last,
                    [rhs, solution],
                ))
            },
        )
    }

    /// As `eliminate`, with care.
    pub fn screened(&mut self, spec: &Spec, tile: usize, ahead: &[Stream; 5]) -> Screen<V> {
        self.eliminate::<Screen<V>, _>(
            spec,
            tile,
            ahead,
            #[inline(always)]
            |screen| screen,
        )
    }

    /// As `screened`, with pivoting in every lane.
    pub fn pivot(&mut self, spec: &Spec, tile: usize, &ahead: &[Stream; 5]) -> Screen<V> {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (factor, n) = (&mut self.upper_factor[..], spec.n);
        zero.vectorize(
            #[inline(always)]
            || match spec.ends {
                Ends::Periodic => Band::<PERIODIC_WIDTH> { n }.solve::<V, M, X, 3>(rows, factor, x, ahead),
                Ends::Open | Ends::Folded => {
                    Band::<OPEN_WIDTH> { n }.solve::<V, M, X, 2>(rows, factor, x, ahead)
                }
            },
        );
        screen_tile::<AfterPivoting<V>, V, M, X>(rows, x, wrapped(x))
    }

    /// The number of the loaded tile that starts with system `first`. Call it once for each load.
    pub fn open_tile(&mut self, spec: &Spec, first: usize) -> usize {
        if spec.ends == Ends::Folded {
            self.fold_corners(first / V::COUNT, spec.n);
        }
        first / V::COUNT
    }

    /// Adds the corners of periodic systems of one or two rows to the entries that they overlap.
    fn fold_corners(&mut self, tile: usize, n: usize) {
        for i in 0..n {
            let mut row = self.tiles.get(tile, n).0.row(i);
            let (both, zero) = (row.lower + row.upper, row.diag.zeroed());
            (row.lower, row.diag, row.upper) = match (n, i) {
                (1, _) => (zero, row.diag + both, zero),
                (_, 0) => (zero, row.diag, both),
                _ => (both, row.diag, zero),
            };
            self.tiles.set_row(tile, i, row);
        }
    }

    /// Loads, solves and stores a panel of at most one tile.
    ///
    /// # Safety
    /// As for `Work::solve`. The panel must be part of the batch, and this thread's alone.
    pub unsafe fn solve_one_tile(&mut self, job: &Job, panel: &Panel, tally: &mut Tally) {
        let region = panel.region(job.spec);
        for &operand in Operand::INPUTS {
            // SAFETY: the caller's promise.
            unsafe { self.tiles.load(job, &region, operand) };
        }
        self.solve_tile(job, panel, 0, &[Stream::idle(job.spec); 5], tally);
        // SAFETY: the caller's promise.
        unsafe { self.tiles.store(job, &region) };
    }
}

impl<V: Lanes, const M: usize, const X: usize> Work for Worker<V, M, X> {
    unsafe fn solve(&mut self, job: &Job, take: Take) -> Tally {
        let (spec, width) = (job.spec, job.panels.tiles * V::COUNT);
        // What all systems share is loaded once, unless folding or the answers are to overwrite it.
        let is_shared = |operand: &&Operand| {
            spec.ends != Ends::Folded
                && (**operand != Operand::Rhs || job.panels.tiles == 1)
                && spec.batch > 1
                && spec.batch_axes.iter().all(|axis| axis.strides[**operand] == 0)
        };
        let every_lane = Panel { systems: width, ..Panel::EMPTY }.region(spec);
        for &operand in Operand::INPUTS.iter().filter(is_shared) {
            // SAFETY: with strides of 0, any number of systems are in the buffer.
            unsafe { self.tiles.load(job, &every_lane, operand) };
        }

        let mut tally = Tally::default();
        while let Some(share) = take() {
            let mut panels = share.map(|index| job.panels.get(spec, index)).peekable();
            while let Some(panel) = panels.next() {
                let region = panel.region(spec);
                for &operand in Operand::INPUTS.iter().filter(|operand| !is_shared(operand)) {
                    // SAFETY: the panel is part of the batch, and only this thread will write its solution.
                    unsafe { self.tiles.load(job, &region, operand) };
                }
                let next = panels.peek().filter(|_| job.panels.fit_cache).map(|next| next.region(spec));
                let mut ahead = job.streams(next, spec.n * job.panels.tiles);
                for first in (0..panel.systems).step_by(V::COUNT) {
                    self.solve_tile(job, &panel, first, &ahead, &mut tally);
                    ahead = ahead.map(|stream| stream.after(spec.n));
                }
                // SAFETY: the panel is this thread's alone, and no two systems share an element of the solution.
                unsafe { self.tiles.store(job, &region) };
            }
        }
        tally
    }

    unsafe fn factor(&mut self, job: &Job, take: Take, slots: &[Slot]) -> Result<usize> {
        let mut bytes = 0;
        for panel in std::iter::from_fn(take).flatten().map(|index| job.panels.get(job.spec, index)) {
            for &operand in Operand::MATRIX {
                // SAFETY: the panel is part of the batch.
                unsafe { self.tiles.load(job, &panel.region(job.spec), operand) };
            }
            bytes += self.factor_loaded(job, &panel, slots)?;
        }
        Ok(bytes)
    }

    fn scratch_bytes(&self) -> usize {
        self.tiles.bytes()
            + size_of_val(&self.upper_factor[..])
            + size_of_val(&self.links[..])
            + self.pivoter.scratch_bytes()
    }
}
