//! Factored solves as the steps of a graph.
#![cfg(feature = "cuda")]

use std::sync::Arc;

use tribatch::cuda::{GraphBuffer, GraphBuilder};
use tribatch::{Device, Gpu, Layout, Problem, Tridiagonal};

/// The first matrix swaps each pair of unknowns, which needs pivoting, and the second halves them.
#[test]
#[ignore = "needs a GPU"]
fn a_graph_steps_with_stored_factors() -> tribatch::Result<()> {
    let (gpu, n) = (Gpu::new(0)?, 100);
    let entries = |pairs: [[f32; 2]; 2]| pairs.map(|pair| pair.repeat(n / 2)).concat();
    let [lower, diag, upper, start] =
        [[[0., 1.], [0., 0.]], [[0., 0.], [2., 2.]], [[1., 0.], [0., 0.]], [[8., 24.]; 2]]
            .map(|pairs| Arc::new(gpu.upload(&entries(pairs)).unwrap()));
    let problem = Problem::<f32>::new(Layout::strided(n, 2));
    let mut out_of_place = gpu.plan(&problem)?;
    let first = out_of_place.factor(Tridiagonal::new(&lower, &diag, &upper))?;
    let later = gpu.plan(&problem.in_place())?.into_factored(lower.clone(), diag.clone(), upper.clone())?;
    let x = GraphBuffer::new(gpu.zeros::<f32>(2 * n)?);

    let mut builder = GraphBuilder::new(&gpu);
    builder.solve_factored(&first, &start, &x)?;
    builder.solve_factored_in_place(&later, &x)?;
    builder.solve_factored_in_place(&later, &x)?;
    let mut graph = builder.build()?;
    graph.launch()?;
    graph.launch()?;
    assert_eq!(gpu.download(&x.lock())?, entries([[24., 8.], [1., 3.]]));
    for factored in [&first, &later] {
        assert_eq!(
            (factored.factored_matrices(), factored.failures()?, factored.status()?.repaired()),
            (1, 0, 0)
        );
    }
    Ok(())
}
