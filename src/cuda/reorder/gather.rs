//! The launch of kernels/reorder/reorder_gather.cu, which takes any copy at all.

use super::parameters::{Arrays, Axes};
use crate::cuda::driver::{Family, Limits, mirrored, same_layout};
use crate::reorder::{Axis, Traversal};

pub(super) static FAMILY: Family =
    Family { file: "reorder/reorder_gather.cu", mirrors: || same_layout::<Parameters>("Parameters") };

pub(super) const THREADS: usize = 256;

mirrored! {
    pub(super) struct Parameters {
        arrays: Arrays,
        axes: Axes,
        elements: u64,
    }
}

impl Parameters {
    pub fn new(traversal: &Traversal) -> Self {
        Self {
            arrays: Arrays::default(),
            axes: Axes::new(&traversal.axes),
            elements: Axis::count(&traversal.axes) as u64,
        }
    }

    pub fn with(&self, arrays: Arrays) -> Self {
        Self { arrays, ..*self }
    }

    /// Blocks that give each element a thread.
    pub fn busy_blocks(&self) -> usize {
        (self.elements as usize).div_ceil(THREADS)
    }

    /// Enough to fill the device several times over; threads loop over the rest.
    pub fn blocks(&self, limits: &Limits) -> usize {
        self.busy_blocks().min(64 * limits.multiprocessors)
    }
}
