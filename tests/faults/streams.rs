//! Threads, streams and contexts, and memory that goes away or belongs elsewhere.

use std::mem::ManuallyDrop;

use tribatch::cuda::ForeignBuffer;
use tribatch::cudarc::driver::{CudaContext, DevicePtr, result};
use tribatch::{Accuracy, Device, Error, Gpu, Status, Strategy, Tridiagonal};

use crate::fixture::{BATCH, LEN, Matrix, N, answer, assert_close, multiplied, problem, rhs, stall, streams};

#[test]
#[ignore = "needs a GPU"]
fn eight_threads_solve_on_their_own_streams_with_one_matrix() {
    let gpus = streams::<8>();
    let matrix = &Matrix::new(&gpus[0]);
    std::thread::scope(|scope| {
        for (thread, gpu) in gpus.iter().enumerate() {
            scope.spawn(move || {
                let strategy = [Strategy::NATIVE, Strategy::CUSPARSE_STRIDED][thread % 2];
                let mut plan = gpu.plan(&problem().in_place().with_strategy(strategy)).unwrap();
                let seeds = thread * 10..(thread + 1) * 10;
                let mut arrays: Vec<_> = seeds.clone().map(|seed| rhs(gpu, seed)).collect();
                arrays.iter_mut().for_each(|x| plan.solve_in_place(matrix.get(), x).unwrap());
                assert_eq!(plan.failures(), Ok(0));
                seeds
                    .zip(&arrays)
                    .for_each(|(seed, x)| assert_close(&gpu.download(x).unwrap(), &answer(seed)));
            });
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn queued_work_outlives_its_plan_its_inputs_and_its_gpu() {
    for strategy in [Strategy::NATIVE, Strategy::CUSPARSE_STRIDED] {
        let [solver, owner] = streams();
        let (matrix, rhs, mut x) = (Matrix::new(&owner), rhs(&owner, 2), owner.zeros::<f32>(LEN).unwrap());
        let mut plan = solver.plan(&problem().with_strategy(strategy)).unwrap();
        stall(&solver);
        plan.solve(matrix.get(), &rhs, &mut x).unwrap();
        drop((plan, matrix, rhs));
        // These would take over any memory that was freed too soon.
        let _zeros: Vec<_> = (0..16).map(|_| owner.zeros::<f32>(LEN).unwrap()).collect();
        drop(solver);
        assert_close(&owner.download(&x).unwrap(), &answer(2));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_solve_is_ordered_with_other_streams_use_of_its_buffers() {
    let [solver, other] = streams();
    let (matrix, fresh, mut x) = (Matrix::new(&other), rhs(&other, 3), rhs(&other, 0));
    let mut plan = solver.plan(&problem().in_place()).unwrap();
    stall(&other);
    other.stream().memcpy_dtod(&*fresh, &mut *x).unwrap();
    plan.solve_in_place(matrix.get(), &mut x).unwrap();
    assert_close(&other.download(&x).unwrap(), &answer(3));
}

#[test]
#[ignore = "needs a GPU"]
fn a_read_follows_a_write_on_the_owners_stream_that_cudarc_did_not_record() {
    let [solver, owner] = streams();
    let (matrix, mut x) = (Matrix::new(&solver), rhs(&solver, 0));
    let (input, fresh) = (rhs(&owner, 0), [rhs(&owner, 3), rhs(&owner, 4)]);
    let mut plan = solver.plan(&problem()).unwrap();
    // A kernel's first launch may wait for the whole device.
    plan.solve(matrix.get(), &input, &mut x).unwrap();
    let overwrite = |fresh| {
        let [to, from] = [&input, fresh].map(|array| array.device_ptr(owner.stream()).0);
        stall(&owner);
        // SAFETY: both arrays have this size, and outlive the downloads below.
        unsafe { result::memcpy_dtod_async(to, from, 4 * LEN, owner.stream().cu_stream()) }.unwrap();
    };

    overwrite(&fresh[0]);
    plan.solve(matrix.get(), &input, &mut x).unwrap();
    assert_close(&solver.download(&x).unwrap(), &answer(3));
    overwrite(&fresh[1]);
    assert_eq!(solver.download(&input).unwrap(), multiplied(&answer(4)));
}

#[test]
#[ignore = "needs a GPU"]
fn buffers_that_nothing_would_order_are_refused_untouched() {
    let untracked = CudaContext::new(0).unwrap();
    // SAFETY: no buffer of this context is used on two streams, as the test shows.
    unsafe { untracked.disable_event_tracking() };
    let [gpu, other_stream] = [(); 2].map(|()| Gpu::on_stream(untracked.new_stream().unwrap()).unwrap());
    let (matrix, mut own) = (Matrix::new(&gpu), rhs(&gpu, 1));
    let mut plan = gpu.plan(&problem().in_place()).unwrap();

    for (owner, phrase) in [(other_stream, "another stream"), (Gpu::new(0).unwrap(), "clone one `Gpu`")] {
        let mut x = rhs(&owner, 1);
        let refusals = [
            plan.solve_in_place(matrix.get(), &mut x),
            plan.solve_in_place(Matrix::new(&owner).get(), &mut own),
            gpu.download(&x).map(drop),
            gpu.upload_into(&answer(0), &mut x),
        ];
        for (refusal, name) in refusals.into_iter().zip(["x", "lower", "array", "array"]) {
            assert!(
                matches!(refusal, Err(Error::UnusableBuffer { array, reason, .. }) if array == name && reason.contains(phrase))
            );
        }
        assert_eq!(owner.download(&x).unwrap(), multiplied(&answer(1)));
    }
    plan.solve_in_place(matrix.get(), &mut own).unwrap();
    assert_close(&gpu.download(&own).unwrap(), &answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn foreign_buffers_may_touch_but_not_overlap() {
    let gpu = Gpu::new(0).unwrap();
    let before = [multiplied(&answer(1)), vec![0.0; LEN + 1]].concat();
    let (matrix, memory) = (Matrix::new(&gpu), gpu.upload(&before).unwrap());
    let start = memory.device_ptr(gpu.stream()).0;
    // SAFETY: every window is inside `memory`, which only this stream uses.
    let at = |bytes: usize| unsafe { ForeignBuffer::<f32>::new(start + bytes as u64, LEN) };
    let mut plan = gpu.plan(&problem()).unwrap();

    for (rhs, x) in [(0, 0), (0, 4 * LEN - 4), (4 * LEN - 4, 0)] {
        assert!(matches!(
            plan.solve(matrix.get(), &at(rhs), &mut at(x)),
            Err(Error::OverlappingBuffers { array: "x", other: "rhs", .. })
        ));
    }
    let diag = at(4 * LEN);
    let over_x = Tridiagonal::new(&matrix.off, &diag, &matrix.off);
    let overlapping = plan.solve(over_x, &at(0), &mut at(4 * LEN));
    assert!(matches!(overlapping, Err(Error::OverlappingBuffers { array: "x", other: "diag", .. })));
    let misaligned = plan.solve(matrix.get(), &at(0), &mut at(4 * LEN + 2));
    assert!(matches!(misaligned, Err(Error::UnusableBuffer { array: "x", .. })));
    assert_eq!(gpu.download(&memory).unwrap(), before);

    plan.solve(matrix.get(), &at(0), &mut at(4 * LEN)).unwrap();
    assert_close(&gpu.download(&memory).unwrap()[LEN..2 * LEN], &answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn statuses_can_be_read_on_the_device() {
    let gpu = Gpu::new(0).unwrap();
    let mut values = multiplied(&answer(1));
    values[5 * N] = f32::NAN;
    let mut plan = gpu.plan(&problem().in_place()).unwrap();
    plan.solve_in_place(Matrix::new(&gpu).get(), &mut gpu.upload(&values).unwrap()).unwrap();
    let mut expected = [Status::Solved as u8; BATCH];
    expected[5] = Status::NonFinite as u8;
    assert_eq!(gpu.stream().clone_dtoh(&plan.device_status().unwrap()).unwrap(), expected);

    let unchecked = gpu.plan(&problem().with_accuracy(Accuracy::Unchecked)).unwrap();
    assert!(matches!(unchecked.device_status(), Err(Error::NoStatus { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn the_per_thread_stream_and_its_buffers_are_refused() {
    let [gpu] = streams();
    let per_thread = gpu.stream().context().per_thread_stream();
    // The stream must see no work, not even a free: driver 580 can deadlock as a thread that has used it exits.
    let memory = gpu.zeros::<f32>(LEN).unwrap();
    let address = memory.device_ptr(gpu.stream()).0;
    // SAFETY: the memory holds that many values, and this second owner is never dropped.
    let array = ManuallyDrop::new(unsafe { per_thread.upgrade_device_ptr(address, LEN) }.into());
    let refusal = gpu.download::<f32>(&array);
    assert!(matches!(refusal, Err(Error::UnusableBuffer { reason, .. }) if reason.contains("per-thread")));
    assert!(matches!(Gpu::on_stream(per_thread), Err(Error::InvalidRequest { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn a_later_read_does_not_let_a_write_overtake_an_earlier_one() {
    // The input belongs to the first stream.
    for (slow, writer) in [(1, 0), (0, 1), (1, 2)] {
        let gpus = streams::<4>();
        let (slow, writer, quick) = (&gpus[slow], &gpus[writer], &gpus[3]);
        let (matrix, mut input, mut x) = (Matrix::new(slow), rhs(&gpus[0], 2), rhs(slow, 0));
        let mut plan = slow.plan(&problem()).unwrap();
        // A kernel's first launch may wait for the whole device.
        plan.solve(matrix.get(), &matrix.diag, &mut x).unwrap();
        stall(slow);
        plan.solve(matrix.get(), &input, &mut x).unwrap();
        quick.download(&input).unwrap();
        writer.upload_into(&[0.0; LEN], &mut input).unwrap();
        assert_close(&slow.download(&x).unwrap(), &answer(2));
    }
}
