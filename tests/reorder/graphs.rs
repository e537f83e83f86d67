//! A graph's launches carry a signal on as runs do.

use rand::Rng;
use tribatch::cuda::{GraphBuffer, GraphBuilder};
use tribatch::num_complex::Complex32;
use tribatch::{Device, Error, Gpu, ReorderPlan};

use crate::chain::{Chain, Mean};
use crate::model::seeded;

const CHANNELS: usize = 5;

fn planned(gpu: &Gpu) -> ReorderPlan<Gpu> {
    let chain = Chain { mean: Mean::Running(3000.0), ..Chain::new(2000, CHANNELS, 33, 4).demodulating() };
    gpu.plan_reorder(&chain.reorder()).unwrap()
}

fn frame(len: usize, seed: u64) -> Vec<i16> {
    let mut samples = vec![0; len * CHANNELS];
    seeded(seed).fill(&mut samples[..]);
    samples
}

fn run(gpu: &Gpu, plan: &mut ReorderPlan<Gpu>, frame: &[i16]) -> Vec<Complex32> {
    let mut output = gpu.zeros(plan.outputs_for(frame.len() / CHANNELS) * CHANNELS).unwrap();
    plan.run(&gpu.upload(frame).unwrap(), &mut output).unwrap();
    gpu.download(&output).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_launches_advance_the_history_the_phases_and_a_running_mean() {
    let gpu = Gpu::new(0).unwrap();
    let [mut replayed, mut direct] = [(); 2].map(|()| planned(&gpu));
    // The runs between the graphs leave the decimation at another phase each time.
    for len in [2000, 8, 1204] {
        assert_eq!(run(&gpu, &mut replayed, &frame(7, 0)), run(&gpu, &mut direct, &frame(7, 0)));
        let input = GraphBuffer::new(gpu.zeros::<i16>(len * CHANNELS).unwrap());
        let output = GraphBuffer::new(gpu.zeros::<Complex32>(len / 4 * CHANNELS).unwrap());
        let mut builder = GraphBuilder::new(&gpu);
        builder.reorder(&replayed, &input, &output).unwrap();
        let mut graph = builder.build().unwrap();
        for seed in 1..4 {
            gpu.upload_into(&frame(len, seed), &mut input.lock()).unwrap();
            graph.launch().unwrap();
            assert_eq!(gpu.download(&output.lock()).unwrap(), run(&gpu, &mut direct, &frame(len, seed)));
            assert_eq!(replayed.means(), direct.means());
        }
    }
    assert_eq!(run(&gpu, &mut replayed, &frame(99, 0)), run(&gpu, &mut direct, &frame(99, 0)));
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_refuses_frames_whose_number_of_outputs_would_vary() {
    let gpu = Gpu::new(0).unwrap();
    let (plan, input) = (planned(&gpu), gpu.upload(&frame(1999, 0)).unwrap());
    let output = GraphBuffer::new(gpu.zeros::<Complex32>(500 * CHANNELS).unwrap());
    let refusal = GraphBuilder::new(&gpu).reorder(&plan, &input, &output).unwrap_err();
    assert!(
        matches!(refusal, Error::InvalidRequest { .. }) && refusal.to_string().contains("multiple"),
        "{refusal}"
    );
}
