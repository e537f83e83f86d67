//! Either way of pivoting gives right answers, so only the checkpoints tell whether one thread had to walk a system.

use num_complex::Complex;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::cuda::solve::Engine;
use crate::cuda::solve::native::Native;
use crate::{Accuracy, ElementType, Layout, Operand, Problem, Scalar, Status, Statuses};

const UNTOUCHED: u8 = 0xa5;

fn spec<T: Scalar>(problem: Problem<T>) -> Spec {
    Spec::new(&problem).unwrap()
}

struct Solved {
    statuses: Statuses,
    was_walked: bool,
    answers: Vec<u8>,
}

fn solve_random(spec: &Spec, factor: fn(Operand, usize) -> f64) -> Solved {
    solve_random_by(spec, factor, |gpu, _| Native::new(gpu, spec, None).unwrap())
}

/// Solves uniformly random systems, with each entry multiplied by `factor` of its operand and its position. Some
/// diagonal entries are zero, so the fast method rejects them all.
fn solve_random_by(
    spec: &Spec,
    factor: fn(Operand, usize) -> f64,
    plan: impl FnOnce(&Gpu, &Origins) -> Native,
) -> Solved {
    let (gpu, mut random) = (Gpu::new(0).unwrap(), SmallRng::seed_from_u64(spec.n as u64));
    let parts = if spec.arithmetic.is_complex() { 2 } else { 1 };
    let arrays = [0, 1, 2, 3, 4].map(|index| Operand::ALL[index]).map(|operand| {
        let entries = (0..spec.n * spec.batch * parts).map(|index| match index / parts {
            position if operand == Operand::Diag && position % 31 == 0 => 0.0,
            position => random.random_range(-1.0..1.0) * factor(operand, position),
        });
        let mut array = Scratch::new(&gpu, spec.n * spec.batch * spec.arithmetic.size()).unwrap();
        match spec.arithmetic {
            ElementType::F64 | ElementType::C64 => array.write(&gpu, &entries.collect::<Vec<_>>()),
            _ => array.write(&gpu, &entries.map(|entry| entry as f32).collect::<Vec<_>>()),
        }
        .unwrap();
        array
    });
    let solution = if spec.in_place { RHS } else { RHS + 1 };
    let origins = [0, 1, 2, RHS, solution].map(|index| arrays[index].address());
    let mut native = plan(&gpu, &origins);
    let ledger = Ledger::new(&gpu, spec).unwrap();
    native.pivot.as_mut().unwrap().workspace.fill(&gpu, &[UNTOUCHED]).unwrap();
    // SAFETY: the arrays are dense and of the spec's size and type, and the ledger was made for it.
    unsafe { native.enqueue(gpu.enter().unwrap(), &origins, &ledger).unwrap() };
    let workspace: Vec<u8> = native.pivot.unwrap().workspace.read(&gpu).unwrap();
    Solved {
        statuses: ledger.statuses(&gpu).unwrap(),
        was_walked: workspace[sharing::global_bytes(spec)..].iter().any(|&byte| byte != UNTOUCHED),
        answers: arrays[solution].read(&gpu).unwrap(),
    }
}

fn assert_none_is_walked(spec: &Spec, factor: fn(Operand, usize) -> f64) {
    let Solved { statuses, was_walked, .. } = solve_random(spec, factor);
    let repairs = if spec.accuracy == Accuracy::Verified { spec.batch } else { 0 };
    assert_eq!(
        (statuses.all_solved(), statuses.repaired(), was_walked),
        (Ok(()), repairs, false),
        "{spec:?}"
    );
}

fn pivoted<T: Scalar>(layout: Layout) -> Problem<T> {
    Problem::new(layout).with_accuracy(Accuracy::Pivoted)
}

#[test]
#[ignore = "needs a GPU"]
fn random_systems_are_repaired_without_a_walk() {
    for n in [33, 100, 256, 257, 65_537] {
        assert_none_is_walked(&spec(Problem::<f32>::new(Layout::strided(n, 7)).in_place()), |_, _| 1.0);
    }
    assert_none_is_walked(&spec(Problem::<f64>::new(Layout::interleaved(250, 4201))), |_, _| 1.0);
}

#[test]
#[ignore = "needs a GPU"]
fn long_random_systems_are_pivoted_without_a_walk() {
    for spec in [
        spec(pivoted::<f32>(Layout::strided((1 << 18) + 1, 2))),
        spec(pivoted::<f64>(Layout::interleaved(4096, 9)).in_place()),
        spec(pivoted::<Complex<f32>>(Layout::strided(8193, 3)).periodic()),
    ] {
        assert_none_is_walked(&spec, |_, _| 1.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn badly_scaled_rows_are_pivoted_without_a_walk() {
    for n in [200, 20_011] {
        let spec = spec(pivoted::<f32>(Layout::strided(n, 5)).in_place());
        assert_none_is_walked(&spec, |operand, position| match operand {
            Operand::Diag | Operand::Lower if position % 10 == 5 => 1e10,
            _ if position % 10 == 5 => 1e20,
            _ => 1.0,
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_singular_system_is_walked_but_a_poisoned_one_is_not() {
    for n in [200, 20_011] {
        let spec = spec(pivoted::<f32>(Layout::strided(n, 1)));
        let Solved { statuses, was_walked, .. } =
            solve_random(&spec, |_, position| if position == 77 { 0.0 } else { 1.0 });
        assert_eq!((statuses.as_slice(), was_walked), (&[Status::Singular][..], true));
        let Solved { statuses, was_walked, .. } =
            solve_random(&spec, |_, position| if position == 77 { f64::NAN } else { 1.0 });
        assert_eq!((statuses.as_slice(), was_walked), (&[Status::NonFinite][..], false));
    }
}

/// One thread walks each system, from factors that it stored if the task is to substitute.
fn walk(spec: &Spec, task: Task, has_legs: bool) -> Solved {
    let mut arrays = Vec::new();
    solve_random_by(
        spec,
        |_, _| 1.0,
        |gpu, origins| {
            let slots = Vec::from_iter(0..spec.batch as i64);
            let sizes = [size_of::<i64>(), size_of::<u8>()].into_iter().chain(factor_bytes(spec));
            arrays.extend(sizes.map(|bytes| Scratch::new(gpu, bytes * spec.batch).unwrap()));
            arrays[0].write(gpu, &slots).unwrap();
            let [slot_of_matrix, kinds, entries, swaps] = [0, 1, 2, 3].map(|index| arrays[index].address());
            let store = Store { slot_of_matrix, kinds, entries, swaps, slots: spec.batch as i64 };
            let [factoring, walking] =
                [Job::factoring(spec), Job::new(spec.clone(), task, Sharing::Nobody, true)].map(|job| {
                    let job = Job { has_legs, ..job };
                    Pivot::new(gpu, &job, gpu.kernel(job.source()).unwrap(), 0).unwrap().with_store(store)
                });
            // SAFETY: the origins fit the spec, and the store has a slot for each matrix.
            unsafe {
                factoring.enqueue(gpu.enter().unwrap(), origins, &Ledger::new(gpu, spec).unwrap()).unwrap()
            };
            Native { fast: None, pivot: Some(walking) }
        },
    )
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_walk_in_legs_gives_the_same_bits() {
    let leg_rows = 8 * LEG;
    let open = |n| pivoted::<f32>(Layout::strided(n, 2));
    let problems = [leg_rows, leg_rows + 1, leg_rows + 9].map(open);
    for spec in problems.into_iter().chain([open(2 * leg_rows + 100).periodic().in_place()]).map(spec) {
        for task in [Task::Solve, Task::Substitute] {
            let [plain, in_legs] = [false, true].map(|has_legs| walk(&spec, task, has_legs));
            assert_eq!((in_legs.statuses.all_solved(), in_legs.statuses.repaired()), (Ok(()), 0));
            assert!(in_legs.answers == plain.answers, "{spec:?}");
        }
    }
}

#[test]
fn one_walk_fits_the_scratch_allowance_at_any_length() {
    for n in (10..34).map(|power| 1 << power) {
        let layout = Layout::strided(n, 1);
        let narrow = pivoted::<f32>(layout).with_type(Operand::ALL, ElementType::F16);
        for spec in [spec(narrow.periodic()), spec(pivoted::<Complex<f64>>(layout).periodic())] {
            let bytes = Job::every_system(&spec, &Limits::H100).checkpoint_bytes();
            assert!(bytes <= scratch_allowance(&spec) / 2, "{bytes} bytes for {spec:?}");
        }
    }
}

#[test]
fn few_long_systems_are_shared_and_many_short_ones_walked() {
    for (limits, layout) in
        [(Limits::H100, Layout::strided as fn(_, _) -> _), (Limits::T4, Layout::interleaved)]
    {
        let sharing = |n, batch| Job::every_system(&spec(pivoted::<f64>(layout(n, batch))), &limits).sharing;
        assert_eq!([sharing(1 << 25, 1), sharing(252_000, 4), sharing(4096, 64)], [Sharing::Grid; 3]);
        assert_eq!([sharing(16, 4), sharing(256, 1 << 17), sharing(1024, 1 << 15)], [Sharing::Nobody; 3]);
    }
}
