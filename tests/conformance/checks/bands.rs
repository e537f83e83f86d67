//! Five diagonals and blocks, at every size and in every form. A block of 1 stands for five diagonals.

use tribatch::ElementType::{self, C32, C64, F16, F32, F64, I16};
use tribatch::Operand::{Shift, Weight};
use tribatch::{Accuracy, Device, Error, Status, Strategy};

use crate::harness::{Sharing, Storage, Target, Transpose, Wide, WideOutcome};
use crate::matrices::wide::random_for;
use crate::matrices::{Kind, Random};

pub(super) const STORAGES: [Storage; 3] = [Storage::RowMajor, Storage::ColumnMajor, Storage::Planes];

/// Dominant systems are all solved, and the native method needs no repair for them.
pub(super) fn solve_dominant<D: Device>(target: &Target<D>, case: &Wide) {
    let outcome = case.solve(target, |entry| Kind::Dominant.entry(case, entry));
    outcome.assert_statuses(|_| Status::Solved);
    assert!(
        !target.is_native() || outcome.repaired() == 0,
        "{} were repaired\n{}",
        outcome.repaired(),
        outcome.label
    );
}

/// Each system of a batch of every [`Kind`] gets its status.
pub(super) fn solve_mixed<D: Device>(target: &Target<D>, case: &Wide) -> WideOutcome {
    let outcome = case.solve(target, |entry| Kind::mixed(entry.system).entry(case, entry));
    assert_mixed(&outcome);
    outcome
}

pub(super) fn assert_mixed(outcome: &WideOutcome) {
    outcome.assert_statuses(|system| {
        if outcome.answers[system].is_empty() { Status::Solved } else { Kind::mixed(system).status() }
    });
}

pub(super) fn solve_both<D: Device>(target: &Target<D>, case: &Wide) {
    solve_dominant(target, case);
    if case.sharing == Sharing::Own && case.accuracy != Accuracy::Unchecked {
        solve_mixed(target, case);
    }
}

pub(super) fn batch_of(
    block: usize,
    arithmetic: ElementType,
    n: usize,
    batch: usize,
    is_interleaved: bool,
) -> Wide {
    if is_interleaved {
        Wide::new(block, arithmetic, &[n, batch], 0)
    } else {
        Wide::new(block, arithmetic, &[batch, n], 1)
    }
}

pub fn every_short_length_is_solved<D: Device>(
    target: &Target<D>,
    block: usize,
    arithmetic: ElementType,
    periodic: bool,
) {
    for n in (0..=13).chain(target.few_or_many(vec![26, 41], (14..=41).collect())) {
        solve_both(target, &Wide { periodic, ..batch_of(block, arithmetic, n, 19, periodic) });
    }
}

pub fn long_systems_are_solved<D: Device>(
    target: &Target<D>,
    block: usize,
    arithmetic: ElementType,
    is_interleaved: bool,
) {
    for (unknowns, batch) in [(601, 37), (2521, 9), (40_001, 7)] {
        let case = batch_of(block, arithmetic, unknowns / block, batch, is_interleaved);
        solve_both(target, &Wide { periodic: is_interleaved, in_place: !is_interleaved, ..case });
    }
}

/// These get kernels of their own.
pub fn large_grids_are_solved<D: Device>(target: &Target<D>, block: usize, arithmetic: ElementType) {
    for axis in target.few_or_many(0..3, 1..2) {
        solve_mixed(target, &Wide::new(block, arithmetic, &[131, 4097 / 63 / block + 1, 63], axis));
    }
}

pub(super) fn random_case(random: &mut Random, block: usize, lengths: &[usize]) -> Wide {
    let (arithmetic, n) = (random.pick(&[F32, F64, C32, C64]), random.pick(lengths));
    let (mut grid, axis) = (vec![random.pick(&[2, 5]), random.pick(&[1, 3, 18])], random.below(3));
    grid.insert(axis, n);
    let (periodic, is_five) = (random.one_in(3), block == 1);
    let ranged = is_five && !periodic && random.one_in(3);
    let stencil = is_five && !ranged && n >= 5 && random.one_in(3);
    let sharing = if ranged {
        Sharing::Own
    } else {
        random.pick(&[Sharing::Own, Sharing::Own, Sharing::Shared, Sharing::Constant])
    };
    let shift = if is_five { random.pick(&[&[][..], &[], &[Shift], &[Shift, Weight]]) } else { &[] };
    let accuracy =
        random.pick(&[Accuracy::Verified, Accuracy::Verified, Accuracy::Pivoted, Accuracy::Unchecked]);
    Wide {
        matrix_type: random.pick(&[arithmetic, arithmetic, F32, F16, I16]),
        storage: random.pick(&STORAGES),
        halo: random.pick(&[0, 0, 1]),
        skew: random.below(2),
        reversed: random.one_in(6),
        transpose: random.pick(&[Transpose::No, Transpose::Plain, Transpose::Conjugate]),
        short: !periodic && random.one_in(3),
        in_place: random.one_in(2),
        factored: !ranged
            && !stencil
            && shift.is_empty()
            && accuracy != Accuracy::Unchecked
            && random.one_in(3),
        spare: if axis > 0 && random.one_in(4) { 2 } else { 0 },
        periodic,
        ranged,
        stencil,
        sharing,
        shift,
        accuracy,
        ..Wide::new(block, arithmetic, &grid, axis)
    }
}

pub fn five_diagonals_work_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(seed);
    for _ in 0..target.few_or_many(4, 80) {
        solve_both(target, &random_case(&mut random, 1, &[1, 2, 3, 4, 5, 6, 11, 37, 100, 331]));
    }
}

pub fn blocks_work_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(seed + 100);
    for turn in 0..target.few_or_many(3, 42) {
        solve_both(
            target,
            &random_case(&mut random, 2 + (3 * seed as usize + turn) % 7, &[1, 2, 3, 4, 7, 20, 45]),
        );
    }
}

pub fn sanitize_five_diagonals<D: Device>(target: &Target<D>) {
    solve_both(
        target,
        &Wide { short: true, transpose: Transpose::Plain, skew: 1, ..batch_of(1, F32, 23, 37, true) },
    );
}

pub fn sanitize_blocks<D: Device>(target: &Target<D>) {
    solve_both(
        target,
        &Wide {
            periodic: true,
            in_place: true,
            storage: Storage::ColumnMajor,
            ..batch_of(3, F32, 11, 8, false)
        },
    );
}

pub fn random_bands_agree_with_dense_lu<D: Device>(
    target: &Target<D>,
    block: usize,
    arithmetic: ElementType,
) {
    for periodic in [false, true] {
        let case = Wide { periodic, ..batch_of(block, arithmetic, 48 / block - 1, 41, periodic) };
        let outcome = case.solve(target, |entry| random_for(entry).value(arithmetic));
        outcome.assert_statuses(|_| Status::Solved);
        assert!(outcome.repaired() > 0 || arithmetic.is_complex(), "{}", outcome.label);
    }
}

pub fn neighbours_never_change_a_wide_answer<D: Device>(target: &Target<D>, block: usize) {
    let case = batch_of(block, F32, 29, 35, false);
    let mixed = solve_mixed(target, &case);
    for kind in [Kind::Dominant, Kind::NeedsPivoting] {
        let alike = case.solve(target, |entry| kind.entry(&case, entry));
        for system in (0..case.batch()).filter(|&system| Kind::mixed(system) == kind) {
            assert_eq!(mixed.answers[system], alike.answers[system], "system {system}\n{}", mixed.label);
        }
    }
}

pub fn five_diagonals_are_factored_where_they_need_pivoting<D: Device>(target: &Target<D>, periodic: bool) {
    let own = Wide { periodic, factored: true, in_place: periodic, ..batch_of(1, F64, 30, 21, false) };
    let outcome = solve_mixed(target, &own);
    let (matrices, factored) = outcome.factoring.as_ref().unwrap();
    let is_singular = |system| Kind::mixed(system) == Kind::Singular;
    assert!(
        matrices
            .unsolved()
            .eq((0..21).filter(|&system| is_singular(system)).map(|system| (system, Status::Singular)))
    );
    assert_eq!((*factored, outcome.repaired()), (6, 0), "{}", outcome.label);

    let shared = Wide { sharing: Sharing::Shared, ..own };
    let outcome = shared.solve(target, |entry| Kind::NeedsPivoting.entry(&shared, entry));
    outcome.assert_statuses(|_| Status::Solved);
    assert_eq!((outcome.repaired(), outcome.factoring.unwrap().1), (0, 1));
}

/// Only one of cuSPARSE's strategies has a routine for five diagonals, and none has one for blocks.
pub fn wide_systems_are_solved_or_refused<D: Device>(target: &Target<D>) {
    let takes_five = target.is_native() || target.strategy == Strategy::CUSPARSE_INTERLEAVED_QR;
    let five = batch_of(1, C32, 17, 21, false);
    let cases = [
        (takes_five, Wide { transpose: Transpose::Conjugate, in_place: true, ..five.clone() }),
        (takes_five, Wide { short: true, ..batch_of(1, F64, 3, 21, true) }),
        (takes_five, Wide { accuracy: Accuracy::Unchecked, ..batch_of(1, F32, 1, 21, true) }),
        (takes_five, Wide { in_place: true, ..batch_of(1, F64, 9001, 7, true) }),
        (target.is_native(), Wide { periodic: true, ..five }),
        (target.is_native(), batch_of(2, F32, 9, 21, true)),
    ];
    for (is_taken, case) in cases {
        match is_taken {
            true => solve_both(target, &case),
            false => {
                let refusal = target.device.plan(&case.problem().with_strategy(target.strategy));
                assert!(matches!(refusal, Err(Error::Unsupported { .. })), "{refusal:?}: {case:?}");
            }
        }
    }
}
