//! Systems along the axis before a short last one, as in an image or a vector field.

use tribatch::ElementType::{C32, F16, F32, F64};
use tribatch::{Device, ElementType, Layout, Operand};

use super::capacity::solve_parts;
use super::forms::reversed;
use super::{LARGE, LONG, SHORT, TINY, solve_both, solve_dominant, solve_mixed};
use crate::harness::{Case, Placement, Target, Transpose};

fn grid(arithmetic: ElementType, shape: &[usize]) -> Case {
    Case::new(arithmetic, Layout::c_order(shape).unwrap()).along(shape.len() - 2)
}

pub fn sanitize_channels<D: Device>(target: &Target<D>) {
    for (shape, in_place) in [(&[53, TINY, 3][..], true), (&[2, 5, SHORT, 3], false), (&[LONG, 3], true)] {
        solve_mixed(target, &grid(F32, shape).placed(Operand::ALL, Placement::Bare).in_place(in_place));
    }
}

pub fn any_count_of_channels_is_solved<D: Device>(target: &Target<D>, real: ElementType) {
    for (channels, n) in [(2, 1), (4, SHORT), (5, 1025), (6, 33), (7, LONG), (16, SHORT), (17, SHORT)] {
        solve_both(target, &grid(real, &[if n > SHORT { 3 } else { 11 }, n, channels]).in_place(n % 2 == 1));
    }
    solve_mixed(target, &grid(real, &[LARGE / 900, 301, 3]));
}

pub fn channels_take_every_form<D: Device>(target: &Target<D>) {
    let shape = [11, SHORT, 3];
    let image = grid(F32, &shape);
    let planar = Layout::c_order(&[11, 3, SHORT]).unwrap().permuted(&[0, 2, 1]).unwrap();
    let cropped = Layout::c_order(&[13, SHORT + 3, 3]).unwrap().slice(0, 1..12).unwrap();
    let with_alpha = Layout::c_order(&[11, SHORT, 4]).unwrap().slice(2, 0..3).unwrap();
    for case in [
        image.clone().periodic().placed(Operand::ALL, Placement::Unaligned),
        image.clone().with_type(Operand::ALL, F16).in_place(true),
        Case { short: true, transpose: Transpose::Conjugate, ..grid(C32, &shape) },
        Case { layout: cropped.slice(1, 2..SHORT + 2).unwrap(), ..image.clone() },
        Case { layout: reversed(image.layout, 0), ..image.clone() },
        Case { layout: with_alpha, ..image.clone() },
        image.clone().with_layout(Operand::Lower, planar).with_layout(Operand::Diag, with_alpha),
        grid(F64, &shape).factored(),
    ] {
        solve_mixed(target, &case);
    }
    // One matrix for all, for each line, and for each channel.
    for shared in [&[SHORT][..], &[11, SHORT, 1], &[SHORT, 3]] {
        solve_dominant(target, &image.clone().with_layout(Operand::MATRIX, Layout::c_order(shared).unwrap()));
    }
    for axis in [0, 2] {
        solve_parts(target, &image.clone().with_capacity_along(axis), &[2, 1, 3]);
    }
}
