//! What a problem's layout and size mean for every native kernel. Times are microseconds on an H100, from which other
//! devices are scaled.

use crate::cuda::Limits;
use crate::problem::{ArraySpec, Spec};
use crate::strategy::KernelShape;
use crate::{Accuracy, Operand};

/// With fewer unknowns than this, a solve's time goes on latency rather than on moving bytes.
const FEWEST_UNKNOWNS_OF_LARGE: usize = 1 << 19;
pub(super) const LAUNCH: f64 = 5.9;
/// What an H100's memory delivers.
const BYTES_PER_US: f64 = 3.102e6;

/// The bytes that any solve must move.
pub(super) fn traffic(spec: &Spec) -> usize {
    let bytes = |(operand, array): (Operand, &ArraySpec)| {
        let buffers = if operand.is_of_matrix() { 1 } else { spec.form.sides };
        array
            .reach
            .len()
            .min((spec.n * spec.per_side()).saturating_mul(spec.form.entries(operand)))
            .saturating_mul(buffers * array.element.size())
    };
    spec.arrays.iter().map(bytes).fold(0, usize::saturating_add)
}

pub(super) fn floor_us(spec: &Spec, limits: &Limits) -> f64 {
    traffic(spec) as f64 / BYTES_PER_US * limits.memory_slowness()
}

/// How much longer arithmetic takes than in f32.
pub(super) fn width_factor(spec: &Spec) -> f64 {
    (spec.arithmetic.size() as f64 / 4.0).powf(0.6)
}

pub(super) fn is_large(spec: &Spec) -> bool {
    spec.unknowns() >= FEWEST_UNKNOWNS_OF_LARGE
}

/// Whether the problem gets a kernel fixed to its tiling. That saves a small one two microseconds and costs a second
/// to compile, so small ones share kernels, except at the few sizes that are commonest.
pub(super) fn is_worth_fixing(spec: &Spec) -> bool {
    is_large(spec) || (spec.n.is_power_of_two() && (32..=2048).contains(&spec.n))
}

/// Whether a fixed kernel also serves other batch sizes, whatever their alignment. That costs a few percent, which the
/// largest problems do not pay.
pub(super) fn shares_kernel_with_neighbours(spec: &Spec) -> bool {
    spec.unknowns() < 1 << 24
}

/// Whether there is no fast method to try first. A strip of five diagonals needs two rows.
pub(super) fn pivots_all(spec: &Spec) -> bool {
    spec.accuracy == Accuracy::Pivoted || has_no_strips(spec)
}

pub(super) fn has_no_strips(spec: &Spec) -> bool {
    spec.form.is_pentadiagonal() && spec.n == 1
}

/// Whether the shape overwrites a right-hand side before it knows that repair will not want it, or that its
/// neighbours have read it.
pub(crate) fn needs_backup(spec: &Spec, shape: KernelShape) -> bool {
    let (has_passes, checks) = (shape.split.has_passes(), spec.accuracy != Accuracy::Unchecked);
    if spec.overwrites_neighbours() { has_passes || checks } else { spec.in_place && has_passes && checks }
}

/// Whether, in most arrays, neighbouring systems lie closer together than neighbouring rows.
pub(super) fn systems_first(spec: &Spec) -> bool {
    let distances = spec.arrays.iter().map(|(operand, array)| {
        (spec.batch_axes[0].strides[operand].unsigned_abs(), array.row_stride.unsigned_abs())
    });
    let votes =
        distances.filter(|&(system, row)| system > 0 && row > 0).map(|(system, row)| row.cmp(&system) as i32);
    votes.sum::<i32>() > 0
}

/// Whether the systems of a tile have one matrix, in all their rows.
pub(super) fn shares_matrix(spec: &Spec) -> bool {
    !spec.form.is_ranged() && spec.batch_axes[0].shares_matrix()
}
