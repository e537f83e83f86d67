//! The axes along which a problem's systems lie.

use arrayvec::ArrayVec;

use super::{Operand, Operands};
use crate::Layout;

pub(crate) type BatchAxes = ArrayVec<BatchAxis, { Layout::MAX_AXES - 1 }>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BatchAxis {
    pub extent: usize,
    pub strides: Operands<isize>,
    pub status_stride: usize,
    /// Its extent is in proportion to what a call uses of the capacity.
    pub varies: bool,
}

impl BatchAxis {
    /// The axis of a batch that has one system.
    pub fn single<T>(operands: &Operands<T>) -> Self {
        Self { extent: 1, strides: operands.map(|_, _| 0), status_stride: 1, varies: false }
    }

    /// The equations of a block, as a GPU's kernels see them. They add nothing to the batch.
    #[cfg(feature = "cuda")]
    pub fn within_block(spec: &super::Spec) -> Self {
        let strides = spec.arrays.map(|_, array| array.block_strides[0]);
        Self { extent: spec.form.block(), strides, status_stride: 0, varies: false }
    }

    #[cfg(feature = "cuda")]
    pub fn is_within_block(&self) -> bool {
        self.status_stride == 0
    }

    /// Whether the systems along it have one matrix.
    pub fn shares_matrix(&self) -> bool {
        self.strides.iter().all(|(operand, &stride)| stride == 0 || !operand.is_of_matrix())
    }
}

/// Below this extent, the axis with the smallest stride leaves too many lanes idle to vectorise along.
const SHORT_AXIS: usize = 8;

pub(super) fn batch_axes(
    shape: &[usize],
    solve_axis: usize,
    varying: Option<usize>,
    strides: &Operands<[isize; Layout::MAX_AXES]>,
) -> BatchAxes {
    let mut axes = BatchAxes::new();
    let mut status_stride = 1;
    let continues = |inner: &BatchAxis, outer: &BatchAxis| {
        let mut strides = inner.strides.iter();
        strides.all(|(operand, stride)| {
            stride.checked_mul(inner.extent as isize) == Some(outer.strides[operand])
        })
    };
    for axis in (0..shape.len()).rev().filter(|&axis| axis != solve_axis && shape[axis] != 1) {
        let next = BatchAxis {
            extent: shape[axis],
            strides: strides.map(|_, strides| strides[axis]),
            status_stride,
            varies: varying == Some(axis),
        };
        status_stride *= next.extent;
        match axes.last_mut() {
            Some(inner) if !inner.varies && continues(inner, &next) => {
                (inner.extent, inner.varies) = (inner.extent * next.extent, next.varies);
            }
            _ => axes.push(next),
        }
    }
    if axes.is_empty() {
        axes.push(BatchAxis::single(strides));
    }
    axes.sort_by_key(|axis| (axis.extent < SHORT_AXIS, axis.strides[Operand::Solution].unsigned_abs()));
    axes
}
