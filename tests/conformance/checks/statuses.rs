//! Statuses and counts tell the truth, and answers depend on nothing but their own system.

use tribatch::{Accuracy, Device, ElementType, Error, Layout, Status};

use super::{LARGE, LONG, SHORT, TINY, batch_for, solve_mixed};
use crate::harness::{Arrangement, Case, Target};
use crate::matrices::{Kind, Random};
use crate::oracle::{Precision, System};

fn cases(real: ElementType, arrangement: Arrangement) -> impl Iterator<Item = Case> {
    [(TINY, true), (SHORT, false), (SHORT, true), (LONG, false), (LONG, true)]
        .into_iter()
        .map(move |(n, in_place)| Case::new(real, arrangement.layout(n, batch_for(n))).in_place(in_place))
}

pub fn each_system_gets_its_own_status<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for case in cases(real, arrangement) {
        let outcome = solve_mixed(target, &case);
        let count = |kind| (0..case.batch()).filter(|&index| Kind::mixed(index) == kind).count();
        if target.is_native() {
            outcome.assert_repaired(count(Kind::NeedsPivoting));
        }
        let unsolved = count(Kind::Singular) + count(Kind::Poisoned);
        let error = outcome.statuses().all_solved().unwrap_err();
        assert!(
            matches!(error, Error::Unsolved { system: 2, status: Status::Singular, count, .. } if count == unsolved),
            "{error}"
        );
    }
}

/// An infinite diagonal entry is the sly one: elimination turns it into a finite answer.
pub fn a_non_finite_entry_is_found_wherever_it_lies<D: Device>(target: &Target<D>, real: ElementType) {
    let entries = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let sizes =
        [(TINY, Arrangement::Strided), (SHORT, Arrangement::Interleaved), (LONG, Arrangement::Strided)];
    for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
        for (n, arrangement) in sizes {
            let case = Case::new(real, arrangement.layout(n, 37)).with_accuracy(accuracy);
            if target.refuses(&case) {
                continue;
            }
            let outcome = target.solve(&case, |index| {
                let mut system = Kind::Dominant.system(&case, index);
                if index < 36 {
                    let (array, entry, place) = (index % 4, index / 4 % 3, index / 12);
                    let row = [usize::from(array == 0), n / 2, n - 1 - usize::from(array == 2)][place];
                    system.arrays_mut()[array][row] = entries[entry].into();
                }
                system
            });
            outcome.assert_statuses(|index| if index < 36 { Status::NonFinite } else { Status::Solved });
        }
    }
}

pub fn an_answer_that_overflows_is_not_finite<D: Device>(target: &Target<D>, real: ElementType) {
    let small = Precision::of(real).tiny.powf(0.6);
    for case in cases(real, Arrangement::Strided) {
        let outcome = target.solve(&case, |index| {
            let mut system = Kind::Dominant.system(&case, index).map_matrix(|entry| entry * small);
            if index % 3 == 1 {
                system.rhs[case.n() / 2] = small.recip().into();
            }
            system
        });
        outcome.assert_statuses(|index| if index % 3 == 1 { Status::NonFinite } else { Status::Solved });
    }
}

pub fn failures_add_up_until_reset<D: Device>(target: &Target<D>) {
    let case = Case::new(ElementType::F32, Layout::strided(SHORT, 37));
    let mut planned = target.plan(&case);
    assert!(matches!(planned.plan.status(), Err(Error::NoStatus { .. })));
    assert_eq!(planned.plan.failures(), Ok(0));

    let kind = |index, singular| if index < singular { Kind::Singular } else { Kind::NeedsPivoting };
    for (singular, total) in [(3, 3), (0, 3), (37, 40), (1, 41)] {
        let outcome = planned.solve(&mut |index| kind(index, singular).system(&case, index));
        outcome.assert_statuses(|index| kind(index, singular).status());
        assert_eq!(planned.plan.failures(), Ok(total));
    }
    planned.plan.reset_failures().unwrap();
    assert_eq!(planned.plan.poll_failures(), Ok(0));
    assert_eq!(planned.plan.failures(), Ok(0));
    assert_eq!(planned.plan.status().unwrap().unsolved().count(), 1, "a reset keeps the last statuses");

    let outcome = planned.solve(&mut |index| Kind::Dominant.system(&case, index));
    outcome.assert_solved().assert_repaired(0);
    assert_eq!(planned.plan.failures(), Ok(0));
}

pub fn neighbours_never_change_an_answer<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for case in cases(real, arrangement) {
        let own = |index: usize| match index / 2 % 3 {
            0 => Kind::Dominant.system(&case, index),
            1 => Kind::NeedsPivoting.system(&case, index),
            _ => Random::new(index as u64).system(case.n()),
        };
        let hostile = |index: usize| match index / 2 % 3 {
            0 => System::from_rows(case.n(), |_| [f64::NAN; 4]),
            1 => System::from_rows(case.n(), |_| [0.0, 0.0, 0.0, 1.0]),
            _ => Kind::NeedsPivoting.system(&case, index).with_rows_scaled(|_| 1e30),
        };
        let mut plan = target.plan(&case);
        let calm = plan.solve(&mut |index| {
            if index % 2 == 0 { own(index) } else { Kind::Dominant.system(&case, index) }
        });
        let rough = plan.solve(&mut |index| if index % 2 == 0 { own(index) } else { hostile(index) });
        calm.assert_solved();
        for index in (0..case.batch()).step_by(2) {
            assert!(calm.bits(index) == rough.bits(index), "system {index} changed\n{}", calm.label);
        }
    }
}

/// In a large interleaved batch, the GPU repairs neighbours together if it finds them.
pub fn a_repair_is_the_same_alone_and_in_a_crowd<D: Device>(target: &Target<D>) {
    let case = Case::new(ElementType::F32, Layout::interleaved(SHORT, LARGE.div_ceil(SHORT))).in_place(true);
    let (mut plan, apart) = (target.plan(&case), 101);
    let crowd = plan.solve(&mut |index| Kind::mixed(index).system(&case, index));
    crowd.assert_statuses(|index| Kind::mixed(index).status());
    let kind = |index: usize| if index.is_multiple_of(apart) { Kind::mixed(index) } else { Kind::Dominant };
    let alone = plan.solve(&mut |index| kind(index).system(&case, index));
    for index in (0..case.batch()).step_by(apart) {
        assert!(alone.bits(index) == crowd.bits(index), "system {index} changed\n{}", alone.label);
    }
}

pub fn a_plan_repeats_its_bits<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    for case in cases(real, arrangement) {
        let mut system = |index: usize| match index % 4 {
            3 => Random::new(index as u64).system(case.n()),
            _ => Kind::mixed(index).system(&case, index),
        };
        let mut plan = target.plan(&case);
        let first = plan.solve(&mut system);
        plan.solve(&mut |index| Kind::mixed(index + 1).system(&case, index));
        let again = plan.solve(&mut system);
        assert_eq!(first.statuses(), again.statuses(), "{}", first.label);
        for index in 0..case.batch() {
            assert!(first.bits(index) == again.bits(index), "system {index} changed\n{}", first.label);
        }
    }
}

/// Repair has bounded scratch, so it takes a large batch in several turns.
pub fn a_whole_batch_can_be_repaired<D: Device>(target: &Target<D>, real: ElementType) {
    for layout in [Layout::strided(TINY, 70_001), Layout::interleaved(SHORT, 5003)] {
        let case = Case::new(real, layout).in_place(true);
        let outcome = target.solve(&case, |index| Kind::NeedsPivoting.system(&case, index));
        outcome.assert_solved();
        if target.is_native() {
            outcome.assert_repaired(case.batch());
        }
    }
}
