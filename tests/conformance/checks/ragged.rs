//! Systems of different lengths, packed end to end.

use tribatch::ElementType::F32;
use tribatch::{Device, ElementType, Layout, Problem};

use super::composed::assert_deserved;
use super::steps::assert_refusal;
use crate::harness::{Case, Composition, Data, Placement, Scene, Target};

fn solve_ragged<D: Device>(
    target: &Target<D>,
    element: ElementType,
    lengths: &[usize],
    form: Composition,
    in_place: bool,
) {
    // Some rows at each end belong to no system.
    let offsets: Vec<_> =
        [3].iter().chain(lengths).scan(0, |end, len| Some(*end + len).inspect(|&next| *end = next)).collect();
    let case = Case::new(element, Layout::c_order(&[offsets[lengths.len()] + 2]).unwrap())
        .composed(form)
        .in_place(in_place);
    let case = case.clone().placed(case.operands(), Placement::Bare);
    let mut plan =
        target.device.plan_ragged(&case.problem().with_strategy(target.strategy), &offsets).unwrap();
    let mut failures = 0;
    for data in [Data::Wild, Data::Dominant] {
        let outcome =
            Scene::packed(&case, &offsets, data).solve_by(&target.device, format!("{plan:?}"), |arguments| {
                plan.solve_with(arguments).map(|()| plan.status().ok())
            });
        assert_deserved(&case, &outcome);
        failures += outcome.statuses().unsolved().count() as u64;
        assert_eq!((plan.failures(), plan.poll_failures()), (Ok(failures), Ok(failures)));
        if data == Data::Dominant {
            outcome.assert_solved().assert_repaired(0);
        }
    }
}

pub fn sanitize_short_ragged_systems<D: Device>(target: &Target<D>, form: Composition, in_place: bool) {
    let lengths: Vec<_> = (0..60).map(|system| [system % 4, 40 + 3 * system][system % 2]).collect();
    solve_ragged(target, F32, &lengths, Composition { is_ranged: false, ..form }, in_place);
}

pub fn ragged_systems_have_any_length<D: Device>(
    target: &Target<D>,
    element: ElementType,
    form: Composition,
) {
    let few = [0, 17, 0, 1_100_003, 30, 1025, 2048, 1500, 0];
    let many: Vec<_> = (0..300).map(|system| system * system * 7 % 2001).chain(few).collect();
    solve_ragged(
        target,
        element,
        target.few_or_many(&few[..], &many),
        Composition { is_ranged: false, ..form },
        true,
    );
    solve_ragged(target, element, &[0, 0], Composition::PLAIN, false);
    solve_ragged(target, element, &[], Composition::PLAIN, false);
}

pub fn offsets_out_of_bounds_are_refused<D: Device>(target: &Target<D>) {
    let line = || Problem::<f32>::new(Layout::c_order(&[10]).unwrap());
    for (problem, offsets, phrase) in [
        (line(), &[0, 11][..], "the last offset is 11"),
        (line(), &[0, 5, 4, 10], "system 1 ends at 4"),
        (line(), &[], "at least one"),
        (line().periodic(), &[0, 10], "cannot be periodic"),
        (Problem::new(Layout::strided(5, 2)), &[0, 5], "one axis"),
    ] {
        assert_refusal(target.device.plan_ragged(&problem, offsets).map(drop), phrase);
    }
}
