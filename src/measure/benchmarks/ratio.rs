//! LAPACK's residual ratio on the host: the twin of kernels/measure/check.cu.

use num_complex::Complex;

use crate::measure::check::{CHECKED, CheckedSystems};
use crate::{ElementType, Operand};

impl CheckedSystems {
    /// The ratio of one system, or infinity if it is not finite. `load` reads an operand's element at an address.
    pub(crate) fn ratio(
        &self,
        mut system: u64,
        load: impl Fn(Operand, u64, ElementType) -> Complex<f64>,
    ) -> f64 {
        let mut starts = [0; CHECKED.len()];
        for (axis, extent) in self.extents[..self.axis_count as usize].iter().enumerate() {
            for (start, array) in starts.iter_mut().zip(&self.arrays) {
                *start += (system % extent) as i64 * array.batch_strides[axis];
            }
            system /= extent;
        }
        let n = self.n as i64;
        // `index` is into `CHECKED`, and `within` is a place in a block.
        let at = |index: usize, row: i64, within: [u32; 2]| {
            let (operand, array) = (CHECKED[index], &self.arrays[index]);
            let offset = operand.offset() as i64;
            let along = match (0..n).contains(&(row + offset)) {
                true => array.row_zero + row * array.row_stride,
                false if self.periodic == 0 => return Complex::ZERO,
                false => {
                    array.corner + (row - if offset > 0 { (n - offset).max(0) } else { 0 }) * array.row_stride
                }
            };
            let in_block: i64 =
                within.iter().zip(array.block_strides).map(|(&step, stride)| i64::from(step) * stride).sum();
            let element = ElementType::ALL[array.element as usize];
            let bytes = (starts[index] + along + in_block) * element.size() as i64;
            let value = load(operand, array.origin.wrapping_add_signed(bytes), element);
            if self.conjugated != 0 && operand.is_of_matrix() { value.conj() } else { value }
        };
        let size = |value: Complex<f64>| if self.complex == 0 { value.re.abs() } else { value.norm() };

        let (mut residual, mut answer, mut matrix) = (0.0, 0.0, 0.0f64);
        let ([rhs, solution], reach) = ([5, 6], i64::from(self.reach));
        for (row, own) in (0..n).flat_map(|row| (0..self.block).map(move |own| (row, own))) {
            let rhs = at(rhs, row, [own, 0]);
            let (mut re, mut im, mut column) = (ExactSum(rhs.re, 0.0), ExactSum(rhs.im, 0.0), 0.0);
            for (offset, other) in
                (-reach..=reach).flat_map(|offset| (0..self.block).map(move |other| (offset, other)))
            {
                let diagonal = (offset + 2) as usize;
                let (a, x) =
                    (at(diagonal, row, [own, other]), at(solution, (row + offset).rem_euclid(n), [other, 0]));
                re.add_product(-a.re, x.re);
                if self.complex != 0 {
                    re.add_product(a.im, x.im);
                    im.add_product(-a.re, x.im);
                    im.add_product(-a.im, x.re);
                }
                column += size(at(diagonal, (row - offset).rem_euclid(n), [other, own]));
            }
            residual += size(Complex::new(re.0 + re.1, im.0 + im.1));
            answer += size(at(solution, row, [own, 0]));
            matrix = matrix.max(column);
        }
        let ratio =
            residual / matrix / (answer + self.n as f64 * f64::from(self.block) * self.tiny) / self.eps;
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
