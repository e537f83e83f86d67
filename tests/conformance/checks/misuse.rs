//! Misuse is a typed error, and nothing is written.

use tribatch::num_complex::Complex;
use tribatch::{
    Accuracy, Device, ElementType, Error, Layout, Operand, Plan, Problem, Result, Tridiagonal, View, ViewMut,
};

use crate::harness::Target;

const N: usize = 5;
const BATCH: usize = 3;
const LEN: usize = N * BATCH;

macro_rules! assert_error {
    ($result:expr, $error:pat $(if $condition:expr)?) => {
        match $result {
            Err($error) $(if $condition)? => {}
            other => panic!("{other:?} is not {}", stringify!($error)),
        }
    };
}

fn problem() -> Problem<f32> {
    Problem::new(Layout::strided(N, BATCH))
}

fn filled<D: Device>(target: &Target<D>, value: f32, len: usize) -> D::Array<f32> {
    target.device.upload(&vec![value; len]).unwrap()
}

/// Gives `call` an output of `len` elements, and checks that neither it nor the plan's statuses are touched.
fn leaving_no_trace<D: Device>(
    target: &Target<D>,
    problem: Problem<f32>,
    len: usize,
    call: impl FnOnce(&mut Plan<D>, &mut D::Array<f32>) -> Result<()>,
) -> Result<()> {
    let mut plan = target.plan_problem(problem).unwrap();
    let mut x = filled(target, 7.0, len);
    let result = call(&mut plan, &mut x);
    assert_eq!(target.device.download(&x).unwrap(), vec![7.0; len]);
    assert_error!(plan.status(), Error::NoStatus { .. });
    result
}

pub fn wrong_lengths_are_refused<D: Device>(target: &Target<D>) {
    for (wrong, name) in ["lower", "diag", "upper", "rhs", "x"].into_iter().enumerate() {
        for wrong_len in [0, 2 * N, LEN - 1, LEN + 1] {
            let len = |operand| if operand == wrong { wrong_len } else { LEN };
            let [lower, diag, upper, rhs] = [0, 1, 2, 3].map(|operand| filled(target, 1.0, len(operand)));
            let result = leaving_no_trace(target, problem(), len(4), |plan, x| {
                plan.solve(Tridiagonal::new(&lower, &diag, &upper), &rhs, x)
            });
            let message = result.clone().unwrap_err().to_string();
            let advice = if wrong_len > LEN { "slice" } else { "with_capacity_along" };
            assert!(["of f32", "with_layout", advice].iter().all(|word| message.contains(word)), "{message}");
            assert_error!(
                result,
                Error::LengthMismatch { array, found, expected: LEN, .. } if (array, found) == (name, wrong_len)
            );
        }
    }
}

pub fn wrong_types_and_strides_are_refused<D: Device>(target: &Target<D>) {
    let ones = filled(target, 1.0, LEN);
    let matrix = Tridiagonal::new(&ones, &ones, &ones);

    let doubles = target.device.zeros::<f64>(LEN).unwrap();
    let result = leaving_no_trace(target, problem(), LEN, |plan, x| plan.solve(matrix, &doubles, x));
    assert_error!(result, Error::TypeMismatch { array: "rhs", found: ElementType::F64, .. });

    let result = leaving_no_trace(target, problem(), LEN, |plan, x| {
        plan.solve(matrix, &ones, &mut ViewMut::new(x, Layout::interleaved(N, BATCH))?)
    });
    assert_error!(result, Error::StrideMismatch { array: "x", .. });

    let result = leaving_no_trace(target, problem(), LEN, |plan, x| {
        plan.solve(matrix, &ones, &mut ViewMut::new(x, Layout::new(1, &[BATCH, N], &[N as isize, 1])?)?)
    });
    assert_error!(result, Error::OutOfBounds { len: LEN, .. });
}

pub fn calls_that_contradict_the_plan_are_refused<D: Device>(target: &Target<D>) {
    let (ones, fewer) = (filled(target, 1.0, LEN), filled(target, 1.0, LEN - BATCH));
    let (full, short) = (Tridiagonal::new(&ones, &ones, &ones), Tridiagonal::short(&fewer, &ones, &fewer));
    for result in [
        leaving_no_trace(target, problem(), LEN, |plan, x| plan.solve_in_place(full, x)),
        leaving_no_trace(target, problem().in_place(), LEN, |plan, x| plan.solve(full, &ones, x)),
        leaving_no_trace(target, problem(), LEN, |plan, x| plan.solve(short, &ones, x)),
        leaving_no_trace(target, problem().with_short_off_diagonals(), LEN, |plan, x| {
            plan.solve(full, &ones, x)
        }),
    ] {
        assert_error!(result, Error::InvalidRequest { .. });
    }
    let mut unchecked = target.plan_problem(problem().with_accuracy(Accuracy::Unchecked)).unwrap();
    assert_error!(unchecked.reset_failures(), Error::NoStatus { .. });
    assert_error!(unchecked.poll_failures(), Error::NoStatus { .. });
}

pub fn a_plan_refuses_another_size<D: Device>(target: &Target<D>) {
    let planned = Problem::new(Layout::c_order(&[8, 8, 4]).unwrap()).in_place();
    let other = Layout::c_order(&[8, 9, 4]).unwrap();
    let ones = filled(target, 1.0, other.buffer_len());
    let result = leaving_no_trace(target, planned.clone(), other.buffer_len(), |plan, x| {
        plan.solve_in_place(Tridiagonal::new(&ones, &ones, &ones), x)
    });
    assert_error!(result, Error::LengthMismatch { .. });

    let view = View::new(&ones, other).unwrap();
    let result = leaving_no_trace(target, planned, other.buffer_len(), |plan, x| {
        plan.solve_in_place(Tridiagonal::new(&view, &view, &view), &mut ViewMut::new(x, other)?)
    });
    assert_error!(result, Error::ShapeMismatch { .. });
}

pub fn impossible_problems_are_refused<D: Device>(target: &Target<D>) {
    let plan = |problem: Problem<f32>| target.plan_problem(problem);
    let shared = Layout::new(0, &[BATCH, N], &[0, 1]).unwrap();
    for overlapping in [Layout::padded(N, BATCH, N - 1).in_buffer_of(LEN).unwrap(), shared] {
        assert_error!(plan(Problem::new(overlapping)), Error::OverlappingStrides { .. });
    }
    assert_error!(
        plan(problem().with_layout(Operand::Rhs, shared).in_place()),
        Error::OverlappingStrides { .. }
    );

    for (n, batch) in [(usize::MAX, 2), (usize::MAX / 4, 3), (2, usize::MAX / 8)] {
        assert_error!(plan(Problem::new(Layout::strided(n, batch))), Error::SizeOverflow { .. });
        assert_error!(plan(Problem::new(Layout::interleaved(n, batch))), Error::SizeOverflow { .. });
    }

    assert_error!(plan(problem().along(2)), Error::NoSuchAxis { axis: 2, axes: 2, .. });
    let too_long = problem().with_layout(Operand::Diag, Layout::c_order(&[N + 1]).unwrap());
    assert_error!(plan(too_long), Error::ShapeMismatch { array: "diag", .. });

    assert_error!(plan(problem().periodic().with_short_off_diagonals()), Error::InvalidRequest { .. });
    let narrower = problem().in_place().with_type(Operand::Solution, ElementType::F16);
    assert_error!(plan(narrower), Error::InvalidRequest { .. });

    assert_error!(plan(problem().with_type(Operand::Solution, ElementType::I16)), Error::NoConversion { .. });
    assert_error!(plan(problem().with_type(Operand::Diag, ElementType::C32)), Error::NoConversion { .. });
    let complex = Problem::<Complex<f32>>::new(Layout::strided(N, BATCH));
    let real_answer = complex.with_type(Operand::Solution, ElementType::F32);
    assert_error!(target.plan_problem(real_answer), Error::NoConversion { array: "x", .. });
}
