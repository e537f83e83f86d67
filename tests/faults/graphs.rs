//! Capture and replay.

use tribatch::ElementType::{F32, I16};
use tribatch::cuda::{DeviceArray, Graph, GraphBuffer, GraphBuilder};
use tribatch::cudarc::driver::sys::CUgraphInstantiate_flags as Flags;
use tribatch::cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;
use tribatch::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL as THREAD_LOCAL;
use tribatch::cudarc::driver::{DriverError, LaunchConfig, PushKernelArg};
use tribatch::{
    Arguments, Boundary, Device, Error, Gpu, Layout, Operand, Pentadiagonal, Plan, Problem, Reorder, Status,
    Strategy, Tridiagonal, View,
};

use crate::fixture::{
    BATCH, LEN, Matrix, N, answer, assert_close, assert_solves, multiplied, problem, rhs, stall, streams,
};

type Array = GraphBuffer<DeviceArray<f32>>;

fn solving<'a>(gpu: &Gpu, plan: &'a Plan<Gpu>, matrix: &'a Matrix<Gpu>, x: &'a Array) -> GraphBuilder<'a> {
    let mut builder = GraphBuilder::new(gpu);
    builder.solve_in_place(plan, matrix.get(), x).unwrap();
    builder
}

fn replay(gpu: &Gpu, graph: &mut Graph<'_>, x: &Array, rhs: &[f32]) -> Vec<f32> {
    gpu.stream().memcpy_htod(rhs, &mut **x.lock()).unwrap();
    graph.launch().unwrap();
    gpu.download(&x.lock()).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_every_strategy_replays_on_new_data_and_counts_failures() {
    let gpu = Gpu::new(0).unwrap();
    let matrix = Matrix::new(&gpu);
    for &strategy in Strategy::ALL {
        println!("{strategy}");
        let mut plan = gpu.plan(&problem().in_place().with_strategy(strategy)).unwrap();
        let x = GraphBuffer::new(rhs(&gpu, 0));
        let mut builder = solving(&gpu, &plan, &matrix, &x);
        builder.solve_in_place(&plan, matrix.get(), &x).unwrap();
        let mut graph = builder.build().unwrap();
        assert!(matches!(plan.status(), Err(Error::NoStatus { .. })));
        assert_eq!(gpu.download(&x.lock()).unwrap(), multiplied(&answer(0)));

        for seed in 1..3 {
            let mut values = multiplied(&multiplied(&answer(seed)));
            values[LEN - 1] = f32::INFINITY;
            assert_close(&replay(&gpu, &mut graph, &x, &values)[..LEN - N], &answer(seed)[..LEN - N]);
            assert!(plan.status().unwrap().unsolved().eq([(BATCH - 1, Status::NonFinite)]));
            assert_eq!(plan.failures(), Ok(2 * seed as u64));
        }
        drop(graph);
        let mut x = rhs(&gpu, 3);
        plan.solve_in_place(matrix.get(), &mut x).unwrap();
        assert_close(&gpu.download(&x).unwrap(), &answer(3));
    }
    assert!(!gpu.stream().context().is_in_multi_stream_mode());
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_reorder_and_a_kernel_of_ones_own_feed_a_solve() {
    let gpu = Gpu::new(0).unwrap();
    let plan = gpu.plan(&problem()).unwrap();
    let widen = gpu.plan_reorder(&Reorder::deinterleave(N, BATCH, I16, F32)).unwrap();
    let source = r#"extern "C" __global__ void fill(float* to, const float* from) {
        to[blockIdx.x * blockDim.x + threadIdx.x] = *from;
    }"#;
    let module = gpu.stream().context().load_module(tribatch::cudarc::nvrtc::compile_ptx(source).unwrap());
    let fill = module.unwrap().load_function("fill").unwrap();
    let launch =
        LaunchConfig { grid_dim: (BATCH as u32, 1, 1), block_dim: (N as u32, 1, 1), shared_mem_bytes: 0 };

    let values = multiplied(&answer(1));
    let raw: Vec<_> = (0..LEN).map(|at| values[at % BATCH * N + at / BATCH] as i16).collect();
    let (raw, off) = (gpu.upload(&raw).unwrap(), Matrix::new(&gpu).off);
    let constants = gpu.upload(&[9.0f32, 4.0]).unwrap();
    let four = View::new(&constants, Layout::new(1, &[], &[]).unwrap()).unwrap();
    let [diag, rhs, x] = [(); 3].map(|()| GraphBuffer::new(gpu.zeros::<f32>(LEN).unwrap()));

    let mut builder = GraphBuilder::new(&gpu);
    builder.reorder(&widen, &raw, &rhs).unwrap();
    // SAFETY: the kernel fills `diag` from one value, and outlives the download below.
    let added = unsafe {
        builder.custom([&diag, &four], |stream, [to, from]| {
            stream.launch_builder(&fill).arg(&to).arg(&from).launch(launch).map(drop)
        })
    };
    added.unwrap();
    builder.solve(&plan, Tridiagonal::new(&off, &diag, &off), &rhs, &x).unwrap();
    builder.build().unwrap().launch().unwrap();
    assert_close(&gpu.download(&x.into_inner()).unwrap(), &answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_launch_is_ordered_with_other_streams_and_outlives_its_graph() {
    let [gpu, other] = streams();
    let (matrix, fresh, x) = (Matrix::new(&other), rhs(&other, 4), GraphBuffer::new(rhs(&other, 0)));
    let plan = gpu.plan(&problem().in_place()).unwrap();
    let mut graph = solving(&gpu, &plan, &matrix, &x).build().unwrap();
    stall(&other);
    other.stream().memcpy_dtod(&*fresh, &mut **x.lock()).unwrap();
    graph.launch().unwrap();
    assert_close(&other.download(&x.lock()).unwrap(), &answer(4));

    other.stream().memcpy_dtod(&*fresh, &mut **x.lock()).unwrap();
    stall(&gpu);
    graph.launch().unwrap();
    drop(graph);
    drop((plan, matrix));
    let _zeros: Vec<_> = (0..16).map(|_| other.zeros::<f32>(LEN).unwrap()).collect();
    assert_close(&other.download(&x.lock()).unwrap(), &answer(4));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_refused_steps_and_launches_leave_the_graph_usable() {
    let [gpu, other] = streams();
    let (matrix, x) = (Matrix::new(&gpu), GraphBuffer::new(rhs(&gpu, 0)));
    let short = GraphBuffer::new(gpu.zeros::<f32>(LEN - 1).unwrap());
    let [plan, elsewhere] = [&gpu, &other].map(|gpu| gpu.plan(&problem().in_place()).unwrap());
    let mut builder = solving(&gpu, &plan, &matrix, &x);
    let over_x = Tridiagonal::new(&matrix.off, &x, &matrix.off);
    assert!(matches!(builder.solve_in_place(&plan, over_x, &x), Err(Error::OverlappingBuffers { .. })));
    assert!(matches!(builder.solve_in_place(&plan, matrix.get(), &short), Err(Error::LengthMismatch { .. })));
    assert!(matches!(
        builder.solve_in_place(&elsewhere, matrix.get(), &x),
        Err(Error::InvalidRequest { .. })
    ));
    let mut graph = builder.build().unwrap();

    let mut refused_for = |phrase| matches!(graph.launch(), Err(Error::UnusableBuffer { array: "x", reason, .. }) if reason.contains(phrase));
    let guard = x.lock();
    assert!(refused_for("locked"));
    drop(guard);
    for len in [LEN, 1] {
        let recorded = std::mem::replace(&mut *x.lock(), gpu.zeros(len).unwrap());
        assert!(refused_for("replaced"));
        *x.lock() = recorded;
    }
    assert_close(&replay(&gpu, &mut graph, &x, &multiplied(&answer(5))), &answer(5));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_step_that_fails_ends_the_capture() {
    let gpu = Gpu::new(0).unwrap();
    let mut builder = GraphBuilder::new(&gpu);
    // SAFETY: it queues nothing.
    unsafe { builder.custom([], |_, []| Err(DriverError(CUDA_ERROR_INVALID_VALUE))) }.unwrap();
    assert!(matches!(builder.build(), Err(Error::Cuda { code: 1, .. })));
    assert_solves(&gpu);
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_graph_of_an_empty_problem_launches() {
    let gpu = Gpu::new(0).unwrap();
    let plan = gpu.plan(&Problem::<f32>::new(Layout::strided(0, 3)).in_place()).unwrap();
    let matrix = Matrix { off: gpu.zeros(0).unwrap(), diag: gpu.zeros(0).unwrap() };
    let x = GraphBuffer::new(gpu.zeros(0).unwrap());
    solving(&gpu, &plan, &matrix, &x).build().unwrap().launch().unwrap();
    assert_eq!(plan.status().unwrap().as_slice(), [Status::Solved; 3]);
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_callers_capture_refuses_safe_calls_and_takes_recorded_steps() {
    let [gpu] = streams();
    let (matrix, x, mut y) = (Matrix::new(&gpu), GraphBuffer::new(rhs(&gpu, 6)), rhs(&gpu, 0));
    let [plan, mut direct] = [(); 2].map(|()| gpu.plan(&problem().in_place()).unwrap());
    let mut copy = gpu.plan_reorder(&Reorder::interleave(N, BATCH, F32, F32)).unwrap();
    let mut graph = solving(&gpu, &plan, &matrix, &x).build().unwrap();
    let steps = solving(&gpu, &plan, &matrix, &x);
    let mut on_host = gpu.plan_host(&problem().in_place()).unwrap();

    gpu.stream().begin_capture(THREAD_LOCAL).unwrap();
    let refusals = [
        on_host.solve_in_place(Matrix::new(&tribatch::Cpu::new()).get(), &mut answer(0)),
        gpu.plan_host(&problem()).map(drop),
        // SAFETY: it is never used.
        unsafe { gpu.pinned_zeros::<f32>(1) }.map(drop),
        direct.solve_in_place(matrix.get(), &mut y),
        direct.failures().map(drop),
        direct.reset_failures(),
        copy.run(&matrix.diag, &mut y),
        graph.launch(),
        gpu.plan(&problem()).map(drop),
        gpu.plan(&problem().with_strategy(Strategy::CUSPARSE_STRIDED)).map(drop),
        gpu.plan_reorder(&Reorder::interleave(N, BATCH, F32, F32)).map(drop),
        gpu.upload(&[1.0f32]).map(drop),
        gpu.download(&y).map(drop),
        gpu.synchronize(),
    ];
    // SAFETY: the graph runs on the plan's stream, and everything outlives the download below.
    unsafe { steps.enqueue(gpu.stream()) }.unwrap();
    let own = gpu.stream().end_capture(Flags(0)).unwrap().unwrap();
    assert!(refusals.iter().all(|each| matches!(each, Err(Error::StreamIsCapturing { .. }))), "{refusals:?}");

    assert_eq!(gpu.download(&x.lock()).unwrap(), multiplied(&answer(6)));
    own.launch().unwrap();
    assert_close(&gpu.download(&x.lock()).unwrap(), &answer(6));
    plan.status().unwrap().all_solved().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_buffer_of_a_capturing_stream_is_refused() {
    let [gpu, owner] = streams();
    let (matrix, mut x) = (Matrix::new(&gpu), rhs(&owner, 1));
    let mut plan = gpu.plan(&problem().in_place()).unwrap();
    owner.stream().begin_capture(THREAD_LOCAL).unwrap();
    let refusal = plan.solve_in_place(matrix.get(), &mut x);
    owner.stream().end_capture(Flags(0)).unwrap();
    assert!(matches!(refusal, Err(Error::StreamIsCapturing { .. })), "{refusal:?}");
    plan.solve_in_place(matrix.get(), &mut x).unwrap();
    assert_close(&gpu.download(&x).unwrap(), &answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn a_product_and_a_solve_in_one_graph_undo_each_other() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, plan, product) =
        (Matrix::new(&gpu), gpu.plan(&problem()).unwrap(), gpu.plan_apply(&problem()).unwrap());
    let [x, y] = [1, 0].map(|seed| GraphBuffer::new(gpu.upload(&answer(seed)).unwrap()));
    let mut builder = GraphBuilder::new(&gpu);
    builder
        .apply_with(
            &product,
            2.0,
            0.0,
            y.arguments().with_matrix(matrix.get()).with(tribatch::Operand::Rhs, &x),
        )
        .unwrap();
    builder.solve(&plan, matrix.get(), &y, &x).unwrap();
    let mut doubling = builder.build().unwrap();
    (0..3).for_each(|_| doubling.launch().unwrap());
    let expected: Vec<_> = answer(1).iter().map(|value| 8.0 * value).collect();
    assert_close(&gpu.download(&x.lock()).unwrap(), &expected);
}

#[test]
#[ignore = "needs a GPU"]
fn a_ragged_step_with_two_sides_replays() {
    let gpu = Gpu::new(0).unwrap();
    let line = Problem::<f32>::new(Layout::c_order(&[9]).unwrap())
        .with_layout(Operand::Conductance, Layout::scalar());
    let problem = line.with_conductances([Boundary::Insulated; 2]).with_step().with_sides(2).in_place();
    let (plan, one) = (gpu.plan_ragged(&problem, &[0, 2, 9]).unwrap(), gpu.upload(&[1.0f32]).unwrap());
    let [heat, salt] = [8.0f32, 16.0]
        .map(|first| GraphBuffer::new(gpu.upload(&[first, 0., 3., 3., 3., 3., 3., 3., 3.]).unwrap()));
    let step = || heat.arguments().with(Operand::Conductance, &one).with_step(0.5, 0.0);

    let (mut plain, mut builder) = (gpu.zeros::<f32>(9).unwrap(), GraphBuilder::new(&gpu));
    let refusal = builder.solve_ragged(&plan, step().with_side(Arguments::new(&mut plain)));
    assert!(matches!(refusal, Err(Error::UnusableBuffer { .. })), "{refusal:?}");
    builder.solve_ragged(&plan, step().with_side(salt.arguments())).unwrap();
    let mut graph = builder.build().unwrap();
    (0..2).for_each(|_| graph.launch().unwrap());
    // Each step halves the difference between the first two cells.
    assert_close(&gpu.download(&heat.lock()).unwrap(), &[5., 3., 3., 3., 3., 3., 3., 3., 3.]);
    assert_close(&gpu.download(&salt.lock()).unwrap(), &[10., 6., 3., 3., 3., 3., 3., 3., 3.]);
    assert_eq!(plan.status().unwrap().as_slice(), [Status::Solved; 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_matrix_squared_replays_as_five_diagonals() {
    let gpu = Gpu::new(0).unwrap();
    let diag = Vec::from_iter((0..LEN).map(|at| if (1..N - 1).contains(&(at % N)) { 18.0 } else { 17.0 }));
    let [outer, off, diag] = [&[1.0f32; LEN][..], &[-8.0; LEN], &diag].map(|all| gpu.upload(all).unwrap());
    let plan = gpu.plan(&problem().pentadiagonal().in_place()).unwrap();
    let (x, mut builder) = (GraphBuffer::new(rhs(&gpu, 0)), GraphBuilder::new(&gpu));
    builder.solve_in_place(&plan, Pentadiagonal::new(&outer, &off, &diag, &off, &outer), &x).unwrap();
    let mut graph = builder.build().unwrap();
    for answer in [1, 2].map(answer) {
        assert_close(&replay(&gpu, &mut graph, &x, &multiplied(&multiplied(&answer))), &answer);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_matrix_cut_into_blocks_replays() {
    let gpu = Gpu::new(0).unwrap();
    let blocks = [[0.0f32, -1., 0., 0.], [4., -1., -1., 4.], [0., 0., -1., 0.]];
    let [lower, diag, upper] = blocks.map(|block| gpu.upload(&block.repeat(LEN / 2)).unwrap());
    let pairs = Problem::<f32>::new(Layout::c_order(&[BATCH, N / 2, 2]).unwrap());
    let plan = gpu.plan(&pairs.with_blocks().in_place()).unwrap();
    let (x, mut builder) = (GraphBuffer::new(rhs(&gpu, 0)), GraphBuilder::new(&gpu));
    builder.solve_in_place(&plan, Tridiagonal::new(&lower, &diag, &upper), &x).unwrap();
    let mut graph = builder.build().unwrap();
    for answer in [1, 2].map(answer) {
        assert_close(&replay(&gpu, &mut graph, &x, &multiplied(&answer)), &answer);
    }
}
