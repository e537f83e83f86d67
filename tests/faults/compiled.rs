//! Compiled plans, which are given a stream, addresses and a workspace with each call.

use tribatch::ElementType::F32;
use tribatch::cuda::{CompiledPlan, DeviceArray, GraphBuffer, GraphBuilder, Workspace};
use tribatch::cudarc::driver::DevicePtr;
use tribatch::cudarc::driver::sys::CUgraphInstantiate_flags as Flags;
use tribatch::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL as THREAD_LOCAL;
use tribatch::{
    Accuracy, Arguments, Device, Element, Error, Gpu, Layout, Operand, Problem, Result, Status, Strategy,
    Tridiagonal, View, ViewMut,
};

use crate::fixture::{BATCH, Matrix, N, answer, assert_close, problem, rhs, streams};

pub fn address<E: Element>(gpu: &Gpu, array: &DeviceArray<E>) -> u64 {
    array.device_ptr(gpu.stream()).0
}

/// Memory that no solve could mistake for cleared counters or for empty tile states.
pub fn garbage(gpu: &Gpu, compiled: &CompiledPlan) -> DeviceArray<u8> {
    gpu.upload(&vec![0x5a; compiled.workspace_bytes()]).unwrap()
}

/// Solves in place, with the addresses of the off-diagonals, the diagonal and `x`.
pub fn enqueue(
    gpu: &Gpu,
    compiled: &CompiledPlan,
    layout: Layout,
    arrays: [u64; 3],
    workspace: Workspace,
) -> Result<()> {
    let [off, diag, x] = arrays.map(|address| address as *mut u8);
    // SAFETY: each test keeps its arrays, its workspace and its plan until it has waited for the stream.
    unsafe {
        let (off, diag) = (View::from_raw_parts(off, F32, layout)?, View::from_raw_parts(diag, F32, layout)?);
        let mut x = ViewMut::from_raw_parts(x, F32, layout)?;
        let arguments =
            Arguments::new(&mut x).with([Operand::Lower, Operand::Upper], &off).with(Operand::Diag, &diag);
        compiled.enqueue(gpu.stream().cu_stream(), arguments, workspace)
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_compiled_plan_gives_a_plans_bits_on_any_stream() {
    let named = |name: &str| name.parse::<Strategy>().unwrap();
    for (n, strategy, accuracy) in [
        (N, Strategy::NATIVE, Accuracy::Verified),
        (N, Strategy::NATIVE, Accuracy::Pivoted),
        (N, Strategy::CUSPARSE_STRIDED, Accuracy::Verified),
        (3000, named("native/r9-s1-o32"), Accuracy::Verified),
    ] {
        let ([maker, others @ ..], layout) = (streams::<3>(), Layout::strided(n, 3));
        let problem =
            Problem::of_type(F32, layout).in_place().with_strategy(strategy).with_accuracy(accuracy);
        // The second system needs pivoting, and the third has no answer.
        let diag: Vec<f32> = [4.0, 0.0, f32::NAN].iter().flat_map(|&entry| vec![entry; n]).collect();
        let start: Vec<f32> = (0..3 * n).map(|at| (at % 7) as f32).collect();
        let (off, diag) = (maker.upload(&vec![-1.0f32; 3 * n]).unwrap(), maker.upload(&diag).unwrap());
        let (mut plan, mut x) = (maker.plan(&problem).unwrap(), maker.upload(&start).unwrap());
        plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x).unwrap();
        let statuses = plan.status().unwrap();
        assert_eq!(statuses.as_slice(), [Status::Solved, Status::Solved, Status::NonFinite]);
        let bits = |gpu: &Gpu, x| gpu.download(x).unwrap().into_iter().map(f32::to_bits).collect::<Vec<_>>();
        let expected = bits(&maker, &x);

        let compiled = maker.compile(&problem).unwrap();
        assert_eq!(compiled.strategy(), plan.strategy());
        // Nothing that the compiled plan needs belongs to the stream that it was made on.
        drop((plan, maker));
        let lent = others
            .each_ref()
            .map(|gpu| (garbage(gpu, &compiled), [(); 2].map(|()| gpu.upload(&start).unwrap())));
        for (round, workspace) in [Workspace::fresh, Workspace::reused].into_iter().enumerate() {
            for (gpu, (scratch, xs)) in others.iter().zip(&lent) {
                let arrays = [&off, &diag, &xs[round]].map(|array| address(gpu, array));
                enqueue(gpu, &compiled, layout, arrays, workspace(address(gpu, scratch), scratch.len()))
                    .unwrap();
            }
            for (gpu, (scratch, xs)) in others.iter().zip(&lent) {
                assert_eq!(bits(gpu, &xs[round]), expected, "{compiled:?}");
                let codes = gpu.download(scratch).unwrap();
                assert!(
                    codes
                        .into_iter()
                        .zip(statuses.as_slice())
                        .all(|(code, &own)| Status::from_code(code) == Some(own))
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_compiled_plan_joins_the_callers_capture() {
    for strategy in [Strategy::NATIVE, Strategy::CUSPARSE_STRIDED] {
        let [gpu] = streams();
        let compiled = gpu.compile(&problem().in_place().with_strategy(strategy)).unwrap();
        let (matrix, mut x, mut scratch) = (Matrix::new(&gpu), rhs(&gpu, 0), garbage(&gpu, &compiled));
        let arrays = [&matrix.off, &matrix.diag, &x].map(|array| address(&gpu, array));
        let workspace = Workspace::fresh(address(&gpu, &scratch), scratch.len());

        gpu.stream().begin_capture(THREAD_LOCAL).unwrap();
        enqueue(&gpu, &compiled, Layout::strided(N, BATCH), arrays, workspace).unwrap();
        let graph = gpu.stream().end_capture(Flags(0)).unwrap().unwrap();
        for seed in [1, 2] {
            gpu.upload_into(&gpu.download(&rhs(&gpu, seed)).unwrap(), &mut x).unwrap();
            gpu.upload_into(&vec![0x5a; scratch.len()], &mut scratch).unwrap();
            graph.launch().unwrap();
            assert_close(&gpu.download(&x).unwrap(), &answer(seed));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn systems_of_no_rows_are_solved() {
    let (gpu, layout) = (Gpu::new(0).unwrap(), Layout::strided(0, 5));
    let compiled = gpu.compile(&Problem::of_type(F32, layout).in_place()).unwrap();
    let scratch = garbage(&gpu, &compiled);
    enqueue(&gpu, &compiled, layout, [0; 3], Workspace::fresh(address(&gpu, &scratch), scratch.len()))
        .unwrap();
    assert_eq!(gpu.download(&scratch).unwrap()[..5], [Status::Solved as u8; 5]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_compiled_plan_refuses_misuse_before_it_writes() {
    let (gpu, layout) = (Gpu::new(0).unwrap(), Layout::strided(N, BATCH));
    let compiled = gpu.compile(&problem().in_place()).unwrap();
    let (matrix, mut x, scratch) = (Matrix::new(&gpu), rhs(&gpu, 1), garbage(&gpu, &compiled));
    let [off, diag, at_x] = [&matrix.off, &matrix.diag, &x].map(|array| address(&gpu, array));
    let (start, bytes) = (address(&gpu, &scratch), scratch.len());
    let run =
        |x, start, bytes| enqueue(&gpu, &compiled, layout, [off, diag, x], Workspace::fresh(start, bytes));

    assert!(matches!(run(at_x, start, bytes - 1), Err(Error::LengthMismatch { array: "workspace", .. })));
    assert!(matches!(run(at_x, start + 16, bytes), Err(Error::UnusableBuffer { array: "workspace", .. })));
    assert!(matches!(run(at_x, 0, bytes), Err(Error::UnusableBuffer { array: "workspace", .. })));
    assert!(matches!(run(at_x, diag, bytes), Err(Error::OverlappingBuffers { .. })));
    assert!(matches!(run(diag, start, bytes), Err(Error::OverlappingBuffers { array: "x", .. })));
    let tracked = Arguments::new(&mut x).with_matrix(matrix.get());
    // SAFETY: everything outlives the downloads below.
    let refusal =
        unsafe { compiled.enqueue(gpu.stream().cu_stream(), tracked, Workspace::fresh(start, bytes)) };
    assert!(matches!(refusal, Err(Error::UnusableBuffer { .. })), "{refusal:?}");
    assert_eq!(gpu.download(&x).unwrap(), gpu.download(&rhs(&gpu, 1)).unwrap());
    assert!(gpu.download(&scratch).unwrap().iter().all(|&byte| byte == 0x5a));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_graph_takes_arguments_whose_solution_is_a_graph_buffer() {
    let gpu = Gpu::new(0).unwrap();
    let (plan, matrix) = (gpu.plan(&problem().in_place()).unwrap(), Matrix::new(&gpu));
    let (mut plain, x) = (rhs(&gpu, 1), GraphBuffer::new(rhs(&gpu, 2)));
    let mut builder = GraphBuilder::new(&gpu);
    let refusal = builder.solve_with(&plan, Arguments::new(&mut plain).with_matrix(matrix.get()));
    assert!(matches!(refusal, Err(Error::UnusableBuffer { array: "x", .. })), "{refusal:?}");
    builder.solve_with(&plan, x.arguments().with_matrix(matrix.get())).unwrap();
    builder.build().unwrap().launch().unwrap();
    assert_close(&gpu.download(&x.lock()).unwrap(), &answer(2));
}
