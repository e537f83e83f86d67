//! Rows whose scales lie further apart than the type's range allows their products to.

use tribatch::ElementType::F32;
use tribatch::{Device, Status};

use super::{SHORT, checked_ways};
use crate::harness::{Arrangement, Case, Target};
use crate::oracle::{System, Value};

/// Copies of a system that are coupled to nothing, one after the other.
fn repeated(system: &System, n: usize) -> System {
    System::from_rows(n, |i| system.arrays().map(|array| array[i % system.n()]))
}

/// LAPACK's pivoting meets an exactly zero pivot in each of these.
pub fn rows_of_very_different_scale_are_not_singular<D: Device>(
    target: &Target<D>,
    arrangement: Arrangement,
) {
    let ring = System::real(&[-1., 1., -1., 2.], &[1.; 4], &[1., -2., -1., -1.], &[1., 0., -1., 2.])
        .with_rows_scaled(|i| [1e6, 1e-4, 2e-2, 1e9][i]);
    let two = System::real(&[0., 1e23], &[1e-23, 1e23], &[0., 0.], &[1e-23, 2e23]);
    for (system, periodic) in [(ring, true), (repeated(&two, SHORT), false), (two, false)] {
        let case = Case { periodic, ..Case::new(F32, arrangement.layout(system.n(), 37)) };
        for case in checked_ways(target, &case) {
            let outcome = target.solve(&case, |_| system.clone());
            outcome.assert_solved().assert_error_within(36, &vec![Value::ONE; system.n()], 1e-5);
        }
    }
}

/// From row `first` on, every product of an entry and an unknown underflows, so that zeros would leave no residual.
pub fn unknowns_do_not_vanish_where_products_underflow<D: Device>(
    target: &Target<D>,
    arrangement: Arrangement,
) {
    for (n, first) in [(4, 2), (SHORT, 1), (SHORT, SHORT / 2), (SHORT, SHORT - 1)] {
        let system = System::from_rows(n, |i| match i {
            0 => [0.0, 1.0, 0.0, 1e-20],
            _ if i < first => [-1.0, 2.0, -1.0, 0.0],
            _ => [-1.0, if i + 1 < n { 2.0 } else { 1.0 }, -1.0, 0.0].map(|entry| entry * 2f64.powi(-100)),
        });
        for case in checked_ways(target, &Case::new(F32, arrangement.layout(n, 37))) {
            let outcome = target.solve(&case, |_| system.clone());
            outcome.assert_solved().assert_error_within(36, &vec![Value::from(1e-20); n], 1e-3);
        }
    }
}

/// The first unknown is 1e39, and LAPACK's pivoting gives 0 for it.
pub fn an_answer_that_overflows_never_comes_back_as_zero<D: Device>(
    target: &Target<D>,
    arrangement: Arrangement,
) {
    let two = System::real(&[0., 1e-20], &[1e-30, 1e28], &[0., 0.], &[1e9, 1e28]);
    for n in [2, SHORT] {
        for case in checked_ways(target, &Case::new(F32, arrangement.layout(n, 37))) {
            target.solve(&case, |_| repeated(&two, n)).assert_statuses(|_| Status::NonFinite);
        }
    }
}
