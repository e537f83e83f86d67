//! Diffusion matrices get accurate answers at any condition. In f32, LAPACK's own have no correct digit.

use tribatch::ElementType::{C32, F32};
use tribatch::{Device, Layout, Operand, Status};

use super::{SHORT, with_and_without_factors};
use crate::harness::{Arrangement, Case, Target};
use crate::matrices::diffusion::{Conductances, Ends};
use crate::oracle::{Precision, System, Value, answer_in_double};

const SINGLE: Precision = Precision::SINGLE;
const MILLION: usize = 1 << 20;

/// A system, the answer that its author meant, and the error that is allowed.
struct Example {
    system: System,
    meant: Vec<Value>,
    limit: f64,
}

impl Example {
    fn exact(system: System, limit: f64) -> Self {
        Self { meant: answer_in_double(&system), system, limit }
    }

    /// The matrix is computed in `formed`, and then rounded to f32.
    fn of(k: &Conductances, formed: Precision, limit: f64, edit: impl Fn(System) -> System) -> Self {
        let meant = answer_in_double(&edit(k.system(0.0, Precision::DOUBLE)));
        Self { system: edit(k.system(0.0, formed)), meant, limit }
    }
}

/// Poisson's equation, a huge step, and varying coefficients that are summed in f32 and in f64.
fn poisson_examples(n: usize, limit: f64) -> Vec<Example> {
    let varying = Conductances::varying(n, 4, Ends::Fixed);
    let constant = |k, mass| Conductances::constant(n, k, Ends::Fixed).system(mass, SINGLE).without_corners();
    vec![
        Example::exact(constant(1.0, 0.0), limit),
        Example::exact(constant(1e7, 1.0), limit),
        Example::of(&varying, SINGLE, limit, System::without_corners),
        Example::of(&varying, Precision::DOUBLE, 0.02, System::without_corners),
    ]
}

fn assert_accurate<D: Device>(target: &Target<D>, case: &Case, examples: &[Example]) {
    for case in with_and_without_factors(target, case) {
        let outcome = target.solve(&case, |index| examples[index % examples.len()].system.clone());
        outcome.assert_solved();
        for (index, example) in examples.iter().cycle().take(case.batch()).enumerate() {
            outcome.assert_error_within(index, &example.meant, example.limit);
        }
        if case.factored {
            outcome.assert_factored(0).assert_matrix_statuses(|_| Status::Solved);
        }
    }
}

pub fn long_diffusion_is_accurate<D: Device>(target: &Target<D>, n: usize, arrangement: Arrangement) {
    let varying = Conductances::varying(n, 5, Ends::Fixed);
    let mut one_end_insulated = varying.clone();
    one_end_insulated.0[n] = 0.0;
    let mut examples = poisson_examples(n, 1e-3);
    for (formed, limit) in [(SINGLE, 1e-3), (Precision::DOUBLE, 0.02)] {
        let of = |k, edit: &dyn Fn(System) -> System| {
            Example::of(k, formed, limit, |system| edit(system.without_corners()))
        };
        examples.extend([
            of(&one_end_insulated, &|system| system),
            of(&varying, &|system| system.map_matrix(|entry| -entry)),
            of(&varying, &|system| system.with_rows_scaled(|i| [1.0, -0.25, 1024.0][i % 3])),
            of(&varying, &|system| system.with_identity_row(0, 3.0).with_identity_row(n - 1, -5.0)),
            of(&varying, &|system| system.with_masked_row(n - 1, 1e20)),
        ]);
    }
    let case = Case::new(F32, arrangement.layout(n, examples.len())).in_place(n > 20_000);
    assert_accurate(target, &case, &examples);
}

/// With no source the answer is small, so nothing in it shows that the row sums are noise.
pub fn noise_in_the_sums_does_not_bend_a_small_answer<D: Device>(target: &Target<D>) {
    let n = 65_536;
    let driven = |system: System| system.without_corners().with_sources(&[(0, 1.0)]);
    let example =
        |seed| Example::of(&Conductances::varying(n, seed, Ends::Fixed), Precision::DOUBLE, 1e-3, driven);
    assert_accurate(target, &Case::new(F32, Layout::strided(n, 3)), &[1, 2, 3].map(example));
}

pub fn diffusion_of_a_million_rows_is_accurate<D: Device>(target: &Target<D>) {
    for example in poisson_examples(MILLION, 0.02) {
        assert_accurate(target, &Case::new(F32, Layout::strided(MILLION, 1)), &[example]);
    }
}

pub fn diffusion_in_complex_arithmetic_is_accurate<D: Device>(target: &Target<D>) {
    let (n, unit) = (16_384, Value::new(1.0, 2.0));
    let mut examples = poisson_examples(n, 1e-3);
    for example in &mut examples {
        example.system.rhs.iter_mut().chain(&mut example.meant).for_each(|entry| *entry *= unit);
    }
    let case = Case::new(C32, Layout::strided(n, examples.len()));
    assert_accurate(target, &case, &examples);
    assert_accurate(target, &case.with_type(Operand::MATRIX, F32), &examples);
}

/// Each ring loses heat in one cell only.
pub fn periodic_diffusion_is_accurate<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    let n = 16_384;
    let leaking = |row: usize| {
        move |mut system: System| {
            system.diag[row] += 1.0;
            system
        }
    };
    let constant = Conductances::constant(n, 1.0, Ends::Periodic);
    let varying = Conductances::varying(n, 6, Ends::Periodic);
    let examples = [
        Example::of(&constant, SINGLE, 1e-3, leaking(0)),
        Example::of(&constant, SINGLE, 1e-3, leaking(n - 1)),
        Example::of(&varying, SINGLE, 1e-3, leaking(n / 3)),
        Example::of(&varying, Precision::DOUBLE, 0.02, leaking(n / 3)),
        Example::of(&varying, SINGLE, 1e-3, |system| system.with_identity_row(n / 2, 7.0)),
    ];
    let case = Case::new(F32, arrangement.layout(n, examples.len())).periodic();
    if !target.refuses(&case) {
        assert_accurate(target, &case, &examples);
    }
}

/// Every row sums to exactly 1, which is within rounding of zero beside its entries.
pub fn a_small_mass_that_is_stored_exactly_counts<D: Device>(target: &Target<D>, arrangement: Arrangement) {
    for (n, ends) in [(SHORT, Ends::Insulated), (256, Ends::Insulated), (SHORT, Ends::Periodic)] {
        let system = Conductances::constant(n, 5e6, ends).system(1.0, SINGLE);
        let case = Case { periodic: ends == Ends::Periodic, ..Case::new(F32, arrangement.layout(n, 37)) };
        if !target.refuses(&case) {
            assert_accurate(target, &case, &[Example { system, meant: vec![Value::ONE; n], limit: 1e-5 }]);
        }
    }
}

/// The first part is insulated at its start, and the second, whose sums are zero, at its end. Neither floats.
pub fn a_wall_elsewhere_does_not_erase_a_small_mass<D: Device>(target: &Target<D>) {
    for rows in [1000, 10_000] {
        let n = rows + 30;
        let system = System::from_rows(n, |i| match i {
            0 => [0.0, 5e6 + 1.0, -5e6, 1.0],
            _ if i < rows => [-5e6, 1e7 + 1.0, if i + 1 < rows { -5e6 } else { 0.0 }, 1.0],
            _ if i + 1 < n => [if i > rows { -1.0 } else { 0.0 }, 2.0, -1.0, 1.0],
            _ => [-1.0, 1.0, 0.0, 0.0],
        });
        let example = [Example::exact(system, 1e-5)];
        for in_place in [false, true] {
            assert_accurate(target, &Case { in_place, ..Case::new(F32, Layout::strided(n, 3)) }, &example);
        }
    }
}

/// A small mass that is stored exactly lies beside sums that are noise, or zero. The parts are cut apart by walls, or
/// lean on an identity row between them.
pub fn each_part_is_solved_as_it_would_be_alone<D: Device>(
    target: &Target<D>,
    rows: usize,
    arrangement: Arrangement,
) {
    let n = 3 * rows + 2;
    let example = |seed: u64, periodic: bool| {
        let massive = |ends| Conductances::constant(rows, 5e6, ends).system(1.0, SINGLE);
        let varying = |precision| Conductances::varying(rows, seed, Ends::Fixed).system(0.0, precision);
        let joined = |noisy: System| {
            let land = System::real(&[0.0], &[1.0], &[0.0], &[2.0]);
            let mut parts = [massive(Ends::Insulated), land.clone(), noisy, land, massive(Ends::Fixed)];
            parts.rotate_left(seed as usize % 5);
            let all: Vec<_> = (parts.iter())
                .flat_map(|part| {
                    (0..part.n()).map(|i| [part.lower[i], part.diag[i], part.upper[i], part.rhs[i]])
                })
                .collect();
            let system = System::from_rows(n, |i| all[(i + if periodic { rows / 2 } else { 0 }) % n]);
            if periodic { system } else { system.without_corners() }
        };
        let formed = if seed < 5 { Precision::DOUBLE } else { SINGLE };
        let meant = answer_in_double(&joined(varying(Precision::DOUBLE)));
        (joined(varying(formed)), meant)
    };
    for (periodic, in_place) in [(false, false), (false, true), (true, false)] {
        let examples: Vec<_> = (0..7).map(|seed| example(seed, periodic)).collect();
        let case = Case { periodic, in_place, ..Case::new(F32, arrangement.layout(n, examples.len())) };
        for case in with_and_without_factors(target, &case) {
            let outcome = target.solve(&case, |index| examples[index].0.clone());
            // Row by row, as the parts' answers differ by orders of magnitude.
            for (answer, (_, meant)) in outcome.assert_solved().answers.iter().zip(&examples) {
                let errors = answer.iter().zip(meant).map(|(x, meant)| ((x - meant) / meant).norm());
                let worst = errors.fold(0.0, f64::max);
                assert!(worst <= 2e-3, "an unknown is off by {worst}\n{}", outcome.label);
            }
        }
    }
}
