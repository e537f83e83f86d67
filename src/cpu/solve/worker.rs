//! One thread's work on a panel: load, eliminate, check, repair, store.
//!
//! Nothing is stored until every system of the panel is settled, so solving in place needs no special care.

use std::ops::Range;
use std::sync::atomic::Ordering;

use num_traits::{Float, Zero};

use super::check::{Measures, is_provably_nonsingular};
use super::factors::Slot;
use super::job::{Job, Take, Tally, Work};
use super::lanes::Lanes;
use super::number::{Number, Row};
use super::panels::Panel;
use super::pivot::Pivoter;
use super::prefetch::Stream;
use super::thomas;
use super::transfer::{Block, fits};

use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result, Status};

/// The scratch for one panel, whose coefficients have `M` parts and whose answers have `X`.
pub(super) struct Worker<V: Lanes, const M: usize, const X: usize> {
    pub zero: V,
    /// Rows from one tile to the next in `rows` and `x`. It is odd, to spread the tiles over the cache's sets.
    pitch: usize,
    /// Corners that are not loaded stay zero.
    pub rows: Vec<Row<V, M, X>>,
    pub x: Vec<Number<V, X>>,
    ratios: Vec<Number<V, M>>,
    last_column: Vec<Number<V, M>>,
    pub pivoter: Pivoter<V::Real, M, X>,
}

impl<V: Lanes, const M: usize, const X: usize> Worker<V, M, X> {
    pub fn boxed(spec: &Spec, tiles: usize, zero: V) -> Result<Box<dyn Work>> {
        let (entry, value, pitch) = (Number([zero; M]), Number([zero; X]), spec.n | 1);
        let rows_if = |needed| if needed { spec.n } else { 0 };
        let (periodic, eliminates) = (spec.ends == Ends::Periodic, spec.accuracy != Accuracy::Pivoted);
        Ok(Box::new(Self {
            zero,
            pitch,
            rows: try_vec(Row { lower: entry, diag: entry, upper: entry, rhs: value }, tiles * pitch)?,
            x: try_vec(value, tiles * pitch)?,
            ratios: try_vec(entry, rows_if(eliminates))?,
            last_column: try_vec(entry, rows_if(eliminates && periodic))?,
            pivoter: Pivoter::new(rows_if(spec.accuracy != Accuracy::Unchecked), periodic)?,
        }))
    }

    /// Rows `rows` of an operand, the first of which is at `position` in each system.
    fn block(
        &mut self,
        job: &Job,
        panel: &Panel,
        operand: Operand,
        rows: Range<usize>,
        position: isize,
    ) -> Block<V::Real> {
        let (spec, index) = (job.spec, operand as usize);
        let (element, is_matrix) = (spec.arrays[index].element, Operand::MATRIX.contains(&operand));
        let (first, lines_in_row) = match operand {
            Operand::Solution => (self.x.as_mut_ptr().cast::<V>(), X),
            _ => (self.rows.as_mut_ptr().cast::<V>().wrapping_add(index * M), 3 * M + X),
        };
        Block {
            rows: rows.len(),
            systems: panel.systems,
            array: job.address(panel, index, position),
            element,
            row_stride: spec.arrays[index].row_stride,
            system_stride: spec.batch_axes[0].strides[index],
            conjugated: spec.conjugated && is_matrix,
            scratch: first.wrapping_add(rows.start * lines_in_row).cast(),
            parts: if is_matrix { M } else { X },
            lanes: V::COUNT,
            row_pitch: lines_in_row * V::COUNT,
            tile_pitch: self.pitch * lines_in_row * V::COUNT,
        }
    }

    /// # Safety
    /// As for `Work::solve`, with the operand's `panel.systems` systems in its buffer and in scratch.
    unsafe fn load(&mut self, job: &Job, panel: &Panel, operand: Operand) {
        let (n, array, zero) = (job.spec.n, &job.spec.arrays[operand as usize], self.zero);
        let (rows, corner) = match operand {
            Operand::Lower => (1..n, 0..1),
            Operand::Upper => (0..n - 1, n - 1..n),
            _ => (0..n, 0..0),
        };
        let mut load = |rows: Range<usize>, position| {
            if !rows.is_empty() {
                let block = self.block(job, panel, operand, rows, position);
                // SAFETY: the spec places these rows in the buffer.
                zero.vectorize(
                    #[inline(always)]
                    move || unsafe { block.load(zero) },
                );
            }
        };
        load(rows.clone(), array.row_zero + rows.start as isize * array.row_stride);
        if job.spec.ends != Ends::Open {
            load(corner, array.corner);
        }
    }

    /// Solves one tile by the fast method, and measures its answers if they are to be checked.
    /// Meanwhile it fetches `ahead`, which is indexed by `Operand`.
    pub fn eliminate(&mut self, spec: &Spec, tile: Range<usize>, ahead: [Stream; 5]) -> Option<Measures<V>> {
        let (rows, x) = (&self.rows[tile.clone()], &mut self.x[tile]);
        let (ratios, last_column) = (&mut self.ratios[..], &mut self.last_column[..]);
        self.zero.vectorize(
            #[inline(always)]
            move || {
                let [lower, diag, upper, rhs, solution] = ahead;
                match spec.ends {
                    Ends::Periodic => {
                        thomas::solve_periodic(rows, ratios, last_column, x, [lower, diag, upper])
                    }
                    Ends::Open | Ends::Folded => thomas::solve_open(rows, ratios, x, [lower, diag, upper]),
                }
                match spec.accuracy {
                    Accuracy::Unchecked => None,
                    _ => Some(Measures::of(
                        x,
                        #[inline(always)]
                        |i| {
                            rhs.fetch(i);
                            solution.fetch(i);
                            rows[i]
                        },
                    )),
                }
            },
        )
    }

    /// Whether the fast method's answer passes the check.
    #[inline(always)]
    pub fn accepts(&self, spec: &Spec, tile: Range<usize>, lane: usize, fast: &Measures<V::Real>) -> bool {
        let is_nonsingular = || {
            let entries = self.rows[tile]
                .iter()
                .map(|row| [&row.lower, &row.diag, &row.upper].map(|entry| entry.0[0].lane(lane)));
            M == 1 && spec.ends != Ends::Periodic && is_provably_nonsingular(entries)
        };
        fast.residual_is_small::<X>(spec.n) && (fast.answer_is_modest::<X>() || is_nonsingular())
    }

    /// Keeps one system's answer, if its largest part is given as `accepted`, or replaces it by pivoting's, or by NaN.
    #[inline(always)]
    pub fn settle(
        &mut self,
        spec: &Spec,
        tile: Range<usize>,
        lane: usize,
        accepted: Option<V::Real>,
        counts_repair: bool,
        tally: &mut Tally,
    ) -> Status {
        let (rows, x) = (&self.rows[tile.clone()], &mut self.x[tile]);
        let largest = match accepted {
            Some(largest) => Ok(largest),
            None => self.pivoter.solve(&|i| rows[i].lane(lane)).map(|answer| {
                x.iter_mut().zip(answer).for_each(|(x, &value)| x.set_lane(lane, value));
                answer.iter().fold(V::Real::zero(), |largest, value| largest.larger(value.largest_part()))
            }),
        };
        let status = match largest {
            Ok(largest) if fits(largest, spec.arrays[Operand::Solution as usize].element) => {
                tally.repaired += usize::from(counts_repair && accepted.is_none());
                return Status::Solved;
            }
            Ok(_) => Status::NonFinite,
            Err(status) => status,
        };
        x.iter_mut().for_each(|x| x.set_lane(lane, Number::all(V::Real::nan())));
        tally.unsolved += 1;
        status
    }

    /// The rows of the loaded tile that starts with system `first`. Call it once for each load.
    pub fn open_tile(&mut self, spec: &Spec, first: usize) -> Range<usize> {
        let start = first / V::COUNT * self.pitch;
        if spec.ends == Ends::Folded {
            fold_corners(&mut self.rows[start..start + spec.n]);
        }
        start..start + spec.n
    }

    /// Takes a loaded panel to its answers and statuses.
    fn solve_loaded(&mut self, job: &Job, panel: &Panel, ahead: [Stream; 5], tally: &mut Tally) {
        let spec = job.spec;
        for first in (0..panel.systems).step_by(V::COUNT) {
            let (tile, lanes) = (self.open_tile(spec, first), V::COUNT.min(panel.systems - first));
            let system = |lane| panel.first_status + (first + lane) * spec.batch_axes[0].status_stride;
            let slots = job.factors.map(|factors| factors.of_tile(spec, system(0)));
            let pivots_all = spec.accuracy == Accuracy::Pivoted
                || slots.is_some_and(|slots| (0..lanes).all(|lane| slots.needs_pivoting(lane)));
            let ahead = ahead.map(|stream| stream.after(first / V::COUNT * spec.n));
            let fast = if pivots_all { None } else { self.eliminate(spec, tile.clone(), ahead) };
            if spec.accuracy == Accuracy::Unchecked {
                continue;
            }
            let substituted = slots.and_then(|slots| self.substitute_tile(tile.clone(), slots));
            for lane in 0..lanes {
                let status = match slots.filter(|slots| slots.needs_pivoting(lane)) {
                    Some(slots) => {
                        self.settle_with_factors(spec, tile.clone(), lane, slots, substituted.as_ref(), tally)
                    }
                    None => {
                        let accepted = fast
                            .as_ref()
                            .map(|fast| fast.lane(lane))
                            .filter(|fast| self.accepts(spec, tile.clone(), lane, fast));
                        self.settle(
                            spec,
                            tile.clone(),
                            lane,
                            accepted.map(|fast| fast.largest_x),
                            fast.is_some(),
                            tally,
                        )
                    }
                };
                job.statuses[system(lane)].store(status as u8, Ordering::Relaxed);
            }
        }
    }
}

impl<V: Lanes, const M: usize, const X: usize> Work for Worker<V, M, X> {
    unsafe fn solve(&mut self, job: &Job, take: Take) -> Tally {
        let spec = job.spec;
        // What all systems share is loaded once, unless folding is to overwrite it.
        let is_shared = |operand: &&Operand| {
            spec.ends != Ends::Folded
                && spec.batch > 1
                && spec.batch_axes.iter().all(|axis| axis.strides[**operand as usize] == 0)
        };
        let every_lane = Panel { systems: job.panels.tiles * V::COUNT, offsets: [0; 5], first_status: 0 };
        for &operand in Operand::INPUTS.iter().filter(is_shared) {
            // SAFETY: with strides of 0, any number of systems are in the buffer.
            unsafe { self.load(job, &every_lane, operand) };
        }

        let mut tally = Tally::default();
        while let Some(share) = take() {
            let mut panels = share.map(|index| job.panels.get(spec, index)).peekable();
            while let Some(panel) = panels.next() {
                for &operand in Operand::INPUTS.iter().filter(|operand| !is_shared(operand)) {
                    // SAFETY: the panel is part of the batch, and only this thread will write its solution.
                    unsafe { self.load(job, &panel, operand) };
                }
                let next = panels.peek().filter(|_| job.panels.fit_cache);
                let ahead = std::array::from_fn(|operand| {
                    next.and_then(|next| job.stream(next, operand)).unwrap_or(Stream::idle(&self.x))
                });
                self.solve_loaded(job, &panel, ahead, &mut tally);
                let block = self.block(job, &panel, Operand::Solution, 0..spec.n, 0);
                // SAFETY: the panel is this thread's alone, and no two systems share an element of the solution.
                self.zero.vectorize(
                    #[inline(always)]
                    move || unsafe { block.store::<V>() },
                );
            }
        }
        tally
    }

    unsafe fn factor(&mut self, job: &Job, take: Take, slots: &[Slot]) -> Result<usize> {
        let mut bytes = 0;
        for panel in std::iter::from_fn(take).flatten().map(|index| job.panels.get(job.spec, index)) {
            for &operand in Operand::MATRIX {
                // SAFETY: the panel is part of the batch.
                unsafe { self.load(job, &panel, operand) };
            }
            bytes += self.factor_loaded(job, &panel, slots)?;
        }
        Ok(bytes)
    }

    fn scratch_bytes(&self) -> usize {
        size_of_val(&self.rows[..])
            + size_of_val(&self.x[..])
            + size_of_val(&self.ratios[..])
            + size_of_val(&self.last_column[..])
            + self.pivoter.scratch_bytes()
    }
}

/// Adds the corners of a periodic system of one or two rows to the entries that they overlap.
fn fold_corners<V: Lanes, const M: usize, const X: usize>(rows: &mut [Row<V, M, X>]) {
    let zero = rows[0].diag.zeroed();
    if let [first, last] = rows {
        (first.lower, first.upper) = (zero, first.lower + first.upper);
        (last.lower, last.upper) = (last.lower + last.upper, zero);
    } else if let [only] = rows {
        (only.lower, only.diag, only.upper) = (zero, only.diag + (only.lower + only.upper), zero);
    }
}
