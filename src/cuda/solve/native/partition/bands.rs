//! Which kernel shapes suit five diagonals and blocks.

use super::candidates::SearchSpace;
use super::channels::{channels, team};
use super::tile_shape::{MOST_REGISTERS_PER_THREAD, is_interleaved};
use super::tiling::Sizes;
use crate::Operand;
use crate::cuda::driver::WARP;
use crate::cuda::solve::native::traits::is_large;
use crate::problem::Spec;
use crate::strategy::Split;

const FEWEST_ROWS_OF_FIVE: usize = 5;
const FEWEST_ROWS_OF_BLOCKS: usize = 2;
/// With fewer, the fronts that sweeps keep would take over an eighth as much memory as the input.
pub(super) const ROWS_OF_SWEEPS: [usize; 5] = [3, 4, 5, 6, 8];

/// The planes of a block's slots have a multiple of this many.
pub(super) const SLOTS_TO_A_LINE: usize = 16;

pub(super) fn slot_bytes(spec: &Spec, slots: usize) -> usize {
    slots.next_multiple_of(SLOTS_TO_A_LINE) * Sizes::of(spec).slot
}

/// Whether every strip has the rows of an interface.
pub(super) fn suits_strips(spec: &Spec, rows: usize) -> bool {
    !spec.form.is_pentadiagonal() || !(spec.n - 1).is_multiple_of(rows)
}

/// The nearest count from `rows` up that suits. Along runs of rows an odd one stays odd, which avoids bank conflicts.
pub(super) fn suitable_rows(spec: &Spec, rows: usize) -> usize {
    let step = if is_interleaved(spec) || rows <= FEWEST_ROWS_OF_FIVE { 1 } else { 2 };
    (rows..=spec.n).step_by(step).chain(rows..=spec.n).find(|&rows| suits_strips(spec, rows)).unwrap_or(rows)
}

/// A back substitution for each row but those of the interface, and the working set of a join.
pub(super) fn registers(spec: &Spec, rows: usize, split: Split) -> usize {
    let (value, matrix, block) =
        (spec.arithmetic.size() / 4, spec.matrix_arithmetic().size() / 4, spec.form.block());
    let (held, line) = (block / team(spec), block * matrix);
    let pivot_words = if held == 1 { 2 * line } else { 0 };
    let words = match split {
        _ if spec.form.is_pentadiagonal() => {
            rows.saturating_sub(2) * (value + 4 * matrix) + 6 * value + 22 * matrix + 20
        }
        Split::Sweeps => {
            held * (rows * (value + line) + 4 * value + 3 * line) + (3 * block + 40) * value + 12
        }
        _ => held * ((rows - 1) * (value + 2 * line) + 4 * value + 6 * line) + pivot_words + 24,
    };
    // The shortest strips that suit may spill, since large complex blocks and a few lengths have no others.
    let shortest = match split {
        _ if spec.form.is_pentadiagonal() => FEWEST_ROWS_OF_FIVE,
        Split::Sweeps => ROWS_OF_SWEEPS[0],
        _ => FEWEST_ROWS_OF_BLOCKS,
    };
    if !(shortest..rows).any(|fewer| suits_strips(spec, fewer)) {
        words.min(MOST_REGISTERS_PER_THREAD / 8 * 8 - 8 * value * usize::from(spec.form.is_composed()))
    } else {
        words
    }
}

pub(super) fn search_space(spec: &Spec) -> SearchSpace {
    let (size, channels, is_interleaved) = (spec.arithmetic.size(), channels(spec), is_interleaved(spec));
    // Odd counts read runs of rows without bank conflicts.
    let rows: &[_] = match (spec.form.is_pentadiagonal(), is_large(spec), is_interleaved, size) {
        (true, false, ..) | (true, _, _, 16) => &[5],
        (true, _, false, 4) => &[9, 13, 17, 25, 33],
        (true, _, false, _) => &[7, 9, 13, 17],
        (true, _, true, 4) => &[8, 12, 16, 24, 32],
        (true, _, true, _) => &[8, 12, 16, 20],
        (false, false, ..) => &[2, 3],
        (false, ..) => &[2, 3, 5, 7, 9, 11, 13],
    };
    let widths = match is_interleaved {
        true => {
            let run = spec.arrays[Operand::Rhs].element.size() * spec.form.block();
            [32, 64, 128, 256].map(|bytes| (bytes / run).max(1) * channels).to_vec()
        }
        false => vec![channels],
    };
    SearchSpace {
        longest_alone: rows[0].min(FEWEST_ROWS_OF_FIVE),
        rows_per_thread: rows.to_vec(),
        widths,
        threads: &[WARP, 64, 128],
        threads_in_passes: &[64, 128, 256],
    }
}
