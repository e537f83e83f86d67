//! A shift of the diagonal, with or without a weight.

use tribatch::ElementType::{C32, F32, F64};
use tribatch::{
    Accuracy, Arguments, Device, ElementType, Error, Layout, Operand, Problem, Status, Tridiagonal,
};

use super::combinations::{random_case, randomly_shifted};
use super::{LARGE, LONG, SHORT, TINY, batch_for, solve_both, solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Target};
use crate::matrices::{Kind, Random};

pub fn sanitize_shifted_systems_get_every_verdict<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    let case = Case::new(F32, arrangement.layout(SHORT, 37)).shifted(arrangement == Arrangement::Strided);
    solve_both(target, &case.in_place(arrangement == Arrangement::Interleaved));
}

pub fn shifts_are_solved_at_every_length<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for (turn, n) in [0, 1, 2, TINY, 1500, LONG, 70_001].into_iter().enumerate() {
        let case = Case::new(real, arrangement.layout(n, batch_for(n)))
            .shifted(turn % 2 == 0)
            .in_place(turn % 3 == 0);
        match n {
            0 => solve_dominant(target, &case),
            _ => solve_both(target, &case),
        }
        if [TINY, LONG].contains(&n) {
            solve_mixed(target, &case.with_accuracy(Accuracy::Pivoted));
        }
    }
}

/// As in an FFT Poisson solver, where the systems that share the diagonals may share the shift with all, some or none.
pub fn shared_diagonals_take_a_shift_for_each_system_or_plane_or_for_all<D: Device>(
    target: &Target<D>,
    axis: usize,
) {
    for shape in [[SHORT, 9, 19], [65, 129, LARGE / 8192]] {
        let case = Case::new(C32, Layout::c_order(&shape).unwrap())
            .along(axis)
            .shifted(true)
            .with_layout(Operand::MATRIX, Layout::c_order(&[shape[axis]]).unwrap())
            .with_type([Operand::Lower, Operand::Diag, Operand::Upper, Operand::Shift, Operand::Weight], F32);
        solve_dominant(target, &case);
        solve_dominant(target, &case.clone().with_layout(Operand::Shift, Layout::scalar()));
        for varying in (0..3).filter(|&other| other != axis) {
            let planes: [usize; 3] =
                std::array::from_fn(|other| if other == varying { shape[other] } else { 1 });
            solve_dominant(
                target,
                &case.clone().with_layout(Operand::Shift, Layout::c_order(&planes).unwrap()),
            );
        }
    }
}

pub fn a_shift_works_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(700 + seed);
    for round in 0..target.few_or_many(3, 80) {
        let n = random.pick(&[1, 2, 3, TINY, 32, SHORT, 1500]);
        let batch_shape = (0..random.pick(&[1, 1, 2])).map(|_| random.pick(&[1, 3, 9, 17])).collect();
        let (case, shares_matrix) = random_case(n, batch_shape, &mut random);
        let (case, can_cancel) = randomly_shifted(case, &mut random);
        if round % 3 == 2 {
            let case = case.clone().with_capacity_along(case.batch_axes().next().unwrap());
            let part = case.part(1, &[]);
            target
                .plan(&case)
                .solve_part(&part, &mut |index| Kind::Dominant.system(&case, index))
                .assert_solved();
            continue;
        }
        solve_dominant(target, &case);
        if can_cancel && !shares_matrix && case.accuracy != Accuracy::Unchecked {
            let kind = |index: usize| [Kind::NeedsPivoting, Kind::Singular, Kind::Dominant][index % 3];
            target
                .solve(&case, |index| kind(index).system(&case, index))
                .assert_statuses(|index| kind(index).status());
        }
    }
}

/// Solves systems of three rows that share their diagonals, their weight and their right-hand side.
fn solve_three_rows<D: Device>(
    target: &Target<D>,
    rows: [[f64; 3]; 5],
    shifts: &[f64],
) -> (Vec<f64>, Vec<Status>) {
    let (device, shared) = (&target.device, Layout::c_order(&[3]).unwrap());
    let problem = Problem::<f64>::new(Layout::strided(3, shifts.len())).with_layout(Operand::INPUTS, shared);
    let mut plan = target.plan_problem(problem.with_weighted_shift()).unwrap();
    let [lower, diag, upper, weight, rhs] = rows.map(|values| device.upload(&values).unwrap());
    let (shift, mut x) = (device.upload(shifts).unwrap(), device.zeros::<f64>(3 * shifts.len()).unwrap());
    let arguments =
        Arguments::new(&mut x).with_matrix(Tridiagonal::new(&lower, &diag, &upper)).with(Operand::Rhs, &rhs);
    plan.solve_with(arguments.with(Operand::Shift, &shift).with(Operand::Weight, &weight)).unwrap();
    (device.download(&x).unwrap(), plan.status().unwrap().as_slice().to_vec())
}

pub fn a_shift_alone_decides_whether_a_system_is_singular<D: Device>(target: &Target<D>) {
    let singular_alone = [[0., 1., 2.], [-1., -3., -2.], [1., 2., 0.], [1., 0.5, 2.], [-1., -1., -14.]];
    let (x, statuses) = solve_three_rows(target, singular_alone, &[-2.0, 0.0, f64::NAN]);
    assert!(x.iter().zip([1.0, 2.0, 3.0]).all(|(x, exact)| (x - exact).abs() < 1e-14), "{x:?}");
    assert_eq!(statuses, [Status::Solved, Status::Singular, Status::NonFinite]);

    let (_, statuses) =
        solve_three_rows(target, [[-1.; 3], [2.; 3], [-1.; 3], [1.; 3], [1., 2., 4.]], &[0.0, -2.0, 1.0]);
    assert_eq!(statuses, [Status::Solved, Status::Singular, Status::Solved]);
}

pub fn a_shift_that_is_missing_or_unplanned_is_refused<D: Device>(target: &Target<D>) {
    let (device, plain) = (&target.device, Problem::<f32>::new(Layout::strided(TINY, 2)).in_place());
    let ([ones, mut x], shift) =
        ([(); 2].map(|()| device.upload(&[1.0f32; 2 * TINY]).unwrap()), device.zeros::<f32>(2).unwrap());
    let matrix = Tridiagonal::new(&ones, &ones, &ones);
    let [mut unshifted, mut shifted] =
        [plain.clone(), plain.clone().with_shift()].map(|problem| target.plan_problem(problem).unwrap());
    for (refusal, phrase) in [
        (shifted.solve_in_place(matrix, &mut x), "needs the input `shift`"),
        (shifted.factor(matrix).map(drop), "keeps no factors"),
        (
            unshifted.solve_with(Arguments::new(&mut x).with_matrix(matrix).with(Operand::Shift, &shift)),
            "no input `shift`",
        ),
        (target.plan_problem(plain.clone().with_type(Operand::Shift, F64)).map(drop), "`with_shift`"),
        (
            target.plan_problem(plain.clone().with_shift().with_type(Operand::Weight, F64)).map(drop),
            "`with_weighted_shift`",
        ),
    ] {
        assert!(
            matches!(&refusal, Err(Error::InvalidRequest { reason, .. }) if reason.contains(phrase)),
            "{refusal:?}"
        );
    }
    assert!(matches!(
        target.plan_problem(plain.with_shift().with_type(Operand::Shift, C32)),
        Err(Error::NoConversion { .. })
    ));
    assert_eq!(device.download(&x).unwrap(), [1.0; 2 * TINY]);
}
