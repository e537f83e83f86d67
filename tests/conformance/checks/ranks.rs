//! Answers across ranks. `main.rs` runs many of the other checks across them too.

use tribatch::ElementType::{C32, C64, F16, F32, F64, I16};
use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Status};

use super::{solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Placement, Split, Target};
use crate::matrices::diffusion::{Conductances, Ends};
use crate::matrices::{Kind, Random};
use crate::oracle::{Precision, System, Value, answer_in_double, values};

fn given<D: Device>(target: &Target<D>, rows: &[usize]) -> Target<D> {
    target.across_ranks(Split::Given(rows.to_vec()))
}

/// Any axis of a grid, in either order, in any type and with every option.
pub fn seeded_splits_give_the_answer_of_one_rank<D: Device>(target: &Target<D>, seed: u64) {
    let mut random = Random::new(seed);
    for turn in 0..target.few_or_many(2, 60) {
        let (axis, mut shape) =
            (random.below(3), [1 + random.below(5), 1 + random.below(20), 1 + random.below(4)]);
        shape[axis] = random.pick(&[1, 2, 3, 5, 17, 64, 100, 700]);
        let layout =
            random.pick(&[Layout::c_order as fn(&[usize]) -> _, Layout::fortran_order])(&shape).unwrap();
        let mut case =
            Case::new(random.pick(&[F32, F64, C32, C64]), layout).along(axis).in_place(random.one_in(2));
        (case.periodic, case.factored) = (random.one_in(2), random.one_in(3));
        case.accuracy =
            random.pick(&[Accuracy::Verified, Accuracy::Verified, Accuracy::Pivoted, Accuracy::Unchecked]);
        if random.one_in(3) {
            case = case.with_layout(Operand::MATRIX, Layout::c_order(&[shape[axis]]).unwrap());
        } else if random.one_in(2) {
            case = case.shifted(random.one_in(2));
        }
        if random.one_in(3) {
            case = case.placed(Operand::ALL, Placement::Unaligned);
        }
        let system = |index| Kind::Dominant.system(&case, index);
        let outcome = target.across_ranks(Split::Seeded(seed << 8 | turn)).solve(&case, system);
        let alone = Target::cpu().solve(&Case { factored: false, ..case.clone() }, system);
        for (index, x) in alone.answers.iter().enumerate() {
            outcome.assert_answer(index, x);
        }
        if case.accuracy == Accuracy::Verified {
            outcome.assert_solved().assert_repaired(0);
        }
    }
}

/// A strategy that looked only at its neighbours would miss by a half.
pub fn coupling_crosses_a_whole_rank<D: Device>(target: &Target<D>) {
    let system = System::from_rows(16, |i| [0.49, 1.0, 0.49, f64::from(i == 0)]);
    let outcome =
        given(target, &[4; 4]).solve(&Case::new(F64, Layout::strided(16, 1)).periodic(), |_| system.clone());
    let x = &outcome.assert_solved().assert_repaired(0).answers[0];
    assert!((x[0].re - 5.44042).abs() < 1e-5 && (x[8].re - 2.08462).abs() < 1e-5, "{x:?}");
}

pub fn each_ranks_part_may_be_singular<D: Device>(target: &Target<D>) {
    let system = System::real(&[1.0; 6], &[0.0; 6], &[1.0; 6], &[2.0, 4.0, 6.0, 8.0, 10.0, 5.0]);
    for rows in [[3, 3], [1, 5], [0, 6]] {
        let outcome = given(target, &rows).solve(&Case::new(F64, Layout::strided(6, 1)), |_| system.clone());
        outcome.assert_repaired(1).assert_answer(0, &values(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    }
}

pub fn all_ranks_learn_what_one_sees<D: Device>(target: &Target<D>) {
    let outcome = given(target, &[3, 3]).solve(&Case::new(F64, Layout::strided(6, 2)), |index| {
        let mut system = System::real(&[-1.0; 6], &[4.0; 6], &[-2.0; 6], &[0.0, 1.0, 2.0, 3.0, 4.0, 19.0]);
        if index == 1 {
            (system.lower[5], system.diag[5]) = (Value::ZERO, Value::ZERO);
        }
        system
    });
    outcome.assert_statuses(|index| [Status::Solved, Status::Singular][index]);
    outcome.assert_answer(0, &values(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
}

/// A tiny pivot spoils the rows near it, wherever that is: within a rank, at a seam, or in a rank of one row.
pub fn a_fault_in_any_row_is_caught<D: Device>(target: &Target<D>, real: ElementType) {
    let (n, tiny) = (24, Precision::of(real).eps.powf(0.6));
    for periodic in [false, true] {
        let case = Case { periodic, ..Case::new(real, Layout::interleaved(n, n - 1)) };
        let outcome = given(target, &[7, 1, 0, 2, 14]).solve(&case, |row| {
            let mut system = Kind::Dominant.system(&case, row);
            (system.lower[row], system.diag[row], system.upper[row]) =
                (tiny.into(), tiny.into(), 77.0.into());
            system.lower[row + 1] = 83.0.into();
            system
        });
        assert!(outcome.assert_solved().statuses().repaired() > 0);
    }
}

/// The tiny pivot is on one rank, and its error shows only on the next, beside a part that is far larger.
pub fn a_huge_part_hides_no_error_at_a_seam<D: Device>(target: &Target<D>) {
    let (lower, upper) = ([0.0, -1.0, 0.0, 1.0, 1.0], [-1.0, 0.0, 1.0, 1.0, 0.0]);
    let system =
        System::real(&lower, &[4.0, 4.0, 1.0, 1.0 + 1e-15, 4.0], &upper, &[3e20, 3e20, 0.7, 1.37, 3.1]);
    for rows in [[4, 1], [3, 2]] {
        let outcome = given(target, &rows).solve(&Case::new(F64, Layout::strided(5, 1)), |_| system.clone());
        for (x, exact) in outcome.assert_solved().answers[0][2..].iter().zip([0.28, 0.42, 0.67]) {
            assert!((x.re - exact).abs() < 1e-12, "{x} is not {exact} with {rows:?}");
        }
    }
}

/// Two upwind flows meet at the seam. The coupling across each rank is 2^-90, but is all that fixes the unknowns there.
pub fn a_faint_coupling_counts_where_rows_sum_to_zero<D: Device>(target: &Target<D>) {
    let system = System::from_rows(180, |i| match i {
        ..90 => [-1.0, 3.0, -2.0, 0.0],
        _ => [-2.0, 3.0, -1.0, f64::from(i == 179)],
    });
    let outcome =
        given(target, &[90, 90]).solve(&Case::new(F32, Layout::strided(180, 1)), |_| system.clone());
    let x = &outcome.assert_solved().answers[0];
    assert!((x[89].re - 0.5).abs() < 1e-4, "{}", x[89]);
}

/// Their ends may be fixed, insulated or identity rows, and may lie on a rank of their own.
pub fn ordinary_diffusion_needs_no_repair<D: Device>(target: &Target<D>, real: ElementType) {
    let (n, precision) = (1500, Precision::of(real));
    let fixed = Conductances::constant(n, 1.0, Ends::Fixed).system(0.0, precision).without_corners();
    let systems = [
        fixed.clone(),
        fixed.clone().with_identity_row(0, 3.0).with_identity_row(n - 1, -5.0),
        fixed.clone().with_sources(&[(n / 3, 1.0)]),
        Conductances::varying(n, 1, Ends::Insulated).system(1.0, precision),
        Conductances::varying(n, 2, Ends::Insulated).system(1.0, precision).with_sources(&[(0, 1.0)]),
        Conductances::varying(n, 3, Ends::Insulated).system(1.0, precision).with_masked_row(700, 1e20),
        Conductances::constant(n, 1.0, Ends::Insulated)
            .system(1.0, precision)
            .with_sources(&[(410, 1.0), (1410, 1.0)])
            .with_masked_row(200, 1e20),
    ];
    for rows in [[500, 201, 799], [1, 1498, 1]] {
        let case = Case::new(real, Layout::strided(n, systems.len()));
        let outcome = given(target, &rows).solve(&case, |index| systems[index].clone());
        outcome.assert_solved().assert_repaired(0);
        for (index, system) in outcome.systems.iter().enumerate() {
            outcome.assert_error_within(index, &answer_in_double(system), precision.eps.sqrt());
        }
    }
}

pub fn narrow_types_cross_ranks<D: Device>(target: &Target<D>) {
    let (target, case) = (given(target, &[9, 0, 30]), Case::new(F32, Layout::interleaved(39, 21)));
    solve_mixed(&target, &case.clone().with_type(Operand::ALL, F16).in_place(true));
    solve_dominant(&target, &case.clone().with_type(Operand::INPUTS, I16));
    solve_mixed(&target, &Case { arithmetic: C32, ..case.clone() }.with_type(Operand::MATRIX, F32));
    let overflowing = |_| System::from_rows(39, |i| [0.0, 1e-3, 0.0, if i == 20 { 1e3 } else { 1.0 }]);
    target.solve(&case.with_type(Operand::Solution, F16), overflowing).assert_statuses(|_| Status::NonFinite);
}

/// Repair takes several windows of systems, and several of rows.
pub fn a_large_repair_goes_in_windows<D: Device>(target: &Target<D>) {
    for (rows, batch) in [([150, 0, 50], 5000), ([290_000, 3, 9000], 2)] {
        let case = Case::new(C64, Layout::strided(rows.iter().sum(), batch)).in_place(true);
        let outcome = given(target, &rows).solve(&case, |index| Kind::NeedsPivoting.system(&case, index));
        outcome.assert_solved().assert_repaired(batch);
    }
}

pub fn sanitize_ranks<D: Device>(target: &Target<D>) {
    let case = |rows: &[usize], arrangement: Arrangement, batch| {
        Case::new(F32, arrangement.layout(rows.iter().sum(), batch)).placed(Operand::ALL, Placement::Tight)
    };
    let rows = [1, 0, 37, 2];
    solve_mixed(&given(target, &rows), &case(&rows, Arrangement::Strided, 37).periodic().factored());
    solve_mixed(&given(target, &[33, 33]), &case(&[66], Arrangement::Interleaved, 37).in_place(true));
}

/// A rank's rows take several partitions, and then several levels of them.
#[cfg(feature = "cuda")]
pub fn sanitize_partitions_of_ranks(target: &Target<tribatch::Gpu>) {
    let target = target.shaped("native/r5-s8-p4");
    for (rows, batch) in [([61, 20, 45], 37), ([7001, 20, 45], 9)] {
        let case = Case::new(F32, Layout::interleaved(rows.iter().sum(), batch + 17)).periodic();
        solve_dominant(&given(&target, &rows), &case);
        solve_mixed(&given(&target, &rows), &case.factored());
    }
}

/// They get kernels of their own. The last two have a table, and channels.
#[cfg(feature = "cuda")]
pub fn large_problems_cross_ranks<D: Device>(target: &Target<D>, layout: usize) {
    let grid = |shape: &[usize]| Case::new(F32, Layout::c_order(shape).unwrap()).along(1);
    let case = match layout {
        0 => grid(&[4099, 1101]),
        1 => grid(&[1, 1101, 4099]),
        2 => grid(&[41, 1101, 100]).with_layout(Operand::MATRIX, Layout::c_order(&[1101]).unwrap()),
        _ => grid(&[1367, 1101, 3]),
    };
    solve_dominant(&given(target, &[128, 973]), &case);
}
