//! Faults that have been reported against other tridiagonal solvers.

use tribatch::ElementType::{C64, F16, F32, F64};
use tribatch::{Device, ElementType, Layout, Operand, Problem, Status, Tridiagonal};

use crate::harness::{Arrangement, Case, Placement, Target, Transpose};
use crate::matrices::Random;
use crate::oracle::{LAPACK_LIMIT, System, Value, pivoted_elimination, values};

const ONE_TWO_THREE: &[f64] = &[1.0, 2.0, 3.0];

fn three_rows(rhs: &[f64]) -> System {
    System::real(&[0., 1., 2.], &[4., 5., 6.], &[3., 1., 0.], rhs)
}

fn one_two_three() -> System {
    three_rows(&[10., 14., 22.])
}

fn sawtooth(n: usize, system: usize) -> Vec<Value> {
    (0..n).map(|i| Value::from((1 + (i + system) % 7) as f64)).collect()
}

/// The matrix (-1, 4, -2), with the right-hand side that [`sawtooth`] solves.
fn sawtooth_system(n: usize, system: usize) -> System {
    System::from_rows(n, |_| [-1.0, 4.0, -2.0, 0.0]).without_corners().solved_by(&sawtooth(n, system))
}

fn solve_sawtooth<D: Device>(target: &Target<D>, case: &Case) {
    let outcome = target.solve(case, |index| sawtooth_system(case.n(), index));
    for index in 0..case.batch() {
        outcome.assert_answer(index, &sawtooth(case.n(), index));
    }
}

/// Solves copies of one system in both real types and both dense layouts.
fn solve_copies<D: Device>(
    target: &Target<D>,
    system: &System,
    batch: usize,
    x: &[f64],
    form: impl Fn(Case) -> Case,
) {
    for real in [F32, F64] {
        for arrangement in Arrangement::DENSE {
            let case = form(Case::new(real, arrangement.layout(system.n(), batch)));
            if !target.refuses(&case) {
                let outcome = target.solve(&case, |_| system.clone());
                for index in 0..batch {
                    outcome.assert_answer(index, &values(x));
                }
            }
        }
    }
}

pub fn unused_corners_do_not_leak<D: Device>(target: &Target<D>) {
    for unused_corners in [99.0, f64::NAN, f64::INFINITY] {
        solve_copies(target, &one_two_three(), 3, ONE_TWO_THREE, |case| Case { unused_corners, ..case });
    }
}

pub fn batching_keeps_pivoting<D: Device>(target: &Target<D>) {
    let system = System::real(&[0., 1., 1.], &[0., 0., 1.], &[1., 1., 0.], &[2., 4., 5.]);
    for batch in [1, 1000] {
        solve_copies(target, &system, batch, ONE_TWO_THREE, |case| case);
    }
}

/// One huge row makes `|A|` so large that LAPACK's ratio would accept any answer.
pub fn a_scaled_row_does_not_hide_the_error<D: Device>(target: &Target<D>, real: ElementType) {
    let (n, batch, penalty) = (64, 37, 1e20);
    let exact = |index: usize| Random::new(index as u64).answer(n);
    let mut matrix = System::from_rows(n, |_| [1.0, 1e-6, 1.0, 0.0]).without_corners();
    matrix.diag[0] = penalty.into();
    for arrangement in Arrangement::DENSE {
        let case = Case::new(real, arrangement.layout(n, batch));
        let outcome = target.solve(&case, |index| matrix.clone().solved_by(&exact(index)));
        outcome.assert_solved();
        let (mut error, mut lapacks_error) = (0.0, 0.0);
        for (index, (system, x)) in outcome.systems.iter().zip(&outcome.answers).enumerate() {
            let balanced = system.clone().with_rows_scaled(|i| if i == 0 { 1.0 / penalty } else { 1.0 });
            let ratio = balanced.ratio(x, outcome.precision);
            assert!(
                ratio <= LAPACK_LIMIT,
                "system {index} has the balanced ratio {ratio:e}\n{}",
                outcome.label
            );
            let distance = |x: &[Value]| x.iter().zip(exact(index)).map(|(a, b)| (a - b).norm()).sum::<f64>();
            error += distance(x);
            lapacks_error += distance(&pivoted_elimination(system, outcome.precision).unwrap());
        }
        assert!(error <= 4.0 * lapacks_error, "{error:e} against {lapacks_error:e}\n{}", outcome.label);
    }
}

pub fn tiny_systems_are_solved<D: Device>(target: &Target<D>) {
    solve_copies(target, &System::real(&[0.], &[2.], &[0.], &[3.]), 1, &[1.5], |case| case);
    solve_copies(target, &System::real(&[0., 1.], &[4., 3.], &[2., 0.], &[8., 7.]), 1, &[1., 2.], |case| {
        case
    });
}

pub fn empty_batches_succeed<D: Device>(target: &Target<D>) {
    for arrangement in Arrangement::ALL {
        for (n, batch) in [(4, 0), (0, 4), (0, 0)] {
            let case = Case::new(F32, arrangement.layout(n, batch)).placed(Operand::ALL, Placement::Bare);
            target.solve(&case, |index| sawtooth_system(n, index)).assert_solved().assert_repaired(0);
        }
    }
}

pub fn odd_sizes_are_solved<D: Device>(target: &Target<D>) {
    for arrangement in Arrangement::DENSE {
        for n in [5, 39, 177, 1025] {
            solve_sawtooth(target, &Case::new(F32, arrangement.layout(n, 37)));
        }
    }
}

pub fn more_systems_than_a_grid_axis_holds_are_solved<D: Device>(target: &Target<D>) {
    let (n, batch) = (1025, 65_537);
    for arrangement in Arrangement::DENSE {
        solve_sawtooth(target, &Case::new(F32, arrangement.layout(3, batch)));
    }

    // The harness would need gigabytes for this one.
    let period = |part: &dyn Fn(usize) -> Vec<Value>| -> Vec<f32> {
        (0..7).flat_map(part).map(|value| value.re as f32).collect()
    };
    let (rhs, exact) = (period(&|index| sawtooth_system(n, index).rhs), period(&|index| sawtooth(n, index)));
    let device = &target.device;
    let mut x = device.upload(&rhs.repeat(batch.div_ceil(7))[..n * batch]).unwrap();
    let [lower, diag, upper] = [-1.0f32, 4.0, -2.0].map(|entry| device.upload(&[entry]).unwrap());
    let problem =
        Problem::<f32>::new(Layout::strided(n, batch)).with_layout(Operand::MATRIX, Layout::scalar());
    let mut plan = target.plan_problem(problem.in_place()).unwrap();
    plan.solve_in_place(Tridiagonal::new(&lower, &diag, &upper), &mut x).unwrap();
    plan.status().unwrap().all_solved().unwrap();
    for (index, found) in device.download(&x).unwrap().chunks(7 * n).enumerate() {
        let is_close = found.iter().zip(&exact).all(|(found, exact)| (found - exact).abs() < 1e-5);
        assert!(is_close, "a wrong answer in the seven systems from {}", 7 * index);
    }
}

pub fn scratch_does_not_go_stale<D: Device>(target: &Target<D>) {
    let singular = System::real(&[-1.; 3], &[1., 2., 1.], &[-1.; 3], &[1., 0., 0.]);
    for real in [F32, F64] {
        for arrangement in Arrangement::DENSE {
            let mut plan = target.plan(&Case::new(real, arrangement.layout(3, 3)));
            let [first, second] = [(); 2].map(|()| {
                plan.solve(&mut |index| if index == 1 { singular.clone() } else { one_two_three() })
            });
            for outcome in [&first, &second] {
                outcome.assert_statuses(|index| if index == 1 { Status::Singular } else { Status::Solved });
                outcome.assert_answer(0, &values(ONE_TWO_THREE)).assert_answer(2, &values(ONE_TWO_THREE));
            }
            (0..3).for_each(|index| assert_eq!(first.bits(index), second.bits(index)));
        }
    }
}

pub fn each_axis_is_solved_in_both_orders<D: Device>(target: &Target<D>) {
    for layout in [Layout::c_order(&[5, 7, 9]), Layout::fortran_order(&[5, 7, 9])].map(Result::unwrap) {
        (0..3).for_each(|axis| solve_sawtooth(target, &Case::new(F64, layout).along(axis)));
    }
}

pub fn periodic_corners_are_not_swapped<D: Device>(target: &Target<D>) {
    let three = System::real(&[2., 1., 2.], &[4., 5., 6.], &[3., 1., 1.], &[16., 14., 23.]);
    solve_copies(target, &three, 1, ONE_TWO_THREE, Case::periodic);
    let overlapping = System::real(&[1., 2.], &[5., 7.], &[3., 1.], &[13., 17.]);
    solve_copies(target, &overlapping, 1, &[1., 2.], Case::periodic);
}

pub fn a_transposed_solve_uses_the_same_arrays<D: Device>(target: &Target<D>) {
    let transposed = |case| Case { transpose: Transpose::Plain, ..case };
    solve_copies(target, &three_rows(&[6., 19., 20.]), 1, ONE_TWO_THREE, transposed);
}

pub fn a_real_matrix_takes_a_complex_rhs<D: Device>(target: &Target<D>) {
    let x: Vec<Value> = ONE_TWO_THREE.iter().map(|x| x * Value::new(1.0, 2.0)).collect();
    let case = Case::new(C64, Layout::strided(3, 1)).with_type(Operand::MATRIX, F64);
    target.solve(&case, |_| one_two_three().solved_by(&x)).assert_answer(0, &x);
}

/// By way of f32 this value would become a tie, and round down to 1.
pub fn a_narrow_answer_is_rounded_once<D: Device>(target: &Target<D>) {
    let just_over_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    let case = Case::new(F64, Layout::strided(3, 1)).with_type(Operand::Solution, F16);
    let outcome = target.solve(&case, |_| System::from_rows(3, |_| [0.0, 1.0, 0.0, just_over_a_tie]));
    assert_eq!(outcome.answers[0], values(&[1.0 + 2f64.powi(-10); 3]));
}
