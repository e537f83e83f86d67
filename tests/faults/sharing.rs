//! One read-only array on many streams.

use std::sync::Arc;

use tribatch::cuda::{GraphBuffer, GraphBuilder, SharedArray};
use tribatch::cudarc::driver::CudaSlice;
use tribatch::{Device, Error, Gpu, Tridiagonal};

use crate::fixture::{Gate, LEN, Matrix, answer, assert_close, problem, rhs, stall, streams};

struct Shared {
    off: SharedArray<f32>,
    diag: SharedArray<f32>,
}

impl Shared {
    fn new(gpu: &Gpu) -> Self {
        let Matrix { off, diag } = Matrix::new(gpu);
        Self { off: off.into_shared(), diag: diag.into_shared() }
    }

    fn get(&self) -> Tridiagonal<'_, Gpu> {
        Tridiagonal::new(&self.off, &self.diag, &self.off)
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_plans_graphs_and_factors_on_streams_that_come_and_go_read_one_matrix() {
    let owner = Gpu::new(0).unwrap();
    let matrix = Shared::new(&owner);
    let work = |seed: usize| {
        let gpu = owner.on_new_stream().unwrap();
        let (mut plan, x) = (gpu.plan(&problem().in_place()).unwrap(), GraphBuffer::new(rhs(&gpu, seed)));
        match seed % 3 {
            0 => plan.solve_in_place(matrix.get(), &mut *x.lock()).unwrap(),
            1 => plan.factor(matrix.get()).unwrap().solve_in_place(&mut *x.lock()).unwrap(),
            _ => {
                let mut builder = GraphBuilder::new(&gpu);
                builder.solve_in_place(&plan, matrix.get(), &x).unwrap();
                builder.build().unwrap().launch().unwrap();
            }
        }
        assert_close(&gpu.download(&x.lock()).unwrap(), &answer(seed));
        Arc::downgrade(gpu.stream())
    };
    let streams: Vec<_> = (0..6).map(work).collect();
    assert!(streams[..5].iter().all(|stream| stream.strong_count() == 0), "finished streams are let go");
    assert_eq!(owner.download(&matrix.diag).unwrap(), [4.0; LEN]);
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_overlap_readers_wait_neither_for_each_other_nor_for_the_owner() {
    let [owner, slow, quick] = streams();
    let matrix = Shared::new(&owner);
    let mut readers = [&slow, &quick].map(|gpu| (gpu.plan(&problem()).unwrap(), rhs(gpu, 2), rhs(gpu, 0)));
    let mut solve_all =
        || readers.iter_mut().for_each(|(plan, rhs, x)| plan.solve(matrix.get(), rhs, x).unwrap());
    solve_all();
    for held in [&owner, &slow] {
        let gate = Gate::close(held);
        solve_all();
        quick.synchronize().unwrap();
        gate.open();
    }
    assert_close(&quick.download(&readers[1].2).unwrap(), &answer(2));
}

#[test]
#[ignore = "needs a GPU"]
fn reads_come_between_the_writes_on_each_side_of_them_and_before_the_free() {
    let [owner, writer, reader] = streams();
    let (matrix, fresh) = (Matrix::new(&reader), [3, 4].map(|seed| rhs(&writer, seed)));
    let (mut plan, mut answers) = (reader.plan(&problem()).unwrap(), [0, 0].map(|seed| rhs(&reader, seed)));
    let mut input = rhs(&owner, 0).into_shared();
    // A kernel's first launch may wait for the whole device.
    plan.solve(matrix.get(), &input, &mut answers[0]).unwrap();
    for (round, (fresh, x)) in fresh.iter().zip(&mut answers).enumerate() {
        // First the write is late, and then the read.
        stall([&writer, &reader][round]);
        let target: &mut CudaSlice<f32> = input.get_mut().unwrap();
        writer.stream().memcpy_dtod(&**fresh, target).unwrap();
        stall(&reader);
        plan.solve(matrix.get(), &input, x).unwrap();
    }
    drop(input);
    // These would take over any memory that was freed too soon.
    let _zeros: Vec<_> = (0..16).map(|_| owner.zeros::<f32>(LEN).unwrap()).collect();
    assert_close(&reader.download(&answers[0]).unwrap(), &answer(3));
    assert_close(&reader.download(&answers[1]).unwrap(), &answer(4));
}

#[test]
#[ignore = "needs a GPU"]
fn a_shared_array_of_another_context_is_refused() {
    let [gpu, other] = [(); 2].map(|()| Gpu::new(0).unwrap());
    let refusal =
        gpu.plan(&problem().in_place()).unwrap().solve_in_place(Shared::new(&other).get(), &mut rhs(&gpu, 0));
    assert!(matches!(refusal, Err(Error::UnusableBuffer { array: "lower", .. })), "{refusal:?}");
}
