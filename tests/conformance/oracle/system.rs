//! One tridiagonal system, in the widest type.

use nalgebra::DMatrix;
use tribatch::num_complex::Complex;

use super::Precision;

pub type Value = Complex<f64>;

pub fn values(reals: &[f64]) -> Vec<Value> {
    reals.iter().map(Value::from).collect()
}

/// It is always read as periodic: an open system has zero corners.
#[derive(Clone, Debug)]
pub struct System {
    pub lower: Vec<Value>,
    pub diag: Vec<Value>,
    pub upper: Vec<Value>,
    pub rhs: Vec<Value>,
}

impl System {
    pub fn real(lower: &[f64], diag: &[f64], upper: &[f64], rhs: &[f64]) -> Self {
        Self { lower: values(lower), diag: values(diag), upper: values(upper), rhs: values(rhs) }
    }

    /// `row` gives the lower, diagonal, upper and right-hand entries of each row.
    pub fn from_rows<V: Into<Value>>(n: usize, mut row: impl FnMut(usize) -> [V; 4]) -> Self {
        let mut arrays = [(); 4].map(|()| Vec::with_capacity(n));
        for i in 0..n {
            arrays.iter_mut().zip(row(i)).for_each(|(array, entry)| array.push(entry.into()));
        }
        let [lower, diag, upper, rhs] = arrays;
        Self { lower, diag, upper, rhs }
    }

    pub fn n(&self) -> usize {
        self.diag.len()
    }

    pub fn arrays(&self) -> [&[Value]; 4] {
        [&self.lower, &self.diag, &self.upper, &self.rhs]
    }

    pub fn arrays_mut(&mut self) -> [&mut [Value]; 4] {
        [&mut self.lower, &mut self.diag, &mut self.upper, &mut self.rhs]
    }

    /// The columns and values of a row's three entries.
    pub fn row(&self, i: usize) -> [(usize, Value); 3] {
        let before = if i == 0 { self.n() - 1 } else { i - 1 };
        let after = if i + 1 == self.n() { 0 } else { i + 1 };
        [(before, self.lower[i]), (i, self.diag[i]), (after, self.upper[i])]
    }

    pub fn is_finite(&self) -> bool {
        self.arrays().iter().all(|array| array.iter().all(|entry| entry.is_finite()))
    }

    /// Whether every row sums to zero, but for rounding.
    pub fn floats(&self, precision: Precision) -> bool {
        (0..self.n()).map(|i| self.row(i).map(|(_, entry)| entry)).all(|row| {
            row.iter().sum::<Value>().norm() <= 4.0 * precision.eps * row.map(Value::norm).iter().sum::<f64>()
        })
    }

    /// Whether row `i` has no off-diagonal entry.
    pub fn is_decoupled(&self, i: usize) -> bool {
        self.lower[i] == Value::ZERO && self.upper[i] == Value::ZERO
    }

    pub fn dense(&self) -> DMatrix<Value> {
        let mut dense = DMatrix::zeros(self.n(), self.n());
        for i in 0..self.n() {
            self.row(i).into_iter().for_each(|(column, entry)| dense[(i, column)] += entry);
        }
        dense
    }

    /// Replaces the right-hand side with the one that `x` solves.
    pub fn solved_by(mut self, x: &[Value]) -> Self {
        let product = |i| self.row(i).iter().map(|&(column, entry)| entry * x[column]).sum();
        self.rhs = (0..self.n()).map(product).collect();
        self
    }

    pub fn without_corners(mut self) -> Self {
        for corner in self.lower.first_mut().into_iter().chain(self.upper.last_mut()) {
            *corner = Value::ZERO;
        }
        self
    }

    pub fn transposed(mut self) -> Self {
        std::mem::swap(&mut self.lower, &mut self.upper);
        let by = self.n().min(1);
        self.lower.rotate_right(by);
        self.upper.rotate_left(by);
        self
    }

    pub fn map_matrix(mut self, map: impl Fn(Value) -> Value) -> Self {
        self.arrays_mut().into_iter().take(3).flatten().for_each(|entry| *entry = map(*entry));
        self
    }

    pub fn rounded(mut self, precision: Precision) -> Self {
        if precision == Precision::SINGLE {
            for entry in self.arrays_mut().into_iter().flatten() {
                *entry = Value::new((entry.re as f32).into(), (entry.im as f32).into());
            }
        }
        self
    }

    /// Multiplies each equation by its own factor, which leaves the answer as it was.
    pub fn with_rows_scaled(mut self, mut factor: impl FnMut(usize) -> f64) -> Self {
        for i in 0..self.n() {
            let factor = factor(i);
            self.arrays_mut().into_iter().for_each(|array| array[i] *= factor);
        }
        self
    }

    pub fn with_column_scaled(mut self, column: usize, factor: f64) -> Self {
        let [(before, _), _, (after, _)] = self.row(column);
        self.upper[before] *= factor;
        self.diag[column] *= factor;
        self.lower[after] *= factor;
        self
    }
}
