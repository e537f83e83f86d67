//! Which problems are first tried in one pass, and how they are cut for that.

use super::panels::{
    INTERLEAVED_TILES, Panels, SHARE_UNKNOWNS, SHORT_PANEL_ROWS, allowance, are_long, is_interleaved,
};
use crate::Accuracy;
use crate::cpu::solve::methods::SHARED_TILES;
use crate::problem::{Ends, Spec};

/// The rows of an interval of systems that lie side by side: enough for (-10, 21, -10) to forget a guess in `f64`.
const INTERVAL_ROWS: usize = 192;

/// Beyond these rows, intervals are faster than whole systems, which leave the caches.
const MOST_WHOLE_ROWS: usize = 1 << 15;
const MOST_WHOLE_INTERLEAVED_ROWS: usize = 2048;

/// A thread also eliminates the intervals on either side of its own, which this many repay.
const LEAST_INTERVALS: usize = 8;

/// Each thread keeps this many numbers for each row of a shared matrix.
const SHARED_ROW_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub struct OnePass {
    pub panels: Panels,
    /// Of an interval of systems that lie side by side. With `None`, the lanes are partitions of one system.
    pub rows: Option<usize>,
    pub shares_matrix: bool,
    /// Those that may work on one panel.
    pub threads: usize,
}

impl OnePass {
    /// For a shared matrix or long systems, in tiles of `lanes`.
    pub fn of(spec: &Spec, lanes: usize, threads: usize) -> Option<Self> {
        if spec.ends != Ends::Open
            || spec.accuracy == Accuracy::Pivoted
            || lanes == 1
            || spec.form.is_composed()
        {
            return None;
        }
        let (n, axis, is_interleaved) = (spec.n, &spec.batch_axes[0], is_interleaved(spec));
        let (bytes, spare) = (n.saturating_mul(spec.arithmetic.size()), allowance(spec, threads) / 2);
        let shares_matrix = axis.shares_matrix() && axis.extent >= lanes && bytes <= spare / SHARED_ROW_WORDS;
        let tiles = if is_interleaved { *INTERLEAVED_TILES.end() } else { SHARED_TILES };

        // In place, intervals take two passes, so whole systems are better wherever they fit.
        let prefers_whole =
            spec.in_place || n <= if is_interleaved { MOST_WHOLE_INTERLEAVED_ROWS } else { MOST_WHOLE_ROWS };
        let whole_tiles = spare / bytes / (2 * lanes) / SHARED_TILES * SHARED_TILES;
        if prefers_whole && shares_matrix && whole_tiles > 0 {
            let panels = Panels::of_at_most(
                tiles.max(2 * SHORT_PANEL_ROWS / n).min(whole_tiles),
                spec,
                lanes,
                threads,
            );
            return Some(Self { panels, rows: Some(n), shares_matrix, threads: 1 });
        } else if prefers_whole && !are_long(spec, lanes, threads) {
            return None;
        }

        let is_side_by_side = shares_matrix || (is_interleaved && 4 * axis.extent > lanes);
        let (tiles, systems) = if is_side_by_side { (tiles, lanes) } else { (1, 1) };
        let panels = Panels::with_tiles(tiles, spec, systems, threads);
        let least_unknowns = SHARE_UNKNOWNS.max(LEAST_INTERVALS * INTERVAL_ROWS * panels.tiles * lanes);
        let threads = threads
            .div_ceil(panels.threads)
            .min(n.saturating_mul(panels.tiles * systems) / least_unknowns)
            .max(1);
        Some(Self { panels, rows: is_side_by_side.then_some(INTERVAL_ROWS), shares_matrix, threads })
    }
}
