//! Host data through the GPU keeps the whole contract, in any number of chunks and from either kind of memory.

use tribatch::ElementType::{F32, F64};
use tribatch::cuda::HostPlan;
use tribatch::{Cpu, Error, Gpu, Layout, Operand, Problem, Strategy, Tridiagonal};

use crate::checks::combinations::random_case;
use crate::checks::composed::{OCEAN, assert_deserved};
use crate::checks::steps::assert_refusal;
use crate::harness::{Arrangement, Case, Data, Outcome, Scene, Target, host};
use crate::matrices::{Kind, Random};

const PINNED: [bool; 5] = [true; 5];
const PAGEABLE: [bool; 5] = [false; 5];

#[test]
#[ignore = "needs a GPU"]
fn each_chunk_gets_its_own_shifts() {
    let gpu = gpu();
    for (arrangement, pinned) in Arrangement::DENSE.into_iter().zip([PINNED, PAGEABLE]) {
        let case = Case::new(tribatch::ElementType::F32, arrangement.layout(100, 70)).shifted(pinned[0]);
        solve_mixed(&gpu, &mut plan_in_chunks(&gpu, &case, Strategy::NATIVE), &case, pinned);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn each_chunk_gets_its_own_ranges_faces_and_sides() {
    for (arrangement, in_place) in Arrangement::DENSE.into_iter().zip([false, true]) {
        let case = Case::new(F32, arrangement.layout(100, 70)).composed(OCEAN).in_place(in_place);
        let mut plan = plan_in_chunks(&gpu(), &case, Strategy::NATIVE);
        let outcome = Scene::new(&case, Data::Wild).solve_by(&Cpu::new(), plan.to_string(), |arguments| {
            plan.solve_with(arguments).map(|()| plan.status().ok())
        });
        assert_deserved(&case, &outcome);
        let beyond = Scene::of(&case, vec![0..101; 70], &mut |_, _, _| 1.0.into());
        assert_refusal(
            beyond.run(&Cpu::new(), "", |arguments| plan.solve_with(arguments)).map(drop),
            "0..101",
        );
    }
}

fn gpu() -> Gpu {
    Target::gpu(Strategy::NATIVE).device
}

/// A plan within `bytes`, or if those are too few, within as few as one system takes.
fn plan_within(gpu: &Gpu, case: &Case, strategy: Strategy, bytes: usize) -> HostPlan {
    match host::plan(gpu, case, strategy, bytes) {
        Err(Error::OutOfMemory { bytes: needed, .. }) if needed > bytes => {
            plan_within(gpu, case, strategy, needed)
        }
        plan => plan.inspect(|plan| assert!(plan.scratch_bytes() <= bytes, "{plan}")).unwrap(),
    }
}

/// A plan with too little room for the whole case.
fn plan_in_chunks(gpu: &Gpu, case: &Case, strategy: Strategy) -> HostPlan {
    let plan =
        plan_within(gpu, case, strategy, case.n() * case.batch() * case.type_of(Operand::Solution).size());
    assert!(!plan.to_string().ends_with(" 1 chunk"), "{plan}");
    plan
}

/// Solves systems of every kind, which must get the statuses that they get on the CPU.
fn solve_mixed(gpu: &Gpu, plan: &mut HostPlan, case: &Case, pinned: [bool; 5]) -> Outcome {
    let mut system = |index| Kind::mixed(index).system(case, index);
    let (outcome, on_cpu) =
        (host::solve(gpu, plan, case, pinned, &mut system), Target::cpu().solve(case, system));
    outcome.assert_statuses(|index| on_cpu.status(index));
    outcome
}

fn both_memories_give_the_same_bits(case: &Case, strategy: Strategy) {
    let gpu = gpu();
    let mut plan = plan_in_chunks(&gpu, case, strategy);
    let [pinned, pageable] = [PINNED, PAGEABLE].map(|memory| solve_mixed(&gpu, &mut plan, case, memory));
    assert!((0..case.batch()).all(|index| pinned.bits(index) == pageable.bits(index)), "{}", pinned.label);
    if strategy == Strategy::NATIVE {
        let pivoted = (0..case.batch()).filter(|&index| Kind::mixed(index) == Kind::NeedsPivoting).count();
        pinned.assert_repaired(pivoted);
        pageable.assert_repaired(pivoted);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_padding_survives_in_chunks() {
    both_memories_give_the_same_bits(&Case::new(F32, Arrangement::Padded.layout(130, 201)), Strategy::NATIVE);
}

#[test]
#[ignore = "needs a GPU"]
fn interleaved_systems_are_solved_in_place() {
    both_memories_give_the_same_bits(
        &Case::new(F64, Layout::interleaved(20, 1501)).in_place(true),
        Strategy::NATIVE,
    );
}

#[test]
#[ignore = "needs a GPU"]
fn cusparse_solves_chunks() {
    both_memories_give_the_same_bits(&Case::new(F32, Layout::strided(130, 201)), Strategy::CUSPARSE_STRIDED);
}

#[test]
#[ignore = "needs a GPU"]
fn statuses_keep_their_order_in_a_fortran_grid_with_halos() {
    let grid =
        Layout::fortran_order(&[134, 132, 9]).unwrap().slice(0, 2..132).unwrap().slice(1, 1..131).unwrap();
    both_memories_give_the_same_bits(&Case::new(F32, grid).along(1), Strategy::NATIVE);
}

/// Each array of a chunk then takes several stages, and the copies last long enough to be overtaken.
#[test]
#[ignore = "needs a GPU"]
fn chunks_of_full_size_do_not_overtake_each_other() {
    let (gpu, case) = (gpu(), Case::new(F64, Arrangement::Padded.layout(130, 16_201)).in_place(true));
    let mut plan = host::plan(&gpu, &case, Strategy::NATIVE, usize::MAX).unwrap();
    assert!(plan.to_string().ends_with(" 3 chunks"), "{plan}");
    for pinned in [[true, false, true, true, true], [false, true, false, false, false]] {
        host::solve(&gpu, &mut plan, &case, pinned, &mut |index| Kind::Dominant.system(&case, index))
            .assert_solved();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_system_at_a_time_needs_the_least_memory() {
    let (gpu, case) = (gpu(), Case::new(F32, Layout::strided(130, 9)));
    let mut plan = plan_within(&gpu, &case, Strategy::NATIVE, 0);
    assert!(plan.to_string().ends_with(" 9 chunks"), "{plan}");
    solve_mixed(&gpu, &mut plan, &case, PINNED);
    let refusal = host::plan(&gpu, &case, Strategy::NATIVE, plan.scratch_bytes() - 1).unwrap_err();
    assert!(matches!(refusal, Error::OutOfMemory { .. }), "{refusal}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_matrix_shared_along_one_axis_is_sent_afresh_in_each_solve() {
    let gpu = gpu();
    for shape in [[1, 1, 130], [5, 1, 130], [1, 7, 130]] {
        let case = Case::new(F32, Layout::c_order(&[5, 7, 130]).unwrap())
            .with_layout(Operand::MATRIX, Layout::c_order(&shape).unwrap());
        let mut plan = plan_in_chunks(&gpu, &case, Strategy::NATIVE);
        for first in [0, 100] {
            let mut system = |index| Kind::Dominant.system(&case, first + index);
            host::solve(&gpu, &mut plan, &case, PINNED, &mut system).assert_solved();
        }
    }
}

fn forms_work_together(seed: u64) {
    let (gpu, mut random) = (gpu(), Random::new(200 + seed));
    for _ in 0..3 {
        let (n, batch_shape) =
            (random.pick(&[1, 2, 5, 32, 257]), vec![random.pick(&[1, 3]), random.pick(&[9, 70])]);
        let (case, shares_matrix) = random_case(n, batch_shape, &mut random);
        let mut plan = plan_in_chunks(&gpu, &case, Strategy::NATIVE);
        let pinned = [(); 5].map(|()| random.one_in(2));
        host::solve(&gpu, &mut plan, &case, pinned, &mut |index| Kind::Dominant.system(&case, index))
            .assert_solved();
        if !shares_matrix && plan.status().is_ok() {
            solve_mixed(&gpu, &mut plan, &case, pinned.map(|is_pinned| !is_pinned));
        }
    }
}

macro_rules! seeds {
    ($($name:ident $seed:literal)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            super::forms_work_together($seed);
        }
    )*};
}

mod forms_work_together {
    seeds!(seed_0 0 seed_1 1 seed_2 2 seed_3 3 seed_4 4 seed_5 5);
}

#[test]
#[ignore = "needs a GPU"]
fn misuse_is_refused_before_anything_is_written() {
    let (gpu, ones) = (gpu(), [1.0f32; 260]);
    let mut plan = gpu.plan_host(&Problem::<f32>::new(Layout::strided(130, 2))).unwrap();
    // SAFETY: it is given to none of cudarc's copies.
    let pinned = |len| unsafe { gpu.pinned_zeros::<f32>(len) };
    let (matrix, mut x) = (Tridiagonal::new(&ones, &ones, &ones), pinned(260).unwrap());
    assert!(matches!(plan.solve(matrix, &ones[1..], &mut x), Err(Error::LengthMismatch { .. })));
    assert!(matches!(plan.solve(matrix, &[1.0f64; 260], &mut x), Err(Error::TypeMismatch { .. })));
    assert!(matches!(plan.solve_in_place(matrix, &mut x), Err(Error::InvalidRequest { .. })));
    assert!(matches!(plan.status(), Err(Error::NoStatus { .. })));
    assert_eq!(x[..], [0.0; 260]);
    assert!(matches!(pinned(usize::MAX), Err(Error::SizeOverflow { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn empty_problems_need_no_memory() {
    let gpu = gpu();
    for layout in [Layout::strided(0, 3), Layout::interleaved(4, 0)] {
        let case = Case::new(F32, layout);
        let mut plan = host::plan(&gpu, &case, Strategy::NATIVE, 0).unwrap();
        host::solve(&gpu, &mut plan, &case, PINNED, &mut |index| Kind::Dominant.system(&case, index))
            .assert_solved();
    }
    // SAFETY: it is never used.
    assert!(unsafe { gpu.pinned_zeros::<f32>(0) }.unwrap().is_empty());
}
