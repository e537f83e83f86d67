//! Which matrices and plans can be factored.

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
fn a_tuners_choice_of_cusparse_gives_way_to_factoring_but_a_demand_does_not() {
    let (gpu, tuner) = (Gpu::new(0).unwrap(), Tuner::in_memory().cusparse_only());
    let (matrix, mut x) = (Matrix::new(&gpu), rhs(&gpu, 1));
    let mut chosen = tuner.plan_by_estimate(&gpu, &problem().in_place()).unwrap();
    assert!(chosen.strategy().to_string().starts_with("cusparse"));
    chosen.factor(matrix.get()).unwrap().solve_in_place(&mut x).unwrap();
    assert!(chosen.strategy().to_string().starts_with("native"));
    assert_close(&gpu.download(&x).unwrap(), &answer(1));

    let demanding = problem().with_strategy(Strategy::CUSPARSE_STRIDED);
    let mut demanded = tuner.plan_by_estimate(&gpu, &demanding).unwrap();
    assert!(matches!(demanded.factor(matrix.get()), Err(Error::Unsupported { .. })));
}
