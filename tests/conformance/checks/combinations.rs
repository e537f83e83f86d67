//! Seeded mixtures of all the forms.

use tribatch::ElementType::{C32, C64, F32, F64};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand};

use super::forms::{interior, reversed};
use super::{LARGE, LONG, SHORT, TINY, solve_dominant};
use crate::harness::{Case, Placement, Target, Transpose};
use crate::matrices::{Kind, Random};

pub fn forms_work_together<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(seed);
    // Each try costs a cuSPARSE strategy kernels to gather its input too.
    let few = if target.is_native() { 5 } else { 2 };
    for round in 0..target.few_or_many(few, 100) {
        let n = if random.one_in(12) { LONG } else { random.pick(&[1, 2, 3, TINY, 32, SHORT, 257, 1500]) };
        let extents: &[usize] = if n > 300 { &[1, 2, 3] } else { &[1, 2, 3, 9, 17] };
        let batch_shape = (0..random.pick(&[0, 1, 1, 2, 2])).map(|_| random.pick(extents)).collect();
        solve_random_case(target, n, batch_shape, round, &mut random);
    }
}

pub fn forms_work_together_in_large_problems<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(100 + seed);
    for round in 0..target.few_or_many(if target.is_native() { 5 } else { 1 }, 1) {
        let n = random.pick(&[TINY, 16, 33, 64, SHORT, 256, 1025, 4096, LONG]);
        let outer = random.pick(&[1, 1, 3, 4]);
        let inner = LARGE.div_ceil(n * outer).next_multiple_of(random.pick(&[1, 8]));
        solve_random_case(target, n, vec![outer, inner], round, &mut random);
    }
}

fn solve_random_case<D: Device>(
    target: &Target<D>,
    n: usize,
    batch_shape: Vec<usize>,
    round: usize,
    random: &mut Random,
) {
    let (mut case, shares_matrix) = random_case(n, batch_shape, random);
    case.periodic &= !target.refuses(&case);
    if target.refuses(&case) {
        case.accuracy = Accuracy::Verified;
    }
    case.factored = target.is_native() && round % 3 == 1;
    solve_dominant(target, &case);
    if !shares_matrix && case.accuracy != Accuracy::Unchecked {
        let kind = |index: usize| [Kind::NeedsPivoting, Kind::Singular, Kind::Dominant][index % 3];
        let outcome = target.solve(&case, |index| kind(index).system(&case, index));
        outcome.assert_statuses(|index| kind(index).status());
    } else if case.factored && case.accuracy != Accuracy::Unchecked {
        // Shared diagonals make any matrix of these, so only the harness's own checks apply.
        target.solve(&case, |index| Kind::NeedsPivoting.system(&case, index));
    }
}

/// A case, and whether it shares any diagonal.
pub fn random_case(n: usize, mut shape: Vec<usize>, random: &mut Random) -> (Case, bool) {
    let axis = random.below(shape.len() + 1);
    shape.insert(axis, n);

    let mut case = Case::new(random.pick(&[F32, F64, C32, C64]), random_layout(&shape, random)).along(axis);
    case.in_place = random.one_in(2);
    case.periodic = random.one_in(3);
    case.short = !case.periodic && random.one_in(3);
    case.transpose = random.pick(&[Transpose::No, Transpose::No, Transpose::Plain, Transpose::Conjugate]);
    case.accuracy = if random.one_in(2) { Accuracy::Verified } else { random.pick(Accuracy::ALL) };

    let mut shares_matrix = false;
    for &operand in if case.in_place { Operand::INPUTS } else { Operand::ALL } {
        let is_output = operand == Operand::Solution || (case.in_place && operand == Operand::Rhs);
        let mut shape = case.shape_of(operand);
        if !is_output && random.one_in(6) {
            shares_matrix |= operand != Operand::Rhs;
            shape = shared_shape(shape, axis, random);
            case = case.with_layout(operand, random_layout(&shape, random));
        } else if case.is_short(operand) || random.one_in(4) {
            case = case.with_layout(operand, random_layout(&shape, random));
        }
        if random.one_in(4) {
            let element = random_storage(case.arithmetic, is_output, random);
            case = case.with_type(operand, element);
        }
        case =
            case.placed(operand, random.pick(&[Placement::Guarded, Placement::Unaligned, Placement::Bare]));
    }
    (case, shares_matrix)
}

/// Gives a case a shift, and says whether its systems can still be of any kind.
pub fn randomly_shifted(case: Case, random: &mut Random) -> (Case, bool) {
    let mut case = case.shifted(random.one_in(2));
    for &operand in case.shift {
        let shape = case.shape_of(operand);
        match random.below(4) {
            0 => case = case.with_layout(operand, random_layout(&shape, random)),
            1 => {
                case = case
                    .clone()
                    .with_layout(operand, random_layout(&shared_shape(shape, case.axis, random), random))
            }
            _ => {}
        }
        if random.one_in(3) {
            let element = random_storage(case.arithmetic, false, random);
            case = case.with_type(operand, element);
        }
        case =
            case.placed(operand, random.pick(&[Placement::Guarded, Placement::Unaligned, Placement::Bare]));
    }
    // The stored diagonal must be able to cancel the shift.
    let (diag, is_complex) =
        (case.type_of(Operand::Diag), |&operand: &Operand| case.type_of(operand).is_complex());
    let can_cancel =
        !diag.to_string().starts_with('u') && (diag.is_complex() || !case.shift.iter().any(is_complex));
    (case, can_cancel)
}

pub fn shared_shape(shape: Vec<usize>, axis: usize, random: &mut Random) -> Vec<usize> {
    match random.below(3) {
        0 => Vec::new(),
        1 => vec![shape[axis]],
        _ => shape.into_iter().map(|extent| if random.one_in(2) { 1 } else { extent }).collect(),
    }
}

/// Axes in any order, perhaps with a halo, and some of them backwards.
pub fn random_layout(shape: &[usize], random: &mut Random) -> Layout {
    let halo = usize::from(random.one_in(3));
    let mut positions = Vec::new();
    (0..shape.len()).for_each(|position| positions.insert(random.below(position + 1), position));
    let mut stored = vec![0; shape.len()];
    positions.iter().zip(shape).for_each(|(&position, extent)| stored[position] = extent + 2 * halo);
    let layout = interior(Layout::c_order(&stored).unwrap(), halo).permuted(&positions).unwrap();
    let backwards = (0..shape.len()).filter(|_| random.one_in(5) && !shape.contains(&0));
    backwards.fold(layout, reversed)
}

pub fn random_storage(arithmetic: ElementType, is_output: bool, random: &mut Random) -> ElementType {
    let fits = |element: &ElementType| match is_output {
        true => !element.is_integer() && element.is_complex() == arithmetic.is_complex(),
        false => arithmetic.is_complex() || !element.is_complex(),
    };
    random.pick(&ElementType::ALL.iter().copied().filter(fits).collect::<Vec<_>>())
}
