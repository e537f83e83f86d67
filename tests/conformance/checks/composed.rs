//! Steps, conductances, stencils, ranges and several sides, alone and together, against a plain model of their rows.

use nalgebra::DVector;
use tribatch::Boundary::{Fixed, Insulated};
use tribatch::ElementType::{F16, F32, I16, I32, U16};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Status};

use super::combinations::{random_case, random_layout, random_storage, randomly_shifted, shared_shape};
use super::{LARGE, LONG, SHORT, TINY, batch_for};
use crate::harness::{Arrangement, Case, Composition, Data, Outcome, Placement, Scene, Taps, Target};
use crate::matrices::Random;
use crate::oracle::{Precision, System, Value};

const PLAIN: Composition = Composition::PLAIN;
const CRANK_NICOLSON: Option<[Value; 2]> = Some([Value::new(0.5, 0.0), Value::new(-0.5, 0.0)]);

pub const DIFFUSION: Composition =
    Composition { conductances: Some([Insulated, Fixed]), step: CRANK_NICOLSON, ..PLAIN };
pub const FULL_STEP: Composition =
    Composition { step: CRANK_NICOLSON, has_mass: true, has_source: true, ..PLAIN };
pub const COMPACT: Composition = Composition { stencil: Some(FIVE_TAPS), ..PLAIN };
pub const RANGES: Composition = Composition { is_ranged: true, ..PLAIN };
pub const SIDES: Composition = Composition { sides: 2, ..PLAIN };
pub const OCEAN: Composition =
    Composition { conductances: Some([Insulated; 2]), is_ranged: true, sides: 3, ..FULL_STEP };

const FIVE_TAPS: Taps = Taps {
    inner: &[-0.25, -2.0, 0.0, 1.5, 0.5],
    first: &[&[-3.0, 4.0, -1.0], &[1.0, 2.0, 3.0, 4.0, 5.0]],
    last: &[&[0.5, -1.0], &[2.0, 0.0, -7.0, 3.0]],
};
const NINE: &[f64] = &[1.0, -2.0, 3.0, -4.0, 5.0, 0.5, 7.0, -8.0, 9.0];
const NINE_TAPS: Taps =
    Taps { inner: NINE, first: &[NINE, &[1.0], &[], &[2.0, 3.0]], last: &[&[4.0], NINE, NINE, &[5.0, 6.0]] };

/// Dominant systems are all solved at the first try, and wild ones get the statuses that they deserve.
pub fn solve_both<D: Device>(target: &Target<D>, case: &Case) {
    if target.refuses(case) {
        return;
    }
    let mut plan = target.try_plan(case).unwrap_or_else(|error| panic!("{error}\nplanning {case:?}"));
    // Wild data comes first, so that the other finds whatever it leaves behind.
    if case.accuracy != Accuracy::Unchecked {
        assert_deserved(case, &Scene::new(case, Data::Wild).solve(&target.device, &mut plan));
    }
    let outcome = Scene::new(case, Data::Dominant).solve(&target.device, &mut plan);
    outcome.assert_solved();
    if case.accuracy == Accuracy::Verified {
        outcome.assert_repaired(0);
    }
    assert_like_dense_lu(case, &outcome);
}

/// Whether one off-diagonal so outweighs the other that the answer may grow past the range of `f32`.
fn is_lopsided(system: &System) -> bool {
    let steps = system
        .lower
        .iter()
        .skip(1)
        .zip(&system.upper)
        .map(|(lower, upper)| (lower / upper).norm().log2() / 2.0);
    steps.sum::<f64>().abs() > 100.0
}

pub fn assert_deserved(case: &Case, outcome: &Outcome) {
    for (index, system) in outcome.systems.iter().enumerate() {
        let is_deserved = match outcome.status(index) {
            Status::Solved => true,
            _ if system.is_finite() && is_lopsided(system) => true,
            Status::NonFinite => !system.is_finite() || case.type_of(Operand::Solution) == F16,
            _ => {
                system.floats(outcome.precision)
                    || (system.n() <= SHORT && system.dense().determinant().norm() < 1e-6)
            }
        };
        assert!(is_deserved, "system {index} is {}: {system:?}\n{}", outcome.status(index), outcome.label);
    }
}

fn assert_like_dense_lu(case: &Case, outcome: &Outcome) {
    let eps = Precision::of(case.type_of(Operand::Solution)).eps.max(outcome.precision.eps);
    for (index, system) in
        outcome.systems.iter().enumerate().filter(|(_, system)| (1..=SHORT).contains(&system.n())).take(8)
    {
        let exact = system.dense().lu().solve(&DVector::from_column_slice(&system.rhs)).unwrap();
        // No condition number passes 50.
        outcome.assert_error_within(index, exact.as_slice(), 200.0 * eps);
    }
}

pub fn sanitize_composed_rows<D: Device>(target: &Target<D>, form: Composition, arrangement: Arrangement) {
    let case = Case::new(F32, arrangement.layout(SHORT, 37)).composed(form);
    solve_both(
        target,
        &case
            .clone()
            .placed(case.operands(), Placement::Bare)
            .in_place(arrangement == Arrangement::Interleaved),
    );
}

pub fn composed_rows_are_solved_at_every_length<D: Device>(
    target: &Target<D>,
    form: Composition,
    real: ElementType,
) {
    let lengths = target
        .few_or_many(&[0, 1, TINY, 1500, LONG][..], &[0, 1, 2, 3, TINY, 6, 32, 257, 1500, LONG, 300_007]);
    for (turn, &n) in
        lengths.iter().enumerate().filter(|&(_, &n)| form.stencil.is_none() || n == 0 || n >= TINY)
    {
        let arrangement = Arrangement::DENSE[(turn + usize::from(real == F32)) % 2];
        let case =
            Case::new(real, arrangement.layout(n, batch_for(n))).composed(form).in_place(turn % 3 != 0);
        solve_both(target, &case);
        if [TINY, 1500].contains(&n) && target.few_or_many(real == F32, true) {
            solve_both(target, &case.with_accuracy(Accuracy::Pivoted));
        }
    }
}

/// On a GPU these get kernels of their own, and a matrix that is shared gets a table.
pub fn large_grids_are_solved_along_each_axis<D: Device>(
    target: &Target<D>,
    form: Composition,
    is_shared: bool,
) {
    let shape = [SHORT + 1, 9 * TINY, LARGE / 8192 + 1];
    for axis in target.few_or_many(&[0, 2][..], &[0, 1, 2]).iter().copied() {
        let mut case =
            Case::new(F32, Layout::c_order(&shape).unwrap()).along(axis).composed(form).in_place(axis == 0);
        let of_matrix = |operand: &Operand| {
            ![Operand::Rhs, Operand::Solution, Operand::Source, Operand::Start, Operand::Stop]
                .contains(operand)
        };
        for operand in case.operands().into_iter().filter(of_matrix).filter(|_| is_shared) {
            let rows = case.shape_of(operand)[axis];
            case = case.with_layout(operand, Layout::c_order(&[rows]).unwrap());
        }
        solve_both(target, &case);
    }
}

pub fn compositions_work_with_every_form<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(900 + seed);
    for round in 0..target.few_or_many(3, 150) {
        let n = random.pick(&[1, 2, 3, TINY, 9, 32, SHORT, SHORT, 1500]);
        let batch_shape =
            (0..random.pick(&[0, 1, 1, 1, 2, 2])).map(|_| random.pick(&[1, 3, 9, 17])).collect();
        let case = randomly_composed(random_case(n, batch_shape, &mut random).0, &mut random);
        solve_both(target, &case);
        if let Some(axis) = case.batch_axes().next().filter(|_| round % 4 == 1) {
            let case = case.clone().with_capacity_along(axis);
            let mut plan = target.try_plan(&case).unwrap();
            Scene::new(&case.part(1, &[]), Data::Dominant).solve(&target.device, &mut plan).assert_solved();
        }
        if case.form.step.is_none() && case.form.stencil.is_none() && !case.in_place {
            let beta = Value::from(random.pick(&[0.0, -2.0]));
            Scene::new(&case, Data::Dominant).check_product(&target.device, 0.5.into(), beta);
        }
    }
}

pub fn sanitize_products_of_composed_rows<D: Device>(target: &Target<D>) {
    let form = Composition { conductances: Some([Fixed, Insulated]), is_ranged: true, sides: 2, ..PLAIN };
    let case = Case::new(F32, Layout::interleaved(SHORT, 37)).composed(form).shifted(true);
    Scene::new(&case.clone().placed(case.operands(), Placement::Bare), Data::Dominant).check_product(
        &target.device,
        2.0.into(),
        0.5.into(),
    );
}

/// Adds a random composition that suits the case.
pub fn randomly_composed(mut case: Case, random: &mut Random) -> Case {
    let (mut form, n) = (PLAIN, case.n());
    if !case.short && random.one_in(2) {
        form.conductances =
            Some([(); 2].map(|()| if case.periodic { Fixed } else { random.pick(&[Fixed, Insulated]) }));
    }
    form.sides = random.pick(&[1, 1, 1, 2, 3, 8]);
    if random.one_in(2) {
        let turned = Value::new(1.0, if case.arithmetic.is_complex() { 0.5 } else { 0.0 });
        form.step = Some([
            random.pick(&[0.5.into(), 2.0.into(), turned]),
            random.pick(&[Value::ZERO, -turned, 0.5.into()]),
        ]);
        (form.has_mass, form.has_source) = (random.one_in(2), random.one_in(2));
    } else if n >= TINY && random.one_in(2) {
        let taps = if n >= NINE.len() { random.pick(&[FIVE_TAPS, NINE_TAPS]) } else { FIVE_TAPS };
        form.stencil = Some(if case.periodic { Taps { first: &[], last: &[], ..taps } } else { taps });
    }
    form.is_ranged = !case.periodic && form.stencil.is_none() && random.one_in(2);
    // Conductances alone are not dominant.
    if random.one_in(4) || (form.conductances.is_some() && form.step.is_none()) {
        case = randomly_shifted(case, random).0;
    }
    case = case.composed(form);
    for operand in case
        .operands()
        .into_iter()
        .filter(|operand| !Operand::ALL.contains(operand) && !case.shift.contains(operand))
        .collect::<Vec<_>>()
    {
        let (shape, is_range) = (case.shape_of(operand), Operand::RANGE.contains(&operand));
        // Shared starts could pass their stops.
        let shape =
            if !is_range && random.one_in(3) { shared_shape(shape, case.axis, random) } else { shape };
        if shape != case.shape_of(operand) || random.one_in(3) {
            case = case.with_layout(operand, random_layout(&shape, random));
        }
        if random.one_in(3) {
            let element = if is_range {
                random.pick(&[I16, U16, I32])
            } else {
                random_storage(case.arithmetic, false, random)
            };
            case = case.with_type(operand, element);
        }
        case =
            case.placed(operand, random.pick(&[Placement::Guarded, Placement::Unaligned, Placement::Bare]));
    }
    case
}
