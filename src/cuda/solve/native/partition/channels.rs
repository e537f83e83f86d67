//! Systems along a short last axis, which tiles take a bundle at a time. Mirrors kernels/solve/partition/channels.cuh.

use crate::Operand;
use crate::problem::{BatchAxis, Spec};

/// More are as fast when they are taken as any interleaved systems are.
const MOST_CHANNELS: usize = 16;
/// A thread that has whole blocks exchanges nothing, but larger ones leave it registers for too few rows.
const MOST_BYTES_OF_LONE_BLOCK: usize = 36;

/// The batch axis whose systems interleave with no gaps, if it is short. Several sides are channels too.
fn channel_axis(spec: &Spec) -> Option<usize> {
    if spec.form.block() > 1 {
        return None;
    } else if spec.form.sides > 1 {
        return Some(spec.batch_axes.len() - 1);
    }
    spec.batch_axes.iter().position(|axis| {
        let is_dense =
            |operand| axis.strides[operand] == 1 && spec.arrays[operand].row_stride == axis.extent as isize;
        (2..=MOST_CHANNELS).contains(&axis.extent)
            && !axis.varies
            && is_dense(Operand::Rhs)
            && is_dense(Operand::Solution)
    })
}

/// The lanes that share a block, each with one of its equations unless there is just one.
pub(super) fn team(spec: &Spec) -> usize {
    let block = spec.form.block();
    if block * block * spec.arithmetic.size() <= MOST_BYTES_OF_LONE_BLOCK { 1 } else { block }
}

/// The systems in a bundle. The lanes of a team count as such.
pub(super) fn channels(spec: &Spec) -> usize {
    channel_axis(spec).map_or(team(spec), |axis| spec.batch_axes[axis].extent)
}

/// The same problem with its channels as the last batch axis, so that the first counts bundles.
pub fn bundled(spec: &Spec) -> Spec {
    let mut spec = spec.clone();
    if let Some(axis) = channel_axis(&spec) {
        let channels = spec.batch_axes.remove(axis);
        if spec.batch_axes.is_empty() {
            spec.batch_axes.push(BatchAxis::single(&spec.arrays));
        }
        spec.batch_axes.push(channels);
    } else if spec.form.block() > 1 && !spec.batch_axes.iter().any(BatchAxis::is_within_block) {
        spec.batch_axes.push(BatchAxis::within_block(&spec));
    }
    spec
}
