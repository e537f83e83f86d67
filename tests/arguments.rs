//! What a binding needs: arrays by role, types chosen at run time, and views of memory that it does not own.

use tribatch::ElementType::{self, F16, F32, F64, I32};
use tribatch::Operand::{Diag, Lower, Rhs, Solution, Upper};
use tribatch::{Arguments, Cpu, Device, Error, Layout, Problem, Tridiagonal, View, ViewMut};

const LOWER: [f64; 3] = [0.0, 1.0, 2.0];
const DIAG: [f64; 3] = [4.0, 5.0, 6.0];
const UPPER: [f64; 3] = [3.0, 1.0, 0.0];
/// Of the matrix and of its transpose, where x is 1, 2, 3.
const RHS: [f64; 3] = [10.0, 14.0, 22.0];
const TRANSPOSED_RHS: [f64; 3] = [6.0, 19.0, 20.0];

fn problem(arithmetic: ElementType) -> Problem<ElementType> {
    Problem::of_type(arithmetic, Layout::strided(3, 1))
}

#[track_caller]
fn assert_counts(x: [f64; 3]) {
    assert!(x.iter().zip([1.0, 2.0, 3.0]).all(|(found, meant)| (found - meant).abs() < 1e-14), "{x:?}");
}

#[test]
fn arrays_are_taken_by_role_in_any_order() {
    for (problem, rhs) in [(problem(F64), RHS), (problem(F64).transposed(), TRANSPOSED_RHS)] {
        let mut x = [0.0; 3];
        let arguments = Arguments::new(&mut x).with(Rhs, &rhs).with(Upper, &UPPER).with(Lower, &LOWER);
        Cpu::new().plan(&problem).unwrap().solve_with(arguments.with(Diag, &DIAG)).unwrap();
        assert_counts(x);
    }
}

#[test]
fn a_missing_or_needless_array_is_named_and_nothing_is_written() {
    let (matrix, mut x) = (Tridiagonal::new(&LOWER, &DIAG, &UPPER), [7.0; 3]);
    let [mut plan, mut in_place] =
        [problem(F64), problem(F64).in_place()].map(|it| Cpu::new().plan(&it).unwrap());
    for (refusal, name) in [
        (plan.solve_with(Arguments::new(&mut x).with([Lower, Diag, Rhs], &DIAG)), "needs the input `upper`"),
        (plan.solve_with(Arguments::new(&mut x).with_matrix(matrix)), "needs an `rhs`"),
        (
            plan.solve_with(Arguments::new(&mut x).with_matrix(matrix).with([Rhs, Solution], &RHS)),
            "no input `x`",
        ),
        (in_place.solve_with(Arguments::new(&mut x).with_matrix(matrix).with(Rhs, &RHS)), "takes no `rhs`"),
    ] {
        assert!(refusal.as_ref().is_err_and(|error| error.to_string().contains(name)), "{refusal:?}");
    }
    assert_eq!(x, [7.0; 3]);
}

#[test]
fn the_arithmetic_must_be_a_scalars() {
    for arithmetic in [F16, I32] {
        let message = Cpu::new().plan(&problem(arithmetic)).unwrap_err().to_string();
        assert!(message.contains(&format!("not in {arithmetic}")), "{message}");
    }
    let mut plan = Cpu::new().plan(&problem(F32)).unwrap();
    let refusal = plan.solve(Tridiagonal::new(&LOWER, &DIAG, &UPPER), &RHS, &mut [0.0; 3]);
    assert!(matches!(refusal, Err(Error::TypeMismatch { found: F64, expected: F32, .. })), "{refusal:?}");
}

#[test]
fn raw_views_borrow_only_their_own_elements() {
    // The diagonal and the answer share one buffer, and the answer runs backwards.
    let mut buffer = [DIAG[0], RHS[2], DIAG[1], RHS[1], DIAG[2], RHS[0]];
    let (of_diag, of_x) = (Layout::new(0, &[3], &[2]).unwrap(), Layout::new(5, &[3], &[-2]).unwrap());
    let problem = Problem::of_type(F64, Layout::c_order(&[3]).unwrap()).with_layout(Diag, of_diag);
    let mut plan = Cpu::new().plan(&problem.with_layout(Rhs, of_x).in_place()).unwrap();
    let start = buffer.as_mut_ptr().cast::<u8>();
    // SAFETY: the two layouts reach different elements of the buffer, which nothing else uses meanwhile.
    let (diag, mut x) = unsafe {
        (
            View::from_raw_parts(start, F64, of_diag).unwrap(),
            ViewMut::from_raw_parts(start, F64, of_x).unwrap(),
        )
    };
    plan.solve_in_place(Tridiagonal::new(&LOWER, &diag, &UPPER), &mut x).unwrap();
    assert_counts([buffer[5], buffer[3], buffer[1]]);
    assert_eq!([buffer[0], buffer[2], buffer[4]], DIAG);
}

#[test]
fn a_raw_view_must_be_aligned_unless_it_is_empty() {
    let (start, null) = (DIAG.as_ptr().cast::<u8>(), std::ptr::null());
    // SAFETY: no view is used.
    let is_taken =
        |start, n| unsafe { View::<Cpu>::from_raw_parts(start, F64, Layout::strided(n, 1)) }.is_ok();
    assert_eq!(
        [(start, 2), (start.wrapping_add(4), 2), (null, 2), (null, 0)].map(|(at, n)| is_taken(at, n)),
        [true, false, false, true]
    );
}
