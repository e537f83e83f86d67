//! Seeded property tests against nalgebra's dense LU.

use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tribatch::{Device, ElementType, Status};

use super::TINY;
use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::oracle::{LAPACK_LIMIT, Precision, System, Value};

const BATCH: usize = 5;

/// Zeros and small integers make the exact ties and cancellations that uniform numbers never do.
fn entry() -> impl Strategy<Value = f64> {
    prop_oneof![6 => -1.0..1.0, 1 => Just(0.0), 2 => (-2..=2).prop_map(f64::from), 1 => -1e-6..1e-6]
}

pub fn answers_agree_with_dense_lu<D: Device>(target: &Target<D>, arithmetic: ElementType) {
    let sizes = proptest::sample::select(target.few_or_many(vec![2, TINY, 33], (1..=24).collect()));
    let imaginary = if arithmetic.is_complex() { 1.0 } else { 0.0 };
    let value = move || (entry(), entry()).prop_map(move |(re, im)| Value::new(re, im * imaginary));
    let entries = sizes.prop_flat_map(|n| proptest::collection::vec(value(), 4 * n * BATCH));

    let config = Config { cases: 100, max_shrink_iters: 500, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&(entries, any::<[bool; 2]>()), |(entries, [in_place, periodic])| {
        let n = entries.len() / (4 * BATCH);
        let case = Case::new(arithmetic, Arrangement::DENSE[n % 2].layout(n, BATCH)).in_place(in_place);
        // With n < 3 a corner may cancel the entry that it is added to, which dense LU would take as exact.
        let case = Case { periodic: periodic && n > 2 && target.is_native(), ..case };
        let (rows, _) = entries.as_chunks::<4>();
        let outcome = target.solve(&case, |index| System::from_rows(n, |i| rows[index * n + i]));
        (0..BATCH).try_for_each(|index| agrees_with_dense_lu(&outcome, index))
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn one_norm(matrix: &DMatrix<Value>) -> f64 {
    matrix.column_iter().map(|column| column.iter().map(|entry| entry.norm()).sum()).fold(0.0, f64::max)
}

/// Two backward stable answers differ by at most their backward errors times the condition number.
fn agrees_with_dense_lu(outcome: &Outcome, index: usize) -> Result<(), TestCaseError> {
    let (system, label) = (&outcome.systems[index], &outcome.label);
    let dense = system.dense();
    let lu = dense.clone().lu();
    let condition = lu.try_inverse().map_or(f64::INFINITY, |inverse| one_norm(&inverse) * one_norm(&dense));
    let tolerance = LAPACK_LIMIT * (outcome.precision.eps + Precision::DOUBLE.eps) * condition;
    // Nearer to singular than this, the harness's residual test is all that can be asked.
    if tolerance < 0.5 {
        prop_assert_eq!(outcome.status(index), Status::Solved, "system {}\n{}", index, label);
        let expected = lu.solve(&DVector::from_column_slice(&system.rhs)).unwrap();
        let (mut error, mut size) = (0.0, 0.0);
        for (found, expected) in outcome.answers[index].iter().zip(&expected) {
            error += (found - expected).norm();
            size += found.norm().max(expected.norm());
        }
        prop_assert!(error <= tolerance * size, "system {index} is off by {error:e} in {size:e}\n{label}");
    }
    Ok(())
}
