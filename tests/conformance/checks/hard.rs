//! Hard input. The harness sees to it that no `Solved` system misses LAPACK's ratio; these checks add that
//! whatever pivoted elimination solves is solved.

use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Status};

use super::{LONG, SHORT, TINY, checked_ways, solve_mixed};
use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::matrices::Random;
use crate::matrices::hard::{
    ENTRYWISE_TYPES, HARD_N, SINGULAR_LAPACK_TYPES, TWENTY_TYPES, entrywise_type, lapack_type,
};
use crate::oracle::{LAPACK_LIMIT, Precision, System, pivoted_elimination};

/// Solves at each accuracy that has statuses, factored and not.
/// Pivoted elimination must solve `at_least` of the systems, or
/// the comparison would say little.
fn solve_like_lapack<D: Device>(
    target: &Target<D>,
    case: &Case,
    at_least: usize,
    system: &dyn Fn(usize) -> System,
) -> Vec<Outcome> {
    let outcomes: Vec<Outcome> =
        checked_ways(target, case).iter().map(|case| target.solve(case, system)).collect();
    let Outcome { systems, precision, .. } = &outcomes[0];
    let is_solvable = |&index: &usize| {
        let x = pivoted_elimination(&systems[index], *precision).filter(|_| systems[index].is_finite());
        x.is_some_and(|x| systems[index].ratio(&x, *precision) <= LAPACK_LIMIT)
    };
    let solvable: Vec<usize> = (0..case.batch()).filter(is_solvable).collect();
    assert!(solvable.len() >= at_least, "pivoted elimination solves only {}: {case:?}", solvable.len());
    for outcome in &outcomes {
        for &index in &solvable {
            assert_eq!(outcome.status(index), Status::Solved, "system {index}\n{}", outcome.label);
        }
    }
    outcomes
}

pub fn the_twenty_hard_types_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let system =
        |index: usize| TWENTY_TYPES[index % 20].clone().solved_by(&Random::new(index as u64).answer(HARD_N));
    // In f32, the entries of a type may round to a matrix that is exactly singular.
    let at_least = if real == ElementType::F64 { 60 } else { 54 };
    for in_place in [false, true] {
        solve_like_lapack(
            target,
            &Case::new(real, arrangement.layout(HARD_N, 60)).in_place(in_place),
            at_least,
            &system,
        );
    }
}

pub fn long_hard_types_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    // A diagonal of zeros is singular if n is odd.
    let (n, batch) = (LONG + 1, ENTRYWISE_TYPES.len());
    let system = |index: usize| {
        let matrix = entrywise_type(ENTRYWISE_TYPES[index], n).without_corners();
        matrix.solved_by(&Random::new(index as u64).answer(n))
    };
    let case = Case::new(real, arrangement.layout(n, batch)).in_place(real == ElementType::F32);
    solve_like_lapack(target, &case, 13, &system);
}

/// The GPU pivots in a tree, with 8 rows to a leaf and 32 children to a node. These sizes fill some level exactly,
/// or leave it a last child of one or two rows.
pub fn pivoting_holds_wherever_a_system_is_cut<D: Device>(target: &Target<D>, real: ElementType) {
    for (turn, n) in [33, 34, 64, 65, 249, 256, 257, 258, 8192, 8193].into_iter().enumerate() {
        for (periodic, accuracy) in [(false, Accuracy::Verified), (true, Accuracy::Pivoted)] {
            let case = Case::new(real, Layout::strided(n, 7)).with_accuracy(accuracy).in_place(turn % 2 == 0);
            solve_mixed(target, &Case { periodic, ..case });
        }
    }
}

pub fn lapacks_twelve_types_are_solved_or_singular<D: Device>(target: &Target<D>, real: ElementType) {
    for n in [0, 1, 2, 3, 5, 10, 50] {
        let matrices: Vec<System> =
            (1..=12).map(|number| lapack_type(number, n, Precision::of(real))).collect();
        for sides in [1, 2, 15] {
            let system = |index: usize| {
                matrices[index / sides].clone().solved_by(&Random::new(index as u64).answer(n))
            };
            let shared = Case::new(real, Layout::c_order(&[12, sides, n]).unwrap())
                .with_layout(Operand::MATRIX, Layout::c_order(&[12, 1, n]).unwrap());
            for case in [shared, Case::new(real, Layout::interleaved(n, 12 * sides)).in_place(true)] {
                for outcome in solve_like_lapack(target, &case, 9 * sides, &system) {
                    outcome.assert_statuses(|index| {
                        match SINGULAR_LAPACK_TYPES.contains(&(1 + index / sides)) {
                            true if n > 0 => Status::Singular,
                            _ => Status::Solved,
                        }
                    });
                }
            }
        }
    }
}

pub fn badly_scaled_systems_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let tiny = Precision::of(real).tiny;
    for (n, batch) in [(2, 1000), (TINY, 1000), (SHORT, 300), (LONG, 12)] {
        let system = |index: usize| badly_scaled(n, index, tiny);
        solve_like_lapack(target, &Case::new(real, arrangement.layout(n, batch)), batch / 2, &system);
    }
}

/// A uniform system with a part of it scaled by as much as the range of the type allows.
fn badly_scaled(n: usize, index: usize, tiny: f64) -> System {
    let mut random = Random::new(index as u64);
    let mut system = random.system(n);
    let (row, sign) = (random.below(n), random.pick(&[-1.0, 1.0]));
    let mut scale = |share_of_range: f64| tiny.powf(share_of_range * random.uniform());
    match index % 6 {
        0 => system.with_rows_scaled(|_| scale(0.4)),
        1 => (0..n).fold(system, |system, column| system.with_column_scaled(column, scale(0.4))),
        2 => {
            system.arrays_mut().into_iter().flatten().for_each(|entry| *entry *= scale(0.05));
            system
        }
        3 => {
            system.diag[row] *= scale(0.9);
            system
        }
        4 => system.with_rows_scaled(|_| tiny.powf(0.9 * sign)),
        _ => {
            let subnormal = tiny * scale(0.02).min(1.0);
            system.rhs.iter_mut().for_each(|entry| *entry *= subnormal);
            system
        }
    }
}

/// Their rows influence each other from end to end, so a method that drops distant coupling gets them wrong.
pub fn long_systems_without_dominance_are_solved<D: Device>(target: &Target<D>, real: ElementType) {
    for (n, arrangement) in [(4096, Arrangement::Interleaved), (65_536, Arrangement::Strided)] {
        let system = |index: usize| {
            let mut random = Random::new(index as u64);
            let diag = [-2.0, -1.999, 0.0, 0.3, 1e-8].get(index).copied();
            let matrix = System::from_rows(n, |_| match diag {
                Some(diag) => [1.0, diag, 1.0, 0.0],
                None => [(); 4].map(|()| random.uniform()),
            });
            matrix.without_corners().solved_by(&random.answer(n))
        };
        solve_like_lapack(target, &Case::new(real, arrangement.layout(n, 7)).in_place(true), 6, &system);
    }
}
