//! LAPACK's residual ratio on the host: the twin of kernels/measure/check.cu.

use num_complex::Complex;

use crate::measure::check::CheckedSystems;
use crate::problem::Operands;
use crate::{ElementType, Operand};

impl CheckedSystems {
    /// The ratio of one system, or infinity if it is not finite. `load` reads an operand's element at an address.
    pub(crate) fn ratio(
        &self,
        mut system: u64,
        load: impl Fn(Operand, u64, ElementType) -> Complex<f64>,
    ) -> f64 {
        let mut starts: Operands<i64> = Operand::ALL.iter().map(|&operand| (operand, 0)).collect();
        for (axis, extent) in self.extents[..self.axis_count as usize].iter().enumerate() {
            for &operand in Operand::ALL {
                starts[operand] += (system % extent) as i64 * self.array(operand).batch_strides[axis];
            }
            system /= extent;
        }
        let last = self.n - 1;
        let at = |operand: Operand, row: u64| {
            let array = self.array(operand);
            let is_corner = (operand, row) == (Operand::Lower, 0) || (operand, row) == (Operand::Upper, last);
            if is_corner && self.periodic == 0 {
                return Complex::ZERO;
            }
            let within =
                if is_corner { array.corner } else { array.row_zero + row as i64 * array.row_stride };
            let element = ElementType::ALL[array.element as usize];
            let bytes = (starts[operand] + within) * element.size() as i64;
            let value = load(operand, array.origin.wrapping_add_signed(bytes), element);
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
