//! One thread's work on interleaved systems, straight from the caller's arrays.
//!
//! Copying a panel, solving it and copying it back would leave memory and the processor idle by turns. So one loop
//! eliminates its way down a panel while it substitutes, checks and stores its way up the panel before. Each line of
//! the one takes the place in scratch that a line of the other has just left.
//!
//! A tile whose statuses are not plain is solved again by a `Worker`, as is a ragged one.

mod steps;

use self::steps::{Kept, Lines, Rising};
use super::check::Screen;
use super::glance::{Glance, Sight};
use super::job::{Job, Take, Tally, Work};
use super::lanes::Lanes;
use super::measure::{BLOCK_ROWS, Measure};
use super::number::{Number, Row};
use super::panels::Panel;
use super::plain::Plain;
use super::prefetch::prefetch;
use super::thomas::Link;
use super::verdict::Source;
use super::worker::Worker;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result};

/// Interleaved rows lie too far apart for the processor to foresee, so each operand is asked for this much earlier.
const LINES_AHEAD: usize = 32;

/// Beyond this, a panel either leaves the cache or has rows too short to stream, and copying it is about as fast.
const MOST_ROWS: usize = 512;
const _: () = assert!(MOST_ROWS <= BLOCK_ROWS, "a pipeline sums its measures in one block");

pub(super) struct Pipeline<V: Lanes> {
    /// Filled from one end by a panel and from the other by the next.
    stack: Vec<Kept<V>>,
    /// For each tile of the panel on its way down, and of the one on its way up.
    falling: Vec<Link<V, 1, 1>>,
    rising: Vec<Rising<V>>,
    /// A row that stands in for the corners, which must not be read.
    zeros: Vec<V>,
    /// In place, answers are stored before they are known to pass. These are the right-hand sides that they replaced.
    overwritten: Vec<V>,
    worker: Worker<V, 1, 1>,
    /// As a worker's, for the last panel.
    is_careful: bool,
}

/// Whether a pipeline can solve the problem. It converts nothing, and moves neighbouring systems as vectors.
pub(super) fn suits(spec: &Spec) -> bool {
    spec.batch_axes[0].strides.to_array() == [1; 5]
        && spec.arrays.values().all(|array| array.element == spec.arithmetic)
        && !spec.arithmetic.is_complex()
        && spec.ends == Ends::Open
        && spec.accuracy != Accuracy::Pivoted
        && spec.n <= MOST_ROWS
}

impl<V: Lanes> Pipeline<V> {
    /// The problem must be one that it `suits`.
    pub fn boxed(spec: &Spec, tiles: usize, zero: V) -> Result<Box<dyn Work>> {
        let (nought, link, lines) = (Number([zero]), Link::beyond(zero, false), spec.n * tiles);
        let row = Row { lower: nought, diag: nought, upper: nought, rhs: nought };
        let may_lose_rhs = spec.in_place && spec.accuracy == Accuracy::Verified;
        Ok(Box::new(Self {
            stack: try_vec(Kept { row, ratio: nought, y: nought }, lines)?,
            falling: vec![link; tiles],
            rising: vec![
                Rising {
                    own: nought,
                    after: nought,
                    glance: Glance::none(zero),
                    screen: Screen::none(zero)
                };
                tiles
            ],
            zeros: vec![zero; tiles],
            overwritten: try_vec(zero, if may_lose_rhs { lines } else { 0 })?,
            worker: Worker::new(spec, 1, zero)?,
            is_careful: false,
        }))
    }

    /// Takes the whole tiles of one panel `down`, and those of the one before `up`. Either may have no systems.
    /// The stack is walked `backwards` every other time.
    ///
    /// # Safety
    /// As for `Work::solve`, of which these are panels. `up` must have been the last to go down.
    #[inline(always)]
    unsafe fn sweep(
        &mut self,
        job: &Job,
        [up, down]: [&Panel; 2],
        [careful_up, careful_down]: [bool; 2],
        backwards: bool,
    ) {
        let (n, tiles, zero) = (job.spec.n, self.zeros.len(), self.zeros[0]);
        let (checks, saves) = (job.spec.accuracy == Accuracy::Verified, !self.overwritten.is_empty());
        let (falling, rising) = (&mut self.falling[..tiles], &mut self.rising[..tiles]);
        let (stack, overwritten) = (&mut self.stack[..], &mut self.overwritten[..]);
        let (tiles_up, tiles_down) = (up.systems / V::COUNT, down.systems / V::COUNT);
        for (link, rising) in falling.iter_mut().zip(&mut *rising) {
            rising.start(link, careful_up);
            *link = Link::beyond(zero, false);
        }

        let inputs = [Operand::Lower, Operand::Diag, Operand::Upper, Operand::Rhs]
            .map(|operand| Lines::<V>::of(job, down, operand));
        let (solution, next_solution) =
            (Lines::<V>::of(job, up, Operand::Solution), Lines::<V>::of(job, down, Operand::Solution));
        let ahead = LINES_AHEAD.div_ceil(tiles).min(n);
        let (mut place, turn) = if backwards { (stack.len() - 1, -1) } else { (0, 1) };
        for (i, j) in (0..n).zip((0..n).rev()) {
            let [mut lower, diag, mut upper, rhs] = inputs.map(|lines| lines.row(i).cast_const());
            if i == 0 {
                lower = self.zeros.as_ptr();
            }
            if i == n - 1 {
                upper = self.zeros.as_ptr();
            }
            let x = solution.row(j);
            // The next panel down is mostly this one's neighbour.
            let (later_inputs, later_x) = match i + ahead < n {
                true => (inputs.map(|lines| lines.row(i + ahead)), solution.row(j - ahead)),
                false => (
                    inputs.map(|lines| lines.row(i + ahead - n).wrapping_add(tiles)),
                    next_solution.row(n + j - ahead),
                ),
            };
            // What went on the stack last comes off it first, so the rising tiles are taken from last to first.
            for (tile, mirrored) in (0..tiles).zip((0..tiles).rev()) {
                later_inputs.iter().for_each(|row| prefetch(row.wrapping_add(tile).addr()));
                prefetch(later_x.wrapping_add(mirrored).addr());
                let kept = &mut stack[place];
                place = place.wrapping_add_signed(turn);

                if mirrored < tiles_up {
                    let unknown = rising[mirrored].pass(kept, checks, careful_up);
                    if saves {
                        overwritten[j * tiles + mirrored] = kept.row.rhs.re();
                    }
                    // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                    unsafe { x.add(mirrored).write_unaligned(unknown.re()) };
                }
                if tile < tiles_down {
                    // SAFETY: this is a row of a whole tile, or its line of `zeros` where the row is a corner.
                    let read = |row: *const V| Number([unsafe { row.add(tile).read_unaligned() }]);
                    let row =
                        Row { lower: read(lower), diag: read(diag), upper: read(upper), rhs: read(rhs) };
                    kept.eliminate(row, &mut falling[tile], careful_down);
                }
            }
        }
    }

    /// Sets the statuses of a panel's tiles where they are plain, and has the worker solve the rest.
    ///
    /// # Safety
    /// As for `Work::solve`. The panel must have been the last to go up.
    #[inline(always)]
    unsafe fn settle(&mut self, job: &Job, panel: &Panel, careful: bool, tally: &mut Tally) {
        let (spec, tiles) = (job.spec, self.zeros.len());
        self.is_careful &= panel.systems < V::COUNT;
        for (tile, first) in (0..panel.systems).step_by(V::COUNT).enumerate() {
            let part = panel.part(spec, first, V::COUNT);
            if part.systems == V::COUNT {
                if spec.accuracy == Accuracy::Unchecked {
                    continue;
                }
                let (rising, x) = (&self.rising[tile], Lines::<V>::of(job, &part, Operand::Solution));
                let mut plain = match careful {
                    true => Plain::if_easy::<V, 1>(
                        #[inline(always)]
                        |lane| rising.screen.lane(lane),
                        V::COUNT,
                        spec,
                    ),
                    false => Plain::if_easy::<V, 1>(
                        #[inline(always)]
                        |lane| rising.glance.lane(lane).screen(),
                        V::COUNT,
                        spec,
                    ),
                };
                if plain.is_none() {
                    (self.is_careful, self.worker.is_careful) = (true, true);
                    if careful {
                        plain = Plain::of::<V, 1>(&rising.screen, V::COUNT, spec, Source::Fast);
                    }
                }
                if let Some(plain) = plain {
                    plain.record(job, &part, tally);
                    if plain.unsolved > 0 {
                        let unsolved = plain.unsolved_lanes(self.zeros[0]);
                        for i in 0..spec.n {
                            // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                            unsafe {
                                x.row(i).write_unaligned(
                                    Number([x.row(i).read_unaligned()]).blanked(unsolved).re(),
                                )
                            };
                        }
                    }
                    continue;
                }
                for (i, row) in self.overwritten.chunks_exact(tiles).enumerate() {
                    // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                    unsafe { x.row(i).write_unaligned(row[tile]) };
                }
            }
            // SAFETY: the part is this thread's alone, and has its right-hand sides.
            unsafe { self.worker.solve_one_tile(job, &part, tally) };
        }
    }
}

impl<V: Lanes> Work for Pipeline<V> {
    unsafe fn solve(&mut self, job: &Job, take: Take) -> Tally {
        let panels = std::iter::from_fn(take).flatten().map(|index| job.panels.get(job.spec, index));
        let (zero, mut up, mut tally) = (self.zeros[0], Panel::EMPTY, Tally::default());
        let mut careful = [self.is_careful; 2];
        for (turn, down) in panels.chain([Panel::EMPTY]).enumerate() {
            careful = [careful[1], self.is_careful || job.spec.accuracy == Accuracy::Unchecked];
            let (panels, backwards) = ([&up, &down], turn % 2 == 1);
            // SAFETY: the caller's promise, and each panel goes up in the turn after it went down.
            unsafe {
                // The two steady states get loops of their own, with no branches on `careful`.
                match careful {
                    [false, false] => zero.vectorize(
                        #[inline(always)]
                        || self.sweep(job, panels, [false; 2], backwards),
                    ),
                    [true, true] => zero.vectorize(
                        #[inline(always)]
                        || self.sweep(job, panels, [true; 2], backwards),
                    ),
                    _ => zero.vectorize(
                        #[inline(always)]
                        || self.sweep(job, panels, careful, backwards),
                    ),
                }
                zero.vectorize(
                    #[inline(always)]
                    || self.settle(job, &up, careful[0], &mut tally),
                );
            }
            up = down;
        }
        tally
    }

    fn scratch_bytes(&self) -> usize {
        size_of_val(&self.stack[..])
            + size_of_val(&self.falling[..])
            + size_of_val(&self.rising[..])
            + size_of_val(&self.zeros[..])
            + size_of_val(&self.overwritten[..])
            + self.worker.scratch_bytes()
    }
}
