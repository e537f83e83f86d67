//! Long systems whose partitions finish from their neighbours where the coupling dies out, and by a second pass elsewhere.

use tribatch::ElementType::{C32, F32, F64};
use tribatch::{Accuracy, ElementType, Gpu, Layout, Operand};

use super::shapes::SPLITS;
use crate::harness::{Arrangement, Case, Placement, Target};
use crate::matrices::Random;
use crate::matrices::diffusion::{Conductances, Ends};
use crate::oracle::{Precision, System, Value, answer_in_double};

/// The rows of a partition, in [`SPLITS`].
const PARTITION: usize = 20;
const KINDS: usize = 7;

/// Diffusion whose mass, and so the distance that coupling lasts, changes along the system.
fn patchy(case: &Case, kind: usize, seed: usize) -> System {
    let (n, mut random) = (case.n(), Random::new(seed as u64));
    let start = random.below(n);
    let mass = |row: usize| match kind {
        // It dies within one partition, within a few, and never.
        0 => 100.0,
        1 => 0.5,
        2 => 0.0,
        // It lasts only in one stretch, or everywhere else.
        3 | 4 if ((row + n - start) % n < n / 2) == (kind == 3) => 0.0,
        5 => [0.0, 0.01, 1.0, 100.0][(row / 47 + seed) % 4],
        _ => 8.0,
    };
    let ends = if case.periodic { Ends::Periodic } else { Ends::Fixed };
    let mut k = Conductances::varying(n, seed as u64, ends).0;
    // These are exact in f32, so the row sums are too.
    k.iter_mut().for_each(|k| *k = (*k * 64.0).round() / 64.0);
    let anchor = |row| if case.periodic && row == 0 { 1.0 } else { 0.0 };
    let system = System::from_rows(n, |i| {
        let mass = (mass(i) * 1024.0f64).round() / 1024.0 + anchor(i);
        [-k[i], mass + k[i] + k[i + 1], -k[i + 1], 1.5 + random.uniform()]
    });
    if case.periodic { system } else { system.without_corners() }
}

/// Every answer is accurate, and has the same bits whether or not its tile needs a second pass.
fn solve_patchy(target: &Target<Gpu>, case: &Case) {
    let mut plan = target.plan(case);
    let mixed = plan.solve(&mut |index| patchy(case, index % KINDS, index));
    mixed.assert_solved();
    if case.accuracy == Accuracy::Verified {
        mixed.assert_repaired(0);
    }
    // Elimination on row sums errs with the root of n, and the oracle with its square.
    let n = case.n() as f64;
    let limit = 2.0 * n.sqrt() * mixed.precision.eps + n * n * Precision::DOUBLE.eps;
    for (index, system) in mixed.systems.iter().enumerate() {
        mixed.assert_error_within(index, &answer_in_double(system), limit);
    }
    let is_kept = |index: usize| [0, 1, 6].contains(&(index % KINDS));
    let dominant =
        plan.solve(&mut |index| patchy(case, if is_kept(index) { index % KINDS } else { 0 }, index));
    for index in (0..case.batch()).filter(|&index| is_kept(index)) {
        assert_eq!(dominant.bits(index), mixed.bits(index), "system {index}\n{}", mixed.label);
    }
}

/// The lengths are within the reach of a first pass, just past it with one row in the last partition, and far past it.
pub fn sanitize_coupling_that_dies_only_in_places(target: &Target<Gpu>, split: usize) {
    let target = target.shaped(SPLITS[split]);
    for n in [8 * PARTITION, 8 * PARTITION + 1, 611] {
        for case in [
            Case::new(F32, Layout::interleaved(n, 37)).in_place(true),
            Case::new(F64, Layout::strided(n, 21)),
        ] {
            solve_patchy(&target, &case.placed(Operand::ALL, Placement::Bare));
        }
    }
}

pub fn coupling_may_die_only_in_places_in_any_form(target: &Target<Gpu>, split: usize) {
    let target = target.shaped(SPLITS[split]);
    for n in [13, 2 * PARTITION + 1, 611] {
        for case in [
            Case::new(F32, Layout::interleaved(n, 37)).periodic(),
            Case::new(C32, Layout::strided(n, 21)).with_accuracy(Accuracy::Unchecked).in_place(true),
            Case::new(F64, Layout::c_order(&[7, n, 3]).unwrap()).along(1).in_place(true),
        ] {
            solve_patchy(&target, &case);
        }
    }
}

/// With the planner's own shapes, and kernels that are fixed to the problem.
pub fn coupling_may_die_only_in_places_in_large_problems(
    target: &Target<Gpu>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for (n, batch) in [(1501, 701), (70_001, 35)] {
        solve_patchy(target, &Case::new(real, arrangement.layout(n, batch)).in_place(real == F64));
    }
}

/// Past the first seam, such a tail is lost beside its source but large beside its neighbours.
pub fn a_point_source_beside_a_mask_needs_no_repair(target: &Target<Gpu>, split: usize) {
    let (n, target) = (203, target.shaped(SPLITS[split]));
    let step = Conductances::constant(n, 1.0, Ends::Insulated).system(1.0, Precision::SINGLE);
    let system = |index| step.clone().with_masked_row(170, 1e20).with_sources(&[(index, 1.0), (170, 1e20)]);
    for case in [Case::new(F32, Layout::interleaved(n, 37)), Case::new(F64, Layout::strided(n, 21))] {
        let outcome = target.solve(&case, system);
        outcome.assert_solved().assert_repaired(0);
        for index in 0..case.batch() {
            outcome.assert_error_within(
                index,
                &answer_in_double(&outcome.systems[index]),
                8.0 * outcome.precision.eps,
            );
        }
    }
}

/// Across one partition the coupling falls to about `eps`, which is not yet negligible beside such a source.
pub fn small_unknowns_keep_their_digits_beside_a_huge_source(target: &Target<Gpu>, split: usize) {
    let (n, target) = (203, target.shaped(SPLITS[split]));
    let outcome = target.solve(&Case::new(F32, Layout::interleaved(n, 37)), |index| {
        let mut system = System::from_rows(n, |_| [-1.0, 3.0, -1.0, 1.0]).without_corners();
        system.rhs[70 + index] = Value::from(1e9);
        system
    });
    for (index, answer) in outcome.assert_solved().answers.iter().enumerate() {
        for (row, (found, exact)) in answer.iter().zip(answer_in_double(&outcome.systems[index])).enumerate()
        {
            assert!(
                (found / exact - 1.0).norm() < 1e-5,
                "row {row} of system {index} is {found}, not {exact}"
            );
        }
    }
}
