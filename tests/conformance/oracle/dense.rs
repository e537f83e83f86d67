//! nalgebra's dense LU.

use nalgebra::{DMatrix, DVector};

use super::{LAPACK_LIMIT, Precision, Value};

fn one_norm(matrix: &DMatrix<Value>) -> f64 {
    matrix.column_iter().map(|column| column.iter().map(|entry| entry.norm()).sum()).fold(0.0, f64::max)
}

/// Whether an answer is that of dense LU. Two backward stable answers differ by at most their backward errors times the
/// condition number. `None` for a matrix so near to singular that the residual test is all that can be asked.
pub fn agrees_with_dense_lu(
    dense: DMatrix<Value>,
    rhs: &[Value],
    x: &[Value],
    precision: Precision,
) -> Option<bool> {
    let (norm, lu) = (one_norm(&dense), dense.lu());
    let condition = lu.try_inverse().map_or(f64::INFINITY, |inverse| one_norm(&inverse) * norm);
    let tolerance = LAPACK_LIMIT * (precision.eps + Precision::DOUBLE.eps) * condition;
    (tolerance < 0.5).then(|| {
        let (mut error, mut size) = (0.0, 0.0);
        for (found, expected) in x.iter().zip(&lu.solve(&DVector::from_column_slice(rhs)).unwrap()) {
            error += (found - expected).norm();
            size += found.norm().max(expected.norm());
        }
        error <= tolerance * size
    })
}
