//! Seeded property tests against nalgebra's dense LU.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tribatch::{Device, ElementType, Status};

use super::TINY;
use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::oracle::{System, Value, agrees_with_dense_lu};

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
        (0..BATCH).try_for_each(|index| check_answer(&outcome, index))
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn check_answer(outcome: &Outcome, index: usize) -> Result<(), TestCaseError> {
    let (system, label) = (&outcome.systems[index], &outcome.label);
    if let Some(agrees) =
        agrees_with_dense_lu(system.dense(), &system.rhs, &outcome.answers[index], outcome.precision)
    {
        prop_assert_eq!(outcome.status(index), Status::Solved, "system {}\n{}", index, label);
        prop_assert!(agrees, "system {index} is not dense LU's\n{label}");
    }
    Ok(())
}
