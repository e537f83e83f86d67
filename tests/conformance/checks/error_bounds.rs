//! Bounds on the errors of answers.

use tribatch::ElementType::F32;
use tribatch::{Arguments, Device, ElementType, Layout, Operand, Problem, Tridiagonal};

use super::combinations::random_case;
use super::composed::randomly_composed;
use super::{LONG, SHORT, TINY};
use crate::harness::{Arrangement, Case, Composition, Data, Scene, Target};
use crate::matrices::Random;
use crate::matrices::hard::{HARD_N, TWENTY_TYPES};
use crate::oracle::{Precision, System, Value, pivoted_elimination};

fn largest(values: impl IntoIterator<Item = Value>) -> f64 {
    values.into_iter().map(Value::norm).fold(0.0, f64::max)
}

/// What the estimate is of: the largest entry of `|A⁻¹| (|r| + 4 eps (|A| |x| + |b|))`, over that of `x`. Rounding in `r` may
/// take most of the second term away, or double it, so `allowance` stands for the 4.
fn exact_bound(system: &System, x: &[Value], eps: f64, allowance: f64) -> f64 {
    let weight = |i: usize| {
        let terms = system.row(i).map(|(column, entry)| entry * x[column]);
        let size = terms.map(Value::norm).iter().sum::<f64>() + system.rhs[i].norm();
        (system.rhs[i] - terms.iter().sum::<Value>()).norm() + allowance * eps * size
    };
    let (inverse, weights) =
        (system.dense().try_inverse().unwrap(), Vec::from_iter((0..system.n()).map(weight)));
    let row =
        |i: usize| weights.iter().enumerate().map(|(j, weight)| inverse[(i, j)].norm() * weight).sum::<f64>();
    (0..system.n()).map(row).fold(0.0, f64::max) / largest(x.iter().copied())
}

fn check_bounds<D: Device>(target: &Target<D>, case: &Case) {
    let (device, scene) = (&target.device, Scene::new(case, Data::Dominant));
    let outcome = scene.solve(device, &mut target.try_plan(case).unwrap());
    let bounds = scene.bound_errors(device, &outcome.answers);
    for ((system, x), &bound) in outcome.systems.iter().zip(&outcome.answers).zip(&bounds).take(12) {
        let [least, most] = match system.n() {
            0 => [0.0; 2],
            _ => [1.0, 8.0].map(|allowance| exact_bound(system, x, outcome.precision.eps, allowance)),
        };
        assert!(
            least / 3.0 <= bound && bound <= 1.01 * most,
            "{bound:e} is not near {least:e} to {most:e}\n{}",
            outcome.label
        );
    }
}

pub fn sanitize_error_bounds<D: Device>(target: &Target<D>) {
    let case = Case::new(F32, Layout::interleaved(SHORT, 37));
    check_bounds(target, &case.composed(Composition { is_ranged: true, ..Composition::PLAIN }));
}

pub fn error_bounds_work_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(1100 + seed);
    for _ in 0..target.few_or_many(1, 25) {
        let n = random.pick(&[1, 3, TINY, 32, SHORT]);
        let batch_shape = (0..random.pick(&[0, 1, 1, 2])).map(|_| random.pick(&[1, 3, 9, 17])).collect();
        let case = random_case(n, batch_shape, &mut random).0;
        // The CPU cancels the corners of one row before it weighs them, and the GPU afterwards.
        let case = randomly_composed(Case { periodic: case.periodic && n > 1, ..case }, &mut random);
        let form = Composition {
            conductances: case.form.conductances,
            is_ranged: case.form.is_ranged,
            ..Composition::PLAIN
        };
        let case =
            if form.conductances.is_some() && case.shift.is_empty() { case.shifted(false) } else { case };
        check_bounds(target, &case.composed(form));
    }
}

/// The true errors of answers in `f32` come from elimination in `f64`.
pub fn bounds_cover_the_errors_of_hard_matrices<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    let (device, case) = (&target.device, Case::new(ElementType::F32, arrangement.layout(HARD_N, 40)));
    let outcome = target.solve(&case, |index| {
        TWENTY_TYPES[index % 20].clone().solved_by(&Random::new(index as u64).answer(HARD_N))
    });
    let scene = Scene::of(&case, vec![0..HARD_N; 40], &mut |operand, system, row| {
        outcome.systems[system].arrays()[operand as usize][row]
    });
    let (bounds, mut informative) = (scene.bound_errors(device, &outcome.answers), 0);
    for (index, (system, x)) in outcome.systems.iter().zip(&outcome.answers).enumerate() {
        let exact = pivoted_elimination(system, Precision::DOUBLE).filter(|_| x[0].is_finite());
        let error = exact.map_or(f64::INFINITY, |exact| {
            largest(x.iter().zip(exact).map(|(x, exact)| x - exact)) / largest(x.clone())
        });
        // Past 1, no digit is promised, and the solves of the estimate have none either.
        assert!(
            bounds[index] >= error.min(1.0),
            "type {} has the error {error:e}, and the bound {:e}",
            index % 20 + 1,
            bounds[index]
        );
        informative += usize::from(bounds[index] < 1e-2);
    }
    assert!(informative >= 18, "only {informative} bounds promise two digits");
}

/// Where a few residuals make all the error, the bound is tight, so an estimate that misses its largest row is too low.
pub fn bounds_cover_errors_that_come_from_a_few_rows<D: Device>(target: &Target<D>) {
    let (batch, mut random) = (target.few_or_many(100, 1000), Random::new(7));
    let systems = Vec::from_iter((0..batch).map(|_| random.system(SHORT).without_corners()));
    let solve = |system: &System| pivoted_elimination(system, Precision::DOUBLE).unwrap();
    let answers = Vec::from_iter(systems.iter().cloned().map(|mut system| {
        (0..4).for_each(|_| system.rhs[random.below(SHORT)] += 1e-5 * random.uniform());
        solve(&system)
    }));
    let case = Case::new(ElementType::F64, Layout::strided(SHORT, batch));
    let scene = Scene::of(&case, vec![0..SHORT; batch], &mut |operand, system, row| {
        systems[system].arrays()[operand as usize][row]
    });
    for ((system, x), bound) in systems.iter().zip(&answers).zip(scene.bound_errors(&target.device, &answers))
    {
        let error = largest(x.iter().zip(solve(system)).map(|(x, exact)| x - exact)) / largest(x.clone());
        assert!(bound >= 0.999 * error, "the error is {error:e}, and the bound {bound:e}");
    }
}

pub fn a_system_with_no_answer_has_no_finite_bound<D: Device>(target: &Target<D>) {
    let (device, len) = (&target.device, 3 * LONG);
    let problem = Problem::<f64>::new(Layout::strided(LONG, 3))
        .with_layout([Operand::Lower, Operand::Upper], Layout::scalar());
    let (mut diag, mut x) = (vec![2.0f64; len], vec![0.5f64; len]);
    (diag[5], x[LONG + 77], x[len - 1]) = (0.0, f64::NAN, 0.25);
    let [off, diag, rhs, x] =
        [&[0.0][..], &diag, &vec![1.0; len], &x].map(|values| device.upload(values).unwrap());
    let (mut plan, mut bounds) =
        (device.plan_error_bounds(&problem).unwrap(), device.zeros::<f64>(3).unwrap());
    plan.bound(Tridiagonal::new(&off, &diag, &off), &rhs, &x, &mut bounds).unwrap();
    let found = device.download(&bounds).unwrap();
    assert!(found[..2] == [f64::INFINITY; 2] && (found[2] - 0.5).abs() < 1e-12, "{found:?}");
    super::steps::assert_refusal(plan.bound_with(&x, Arguments::new(&mut bounds)), "needs the `rhs`");

    // Its rows add up to zero, but rounding hides that its adjoint is singular too.
    let scale = |i: usize| -1.0 / (3.0 + i as f64);
    let side = |corner: usize| Vec::from_iter((0..SHORT).map(|i| if i == corner { 0.0 } else { scale(i) }));
    let (lower, upper) = (side(0), side(SHORT - 1));
    let diag = Vec::from_iter(lower.iter().zip(&upper).map(|(lower, upper)| -(lower + upper)));
    let [lower, diag, upper, rhs, x] = [lower, diag, upper, vec![0.0; SHORT], vec![1.0; SHORT]]
        .map(|values| device.upload(&values).unwrap());
    let mut plan = device.plan_error_bounds(&Problem::<f64>::new(Layout::strided(SHORT, 1))).unwrap();
    let mut bound = device.zeros::<f64>(1).unwrap();
    plan.bound(Tridiagonal::new(&lower, &diag, &upper), &rhs, &x, &mut bound).unwrap();
    assert_eq!(device.download(&bound).unwrap(), [f64::INFINITY]);
}
