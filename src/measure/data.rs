//! Seeded test data. Each value depends on its system and row, never on where it is stored.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex;

#[cfg(feature = "cuda")]
use crate::cuda::driver::compile::mirror::mirror;
use crate::problem::{Ends, Spec};
use crate::{ElementType, Layout, Operand};

/// A kind of system. U is uniform in (-1, 1), and the unused corners are zero, as bare cuSPARSE needs.
///
/// Integer storage holds the same values scaled up and rounded away from zero; unsigned, their magnitudes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// (U, 3.5 + U, U) with a random right-hand side.
    Dominant,
    /// (-1, 2, -1) with a smooth right-hand side. Periodic systems have 2.0625, since 2 is singular there.
    Poisson,
    /// (U, U, U) with a random right-hand side.
    Random,
    /// `Dominant`, except that this share of the systems, evenly spread, starts with two zeros on the diagonal.
    NeedsPivoting(f64),
}

/// One axis of the walk over an array. Mirrors `FillAxis` in kernels/measure/fill.cu.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FillAxis {
    extent: u64,
    stride: i64,
    /// What a step adds to the number of the system; 0 along the rows.
    system_step: u64,
}
#[cfg(feature = "cuda")]
mirror!(FillAxis: extent, stride, system_step);

/// Fills one array with `centre + spread * U + arch * (a parabola over the rows)`. Mirrors `FillJob` there.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FillJob {
    pub(super) first: u64,
    pub(super) count: u64,
    /// Fastest first.
    axes: [FillAxis; Layout::MAX_AXES],
    axis_count: u32,
    /// An index into `ElementType::ALL`.
    pub(super) element: u32,
    rows: u64,
    seed: u64,
    centre: f64,
    spread: f64,
    arch: f64,
    /// The share of systems whose first two rows are zero.
    zeroed_share: f64,
}
#[cfg(feature = "cuda")]
mirror!(FillJob: first, count, axes, axis_count, element, rows, seed, centre, spread, arch, zeroed_share);

impl FillJob {
    /// The job for input number `index` of `Spec::arrays`, whose first system has its origin at `origin`.
    pub(super) fn new(spec: &Spec, index: usize, origin: u64, data: Data, seed: u64) -> Self {
        let (operand, array) = (Operand::ALL[index], &spec.arrays[index]);
        let (first, rows) = match (spec.ends, operand) {
            (Ends::Open, Operand::Lower) => (array.row_zero + array.row_stride, spec.n - 1),
            (Ends::Open, Operand::Upper) => (array.row_zero, spec.n - 1),
            _ => (0, spec.n),
        };
        // Shared entries are written once.
        let rows = if array.row_stride == 0 { rows.min(1) } else { rows } as u64;
        let mut axes = vec![FillAxis { extent: rows, stride: array.row_stride as i64, system_step: 0 }];
        axes.extend(spec.batch_axes.iter().filter(|axis| axis.strides[index] != 0).map(|axis| FillAxis {
            extent: axis.extent as u64,
            stride: axis.strides[index] as i64,
            system_step: axis.status_stride as u64,
        }));
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());

        let (centre, spread, arch) = coefficients(spec, operand, data);
        let mut job = Self {
            first: origin.wrapping_add_signed((first * array.element.size() as isize) as i64),
            count: axes.iter().map(|axis| axis.extent).product(),
            axis_count: axes.len() as u32,
            element: array.element as u32,
            rows,
            seed: mix(mix(seed).wrapping_add(index as u64)),
            centre,
            spread,
            arch,
            zeroed_share: match data {
                Data::NeedsPivoting(share) if operand == Operand::Diag && rows >= 2 => share,
                _ => 0.0,
            },
            ..Self::zeroed()
        };
        job.axes[..axes.len()].copy_from_slice(&axes);
        job
    }

    /// Random bits, near enough, over whole chunks.
    pub(super) fn noise(first: u64, bytes: usize) -> Self {
        let (element, count) = (ElementType::C64, (bytes / ElementType::C64.size()) as u64);
        let axes = [FillAxis { extent: count, stride: 1, system_step: 0 }; Layout::MAX_AXES];
        let element = element as u32;
        Self { first, count, axes, axis_count: 1, element, rows: count, spread: 1.0, ..Self::zeroed() }
    }

    /// The position from `first`, in elements, and the value of entry `index`. The kernel does the same.
    pub(super) fn entry(&self, mut index: u64) -> (i64, Complex<f64>) {
        let (mut position, mut system, mut row) = (0, 0, 0);
        for axis in &self.axes[..self.axis_count as usize] {
            let step = index % axis.extent;
            index /= axis.extent;
            position += step as i64 * axis.stride;
            system += step * axis.system_step;
            row += if axis.system_step == 0 { step } else { 0 };
        }
        let zeroed_before = |system: u64| (system as f64 * self.zeroed_share) as u64;
        if row < 2 && zeroed_before(system + 1) > zeroed_before(system) {
            return (position, Complex::ZERO);
        }
        let of_system = mix(self.seed.wrapping_add(system));
        let of_row = mix(of_system.wrapping_add(row));
        let along = (row + 1) as f64 / (self.rows + 1) as f64;
        let arch = self.arch * along * (1.0 - along) * (3.0 + uniform(of_system));
        let re = self.centre + self.spread * uniform(of_row) + arch;
        // Half as large, so that complex rows are dominant too.
        (position, Complex::new(re, 0.5 * (self.spread * uniform(mix(of_row)) + arch)))
    }
}

/// The centre, spread and arch of an operand.
fn coefficients(spec: &Spec, operand: Operand, data: Data) -> (f64, f64, f64) {
    let is_integer = |operand: &Operand| spec.arrays[*operand].element.is_integer();
    let scale = match operand {
        Operand::Rhs if is_integer(&operand) => 100.0,
        // This keeps the answer within the range of an f16.
        Operand::Rhs if data == Data::Poisson => 1.0 / spec.n as f64,
        Operand::Rhs => 1.0,
        _ if Operand::MATRIX.iter().any(is_integer) => 16.0,
        _ => 1.0,
    };
    match (data, operand) {
        (Data::Poisson, Operand::Rhs) => (0.0, 0.0, scale),
        (Data::Poisson, Operand::Diag) if spec.ends == Ends::Open => (2.0 * scale, 0.0, 0.0),
        (Data::Poisson, Operand::Diag) => (2.0625 * scale, 0.0, 0.0),
        (Data::Poisson, _) => (-scale, 0.0, 0.0),
        (Data::Dominant | Data::NeedsPivoting(_), Operand::Diag) => (3.5 * scale, scale, 0.0),
        _ => (0.0, scale, 0.0),
    }
}

/// SplitMix64's step, which hashes a counter well enough to need no state.
pub(super) fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// In (-1, 1), and never zero.
pub(super) fn uniform(bits: u64) -> f64 {
    ((bits as i64 >> 11) | 1) as f64 * f64::EPSILON
}
