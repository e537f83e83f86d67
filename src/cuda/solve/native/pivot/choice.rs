//! Which kernel pivots, how long it should take, and how much scratch it may have.

use crate::Operand;
use crate::cuda::Limits;
use crate::cuda::solve::native::traits::{LAUNCH, floor_us, width_factor};
use crate::problem::Spec;

/// One thread solves this many rows about as soon as a tree would.
pub(super) const MOST_ROWS_SERIAL_FIRST: usize = 32;
/// Up to here, factors beat a tree however few the systems are.
const MOST_ROWS_ALWAYS_FACTORED: usize = 256;
/// No thread is ever left alone with a longer tridiagonal system.
const MOST_SERIAL_ROWS: usize = 4096;

/// What a plan's scratch may take: a tenth of the input, or 64 MiB if that is more.
pub(super) fn scratch_allowance(spec: &Spec) -> usize {
    let input_bytes = spec
        .arrays
        .iter()
        .filter(|&(operand, _)| operand != Operand::Solution)
        .map(|(_, array)| array.reach.len() * array.element.size())
        .fold(0, usize::saturating_add);
    (input_bytes / 10).max(64 << 20)
}

/// A thread to each system does less work, but needs many systems to fill the device. Wide systems have no tree.
pub(super) fn prefers_serial(spec: &Spec, limits: &Limits) -> bool {
    spec.n <= MOST_ROWS_SERIAL_FIRST
        || spec.form.is_wide()
        || (spec.n <= MOST_SERIAL_ROWS && serial_us(spec, limits) < tree_us(spec, limits))
}

/// Only a serial LU can use factors.
pub fn stores_factors(spec: &Spec, limits: &Limits) -> bool {
    spec.form.block() == 1 && (spec.n <= MOST_ROWS_ALWAYS_FACTORED || prefers_serial(spec, limits))
}

pub fn pivoting_us(spec: &Spec, limits: &Limits) -> f64 {
    if prefers_serial(spec, limits) { serial_us(spec, limits) } else { tree_us(spec, limits) }
}

/// A tree is bound by its instructions, whatever is stored, unless the rows of a system lie far apart.
fn tree_us(spec: &Spec, limits: &Limits) -> f64 {
    let words = spec.arithmetic.size() as f64 / 4.0;
    let per_row = match spec.arrays[Operand::Rhs].row_stride.unsigned_abs() {
        ..=1 => 0.0044 * words,
        stride => 0.0094 * width_factor(spec) * (stride as f64 / 2048.0).clamp(1.0, 4.25),
    };
    let phases_us = if spec.n <= 256 { 8.0 } else { 25.0 };
    LAUNCH + phases_us + per_row * spec.n as f64 * spec.batch as f64 / limits.multiprocessors as f64
}

/// With a thread to each system, either memory or one thread's way down and back sets the pace.
fn serial_us(spec: &Spec, limits: &Limits) -> f64 {
    LAUNCH + (2.8 * floor_us(spec, limits)).max(0.6 * width_factor(spec) * spec.n as f64)
}
