//! Statuses and means that are read on the device, on another stream than their plan's.

use tribatch::ElementType::F32;
use tribatch::cuda::{DeviceArray, GraphBuffer, GraphBuilder};
use tribatch::cudarc::driver::{CudaView, DeviceRepr};
use tribatch::{Device, Element, Gpu, Reorder, Status};

use crate::fixture::{BATCH, LEN, Matrix, N, problem, stall, streams};

const SOLVED: [u8; BATCH] = [Status::Solved as u8; BATCH];
const NON_FINITE: [u8; BATCH] = [Status::NonFinite as u8; BATCH];

fn filled(gpu: &Gpu, value: f32) -> DeviceArray<f32> {
    gpu.upload(&[value; LEN]).unwrap()
}

/// Queues a copy by cudarc, which goes by its events alone.
fn copy<E: Element<Real = E> + DeviceRepr>(gpu: &Gpu, view: &CudaView<'_, E>, to: &mut DeviceArray<E>) {
    gpu.stream().memcpy_dtod(view, &mut **to).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn statuses_are_read_after_their_solve_and_before_the_next() {
    let [gpu, reader] = streams();
    let (matrix, good, bad) = (Matrix::new(&gpu), filled(&gpu, 1.0), filled(&gpu, f32::NAN));
    let (mut x, mut seen) = (filled(&gpu, 0.0), reader.zeros::<u8>(BATCH).unwrap());
    let mut plan = gpu.plan(&problem()).unwrap();
    // A kernel's first launch may wait for the whole device.
    plan.solve(matrix.get(), &good, &mut x).unwrap();

    stall(&gpu);
    plan.solve(matrix.get(), &bad, &mut x).unwrap();
    copy(&reader, &plan.device_status().unwrap(), &mut seen);
    assert_eq!(reader.download(&seen).unwrap(), NON_FINITE);

    stall(&reader);
    copy(&reader, &plan.device_status().unwrap(), &mut seen);
    plan.solve(matrix.get(), &good, &mut x).unwrap();
    assert_eq!(reader.download(&seen).unwrap(), NON_FINITE);
}

#[test]
#[ignore = "needs a GPU"]
fn means_are_read_after_their_run_and_before_the_next() {
    let [gpu, reader] = streams();
    let (ones, twos) = (filled(&gpu, 1.0), filled(&gpu, 2.0));
    let mut seen = reader.zeros::<f64>(BATCH).unwrap();
    let mut plan = gpu.plan_reorder(&Reorder::interleave(N, BATCH, F32, F32).demean()).unwrap();
    plan.run_means(&ones).unwrap();

    stall(&gpu);
    plan.run_means(&twos).unwrap();
    copy(&reader, &plan.device_means().unwrap(), &mut seen);
    assert_eq!(reader.download(&seen).unwrap(), [2.0; BATCH]);

    stall(&reader);
    copy(&reader, &plan.device_means().unwrap(), &mut seen);
    plan.run_means(&ones).unwrap();
    assert_eq!(reader.download(&seen).unwrap(), [2.0; BATCH]);
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_one_view_of_the_statuses_follows_every_launch_of_a_graph() {
    let [gpu, reader] = streams();
    let (matrix, x) = (Matrix::new(&gpu), GraphBuffer::new(filled(&gpu, 1.0)));
    let (plan, mut seen) = (gpu.plan(&problem().in_place()).unwrap(), reader.zeros::<u8>(BATCH).unwrap());
    let mut builder = GraphBuilder::new(&gpu);
    builder.solve_in_place(&plan, matrix.get(), &x).unwrap();
    let (mut graph, codes) = (builder.build().unwrap(), plan.device_status().unwrap());
    graph.launch().unwrap();

    gpu.upload_into(&[f32::NAN; LEN], &mut x.lock()).unwrap();
    stall(&gpu);
    graph.launch().unwrap();
    copy(&reader, &codes, &mut seen);
    assert_eq!(reader.download(&seen).unwrap(), NON_FINITE);

    gpu.upload_into(&[1.0; LEN], &mut x.lock()).unwrap();
    stall(&reader);
    copy(&reader, &codes, &mut seen);
    graph.launch().unwrap();
    assert_eq!(reader.download(&seen).unwrap(), NON_FINITE);
    copy(&reader, &codes, &mut seen);
    assert_eq!(reader.download(&seen).unwrap(), SOLVED);
}
