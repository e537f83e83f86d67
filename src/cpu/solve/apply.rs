//! `y = alpha A x + beta y`. Threads take blocks of rows and systems, and go through each in runs along memory.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::math::{Number, Real};
use super::memory::{Entries, LONGEST_RUN, Run, RunBuffer, check_ranges, shifted};
use super::schedule::{Task, WorkerPool};
use super::workers::{Purpose, choose_workers};
use crate::Operand::{Diag, Lower, Rhs, Shift, Solution, Upper, Weight};
use crate::cpu::buffer::HostPointer;
use crate::cpu::device::Cpu;
use crate::cpu::prefetch::{CACHE_LINE, prefetch_to};
use crate::device::Multiplier;
use crate::problem::{Bound, Ends, Given, Operands, Spec};
use crate::{Accuracy, ElementType, Operand, Result};

/// About how many unknowns a block has. Its end rows are done after the others, while it is still in the cache.
const BLOCK_UNKNOWNS: usize = 1 << 14;
/// A run along memory that is shorter than this costs more to start than one across memory costs to copy.
const SHORTEST_RUN: usize = 12;
/// One core keeps memory busier if it asks for each array this far ahead, a few cache lines at a time.
const BYTES_AHEAD: usize = 2048;
const LINES_OF_PIECE: usize = 2;

/// Products of composed rows need workers, which it keeps between calls. Calls that overlap each make their own.
pub struct CpuMultiplier {
    whole: Spec,
    idle: Mutex<Option<WorkerPool>>,
}

impl CpuMultiplier {
    pub(crate) fn new(spec: &Spec) -> Self {
        Self { whole: Spec { accuracy: Accuracy::Unchecked, ..spec.clone() }, idle: Mutex::new(None) }
    }

    /// # Safety
    /// As for `Multiplier::apply`.
    unsafe fn apply_composed(&self, spec: &Spec, product: &Given<Bound<HostPointer>>) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().take();
        let mut pool = match kept {
            Some(pool) => pool,
            None => choose_workers(&self.whole, Purpose::Products)?.expect("there are unknowns"),
        };
        let spec = &Spec { accuracy: Accuracy::Unchecked, ..spec.clone() };
        // SAFETY: the caller's promise, and the pool was made for this task, and for all that the spec is a part of.
        let result =
            unsafe { check_ranges(spec, product).map(|()| pool.perform(Task::Multiply, spec, product)) };
        *idle() = Some(pool);
        result
    }
}

impl Multiplier<Cpu> for CpuMultiplier {
    unsafe fn apply(&self, spec: &Spec, product: &Given<Bound<HostPointer>>) -> Result<()> {
        if spec.form.is_composed() {
            // SAFETY: the caller's promise.
            return unsafe { self.apply_composed(spec, product) };
        }
        let parts = (spec.matrix_arithmetic().is_complex(), spec.arithmetic.is_complex());
        let multiply = match (spec.arithmetic.real(), parts) {
            (ElementType::F32, (true, _)) => multiply::<f32, 2, 2>,
            (ElementType::F32, (_, true)) => multiply::<f32, 1, 2>,
            (ElementType::F32, _) => multiply::<f32, 1, 1>,
            (_, (true, _)) => multiply::<f64, 2, 2>,
            (_, (_, true)) => multiply::<f64, 1, 2>,
            _ => multiply::<f64, 1, 1>,
        };
        // SAFETY: the caller's promise.
        (0..spec.form.sides).for_each(|side| unsafe { multiply(spec, product, side) });
        Ok(())
    }
}

/// # Safety
/// As for `Multiplier::apply`. The matrix has `M` parts, and the arithmetic `X`.
unsafe fn multiply<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    product: &Given<Bound<HostPointer>>,
    side: usize,
) {
    let (n, (inner, outer)) = (spec.n, spec.batch_axes.split_first().expect("a spec has a batch axis"));
    let row_stride = spec.arrays[Solution].row_stride.unsigned_abs();
    let rows_come_first = inner.extent == 1 || row_stride < inner.strides[Solution].unsigned_abs();
    // Interleaved rows are taken in long pieces, but still several at once, since each is read three times.
    let most_rows = if rows_come_first { BLOCK_UNKNOWNS } else { (BLOCK_UNKNOWNS / inner.extent).max(16) };
    let (rows, systems) = (n.min(most_rows), BLOCK_UNKNOWNS / n.min(most_rows));
    let (down, across) = (n.div_ceil(rows), inner.extent.div_ceil(systems));

    let origins = product.map(|_, buffer| buffer.origin_pointer()).of_side(side);
    let factors = product.scalars.map(Number::of_scalar);
    let reads_y = product.scalars[1] != 0.0.into();
    let reads_ahead = rows_come_first || across == 1;
    let blocks = (0..spec.per_side() / inner.extent * across * down).into_par_iter();
    let block_unknowns = rows * systems.min(inner.extent);
    blocks.with_min_len(4 * BLOCK_UNKNOWNS / block_unknowns).for_each_init(
        Buffers::<R, M, X>::new,
        |buffers, block| {
            let (first_row, first_system) = (block % down * rows, block / down % across * systems);
            let entries = origins.map(|operand, origin| {
                let (mut rest, mut offset) =
                    (block / down / across, first_system as isize * inner.strides[operand]);
                for axis in outer {
                    (offset, rest) =
                        (offset + (rest % axis.extent) as isize * axis.strides[operand], rest / axis.extent);
                }
                let bytes = offset * spec.arrays[operand].element.size() as isize;
                Entries::at_origin(spec, operand, origin.0.wrapping_offset(bytes))
            });
            let block = Block {
                spec,
                entries,
                systems: systems.min(inner.extent - first_system),
                factors,
                reads_y,
                reads_ahead,
            };
            let (start, end) = (first_row, n.min(first_row + rows));
            for rows in [start.max(1)..end.min(n - 1), start..1, (n - 1).max(1)..end] {
                // SAFETY: the caller vouches for the buffers, and no two blocks share an element of `y`.
                unsafe { block.multiply(rows, rows_come_first, buffers) };
            }
        },
    );
}

struct Buffers<R, const M: usize, const X: usize> {
    matrix: [RunBuffer<R, M>; 6],
    sides: [RunBuffer<R, X>; 4],
}

impl<R: Real, const M: usize, const X: usize> Buffers<R, M, X> {
    fn new() -> Self {
        Self {
            matrix: [[Number::all(R::zero()); LONGEST_RUN]; 6],
            sides: [[Number::all(R::zero()); LONGEST_RUN]; 4],
        }
    }
}

/// Some neighbouring systems.
struct Block<'a, R, const X: usize> {
    spec: &'a Spec,
    /// Of the first.
    entries: Operands<Entries>,
    systems: usize,
    factors: [Number<R, X>; 2],
    reads_y: bool,
    /// What follows each of its runs in memory is wanted next.
    reads_ahead: bool,
}

impl<R: Real, const X: usize> Block<'_, R, X> {
    /// # Safety
    /// The rows must be this thread's to write. An end row must come alone.
    unsafe fn multiply<const M: usize>(
        &self,
        rows: Range<usize>,
        rows_come_first: bool,
        buffers: &mut Buffers<R, M, X>,
    ) {
        let lens = [self.systems, rows.len()];
        let has_long_runs = lens[usize::from(rows_come_first)] >= SHORTEST_RUN;
        let along_rows = if has_long_runs { rows_come_first } else { rows.len() > self.systems };
        let (len, runs) = (lens[usize::from(along_rows)], lens[usize::from(!along_rows)]);
        for (run, start) in
            (0..runs).flat_map(|run| (0..len).step_by(LONGEST_RUN).map(move |start| (run, start)))
        {
            let (row, system) = if along_rows { (start, run) } else { (run, start) };
            // SAFETY: the caller's promise.
            unsafe {
                self.multiply_run(rows.start + row, system, along_rows, LONGEST_RUN.min(len - start), buffers)
            };
        }
    }

    /// # Safety
    /// As for `multiply`.
    #[inline(always)]
    unsafe fn multiply_run<const M: usize>(
        &self,
        row: usize,
        system: usize,
        along_rows: bool,
        len: usize,
        Buffers { matrix, sides }: &mut Buffers<R, M, X>,
    ) {
        let (spec, n) = (self.spec, self.spec.n);
        let run = |operand: Operand, row: usize| {
            let (of, system_stride) = (self.entries.get(operand)?, spec.batch_axes[0].strides[operand]);
            let first =
                of.at(row)?.wrapping_offset(system as isize * system_stride * of.element.size() as isize);
            Some(Run {
                of,
                first,
                stride: if along_rows { spec.arrays[operand].row_stride } else { system_stride },
                len,
            })
        };
        let is_periodic = spec.ends != Ends::Open;
        let before = row.checked_sub(1).or(is_periodic.then_some(n - 1));
        let after = Some(row + 1).filter(|&after| after < n).or(is_periodic.then_some(0));
        let (
            [for_lower, for_diag, for_upper, for_shift, for_weight, for_sum],
            [for_before, for_x, for_after, for_y],
        ) = (matrix, sides);
        // SAFETY: the caller's promise. Inputs are only read, and `y` overlaps none.
        unsafe {
            let (lower, upper) =
                (read(run(Lower, row), len, for_lower), read(run(Upper, row), len, for_upper));
            let (mut diag, x) = (read(run(Diag, row), len, for_diag), read(run(Rhs, row), len, for_x));
            let before = read(before.and_then(|row| run(Rhs, row)), len, for_before);
            let after = read(after.and_then(|row| run(Rhs, row)), len, for_after);
            if let Some(shift) = run(Shift, row) {
                let (shift, weight) =
                    (shift.read(for_shift), run(Weight, row).map(|weight| weight.read(for_weight)));
                for (i, sum) in for_sum[..len].iter_mut().enumerate() {
                    *sum = shifted(diag[i], shift[i], weight.map(|weight| weight[i]));
                }
                diag = &for_sum[..len];
            }
            let y = run(Solution, row).expect("a solution has no corners");
            y.update(self.reads_y, for_y, |y| self.combine([lower, diag, upper], [before, x, after], y));
        }
    }

    /// On its own, so that the compiler knows that `y` overlaps nothing.
    #[inline(never)]
    fn combine<const M: usize>(
        &self,
        matrix: [&[Number<R, M>]; 3],
        x: [&[Number<R, X>]; 3],
        y: &mut [Number<R, X>],
    ) {
        let ([alpha, beta], reads_y) = (self.factors, self.reads_y);
        let per_piece = LINES_OF_PIECE * CACHE_LINE / size_of::<Number<R, X>>();
        for (piece, y) in y.chunks_mut(per_piece).enumerate() {
            let (first, len) = (piece * per_piece, y.len());
            let (lower, diag, upper) =
                (&matrix[0][first..][..len], &matrix[1][first..][..len], &matrix[2][first..][..len]);
            let (before, x, after) = (&x[0][first..][..len], &x[1][first..][..len], &x[2][first..][..len]);
            for line in 0..if self.reads_ahead { LINES_OF_PIECE } else { 0 } {
                let ahead = |address: usize| {
                    prefetch_to::<true>(address.wrapping_add(BYTES_AHEAD + line * CACHE_LINE))
                };
                [lower, diag, upper].iter().for_each(|entries| ahead(entries.as_ptr().addr()));
                [after, y].iter().for_each(|entries| ahead(entries.as_ptr().addr()));
            }
            for i in 0..len {
                let product = (before[i] * lower[i] + after[i] * upper[i] + x[i] * diag[i]) * alpha;
                y[i] = if reads_y { product + y[i] * beta } else { product };
            }
        }
    }
}

/// What lies past the end of an open system is zero.
///
/// # Safety
/// As for `Run::read`.
#[inline(always)]
unsafe fn read<'a, R: Real, const PARTS: usize>(
    run: Option<Run<'_>>,
    len: usize,
    buffer: &'a mut RunBuffer<R, PARTS>,
) -> &'a [Number<R, PARTS>] {
    let Some(run) = run else {
        buffer[..len].fill(Number::all(R::zero()));
        return &buffer[..len];
    };
    // SAFETY: the caller's promise.
    unsafe { run.read(buffer) }
}
