//! What conductances and ranges promise beyond a small residual, and the misuse of every composition.

use tribatch::Boundary::{Fixed, Insulated};
use tribatch::ElementType::{F32, F64, I32};
use tribatch::{
    Accuracy, Arguments, Device, ElementType, Error, Layout, Operand, Problem, Status, Stencil, Tridiagonal,
};

use super::composed::{DIFFUSION, RANGES};
use super::{SHORT, TINY};
use crate::harness::{Arrangement, Case, Composition, Scene, Target};
use crate::matrices::Random;
use crate::oracle::Value;

/// The longest step loses the mass from its diagonal altogether.
pub fn an_insulated_step_conserves_its_total<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    let (device, layout) = (&target.device, arrangement.layout(1000, 20));
    let problem =
        Problem::<f32>::new(layout).with_conductances([Insulated; 2]).with_step().with_mass().in_place();
    let mut plan = target.plan_problem(problem.with_layout(Operand::Conductance, Layout::scalar())).unwrap();
    let mut random = Random::new(1);
    let [mass, start] = [(); 2].map(|()| Vec::from_iter((0..20_000).map(|_| 1.5 + random.uniform() as f32)));
    let totals = |u: &[f32]| {
        let place = |system: usize, row: usize| {
            system * layout.strides()[0] as usize + row * layout.strides()[1] as usize
        };
        let total = |system| {
            (0..1000).map(|row| f64::from(mass[place(system, row)]) * f64::from(u[place(system, row)])).sum()
        };
        (0..20).map(total).collect::<Vec<f64>>()
    };
    let (conductance, masses) = (device.upload(&[0.7f32]).unwrap(), device.upload(&mass).unwrap());
    for [alpha, beta] in [[0.3, -0.3], [300.0, 0.0], [1e5, 0.0], [1e12, 0.0]] {
        let mut u = device.upload(&start).unwrap();
        let arguments =
            Arguments::new(&mut u).with(Operand::Conductance, &conductance).with(Operand::Mass, &masses);
        plan.solve_with(arguments.with_step(alpha, beta)).unwrap();
        plan.status().unwrap().all_solved().unwrap();
        for (after, before) in totals(&device.download(&u).unwrap()).into_iter().zip(totals(&start)) {
            // Roundings add up along the rows as a random walk does.
            let allowed = 1000f64.sqrt() * f64::from(f32::EPSILON);
            assert!((after / before - 1.0).abs() <= allowed, "{before} became {after} at alpha = {alpha}");
        }
    }
}

/// A leak far below the diagonal's rounding still fixes the level.
pub fn conductances_float_only_if_nothing_leaks<D: Device>(target: &Target<D>) {
    let case = Case::new(F32, Layout::strided(SHORT, 3)).composed(Composition { step: None, ..DIFFUSION });
    let leak = 2f64.powi(-30);
    let scene = Scene::of(&case, vec![0..SHORT; 3], &mut |operand, system, row| {
        Value::from(match (operand, system, row) {
            (Operand::Conductance, 0, SHORT) => leak,
            (Operand::Conductance, _, row) => f64::from(row < SHORT),
            (_, _, 0) => 1.0,
            (_, system, row) => -f64::from(system == 1 && row == SHORT - 1),
        })
    });
    let outcome = scene.solve(&target.device, &mut target.try_plan(&case).unwrap());
    outcome.assert_statuses(|system| [Status::Solved, Status::Solved, Status::Singular][system]);
    let falling_to =
        |level: f64| Vec::from_iter((0..SHORT).map(|row| Value::from(level + (SHORT - 1 - row) as f64)));
    outcome.assert_error_within(0, &falling_to(1.0 / leak), 1e-5).assert_error_within(
        1,
        &falling_to(0.0),
        1e-5,
    );
}

pub fn a_range_floats_as_a_whole_system_would<D: Device>(
    target: &Target<D>,
    n: usize,
    arrangement: Arrangement,
) {
    let case = Case::new(F64, arrangement.layout(n, 20)).composed(RANGES).in_place(true);
    let ranges: Vec<_> = (0..20).map(|system| system..n - 2 * system).collect();
    let scene = Scene::of(&case, ranges.clone(), &mut |operand, system, row| {
        let [is_first, is_last] =
            [ranges[system].start, ranges[system].end - 1].map(|end| f64::from(row == end));
        Value::from(match operand {
            Operand::Diag => 2.0 - is_first - is_last,
            Operand::Rhs => is_first - is_last * (system % 2) as f64,
            _ => -1.0,
        })
    });
    let outcome = scene.solve(&target.device, &mut target.try_plan(&case).unwrap());
    outcome.assert_statuses(|system| [Status::Singular, Status::Solved][system % 2]);
    let falling = Vec::from_iter((0..ranges[3].len()).rev().map(|height| Value::from(height as f64)));
    outcome.assert_error_within(3, &falling, 1e-10);
}

pub fn sanitize_a_range_out_of_bounds_is_never_followed<D: Device>(target: &Target<D>) {
    let (device, is_host) = (&target.device, target.few_or_many(false, true));
    let ones = device.upload(&[1.0f32; 4 * SHORT]).unwrap();
    let (off, matrix) =
        (device.zeros::<f32>(4 * SHORT).unwrap(), Problem::<f32>::new(Layout::strided(SHORT, 4)));
    let [start, stop] = [[0, -1, 3, 7], [2, 5, 2, i32::MAX]].map(|ends| device.upload(&ends).unwrap());
    for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
        let problem = matrix.clone().with_ranges().with_type(Operand::RANGE, I32).with_accuracy(accuracy);
        let (mut plan, mut x) =
            (target.plan_problem(problem).unwrap(), device.zeros::<f32>(4 * SHORT).unwrap());
        let arguments =
            Arguments::new(&mut x).with_matrix(Tridiagonal::new(&off, &ones, &off)).with(Operand::Rhs, &ones);
        let outcome = plan.solve_with(arguments.with(Operand::Start, &start).with(Operand::Stop, &stop));
        let written = device.download(&x).unwrap().iter().filter(|&&x| x != 0.0).count();
        if is_host {
            assert!(
                outcome.unwrap_err().to_string().contains("system 1 has the range -1..5") && written == 0
            );
        } else {
            assert_eq!(
                plan.status().unwrap().as_slice(),
                [Status::Solved, Status::OutOfBounds, Status::OutOfBounds, Status::OutOfBounds]
            );
            assert_eq!((written, plan.failures()), (2, Ok(3)));
        }
    }
}

pub fn compositions_with_no_meaning_are_refused<D: Device>(target: &Target<D>) {
    let plain = || Problem::<f32>::new(Layout::strided(TINY, 2)).in_place();
    let (central, one_sided): (_, &[&[f64]]) = (|| Stencil::new(&[-1.0, 0.0, 1.0]), &[&[1.0]]);
    let with_ends = || central().with_ends(one_sided, one_sided);
    for (problem, phrase) in [
        (plain().with_ranges().periodic(), "takes no ranges"),
        (plain().with_mass(), "`with_step`"),
        (plain().with_step().with_type(Operand::Source, F64), "`with_source`"),
        (plain().with_ranges().with_type(Operand::Stop, F32), "integer type"),
        (plain().with_conductances([Fixed, Insulated]).periodic(), "no end to insulate"),
        (plain().with_conductances([Fixed; 2]).with_short_off_diagonals(), "no off-diagonals"),
        (plain().with_sides(9), "1 to 8 sides"),
        (plain().with_stencil(central()), "`Stencil::with_ends`"),
        (plain().with_stencil(with_ends()).periodic(), "has no ends"),
        (plain().with_stencil(with_ends()).with_step(), "takes no stencil"),
        (plain().with_stencil(with_ends()).with_ranges(), "takes no ranges"),
        (plain().with_stencil(Stencil::new(&[1.0, 2.0])).periodic(), "odd number"),
        (plain().with_stencil(Stencil::new(&[f64::NAN])), "finite"),
        (plain().with_stencil(Stencil::new(&[1.0; 7])).periodic(), "at least 7 rows"),
    ] {
        assert_refusal(target.plan_problem(problem).map(drop), phrase);
    }
    let per_row = plain().with_ranges().with_layout(Operand::Start, Layout::c_order(&[TINY]).unwrap());
    assert!(matches!(target.plan_problem(per_row), Err(Error::ShapeMismatch { array: "start", .. })));
    assert_refusal(
        target
            .device
            .plan_apply(&Problem::of_type(ElementType::F32, Layout::strided(2, 2)).with_step())
            .map(drop),
        "a product",
    );
    assert_refusal(target.device.plan_error_bounds(&plain().with_step()).map(drop), "no step");
}

pub fn calls_that_contradict_a_step_are_refused<D: Device>(target: &Target<D>) {
    let (device, problem) = (&target.device, Problem::<f32>::new(Layout::strided(TINY, 2)).in_place());
    let mut plan = target.plan_problem(problem.with_step().with_sides(2)).unwrap();
    let [ones, mut x, mut y] = [(); 3].map(|()| device.upload(&[1.0f32; 2 * TINY]).unwrap());
    let matrix = Tridiagonal::new(&ones, &ones, &ones);
    for case in 0..5 {
        let (first, second) = (Arguments::new(&mut x).with_matrix(matrix), Arguments::new(&mut y));
        let (arguments, phrase) = match case {
            0 => (first.with_side(second), "needs alpha and beta"),
            1 => (first.with_step(1.0, 0.0), "has 1 sides and the plan 2"),
            2 => (first.with_step(1e39, 0.0).with_side(second), "no finite f32"),
            3 => (first.with_step(1.0, Value::I).with_side(second), "no finite f32"),
            _ => (first.with_step(1.0, 0.0).with_side(second.with_matrix(matrix)), "share `lower`"),
        };
        assert_refusal(plan.solve_with(arguments), phrase);
    }
    assert_refusal(plan.factor(matrix).map(drop), "keeps no factors");
    assert_eq!([x, y].map(|array| device.download(&array).unwrap()), [[1.0; 2 * TINY]; 2]);
}

#[track_caller]
pub fn assert_refusal(outcome: tribatch::Result<()>, phrase: &str) {
    assert!(
        matches!(&outcome, Err(Error::InvalidRequest { reason, .. }) if reason.contains(phrase)),
        "{phrase}: {outcome:?}"
    );
}
