//! A change of layout and type alone.

use rayon::prelude::*;

use super::block::{Place, Stage};
use super::overflows::Overflows;
use super::read::read_block;
use super::transpose::move_block;
use crate::cpu::prefetch::CACHE_LINE;
use crate::reorder::{Axis, Traversal};

/// Threads take tiles in batches of about this many elements, so that small arrays wake none.
pub(super) const ELEMENTS_PER_TASK: usize = 1 << 16;

/// A tile fits the second-level cache with room to spare.
const TILE_BYTES: usize = 256 << 10;

/// Two axes split into tiles, and the other axes around them.
pub(super) struct Tiles {
    sides: [Axis; 2],
    shape: [usize; 2],
    /// One step is one tile.
    grid: Vec<Axis>,
}

/// One of `Tiles`: where it starts along the two axes, its offsets as `Axis::locate` gives them, and its shape.
pub(super) struct Tile {
    pub corner: [usize; 2],
    pub offsets: [isize; 3],
    pub shape: [usize; 2],
}

impl Tiles {
    pub fn new(sides: [Axis; 2], shape: [usize; 2], others: &[Axis]) -> Self {
        let tiled =
            [0, 1].map(|side| Axis { extent: sides[side].extent.div_ceil(shape[side]), ..Axis::UNIT });
        Self { sides, shape, grid: [&tiled, others].concat() }
    }

    /// Visits every tile, in parallel, with working memory that is reused from one to the next.
    pub fn for_each<S: Default>(&self, visit: impl Fn(&mut S, Tile) + Send + Sync) {
        let (count, per_task) =
            (Axis::count(&self.grid), ELEMENTS_PER_TASK / (self.shape[0] * self.shape[1]));
        let indices = (0..count).into_par_iter().with_min_len(per_task.max(1));
        indices.for_each_init(S::default, |state, index| visit(state, self.tile(index)));
    }

    fn tile(&self, index: usize) -> Tile {
        let [rows, columns] = [self.grid[0].extent, self.grid[1].extent];
        let corner = [index % rows * self.shape[0], index / rows % columns * self.shape[1]];
        let mut offsets = Axis::locate(&self.grid, index);
        for (side, at) in self.sides.iter().zip(corner) {
            for (offset, stride) in offsets.iter_mut().zip([side.input, side.output, side.mean]) {
                *offset += at as isize * stride;
            }
        }
        let shape = [0, 1].map(|side| self.shape[side].min(self.sides[side].extent - corner[side]));
        Tile { corner, offsets, shape }
    }
}

/// # Safety
/// `input` must be readable and `output` writable over the traversal, and they must not meet.
pub(super) unsafe fn copy(traversal: &Traversal, input: Place, output: Place, overflows: Overflows) {
    let (input, output) = (input.offset(traversal.input_start), output.offset(traversal.output_start));
    let (written, read, others) = fastest_axes(traversal);
    let direct = written.output == 1 && (written.input == 1 || read.extent == 1);
    let elements = TILE_BYTES / output.element.size();
    let side = if direct { elements } else { (1 << (elements.ilog2() / 2)).max(elements / read.extent) };
    let columns = written.extent.min(side);
    let tiles = Tiles::new([read, written], [read.extent.min(elements / columns), columns], &others);
    tiles.for_each(|[gathered, converted]: &mut [Stage; 2], Tile { offsets, shape, .. }| {
        let from = input.offset(offsets[0]).block(read.input, written.input);
        let to = output.offset(offsets[1]).block(read.output, written.output);
        let [rows, columns] = shape;
        // SAFETY: the tile is part of the traversal, and no other tile has any of its outputs.
        unsafe {
            if direct {
                return read_block(from, to, shape, gathered, overflows);
            }
            if input.element == output.element && from.transposed().is_dense(rows) {
                return move_block(from, to, shape);
            }
            let staged = converted.block(output.element, columns, pitch(rows, output.element.size()));
            read_block(from.transposed(), staged, [columns, rows], gathered, overflows);
            move_block(staged.transposed(), to, shape);
        }
    });
}

/// Copies elements unchanged, on all threads.
///
/// # Safety
/// `from` must be readable and `to` writable over the traversal. Both must be aligned, and they must not meet.
#[cfg(feature = "cuda")]
pub(crate) unsafe fn copy_along(
    traversal: &Traversal,
    element: crate::ElementType,
    from: *mut u8,
    to: *mut u8,
) {
    // SAFETY: the caller's promise.
    unsafe { copy(traversal, Place::new(from, element), Place::new(to, element), Overflows::default()) }
}

/// The output's fastest axis, the input's fastest among the rest, and the others.
fn fastest_axes(traversal: &Traversal) -> (Axis, Axis, Vec<Axis>) {
    let mut others = traversal.axes[1..].to_vec();
    let fastest = (0..others.len()).min_by_key(|&axis| others[axis].input.unsigned_abs().wrapping_sub(1));
    let read = fastest.map_or(Axis::UNIT, |axis| others.remove(axis));
    (traversal.axes[0], read, others)
}

/// Long rows get a line of padding, so that a column spreads over the cache's sets.
pub(super) fn pitch(len: usize, size: usize) -> usize {
    if len * size > 2 * CACHE_LINE { len + CACHE_LINE / size } else { len }
}
