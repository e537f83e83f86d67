//! Long systems and shared matrices, whose first attempt must give the bits of a whole solve.

use half::f16;
use num_complex::Complex;

use super::long::{mixed, outcome};
use super::{C64, pool, random};
use crate::cpu::convert::convert;
use crate::cpu::solve::schedule::WorkerKind;
use crate::{Accuracy, Cpu, Device, ElementType, Layout, Operand, Problem, Scalar, Status, Tridiagonal};

fn assert_matches_whole_systems<T: Scalar>(problem: &Problem<T>, arrays: &[Vec<T>; 4]) {
    for problem in
        [problem.clone(), problem.clone().in_place(), problem.clone().with_accuracy(Accuracy::Unchecked)]
    {
        let whole = outcome_on(1, &problem, arrays, true);
        for threads in [1, 5] {
            let own = outcome_on(threads, &problem, arrays, false);
            let difference = own.0.iter().zip(&whole.0).position(|(own, whole)| own != whole);
            assert!(own == whole, "{problem:?} on {threads} threads differs at {difference:?}");
        }
    }
}

fn outcome_on<T: Scalar>(
    threads: usize,
    problem: &Problem<T>,
    arrays: &[Vec<T>; 4],
    holds_whole: bool,
) -> (Vec<Option<T>>, Option<crate::Statuses>) {
    pool(threads).install(|| outcome(problem, arrays, WorkerKind::OnePass, holds_whole))
}

/// A matrix that forgets at some rate, and a right-hand side that is silent except in some bursts. In silence every guess
/// of zero is wrong until the true value underflows.
fn signal<T: Scalar>(layout: Layout, off: f64, matrix_len: usize) -> [Vec<T>; 4] {
    let [_, _, _, mut rhs] = random::<T>(layout.buffer_len(), 0.0);
    let along = layout.strides()[1] as usize;
    let silent = rhs.iter_mut().enumerate().filter(|(at, _)| at / along % 9001 > 5000);
    silent.for_each(|(_, entry)| *entry = T::default());
    let [lower, diag] = [-off, 1.0 + 2.0 * off].map(|entry| vec![convert(entry); matrix_len]);
    [lower.clone(), diag, lower, rhs]
}

fn long_layouts() -> [Layout; 4] {
    [
        Layout::strided(140_001, 1),
        Layout::strided(40_001, 3),
        Layout::interleaved(20_003, 7),
        Layout::interleaved(7001, 37),
    ]
}

#[test]
fn right_guesses_give_the_bits_of_whole_systems() {
    for layout in long_layouts() {
        assert_matches_whole_systems::<f32>(&Problem::new(layout), &random(layout.buffer_len(), 4.0));
        assert_matches_whole_systems::<C64>(
            &Problem::new(layout).conjugate_transposed(),
            &random(layout.buffer_len(), 5.0),
        );
    }
}

#[test]
fn wrong_guesses_are_mended() {
    for (layout, off) in
        long_layouts().into_iter().flat_map(|layout| [(layout, 0.5), (layout, 10.0), (layout, 100.0)])
    {
        assert_matches_whole_systems::<f32>(&Problem::new(layout), &signal(layout, off, layout.buffer_len()));
        assert_matches_whole_systems::<f64>(&Problem::new(layout), &signal(layout, off, layout.buffer_len()));
    }
}

#[test]
fn the_next_pool_solves_just_what_is_left() {
    for layout in [Layout::strided(33_001, 35), Layout::interleaved(7001, 53)] {
        let (hard, mut arrays) = (mixed::<f32>(layout), random::<f32>(layout.buffer_len(), 4.0));
        let (&[_, n], &[across, along]) = (layout.shape(), layout.strides()) else { unreachable!() };
        for at in [4, 5, 18, 19, 32]
            .into_iter()
            .flat_map(|system| (0..n).map(move |i| system * across as usize + i * along as usize))
        {
            arrays.iter_mut().zip(&hard).for_each(|(array, hard)| array[at] = hard[at]);
        }
        assert_matches_whole_systems(&Problem::new(layout), &arrays);
    }
}

#[test]
fn a_shared_matrix_gives_the_bits_of_whole_systems() {
    for (n, batch) in [(1, 100), (2, 1003), (33, 1003), (500, 49), (9000, 100)] {
        for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch)] {
            let shared = Layout::c_order(&[n]).unwrap();
            for off in [0.5, 10.0, 1e4] {
                let mut arrays = signal::<f32>(layout, off, n);
                for (system, entry) in [(3, f32::NAN), (20, f32::INFINITY), (40, f32::MAX)] {
                    arrays[3][system * layout.strides()[0] as usize] = entry;
                }
                assert_matches_whole_systems(
                    &Problem::new(layout).with_layout(Operand::MATRIX, shared),
                    &arrays,
                );
            }
            let [lower, diag, upper, _] = random::<Complex<f32>>(n, 5.0);
            let [.., rhs] = random(n * batch, 0.0);
            let problem = Problem::new(layout).with_layout(Operand::MATRIX, shared).transposed();
            assert_matches_whole_systems(&problem, &[lower, diag, upper, rhs]);
        }
    }
}

#[test]
fn each_run_of_systems_may_share_another_matrix() {
    let (runs, width, n) = (7, 50, 20);
    let problem = Problem::new(Layout::c_order(&[runs, width, n]).unwrap())
        .with_layout(Operand::MATRIX, Layout::c_order(&[runs, 1, n]).unwrap());
    let ([lower, mut diag, upper, _], [.., rhs]) =
        (random::<f64>(runs * n, 4.0), random(runs * width * n, 0.0));
    diag[5 * n] = 0.0;
    assert_matches_whole_systems(&problem, &[lower, diag, upper, rhs]);
}

#[test]
fn a_dominant_system_needs_no_second_pool() {
    for layout in long_layouts().into_iter().chain([Layout::strided(100, 64)]) {
        let shared = Layout::c_order(&[layout.shape()[1]]).unwrap();
        let [lower, diag, upper, mut x] = signal::<f64>(layout, 10.0, shared.buffer_len());
        let problem = Problem::<f64>::new(layout).with_layout(Operand::MATRIX, shared).in_place();
        let mut plan = pool(3).install(|| Cpu.plan(&problem)).unwrap();
        // A pool that has more threads than workers panics if it is run.
        plan.solver.pool.as_mut().unwrap().panels.threads = usize::MAX;
        plan.solve_in_place(Tridiagonal::new(&lower, &diag, &upper), &mut x).unwrap();
        assert!(plan.status().unwrap().as_slice().iter().all(|&status| status == Status::Solved));
    }
}

#[test]
fn a_residual_that_overflows_is_judged_alike_in_any_company() {
    let (n, batch) = (41, 16);
    let first_answer = |systems: usize, last_diag: f32| {
        let (off, mut diag, mut rhs) =
            (vec![-1e10f32; n * systems], vec![2.01e10f32; n * systems], vec![0.0f32; n * systems]);
        // The answer is in range, but its product with the diagonal is not.
        rhs[n / 2] = 4e37;
        diag[n * (systems - 1)..].fill(last_diag);
        crate::solve(Tridiagonal::new(&off, &diag, &off), &rhs, Layout::strided(n, systems)).unwrap()[..n]
            .to_vec()
    };
    let alone = first_answer(1, 2.01e10);
    assert_eq!(first_answer(batch, 2.01e10), alone);
    assert_eq!(first_answer(batch, 2e10), alone);
}

#[test]
fn an_unchecked_answer_keeps_the_entries_that_fit_its_type() {
    let (n, batch) = (100, 64);
    let problem = Problem::<f32>::new(Layout::strided(n, batch))
        .with_layout(Operand::MATRIX, Layout::scalar())
        .with_type(Operand::Solution, ElementType::F16)
        .with_accuracy(Accuracy::Unchecked);
    let (mut rhs, mut x) = (vec![2.0f32; n * batch], vec![f16::ZERO; n * batch]);
    rhs[0] = 1e6;
    let matrix = Tridiagonal::new(&[-1.0f32], &[4.0f32], &[-1.0f32]);
    Cpu.plan(&problem).unwrap().solve(matrix, &rhs, &mut x).unwrap();
    assert_eq!((x[0], x[n / 2]), (f16::INFINITY, f16::ONE));
}

#[test]
fn a_bad_solve_does_not_keep_the_next_from_one_pass() {
    let n = 140_001;
    let ([lower, diag, upper, rhs], mut x) = (random::<f32>(n, 4.0), vec![0.0f32; n]);
    let mut plan = Cpu.plan(&Problem::<f32>::new(Layout::strided(n, 1))).unwrap();
    let matrix = Tridiagonal::new(&lower, &diag, &upper);
    plan.solve(matrix, &vec![f32::INFINITY; n], &mut x).unwrap();
    // A pool that has more threads than workers panics if it is run.
    plan.solver.pool.as_mut().unwrap().panels.threads = usize::MAX;
    plan.solve(matrix, &rhs, &mut x).unwrap();
    assert_eq!(plan.status().unwrap().as_slice(), [Status::Solved]);
}
