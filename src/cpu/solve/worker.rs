//! One thread's work on a panel: load, eliminate, check, repair, store.
//!
//! Nothing is stored until every system of the panel is settled, so solving in place needs no special care.

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH};
use super::check::Screen;
use super::factors::Slot;
use super::glance::{AfterPivoting, Glance, Sight, screen_tile};
use super::job::{Job, Take, Tally, Work};
use super::lanes::{Lanes, MOST_LANES};
use super::measure::wrapped;
use super::number::Number;
use super::panels::Panel;
use super::pivot::{Pivoter, pivoter};
use super::prefetch::Stream;
use super::settle::{blank, lanes_where};
use super::thomas::{self, Link};
use super::tiles::Tiles;
use super::verdict::{Plain, Source, Verdict};
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result, Status};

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

    /// Solves one tile by the fast method, and measures its answers if they are to be checked.
    /// Meanwhile it fetches `ahead`, which is indexed by `Operand`.
    pub fn eliminate<S: Sight<V>>(
        &mut self,
        spec: &Spec,
        tile: usize,
        ahead: [Stream; 5],
    ) -> Option<Screen<V>> {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (ratios, links) = (&mut self.upper_factor[..], &mut self.links[..]);
        let checks = spec.accuracy != Accuracy::Unchecked || !S::IS_CAREFUL;
        if spec.ends == Ends::Periodic {
            zero.vectorize(
                #[inline(always)]
                || thomas::solve_periodic(rows.reader(x.len()), links, x, S::IS_CAREFUL, ahead),
            );
            return checks.then(|| screen_tile::<S, V, M, X>(rows, x, wrapped(x)));
        }
        // As one function the two sweeps would share their registers badly.
        let [matrix @ .., rhs, solution] = ahead;
        let last = zero.vectorize(
            #[inline(always)]
            || thomas::eliminate_open(rows.reader(x.len()), ratios, x, S::IS_CAREFUL, matrix),
        );
        zero.vectorize(
            #[inline(always)]
            move || {
                let row = rows.reader(x.len());
                if checks {
                    return Some(
                        thomas::substitute_open::<S, V, M, X>(row, ratios, x, last, [rhs, solution]).screen(),
                    );
                }
                // The compiler drops the work for measures that are not used.
                thomas::substitute_open::<S, V, M, X>(row, ratios, x, last, [rhs, solution]);
                None
            },
        )
    }

    /// Solves and screens a tile by the plan's own method, and gives its statuses too if they are plain. Only the first
    /// `lanes` hold systems. An unchecked plan gives nothing.
    #[inline(always)]
    fn attempt(
        &mut self,
        spec: &Spec,
        (tile, lanes): (usize, usize),
        ahead: [Stream; 5],
    ) -> Option<(Screen<V>, Option<Plain>)> {
        let zero = self.tiles.zero;
        let if_easy = |screen: &Screen<V>| {
            zero.vectorize(
                #[inline(always)]
                || Plain::if_easy::<V, X>(screen, lanes, spec.n),
            )
        };
        if spec.accuracy == Accuracy::Verified && !self.is_careful {
            let screen = self.eliminate::<Glance<V>>(spec, tile, ahead)?;
            if let Some(plain) = if_easy(&screen) {
                return Some((screen, Some(plain)));
            }
        }
        let (screen, source) = match spec.accuracy {
            Accuracy::Pivoted => (self.pivot(spec, tile, ahead), Source::Pivoting),
            _ => (self.eliminate::<Screen<V>>(spec, tile, ahead)?, Source::Fast),
        };
        self.is_careful = source == Source::Fast && if_easy(&screen).is_none();
        Some((
            screen,
            zero.vectorize(
                #[inline(always)]
                || Plain::of::<V, X>(&screen, lanes, spec, source),
            ),
        ))
    }

    /// As `eliminate`, with pivoting in every lane.
    fn pivot(&mut self, spec: &Spec, tile: usize, ahead: [Stream; 5]) -> Screen<V> {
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

    /// Takes the loaded tile that starts with system `first` to its answers and statuses.
    fn solve_tile(&mut self, job: &Job, panel: &Panel, first: usize, ahead: [Stream; 5], tally: &mut Tally) {
        let spec = job.spec;
        let (tile, lanes) = (self.open_tile(spec, first), V::COUNT.min(panel.systems - first));
        let set = |lane, status| job.set_status(panel, first + lane, status);
        let slots = job.factors.map(|factors| factors.of_tile(spec, panel.status(spec, first)));
        let source = if spec.accuracy == Accuracy::Pivoted { Source::Pivoting } else { Source::Fast };
        let has_slot = |lane| slots.is_some_and(|slots| slots.needs_pivoting(lane));
        let attempt = if (0..lanes).all(has_slot) { None } else { self.attempt(spec, (tile, lanes), ahead) };
        if spec.accuracy == Accuracy::Unchecked {
            return;
        }
        let zero = self.tiles.zero;
        let may_be_plain =
            slots.is_none() && spec.arrays[Operand::Solution as usize].element == spec.arithmetic;
        if let Some((_, Some(plain))) = attempt.as_ref().filter(|_| may_be_plain) {
            (0..lanes).for_each(|lane| set(lane, plain.status(lane)));
            if plain.unsolved > 0 {
                tally.unsolved += plain.unsolved;
                blank(
                    self.tiles.get(tile, spec.n).1,
                    lanes_where(zero, |lane| plain.status(lane) != Status::Solved),
                );
            }
            return;
        }

        let verdicts = &mut [Verdict::Unclear; MOST_LANES][..lanes];
        if let Some((screen, _)) = &attempt {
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
            set(lane, statuses[lane]);
        }
        if statuses != [Status::Solved; MOST_LANES] {
            blank(self.tiles.get(tile, spec.n).1, lanes_where(zero, |lane| statuses[lane] != Status::Solved));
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
