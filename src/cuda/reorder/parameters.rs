//! The structs of kernels/reorder/common.cuh.

use cudarc::driver::sys::CUdeviceptr;

use crate::Layout;
use crate::cuda::driver::{Divisor, mirrored};
use crate::reorder::Axis;

pub(super) const MOST_ARRAYS: usize = 8;

mirrored! {
    pub(super) struct Finish {
        pub gain: [f64; 3],
        pub overflows: CUdeviceptr,
    }

    pub(super) struct Arrays {
        pub inputs: [CUdeviceptr; MOST_ARRAYS],
        pub outputs: [CUdeviceptr; MOST_ARRAYS],
        pub finish: Finish,
        pub blocks: Divisor,
        pub unused: u32,
    }

    pub(super) struct AxisParameters {
        extent: u64,
        stride: [i64; 3],
    }
}

impl From<Axis> for AxisParameters {
    fn from(Axis { extent, input, output, mean, .. }: Axis) -> Self {
        Self { extent: extent as u64, stride: [input, output, mean].map(|stride| stride as i64) }
    }
}

mirrored! {
    pub(super) struct Axes {
        at: [AxisParameters; Layout::MAX_AXES],
        count: u64,
    }
}

impl Axes {
    pub fn new(axes: &[Axis]) -> Self {
        let at = std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(Axis::UNIT).into());
        Self { at, count: axes.len() as u64 }
    }
}
