//! The solves that need no plan.

use tribatch::{Accuracy, Arguments, Cpu, Device, Error, Layout, Operand, Problem, Status, Tridiagonal};

const ZEROS: [f32; 4] = [0.0; 4];

#[test]
fn short_off_diagonals_follow_the_layout() {
    let matrix = Tridiagonal::short(&[1.0f32, 0.0], &[2.0f32, 4.0, 1.0, 8.0], &[0.0f32, 4.0]);
    let x = tribatch::solve(matrix, &[2.0f32, 24.0, 4.0, 32.0], Layout::interleaved(2, 2));
    assert_eq!(x, Ok(vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn the_error_names_the_first_unsolved_system_and_the_rest_are_kept_in_place() {
    let matrix = Tridiagonal::new(&ZEROS, &[2.0f32, 0.0, f32::NAN, 4.0], &ZEROS);
    let mut x = [8.0f32; 4];
    let error = tribatch::solve(matrix, &x, Layout::strided(1, 4)).unwrap_err();
    assert!(matches!(error, Error::Unsolved { system: 1, status: Status::Singular, count: 2, .. }));
    assert_eq!(tribatch::solve_in_place(matrix, &mut x, Layout::strided(1, 4)), Err(error));
    assert!(x[0] == 4.0 && x[1].is_nan() && x[2].is_nan() && x[3] == 2.0);
}

#[test]
fn an_unchecked_problem_returns_whatever_it_finds() {
    let problem = Problem::new(Layout::strided(1, 4)).with_accuracy(Accuracy::Unchecked);
    let x =
        tribatch::solve(Tridiagonal::new(&ZEROS, &[2.0f32, 0.0, 1.0, 4.0], &ZEROS), &[8.0f32; 4], problem);
    assert!(x.is_ok_and(|x| x[0] == 4.0 && !x[1].is_finite()));
}

#[test]
fn a_huge_layout_over_small_arrays_is_a_mismatch_and_not_an_allocation() {
    let (matrix, layout) = (Tridiagonal::new(&ZEROS, &ZEROS, &ZEROS), Layout::strided(usize::MAX >> 6, 1));
    let mut x = ZEROS;
    assert!(matches!(tribatch::solve(matrix, &x, layout), Err(Error::LengthMismatch { .. })));
    assert!(matches!(tribatch::solve_in_place(matrix, &mut x, layout), Err(Error::LengthMismatch { .. })));
}

#[test]
fn one_short_system_gets_the_same_bits_by_every_call() {
    for n in [1, 2, 10, 32, 33] {
        let entries = |size: f64| Vec::from_iter((0..n).map(|i| size * (1.0 + i as f64 / 7.0).sqrt()));
        let ([mut lower, diag, mut upper, rhs], layout) =
            ([-1.0, 5.0, 2.0, 3.0].map(entries), Layout::strided(n, 1));
        (lower[0], upper[n - 1]) = (f64::NAN, f64::NAN);
        let (whole, short) = (
            Tridiagonal::new(&lower, &diag, &upper),
            Tridiagonal::short(&lower[1..], &diag, &upper[..n - 1]),
        );
        let mut plan = Cpu::new().plan(&Problem::<f64>::new(layout)).unwrap();
        let [mut by_role, mut planned, mut in_place] = [vec![0.0; n], vec![0.0; n], rhs.clone()];
        plan.solve(whole, &rhs, &mut planned).unwrap();
        plan.status().unwrap().all_solved().unwrap();
        plan.solve_with(Arguments::new(&mut by_role).with_matrix(whole).with(Operand::Rhs, &rhs)).unwrap();
        tribatch::solve_in_place(short, &mut in_place, layout).unwrap();
        for found in [planned, in_place, tribatch::solve(short, &rhs, layout).unwrap()] {
            assert_eq!(found, by_role);
        }
        assert!(
            plan.solve(short, &rhs, &mut by_role).is_err()
                && plan.solve_in_place(whole, &mut by_role).is_err()
        );
        assert!(plan.solve(whole, &rhs[1..], &mut by_role).is_err());
    }
}
