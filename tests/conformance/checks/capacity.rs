//! Plans that take any batch up to the one that they were made for.

use tribatch::ElementType::{F32, F64};
use tribatch::{Accuracy, Device, ElementType, Error, Layout, Operand, Problem, Tridiagonal, ViewMut};

use super::combinations::random_case;
use super::{LARGE, SHORT, TINY};
use crate::harness::{Arrangement, Case, Placement, Target};
use crate::matrices::{Kind, Random};

/// Solves mixed systems in each part in turn, through one plan. A system has the bits that it has in the whole batch.
pub fn solve_parts<D: Device>(target: &Target<D>, case: &Case, parts: &[usize]) {
    let (mut plan, axis) = (target.plan(case), case.varying.unwrap());
    let whole = plan.solve(&mut |index| Kind::mixed(index).system(case, index));
    let (extent, later) = (case.layout.shape()[axis], case.batch_axes().take_while(|&other| other != axis));
    let inner: usize = later.map(|other| case.layout.shape()[other]).product();
    for (turn, &used) in parts.iter().enumerate() {
        let in_whole = |index: usize| index / (inner * used) * inner * extent + index % (inner * used);
        let whole_inputs = if case.factored { Operand::MATRIX } else { [&[], Operand::INPUTS][turn % 2] };
        let part = case.part(used, whole_inputs);
        let outcome =
            plan.solve_part(&part, &mut |index| Kind::mixed(in_whole(index)).system(case, in_whole(index)));
        outcome.assert_statuses(|index| Kind::mixed(in_whole(index)).status());
        for (index, answer) in outcome.answers.iter().enumerate() {
            let is_same = answer
                .iter()
                .zip(&whole.answers[in_whole(index)])
                .all(|(a, b)| a == b || a.is_nan() && b.is_nan());
            assert!(is_same, "system {index} of {used} has other bits\n{}", outcome.label);
        }
    }
}

pub fn sanitize_any_batch_up_to_the_capacity_is_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for n in [TINY, SHORT] {
        let case = Case::new(real, arrangement.layout(n, 320)).with_capacity_along(0).in_place(n == TINY);
        if !target.refuses(&case) {
            solve_parts(target, &case.placed(Operand::ALL, Placement::Bare), &[317, 1, 0, 64, 33, 320, 2]);
        }
    }
}

pub fn large_and_long_problems_take_a_part<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    for (n, capacity) in [(SHORT, LARGE / 96), (20_011, 24)] {
        let case = Case::new(F32, arrangement.layout(n, capacity / 8 * 8)).with_capacity_along(0);
        solve_parts(
            target,
            &case.placed(Operand::ALL, Placement::Bare),
            &[capacity / 2 + 1, 3, capacity - 9],
        );
    }
}

pub fn pivoting_and_factors_take_a_part<D: Device>(target: &Target<D>) {
    let grid = Case::new(F64, Layout::c_order(&[3, 30, 11]).unwrap()).along(1);
    for axis in [0, 2] {
        let case = grid.clone().with_capacity_along(axis);
        let pivoted = case.clone().with_accuracy(Accuracy::Pivoted);
        for case in [case.clone(), case.factored(), pivoted.clone(), pivoted.factored()] {
            solve_parts(target, &case, &[2, 1, 3]);
        }
    }
}

pub fn a_capacity_works_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(200 + seed);
    for _ in 0..target.few_or_many(3, 60) {
        let n = random.pick(&[1, 2, TINY, 32, SHORT, 1500]);
        let batch_shape = (0..random.pick(&[1, 2, 3])).map(|_| random.pick(&[1, 2, 5, 12])).collect();
        let (case, _) = random_case(n, batch_shape, &mut random);
        let axis = random.pick(&case.batch_axes().collect::<Vec<_>>());
        let case = case.with_capacity_along(axis);
        let mut plan = target.plan(&case);
        for whole_inputs in [&[], Operand::INPUTS, &[]] {
            let part = case.part(random.below(case.layout.shape()[axis] + 1), whole_inputs);
            plan.solve_part(&part, &mut |index| Kind::Dominant.system(&case, index)).assert_solved();
        }
    }
}

pub fn bare_buffers_may_be_short_where_that_is_plain<D: Device>(target: &Target<D>) {
    let (n, device) = (TINY, &target.device);
    let filled = |value: f32, systems: usize| device.upload(&vec![value; n * systems]).unwrap();
    let plan = |layout| target.plan_problem(Problem::<f32>::new(layout).with_capacity_along(0).in_place());
    let (off, diag, mut x) = (filled(0.0, 3), filled(2.0, 8), filled(6.0, 3));
    let matrix = Tridiagonal::new(&off, &diag, &off);
    let mut strided = plan(Layout::strided(n, 8)).unwrap();
    strided.solve_in_place(matrix, &mut x).unwrap();
    assert_eq!(
        (device.download(&x).unwrap(), strided.status().unwrap().as_slice().len()),
        (vec![3.0; 3 * n], 3)
    );

    // The off-diagonals have three systems, which is neither the part nor the whole.
    for systems in [2, 4, 8, 9] {
        let error = strided.solve_in_place(matrix, &mut filled(6.0, systems)).unwrap_err();
        assert!(matches!(error, Error::LengthMismatch { .. }), "{error}");
        assert!(error.to_string().contains("the same"), "{error}");
    }
    let (too_long, whole) = (&mut filled(6.0, 9), Tridiagonal::new(&diag, &diag, &diag));
    assert!(strided.solve_in_place(whole, too_long).unwrap_err().to_string().contains("plan for more"));
    // Three systems that are interleaved among themselves do not have the capacity's strides.
    let mut interleaved = plan(Layout::interleaved(n, 8)).unwrap();
    assert!(matches!(interleaved.solve_in_place(matrix, &mut x), Err(Error::LengthMismatch { .. })));
    let matrix = Tridiagonal::new(&diag, &diag, &diag);
    let mut dense = ViewMut::new(&mut x, Layout::interleaved(n, 3)).unwrap();
    assert!(matches!(interleaved.solve_in_place(matrix, &mut dense), Err(Error::StrideMismatch { .. })));
    assert_eq!(device.download(&x).unwrap(), vec![3.0; 3 * n]);

    let along =
        |axis| target.plan_problem(Problem::<f32>::new(Layout::strided(n, 8)).with_capacity_along(axis));
    assert!(along(1).unwrap_err().to_string().contains("only a batch axis"));
    assert!(matches!(along(2), Err(Error::NoSuchAxis { axis: 2, axes: 2, .. })));
}
