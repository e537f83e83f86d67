//! How long a cuSPARSE strategy takes under the contract: packing, the routine, and the check.
//!
//! The constants are a least-squares fit, in the logarithm of the time, to an H100 with CUDA 13.0.
//! `cargo bench --bench tuner -- fit` prints such data. Other cards scale by their multiprocessors, cache,
//! bandwidth and rate of f64.

use super::Packing;
use crate::cuda::Limits;
use crate::cuda::cusparse::{Algorithm, Routine};
use crate::problem::Spec;
use crate::{Accuracy, ElementType, Operand};

const BYTES_PER_US: f64 = 3.01e6;
/// The fixed cost of the launches of one solve.
const LAUNCHES_US: f64 = 10.0;
/// The cache serves the rest of what packing and checking move.
const SHARE_FROM_MEMORY: f64 = 0.9;
/// Up to here `gtsv2StridedBatch` pads n to a power of two, and solves each system in one block.
const MOST_PADDED_ROWS: usize = 512;

/// About how many arithmetic instructions a real row takes in a routine, and in the check. These are not fitted.
const OPERATIONS_OF_SWEEP: f64 = 30.0;
const OPERATIONS_OF_REDUCTION: f64 = 60.0;
const OPERATIONS_OF_CHECK: f64 = 20.0;

/// How much longer `gpsvInterleavedBatch` takes than `gtsvInterleavedBatch` with QR. It is not fitted either.
const PENTADIAGONAL_OVER_QR: f64 = 1.4;

/// A figure for each of f32, f64, c32 and c64.
type ByType = [f64; 4];

/// `gtsvInterleavedBatch` gives each system a thread, so few systems take as long as many: n times the
/// latency of a row.
struct Sweep {
    row_us: ByType,
    /// What a row gains, as a share, once it spans several cache lines.
    wide_row: f64,
    /// What a row gains once the arrays have left the cache, and the share of the cache that one array has
    /// when half of that is felt.
    miss_us: f64,
    half_missing: f64,
    /// Effective passes over an array: for any n, and more for systems too long to be cached on the way back.
    passes: f64,
    long_passes: f64,
}

#[rustfmt::skip]
const SWEEPS: [Sweep; 3] = [
    Sweep { row_us: [0.398, 0.448, 0.467, 0.468], wide_row: 0.53, miss_us: 0.885, half_missing: 0.243, passes: 5.54, long_passes: 11.3 },
    Sweep { row_us: [0.261, 0.294, 0.316, 0.356], wide_row: 0.54, miss_us: 0.594, half_missing: 0.200, passes: 3.81, long_passes: 15.6 },
    Sweep { row_us: [0.360, 0.439, 0.496, 0.625], wide_row: 0.36, miss_us: 0.504, half_missing: 0.213, passes: 5.68, long_passes: 12.9 },
];

pub(crate) fn estimated_us(spec: &Spec, packing: &Packing, limits: &Limits) -> f64 {
    let (routine_us, operations) = match packing.routine {
        Routine::Interleaved(algorithm) => {
            (interleaved_us(spec, packing, algorithm, limits), OPERATIONS_OF_SWEEP)
        }
        Routine::Pentadiagonal => (
            PENTADIAGONAL_OVER_QR * interleaved_us(spec, packing, Algorithm::Qr, limits),
            2.0 * OPERATIONS_OF_SWEEP,
        ),
        _ => (strided_us(spec, limits), OPERATIONS_OF_REDUCTION),
    };
    let operations =
        operations + if spec.accuracy == Accuracy::Unchecked { 0.0 } else { OPERATIONS_OF_CHECK };
    let rows_each = spec.n as f64 * spec.batch as f64 / limits.multiprocessors as f64;
    let around_us = SHARE_FROM_MEMORY * bytes_around(spec, packing) / BYTES_PER_US * limits.memory_slowness();
    LAUNCHES_US + around_us + routine_us + limits.extra_arithmetic_us(spec.arithmetic, rows_each * operations)
}

/// What is moved before and after the routine.
fn bytes_around(spec: &Spec, packing: &Packing) -> f64 {
    let dense = packing.array_bytes() as f64;
    let given = |operand: Operand| {
        let array = &spec.arrays[operand];
        array.reach.len().min(spec.n * spec.batch) as f64 * array.element.size() as f64
    };
    let packed: f64 = packing.packs.iter().map(|pack| given(pack.operand) + dense).sum();
    let stored = if packing.copied.contains(&Operand::Rhs) { given(Operand::Solution) } else { 0.0 };
    let read = match spec.accuracy {
        Accuracy::Unchecked if packing.unpack.is_none() => 0.0,
        Accuracy::Unchecked => dense,
        _ => {
            dense + packing.routine.diagonals().iter().copied().chain([Operand::Rhs]).map(given).sum::<f64>()
        }
    };
    packed + read + stored
}

fn strided_us(spec: &Spec, limits: &Limits) -> f64 {
    // The fit cannot tell instructions from traffic, so the scarcer of the two sets the pace.
    let slowness =
        (Limits::H100.multiprocessors as f64 / limits.multiprocessors as f64).max(limits.memory_slowness());
    let (batch, padded) = (spec.batch as f64, spec.n.next_power_of_two() as f64);
    let steps = padded.log2().max(5.0);
    if spec.n <= MOST_PADDED_ROWS {
        let row_us = (17.8e-6 + 2.92e-6 * steps) * pick([1.0, 1.69, 1.39, 2.76], spec);
        // However short a system is, it costs the start of a block.
        1.22 * steps + soft_max(1.32e-3, padded * row_us, 3.0) * batch * slowness
    } else {
        2.24 * steps + 55.7e-6 * pick([1.0, 1.68, 1.73, 3.27], spec) * spec.n as f64 * batch * slowness
    }
}

fn interleaved_us(spec: &Spec, packing: &Packing, algorithm: Algorithm, limits: &Limits) -> f64 {
    let (sweep, n, bytes) = (&SWEEPS[algorithm as usize], packing.rows as f64, packing.array_bytes() as f64);
    let missing = 1.0 / (1.0 + (sweep.half_missing * limits.l2_bytes as f64 / bytes).powi(2));
    let width = (bytes / n / 512.0).min(1.0);
    let row_us = pick(sweep.row_us, spec) * (1.0 + sweep.wide_row * width) + sweep.miss_us * missing;
    let passes = sweep.passes + sweep.long_passes * n / (n + 16.0);
    soft_max(n * row_us, passes * bytes / BYTES_PER_US * limits.memory_slowness(), 2.0)
}

fn pick(figures: ByType, spec: &Spec) -> f64 {
    match spec.arithmetic {
        ElementType::F32 => figures[0],
        ElementType::F64 => figures[1],
        ElementType::C32 => figures[2],
        _ => figures[3],
    }
}

/// Two limits that overlap, but not perfectly.
fn soft_max(a: f64, b: f64, sharpness: f64) -> f64 {
    (a.powf(sharpness) + b.powf(sharpness)).powf(sharpness.recip())
}
