//! Gaussian elimination with partial pivoting: the method of LAPACK's `xGTSV`.

use num_traits::Float;

use super::{Precision, System, Value};

/// Solves a real, open system in the given precision. `None` means an exactly zero pivot.
pub fn pivoted_elimination(system: &System, precision: Precision) -> Option<Vec<Value>> {
    if precision == Precision::SINGLE { eliminate::<f32>(system) } else { eliminate::<f64>(system) }
}

/// The answer in f64 for a real matrix, open or periodic, of at least three rows. Without its last row and column
/// the matrix must be regular too.
pub fn answer_in_double(system: &System) -> Vec<Value> {
    let last = system.n() - 1;
    let open = System::from_rows(last, |i| system.arrays().map(|array| array[i])).without_corners();
    let solve = |rhs: Vec<Value>| eliminate::<f64>(&System { rhs, ..open.clone() }).expect("it is regular");
    let mut column = vec![Value::ZERO; last];
    (column[0], column[last - 1]) = (system.lower[0], system.upper[last - 1]);
    let imaginary = solve(open.rhs.iter().map(|entry| entry.im.into()).collect());
    let mut x = solve(open.rhs.clone());
    x.iter_mut().zip(imaginary).for_each(|(x, imaginary)| x.im = imaginary.re);
    let response = solve(column);
    let beside = |x: &[Value]| system.lower[last] * x[last - 1] + system.upper[last] * x[0];
    let unknown = (system.rhs[last] - beside(&x)) / (system.diag[last] - beside(&response));
    x.iter().zip(&response).map(|(x, response)| x - unknown * response).chain([unknown]).collect()
}

fn eliminate<F: Float + Into<f64>>(system: &System) -> Option<Vec<Value>> {
    // A row is three entries from its leading column on, then its right-hand side.
    let row = |i: usize| system.arrays().map(|array| F::from(array[i].re).unwrap());
    let (n, zero) = (system.n(), F::zero());
    let mut pivot_rows = Vec::with_capacity(n);
    if n > 0 {
        let [_, diag, upper, rhs] = row(0);
        let mut carried = [diag, upper, zero, rhs];
        for next in (1..n).map(row) {
            let (pivot, other) =
                if next[0].abs() > carried[0].abs() { (next, carried) } else { (carried, next) };
            let reduced = |column: usize| other[column] - other[0] / pivot[0] * pivot[column];
            carried = [reduced(1), reduced(2), zero, reduced(3)];
            pivot_rows.push(pivot);
        }
        pivot_rows.push(carried);
    }
    let mut x = vec![zero; n + 2];
    for (i, &[pivot, first, second, rhs]) in pivot_rows.iter().enumerate().rev() {
        if pivot == zero {
            return None;
        }
        x[i] = (rhs - first * x[i + 1] - second * x[i + 2]) / pivot;
    }
    Some(x[..n].iter().map(|&x| Value::from(x.into())).collect())
}

#[test]
fn elimination_pivots_and_finds_zero_pivots() {
    let zero_first = System::real(&[0., 1., 1.], &[0., 0., 1.], &[1., 1., 0.], &[2., 4., 5.]);
    assert_eq!(pivoted_elimination(&zero_first, Precision::SINGLE), Some(super::values(&[1., 2., 3.])));
    let singular = System::real(&[0., -1., -1.], &[1., 2., 1.], &[-1., -1., 0.], &[1., 0., 0.]);
    assert_eq!(pivoted_elimination(&singular, Precision::DOUBLE), None);
}
