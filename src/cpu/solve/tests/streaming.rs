//! Interleaved systems that are solved straight from the caller's arrays.

use super::long::{mixed, outcome};
use super::{pool, random};
use crate::cpu::convert::convert;
use crate::cpu::solve::schedule::WorkerKind;
use crate::{Accuracy, Cpu, Device, Layout, Operand, Problem, Scalar, Tridiagonal};

/// Dominant systems with NaN in their corners, among which a few of every kind of `mixed` stand alone in their tiles.
fn mostly_dominant<T: Scalar>(n: usize, batch: usize) -> [Vec<T>; 4] {
    let mut arrays = random::<T>(n * batch, 4.0);
    let hard = if n > 7 { mixed(Layout::interleaved(n, batch)) } else { arrays.clone() };
    for system in (0..batch).step_by(61) {
        for (array, hard) in arrays.iter_mut().zip(&hard) {
            (system..n * batch).step_by(batch).for_each(|at| array[at] = hard[at]);
        }
    }
    arrays[1][..batch].iter_mut().step_by(211).for_each(|pivot| *pivot = T::default());
    arrays[0][..batch].fill(convert(f64::NAN));
    arrays[2][(n - 1) * batch..].fill(convert(f64::NAN));
    arrays
}

fn assert_matches_copied_systems<T: Scalar>(problem: Problem<T>, arrays: &[Vec<T>; 4]) {
    for pool in [1, 3].map(pool) {
        for accuracy in [Accuracy::Verified, Accuracy::Unchecked] {
            for problem in [problem.clone(), problem.clone().in_place()] {
                let problem = problem.with_accuracy(accuracy);
                let [streaming, copied] = [false, true]
                    .map(|copies| pool.install(|| outcome(&problem, arrays, WorkerKind::Streaming, copies)));
                assert!(streaming == copied, "{problem:?}");
            }
        }
    }
}

#[test]
fn streamed_systems_get_the_bits_and_statuses_of_copied_ones() {
    // Ragged last tiles, and rows that are whole cache lines apart, for which the panels shift.
    for (n, batch) in [(1, 1003), (2, 1003), (3, 4112), (33, 4112), (100, 1003), (512, 3003)] {
        let layout = Layout::interleaved(n, batch);
        assert_matches_copied_systems::<f32>(Problem::new(layout), &mostly_dominant(n, batch));
        assert_matches_copied_systems::<f64>(Problem::new(layout), &mostly_dominant(n, batch));
    }
}

#[test]
fn streaming_follows_reversed_rows_several_runs_and_a_transposed_matrix() {
    let (runs, n, width) = (5, 19, 300);
    let arrays = random::<f32>(runs * n * width, 1.0);
    let grid = Layout::c_order(&[runs, n, width]).unwrap();
    let strides = [n * width, width].map(|stride| stride as isize);
    let reversed = Layout::new((n - 1) * width, grid.shape(), &[strides[0], -strides[1], 1]).unwrap();
    let problem = Problem::new(grid).along(1);
    assert_matches_copied_systems(problem.clone().transposed(), &arrays);
    assert_matches_copied_systems(problem.with_layout([Operand::Upper, Operand::Rhs], reversed), &arrays);
}

#[test]
fn a_streaming_plan_solves_with_factors() {
    let (n, batch) = (20, 1003);
    let (problem, arrays) = (Problem::<f64>::new(Layout::interleaved(n, batch)), mostly_dominant(n, batch));
    let [lower, diag, upper, rhs] = &arrays;
    pool(1).install(|| {
        let (mut plan, mut x) = (Cpu.plan(&problem).unwrap(), rhs.clone());
        let mut factored = plan.factor(Tridiagonal::new(lower, diag, upper)).unwrap();
        assert!(factored.factored_matrices() > 0);
        factored.solve(rhs, &mut x).unwrap();
        let (expected, statuses) = outcome(&problem, &arrays, WorkerKind::Streaming, false);
        assert_eq!(factored.status().unwrap().as_slice(), statuses.unwrap().as_slice());
        assert!(
            x.iter()
                .zip(expected)
                .all(|(x, expected)| expected.is_none_or(|e| (x - e).abs() <= 1e-6 * e.abs()))
        );
    });
}

#[test]
fn streaming_keeps_to_a_mebibyte_of_scratch_for_a_small_problem() {
    for n in [64, 128, 200, 256, 512] {
        let problem = Problem::<f32>::new(Layout::interleaved(n, 100_000 / n)).in_place();
        let scratch = pool(1).install(|| Cpu.plan(&problem)).unwrap().scratch_bytes();
        assert!(scratch <= (1 << 20) + (1 << 15), "{scratch} bytes for {n} rows");
    }
}
