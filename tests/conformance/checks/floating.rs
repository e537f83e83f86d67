//! Systems whose rows all sum to zero. They have an answer only if the right-hand side is consistent.

use tribatch::ElementType::{F32, F64};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Status};

use super::{LONG, SHORT, with_and_without_factors};
use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::matrices::Kind;
use crate::matrices::diffusion::{Conductances, Ends};
use crate::oracle::{Precision, System, Value, answer_in_double};

fn case_with(ends: Ends, arithmetic: ElementType, layout: Layout) -> Case {
    Case { periodic: ends == Ends::Periodic, ..Case::new(arithmetic, layout) }
}

/// The answer must be that of `meant`, with its last unknown exactly zero.
fn assert_pinned(outcome: &Outcome, index: usize, meant: &System, limit: f64) {
    let last = meant.n() - 1;
    assert_eq!(outcome.answers[index][last], Value::ZERO, "system {index}\n{}", outcome.label);
    outcome.assert_error_within(index, &answer_in_double(&meant.clone().with_identity_row(last, 0.0)), limit);
}

/// Of every seven systems, three have a source and a sink, three have a net source, and one is dominant.
pub fn only_a_consistent_source_is_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let precision = Precision::of(real);
    let limit = if real == F32 { 1e-3 } else { 1e-7 };
    for ends in [Ends::Insulated, Ends::Periodic] {
        for (n, batch) in [(8, 37), (SHORT, 37), (1025, 14), (LONG, 7)] {
            let case = case_with(ends, real, arrangement.layout(n, batch)).in_place(n % 2 == 1);
            let system = |index: usize, precision: Precision| {
                let varying = Conductances::varying(n, index as u64, ends);
                let matrix = match index % 7 {
                    0 | 3 => Conductances::constant(n, 1.0, ends).system(0.0, precision),
                    1 | 4 => varying.system(0.0, precision),
                    2 | 5 => varying.system(0.0, Precision::DOUBLE),
                    _ => return Kind::Dominant.system(&case, index),
                };
                match index % 7 {
                    0..3 => matrix.with_sources(&[(0, 1.0), (3 * n / 8, -1.0)]),
                    3 => matrix.with_sources(&[(0, 1.0)]),
                    4 => matrix.with_sources(&[(0, 1.0), (n / 2, -0.9)]),
                    _ => matrix,
                }
            };
            let singular_if = |condition| if condition { Status::Singular } else { Status::Solved };
            for case in with_and_without_factors(target, &case) {
                let outcome = target.solve(&case, |index| system(index, precision));
                outcome.assert_statuses(|index| singular_if((3..6).contains(&(index % 7))));
                for index in (0..batch).filter(|index| index % 7 < 3) {
                    assert_pinned(&outcome, index, &system(index, Precision::DOUBLE), limit);
                }
                if case.factored {
                    outcome.assert_factored(0).assert_matrix_statuses(|index| singular_if(index % 7 < 6));
                }
            }
        }
    }
}

pub fn floating_systems_of_a_million_rows_get_their_verdict<D: Device>(target: &Target<D>) {
    let n = 1 << 20;
    for (ends, real) in [(Ends::Periodic, F32), (Ends::Insulated, F64)] {
        let case = case_with(ends, real, Layout::strided(n, 1));
        if target.refuses(&case) {
            continue;
        }
        let heated = Conductances::constant(n, 1.0, ends).system(0.0, Precision::DOUBLE);
        let mut plan = target.plan(&case);
        plan.solve(&mut |_| heated.clone()).assert_statuses(|_| Status::Singular).assert_repaired(0);
        if real == F64 {
            let neutral = heated.with_sources(&[(5, 1.0), (n / 2, -1.0)]);
            assert_pinned(plan.solve(&mut |_| neutral.clone()).assert_solved(), 0, &neutral, 1e-7);
        }
    }
}

/// The mean mode of an FFT Poisson solver, whose matrix is real and whose right-hand side is complex.
pub fn the_singular_mode_of_a_poisson_solver_is_solved<D: Device>(
    target: &Target<D>,
    complex: ElementType,
    real: ElementType,
) {
    let (n, unit) = (SHORT, Value::new(1.0, 2.0));
    let k = Conductances::varying(n, 1, Ends::Insulated);
    let wave = |i: usize| (std::f64::consts::PI * (i as f64 + 0.5) / n as f64).cos();
    let mode = |index: usize, precision| System {
        rhs: (0..n).map(|i| unit * wave(i)).collect(),
        ..k.system(index as f64 / 8.0, precision)
    };
    let case = Case::new(complex, Layout::interleaved(n, 37)).in_place(true);
    for case in [case.clone().with_type(Operand::MATRIX, real), case] {
        let outcome = target.solve(&case, |index| mode(index, Precision::of(complex)));
        assert_pinned(outcome.assert_solved(), 0, &mode(0, Precision::DOUBLE), 1e-4);
    }
}

/// Negative conductances keep the row sums zero, but call for pivoting.
pub fn floating_systems_of_any_signs_are_pinned<D: Device>(target: &Target<D>, real: ElementType) {
    for ends in [Ends::Insulated, Ends::Periodic] {
        let k = Conductances((0..=SHORT).map(|i| [1.0, 2.0, -2.0, 4.0][i % 4]).collect()).with_ends(ends);
        let system = |index: usize| {
            let sink = [-1.0, -0.5][index % 2];
            k.system(0.0, Precision::DOUBLE).with_sources(&[(index, 1.0), (index + 50, sink)])
        };
        for case in with_and_without_factors(target, &case_with(ends, real, Layout::strided(SHORT, 37))) {
            let outcome = target.solve(&case, system);
            outcome.assert_statuses(|index| [Status::Solved, Status::Singular][index % 2]);
            (0..37).step_by(2).for_each(|index| assert_pinned(&outcome, index, &system(index), 1e-3));
        }
    }
}

/// In f32 the diagonal 1 + 2e7 is 2e7, so the matrix has lost the mass that made it regular.
pub fn an_insulated_step_that_lost_its_mass_is_singular<D: Device>(target: &Target<D>) {
    for ends in [Ends::Insulated, Ends::Periodic] {
        let system = Conductances::constant(SHORT, 1e7, ends).system(1.0, Precision::SINGLE);
        for case in with_and_without_factors(target, &case_with(ends, F32, Layout::strided(SHORT, 37))) {
            target.solve(&case, |_| system.clone()).assert_statuses(|_| Status::Singular).assert_repaired(0);
        }
    }
}

/// Two walls enclose some cells of a system that is otherwise regular. In every other system they have a leak.
pub fn an_enclosed_part_makes_a_system_singular<D: Device>(target: &Target<D>, real: ElementType) {
    for (n, batch, ends) in [(SHORT, 37, Ends::Fixed), (SHORT, 37, Ends::Periodic), (LONG, 7, Ends::Fixed)] {
        let system = |index: usize| {
            let mut k = Conductances::varying(n, index as u64, ends);
            (k.0[n / 4], k.0[n / 2]) = (0.0, 0.0);
            let mut system = k.system(0.0, Precision::DOUBLE);
            system.diag[n - 1] += 1.0;
            system.diag[n / 3] += (index % 2) as f64;
            if ends == Ends::Fixed { system.without_corners() } else { system }
        };
        let expected = |index: usize| [Status::Singular, Status::Solved][index % 2];
        for case in with_and_without_factors(target, &case_with(ends, real, Layout::strided(n, batch))) {
            let outcome = target.solve(&case, system);
            outcome.assert_statuses(expected);
            for index in (1..batch).step_by(2) {
                outcome.assert_error_within(index, &answer_in_double(&system(index)), 0.02);
            }
            if case.factored {
                outcome.assert_factored(0).assert_matrix_statuses(expected);
            }
        }
    }
}

/// Inverse iteration wants the huge answer of a matrix that only rounding keeps from being singular.
pub fn pivoted_keeps_lapacks_meaning<D: Device>(target: &Target<D>) {
    let system = System::real(&[0., -0.1, -0.2], &[0.1, 0.1 + 0.2, 0.2], &[-0.1, -0.2, 0.], &[1.; 3]);
    let case = Case::new(F64, Layout::strided(3, 3));
    for case in with_and_without_factors(target, &case) {
        target.solve(&case, |_| system.clone()).assert_statuses(|_| Status::Singular);
    }
    for case in with_and_without_factors(target, &case.with_accuracy(Accuracy::Pivoted)) {
        let outcome = target.solve(&case, |_| system.clone());
        assert!(outcome.assert_solved().answers[0].iter().all(|x| x.norm() > 1e16), "{}", outcome.label);
    }
}
