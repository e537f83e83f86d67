//! Solving straight from and into the arrays of other crates.

#![cfg(any(feature = "ndarray", feature = "nalgebra"))]

use tribatch::{Cpu, Device, Error, Layout, Operand, Problem, Tridiagonal};

const LOWER: [f64; 3] = [0.0, 1.0, 2.0];
const DIAG: [f64; 3] = [4.0, 5.0, 6.0];
const UPPER: [f64; 3] = [3.0, 1.0, 0.0];
const RHS: [f64; 3] = [10.0, 14.0, 22.0];
const X: [f64; 3] = [1.0, 2.0, 3.0];

fn matrix() -> Tridiagonal<'static, Cpu> {
    Tridiagonal::new(&LOWER, &DIAG, &UPPER)
}

/// Systems along `axis` of `layout`, which all have that matrix.
fn sharing_the_matrix(layout: Layout, axis: usize) -> Problem<f64> {
    Problem::new(layout).along(axis).with_layout(Operand::MATRIX, Layout::c_order(&[3]).unwrap())
}

#[track_caller]
fn assert_close<'a>(found: impl IntoIterator<Item = &'a f64>, expected: impl IntoIterator<Item = &'a f64>) {
    let (found, expected): (Vec<_>, Vec<_>) = (found.into_iter().collect(), expected.into_iter().collect());
    let is_close = found.iter().zip(&expected).all(|(&found, &expected)| (found - expected).abs() < 1e-12);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{Array, Array2, Array3, ArrayD, ArrayRef2, Axis, ShapeBuilder, arr1, s};
    use tribatch::View;

    use super::*;

    /// System `k` is `k + 1` times `values`.
    fn multiples(values: [f64; 3], batch: usize) -> Array2<f64> {
        Array::from_shape_fn((batch, 3), |(system, row)| (system + 1) as f64 * values[row])
    }

    fn solve_rows(x: &mut ArrayRef2<f64>) {
        tribatch::solve_in_place(matrix(), x, sharing_the_matrix(Layout::of(x).unwrap(), 1)).unwrap();
    }

    #[test]
    fn a_middle_axis_is_solved_in_either_order() {
        for fortran in [false, true] {
            let grid = |values: [f64; 3]| {
                Array3::from_shape_fn((9, 3, 10).set_f(fortran), |(i, row, k)| {
                    (i * 10 + k) as f64 * values[row]
                })
            };
            let mut x = grid(RHS);
            let problem = sharing_the_matrix(Layout::of(&x).unwrap(), 1);
            tribatch::solve_in_place(matrix(), &mut x, problem).unwrap();
            assert_close(&x, &grid(X));
        }
    }

    #[test]
    fn a_reversed_and_stepped_view_leaves_its_gaps_alone() {
        let (mut whole, window) = (Array2::from_elem((40, 7), -7.0), s![..;-2, 1..6;-2]);
        let mut expected = whole.clone();
        expected.slice_mut(window).assign(&multiples(X, 20));
        whole.slice_mut(window).assign(&multiples(RHS, 20));
        solve_rows(&mut whole.slice_mut(window));
        assert_close(&whole, &expected);
    }

    #[test]
    fn the_input_and_the_output_may_be_interleaved_parts_of_one_array() {
        let mut whole = Array2::zeros((20, 6));
        let (mut rhs, mut x) = whole.multi_slice_mut((s![.., ..;2], s![.., 1..;2]));
        rhs.assign(&multiples(RHS, 20));
        let mut plan = Cpu::new().plan(&sharing_the_matrix(Layout::of(&x).unwrap(), 1)).unwrap();
        plan.solve(matrix(), &rhs, &mut x).unwrap();
        assert_close(&x, &multiples(X, 20));
        assert_eq!(rhs, multiples(RHS, 20));
    }

    #[test]
    fn broadcast_views_are_shared_diagonals() {
        let diagonals = [LOWER, DIAG, UPPER].map(|values| arr1(&values));
        let [lower, diag, upper] = diagonals.each_ref().map(|values| values.broadcast((5, 3)).unwrap());
        let problem =
            Problem::new(Layout::strided(3, 5)).with_layout(Operand::MATRIX, Layout::of(&diag).unwrap());
        let x =
            tribatch::solve(Tridiagonal::new(&lower, &diag, &upper), &multiples(RHS, 5), problem).unwrap();
        assert_close(&x, &multiples(X, 5));
    }

    #[test]
    fn solving_into_a_shared_array_spares_its_other_owner() {
        let other = multiples(RHS, 4).into_shared();
        let mut x = other.clone();
        tribatch::solve_in_place(matrix(), &mut x, sharing_the_matrix(Layout::strided(3, 4), 1)).unwrap();
        assert_close(&x, &multiples(X, 4));
        assert_eq!(other, multiples(RHS, 4));
    }

    #[test]
    fn an_empty_reversed_array_is_solved() {
        let mut x = Array2::zeros((0, 3));
        x.invert_axis(Axis(1));
        assert_eq!(Layout::of(&x).unwrap().shape(), [0, 3]);
        solve_rows(&mut x);
    }

    #[test]
    fn an_array_keeps_its_own_strides() {
        let mut x = multiples(RHS, 3).reversed_axes();
        let result = tribatch::solve_in_place(matrix(), &mut x, sharing_the_matrix(Layout::strided(3, 3), 1));
        assert!(matches!(result, Err(Error::StrideMismatch { .. })), "{result:?}");
        assert!(matches!(View::new(&x, Layout::strided(3, 3)), Err(Error::InvalidRequest { .. })));
        assert_eq!(x.t(), multiples(RHS, 3));
    }

    #[test]
    fn too_many_axes_are_an_error() {
        let mut x = ArrayD::<f64>::zeros(vec![1; Layout::MAX_AXES + 1]);
        let solved = tribatch::solve_in_place(matrix(), &mut x, Layout::strided(1, 1));
        for error in [Layout::of(&x).unwrap_err(), solved.unwrap_err()] {
            assert!(error.to_string().contains("axes"), "{error}");
        }
    }
}

#[cfg(feature = "nalgebra")]
mod matrices {
    use nalgebra::{DMatrix, DVector, Matrix3, RowVector3, Vector2, Vector3};

    use super::*;

    /// Column `k` is `k + 1` times `values`.
    fn multiples(values: [f64; 3], batch: usize) -> DMatrix<f64> {
        DMatrix::from_fn(3, batch, |row, system| (system + 1) as f64 * values[row])
    }

    #[test]
    fn a_vector_is_one_system() {
        let (lower, diag, upper) = (Vector2::new(1.0, 2.0), Vector3::from(DIAG), Vector2::new(3.0, 1.0));
        let short = Tridiagonal::short(&lower, &diag, &upper);
        let (column, row) = (DVector::from_row_slice(&RHS), RowVector3::from(RHS));
        assert_close(&tribatch::solve(short, &column, Layout::of(&column).unwrap()).unwrap(), &X);
        assert_close(&tribatch::solve(short, &row, Layout::of(&row).unwrap()).unwrap(), &X);
    }

    #[test]
    fn a_block_of_a_matrix_is_solved_and_its_border_is_not_written() {
        let mut whole = DMatrix::from_element(5, 12, -7.0);
        let mut expected = whole.clone();
        expected.view_mut((1, 1), (3, 10)).copy_from(&multiples(X, 10));
        let mut block = whole.view_mut((1, 1), (3, 10));
        block.copy_from(&multiples(RHS, 10));
        let problem = sharing_the_matrix(Layout::of(&block).unwrap(), 0);
        tribatch::solve_in_place(matrix(), &mut block, problem).unwrap();
        assert_close(&whole, &expected);
    }

    #[test]
    fn rows_of_a_matrix_are_diagonals() {
        let bands = Matrix3::from_columns(&[LOWER, DIAG, UPPER].map(Vector3::from)).transpose();
        let [lower, diag, upper] = [0, 1, 2].map(|band| bands.row(band));
        let (rhs, mut x) = (multiples(RHS, 4), DMatrix::<f64>::zeros(3, 4));
        let problem = Problem::<f64>::new(Layout::of(&rhs).unwrap())
            .along(0)
            .with_layout(Operand::MATRIX, Layout::of(&diag).unwrap());
        Cpu::new()
            .plan(&problem)
            .unwrap()
            .solve(Tridiagonal::new(&lower, &diag, &upper), &rhs, &mut x)
            .unwrap();
        assert_close(&x, &multiples(X, 4));
    }

    #[test]
    fn a_matrix_of_another_shape_is_refused() {
        let result =
            tribatch::solve(matrix(), &multiples(RHS, 4), sharing_the_matrix(Layout::strided(3, 4), 1));
        assert!(matches!(result, Err(Error::ShapeMismatch { .. })), "{result:?}");
    }
}
