//! Streaming: one thread's work on interleaved systems, straight from the caller's arrays.
//!
//! Copying a panel, solving it and copying it back would leave memory and the processor idle by turns. So one loop
//! eliminates its way down a panel while it substitutes, checks and stores its way up the panel before. Each line of
//! the one takes the place in scratch that a line of the other has just left.
//!
//! A tile that needs the full check or repair is solved again by a `WholeWorker`, as is a ragged one.

use super::steps::{Rising, StackedRow};
use crate::cpu::prefetch::prefetch;
use crate::cpu::solve::check::{
    BLOCK_ROWS, Method, QuickCheck, Reduction, StandardCheck, Tally, TileStatuses,
};
use crate::cpu::solve::math::{KeptRow, Lanes, Number, vectorized};
use crate::cpu::solve::memory::{Entries, Form, Inputs};
use crate::cpu::solve::methods::EliminatedRow;
use crate::cpu::solve::schedule::{Call, Panel, Worker};
use crate::cpu::solve::workers::whole::WholeWorker;
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Operand, Result};

/// Interleaved rows lie too far apart for the processor to foresee, so each operand is asked for this much earlier.
const LINES_AHEAD: usize = 32;

/// Beyond this, a panel either leaves the cache or has rows too short to stream, and copying it is about as fast.
const MOST_ROWS: usize = 512;
const _: () = assert!(MOST_ROWS <= BLOCK_ROWS, "streaming sums its checks in one block");

pub struct StreamingWorker<V: Lanes> {
    /// Filled from one end by a panel and from the other by the next.
    stack: Vec<StackedRow<V>>,
    /// For each tile of the panel on its way down, and of the one on its way up.
    falling: Vec<EliminatedRow<V, 1, 1>>,
    rising: Vec<Rising<V>>,
    /// A row that stands in for the corners, which must not be read.
    zeros: Vec<V>,
    /// In place, answers are stored before they are known to pass. These are the right-hand sides that they replaced.
    overwritten: Vec<V>,
    worker: WholeWorker<V, 1, 1>,
    /// As a worker's, for the last panel.
    needs_row_sums: bool,
}

/// Whether streaming can solve the problem. It converts nothing, and moves neighbouring systems as vectors.
pub fn suits(spec: &Spec) -> bool {
    spec.batch_axes[0].strides.values().all(|&stride| stride == 1)
        && Form::of(spec) == Form::AsStored
        && spec.arrays.values().all(|array| array.element == spec.arithmetic)
        && !spec.arithmetic.is_complex()
        && spec.ends == Ends::Open
        && !spec.is_shifted()
        && spec.accuracy != Accuracy::Pivoted
        && spec.n <= MOST_ROWS
}

impl<V: Lanes> StreamingWorker<V> {
    /// The problem must be one that it `suits`.
    pub fn new(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        let (nought, beyond, lines) = (Number([zero]), EliminatedRow::beyond(zero, false), spec.n * tiles);
        let row = KeptRow { lower: nought, diag: nought, upper: nought, rhs: nought };
        let may_lose_rhs = spec.in_place && spec.accuracy == Accuracy::Verified;
        let (quick, standard) = (QuickCheck::none(zero), StandardCheck::none(zero));
        Ok(Self {
            stack: try_vec(StackedRow { row, ratio: nought, y: nought }, lines)?,
            falling: vec![beyond; tiles],
            rising: vec![Rising { own: nought, after: nought, quick, standard }; tiles],
            zeros: vec![zero; tiles],
            overwritten: try_vec(zero, if may_lose_rhs { lines } else { 0 })?,
            worker: WholeWorker::new(spec, 1, zero)?,
            needs_row_sums: false,
        })
    }

    /// Takes the whole tiles of one panel `down`, and those of the one before `up`. Either may have no systems.
    /// The stack is gone through `backwards` every other time. `up` must have been the last to go down.
    #[inline(always)]
    fn sweep(&mut self, [up, down]: [&Panel; 2], [row_sums_up, row_sums_down]: [bool; 2], backwards: bool) {
        let (n, tiles, zero) = (up.spec().n, self.zeros.len(), self.zeros[0]);
        let (checks, saves) = (up.spec().accuracy == Accuracy::Verified, !self.overwritten.is_empty());
        let (falling, rising) = (&mut self.falling[..tiles], &mut self.rising[..tiles]);
        let (stack, overwritten) = (&mut self.stack[..], &mut self.overwritten[..]);
        let (tiles_up, tiles_down) = (up.systems() / V::COUNT, down.systems() / V::COUNT);
        for (current, rising) in falling.iter_mut().zip(&mut *rising) {
            rising.start(current, row_sums_up);
            *current = EliminatedRow::beyond(zero, false);
        }

        let (inputs, zeros) = (Inputs::of(down), self.zeros.as_ptr());
        let (solution, next_solution) =
            (Entries::of(up, Operand::Solution), Entries::of(down, Operand::Solution));
        let line = |entries: Entries, i| entries.strided(i).cast::<V>();
        let ahead = LINES_AHEAD.div_ceil(tiles).min(n);
        let (mut place, turn) = if backwards { (stack.len() - 1, -1) } else { (0, 1) };
        for (i, j) in (0..n).zip((0..n).rev()) {
            let rows = inputs.map(
                #[inline(always)]
                |entries| entries.at(i).map_or(zeros, |row| row.cast()),
            );
            let x = line(solution, j);
            // The next panel down is mostly this one's neighbour.
            let (later, skipped, later_x) = match i + ahead < n {
                true => (i + ahead, 0, line(solution, j - ahead)),
                false => (i + ahead - n, tiles, line(next_solution, n + j - ahead)),
            };
            let later_inputs = inputs.map(|entries| line(entries, later).wrapping_add(skipped));
            // What went on the stack last comes off it first, so the rising tiles are taken from last to first.
            for (tile, mirrored) in (0..tiles).zip((0..tiles).rev()) {
                later_inputs.map(|row| prefetch(row.wrapping_add(tile).addr()));
                prefetch(later_x.wrapping_add(mirrored).addr());
                let kept = &mut stack[place];
                place = place.wrapping_add_signed(turn);

                if mirrored < tiles_up {
                    let unknown = rising[mirrored].pass(kept, checks, row_sums_up);
                    if saves {
                        overwritten[j * tiles + mirrored] = kept.row.rhs.re();
                    }
                    // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                    unsafe { x.add(mirrored).write_unaligned(unknown.re()) };
                }
                if tile < tiles_down {
                    // SAFETY: this is a row of a whole tile, or its line of `zeros` where the row is a corner.
                    let read = |row: *const V| Number([unsafe { row.add(tile).read_unaligned() }]);
                    let row = Form::AsStored.make_row(i, rows.map(read));
                    kept.eliminate(row, &mut falling[tile], row_sums_down);
                }
            }
        }
    }

    /// Sets the statuses of the panel that last went up, and has the worker solve the tiles that leave a doubt.
    #[inline(always)]
    fn finish(&mut self, panel: &Panel, row_sums: bool, tally: &mut Tally) {
        let (spec, tiles, solution) = (panel.spec(), self.zeros.len(), Entries::of(panel, Operand::Solution));
        self.needs_row_sums &= panel.systems() < V::COUNT;
        for (tile, first) in (0..panel.systems()).step_by(V::COUNT).enumerate() {
            if first + V::COUNT <= panel.systems() {
                if spec.accuracy == Accuracy::Unchecked {
                    continue;
                }
                let (rising, x) =
                    (&self.rising[tile], |i| solution.strided(i).cast::<V>().wrapping_add(tile));
                let mut statuses = match row_sums {
                    true => TileStatuses::if_easy::<V, 1>(&rising.standard, V::COUNT, spec),
                    false => TileStatuses::if_easy::<V, 1>(&rising.quick, V::COUNT, spec),
                };
                if statuses.is_none() {
                    (self.needs_row_sums, self.worker.needs_row_sums) = (true, true);
                    if row_sums {
                        statuses = TileStatuses::of::<V, 1>(&rising.standard, V::COUNT, spec, Method::Fast);
                    }
                }
                if let Some(statuses) = statuses {
                    panel.record(first, V::COUNT, &statuses, tally);
                    if statuses.unsolved > 0 {
                        let unsolved = statuses.unsolved_lanes(self.zeros[0]);
                        for x in (0..spec.n).map(x) {
                            // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                            unsafe { x.write_unaligned(Number([x.read_unaligned()]).blanked(unsolved).re()) };
                        }
                    }
                    continue;
                }
                for (i, row) in self.overwritten.chunks_exact(tiles).enumerate() {
                    // SAFETY: this is a row of a whole tile of a panel that is this thread's alone.
                    unsafe { x(i).write_unaligned(row[tile]) };
                }
            }
            self.solve_panel(&panel.part(first, V::COUNT), None, tally);
        }
    }
}

impl<V: Lanes> Worker for StreamingWorker<V> {
    /// A panel on its own has nothing to overlap with, so it is copied.
    fn solve_panel(&mut self, panel: &Panel, _: Option<&Panel>, tally: &mut Tally) {
        for first in (0..panel.systems()).step_by(V::COUNT) {
            self.worker.solve_panel(&panel.part(first, V::COUNT), None, tally);
        }
    }

    fn solve(&mut self, call: &Call) -> Tally {
        assert!(!call.is_second, "streaming takes every system, so it cannot follow another pool");
        self.worker.begin();
        let (zero, mut up, mut tally) = (self.zeros[0], call.empty_panel(), Tally::default());
        let mut row_sums = [self.needs_row_sums; 2];
        for (turn, down) in call.take_panels().chain([call.empty_panel()]).enumerate() {
            row_sums = [row_sums[1], self.needs_row_sums || call.spec.accuracy == Accuracy::Unchecked];
            let (panels, backwards) = ([&up, &down], turn % 2 == 1);
            // The two steady states get loops of their own, with no branches on `row_sums`.
            match row_sums {
                [false, false] => vectorized!(zero, || self.sweep(panels, [false; 2], backwards)),
                [true, true] => vectorized!(zero, || self.sweep(panels, [true; 2], backwards)),
                _ => vectorized!(zero, || self.sweep(panels, row_sums, backwards)),
            }
            vectorized!(zero, || self.finish(&up, row_sums[0], &mut tally));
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
