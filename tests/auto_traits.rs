//! What may cross threads. A private field can take that away, which would break users' programs, so each case
//! here fails to compile instead.

use std::fmt::Debug;

use tribatch::{
    Arguments, Cpu, Device, Error, Factored, Layout, Plan, Problem, Reorder, ReorderPlan, Statuses, Strategy,
    Tridiagonal, View, ViewMut,
};

fn is_shareable<T: Debug + Send + Sync + Unpin>() {}

macro_rules! assert_shareable_on {
    ($device:ty) => {
        is_shareable::<($device, <$device as Device>::Array<f32>, Plan<$device>, ReorderPlan<$device>)>();
        is_shareable::<(
            tribatch::ApplyPlan<$device>,
            Factored<$device>,
            Tridiagonal<$device>,
            View<$device>,
            ViewMut<$device>,
            Arguments<$device>,
        )>();
    };
}

#[test]
fn descriptions_and_the_cpus_plans_are_send_and_sync() {
    is_shareable::<(Layout, Problem<f32>, Reorder, Strategy, Statuses, Error)>();
    assert_shareable_on!(Cpu);
}

#[cfg(feature = "cuda")]
#[test]
fn all_on_a_gpu_is_send_and_all_but_graphs_sync() {
    use tribatch::cuda::cusparse::{Gtsv2, InterleavedBatch, StridedBatch};
    use tribatch::cuda::{
        CompiledPlan, DeviceArray, ForeignBuffer, Graph, GraphBuffer, GraphBuilder, HostPlan, PinnedArray,
        SharedArray, StagingBuffer, Workspace,
    };
    use tribatch::tune::{Miss, Report};
    use tribatch::{Gpu, Tuner};

    fn is_movable<T: Debug + Send>() {}

    assert_shareable_on!(Gpu);
    is_shareable::<(Tuner, Report, ForeignBuffer<f32>, GraphBuffer<DeviceArray<f32>>)>();
    is_shareable::<(StridedBatch<f32>, InterleavedBatch<f32>, Gtsv2<f32>)>();
    is_shareable::<(HostPlan, PinnedArray<f32>, CompiledPlan, Workspace)>();
    is_shareable::<(SharedArray<f32>, StagingBuffer<f32>, Miss)>();
    is_movable::<(Graph, GraphBuilder)>();
}
