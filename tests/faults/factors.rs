//! Which matrices and plans can be factored.

use std::sync::Arc;

use tribatch::cuda::GraphBuffer;
use tribatch::{Device, Error, Gpu, Strategy, Tridiagonal, Tuner};

use crate::fixture::{LEN, Matrix, answer, assert_close, problem, rhs};

#[test]
#[ignore = "needs a GPU"]
fn a_matrix_that_could_change_is_not_factored() {
    let gpu = Gpu::new(0).unwrap();
    let (Matrix { off, diag }, mut x) = (Matrix::new(&gpu), rhs(&gpu, 1));
    let shared = GraphBuffer::new(gpu.upload(&[4.0f32; LEN]).unwrap());
    let mut plan = gpu.plan(&problem().in_place()).unwrap();
    for matrix in [
        Tridiagonal::new(&shared, &diag, &off),
        Tridiagonal::new(&off, &shared, &off),
        Tridiagonal::new(&off, &diag, &shared),
    ] {
        let refusal = plan.factor(matrix).unwrap_err();
        assert!(matches!(refusal, Error::UnusableBuffer { reason, .. } if reason.contains("GraphBuffer")));
    }
    plan.factor(Tridiagonal::new(&off, &*shared.lock(), &off)).unwrap().solve_in_place(&mut x).unwrap();
    assert_close(&gpu.download(&x).unwrap(), &answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn an_owned_matrix_that_could_change_is_refused_and_can_be_had_back() {
    let gpu = Gpu::new(0).unwrap();
    let Matrix { off, diag } = Matrix::new(&gpu);
    let (off, diag) = (Arc::new(off), Arc::new(GraphBuffer::new(diag)));
    let refusal = gpu.plan(&problem()).unwrap().into_factored(off.clone(), diag.clone(), off);
    assert!(matches!(refusal, Err(Error::UnusableBuffer { array: "diag", .. })));
    assert_eq!(gpu.download(&Arc::into_inner(diag).unwrap().into_inner()).unwrap(), [4.0; LEN]);
}

#[test]
#[ignore = "needs a GPU"]
fn factoring_goes_against_neither_a_demand_nor_a_limit_to_cusparse() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, in_place) = (Matrix::new(&gpu), problem().in_place());
    for (tuner, problem) in [
        (Tuner::in_memory().cusparse_only(), in_place.clone()),
        (Tuner::in_memory(), in_place.with_strategy(Strategy::CUSPARSE_STRIDED)),
    ] {
        let (mut plan, mut x) = (tuner.plan_by_estimate(&gpu, &problem).unwrap(), rhs(&gpu, 1));
        assert!(matches!(plan.factor(matrix.get()), Err(Error::Unsupported { .. })));
        assert_ne!(plan.strategy().family(), Strategy::NATIVE);
        plan.solve_in_place(matrix.get(), &mut x).unwrap();
        assert_close(&gpu.download(&x).unwrap(), &answer(1));
    }
}
