//! Factor once, solve many times. `hard` and `combinations` try factored solves too.

use tribatch::ElementType::F32;
use tribatch::{Accuracy, Device, ElementType, Error, Layout, Operand, Problem, Tridiagonal};

use super::{LONG, SHORT, TINY, batch_for, solve_mixed};
use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::matrices::{Kind, Random};
use crate::oracle::{LAPACK_LIMIT, System};

const CHECKED: [Accuracy; 2] = [Accuracy::Verified, Accuracy::Pivoted];

pub fn pivoting_is_not_repeated<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    for (n, in_place) in [(TINY, true), (64, false), (SHORT, true), (LONG, true)] {
        let case = Case::new(real, arrangement.layout(n, batch_for(n))).in_place(in_place).factored();
        let count = |kind| (0..case.batch()).filter(|&index| Kind::mixed(index) == kind).count();
        let verified = solve_mixed(target, &case);
        let pivoted = solve_mixed(target, &case.clone().with_accuracy(Accuracy::Pivoted));
        if target.stores_factors(n) {
            verified.assert_factored(count(Kind::NeedsPivoting)).assert_repaired(0);
            pivoted.assert_factored(case.batch() - count(Kind::Singular)).assert_repaired(0);
        } else {
            verified.assert_factored(0).assert_repaired(count(Kind::NeedsPivoting));
            pivoted.assert_factored(0);
        }

        let outcome = target.solve(&case, |index| Kind::Dominant.system(&case, index));
        outcome.assert_solved().assert_factored(0).assert_repaired(0);
        assert_eq!(outcome.factoring.unwrap().bytes, 0);
    }
}

pub fn a_shared_matrix_is_factored_once<D: Device>(target: &Target<D>, arithmetic: ElementType) {
    let kinds = [Kind::NeedsPivoting, Kind::Dominant, Kind::Singular, Kind::NeedsPivoting];
    for periodic in [false, true] {
        let grid = Case {
            periodic,
            ..Case::new(arithmetic, Layout::c_order(&[4, SHORT, 37]).unwrap()).along(1).factored()
        };
        let solve = |shape: &[usize], matrix_of: fn(usize) -> usize| {
            let case = grid.clone().with_layout(Operand::MATRIX, Layout::c_order(shape).unwrap());
            let outcome = target.solve(&case, |index| System {
                rhs: Random::new(index as u64).answer(SHORT),
                ..kinds[matrix_of(index) % 4].system(&case, matrix_of(index))
            });
            outcome.assert_statuses(|index| kinds[matrix_of(index) % 4].status()).assert_repaired(0);
            outcome
        };
        solve(&[SHORT], |_| 0).assert_factored(1);
        solve(&[4, SHORT, 1], |index| index / 37).assert_factored(2);
        solve(&[1, SHORT, 37], |index| index % 37).assert_factored(19);
    }
}

/// Each answer must be stable for the system as it was before row `i` was scaled by `scale(index, i)`.
fn assert_scaling_is_harmless(outcome: &Outcome, scale: impl Fn(usize, usize) -> f64) {
    outcome.assert_solved();
    for (index, (system, x)) in outcome.systems.iter().zip(&outcome.answers).enumerate() {
        let ratio = system.clone().with_rows_scaled(|i| scale(index, i).recip()).ratio(x, outcome.precision);
        assert!(ratio <= LAPACK_LIMIT, "system {index} has the balanced ratio {ratio:e}\n{}", outcome.label);
    }
}

/// The large entry of each even row draws LAPACK's pivoting to it, which wipes out the row below.
pub fn factors_keep_the_scaled_retry<D: Device>(target: &Target<D>, real: ElementType) {
    let scale = |_, i: usize| if i.is_multiple_of(2) { 1e20 } else { 1.0 };
    let matrix =
        System::from_rows(SHORT, |i| if i % 2 == 0 { [0.0, 2.0, 1e20, 0.0] } else { [1.0, 0.7, 0.3, 0.0] });
    for (accuracy, in_place) in CHECKED.into_iter().zip([true, false]) {
        let case = Case::new(real, Layout::strided(SHORT, 37)).in_place(in_place).with_accuracy(accuracy);
        let outcome = target.solve(&case.factored(), |index| {
            matrix.clone().without_corners().solved_by(&Random::new(index as u64).answer(SHORT))
        });
        assert_scaling_is_harmless(outcome.assert_factored(37).assert_repaired(0), scale);
    }
}

/// Its entries are subnormal, which neither the fast method nor the factors of unscaled rows can vouch for.
pub fn a_right_hand_side_that_defeats_the_factors_is_pivoted_afresh<D: Device>(target: &Target<D>) {
    let (scale, kinds) = (2f64.powi(-100), [Kind::NeedsPivoting, Kind::Dominant]);
    for in_place in [false, true] {
        let case = Case::new(F32, Layout::strided(SHORT, 37)).in_place(in_place).factored();
        let outcome = target.solve(&case, |index| {
            let mut system = kinds[index % 2].system(&case, index).with_rows_scaled(|_| scale);
            system.rhs.iter_mut().for_each(|entry| *entry *= 2f64.powi(-45));
            system
        });
        assert_scaling_is_harmless(outcome.assert_factored(19).assert_repaired(37), |_, _| scale);
    }
}

/// The fast method is skipped where every matrix needs pivoting. Here it would pass: the right-hand side is zero
/// in the first rows, which are the only ones that it gets wrong.
pub fn other_matrices_never_change_a_factored_answer<D: Device>(target: &Target<D>) {
    for (n, in_place) in [(SHORT, true), (LONG, true)] {
        let case = Case::new(F32, Layout::strided(n, batch_for(n))).in_place(in_place).factored();
        let own = |index| {
            let mut system = Kind::Dominant.system(&case, index);
            for i in (0..60).step_by(2) {
                (system.diag[i], system.upper[i], system.lower[i + 1]) =
                    (3e-3.into(), 70.3.into(), 90.7.into());
                (system.upper[i + 1], system.lower[i + 2], system.rhs[i], system.rhs[i + 1]) =
                    Default::default();
            }
            system
        };
        let alone = target.solve(&case, own);
        let mixed = target.solve(&case, |index| {
            if index % 2 == 0 { own(index) } else { Kind::Dominant.system(&case, index) }
        });
        alone.assert_solved().assert_factored(if target.stores_factors(n) { case.batch() } else { 0 });
        for index in (0..case.batch()).step_by(2) {
            assert!(alone.bits(index) == mixed.bits(index), "system {index} changed\n{}", alone.label);
        }
    }
}

/// Of three matrices one swaps each pair of unknowns, one is singular, and one halves.
pub fn factors_serve_many_steps_or_are_refused<D: Device>(target: &Target<D>) {
    let device = &target.device;
    let array =
        |pairs: [[f32; 2]; 3]| device.upload(&pairs.map(|pair| pair.repeat(SHORT / 2)).concat()).unwrap();
    let (lower, upper) = (array([[0., 1.], [0., 1.], [0., 0.]]), array([[1., 0.], [1., 0.], [0., 0.]]));
    let (diag, mut x) = (array([[0., 0.], [1., 1.], [2., 2.]]), array([[8., 24.]; 3]));
    let matrix = Tridiagonal::new(&lower, &diag, &upper);
    let mut plan = target.plan_problem(Problem::<f32>::new(Layout::strided(SHORT, 3)).in_place()).unwrap();
    if !target.is_native() {
        assert!(
            matches!(plan.factor(matrix), Err(Error::Unsupported { strategy, .. }) if strategy == target.strategy)
        );
        return;
    }
    let too_short = device.zeros::<f32>(SHORT).unwrap();
    let misfit = plan.factor(Tridiagonal::new(&lower, &too_short, &upper)).unwrap_err();
    assert!(matches!(misfit, Error::LengthMismatch { array: "diag", .. }), "{misfit}");

    let mut factored = plan.factor(matrix).unwrap();
    assert_eq!(
        factored.matrix_status().unwrap().unsolved().collect::<Vec<_>>(),
        [(1, tribatch::Status::Singular)]
    );
    assert!(matches!(factored.status(), Err(Error::NoStatus { .. })));
    assert!(matches!(factored.solve(&diag, &mut x), Err(Error::InvalidRequest { .. })));
    (0..3).for_each(|_| factored.solve_in_place(&mut x).unwrap());
    assert_eq!((factored.failures(), factored.status().unwrap().repaired()), (Ok(3), 0));
    assert_eq!(factored.poll_failures(), Ok(3));
    let answers = device.download(&x).unwrap();
    assert_eq!(answers[..SHORT], [24., 8.].repeat(SHORT / 2));
    assert_eq!(answers[2 * SHORT..], [1., 3.].repeat(SHORT / 2));

    drop(factored);
    plan.solve_in_place(matrix, &mut x).unwrap();
    assert_eq!((plan.failures(), plan.status().unwrap().repaired()), (Ok(4), 1), "the plan is as it was");

    // What owns its plan and matrix can move to another thread.
    let mut owner = plan.into_factored(lower, diag, upper).unwrap();
    let step = std::thread::spawn(move || owner.solve_in_place(&mut x).map(|()| (owner, x)));
    let (owner, x) = step.join().unwrap().unwrap();
    assert_eq!((owner.failures(), owner.plan().status().unwrap().repaired()), (Ok(5), 0));
    assert_eq!(device.download(&x).unwrap()[..SHORT], [24., 8.].repeat(SHORT / 2));
}
