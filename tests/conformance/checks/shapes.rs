//! Every way in which the GPU's kernels can spread a system over blocks, forced on problems small enough to try well.

use tribatch::ElementType::{C32, C64, F16, F32, F64};
use tribatch::{Accuracy, ElementType, Error, Gpu, Layout, Operand, Problem, Status};

use super::capacity::solve_parts;
use super::{composed, solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Composition, Placement, Taps, Target};
use crate::matrices::Kind;

/// Partitions of 20 rows, in separate passes and in overlapped ones; and four partitions, in a cluster.
pub const SPLITS: [&str; 3] = ["native/r5-s8-p4", "native/r5-s8-o4", "native/r5-s8-b4"];

/// That of the card that the GPU stands in for, if it is older.
fn architecture(gpu: &Gpu) -> i32 {
    let (major, minor) = gpu.stream().context().compute_capability().unwrap();
    let cards = [("as t4", 75), ("as a100", 80), ("as rtx4090", 89)];
    let cap = cards.into_iter().find(|(card, _)| gpu.name().ends_with(card)).map_or(i32::MAX, |(_, cap)| cap);
    cap.min(10 * major + minor)
}

/// The target with this shape forced, unless it needs clusters and the GPU has none. Then it must be refused.
pub(super) fn shaped_or_refused(target: &Target<Gpu>, shape: &str) -> Option<Target<Gpu>> {
    let target = target.shaped(shape);
    if architecture(&target.device) >= 90 || !shape.contains("-b") {
        return Some(target);
    }
    let refusal = target.plan_problem(Problem::<f32>::new(Layout::strided(203, 21))).unwrap_err();
    assert!(matches!(refusal, Error::Unsupported { .. }) && refusal.to_string().contains("no clusters"));
    None
}

pub fn a_fault_in_any_row_of_a_partition_is_caught(
    target: &Target<Gpu>,
    real: ElementType,
    arrangement: Arrangement,
) {
    const N: usize = 67;
    let targets: Vec<_> = SPLITS.iter().filter_map(|shape| shaped_or_refused(target, shape)).collect();
    for (target, in_place) in targets.iter().flat_map(|target| [(target, false), (target, true)]) {
        let case = Case::new(real, arrangement.layout(N, N)).in_place(in_place);
        let mut plan = target.plan(&case);
        let dominant = |index| Kind::Dominant.system(&case, index);
        // Each solve finds the tile states as the one before left them.
        plan.solve(&mut |row| {
            let mut system = dominant(row);
            // Every bit is set, as in an empty state.
            system.arrays_mut().into_iter().for_each(|array| array[row] = f64::from_bits(u64::MAX).into());
            system.without_corners()
        })
        .assert_statuses(|_| Status::NonFinite);
        plan.solve(&mut |row| {
            let mut system = dominant(row);
            system.diag[row] *= 1e-30;
            system
        })
        .assert_solved()
        .assert_repaired(N);
        plan.solve(&mut |index| dominant(index)).assert_solved().assert_repaired(0);
    }
}

pub fn pieces_take_every_form_or_are_refused(target: &Target<Gpu>, split: usize) {
    let Some(target) = shaped_or_refused(target, SPLITS[split]) else { return };
    let (strided, interleaved) = (Layout::strided(203, 21), Layout::interleaved(203, 37));
    let grid = Layout::c_order(&[3, 203, 12]).unwrap().slice(2, 1..10).unwrap();
    for case in [
        Case::new(F32, interleaved).periodic(),
        Case::new(C64, strided).periodic().in_place(true),
        Case::new(F64, grid).along(1),
        Case::new(F32, strided).with_type(Operand::ALL, F16),
        Case::new(F64, strided).factored(),
    ] {
        solve_dominant(&target, &case);
        solve_mixed(&target, &case);
    }
    solve_dominant(&target, &Case::new(C32, interleaved).with_type(Operand::MATRIX, F32));
    solve_dominant(&target, &Case::new(F32, interleaved).with_accuracy(Accuracy::Unchecked));
    solve_dominant(
        &target,
        &Case::new(F32, interleaved).with_layout(Operand::MATRIX, Layout::c_order(&[203]).unwrap()),
    );
}

/// The last block has rows for all its threads, or leaves its last thread a single one.
pub fn clusters_of_every_size_solve_or_are_refused(
    target: &Target<Gpu>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for blocks in 2..=8 {
        let Some(target) = shaped_or_refused(target, &format!("native/r5-s8-b{blocks}")) else { continue };
        for (n, in_place) in [(25 * blocks, false), (25 * blocks - 4, true)] {
            let case = Case::new(real, arrangement.layout(n, 37)).in_place(in_place);
            solve_dominant(&target, &case);
            solve_mixed(&target, &case);
        }
    }
}

/// With partitions of two rows, these take two levels of coupling and three.
pub fn partitions_are_coupled_over_several_levels(target: &Target<Gpu>) {
    let (across, along) = (target.shaped("native/r2-s8-p1"), target.shaped("native/r2-s1-p1"));
    solve_mixed(&along, &Case::new(F32, Layout::strided(3701, 7)));
    solve_mixed(&across, &Case::new(F64, Arrangement::Gapped.layout(901, 9)).periodic().in_place(true));
    solve_dominant(&across, &Case::new(C64, Arrangement::Gapped.layout(23_011, 5)));
}

/// Every card after the T4 gives a block 99 KB of shared memory or more.
pub fn interleaved_systems_that_fit_a_block_take_one_pass(target: &Target<Gpu>) {
    let n = if architecture(&target.device) > 75 { 256 } else { 224 };
    let plan = target.plan_problem(Problem::<f32>::new(Layout::interleaved(n, 1 << 17))).unwrap();
    assert!(plan.strategy().to_string().contains("-b"), "{plan}");
}

/// On every card, the longest of these that fits leaves no room to stage all its arrays unaligned.
pub fn sanitize_unaligned_tiles_that_fill_shared_memory(target: &Target<Gpu>) {
    let target = target.shaped("native/r32-s16-b1");
    let mut layouts = [800, 512, 256, 224].into_iter().map(|n| Layout::interleaved(n, 40));
    let layout = layouts.find(|&layout| target.plan_problem(Problem::<f32>::new(layout)).is_ok()).unwrap();
    for (placement, in_place) in
        [(Placement::Bare, true), (Placement::Unaligned, false), (Placement::Unaligned, true)]
    {
        let case = Case::new(F32, layout).placed(Operand::ALL, placement).in_place(in_place);
        solve_dominant(&target, &case);
        solve_mixed(&target, &case);
    }
}

pub fn sanitize_partitions(target: &Target<Gpu>, split: usize) {
    let Some(target) = shaped_or_refused(target, SPLITS[split]) else { return };
    for (layout, in_place) in [(Layout::interleaved(203, 37), true), (Layout::strided(203, 21), false)] {
        let case = Case::new(F32, layout).placed(Operand::ALL, Placement::Bare).in_place(in_place);
        solve_mixed(&target, &case);
    }
}

pub fn sanitize_levels(target: &Target<Gpu>) {
    let case = Case::new(F64, Arrangement::Gapped.layout(901, 9)).placed(Operand::ALL, Placement::Bare);
    solve_dominant(&target.shaped("native/r2-s8-p1"), &case);
}

pub fn sanitize_partitions_of_a_part_of_the_capacity(target: &Target<Gpu>, split: usize) {
    let Some(target) = shaped_or_refused(target, SPLITS[split]) else { return };
    let grid = Case::new(F32, Layout::c_order(&[5, 203, 12]).unwrap()).along(1).in_place(true);
    for axis in [0, 2] {
        let case = grid.clone().with_capacity_along(axis).placed(Operand::ALL, Placement::Bare);
        solve_parts(&target, &case, &[3, 1, 5]);
    }
}

pub fn sanitize_partitions_of_a_shared_matrix(target: &Target<Gpu>, split: usize) {
    if let Some(target) = shaped_or_refused(target, SPLITS[split]) {
        super::shared::sanitize_a_shared_matrix_gets_every_verdict(&target);
    }
}

/// Partitions need their neighbours' inputs, and a range may leave some of them no rows.
pub fn partitions_take_composed_rows(target: &Target<Gpu>, split: usize, forms: &[Composition]) {
    let Some(target) = shaped_or_refused(target, SPLITS[split]) else { return };
    for (turn, &form) in forms.iter().enumerate() {
        let is_periodic = !form.is_ranged && form.conductances.is_none() && (turn + split).is_multiple_of(2);
        let stencil =
            form.stencil.map(|taps| if is_periodic { Taps { first: &[], last: &[], ..taps } } else { taps });
        // The last partition has one row, unless it is in a cluster.
        let layout = Arrangement::DENSE[(turn + split / 2) % 2].layout(if split == 2 { 67 } else { 221 }, 21);
        let case = Case {
            periodic: is_periodic,
            ..Case::new(F32, layout).composed(Composition { stencil, ..form })
        };
        composed::solve_both(
            &target,
            &case.clone().placed(case.operands(), Placement::Bare).in_place(turn % 2 == split % 2),
        );
    }
}
