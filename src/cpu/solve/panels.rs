//! How a batch is cut into panels: runs of systems along the first batch axis, which a worker takes whole.

use std::ops::RangeInclusive;

use super::job::Region;
use super::prefetch::LINE;
use crate::Operand;
use crate::problem::Spec;

/// Where neighbouring systems are neighbours in memory, a panel's rows are this many cache lines long, since
/// memory is slow to give short runs. The shortest are worth leaving the cache for.
const INTERLEAVED_TILES: RangeInclusive<usize> = 4..=16;

/// With fewer tiles, a pipeline has too little to do while it waits for a division.
const LEAST_PIPED_TILES: usize = 8;

/// Short systems come several tiles to a panel, up to this many rows in all, to share the cost of starting one.
const SHORT_PANEL_ROWS: usize = 256;

/// A panel has fewer tiles where it would otherwise outgrow this.
const PANEL_BYTES: usize = 3 << 19;

/// About the scratch for each row of a system: its four inputs, its ratio and its answer.
const ROW_WORDS: usize = 6;
/// Pivoting keeps three numbers in place of the ratio.
const PIVOTED_ROW_WORDS: usize = 8;

/// A pipeline may keep an overwritten right-hand side too, and has this much for each system besides its rows.
const PIPED_ROW_WORDS: usize = 7;
const PIPED_SYSTEM_WORDS: usize = 26;

/// A thread may take this much scratch however small the problem is.
const LEAST_ALLOWANCE: usize = 1 << 20;

/// Aligning panels costs two ragged tiles in each run, which this many panels repay.
const PANELS_WORTH_ALIGNING: usize = 16;

/// Unknowns that are worth handing to a thread.
const SHARE_UNKNOWNS: usize = 1 << 15;

/// More shares even out the threads; fewer leave fewer first panels, which nothing has prefetched.
const SHARES_PER_THREAD: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub systems: usize,
    /// Where its first system lies, indexed by `Operand`.
    pub offsets: [isize; 5],
    pub first_status: usize,
}

impl Panel {
    pub const EMPTY: Self = Self { systems: 0, offsets: [0; 5], first_status: 0 };

    /// At most `systems` of its systems, from `first` on.
    #[inline(always)]
    pub fn part(&self, spec: &Spec, first: usize, systems: usize) -> Self {
        let strides = spec.batch_axes[0].strides;
        Self {
            systems: systems.min(self.systems - first),
            offsets: std::array::from_fn(|operand| self.offsets[operand] + first as isize * strides[operand]),
            first_status: self.status(spec, first),
        }
    }

    /// The status index of one of its systems.
    pub fn status(&self, spec: &Spec, system: usize) -> usize {
        self.first_status + system * spec.batch_axes[0].status_stride
    }

    /// All its rows.
    pub fn region(&self, spec: &Spec) -> Region {
        let strides = spec.batch_axes[0].strides;
        Region {
            first_row: 0,
            rows: spec.n,
            lanes: self.systems,
            offsets: self.offsets,
            strides: strides.to_array(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Panels {
    /// Tiles in a full panel.
    pub tiles: usize,
    pub count: usize,
    /// Panels that a thread takes at a time.
    pub share: usize,
    /// Threads that there is work for.
    pub threads: usize,
    /// Whether a panel is small enough to wait in the cache for its turn.
    pub fit_cache: bool,
    width: usize,
    per_run: usize,
    /// The systems that the first panel of each run lacks.
    skew: usize,
}

impl Panels {
    /// Panels of whole tiles of `lanes` systems.
    pub fn new(spec: &Spec, lanes: usize, threads: usize) -> Self {
        let for_memory = if lanes > 1 && is_interleaved(spec) { interleaved_tiles(spec, lanes) } else { 1 };
        let allowed = allowance(spec, threads) / tile_bytes(spec, lanes);
        Self::of_at_most(for_memory.max(SHORT_PANEL_ROWS / spec.n).min(allowed), spec, lanes, threads)
    }

    /// Panels for a pipeline, if they can be wide enough and follow one another. Its worker needs a tile too.
    pub fn piped(spec: &Spec, lanes: usize, threads: usize) -> Option<Self> {
        let bytes = (spec.n * PIPED_ROW_WORDS + PIPED_SYSTEM_WORDS) * lanes * spec.arithmetic.size();
        let allowed = allowance(spec, threads).saturating_sub(tile_bytes(spec, lanes)) / bytes;
        let panels = Self::of_at_most(interleaved_tiles(spec, lanes).min(allowed), spec, lanes, threads);
        (panels.tiles >= LEAST_PIPED_TILES && panels.count > panels.threads).then_some(panels)
    }

    /// Panels of as many `tiles` as the runs have, and as leave a panel for each thread.
    fn of_at_most(tiles: usize, spec: &Spec, lanes: usize, threads: usize) -> Self {
        let axis = &spec.batch_axes[0];
        let (runs, in_run) = (spec.batch / axis.extent, axis.extent.div_ceil(lanes));
        let tiles = tiles.min(in_run * runs / threads).clamp(1, in_run);
        let (width, per_run) = (tiles * lanes, in_run.div_ceil(tiles));
        let (count, least_share) = (per_run * runs, SHARE_UNKNOWNS.div_ceil(spec.n * width.min(axis.extent)));
        let threads = (count / least_share).clamp(1, threads);
        let share = least_share.max(count / (threads * SHARES_PER_THREAD));
        let fit_cache = tile_bytes(spec, lanes) <= PANEL_BYTES;
        Self { tiles, count, share, threads, fit_cache, width, per_run, skew: 0 }
    }

    /// Shifts interleaved panels so that their rows start on cache lines of the right-hand side, at `address`.
    /// Arrays from one allocator mostly have the same offset, so the others gain too.
    pub fn aligned(self, spec: &Spec, address: usize) -> Self {
        let (axis, rhs) = (&spec.batch_axes[0], &spec.arrays[Operand::Rhs]);
        let per_line = LINE / rhs.element.size();
        let keeps_offset =
            [rhs.row_stride.unsigned_abs(), self.width].iter().all(|step| step.is_multiple_of(per_line));
        if axis.strides[Operand::Rhs] != 1 || !keeps_offset || self.per_run < PANELS_WORTH_ALIGNING {
            return self;
        }
        let skew = address % LINE / rhs.element.size();
        let per_run = (axis.extent + skew).div_ceil(self.width);
        Self { count: self.count / self.per_run * per_run, per_run, skew, ..self }
    }

    pub fn get(&self, spec: &Spec, index: usize) -> Panel {
        let end = (index % self.per_run + 1) * self.width - self.skew;
        let first = end.saturating_sub(self.width);
        let systems = end.min(spec.batch_axes[0].extent) - first;
        let mut panel = Panel { systems, ..Panel::EMPTY };
        let mut rest = index / self.per_run * spec.batch_axes[0].extent + first;
        for axis in &spec.batch_axes {
            let position = rest % axis.extent;
            rest /= axis.extent;
            panel.first_status += position * axis.status_stride;
            for (offset, stride) in panel.offsets.iter_mut().zip(axis.strides.to_array()) {
                *offset += position as isize * stride;
            }
        }
        panel
    }
}

/// Whether to solve `lanes` systems side by side. Long systems must fill the lanes and still occupy every thread,
/// unless they share their cache lines.
pub(super) fn are_worth_lanes(spec: &Spec, lanes: usize, threads: usize) -> bool {
    let extent = spec.batch_axes[0].extent;
    match tile_bytes(spec, lanes) <= LEAST_ALLOWANCE {
        true => 4 * extent >= lanes,
        false => extent >= lanes && (spec.batch / lanes >= threads || is_interleaved(spec)),
    }
}

/// Whether a tile of `lanes` whole systems is more than a thread may hold.
pub(super) fn are_long(spec: &Spec, lanes: usize, threads: usize) -> bool {
    tile_bytes(spec, lanes) > allowance(spec, threads)
}

/// The rows of a long system whose pivoted factors a thread may hold.
pub(super) fn pivoted_rows(spec: &Spec, threads: usize) -> usize {
    let fitting = |bytes| bytes / (PIVOTED_ROW_WORDS * spec.arithmetic.size());
    match spec.n <= fitting(allowance(spec, threads.min(spec.batch))) {
        true => spec.n,
        false => fitting(LEAST_ALLOWANCE / 4).max(spec.n.isqrt()),
    }
}

/// The scratch that a thread may take: its share of a quarter of the operands' bytes.
fn allowance(spec: &Spec, threads: usize) -> usize {
    let quarters = spec.arrays.values().map(|array| array.reach.len() / 4 * array.element.size());
    LEAST_ALLOWANCE.max(quarters.fold(0, usize::saturating_add) / threads)
}

fn interleaved_tiles(spec: &Spec, lanes: usize) -> usize {
    (PANEL_BYTES / tile_bytes(spec, lanes)).clamp(*INTERLEAVED_TILES.start(), *INTERLEAVED_TILES.end())
}

fn is_interleaved(spec: &Spec) -> bool {
    Operand::ALL.iter().any(|&operand| {
        let system = spec.batch_axes[0].strides[operand];
        system != 0 && system.unsigned_abs() < spec.arrays[operand].row_stride.unsigned_abs()
    })
}

fn tile_bytes(spec: &Spec, lanes: usize) -> usize {
    spec.n.saturating_mul(ROW_WORDS * lanes * spec.arithmetic.size())
}
