//! A few small solves that reach every family of kernels, for compute-sanitizer. Buffers are bare, so that
//! any step outside one leaves its allocation.

use tribatch::ElementType::{C32, C64, F16, F32, F64};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand};

use super::{LARGE, SHORT, TINY, solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Placement, Target, Transpose};
use crate::matrices::Kind;

fn bare(arithmetic: ElementType, layout: Layout) -> Case {
    Case::new(arithmetic, layout).placed(Operand::ALL, Placement::Bare)
}

/// From a thread for each system, through blocks and clusters, to two passes. A checker makes the
/// sequential repair of a long system too slow, so only the shorter ones need it.
pub fn sanitize_plain_batches<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    for (n, batch) in [(2, 7), (TINY, 37), (64, 32), (SHORT, 37), (1025, 7)] {
        solve_mixed(target, &bare(real, arrangement.layout(n, batch)).in_place(n % 2 == 1));
    }
    if target.is_native() {
        for (n, batch) in [(4096, 9), (20_011, 2), (131_073, 2)] {
            solve_dominant(target, &bare(real, arrangement.layout(n, batch)).in_place(n % 2 == 1));
        }
    }
}

pub fn sanitize_large_problems<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    let sizes: &[usize] = if target.is_native() { &[101, 256, 8192] } else { &[101] };
    for &n in sizes {
        solve_dominant(target, &bare(real, arrangement.layout(n, LARGE.div_ceil(n))).in_place(n % 2 == 1));
    }
}

/// None is singular, which would take one thread too long under a checker.
pub fn sanitize_long_systems_that_need_pivoting<D: Device>(target: &Target<D>) {
    let kinds = [Kind::NeedsPivoting, Kind::Poisoned, Kind::Dominant];
    for case in [
        bare(F32, Layout::strided(8193, 3)).in_place(true),
        bare(F64, Layout::interleaved(8193, 3)).with_accuracy(Accuracy::Pivoted),
    ] {
        let outcome = target.solve(&case, |index| kinds[index].system(&case, index));
        outcome.assert_statuses(|index| kinds[index].status());
    }
}

pub fn sanitize_other_forms<D: Device>(target: &Target<D>) {
    let (strided, interleaved) = (Layout::strided(SHORT, 7), Layout::interleaved(SHORT, 7));
    for case in [
        bare(F64, strided).periodic(),
        bare(F64, interleaved).with_accuracy(Accuracy::Pivoted),
        bare(F32, strided).with_type(Operand::ALL, F16).with_layout(Operand::Solution, interleaved),
        Case { short: true, transpose: Transpose::Conjugate, ..bare(C32, strided) },
    ] {
        if !target.refuses(&case) {
            solve_mixed(target, &case);
        }
    }
    let shared = Layout::c_order(&[SHORT]).unwrap();
    solve_dominant(
        target,
        &bare(C64, interleaved).with_type(Operand::MATRIX, F64).with_layout(Operand::MATRIX, shared),
    );
    solve_dominant(target, &bare(F32, strided).with_accuracy(Accuracy::Unchecked));
    if target.is_native() {
        solve_dominant(target, &bare(F32, Layout::strided(131_073, 2)).periodic());
    }
}

pub fn sanitize_factored_solves<D: Device>(target: &Target<D>) {
    let pivoted = bare(F64, Layout::interleaved(SHORT, 7)).with_accuracy(Accuracy::Pivoted);
    for case in [
        bare(F32, Layout::strided(64, 32)).in_place(true),
        bare(F64, Layout::strided(SHORT, 7)).periodic(),
        pivoted,
    ] {
        solve_mixed(target, &case.factored());
    }
}
