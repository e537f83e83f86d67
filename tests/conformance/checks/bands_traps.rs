//! Wide systems that are singular, badly scaled or ill-conditioned. A block of 1 stands for five diagonals.

use tribatch::ElementType::{self, F32, F64};
use tribatch::{Accuracy, Device, Status};

use super::bands::batch_of;
use crate::harness::{Entry, Target, Wide};
use crate::matrices::Kind;
use crate::matrices::wide::random_for;
use crate::oracle::{Precision, Value};

fn assert_near(found: &[Value], expected: &[Value], tolerance: f64, label: &str) {
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).norm() <= tolerance * expected.norm(),
            "{found} is not {expected}\n{label}"
        );
    }
}

/// The determinant of this block underflows.
pub fn a_tiny_block_is_not_singular<D: Device>(target: &Target<D>) {
    let outcome =
        batch_of(4, F32, 1, 3, false).solve(target, |Entry { diagonal, within: [i, j], .. }| {
            let entry = match (diagonal, j + 1 - i.min(j + 1), i > j + 1) {
                (None, ..) => [8.0, 15.0, 22.0, 19.0][i],
                (_, place @ ..3, false) => [1.0, 4.0, 2.0][place],
                _ => 0.0,
            };
            (entry * 2f64.powi(-45)).into()
        });
    assert_near(&outcome.answers[2], &[1.0, 2.0, 3.0, 4.0].map(Value::from), 1e-6, &outcome.label);
}

/// Every unknown equals the one before it, but in the later rows their products underflow.
pub fn wide_unknowns_do_not_vanish_where_products_underflow<D: Device>(target: &Target<D>, block: usize) {
    let outcome = batch_of(block, F32, 29, 35, false).solve(
        target,
        |Entry { system, row, diagonal, within: [i, j], .. }| {
            let entry = match diagonal {
                None if row == 0 => 1e-20,
                Some(0) if i == j => 1.0,
                Some(-1) if i == j => -1.0,
                _ => 0.0,
            };
            (entry * 2f64.powi(if row > system % 28 { -100 } else { 0 })).into()
        },
    );
    for answer in &outcome.answers {
        assert_near(answer, &vec![Value::from(1e-20); answer.len()], 1e-6, &outcome.label);
    }
}

/// Scaling a row by a power of two changes no answer, however far apart the rows then are.
pub fn scaled_wide_rows_hide_no_error<D: Device>(target: &Target<D>, block: usize) {
    let case = batch_of(block, F32, 29, 35, false);
    for kind in [Kind::Dominant, Kind::NeedsPivoting] {
        let plain = case.solve(target, |entry| kind.entry(&case, entry));
        let scaled = case.solve(target, |entry| {
            let exponent = random_for(Entry { diagonal: None, within: [entry.within[0], 0], ..entry })
                .below(161) as i32
                - 80;
            kind.entry(&case, entry) * 2f64.powi(exponent)
        });
        scaled.assert_statuses(|_| Status::Solved);
        for (scaled, plain) in scaled.answers.iter().flatten().zip(plain.answers.iter().flatten()) {
            assert!((scaled - plain).norm() < 1e-4, "{scaled} is not {plain}");
        }
    }
}

/// The first rows need pivoting, and the rest are a mask or a part of their own, with huge values.
pub fn a_huge_part_hides_no_wide_error<D: Device>(target: &Target<D>, block: usize) {
    let case = batch_of(block, F32, 29, 35, false);
    let solve = |size: f64| {
        case.solve(target, |entry @ Entry { system, row, within: [i, j], .. }| match entry.diagonal {
            Some(offset) if (row < 8) != (row as isize + offset < 8) => Value::ZERO,
            Some(0) if row < 8 && i == j => 1e-7.into(),
            _ if row < 8 => Kind::NeedsPivoting.entry(&case, entry),
            Some(offset) if system % 2 == 0 => f64::from(offset == 0 && i == j).into(),
            Some(_) => Kind::Dominant.entry(&case, entry),
            None => Kind::Dominant.entry(&case, entry) * size,
        })
    };
    let (usual, huge) = (solve(1.0), solve(1e20));
    huge.assert_statuses(|_| Status::Solved);
    for (huge, usual) in huge.answers.iter().zip(&usual.answers) {
        assert!(
            huge.iter().zip(usual).take(8 * block).all(|(huge, usual)| (huge - usual).norm() < 1e-4),
            "{huge:?}"
        );
    }
}

/// Periodic Laplacians. Odd systems have a net source, and the others have the answer `row % 3`, less a constant.
pub fn wide_floating_systems_are_pinned<D: Device>(
    target: &Target<D>,
    block: usize,
    arithmetic: ElementType,
) {
    let case = Wide { periodic: true, in_place: true, ..batch_of(block, arithmetic, 12, 19, true) };
    let coupling = |offset: isize, [i, j]: [usize; 2]| match (block, offset.unsigned_abs()) {
        (1, distance) => [3.0, -1.6, 0.1][distance],
        (_, 0) if i == j => 0.2 + 0.3 * (block - 1) as f64,
        (_, 0) => -0.3,
        _ => -0.1 * f64::from(i == j),
    };
    let entry = |Entry { system, row, diagonal, within, .. }| match diagonal {
        Some(offset) => coupling(offset, within).into(),
        None => {
            let terms = case.diagonals().flat_map(|(_, offset)| (0..block).map(move |j| (offset, j)));
            let product: f64 = terms
                .map(|(offset, j)| {
                    coupling(offset, [within[0], j]) * ((row as isize + 12 + offset) % 3) as f64
                })
                .sum();
            Value::from(product + 0.01 * (system % 2) as f64)
        }
    };
    // Rounding leaves each sum a little above zero or a little below, and all above would be a mass.
    let noisy = |at: Entry| {
        entry(at)
            * if at.row == 5 && at.diagonal == Some(0) && at.within == [0; 2] {
                1.0 - 4.0 * Precision::of(arithmetic).eps
            } else {
                1.0
            }
    };
    let outcome = case.solve(target, noisy);
    outcome.assert_statuses(|system| if system % 2 == 0 { Status::Solved } else { Status::Singular });
    assert_eq!(outcome.answers[0].last(), Some(&Value::ZERO));
    assert!((outcome.answers[0][0] + 2.0).norm() < 1e-4, "{:?}", outcome.answers[0]);

    let (matrices, _) = Wide { factored: true, ..case.clone() }.solve(target, noisy).factoring.unwrap();
    assert_eq!(matrices.unsolved().count(), 19);
}

/// `(I + p D'D) x = y` with y = 1, 2, ... has the answer y.
pub fn whittaker_smoothing_needs_no_repair<D: Device>(target: &Target<D>) {
    let smooth = |arithmetic, n: usize, penalty: f64, accuracy| {
        Wide { accuracy, ..batch_of(1, arithmetic, n, 3, false) }.solve(
            target,
            |Entry { row, diagonal, .. }| {
                let Some(offset) = diagonal else { return (row as f64 + 1.0).into() };
                let tap = |first: usize, at: isize| {
                    [1.0, -2.0, 1.0].get((at - first as isize) as usize).copied().unwrap_or(0.0)
                };
                let differences = row.saturating_sub(2)..(row + 1).min(n - 2);
                let sum: f64 = differences
                    .map(|first| tap(first, row as isize) * tap(first, row as isize + offset))
                    .sum();
                (f64::from(offset == 0) + penalty * sum).into()
            },
        )
    };
    for (arithmetic, n, penalty) in [(F32, 200, 1e2), (F32, 200, 1e4), (F64, 200, 1e8), (F64, 9001, 1e10)] {
        let (outcome, line) = (
            smooth(arithmetic, n, penalty, Accuracy::Verified),
            Vec::from_iter((1..=n).map(|i| Value::from(i as f64))),
        );
        assert_eq!(outcome.repaired(), 0, "{}", outcome.label);
        assert_near(
            &outcome.answers[0][n / 2..],
            &line[n / 2..],
            64.0 * penalty * Precision::of(arithmetic).eps,
            &outcome.label,
        );
    }
    // f32 loses the identity beside this penalty. LAPACK then gives a small residual and no correct digit.
    smooth(F32, 200, 1e8, Accuracy::Verified).assert_statuses(|_| Status::Singular);
}

pub fn a_non_finite_wide_entry_is_found_wherever_it_lies<D: Device>(target: &Target<D>, block: usize) {
    let diagonals = if block == 1 { vec![-2, -1, 0, 1, 2] } else { vec![-1, 0, 1] };
    let places = Vec::from_iter((0..7).flat_map(|row| diagonals.iter().map(move |&offset| (row, offset))));
    let case = Wide { periodic: true, ..batch_of(block, F32, 7, places.len(), true) };
    let outcome =
        case.solve(target, |entry @ Entry { system, row, diagonal, within, .. }| match places[system] {
            place if Some(place) == diagonal.map(|offset| (row, offset)) && within == [system % block, 0] => {
                [f64::NAN, f64::INFINITY][system % 2].into()
            }
            _ => Kind::Dominant.entry(&case, entry),
        });
    outcome.assert_statuses(|_| Status::NonFinite);
}
