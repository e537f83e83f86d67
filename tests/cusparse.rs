//! The bare cuSPARSE calls.
#![cfg(feature = "cuda")]

use std::sync::LazyLock;

use tribatch::cuda::cusparse::{Algorithm, Gtsv2, InterleavedBatch, PentadiagonalBatch, StridedBatch};
use tribatch::cuda::{DeviceArray, ForeignBuffer};
use tribatch::cudarc::driver::DevicePtr;
use tribatch::measure::{Arrays, Data, WORST_PASSING_RATIO, Workload};
use tribatch::num_complex::Complex;
use tribatch::{Device, Error, Gpu, Layout, Operand, Problem, Result, Scalar, View, ViewMut};

/// Tests run side by side, so they also exercise the lock on the shared handle.
static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(0).unwrap());

/// A system whose answer is [1, 2, 3].
const PLAIN: [[f32; 3]; 4] = [[0.0, 1.0, 2.0], [4.0, 5.0, 6.0], [3.0, 1.0, 0.0], [10.0, 14.0, 22.0]];
/// Another, whose first pivot is zero.
const NEEDS_PIVOTING: [[f32; 3]; 4] = [[0.0, 1.0, 1.0], [0.0, 0.0, 1.0], [1.0, 1.0, 0.0], [2.0, 4.0, 5.0]];

fn upload(system: [[f32; 3]; 4]) -> [DeviceArray<f32>; 4] {
    system.map(|array| GPU.upload(&array).unwrap())
}

fn is_one_two_three(x: &[f32]) -> bool {
    x.len() == 3 && x.iter().zip([1.0, 2.0, 3.0]).all(|(found, expected)| (found - expected).abs() < 1e-5)
}

fn assert_solves<T: Scalar>(problem: Problem<T>, route: impl FnOnce(Arrays<'_, Gpu>) -> Result<()>) {
    let mut workload = Workload::new(&*GPU).unwrap();
    workload.load(&problem.clone().in_place(), Data::Dominant, 1).unwrap();
    route(workload.arrays()).unwrap();
    let ratio = workload.worst_ratio().unwrap();
    assert!(ratio <= WORST_PASSING_RATIO, "{ratio} for {problem:?}");
}

fn every_routine_solves<T: Scalar>() {
    for (n, batch, pitch) in [(3, 1, 3), (39, 5, 41), (1025, 3, 1025)] {
        let padded = Problem::<T>::new(Layout::padded(n, batch, pitch));
        let mut call = StridedBatch::<T>::new(&GPU, n, batch, pitch).unwrap();
        assert_solves(padded.clone(), |mut a| call.solve(&a.lower, &a.diag, &a.upper, &mut a.x));

        let shared = padded.with_layout(Operand::MATRIX, Layout::c_order(&[n]).unwrap());
        for new in [Gtsv2::<T>::new, Gtsv2::<T>::without_pivoting] {
            let mut call = new(&GPU, n, batch, pitch).unwrap();
            assert_solves(shared.clone(), |mut a| call.solve(&a.lower, &a.diag, &a.upper, &mut a.x));
        }
    }
    for algorithm in [Algorithm::Thomas, Algorithm::Lu, Algorithm::Qr] {
        for (n, batch) in [(1, 3), (2, 3), (4, 3), (5, 3), (39, 70)] {
            let mut call = InterleavedBatch::<T>::new(&GPU, algorithm, n, batch).unwrap();
            assert_solves(Problem::<T>::new(Layout::interleaved(n, batch)), |mut a| {
                call.solve(&mut a.lower, &mut a.diag, &mut a.upper, &mut a.x)
            });
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_routine_solves_in_every_type() {
    every_routine_solves::<f32>();
    every_routine_solves::<f64>();
    every_routine_solves::<Complex<f32>>();
    every_routine_solves::<Complex<f64>>();
}

#[test]
#[ignore = "needs a GPU"]
fn five_diagonals_are_solved_from_five_rows_up() {
    let (batch, answer) = (3, |at: usize| (at % 7 + 1) as f64);
    for n in [5, 12] {
        // Where the unknown lies that an entry of the k-th diagonal multiplies.
        let unknown =
            |k: usize, at: usize| (at + k * batch).checked_sub(2 * batch).filter(|&at| at < n * batch);
        let entry = |k: usize, at: usize| {
            unknown(k, at).map_or(0.0, |_| [1.0, -2.0, 20.0, 3.0, -4.0][k] + (at % 4) as f64 / 4.0)
        };
        let rhs = |at| (0..5).map(|k| entry(k, at) * unknown(k, at).map_or(0.0, answer)).sum::<f64>();
        let [mut ds, mut dl, mut d, mut du, mut dw] = [0, 1, 2, 3, 4]
            .map(|k| GPU.upload(&Vec::from_iter((0..n * batch).map(|at| entry(k, at)))).unwrap());
        let mut x = GPU.upload(&Vec::from_iter((0..n * batch).map(rhs))).unwrap();
        let mut call = PentadiagonalBatch::<f64>::new(&GPU, n, batch).unwrap();
        call.solve(&mut ds, &mut dl, &mut d, &mut du, &mut dw, &mut x).unwrap();
        let x = GPU.download(&x).unwrap();
        assert!((0..n * batch).all(|at| (x[at] - answer(at)).abs() < 1e-12), "{x:?}");
    }
    let error = PentadiagonalBatch::<f64>::new(&GPU, 4, batch).unwrap_err();
    assert!(matches!(error, Error::InvalidRequest { .. }) && error.to_string().contains("n >= 5"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn only_the_stable_methods_get_past_a_zero_pivot_and_none_says_so() {
    for (algorithm, is_stable) in [(Algorithm::Thomas, false), (Algorithm::Lu, true), (Algorithm::Qr, true)] {
        // LU and QR refuse three rows, so a row of the identity follows.
        let padded = [0, 1, 2, 3].map(|k| [&NEEDS_PIVOTING[k][..], &[[0.0, 1.0, 0.0, 0.0][k]]].concat());
        let [mut dl, mut d, mut du, mut x] = padded.map(|array| GPU.upload(&array).unwrap());
        let mut call = InterleavedBatch::<f32>::new(&GPU, algorithm, 4, 1).unwrap();
        call.solve(&mut dl, &mut d, &mut du, &mut x).unwrap();
        assert_eq!(is_one_two_three(&GPU.download(&x).unwrap()[..3]), is_stable, "{algorithm:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn routines_that_borrow_the_matrix_leave_it_alone() {
    let [dl, d, du, _] = upload(PLAIN);
    let [mut first, mut second, mut third] = [(); 3].map(|()| GPU.upload(&PLAIN[3]).unwrap());
    StridedBatch::<f32>::new(&GPU, 3, 1, 3).unwrap().solve(&dl, &d, &du, &mut first).unwrap();
    Gtsv2::<f32>::new(&GPU, 3, 1, 3).unwrap().solve(&dl, &d, &du, &mut second).unwrap();
    Gtsv2::<f32>::without_pivoting(&GPU, 3, 1, 3).unwrap().solve(&dl, &d, &du, &mut third).unwrap();
    assert!([first, second, third].iter().all(|x| is_one_two_three(&GPU.download(x).unwrap())));
    assert_eq!([dl, d, du].map(|array| GPU.download(&array).unwrap()), PLAIN[..3]);
}

#[test]
#[ignore = "needs a GPU"]
fn views_solve_a_window_of_a_larger_buffer() {
    let all = GPU.upload(PLAIN.as_flattened()).unwrap();
    let mut x = GPU.upload(PLAIN.as_flattened()).unwrap();
    let window = |index: usize| Layout::new(3 * index, &[1, 3], &[3, 1]).unwrap();
    let [dl, d, du] = [0, 1, 2].map(|index| View::new(&all, window(index)).unwrap());
    let mut call = StridedBatch::<f32>::new(&GPU, 3, 1, 3).unwrap();
    call.solve(&dl, &d, &du, &mut ViewMut::new(&mut x, window(3)).unwrap()).unwrap();
    let x = GPU.download(&x).unwrap();
    assert!(x[..9] == PLAIN.as_flattened()[..9] && is_one_two_three(&x[9..]));
}

#[test]
#[ignore = "needs a GPU"]
fn misuse_is_an_error_and_nothing_is_written() {
    let [dl, d, du, mut x] = upload(PLAIN);
    let mut call = StridedBatch::<f32>::new(&GPU, 3, 1, 3).unwrap();

    let short = GPU.zeros::<f32>(2).unwrap();
    assert!(matches!(call.solve(&dl, &d, &short, &mut x), Err(Error::LengthMismatch { array: "du", .. })));
    let wide = GPU.zeros::<f64>(3).unwrap();
    assert!(matches!(call.solve(&dl, &wide, &du, &mut x), Err(Error::TypeMismatch { array: "d", .. })));
    let foreign = Gpu::new(0).unwrap().zeros::<f32>(3).unwrap();
    assert!(matches!(call.solve(&foreign, &d, &du, &mut x), Err(Error::UnusableBuffer { .. })));
    // SAFETY: `x` outlives the alias, and is used on this stream alone.
    let alias = unsafe { ForeignBuffer::<f32>::new(x.device_ptr(GPU.stream()).0, 3) };
    assert!(matches!(call.solve(&alias, &d, &du, &mut x), Err(Error::OverlappingBuffers { .. })));

    assert_eq!(GPU.download(&x).unwrap(), PLAIN[3]);
}

#[test]
#[ignore = "needs a GPU"]
fn sizes_that_cusparse_cannot_take_are_errors() {
    for error in [
        StridedBatch::<f32>::new(&GPU, 2, 1, 2).unwrap_err(),
        StridedBatch::<f32>::new(&GPU, 1024, 1 << 21, 1024).unwrap_err(),
        InterleavedBatch::<f64>::new(&GPU, Algorithm::Lu, 4, 0).unwrap_err(),
        InterleavedBatch::<f64>::new(&GPU, Algorithm::Lu, 3, 5).unwrap_err(),
        InterleavedBatch::<f32>::new(&GPU, Algorithm::Qr, 3, 5).unwrap_err(),
        InterleavedBatch::<f64>::new(&GPU, Algorithm::Thomas, 1 << 16, 1 << 15).unwrap_err(),
        Gtsv2::<f32>::new(&GPU, 8, 2, 7).unwrap_err(),
    ] {
        assert!(matches!(error, Error::InvalidRequest { .. }), "{error}");
    }
}
