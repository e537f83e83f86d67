//! How a batch is cut into panels: runs of systems along the first batch axis, which a worker takes whole.

use super::prefetch::RUN_LINES;
use crate::Operand;
use crate::problem::Spec;

/// Where neighbouring systems are neighbours in memory, a panel's rows are up to this many cache lines long,
/// since memory is slow to give short runs.
const MOST_TILES: usize = 8;

/// Rows are `RUN_LINES` long instead where a tile is no larger than this, so that the panel stays near the core.
const SMALL_TILE_BYTES: usize = 16 << 10;

/// Short systems come several tiles to a panel, up to this many rows in all, to share the cost of starting one.
const SHORT_PANEL_ROWS: usize = 256;

/// A panel has fewer tiles where it would otherwise outgrow this.
const PANEL_BYTES: usize = 2 << 20;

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
}

impl Panels {
    /// Panels of whole tiles of `lanes` systems.
    pub fn new(spec: &Spec, lanes: usize, threads: usize) -> Self {
        let axis = &spec.batch_axes[0];
        let runs = spec.batch / axis.extent;
        let is_interleaved = |operand: &Operand| {
            let (system, row) = (axis.strides[*operand as usize], spec.arrays[*operand as usize].row_stride);
            system != 0 && system.unsigned_abs() < row.unsigned_abs()
        };
        let run_tiles = if tile_bytes(spec, lanes) <= SMALL_TILE_BYTES { RUN_LINES } else { MOST_TILES };
        let wanted = if lanes > 1 && Operand::ALL.iter().any(is_interleaved) { run_tiles } else { 1 };
        let most = wanted.max(SHORT_PANEL_ROWS / spec.n);
        let in_run = axis.extent.div_ceil(lanes);
        let tiles =
            (PANEL_BYTES / tile_bytes(spec, lanes)).min(in_run * runs / threads).clamp(1, most.min(in_run));
        let (width, per_run) = (tiles * lanes, in_run.div_ceil(tiles));
        let (count, least_share) = (per_run * runs, SHARE_UNKNOWNS.div_ceil(spec.n * width.min(axis.extent)));
        let threads = (count / least_share).clamp(1, threads);
        let share = least_share.max(count / (threads * SHARES_PER_THREAD));
        let fit_cache = tile_bytes(spec, lanes) <= PANEL_BYTES;
        Self { tiles, count, share, threads, fit_cache, width, per_run }
    }

    pub fn get(&self, spec: &Spec, index: usize) -> Panel {
        let first = index % self.per_run * self.width;
        let systems = self.width.min(spec.batch_axes[0].extent - first);
        let mut panel = Panel { systems, offsets: [0; 5], first_status: 0 };
        let mut rest = index / self.per_run * spec.batch_axes[0].extent + first;
        for axis in &spec.batch_axes {
            let position = rest % axis.extent;
            rest /= axis.extent;
            panel.first_status += position * axis.status_stride;
            for (offset, stride) in panel.offsets.iter_mut().zip(axis.strides) {
                *offset += position as isize * stride;
            }
        }
        panel
    }
}

/// Whether to solve `lanes` systems side by side. Long systems must fill the lanes, and still occupy every thread.
pub(super) fn are_worth_lanes(spec: &Spec, lanes: usize, threads: usize) -> bool {
    let extent = spec.batch_axes[0].extent;
    match tile_bytes(spec, lanes) <= PANEL_BYTES {
        true => 4 * extent >= lanes,
        false => extent >= lanes && spec.batch / lanes >= threads,
    }
}

/// About the scratch for one tile: its four inputs, its ratios and its answer.
fn tile_bytes(spec: &Spec, lanes: usize) -> usize {
    spec.n.saturating_mul(6 * lanes * spec.arithmetic.size())
}
