//! Reading a block of any strides and type into contiguous rows.

use super::block::{Block, Stage};
use super::convert::convert_run;
use super::overflows::Overflows;
use super::transpose::move_block;
use crate::cpu::prefetch::{CACHE_LINE, prefetch};

/// The processor finds the rest of a long row by itself, but not the start of the next.
const PREFETCHED_BYTES: usize = 1024;
const ROWS_AHEAD: usize = 4;

/// Copies and converts any block into one with contiguous rows.
///
/// # Safety
/// `from` must be readable and `to` writable over `shape`, they must not meet, and their types must convert.
pub(super) unsafe fn read_block(
    mut from: Block,
    to: Block,
    shape: [usize; 2],
    stage: &mut Stage,
    overflows: Overflows,
) {
    let [rows, columns] = shape;
    // SAFETY: the caller's promise, and the stage is made to fit.
    unsafe {
        if from.column_stride != 1 {
            if from.start.element == to.start.element {
                return move_block(from, to, shape);
            }
            let gathered = stage.block(from.start.element, rows, columns);
            move_block(from, gathered, shape);
            from = gathered;
        }
        let convert = |from, to, len| overflows.watch(from, to, len, || convert_run(from, to, len));
        if from.is_dense(columns) && to.is_dense(columns) {
            return convert(from.start, to.start, rows * columns);
        }
        let prefetched = PREFETCHED_BYTES.min(columns * from.start.element.size());
        for row in 0..rows {
            if row + ROWS_AHEAD < rows {
                let ahead = from.row(row + ROWS_AHEAD).address.addr();
                (ahead..ahead + prefetched).step_by(CACHE_LINE).for_each(prefetch);
            }
            convert(from.row(row), to.row(row), columns);
        }
    }
}
