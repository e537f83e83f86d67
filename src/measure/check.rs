//! LAPACK's residual ratio, in twice the precision of an f64 and sharing no code with any solver.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex;

#[cfg(feature = "cuda")]
use crate::cuda::driver::compile::mirror::mirror;
use crate::problem::{Ends, Spec};
use crate::{ElementType, Layout, Operand};

/// The largest `|rhs - A x|₁ / (eps |A|₁ (|x|₁ + n tiny))` of a right answer.
pub const WORST_PASSING_RATIO: f64 = 30.0;

/// Mirrors `CheckedArray` in kernels/measure/check.cu.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CheckedArray {
    origin: u64,
    row_zero: i64,
    pub row_stride: i64,
    corner: i64,
    pub batch_strides: [i64; Layout::MAX_AXES],
    /// An index into `ElementType::ALL`.
    element: u64,
}
#[cfg(feature = "cuda")]
mirror!(CheckedArray: origin, row_zero, row_stride, corner, batch_strides, element);

/// Mirrors `CheckJob` there.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CheckJob {
    pub(super) arrays: [CheckedArray; 5],
    extents: [u64; Layout::MAX_AXES],
    axis_count: u32,
    periodic: u32,
    conjugated: u32,
    complex: u32,
    pub(super) n: u64,
    pub(super) batch: u64,
    eps: f64,
    tiny: f64,
}
#[cfg(feature = "cuda")]
mirror!(CheckJob: arrays, extents, axis_count, periodic, conjugated, complex, n, batch, eps, tiny);

impl CheckJob {
    pub(super) fn new(spec: &Spec, origins: [u64; 5]) -> Self {
        // An answer stored narrower than it was computed is held to the precision that it has.
        let (computed, stored) = (precision(spec.arithmetic), precision(spec.arrays[4].element));
        let mut job = Self {
            axis_count: spec.batch_axes.len() as u32,
            periodic: u32::from(spec.ends != Ends::Open),
            conjugated: u32::from(spec.conjugated),
            complex: u32::from(spec.arithmetic.is_complex()),
            n: spec.n as u64,
            batch: spec.batch as u64,
            eps: computed.0.max(stored.0),
            tiny: computed.1.max(stored.1),
            ..Self::zeroed()
        };
        for (index, (checked, array)) in job.arrays.iter_mut().zip(spec.arrays.values()).enumerate() {
            (checked.origin, checked.element) = (origins[index], array.element as u64);
            (checked.row_zero, checked.row_stride) = (array.row_zero as i64, array.row_stride as i64);
            checked.corner = array.corner as i64;
            for (number, axis) in spec.batch_axes.iter().enumerate() {
                job.extents[number] = axis.extent as u64;
                checked.batch_strides[number] = axis.strides[index] as i64;
            }
        }
        job
    }

    /// The ratio of one system, or infinity if it is not finite. `load` reads an element at an address.
    /// The kernel does the same.
    pub(super) fn ratio(&self, mut system: u64, load: impl Fn(u64, ElementType) -> Complex<f64>) -> f64 {
        let mut starts = [0; 5];
        for (axis, extent) in self.extents[..self.axis_count as usize].iter().enumerate() {
            for (start, array) in starts.iter_mut().zip(&self.arrays) {
                *start += (system % extent) as i64 * array.batch_strides[axis];
            }
            system /= extent;
        }
        let last = self.n - 1;
        let at = |operand: Operand, row: u64| {
            let array = &self.arrays[operand as usize];
            let is_corner = (operand, row) == (Operand::Lower, 0) || (operand, row) == (Operand::Upper, last);
            if is_corner && self.periodic == 0 {
                return Complex::ZERO;
            }
            let within =
                if is_corner { array.corner } else { array.row_zero + row as i64 * array.row_stride };
            let element = ElementType::ALL[array.element as usize];
            let bytes = (starts[operand as usize] + within) * element.size() as i64;
            let value = load(array.origin.wrapping_add_signed(bytes), element);
            if self.conjugated != 0 && Operand::MATRIX.contains(&operand) { value.conj() } else { value }
        };
        let size = |value: Complex<f64>| if self.complex == 0 { value.re.abs() } else { value.norm() };

        let (mut residual, mut answer, mut matrix) = (0.0, 0.0, 0.0f64);
        for row in 0..self.n {
            let (before, after) = (row.checked_sub(1).unwrap_or(last), if row == last { 0 } else { row + 1 });
            let rhs = at(Operand::Rhs, row);
            let (mut re, mut im) = (ExactSum(rhs.re, 0.0), ExactSum(rhs.im, 0.0));
            for (diagonal, column) in
                [(Operand::Lower, before), (Operand::Diag, row), (Operand::Upper, after)]
            {
                let (a, x) = (at(diagonal, row), at(Operand::Solution, column));
                re.add_product(-a.re, x.re);
                if self.complex != 0 {
                    re.add_product(a.im, x.im);
                    im.add_product(-a.re, x.im);
                    im.add_product(-a.im, x.re);
                }
            }
            residual += size(Complex::new(re.0 + re.1, im.0 + im.1));
            answer += size(at(Operand::Solution, row));
            let column = [at(Operand::Upper, before), at(Operand::Diag, row), at(Operand::Lower, after)];
            matrix = matrix.max(column.map(size).iter().sum());
        }
        let ratio = residual / matrix / (answer + self.n as f64 * self.tiny) / self.eps;
        if ratio.is_finite() && answer.is_finite() { ratio } else { f64::INFINITY }
    }
}

/// A sum, and the rounding errors made on the way to it.
struct ExactSum(f64, f64);

impl ExactSum {
    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.0 + product;
        let taken = sum - self.0;
        self.1 += (self.0 - (sum - taken)) + (product - taken) + a.mul_add(b, -product);
        self.0 = sum;
    }
}

/// The unit roundoff and the smallest normal number.
fn precision(element: ElementType) -> (f64, f64) {
    let (spacing, tiny) = match element.real() {
        ElementType::F16 => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
        ElementType::Bf16 => (half::bf16::EPSILON.into(), half::bf16::MIN_POSITIVE.into()),
        ElementType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    (spacing / 2.0, tiny)
}
