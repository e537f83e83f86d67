//! Systems that are too long to copy.

use num_complex::Complex;

use super::{C64, pool, random};
use crate::cpu::convert::convert;
use crate::cpu::solve::schedule::WorkerKind;
use crate::cpu::solve::workers::long::interval::PARTITION_ROWS;
use crate::cpu::solve::workers::{Purpose, choose_workers};
use crate::{
    Accuracy, Cpu, Device, ElementType, Layout, Operand, Problem, Scalar, Status, Statuses, Tridiagonal,
};

/// What a plan gives, by the workers of its `kind` or by ones that copy whole systems. NaN becomes `None`.
pub(super) fn outcome<T: Scalar>(
    problem: &Problem<T>,
    [lower, diag, upper, rhs]: &[Vec<T>; 4],
    kind: WorkerKind,
    holds_whole: bool,
) -> (Vec<Option<T>>, Option<Statuses>) {
    let mut plan = Cpu.plan(problem).unwrap();
    let mut pools = plan.solver.one_pass.iter().chain(&plan.solver.pool);
    assert!(pools.any(|pool| pool.kind == kind), "{plan} has no pool of {kind:?}");
    if holds_whole {
        (plan.solver.one_pass, plan.solver.pool) =
            (None, choose_workers(&plan.spec, Purpose::Factors).unwrap());
    }
    let (matrix, mut x) = (Tridiagonal::new(lower, diag, upper), rhs.clone());
    match plan.spec.in_place {
        true => plan.solve_in_place(matrix, &mut x).unwrap(),
        false => plan.solve(matrix, rhs, &mut x).unwrap(),
    }
    // Unchecked, a zero pivot leaves NaN or infinity, and nothing says which.
    let is_unchecked = plan.spec.accuracy == Accuracy::Unchecked;
    let is_answer = |x: C64| if is_unchecked { x.is_finite() } else { !x.is_nan() };
    (x.into_iter().map(|x| Some(x).filter(|&x| is_answer(convert(x)))).collect(), plan.status().ok())
}

fn conductance(i: usize) -> f64 {
    1.0 + (i as f64).sin() / 2.0
}

fn diffusion_row(i: usize, k: impl Fn(usize) -> f64) -> [f64; 3] {
    [-k(i), k(i) + k(i + 1), -k(i + 1)]
}

/// In turn: one that needs pivoting, a dominant one, one whose influence hardly decays, one that needs its rows
/// scaled, a singular one, one that holds NaN, a floating one, and one whose row sums are noise.
pub(super) fn mixed<T: Scalar>(layout: Layout) -> [Vec<T>; 4] {
    let (&[batch, n], &[across, along]) = (layout.shape(), layout.strides()) else { unreachable!() };
    let mut arrays = random::<T>(n * batch, 4.0);
    for system in 0..batch {
        let mut set = |i: usize, row: [f64; 3]| {
            let place = system * across as usize + i * along as usize;
            arrays.iter_mut().zip(row).for_each(|(array, entry)| array[place] = convert(entry));
        };
        match system % 8 {
            0 => (0..n).step_by(997).for_each(|i| set(i, [if i == 0 { 0.5 } else { 0.0 }, 0.0, 1.0])),
            2 => (0..n).for_each(|i| set(i, [-1.0, 2.0 + 1e-4 / (1 + i % 3) as f64, -1.0])),
            3 => (0..n).for_each(|i| set(i, if i == n / 2 { [1.0, 1e20, 1.0] } else { [1.0, 1e-6, 1.0] })),
            4 => set(n - 7, [0.0; 3]),
            5 => set(n / 3, [1.0, f64::NAN, 1.0]),
            6 => (0..n)
                .for_each(|i| set(i, diffusion_row(i, |i| if i % n == 0 { 0.0 } else { conductance(i) }))),
            7 => (0..n).for_each(|i| set(i, diffusion_row(i, |i| if i == n { 0.0 } else { conductance(i) }))),
            _ => {}
        }
        for i in (0..n).filter(|_| system % 8 == 6) {
            let source = f64::from(i == 1) - f64::from(i == n / 2);
            arrays[3][system * across as usize + i * along as usize] = convert(source);
        }
    }
    arrays
}

fn assert_matches_whole_systems<T: Scalar>(layout: Layout) {
    let arrays = mixed::<T>(layout);
    let pool = pool(2);
    for form in 0..8 {
        let (periodic, in_place, other_accuracy) = (form & 1 != 0, form & 2 != 0, form & 4 != 0);
        let mut problem = Problem::<T>::new(layout);
        problem = if periodic { problem.periodic() } else { problem };
        problem = if in_place { problem.in_place().conjugate_transposed() } else { problem };
        if other_accuracy {
            problem = problem.with_accuracy(if periodic == in_place {
                Accuracy::Pivoted
            } else {
                Accuracy::Unchecked
            });
        }
        let [long, whole] =
            [false, true].map(|whole| pool.install(|| outcome(&problem, &arrays, WorkerKind::Long, whole)));
        let difference = long.0.iter().zip(&whole.0).enumerate().find(|(_, (long, whole))| long != whole);
        assert!(long == whole, "{} {layout:?}, form {form}: {difference:?}", T::TYPE);
        let Some(statuses) = long.1 else { continue };
        assert_eq!(statuses.as_slice()[..4], [Status::Solved; 4]);
        assert_eq!(statuses.as_slice()[5], Status::NonFinite);
        assert!(other_accuracy || statuses.as_slice()[6] == Status::Solved);
        assert!(in_place || statuses.as_slice()[4] == Status::Singular);
        assert_eq!(statuses.repaired() > 0, !other_accuracy);
    }
}

#[test]
fn partitioned_systems_get_the_bits_and_statuses_of_whole_ones() {
    // Whole intervals alone, then a shorter one too, then also rows that are fewer than the lanes.
    let whole = 2 + 32 * PARTITION_ROWS;
    assert_matches_whole_systems::<f32>(Layout::strided(whole, 8));
    assert_matches_whole_systems::<f64>(Layout::interleaved(whole + 48, 8));
    assert_matches_whole_systems::<f32>(Layout::strided(whole + 1001, 8));
    assert_matches_whole_systems::<Complex<f32>>(Layout::strided(whole + 5, 8));
}

#[test]
fn long_systems_side_by_side_get_the_bits_and_statuses_of_whole_ones() {
    assert_matches_whole_systems::<f32>(Layout::interleaved(3001, 21));
    assert_matches_whole_systems::<f64>(Layout::strided(3001, 21));
}

#[test]
fn long_systems_that_pivot_in_the_lanes_get_the_bits_of_whole_ones() {
    for layout in [Layout::strided(2 + 16 * PARTITION_ROWS + 333, 2), Layout::interleaved(3001, 21)] {
        let mut arrays = random::<f32>(layout.buffer_len(), 0.0);
        arrays[1].iter_mut().step_by(5).for_each(|diag| *diag *= 1e-9);
        for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
            let problem = Problem::<f32>::new(layout).with_accuracy(accuracy);
            for problem in [problem.clone().in_place(), problem] {
                let [long, whole] = [false, true]
                    .map(|whole| pool(2).install(|| outcome(&problem, &arrays, WorkerKind::Long, whole)));
                assert!(long == whole, "{problem:?}");
                assert_eq!(long.1.unwrap().all_solved(), Ok(()));
            }
        }
    }
}

#[test]
fn scratch_stays_within_a_third_of_the_operands_or_two_mebibytes_a_thread() {
    let pool = pool(4);
    for (n, batch) in [(1 << 24, 1), (1 << 22, 3), (1 << 19, 16), (1 << 17, 65), (1 << 14, 500), (5000, 64)] {
        for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch)] {
            let plain = Problem::<f32>::new(layout);
            let lean = (plain.clone().with_layout(Operand::MATRIX, Layout::scalar()))
                .with_type(Operand::ALL, ElementType::F16);
            for (problem, bytes) in
                [(plain.clone().periodic().with_accuracy(Accuracy::Pivoted), 20), (plain, 20), (lean, 4)]
            {
                let scratch = pool.install(|| Cpu.plan(&problem)).unwrap().scratch_bytes();
                assert!(scratch <= (n * batch * bytes / 3).max(8 << 20), "{scratch} bytes for {problem:?}");
            }
        }
    }
}
