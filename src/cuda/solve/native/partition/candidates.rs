//! The kernel shapes that are worth an estimate.

use super::bands;
use super::channels::{channels, team};
use super::tile_shape::{TileShape, is_interleaved, shared_bytes_each, tile_shares_matrix};
use super::tiling::{Alignment, Tiling};
use crate::Operand;
use crate::cuda::driver::{LINE, Limits, SECTOR, VECTOR_BYTES, WARP};
use crate::cuda::solve::native::systems::Arrays;
use crate::cuda::solve::native::traits::{is_large, shares_kernel_with_neighbours, traffic};
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};

/// In rows. The partitions' tile states must stay small beside the data.
const SHORTEST_PARTITION: usize = 52;
/// A longer unrolled kernel gains nothing, unless its matrix is in a table.
const MOST_ROWS_PER_THREAD: usize = 32;

/// The choices that won somewhere in measurements.
pub(super) struct SearchSpace {
    /// The longest system that one thread takes.
    pub longest_alone: usize,
    pub rows_per_thread: Vec<usize>,
    /// Multiples of systems in a block.
    pub widths: Vec<usize>,
    /// About how many threads a block has, if it needs no passes and if it does.
    pub threads: &'static [usize],
    pub threads_in_passes: &'static [usize],
}

impl SearchSpace {
    fn for_problem(spec: &Spec) -> Self {
        if spec.form.is_wide() {
            return bands::search_space(spec);
        }
        let (size, is_large, is_interleaved) = (spec.arithmetic.size(), is_large(spec), is_interleaved(spec));
        let has_table = is_large && tile_shares_matrix(spec) && spec.batch >= 8;
        // Odd counts, and odd multiples of a vector, read runs of rows without bank conflicts.
        let (longest_alone, rows): (_, &[_]) = match (size, is_large, is_interleaved) {
            (16, false, _) => (5, &[5]),
            (_, false, false) if spec.n > 1 << 14 => (5, &[9, 13]),
            (_, false, _) => (5, &[5, 9]),
            (4, _, false) if has_table => (33, &[17, 24, 33, 40, 43, 48]),
            (8, _, false) if has_table => (17, &[12, 17, 24, 25, 33, 40]),
            (4, _, false) => (21, &[9, 12, 13, 17, 20]),
            (8, _, false) => (13, &[6, 9, 10, 13, 17]),
            (_, _, false) => (7, &[5, 7]),
            (4, _, true) => (7, &[8, 16, 24, 32]),
            (8, _, true) => (7, &[8, 12, 16, 22, 32]),
            (_, _, true) => (4, &[4, 8, 11, 15]),
        };
        let mut rows_per_thread = rows.to_vec();
        // With few bytes to move, instructions set the pace, and long threads spend the fewest.
        let moves_little = is_large && traffic(spec) / (spec.n * spec.batch) < 3 * size;
        rows_per_thread.extend_from_slice(&match (is_interleaved, has_table) {
            (true, true) if size <= 8 => vec![43],
            (false, _) if moves_little => vec![(128 / size) | 1, (256 / size).min(32) | 1],
            (false, _) if is_large && size == 4 && spec.n * channels(spec) > 900 => vec![33],
            _ => vec![],
        });

        let rhs = &spec.arrays[Operand::Rhs];
        let (stored, channels) = (rhs.element.size(), channels(spec));
        let widths = if is_interleaved {
            let run_bytes = if is_large && stored >= 4 { [64, 128, 256] } else { [32, 64, 128] };
            // Several sides need the room, so their runs are shorter.
            run_bytes.map(|bytes| bytes / stored / channels.min(2) * channels).to_vec()
        } else if has_table {
            [1, 8, 16, 32].map(|systems| (systems / channels).max(1) * channels).to_vec()
        } else {
            vec![channels]
        };
        let (threads, threads_in_passes): (&[_], &[_]) = match is_large {
            true if is_interleaved => (&[64, 128], &[128, 192, 256, 384]),
            true if has_table => (&[128, 256], &[128, 256]),
            true => (&[64, 128], &[128, 256]),
            false => (&[64, 128], &[128, 256]),
        };
        Self { longest_alone, rows_per_thread, widths, threads, threads_in_passes }
    }
}

/// The spec must be bundled.
pub(super) fn candidates(spec: &Spec, arrays: &Arrays, limits: &Limits) -> Vec<KernelShape> {
    let (space, side_by_side) = (SearchSpace::for_problem(spec), spec.batch_axes[0].extent * channels(spec));
    let takes_any_rows = is_large(spec) && is_interleaved(spec);
    let mut list = List { spec, space: &space, side_by_side, takes_any_rows, shapes: Vec::new() };
    if spec.n <= space.longest_alone {
        list.add(spec.n, 128, Split::Blocks(1));
    }
    // A few systems are best taken all at once, since their rows then follow one another.
    let or_all = |width: usize| if 2 * side_by_side <= 3 * width { side_by_side } else { width };
    for width in space.widths.iter().copied().map(or_all) {
        list.add_blocks(width);
        if !list.has_short_runs(width) {
            list.add_passes(width, arrays, limits);
        }
    }
    snug_widths(spec).into_iter().flatten().for_each(|width| list.add_passes(or_all(width), arrays, limits));
    if spec.form.block() > 1 && is_large(spec) {
        let lanes = WARP / channels(spec) * channels(spec);
        bands::ROWS_OF_SWEEPS.into_iter().for_each(|rows| list.add(rows, lanes, Split::Sweeps));
    }
    // This fits any device, however the arrays lie.
    if spec.form.block() > 1 {
        list.add(2, channels(spec), Split::Passes(4));
    } else if spec.form.is_pentadiagonal() {
        list.add(spec.n.min(5), channels(spec), Split::Passes(4));
    } else if spec.n > space.longest_alone || spec.form.is_of_rank() {
        let systems = space.widths[0].min(8).min(64 / spec.arithmetic.size());
        list.add(5, systems, Split::Passes(16 / channels(spec).div_ceil(4) as u16));
    }
    list.shapes
}

struct List<'a> {
    spec: &'a Spec,
    space: &'a SearchSpace,
    /// The most systems that a tile can take.
    side_by_side: usize,
    /// Runs of systems suit any count of rows, so a kernel of the problem's own can share them out evenly.
    takes_any_rows: bool,
    shapes: Vec<KernelShape>,
}

impl List<'_> {
    fn add(&mut self, rows: usize, systems: usize, split: Split) {
        let systems_per_block = systems.clamp(1, self.side_by_side) as u16;
        let rows = bands::suitable_rows(self.spec, rows);
        let split = match split {
            // A rank takes two passes even over rows that one block holds.
            Split::Blocks(1) if self.spec.form.is_of_rank() => {
                match u16::try_from(self.spec.n.div_ceil(rows)) {
                    Ok(strips) => Split::Passes(strips),
                    Err(_) => return,
                }
            }
            split => split,
        };
        let shape = KernelShape { rows_per_thread: rows as u16, systems_per_block, split };
        if !self.shapes.contains(&shape) {
            self.shapes.push(shape);
        }
    }

    fn usual_rows(&self) -> Vec<usize> {
        self.space.rows_per_thread.iter().copied().filter(|&rows| rows <= self.spec.n).collect()
    }

    /// Of each of a system's threads.
    fn rows(&self, strips: usize, most_rows: usize) -> usize {
        if self.takes_any_rows { self.spec.n.div_ceil(strips) } else { most_rows }
    }

    fn has_short_runs(&self, width: usize) -> bool {
        let run_bytes = width / self.spec.form.sides * self.spec.arrays[Operand::Rhs].element.size();
        self.takes_any_rows && width < self.side_by_side && run_bytes < LINE
    }

    /// Shapes in which one block, or one cluster, holds whole systems.
    fn add_blocks(&mut self, width: usize) {
        let (spec, n) = (self.spec, self.spec.n);
        let run_bytes = width / spec.form.sides * spec.arithmetic.size();
        // Bytes of one array in a block of a cluster. Less is not worth the barriers; more leaves no room for a second
        // block to overlap with.
        let cluster_bytes = if is_large(self.spec) { 6 << 10 } else { 1 << 10 }..=33 << 10;
        let suits_cluster = |blocks: usize| {
            let row_bytes = run_bytes * spec.form.block().pow(2) / team(spec);
            run_bytes <= LINE && cluster_bytes.contains(&(n.saturating_mul(row_bytes) / blocks))
        };
        for blocks in [1, 2, 3, 4, 6, 8].into_iter().filter(|&blocks| blocks == 1 || suits_cluster(blocks)) {
            for most_rows in self.usual_rows() {
                let strips = n.div_ceil(most_rows * blocks).max(2);
                let rows = self.rows(strips * blocks, most_rows);
                for threads in self.space.threads {
                    let (systems, split) =
                        ((threads / strips / width).max(1) * width, Split::Blocks(blocks as u16));
                    self.add(rows, systems, split);
                    // An odd count keeps a warp's reads of short runs in different banks.
                    self.add(rows | usize::from(self.has_short_runs(width)), systems, split);
                }
            }
        }
    }

    fn add_passes(&mut self, width: usize, arrays: &Arrays, limits: &Limits) {
        let (n, shortest) = (self.spec.n, SHORTEST_PARTITION / self.spec.form.block());
        let most_strips = self.space.threads_in_passes.iter().map(|threads| threads / width);
        for most_strips in most_strips.filter(|&strips| strips >= 2 && n > 3 * shortest) {
            let row_counts =
                match self.takes_any_rows && !tile_shares_matrix(self.spec) && !self.spec.form.is_wide() {
                    true => filling_rows(self.spec, arrays, width, most_strips, limits),
                    false => self.usual_rows(),
                };
            for most_rows in row_counts {
                let partitions = n.div_ceil(most_strips * most_rows);
                let strips = n.div_ceil(partitions * most_rows);
                let rows = self.rows(strips * partitions, most_rows);
                if partitions > 2 - usize::from(self.spec.form.is_of_rank()) && strips * rows >= shortest {
                    self.add(rows, width, Split::Passes(strips as u16));
                    self.add(rows, width, Split::Overlapped(strips as u16));
                }
            }
        }
    }
}

/// Widths at which unaligned runs of systems need the least padding. They follow the batch size.
fn snug_widths(spec: &Spec) -> Option<[usize; 3]> {
    let rhs = &spec.arrays[Operand::Rhs];
    let (size, stride) = (rhs.element.size(), rhs.row_stride);
    let (per_vector, per_sector) = ((VECTOR_BYTES / size) as isize, (SECTOR / size) as isize);
    let snug =
        |width: usize| width - (width as isize + per_vector - 1 - stride).rem_euclid(per_sector) as usize;
    let takes_runs = channels(spec) == 1 && !spec.form.is_ranged();
    let applies = takes_runs
        && is_interleaved(spec)
        && !tile_shares_matrix(spec)
        && !shares_kernel_with_neighbours(spec);
    (applies && stride % per_vector != 0).then(|| [128, 192, 256].map(|bytes| snug(bytes / size)))
}

/// The rows of a thread with which a few blocks just fill a multiprocessor. Blocks that wait for their neighbours keep
/// the memory busy only if they hold as many rows as possible.
fn filling_rows(spec: &Spec, arrays: &Arrays, systems: usize, strips: usize, limits: &Limits) -> Vec<usize> {
    const TRIED: usize = 8;
    let shape = KernelShape {
        rows_per_thread: TRIED as u16,
        systems_per_block: systems as u16,
        split: Split::Passes(strips as u16),
    };
    let Ok(tile) = TileShape::new(spec, shape, limits) else { return Vec::new() };
    let tiling = Tiling::new(spec, &tile, arrays, Alignment::Vector, limits);
    let slot_bytes = tiling.parameters.table_offset as usize;
    let rows = |blocks| {
        let room = shared_bytes_each(blocks, limits).saturating_sub(slot_bytes);
        (room * TRIED / (tiling.shared_bytes - slot_bytes).max(1)).min(MOST_ROWS_PER_THREAD)
    };
    (2..=4).map(rows).filter(|&rows| rows >= TRIED).collect()
}
