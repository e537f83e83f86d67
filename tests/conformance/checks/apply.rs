//! `y = alpha A x + beta y`.

use tribatch::ElementType::{C64, F32};
use tribatch::{Device, ElementType, Error, Layout, Operand, Problem, Strategy, Tridiagonal};

use super::combinations::{random_case, randomly_shifted};
use super::{LONG, SHORT, TINY};
use crate::harness::{Arrangement, Case, Placement, Target, Transpose, check_product};
use crate::matrices::Random;
use crate::oracle::Value;

/// With `y` ignored, and with `y` kept, in a part of the case or the whole.
fn multiply<D: Device>(target: &Target<D>, case: &Case, part: &Case) {
    let plan = target.device.plan_apply(&case.problem()).unwrap();
    let imaginary = if case.arithmetic.is_complex() { 0.25 } else { 0.0 };
    for beta in [Value::ZERO, Value::new(-3.0, imaginary)] {
        check_product(&target.device, &plan, part, Value::new(0.5, -imaginary), beta);
    }
}

pub fn sanitize_products_stay_inside_their_arrays<D: Device>(target: &Target<D>) {
    let grid = Layout::c_order(&[7, 19, 13]).unwrap();
    let mut short = Case::new(F32, grid).along(0);
    (short.short, short.transpose) = (true, Transpose::Plain);
    for case in [short, Case::new(C64, grid).periodic().shifted(true)] {
        let case = case.placed([Operand::ALL, &[Operand::Shift, Operand::Weight]].concat(), Placement::Bare);
        multiply(target, &case, &case);
    }
}

pub fn products_are_right_at_every_size<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let sizes = [
        (0, 3),
        (3, 0),
        (1, 37),
        (2, 37),
        (3, 9000),
        (13, 5),
        (258, 300),
        (LONG, 3),
        (3 * LONG, 1),
        (33, LONG),
    ];
    for (n, batch) in sizes {
        let case = Case::new(real, arrangement.layout(n, batch));
        [case.clone(), case.periodic()].iter().for_each(|case| multiply(target, case, case));
    }
}

pub fn a_product_works_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(800 + seed);
    for round in 0..target.few_or_many(8, 150) {
        let n = random.pick(&[1, 2, 3, TINY, 32, SHORT, 600]);
        let batch_shape = (0..random.pick(&[1, 2, 3])).map(|_| random.pick(&[1, 2, 3, 14])).collect();
        let mut case = random_case(n, batch_shape, &mut random).0.in_place(false);
        if round % 2 == 1 {
            case = randomly_shifted(case, &mut random).0;
        }
        let axis = random.pick(&case.batch_axes().collect::<Vec<_>>());
        if round % 3 == 2 {
            let case = case.with_capacity_along(axis);
            multiply(target, &case, &case.part(random.below(case.layout.shape()[axis] + 1), &[]));
        } else {
            multiply(target, &case, &case);
        }
    }
}

pub fn a_product_with_no_meaning_is_refused<D: Device>(target: &Target<D>) {
    let (device, problem) = (&target.device, Problem::<f32>::new(Layout::strided(TINY, 2)));
    let [ones, mut y] = [(); 2].map(|()| device.upload(&[1.0f32; 2 * TINY]).unwrap());
    let (plan, matrix) = (device.plan_apply(&problem).unwrap(), Tridiagonal::new(&ones, &ones, &ones));
    for (refusal, phrase) in [
        (device.plan_apply(&problem.clone().in_place()).map(drop), "in place"),
        (plan.apply(Value::I, matrix, &ones, 0.0, &mut y), "alpha is"),
        (plan.apply(1.0, matrix, &ones, 1e39, &mut y), "beta is"),
        (plan.apply(f64::NAN, matrix, &ones, 0.0, &mut y), "alpha is"),
    ] {
        assert!(
            matches!(&refusal, Err(Error::InvalidRequest { reason, .. }) if reason.contains(phrase)),
            "{refusal:?}"
        );
    }
    let short = device.zeros::<f32>(TINY).unwrap();
    assert!(matches!(
        plan.apply(1.0, matrix, &short, 0.0, &mut y),
        Err(Error::LengthMismatch { array: "x", .. })
    ));
    let cusparse = device.plan_apply(&problem.with_strategy(Strategy::CUSPARSE_STRIDED));
    assert!(matches!(cusparse, Err(Error::Unsupported { .. })));
    assert_eq!(device.download(&y).unwrap(), [1.0; 2 * TINY]);
}
