//! Either way of pivoting gives right answers, so only the checkpoints tell whether one thread had to solve a system.

use num_complex::Complex;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::cuda::Gpu;
use crate::cuda::memory::Scratch;
use crate::cuda::solve::native::partition::recipe::Answers;
use crate::cuda::solve::native::solver::{Design, Native};
use crate::cuda::solve::statuses::OwnedStatuses;
use crate::{Accuracy, ElementType, Layout, Operand, Problem, Scalar, Status, Statuses};

const UNTOUCHED: u8 = 0xa5;

fn spec<T: Scalar>(problem: Problem<T>) -> Spec {
    Spec::new(&problem).unwrap()
}

struct Solved {
    statuses: Statuses,
    ran_serial_lu: bool,
    answers: Vec<u8>,
}

fn solve_random(spec: &Spec, factor: fn(Operand, usize) -> f64) -> Solved {
    solve_random_by(spec, factor, |_| {})
}

/// Solves uniformly random systems, with each entry multiplied by `factor` of its operand and its position. Some
/// diagonal entries are zero, so the fast method rejects them all.
fn solve_random_by(
    spec: &Spec,
    factor: fn(Operand, usize) -> f64,
    change: impl FnOnce(&mut RepairRecipe),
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
    let slot =
        |operand| if spec.in_place && operand == Operand::Solution { Operand::Rhs } else { operand } as usize;
    let origins = spec.arrays.map(|operand, _| arrays[slot(operand)].address());
    let limits = gpu.context().unwrap().limits_with_clusters().unwrap();
    let mut design = Design::new(spec, None, Answers::Own, &limits).unwrap();
    let Some(PivotRecipe::Tree(recipe)) = &mut design.pivot else { panic!("no tree for {spec:?}") };
    change(recipe);
    let node_bytes = spec.batch.min(recipe.largest_window) * recipe.nodes_per_system() * recipe.node_bytes();
    let mut regions = Regions::default();
    let native = Native::build(gpu.context().unwrap(), spec, design, &mut regions).unwrap();
    let (mut scratch, statuses) = (regions.allocate(&gpu).unwrap(), OwnedStatuses::new(&gpu, spec).unwrap());
    let Some(Pivot::Tree(repair)) = &native.pivot else { unreachable!() };
    scratch.parts[repair.workspace].fill(&gpu, &[UNTOUCHED]).unwrap();
    let origins = crate::problem::Given::of(origins);
    let call = Call {
        statuses: statuses.buffers(),
        regions: &scratch.addresses,
        ..Call::new(gpu.enter().unwrap(), &origins)
    };
    // SAFETY: the arrays are dense and of the spec's size and type, and the rest was made for it.
    unsafe { native.enqueue(&call, 0).unwrap() };
    let workspace: Vec<u8> = scratch.parts[repair.workspace].read(&gpu).unwrap();
    Solved {
        statuses: statuses.read(&gpu, spec.batch).unwrap(),
        ran_serial_lu: workspace[node_bytes..].iter().any(|&byte| byte != UNTOUCHED),
        answers: arrays[slot(Operand::Solution)].read(&gpu).unwrap(),
    }
}

fn assert_none_runs_the_serial_lu(spec: &Spec, factor: fn(Operand, usize) -> f64) {
    let Solved { statuses, ran_serial_lu, .. } = solve_random(spec, factor);
    let repairs = if spec.accuracy == Accuracy::Verified { spec.batch } else { 0 };
    assert_eq!(
        (statuses.all_solved(), statuses.repaired(), ran_serial_lu),
        (Ok(()), repairs, false),
        "{spec:?}"
    );
}

fn pivoted<T: Scalar>(layout: Layout) -> Problem<T> {
    Problem::new(layout).with_accuracy(Accuracy::Pivoted)
}

#[test]
#[ignore = "needs a GPU"]
fn random_systems_are_repaired_without_the_serial_lu() {
    for n in [33, 100, 256, 257, 65_537] {
        assert_none_runs_the_serial_lu(
            &spec(Problem::<f32>::new(Layout::strided(n, 7)).in_place()),
            |_, _| 1.0,
        );
    }
    assert_none_runs_the_serial_lu(&spec(Problem::<f64>::new(Layout::interleaved(250, 4201))), |_, _| 1.0);
}

#[test]
#[ignore = "needs a GPU"]
fn long_random_systems_are_pivoted_without_the_serial_lu() {
    for spec in [
        spec(pivoted::<f32>(Layout::strided((1 << 18) + 1, 2))),
        spec(pivoted::<f64>(Layout::interleaved(4096, 9)).in_place()),
        spec(pivoted::<Complex<f32>>(Layout::strided(8193, 3)).periodic()),
    ] {
        assert_none_runs_the_serial_lu(&spec, |_, _| 1.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn badly_scaled_rows_are_pivoted_without_the_serial_lu() {
    for n in [200, 20_011] {
        let spec = spec(pivoted::<f32>(Layout::strided(n, 5)).in_place());
        assert_none_runs_the_serial_lu(&spec, |operand, position| match operand {
            Operand::Diag | Operand::Lower if position % 10 == 5 => 1e10,
            _ if position % 10 == 5 => 1e20,
            _ => 1.0,
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn only_a_short_singular_system_runs_the_serial_lu() {
    for n in [200, 20_011] {
        let spec = spec(pivoted::<f32>(Layout::strided(n, 1)));
        let Solved { statuses, ran_serial_lu, .. } = solve_random(&spec, |operand, position| {
            let column_77 = [(Operand::Upper, 76), (Operand::Diag, 77), (Operand::Lower, 78)];
            if column_77.contains(&(operand, position)) { 0.0 } else { 1.0 }
        });
        assert_eq!((statuses.as_slice(), ran_serial_lu), (&[Status::Singular][..], n == 200));
        let Solved { statuses, ran_serial_lu, .. } =
            solve_random(&spec, |_, position| if position == 77 { 0.0 } else { 1.0 });
        assert_eq!((statuses.as_slice(), ran_serial_lu), (&[Status::Singular][..], false));
        let Solved { statuses, ran_serial_lu, .. } =
            solve_random(&spec, |_, position| if position == 77 { f64::NAN } else { 1.0 });
        assert_eq!((statuses.as_slice(), ran_serial_lu), (&[Status::NonFinite][..], false));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_batch_in_several_windows_gets_the_same_bits() {
    let poisoned = |_, position| if position == 700 { f64::NAN } else { 1.0 };
    for layout in [Layout::strided(100, 45), Layout::interleaved(600, 45)] {
        let spec = spec(Problem::<f32>::new(layout).in_place());
        let [whole, in_windows] =
            [45, 7].map(|size| solve_random_by(&spec, poisoned, |recipe| recipe.largest_window = size));
        assert_eq!(in_windows.statuses.repaired(), 44);
        assert!(in_windows.statuses == whole.statuses && in_windows.answers == whole.answers, "{spec:?}");
    }
}

#[test]
fn few_or_long_systems_are_trees_and_many_short_ones_serial() {
    for (limits, layout) in
        [(Limits::H100, Layout::strided as fn(_, _) -> _), (Limits::T4, Layout::interleaved)]
    {
        let is_serial = |(n, batch)| prefers_serial(&spec(pivoted::<f64>(layout(n, batch))), &limits);
        assert_eq!([(1 << 25, 1), (252_000, 4), (4096, 64), (4097, 1 << 20)].map(is_serial), [false; 4]);
        assert_eq!([(16, 4), (256, 1 << 17), (1024, 1 << 15)].map(is_serial), [true; 3]);
    }
}
