//! LAPACK's residual test, with the residual in twice the precision of f64.

use tribatch::ElementType;

use super::{System, Value};

/// The largest [`System::ratio`] that LAPACK's own tests accept.
pub const LAPACK_LIMIT: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The unit roundoff.
    pub eps: f64,
    /// The smallest normal number.
    pub tiny: f64,
}

impl Precision {
    pub const SINGLE: Self = Self { eps: f32::EPSILON as f64 / 2.0, tiny: f32::MIN_POSITIVE as f64 };
    pub const DOUBLE: Self = Self { eps: f64::EPSILON / 2.0, tiny: f64::MIN_POSITIVE };

    pub fn of(element: ElementType) -> Self {
        match element {
            ElementType::F16 => Self { eps: 2f64.powi(-11), tiny: 2f64.powi(-14) },
            ElementType::Bf16 => Self { eps: 2f64.powi(-8), ..Self::SINGLE },
            ElementType::F32 | ElementType::C32 => Self::SINGLE,
            ElementType::F64 | ElementType::C64 => Self::DOUBLE,
            other => panic!("{other} is not a floating-point type"),
        }
    }
}

impl System {
    pub fn ratio(&self, x: &[Value], precision: Precision) -> f64 {
        ratio(|i| self.row(i), &self.rhs, x, precision)
    }
}

/// `|rhs - A x|₁ / (eps |A|₁ (|x|₁ + n tiny))`, or infinity if `x` is not finite. A row gives its columns and entries.
pub fn ratio<R: IntoIterator<Item = (usize, Value)>>(
    row: impl Fn(usize) -> R,
    rhs: &[Value],
    x: &[Value],
    precision: Precision,
) -> f64 {
    if !x.iter().all(|x| x.is_finite()) {
        return f64::INFINITY;
    }
    // Exact scaling keeps every product clear of overflow and underflow.
    let matrix_scale = inverse_magnitude((0..x.len()).flat_map(&row).map(|(_, entry)| entry));
    let x_scale = inverse_magnitude(x.iter().copied().chain([precision.tiny.into()]));
    let mut column_sums = vec![0.0; x.len()];
    let (mut residual_norm, mut x_norm) = (0.0, 0.0);
    for (i, rhs) in rhs.iter().enumerate() {
        let rhs = rhs * matrix_scale * x_scale;
        let (mut re, mut im) = (CompensatedSum::new(rhs.re), CompensatedSum::new(rhs.im));
        for (column, entry) in row(i) {
            let (entry, x) = (entry * matrix_scale, x[column] * x_scale);
            column_sums[column] += modulus(entry);
            re.add_product(-entry.re, x.re);
            if entry.im != 0.0 || x.im != 0.0 {
                re.add_product(entry.im, x.im);
                im.add_product(-entry.re, x.im);
                im.add_product(-entry.im, x.re);
            }
        }
        residual_norm += modulus(Value::new(re.total(), im.total()));
        x_norm += modulus(x[i] * x_scale);
    }
    if residual_norm == 0.0 {
        return 0.0;
    }
    let matrix_norm = column_sums.into_iter().fold(0.0, f64::max);
    residual_norm / (precision.eps * matrix_norm * (x_norm + x.len() as f64 * precision.tiny * x_scale))
}

/// Quicker than `norm`, and as good for values that were scaled to about 1.
fn modulus(value: Value) -> f64 {
    value.norm_sqr().sqrt()
}

/// The power of two that brings the largest entry near 1.
fn inverse_magnitude(values: impl Iterator<Item = Value>) -> f64 {
    let largest = values.map(|v| v.re.abs().max(v.im.abs())).fold(0.0, f64::max);
    2f64.powi(-largest.log2().clamp(-1022.0, 1022.0) as i32)
}

/// A sum of products that keeps every rounding error aside.
struct CompensatedSum {
    sum: f64,
    errors: f64,
}

impl CompensatedSum {
    fn new(sum: f64) -> Self {
        Self { sum, errors: 0.0 }
    }

    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.sum + product;
        let added = sum - self.sum;
        self.errors += a.mul_add(b, -product) + ((self.sum - (sum - added)) + (product - added));
        self.sum = sum;
    }

    fn total(&self) -> f64 {
        self.sum + self.errors
    }
}

#[test]
fn the_ratio_sees_an_error_that_f64_would_round_away() {
    // 3 * fl(1/3) is 1 - 2^-54, which rounds to 1.
    let ratio = System::real(&[0.0], &[3.0], &[0.0], &[1.0]).ratio(&[(1.0 / 3.0).into()], Precision::DOUBLE);
    assert!((ratio - 0.5).abs() < 1e-12, "{ratio}");
}

#[test]
fn the_ratio_does_not_depend_on_scale() {
    for scale in [2f64.powi(-1000), 1.0, 2f64.powi(1020)] {
        let system =
            System::real(&[0.0, 1.0], &[4.0, 3.0], &[2.0, 0.0], &[8.0, 7.0]).with_rows_scaled(|_| scale);
        let off_by = 2f64.powi(-40);
        let ratio = system.ratio(&super::values(&[1.0 + off_by, 2.0]), Precision::DOUBLE);
        assert!((ratio * 3.0 / 2f64.powi(13) - 1.0).abs() < 1e-9, "{ratio} at {scale:e}");
    }
}
