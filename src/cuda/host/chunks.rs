//! A problem as chunks of systems, each of which is a dense problem of its own on the device.

use std::cmp::Reverse;

use super::boxes::Boxes;
use super::transfer::Transfer;
use crate::problem::{BatchAxis, Operands, Spec};
use crate::reorder::Axis;
use crate::{ElementType, Layout, Operand, Result};

/// Enough to hide the cost of starting each copy.
const CHUNK_UNKNOWNS: usize = 1 << 20;
/// Long systems get larger chunks. With fewer systems than this, pivoting leaves the GPU idle.
const FEWEST_SYSTEMS: usize = 1024;
/// A chunk of interleaved systems takes a little of every row, and short rows are copied more slowly.
const FEWEST_INTERLEAVED_SYSTEMS: usize = 4096;
const MOST_CHUNK_UNKNOWNS: usize = 1 << 24;

pub(super) struct Chunks {
    /// By rising stride in the solution, so that a chunk's systems lie together on the host.
    axes: Vec<BatchAxis>,
    cut: Boxes,
    /// That of a full chunk, and then that of a shorter one if some are.
    pub forms: Vec<Form>,
}

/// What chunks of one shape have in common.
pub(super) struct Form {
    pub spec: Spec,
    pub arrays: Operands<Transfer>,
    pub statuses: Transfer,
}

pub(super) struct Chunk {
    /// An index into `Chunks::forms`.
    pub form: usize,
    /// The bytes from the origin of each host array to that of the chunk.
    pub offsets: Operands<isize>,
    pub first_status: usize,
}

impl Chunks {
    /// The systems in a chunk where memory is no object.
    pub fn best_size(spec: &Spec) -> usize {
        let is_interleaved = spec.arrays[Operand::Solution].row_stride.unsigned_abs() > spec.form.block();
        // Blocks count as the unknowns that would have as many entries.
        let unknowns = spec.n.saturating_mul(spec.form.entries(Operand::Diag));
        let fewest = if is_interleaved { FEWEST_INTERLEAVED_SYSTEMS } else { FEWEST_SYSTEMS }
            .min(MOST_CHUNK_UNKNOWNS / unknowns);
        (CHUNK_UNKNOWNS / unknowns).max(fewest).clamp(1, spec.per_side())
    }

    /// The spec must not be empty.
    pub fn new(spec: &Spec, most_systems: usize) -> Result<Self> {
        // A chunk takes every side of its systems.
        let mut axes = spec.batch_axes[..spec.batch_axes.len() - usize::from(spec.form.sides > 1)].to_vec();
        axes.sort_by_key(|axis| axis.strides[Operand::Solution].unsigned_abs());
        let cut = Boxes::new(axes.iter().map(|axis| axis.extent).collect(), most_systems);
        let form = |shape: Vec<usize>| {
            Form::new(
                spec,
                axes.iter().zip(shape).map(|(&axis, extent)| BatchAxis { extent, ..axis }).collect(),
            )
        };
        let forms = cut.shapes().into_iter().map(form).collect::<Result<_>>()?;
        Ok(Self { axes, cut, forms })
    }

    pub fn count(&self) -> usize {
        self.cut.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = Chunk> {
        self.cut.parts().map(|part| Chunk {
            form: part.shape,
            offsets: self.forms[0].spec.arrays.map(|operand, array| {
                part.offset(self.axes.iter().map(|axis| axis.strides[operand]))
                    * array.element.size() as isize
            }),
            first_status: part.offset(self.axes.iter().map(|axis| axis.status_stride as isize)) as usize,
        })
    }
}

impl Form {
    fn new(whole: &Spec, mut axes: Vec<BatchAxis>) -> Result<Self> {
        // The chunk's statuses are then in the order that they have on the host.
        axes.sort_by_key(|axis| Reverse(axis.status_stride));
        let (mut layouts, mut arrays) = (Operands::NONE, Operands::NONE);
        for (operand, array) in whole.arrays.iter() {
            let rows = whole.rows_of(operand);
            let batch = axes.iter().map(|axis| (axis.extent, axis.strides[operand]));
            let mut block_strides = array.block_strides[..whole.form.block_axes(operand)].to_vec();
            // The chunk's own problem transposes the blocks again.
            if whole.transposed {
                block_strides.reverse();
            }
            let within_block = block_strides.iter().map(|&stride| (whole.form.block(), stride));
            let (layout, transfer) =
                packed(array.element, batch.chain([(rows, array.row_stride)]).chain(within_block))?;
            layouts.insert(operand, with_whole_blocks(layout, whole.form.block(), &block_strides)?);
            arrays.insert(operand, transfer);
        }
        let sides = whole.batch_axes.last().filter(|_| whole.form.sides > 1);
        let statuses = sides.into_iter().chain(&axes).map(|axis| (axis.extent, axis.status_stride as isize));
        Ok(Self {
            spec: whole.with_layouts(layouts)?,
            arrays,
            statuses: packed(ElementType::U8, statuses)?.1,
        })
    }
}

/// The device's layout for a host array of these extents and strides, and the way between them. It is dense, has
/// its axes in the same order, and holds what is shared once.
fn packed(element: ElementType, axes: impl Iterator<Item = (usize, isize)>) -> Result<(Layout, Transfer)> {
    let (shape, strides): (Vec<_>, Vec<_>) =
        axes.map(|(extent, stride)| (if stride == 0 { extent.min(1) } else { extent }, stride)).unzip();
    let forwards: Vec<_> = strides.iter().map(|stride| stride.abs()).collect();
    let layout = Layout::new(0, &shape, &forwards)?.dense_like(&shape)?;
    let axes = shape.iter().zip(strides).zip(layout.strides());
    let axes = axes.map(|((&extent, input), &output)| Axis { extent, input, output, ..Axis::UNIT });
    Ok((layout, Transfer::new(element, axes.collect())))
}

/// Blocks are never broadcast, so an axis of theirs that is held once keeps its extent.
fn with_whole_blocks(packed: Layout, block: usize, host_strides: &[isize]) -> Result<Layout> {
    let (mut shape, mut strides) = (packed.shape().to_vec(), packed.strides().to_vec());
    let first = shape.len() - host_strides.len();
    for axis in (first..shape.len()).filter(|axis| host_strides[axis - first] == 0) {
        (shape[axis], strides[axis]) = (block, 0);
    }
    Layout::new(0, &shape, &strides)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Problem;

    fn chunks_of(problem: &Problem<f32>) -> Chunks {
        let spec = Spec::new(problem).unwrap();
        Chunks::new(&spec, Chunks::best_size(&spec)).unwrap()
    }

    #[test]
    fn neither_padding_nor_copies_of_a_shared_matrix_reach_the_device() {
        let problem = Problem::new(Layout::padded(100, 7, 128))
            .with_layout(Operand::Diag, Layout::c_order(&[100]).unwrap())
            .with_layout(Operand::Upper, Layout::scalar());
        let bytes: Vec<_> = chunks_of(&problem).forms[0].arrays.values().map(Transfer::bytes).collect();
        assert_eq!(bytes, [2800, 400, 4, 2800, 2800]);
    }

    #[test]
    fn blocks_may_be_empty_or_repeat_an_entry() {
        let blocks = |n| Problem::new(Layout::c_order(&[7, n, 3]).unwrap()).with_blocks();
        let bytes = |problem| chunks_of(&problem).forms[0].arrays[Operand::Lower].bytes();
        assert_eq!(bytes(blocks(1).with_short_off_diagonals()), 0);
        let repeating = Layout::new(0, &[7, 5, 3, 3], &[15, 3, 1, 0]).unwrap();
        assert_eq!(bytes(blocks(5).with_layout(Operand::Lower, repeating)), 4 * 7 * 5 * 3);
    }

    #[test]
    fn the_usual_layouts_take_one_copy_for_each_array_of_a_chunk() {
        let grid = Layout::c_order(&[200, 300, 400]).unwrap();
        let batches =
            [Layout::strided(64, 1 << 20), Layout::padded(60, 1 << 19, 64), Layout::interleaved(4096, 9001)];
        let along = (0..3).map(|axis| Problem::new(grid).along(axis));
        for problem in batches.map(Problem::new).into_iter().chain(along) {
            let chunks = chunks_of(&problem);
            assert!(chunks.count() >= 3, "{problem:?}");
            for array in chunks.forms.iter().flat_map(|form| form.arrays.values()) {
                assert_eq!(array.rectangles().map(Iterator::count), Some(1), "{problem:?}");
            }
        }
    }
}
