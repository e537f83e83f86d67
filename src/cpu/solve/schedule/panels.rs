//! How a batch is split into panels: runs of systems along the first batch axis, which a worker takes whole.

use std::ops::{Range, RangeInclusive};

use crate::Operand;
use crate::cpu::prefetch::CACHE_LINE;
use crate::problem::{BatchAxis, Spec};

/// Where neighbouring systems are neighbours in memory, a panel's rows are this many cache lines long, since
/// memory is slow to give short runs. The shortest are worth leaving the cache for.
pub(super) const INTERLEAVED_TILES: RangeInclusive<usize> = 8..=16;

/// Short systems come several tiles to a panel, up to this many rows in all, to share the cost of starting one.
pub(super) const SHORT_PANEL_ROWS: usize = 256;

/// A panel has fewer tiles where it would otherwise outgrow this.
const PANEL_BYTES: usize = 3 << 19;

/// About the scratch for each row of a system: its four inputs, its ratio and its answer.
const ROW_WORDS: usize = 6;
/// Pivoting keeps three numbers in place of the ratio.
const PIVOTED_ROW_WORDS: usize = 8;

/// Streaming may keep an overwritten right-hand side too, and has this much for each system besides its rows.
const STREAMING_ROW_WORDS: usize = 7;
const STREAMING_SYSTEM_WORDS: usize = 26;

/// A thread may take this much scratch however small the problem is.
const LEAST_ALLOWANCE: usize = 1 << 20;

/// Aligning panels costs two ragged tiles in each run, which this many panels repay.
const PANELS_WORTH_ALIGNING: usize = 16;

/// Unknowns that are worth handing to a thread.
pub(super) const SHARE_UNKNOWNS: usize = 1 << 15;

/// More shares even out the threads; fewer leave fewer first panels, which nothing has prefetched.
const SHARES_PER_THREAD: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Panels {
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
    /// Runs that share their cache lines, as along a short last axis. Their panels take turns, so a line is fetched once.
    channels: usize,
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

    /// Panels for streaming, if they can be wide enough and follow one another. Its worker needs a tile too.
    pub fn streaming(spec: &Spec, lanes: usize, threads: usize) -> Option<Self> {
        let bytes = (spec.n * STREAMING_ROW_WORDS + STREAMING_SYSTEM_WORDS) * lanes * spec.arithmetic.size();
        let allowed = allowance(spec, threads).saturating_sub(tile_bytes(spec, lanes)) / bytes;
        let panels = Self::of_at_most(interleaved_tiles(spec, lanes).min(allowed), spec, lanes, threads);
        (INTERLEAVED_TILES.contains(&panels.tiles) && panels.count > panels.threads).then_some(panels)
    }

    /// Panels of as many `tiles` as the runs have, and as leave a panel for each thread.
    pub(super) fn of_at_most(tiles: usize, spec: &Spec, lanes: usize, threads: usize) -> Self {
        let axis = &spec.batch_axes[0];
        let (runs, in_run) = (spec.batch / axis.extent, axis.extent.div_ceil(lanes));
        Self::with_tiles(tiles.min(in_run * runs / threads), spec, lanes, threads)
    }

    /// Panels of as many `tiles` as the runs have.
    pub(super) fn with_tiles(tiles: usize, spec: &Spec, lanes: usize, threads: usize) -> Self {
        let tiles = tiles.clamp(1, spec.batch_axes[0].extent.div_ceil(lanes));
        let fit_cache = tile_bytes(spec, lanes) <= PANEL_BYTES;
        Self { tiles, threads, fit_cache, width: tiles * lanes, ..Self::default() }.covering(spec)
    }

    /// Panels of the same width for the systems of `spec`, on no more threads.
    pub fn covering(self, spec: &Spec) -> Self {
        let extent = spec.batch_axes[0].extent;
        let (per_run, least_share) = (
            extent.div_ceil(self.width),
            SHARE_UNKNOWNS.div_ceil(spec.n * spec.form.block() * self.width.min(extent)),
        );
        let count = per_run * (spec.batch / extent);
        let threads = (count / least_share).clamp(1, self.threads);
        let share = least_share.max(count / (threads * SHARES_PER_THREAD));
        Self { count, share, threads, per_run, channels: channels(spec), ..self }
    }

    /// Shifts interleaved panels so that their rows start on cache lines of the right-hand side, at `address`.
    /// Arrays from one allocator mostly have the same offset, so the others gain too.
    pub fn aligned(self, spec: &Spec, address: usize) -> Self {
        let (axis, rhs) = (&spec.batch_axes[0], &spec.arrays[Operand::Rhs]);
        let per_line = CACHE_LINE / rhs.element.size();
        let keeps_offset =
            [rhs.row_stride.unsigned_abs(), self.width].iter().all(|step| step.is_multiple_of(per_line));
        if axis.strides[Operand::Rhs] != 1 || !keeps_offset || self.per_run < PANELS_WORTH_ALIGNING {
            return self;
        }
        let skew = address % CACHE_LINE / rhs.element.size();
        let per_run = (axis.extent + skew).div_ceil(self.width);
        Self { count: self.count / self.per_run * per_run, per_run, skew, ..self }
    }

    /// The systems of a panel, numbered with the first batch axis as the fastest.
    pub fn systems(&self, spec: &Spec, index: usize) -> Range<usize> {
        let (channel, index) = (index % self.channels, index / self.channels);
        let (extent, end) = (spec.batch_axes[0].extent, (index % self.per_run + 1) * self.width - self.skew);
        let run = index / self.per_run * extent + channel * (spec.batch / self.channels);
        run + end.saturating_sub(self.width)..run + end.min(extent)
    }
}

/// Whether to solve `lanes` systems side by side. Long systems must fill the lanes and still occupy every thread,
/// unless they share their cache lines.
pub fn are_worth_lanes(spec: &Spec, lanes: usize, threads: usize) -> bool {
    let extent = spec.batch_axes[0].extent;
    match tile_bytes(spec, lanes) <= LEAST_ALLOWANCE {
        true => 4 * extent >= lanes,
        false => extent >= lanes && (spec.batch / lanes >= threads || is_interleaved(spec)),
    }
}

/// Whether a tile of `lanes` whole systems is more than a thread may hold.
pub fn are_long(spec: &Spec, lanes: usize, threads: usize) -> bool {
    tile_bytes(spec, lanes) > allowance(spec, threads)
}

/// The rows of a long system whose pivoted factors a thread may hold.
pub fn pivoted_rows(spec: &Spec, threads: usize) -> usize {
    let fitting = |bytes| bytes / (PIVOTED_ROW_WORDS * spec.arithmetic.size());
    match spec.n <= fitting(allowance(spec, threads.min(spec.batch))) {
        true => spec.n,
        false => fitting(LEAST_ALLOWANCE / 4).max(spec.n.isqrt()),
    }
}

/// The scratch that a thread may take: its share of a quarter of the operands' bytes.
pub(super) fn allowance(spec: &Spec, threads: usize) -> usize {
    let quarters = spec.arrays.values().map(|array| array.reach.len() / 4 * array.element.size());
    LEAST_ALLOWANCE.max(quarters.fold(0, usize::saturating_add) / threads)
}

fn interleaved_tiles(spec: &Spec, lanes: usize) -> usize {
    (PANEL_BYTES / tile_bytes(spec, lanes)).clamp(*INTERLEAVED_TILES.start(), *INTERLEAVED_TILES.end())
}

pub(super) fn is_interleaved(spec: &Spec) -> bool {
    spec.batch_axes[0].strides.iter().any(|(operand, &system)| {
        system != 0 && system.unsigned_abs() < spec.arrays[operand].row_stride.unsigned_abs()
    })
}

/// The systems of the last batch axes that lie within one row, if the first axis does not. Several sides take turns too,
/// for the sake of their matrix.
fn channels(spec: &Spec) -> usize {
    let row_stride = spec.arrays[Operand::Solution].row_stride.unsigned_abs();
    let is_channel = |axis: &&BatchAxis| axis.strides[Operand::Solution].unsigned_abs() < row_stride;
    match is_channel(&&spec.batch_axes[0]) {
        true => spec.form.sides,
        false => spec.batch_axes.iter().rev().take_while(is_channel).map(|axis| axis.extent).product(),
    }
}

fn tile_bytes(spec: &Spec, lanes: usize) -> usize {
    let (form, block) = (&spec.form, spec.form.block());
    // A wide row has its entries, their factors, which a periodic system doubles, and two vectors.
    let wide_words = block * (form.diagonals().len() * block * (2 + usize::from(spec.is_periodic())) + 2);
    spec.n
        .saturating_mul(if form.is_wide() { wide_words } else { ROW_WORDS } * lanes * spec.arithmetic.size())
}
