//! One thread's work on a panel: load, eliminate, check, repair, store.
//!
//! Nothing is stored until every system of the panel is settled, so solving in place needs no special care.

use num_traits::Float;

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH};
use super::check::{Measures, dominance};
use super::factors::Slot;
use super::job::{Job, Take, Tally, Work};
use super::lanes::Lanes;
use super::number::Number;
use super::panels::Panel;
use super::pivot::{Pivoter, pivoter};
use super::prefetch::Stream;
use super::thomas::{self, Link};
use super::tiles::{Tile, Tiles};
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result, Status};

/// The scratch for one panel of whole systems, whose coefficients have `M` parts and whose answers have `X`.
pub(super) struct Worker<V: Lanes, const M: usize, const X: usize> {
    pub tiles: Tiles<V, M, X>,
    /// Of one tile. A periodic one that is not pivoted has `links` instead.
    upper_factor: Vec<Number<V, M>>,
    links: Vec<Link<V, M, X>>,
    pub pivoter: Box<dyn Pivoter<V::Real, M, X>>,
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
        })
    }

    /// Solves one tile by the fast method, and measures its answers if they are to be checked.
    /// Meanwhile it fetches `ahead`, which is indexed by `Operand`.
    pub fn eliminate(&mut self, spec: &Spec, tile: usize, ahead: [Stream; 5]) -> Option<Measures<V>> {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (ratios, links) = (&mut self.upper_factor[..], &mut self.links[..]);
        let checks = spec.accuracy != Accuracy::Unchecked;
        if spec.ends == Ends::Periodic {
            zero.vectorize(
                #[inline(always)]
                || thomas::solve_periodic(rows, links, x, ahead),
            );
            return checks.then(|| measure(rows, x));
        }
        // As one function the two sweeps would share their registers badly.
        let [matrix @ .., rhs, solution] = ahead;
        let last = zero.vectorize(
            #[inline(always)]
            || thomas::eliminate_open(rows, ratios, x, matrix),
        );
        zero.vectorize(
            #[inline(always)]
            move || {
                if checks {
                    return Some(thomas::substitute_open(rows, ratios, x, last, [rhs, solution]));
                }
                // The compiler drops the work for measures that are not used.
                thomas::substitute_open(rows, ratios, x, last, [rhs, solution]);
                None
            },
        )
    }

    /// As `eliminate`, with pivoting in every lane.
    fn pivot(&mut self, spec: &Spec, tile: usize, ahead: [Stream; 5]) -> Measures<V> {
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
        measure(rows, x)
    }

    /// Whether an answer from `eliminate` or `pivot` passes its check. The lanes of a tile share one `proof`.
    pub fn accepts(
        &mut self,
        spec: &Spec,
        (tile, lane): (usize, usize),
        measures: &Measures<V::Real>,
        proof: &mut Option<V>,
    ) -> bool {
        if spec.accuracy == Accuracy::Pivoted {
            return measures.residual_is_small::<X>(spec.n);
        }
        let (zero, rows) = (self.tiles.zero, self.tiles.get(tile, spec.n).0);
        let prove = || {
            zero.vectorize(
                #[inline(always)]
                move || dominance(zero, spec.n, |i| rows.row(i)),
            )
        };
        measures.passes::<X>(spec, || proof.get_or_insert_with(prove).lane(lane))
    }

    /// Keeps one system's answer, if its largest part is given as `accepted`, or replaces it by pivoting's, or by NaN.
    pub fn settle(
        &mut self,
        spec: &Spec,
        tile: usize,
        lane: usize,
        accepted: Option<V::Real>,
        counts_repair: bool,
        tally: &mut Tally,
    ) -> Status {
        let (rows, x) = self.tiles.get(tile, spec.n);
        let largest = accepted.map_or_else(
            || self.pivoter.solve(&|i| rows.row_of_lane(i, lane), &mut |i, value| x[i].set_lane(lane, value)),
            Ok,
        );
        let status = tally.count(spec, largest, counts_repair && accepted.is_none());
        if status != Status::Solved {
            x.iter_mut().for_each(|x| x.set_lane(lane, Number::all(V::Real::nan())));
        }
        status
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

    /// Takes the loaded tile that starts with system `first` to its answers and statuses.
    fn solve_tile(&mut self, job: &Job, panel: &Panel, first: usize, ahead: [Stream; 5], tally: &mut Tally) {
        let spec = job.spec;
        let (tile, lanes) = (self.open_tile(spec, first), V::COUNT.min(panel.systems - first));
        let set = |lane, status| job.set_status(panel, first + lane, status);
        let slots = job.factors.map(|factors| factors.of_tile(spec, panel.status(spec, first)));
        let measures = match (slots, spec.accuracy) {
            (Some(slots), _) if (0..lanes).all(|lane| slots.needs_pivoting(lane)) => None,
            (_, Accuracy::Pivoted) => Some(self.pivot(spec, tile, ahead)),
            _ => self.eliminate(spec, tile, ahead),
        };
        if spec.accuracy == Accuracy::Unchecked {
            return;
        }
        // The usual case, which short systems cannot afford to find out lane by lane.
        let is_plain = slots.is_none() && spec.arrays[Operand::Solution as usize].element == spec.arithmetic;
        if is_plain && measures.as_ref().is_some_and(|measures| measures.all_pass::<X>(spec.n)) {
            return (0..lanes).for_each(|lane| set(lane, Status::Solved));
        }
        let substituted = slots.and_then(|slots| self.substitute_tile(spec, tile, slots));
        let mut proof = None;
        for lane in 0..lanes {
            let status = match slots.filter(|slots| slots.needs_pivoting(lane)) {
                Some(slots) => self.settle_with_factors(spec, tile, lane, slots, substituted.as_ref(), tally),
                None => {
                    let accepted = (measures.as_ref().map(|all| all.lane(lane)))
                        .filter(|own| self.accepts(spec, (tile, lane), own, &mut proof))
                        .map(|own| own.largest_x);
                    self.settle(spec, tile, lane, accepted, spec.accuracy == Accuracy::Verified, tally)
                }
            };
            set(lane, status);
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
        self.solve_tile(job, panel, 0, [Stream::idle(job.spec); 5], tally);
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
                && spec.batch_axes.iter().all(|axis| axis.strides[**operand as usize] == 0)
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
                    self.solve_tile(job, &panel, first, ahead, &mut tally);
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

pub(super) fn measure<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    x: &[Number<V, X>],
) -> Measures<V> {
    x[0].re().vectorize(
        #[inline(always)]
        move || {
            let rows = rows.first(x.len());
            Measures::of(
                x,
                #[inline(always)]
                |i| rows.row(i),
            )
        },
    )
}
