//! Each form that a simulation's arrays may take, on its own.

use tribatch::ElementType::{Bf16, C32, C64, F16, F32, F64, I8, I16, I32, U8, U16, U32};
use tribatch::Operand::{Diag, Lower, Rhs, Solution, Upper};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Status};

use super::{LONG, SHORT, TINY, batch_for, solve_both, solve_dominant, solve_mixed};
use crate::harness::Arrangement::{Interleaved, Strided};
use crate::harness::{Case, Target, Transpose};
use crate::matrices::Kind;
use crate::oracle::System;

/// A short and a long size in each dense layout, in place and not.
fn usual_cases(arithmetic: ElementType) -> [Case; 4] {
    [(SHORT, Strided, false), (SHORT, Interleaved, true), (LONG, Strided, true), (LONG, Interleaved, false)]
        .map(|(n, arrangement, in_place)| {
            Case::new(arithmetic, arrangement.layout(n, batch_for(n))).in_place(in_place)
        })
}

/// The part of `grid` that is `halo` cells from its edges.
pub fn interior(grid: Layout, halo: usize) -> Layout {
    let extents = grid.shape().iter().enumerate();
    extents.fold(grid, |layout, (axis, extent)| layout.slice(axis, halo..extent - halo).unwrap())
}

/// The same elements, with one axis running backwards.
pub fn reversed(layout: Layout, axis: usize) -> Layout {
    let mut strides = layout.strides().to_vec();
    let last = layout.shape()[axis].saturating_sub(1) as isize * strides[axis];
    strides[axis] = -strides[axis];
    let reversed = Layout::new(layout.offset().wrapping_add_signed(last), layout.shape(), &strides);
    reversed.unwrap().in_buffer_of(layout.buffer_len()).unwrap()
}

pub fn every_axis_of_a_grid_with_halos_is_solved<D: Device>(target: &Target<D>, real: ElementType) {
    for axis in 0..3 {
        for (n, mut shape) in [(SHORT, [5, 11, 21]), (LONG, [4, 4, 5])] {
            shape[axis] = n + 2;
            let grid = if real == F32 { Layout::c_order(&shape) } else { Layout::fortran_order(&shape) };
            solve_both(target, &Case::new(real, interior(grid.unwrap(), 1)).along(axis).in_place(axis == 1));
        }
    }
    let most_axes = interior(Layout::c_order(&[4, 4, 5, TINY + 2, 4, 3, 4, 5]).unwrap(), 1);
    solve_both(target, &Case::new(real, most_axes).along(3));
    solve_both(target, &Case::new(real, Layout::c_order(&[SHORT]).unwrap()));
}

pub fn negative_strides_are_solved<D: Device>(target: &Target<D>) {
    for case in usual_cases(F32) {
        let layout = case.layout;
        for layout in [reversed(layout, 0), reversed(layout, 1), reversed(reversed(layout, 0), 1)] {
            solve_mixed(target, &Case { layout, ..case.clone() });
        }
    }
}

pub fn each_operand_may_have_its_own_layout<D: Device>(target: &Target<D>) {
    for case in usual_cases(F32) {
        let (n, batch) = (case.n(), case.batch());
        let other =
            if case.layout == Strided.layout(n, batch) { Interleaved } else { Strided }.layout(n, batch);
        let case = case.in_place(false);
        solve_both(target, &case.clone().with_layout(Solution, other));
        let every_other = Layout::new(1, &[batch, n], &[2 * n as isize, 2]).unwrap();
        let case = case.with_layout(Lower, other).with_layout(Upper, reversed(other, 1));
        solve_mixed(
            target,
            &case.with_layout(Diag, Layout::padded(n, batch, n + 3)).with_layout(Rhs, every_other),
        );
    }
}

pub fn diagonals_may_be_shared<D: Device>(target: &Target<D>, real: ElementType) {
    for case in usual_cases(real) {
        let (n, batch) = (case.n(), case.batch());
        let one_matrix = case.clone().with_layout(Operand::MATRIX, Layout::c_order(&[n]).unwrap());
        solve_dominant(target, &one_matrix);
        for kind in [Kind::NeedsPivoting, Kind::Singular] {
            target.solve(&one_matrix, |index| kind.system(&case, index)).assert_statuses(|_| kind.status());
        }
        let kind = |index| if index % 3 == 1 { Kind::Poisoned } else { Kind::Dominant };
        let outcome = target.solve(&one_matrix, |index| kind(index).system(&case, index));
        outcome.assert_statuses(|index| kind(index).status());

        if real == F32 {
            solve_dominant(target, &case.clone().with_layout(Operand::MATRIX, Layout::scalar()));
        } else {
            let one_value_a_system = Layout::c_order(&[batch, 1]).unwrap();
            let case = case.with_layout(Lower, Layout::scalar()).with_layout(Upper, one_value_a_system);
            solve_dominant(target, &case);
        }
    }
    let grid = Case::new(real, Layout::c_order(&[3, SHORT, 11]).unwrap()).along(1);
    for shape in [&[SHORT][..], &[3, SHORT, 1], &[SHORT, 11]] {
        let shared = Layout::c_order(shape).unwrap();
        solve_dominant(target, &grid.clone().with_layout(Operand::MATRIX, shared));
    }
    solve_dominant(target, &grid.with_layout(Rhs, Layout::c_order(&[SHORT]).unwrap()));
}

pub fn periodic_systems_are_solved_or_refused<D: Device>(target: &Target<D>, arithmetic: ElementType) {
    let sizes: &[usize] =
        if arithmetic == F32 { &[1, 2, 3, 4, TINY, 33, 64, 1025, 4096] } else { &[1, 2, 3] };
    let more =
        sizes.iter().map(|&n| Case::new(arithmetic, [Strided, Interleaved][n % 2].layout(n, batch_for(n))));
    for case in more.chain(usual_cases(arithmetic)).map(Case::periodic) {
        solve_both(target, &case);
        let pivoted = case.clone().with_accuracy(Accuracy::Pivoted);
        if case.n() <= SHORT && !target.refuses(&pivoted) {
            solve_mixed(target, &pivoted);
        }
        // A rotation: only its corner keeps it from being singular.
        if target.is_native() {
            let rotation = |index| {
                let (lower, upper) = if index % 2 == 0 { (1.0, 0.0) } else { (0.0, 1.0) };
                System::from_rows(case.n(), |i| [lower, 0.0, upper, i as f64])
            };
            target.solve(&case, rotation).assert_solved();
        }
    }
}

pub fn complex_systems_are_solved<D: Device>(target: &Target<D>, complex: ElementType) {
    let more = [(1, Strided), (2, Interleaved), (TINY, Strided), (1025, Strided), (1024, Interleaved)];
    let more = more.map(|(n, arrangement)| Case::new(complex, arrangement.layout(n, batch_for(n))));
    for case in usual_cases(complex).iter().chain(&more) {
        solve_both(target, case);
    }
    let [case, ..] = usual_cases(complex);
    solve_both(target, &case.clone().with_accuracy(Accuracy::Pivoted));

    // The squares of these entries overflow or vanish, as they do in a naive complex division.
    let extreme: f64 = if complex == C32 { 1e25 } else { 1e200 };
    let scaled = |index| {
        Kind::mixed(index % 2).system(&case, index).with_rows_scaled(|_| extreme.powi(index as i32 % 3 - 1))
    };
    target.solve(&case, scaled).assert_solved();
}

pub fn real_matrices_take_complex_right_hand_sides<D: Device>(target: &Target<D>, complex: ElementType) {
    let real = if complex == C32 { F32 } else { F64 };
    for case in usual_cases(complex) {
        solve_both(target, &case.with_type(Operand::MATRIX, real));
    }
    let [case, ..] = usual_cases(complex);
    solve_both(target, &case.with_type([Lower, Upper, Rhs], real));
}

pub fn transposes_are_solved<D: Device>(target: &Target<D>, arithmetic: ElementType) {
    for transpose in [Transpose::Plain, Transpose::Conjugate] {
        let tiny = [1, 2].map(|n| Case::new(arithmetic, Strided.layout(n, batch_for(n))));
        for case in usual_cases(arithmetic).into_iter().chain(tiny) {
            let case = Case { transpose, ..case };
            solve_both(target, &case);
            if case.n() <= SHORT {
                solve_both(target, &Case { short: true, ..case.clone() });
                solve_both(target, &case.periodic());
            }
        }
    }
}

pub fn storage_may_differ_from_arithmetic<D: Device>(target: &Target<D>) {
    for case in usual_cases(F32) {
        solve_both(target, &case.with_type(Operand::ALL, F16));
    }
    for (arithmetic, types) in [
        (F32, [Bf16; 5]),
        (F32, [I16, I16, I16, I16, F32]),
        (F32, [U8, I8, U16, I32, F64]),
        (F32, [F64, F64, F64, F64, F16]),
        (F64, [F16, Bf16, U32, I16, F32]),
        (C64, [C32, F32, I16, C32, C32]),
    ] {
        let [case, ..] = usual_cases(arithmetic);
        let case = Operand::ALL
            .iter()
            .zip(types)
            .fold(case, |case, (&operand, element)| case.with_type(operand, element));
        solve_dominant(target, &case);
        target.solve(&case, |index| Kind::NeedsPivoting.system(&case, index)).assert_solved();
    }
}

/// A single unknown is too large for f16, in systems that take the fast path and in ones that are repaired.
pub fn an_answer_that_overflows_its_storage_is_not_finite<D: Device>(target: &Target<D>) {
    for case in usual_cases(F32) {
        let case = case.with_type(Operand::ALL, F16);
        let outcome = target.solve(&case, |index| {
            let mut system = Kind::mixed(index % 2).system(&case, index).map_matrix(|entry| entry / 1024.0);
            if index % 3 == 0 {
                system.rhs[(index * 7919) % case.n()] = 60_000.0.into();
            }
            system
        });
        outcome.assert_statuses(|index| if index % 3 == 0 { Status::NonFinite } else { Status::Solved });
    }
}
