//! The launch of kernels/reorder/reorder_gather.cu, which takes any copy at all.

use bytemuck::{Pod, Zeroable};

use super::parameters::{Arrays, Axes};
use crate::cuda::Limits;
use crate::cuda::driver::compile::Family;
use crate::cuda::driver::compile::mirror::{mirror, same_layout};
use crate::reorder::{Axis, Walk};

pub(super) static FAMILY: Family =
    Family { file: "reorder/reorder_gather.cu", mirrors: || same_layout::<Parameters>("Parameters") };

pub(super) const THREADS: usize = 256;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Parameters {
    arrays: Arrays,
    axes: Axes,
    elements: u64,
}
mirror!(Parameters: arrays, axes, elements);

impl Parameters {
    pub fn new(walk: &Walk) -> Self {
        Self {
            arrays: Arrays::default(),
            axes: Axes::new(&walk.axes),
            elements: Axis::count(&walk.axes) as u64,
        }
    }

    pub fn with(&self, arrays: Arrays) -> Self {
        Self { arrays, ..*self }
    }

    /// Enough to fill the device several times over; threads loop over the rest.
    pub fn blocks(&self, limits: &Limits) -> usize {
        (self.elements as usize).div_ceil(THREADS).min(64 * limits.multiprocessors)
    }
}
