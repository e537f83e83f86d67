//! A capacity outside a plain solve: in graphs, in compiled plans and with host data.

use tribatch::cuda::{GraphBuffer, GraphBuilder, Workspace};
use tribatch::{Device, Gpu, Layout, Status};

use crate::compiled::{address, enqueue, garbage};
use crate::fixture::{BATCH, Matrix, N, answer, assert_close, multiplied, problem, rhs};

#[test]
#[ignore = "needs a GPU"]
fn exclusive_each_step_of_a_graph_keeps_its_batch() {
    let gpu = Gpu::new(0).unwrap();
    let (plan, matrix) = (gpu.plan(&problem().in_place().with_capacity_along(0)).unwrap(), Matrix::new(&gpu));
    let start = |systems: usize, seed| multiplied(&answer(seed)[..systems * N]);
    let steps = [37, 5].map(|systems| (systems, GraphBuffer::new(gpu.zeros::<f32>(systems * N).unwrap())));
    let mut builder = GraphBuilder::new(&gpu);
    steps.iter().for_each(|(_, x)| builder.solve_in_place(&plan, matrix.get(), x).unwrap());
    let mut graph = builder.build().unwrap();
    for seed in [1, 2] {
        for (systems, x) in &steps {
            gpu.stream().memcpy_htod(&start(*systems, seed), &mut **x.lock()).unwrap();
        }
        graph.launch().unwrap();
        for (systems, x) in &steps {
            assert_close(&gpu.download(&x.lock()).unwrap(), &answer(seed)[..systems * N]);
        }
        assert_eq!(plan.status().unwrap().as_slice(), [Status::Solved; 5]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_compiled_plan_solves_a_part_and_leaves_the_rest() {
    let gpu = Gpu::new(0).unwrap();
    let compiled = gpu.compile(&problem().in_place().with_capacity_along(0)).unwrap();
    let (matrix, scratch) = (Matrix::new(&gpu), garbage(&gpu, &compiled));
    for (seed, systems) in [(0, 37), (1, BATCH), (2, 1)] {
        let x = rhs(&gpu, seed);
        let arrays = [&matrix.off, &matrix.diag, &x].map(|array| address(&gpu, array));
        let workspace = if seed == 0 { Workspace::fresh } else { Workspace::reused };
        let workspace = workspace(address(&gpu, &scratch), scratch.len());
        enqueue(&gpu, &compiled, Layout::strided(N, systems), arrays, workspace).unwrap();

        let (x, used) = (gpu.download(&x).unwrap(), systems * N);
        assert_close(&x[..used], &answer(seed)[..used]);
        assert_eq!(x[used..], multiplied(&answer(seed))[used..]);
        assert_eq!(gpu.download(&scratch).unwrap()[..systems], vec![Status::Solved as u8; systems]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_for_host_data_refuses_a_capacity() {
    let error = Gpu::new(0).unwrap().plan_host(&problem().with_capacity_along(0)).unwrap_err();
    assert!(error.to_string().contains("takes no capacity"), "{error}");
}
