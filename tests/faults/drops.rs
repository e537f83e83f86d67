//! Whatever holds the driver's resources gives them back, on any thread and whichever context is current.

use std::thread;

use tribatch::ElementType::F32;
use tribatch::cuda::{GraphBuffer, GraphBuilder};
use tribatch::cudarc::driver::DriverError;
use tribatch::cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;
use tribatch::{Accuracy, Device, Error, Gpu, Layout, Problem, Reorder, Strategy};

use crate::child::split;
use crate::fixture::{BATCH, Matrix, N, assert_solves, problem, rhs};
use crate::memory::bytes_in_use;

/// An array and a plan, on the mock driver. The plan has no systems, so it has scratch but no kernels.
fn owners(gpu: &Gpu) -> impl Send + use<> {
    let owners =
        (gpu.zeros::<f32>(8).unwrap(), gpu.plan(&Problem::<f32>::new(Layout::strided(4, 0))).unwrap());
    assert!(live_allocations(gpu) >= 2);
    owners
}

/// It fails if a free has left an error in the context.
fn live_allocations(gpu: &Gpu) -> usize {
    gpu.stream().context().mem_get_info().unwrap().0
}

fn drop_on_a_new_thread(owner: impl Send) {
    thread::scope(|scope| scope.spawn(move || drop(owner)).join().unwrap());
}

fn leave_an_error(gpu: &Gpu) {
    gpu.stream().context().record_err(Err::<(), _>(DriverError(CUDA_ERROR_INVALID_VALUE)));
}

#[test]
fn a_thread_without_a_context_frees_what_it_drops() {
    split(
        |child| child.with_mock_driver(13_000, 8).passes(),
        || {
            let gpu = Gpu::new(0).unwrap();
            drop_on_a_new_thread(owners(&gpu));
            assert_eq!(live_allocations(&gpu), 0);
        },
    );
}

#[test]
fn memory_is_freed_on_its_own_gpu_while_another_is_current() {
    split(
        |child| child.with_mock_driver(13_000, 8).passes(),
        || {
            let gpus = [0, 1].map(|ordinal| Gpu::new(ordinal).unwrap());
            drop(gpus.each_ref().map(owners));
            assert_eq!(gpus.each_ref().map(live_allocations), [0, 0]);
        },
    );
}

#[test]
fn an_error_that_is_waiting_neither_stops_a_free_nor_is_lost_to_it() {
    split(
        |child| child.with_mock_driver(13_000, 8).passes(),
        || {
            let gpu = Gpu::new(0).unwrap();
            let owners = owners(&gpu);
            leave_an_error(&gpu);
            drop_on_a_new_thread(owners);
            assert!(matches!(gpu.zeros::<f32>(1), Err(Error::Cuda { code: 1, .. })));
            assert_eq!(live_allocations(&gpu), 0);
        },
    );
}

/// Makes one of each kind of owner, and hands it to `dispose`.
fn make_every_owner(gpu: &Gpu, dispose: impl Fn(Box<dyn Send + '_>)) {
    let (matrix, x) = (Matrix::new(gpu), GraphBuffer::new(rhs(gpu, 1)));
    let mut pivoted = gpu.plan(&problem().with_accuracy(Accuracy::Pivoted)).unwrap();
    let plan = gpu.plan(&problem().in_place()).unwrap();
    let mut builder = GraphBuilder::new(gpu);
    builder.solve_in_place(&plan, matrix.get(), &x).unwrap();

    dispose(Box::new(builder.build().unwrap()));
    dispose(Box::new(pivoted.factor(matrix.get()).unwrap()));
    dispose(Box::new(gpu.plan_reorder(&Reorder::interleave(N, BATCH, F32, F32).demean()).unwrap()));
    dispose(Box::new(gpu.plan_host(&problem()).unwrap()));
    // SAFETY: it is never used.
    dispose(Box::new(unsafe { gpu.pinned_zeros::<f32>(1) }.unwrap()));
    dispose(Box::new(plan));
    dispose(Box::new(x));
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_every_owner_can_be_dropped_on_a_new_thread() {
    let gpu = Gpu::new(0).unwrap();
    let before = bytes_in_use(&gpu).0;
    make_every_owner(&gpu, |owner| {
        drop_on_a_new_thread(owner);
        gpu.synchronize().unwrap();
    });
    assert_eq!(bytes_in_use(&gpu).0, before);
    assert_solves(&gpu);
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_no_owner_swallows_an_error_that_is_waiting() {
    let gpu = Gpu::new(0).unwrap();
    make_every_owner(&gpu, |owner| {
        leave_an_error(&gpu);
        drop_on_a_new_thread(owner);
        assert!(matches!(gpu.synchronize(), Err(Error::Cuda { code: 1, .. })));
    });
}

/// The plan is the last to hold its `Gpu`, and so the kernels and the cuSPARSE handle.
#[test]
#[ignore = "needs a GPU"]
fn exclusive_a_cusparse_plan_and_its_gpu_can_be_dropped_on_a_new_thread() {
    let gpu = Gpu::new(0).unwrap();
    let before = bytes_in_use(&gpu).0;
    let problem = problem().with_strategy(Strategy::CUSPARSE_STRIDED);
    let plan = Gpu::on_stream(gpu.stream().clone()).unwrap().plan(&problem).unwrap();
    assert!(bytes_in_use(&gpu).0 > before);
    drop_on_a_new_thread(plan);
    assert_eq!(bytes_in_use(&gpu).0, before);
}
