//! Failures reach the host without a wait.

use tribatch::cuda::{DeviceArray, GraphBuffer, GraphBuilder};
use tribatch::{Accuracy, Device, Gpu, Status, Strategy};

use crate::fixture::{Gate, Matrix, N, answer, multiplied, problem, rhs, streams};

/// A right-hand side with NaN in the first `count` systems.
fn spoilt(gpu: &Gpu, count: usize) -> DeviceArray<f32> {
    let mut values = multiplied(&answer(0));
    values.iter_mut().step_by(N).take(count).for_each(|value| *value = f32::NAN);
    gpu.upload(&values).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_every_way_of_solving_posts_its_failures_and_then_its_recovery() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, mut x) = (Matrix::new(&gpu), rhs(&gpu, 0));
    for problem in [
        problem(),
        problem().with_accuracy(Accuracy::Pivoted),
        problem().with_strategy(Strategy::CUSPARSE_STRIDED),
    ] {
        let (mut plan, mut total) = (gpu.plan(&problem).unwrap(), 0);
        for count in [0, 3, 3, 0, 1] {
            plan.solve(matrix.get(), &spoilt(&gpu, count), &mut x).unwrap();
            gpu.synchronize().unwrap();
            total += count as u64;
            assert_eq!(plan.poll_failures(), Ok(total), "{plan}");
            let unsolved: Vec<_> = (0..count).map(|system| (system, Status::NonFinite)).collect();
            assert_eq!(plan.status().unwrap().unsolved().collect::<Vec<_>>(), unsolved);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_loop_of_graph_launches_sees_a_failure_by_polling_alone() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, plan) = (Matrix::new(&gpu), gpu.plan(&problem().in_place()).unwrap());
    let field = GraphBuffer::new(spoilt(&gpu, 2));
    let mut builder = GraphBuilder::new(&gpu);
    builder.solve_in_place(&plan, matrix.get(), &field).unwrap();
    let mut step = builder.build().unwrap();
    // The driver's queue is far shorter, so a launch would block long before.
    let steps = (1..100_000).find(|_| {
        step.launch().unwrap();
        plan.poll_failures().unwrap() > 0
    });
    assert_eq!(plan.failures(), Ok(2 * steps.unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_overlap_a_poll_does_not_wait_and_forgets_what_came_before_a_queued_reset() {
    let [gpu] = streams();
    let (matrix, mut x, inputs) = (Matrix::new(&gpu), rhs(&gpu, 0), [5, 2].map(|count| spoilt(&gpu, count)));
    let mut plan = gpu.plan(&problem()).unwrap();
    plan.solve(matrix.get(), &inputs[0], &mut x).unwrap();
    assert_eq!(plan.failures(), Ok(5));

    let gate = Gate::close(&gpu);
    plan.solve(matrix.get(), &inputs[0], &mut x).unwrap();
    assert_eq!(plan.poll_failures(), Ok(5));
    plan.reset_failures().unwrap();
    plan.solve(matrix.get(), &inputs[1], &mut x).unwrap();
    assert_eq!(plan.poll_failures(), Ok(0));
    gate.open();
    assert_eq!((plan.failures(), plan.poll_failures()), (Ok(2), Ok(2)));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_overlap_a_dropped_plans_late_failures_reach_no_other_plan() {
    let [slow, quick] = streams();
    let (matrix, mut x) = (Matrix::new(&slow), spoilt(&slow, 4));
    let mut doomed = slow.plan(&problem().in_place()).unwrap();
    // A kernel's first launch may wait for the whole device.
    doomed.solve_in_place(matrix.get(), &mut x).unwrap();
    let gate = Gate::close(&slow);
    doomed.solve_in_place(matrix.get(), &mut x).unwrap();
    drop(doomed);
    let meanwhile = quick.plan(&problem().in_place()).unwrap();
    gate.open();
    slow.synchronize().unwrap();
    let afterwards = quick.plan(&problem().in_place()).unwrap();
    assert_eq!([meanwhile.failures(), afterwards.failures()], [Ok(0), Ok(0)]);
}

#[test]
#[ignore = "needs a GPU"]
fn each_of_many_plans_has_a_count_of_its_own() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, mut x) = (Matrix::new(&gpu), spoilt(&gpu, 1));
    let mut plans: Vec<_> = (0..600).map(|_| gpu.plan(&problem().in_place()).unwrap()).collect();
    for plan in plans.iter_mut().step_by(299) {
        plan.solve_in_place(matrix.get(), &mut x).unwrap();
    }
    for (index, plan) in plans.iter().enumerate() {
        assert_eq!(plan.failures(), Ok((index % 299 == 0).into()), "{index}");
    }
}
