//! Rows that are coupled to nothing, and whole systems that stand for land.

use tribatch::{Accuracy, Device, ElementType, Layout, Status};

use super::{LONG, SHORT, batch_for, checked_ways};
use crate::harness::{Arrangement, Case, Target};
use crate::matrices::diffusion::{Conductances, Ends};
use crate::matrices::{Kind, Random};
use crate::oracle::{LAPACK_LIMIT, Precision, System, Value, values};

const FILL: f64 = 1e20;

/// Dominant rows, but for a pair from `row` on that is well conditioned and has a tiny first pivot.
fn with_tiny_pivot(case: &Case, index: usize, row: usize) -> System {
    let mut system = Kind::Dominant.system(case, index);
    (system.lower[row], system.diag[row], system.upper[row]) = (Value::ZERO, 1e-17.into(), 80.0.into());
    (system.lower[row + 1], system.upper[row + 1]) = (80.0.into(), Value::ZERO);
    if case.periodic { system } else { system.without_corners() }
}

pub fn a_fill_value_hides_no_error<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let limit = LAPACK_LIMIT * Precision::of(real).eps;
    let three = System::real(&[0., 1., 0.], &[1e-17, 1., 1.], &[1., 0., 0.], &[1., 2., FILL]);
    for case in checked_ways(target, &Case::new(real, arrangement.layout(3, 3))) {
        target.solve(&case, |_| three.clone()).assert_error_within(0, &values(&[1., 1., FILL]), limit);
    }
    for (n, periodic) in [(SHORT, false), (SHORT, true), (LONG, false)] {
        let case = Case { periodic, ..Case::new(real, arrangement.layout(n, batch_for(n))).in_place(true) };
        let masked = |index: usize| [0, n / 2, n - 1][index % 3];
        let meant = |index: usize| {
            let mut x = Random::new(index as u64).answer(n);
            x[masked(index)] = FILL.into();
            x
        };
        for case in checked_ways(target, &case) {
            let outcome = target.solve(&case, |index| {
                let matrix = with_tiny_pivot(&case, index, 1 + index).with_masked_row(masked(index), FILL);
                matrix.solved_by(&meant(index))
            });
            for index in 0..case.batch() {
                outcome.assert_error_within(index, &meant(index), limit);
            }
        }
    }
}

/// A cut parts the system in two, and the answer in the second part is huge.
pub fn a_large_independent_part_hides_no_error<D: Device>(target: &Target<D>, real: ElementType) {
    let (limit, cut) = (4096.0 * Precision::of(real).eps, SHORT / 2);
    let meant = |index: usize| {
        let mut x = Random::new(index as u64).answer(SHORT);
        x[cut..].iter_mut().for_each(|x| *x *= FILL);
        x
    };
    for case in checked_ways(target, &Case::new(real, Layout::strided(SHORT, 37))) {
        let outcome = target.solve(&case, |index| {
            let mut matrix = with_tiny_pivot(&case, index, index);
            (matrix.upper[cut - 1], matrix.lower[cut]) = (Value::ZERO, Value::ZERO);
            matrix.solved_by(&meant(index))
        });
        for (index, x) in outcome.assert_solved().answers.iter().enumerate() {
            let is_close =
                x[..cut].iter().zip(meant(index)).all(|(x, meant)| (x - meant).norm() <= 8.0 * limit);
            assert!(is_close, "the small part of system {index} is wrong\n{}", outcome.label);
        }
    }
}

pub fn land_gets_its_status_and_is_no_repair<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    use Status::{NonFinite, Singular, Solved};
    let nan = f64::NAN;
    let lands = [[0.0; 4], [nan; 4], [0.0, 0.0, 0.0, nan], [0.0, 0.0, 0.0, FILL], [f64::INFINITY; 4]];
    let statuses = [Singular, NonFinite, NonFinite, Singular, NonFinite, Solved, Solved];
    for (n, batch, periodic) in
        [(SHORT, 37, false), (SHORT, 37, true), (SHORT, 1003, false), (LONG, 7, false)]
    {
        let case = Case { periodic, ..Case::new(real, arrangement.layout(n, batch)).in_place(true) };
        for case in checked_ways(target, &case) {
            let outcome = target.solve(&case, |index| match lands.get(index % 7) {
                Some(&row) => System::from_rows(n, |_| row),
                None => Kind::Dominant.system(&case, index),
            });
            outcome.assert_statuses(|index| statuses[index % 7]);
            if target.is_native() && case.accuracy == Accuracy::Verified {
                outcome.assert_repaired(0);
            }
        }
    }
}

pub fn ordinary_ends_and_masks_need_no_repair<D: Device>(target: &Target<D>, arithmetic: ElementType) {
    for (n, arrangement) in [(SHORT, Arrangement::Interleaved), (LONG, Arrangement::Strided)] {
        let (last, precision) = (n - 1, Precision::of(arithmetic));
        let step = |mass, ends| Conductances::varying(n, 2, ends).system(mass, precision).without_corners();
        let fixed_ends = |system: System| system.with_identity_row(0, 1.0).with_identity_row(last, 2.0);
        let sea_floor =
            |fill| (n / 2..n).fold(step(1.0, Ends::Insulated), |all, i| all.with_masked_row(i, fill));
        let mut spline = System::from_rows(n, |i| [1.0, 4.0, 1.0, (i % 5) as f64]);
        (spline.diag[0], spline.upper[0]) = (Value::ONE, -Value::ONE);
        (spline.diag[last], spline.lower[last]) = (Value::ONE, -Value::ONE);
        let mut systems = vec![
            fixed_ends(step(1.0, Ends::Fixed).with_sources(&[])),
            sea_floor(0.0),
            sea_floor(FILL),
            spline,
            step(1.0, Ends::Insulated).with_sources(&[(n / 2, 1.0)]),
        ];
        if arithmetic.is_complex() {
            let row = [Value::new(0.0, -2.0), Value::new(1.0, 4.0), Value::new(0.0, -2.0), Value::ONE];
            systems.extend([System::from_rows(n, |_| row), fixed_ends(System::from_rows(n, |_| row))]);
        } else {
            let mut half_insulated = Conductances::constant(n, 1.0, Ends::Fixed);
            half_insulated.0[n] = 0.0;
            systems.extend([half_insulated.system(0.0, precision), fixed_ends(step(0.0, Ends::Fixed))]);
        }
        let case = Case::new(arithmetic, arrangement.layout(n, batch_for(n)));
        let outcome = target.solve(&case, |index| systems[index % 7].clone());
        outcome.assert_solved();
        if target.is_native() {
            outcome.assert_repaired(0);
        }
    }
}
