//! The work between the solves that bound an error. Mirrors kernels/solve/error_bound.cu.

use super::config::{self, Method};
use super::systems::{Strided, Systems};
use super::traits::systems_first;
use crate::cuda::Gpu;
use crate::cuda::driver::{Family, Kernel, Launch, Source, mirrored, same_layout, same_values};
use crate::cuda::memory::{Access, DeviceHandle};
use crate::cuda::solve::Call;
use crate::device::Estimator;
use crate::error_bound::Stage;
use crate::problem::{Bound, Given, Spec};
use crate::{Accuracy, Result};

const THREADS: usize = 256;
/// With this many threads the device is busy, so interleaved systems are given no more than that takes.
const ENOUGH_THREADS: usize = 1 << 16;

static ERROR_BOUND: Family = Family { file: "solve/error_bound.cu", mirrors };

fn mirrors() -> String {
    let stages = [
        ("STARTING", Stage::Start as usize),
        ("MEASURING", Stage::Measure as usize),
        ("PICKING", Stage::Pick as usize),
        ("LEVELLING", Stage::Level as usize),
        ("ALTERNATING", Stage::Alternate as usize),
    ];
    same_layout::<Parameters>("Parameters") + &same_values(&stages)
}

mirrored! {
    struct Parameters {
        systems: Systems,
        bounds: u64,
        batch: i64,
        lanes: u32,
        stage: u32,
    }
}

pub struct GpuEstimator {
    gpu: Gpu,
    /// `None` for a problem with no systems.
    ready: Option<(Kernel, Launch, Parameters)>,
}

fn source(spec: &Spec) -> Source {
    let spec = &Spec { accuracy: Accuracy::Unchecked, ..spec.clone() };
    config::source(&ERROR_BOUND, spec, false, Method::Pivoting).constant("THREADS", THREADS)
}

impl GpuEstimator {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let prepare = || -> Result<_> {
            let most_lanes = if systems_first(spec) { ENOUGH_THREADS / spec.batch } else { THREADS };
            let lanes = 1 << (spec.n / 4).min(most_lanes).clamp(1, THREADS).ilog2();
            let systems = Systems::new(spec, &Strided::operands(spec))?;
            let parameters =
                Parameters { systems, batch: spec.batch as i64, lanes: lanes as u32, ..Default::default() };
            let launch = Launch::new(spec.batch.div_ceil(THREADS / lanes), THREADS, 0)?;
            Ok((gpu.context()?.kernel(source(spec))?, launch, parameters))
        };
        Ok(Self { gpu: gpu.clone(), ready: (spec.batch > 0).then(prepare).transpose()? })
    }
}

impl Estimator<Gpu> for GpuEstimator {
    unsafe fn advance(
        &mut self,
        _: &Spec,
        stage: Stage,
        buffers: &Given<Bound<DeviceHandle>>,
        bounds: &Bound<DeviceHandle>,
    ) -> Result<()> {
        let (kernel, launch, planned) = self.ready.as_ref().expect("there are systems");
        let (stream, mut access) = (self.gpu.enter()?, Access::new(&self.gpu));
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. The weights are the plan's own, so its
        // stream orders their uses.
        unsafe {
            let (origins, bounds) = (access.origins(buffers)?, access.origin(bounds, true)?);
            let systems = planned.systems.at(&Call::new(stream, &origins), 0, 0);
            kernel.launch(stream, *launch, &Parameters { systems, bounds, stage: stage as u32, ..*planned })
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    use crate::{ElementType, Layout, Problem};

    let batch = |element| Problem::of_type(element, Layout::strided(9, 9));
    let problems = [batch(ElementType::F32).with_ranges(), batch(ElementType::C64).periodic().with_shift()];
    let source = |problem| source(&Spec::for_error_bounds(problem).unwrap()[0]);
    crate::cuda::driver::assert_compiles(|_| problems.iter().map(source).collect());
}
