//! `y = alpha A x + beta y`. Mirrors kernels/solve/apply.cu.

use cudarc::driver::sys::CUstream;
use num_complex::Complex64;

use super::systems::{self, Method, OPERANDS, Strided, Systems};
use crate::apply::Product;
use crate::cuda::Gpu;
use crate::cuda::driver::{Divisor, Family, Kernel, Launch, Source, mirrored, same_layout};
use crate::cuda::memory::{Access, DeviceHandle};
use crate::cuda::solve::{Call, Origins, StatusBuffers};
use crate::device::Multiplier;
use crate::problem::{Operands, Spec};
use crate::{Accuracy, Layout, Operand, Result};

const THREADS: usize = 256;
/// The bytes of `y` for each thread. Fewer leave too few loads under way.
const BYTES_PER_THREAD: usize = 16;

static APPLY: Family = Family { file: "solve/apply.cu", mirrors: || same_layout::<Parameters>("Parameters") };

mirrored! {
    struct Axis {
        strides: [i64; OPERANDS],
        extent: i64,
        divisor: Divisor,
        unused: u32,
    }

    struct Parameters {
        systems: Systems,
        axes: [Axis; Layout::MAX_AXES],
        unknowns: i64,
        alpha: [f64; 2],
        beta: [f64; 2],
        reads_y: u32,
        unused: u32,
    }
}

/// How the kernel goes through a problem's unknowns.
struct Walk {
    /// Fastest first. `None` is the rows, and any other is a batch axis.
    order: Vec<Option<usize>>,
    is_wide: bool,
    per_thread: usize,
}

impl Walk {
    fn new(spec: &Spec) -> Self {
        let mut order: Vec<_> = (0..spec.batch_axes.len()).map(Some).chain([None]).collect();
        order.sort_by_key(|&axis| Self::along(spec, axis).1[Operand::Solution].unsigned_abs());
        // A shifted row, and a block's last threads, go a little past the end.
        let mut counts = spec.arrays.values().map(|array| array.reach.len()).chain([spec.n * spec.batch]);
        let is_wide = counts.any(|count| count >= 1 << 30);
        Self { order, is_wide, per_thread: (BYTES_PER_THREAD / spec.arithmetic.size()).max(2) }
    }

    /// The extent and the strides.
    fn along(spec: &Spec, axis: Option<usize>) -> (usize, Operands<isize>) {
        match axis {
            Some(axis) => (spec.batch_axes[axis].extent, spec.batch_axes[axis].strides),
            None => (spec.n, spec.arrays.map(|_, array| array.row_stride)),
        }
    }

    fn axes(&self, spec: &Spec) -> [Axis; Layout::MAX_AXES] {
        let mut axes = [Axis::default(); Layout::MAX_AXES];
        for (axis, &of_spec) in axes.iter_mut().zip(&self.order) {
            let (extent, strides) = Self::along(spec, of_spec);
            strides.iter().for_each(|(operand, &stride)| axis.strides[operand as usize] = stride as i64);
            (axis.extent, axis.divisor) =
                (extent as i64, Divisor::new(if self.is_wide { 1 } else { extent }));
        }
        axes
    }

    fn source(&self, spec: &Spec) -> Source {
        let axes = self.axes(spec);
        let is_alike =
            |one: usize, other: usize| axes.iter().all(|axis| axis.strides[one] == axis.strides[other]);
        let alike = (0..OPERANDS).map(|one| (0..one).find(|&other| is_alike(one, other)).unwrap_or(one));
        // So that problems of any accuracy share the kernel.
        let spec = &Spec { accuracy: Accuracy::Unchecked, ..spec.clone() };
        systems::source(&APPLY, spec, false, Method::Fast)
            .constant("AXES", self.order.len())
            .constant("ROW_AXIS", self.order.iter().position(Option::is_none).expect("there are rows"))
            .constant("THREADS", THREADS)
            .constant("PER_THREAD", self.per_thread)
            .constant("IS_WIDE", self.is_wide)
            .constants("ALIKE", alike)
    }

    fn launch(&self, spec: &Spec) -> Result<Launch> {
        Launch::new((spec.n * spec.batch).div_ceil(THREADS * self.per_thread), THREADS, 0)
    }
}

pub struct GpuMultiplier {
    pub(crate) gpu: Gpu,
    /// `None` for a problem with no unknowns.
    ready: Option<(Kernel, Walk, Systems)>,
}

impl GpuMultiplier {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec) -> Result<Self> {
        let prepare = || -> Result<_> {
            let (walk, systems) = (Walk::new(spec), Systems::new(spec, &Strided::operands(spec))?);
            walk.launch(spec)?;
            Ok((gpu.context()?.kernel(walk.source(spec))?, walk, systems))
        };
        Ok(Self { gpu: gpu.clone(), ready: (!spec.is_empty()).then(prepare).transpose()? })
    }

    /// # Safety
    /// The context must be current. The spec must be this one's or a part of it, and not empty. The origins must be those
    /// of buffers that fit it, and that are free for this use when the stream gets to it.
    pub(crate) unsafe fn enqueue(
        &self,
        stream: CUstream,
        spec: &Spec,
        origins: Origins,
        [alpha, beta]: [Complex64; 2],
    ) -> Result<()> {
        let (kernel, walk, systems) = self.ready.as_ref().expect("the problem has unknowns");
        let call = Call { stream, origins, part: None, statuses: StatusBuffers::default(), regions: &[] };
        let parameters = Parameters {
            systems: systems.at(&call, 0, 0),
            axes: walk.axes(spec),
            unknowns: (spec.n * spec.batch) as i64,
            alpha: [alpha.re, alpha.im],
            beta: [beta.re, beta.im],
            reads_y: (beta != Complex64::ZERO).into(),
            unused: 0,
        };
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(stream, walk.launch(spec)?, &parameters) }
    }
}

impl Multiplier<Gpu> for GpuMultiplier {
    unsafe fn apply(&self, spec: &Spec, product: &Product<DeviceHandle>) -> Result<()> {
        let (stream, mut access) = (self.gpu.enter()?, Access::new(&self.gpu));
        // SAFETY: the caller bound the buffers to the spec and keeps them borrowed. cudarc frees them in stream
        // order, after the work that `access` records.
        unsafe { self.enqueue(stream, spec, access.origins(&product.buffers)?, product.factors) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::driver::assert_compiles;
    use crate::{ElementType, Problem};

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() {
        let grid = |element| Problem::of_type(element, Layout::c_order(&[9, 2, 1 << 29]).unwrap());
        let problems = [
            Problem::of_type(ElementType::F32, Layout::strided(9, 9))
                .with_type(Operand::ALL, ElementType::F16),
            grid(ElementType::F64).along(1).periodic().with_shift(),
            grid(ElementType::C32).along(0).periodic().with_type(Operand::MATRIX, ElementType::F32),
            grid(ElementType::C64).conjugate_transposed().with_weighted_shift(),
        ];
        let source = |problem| Spec::new(problem).map(|spec| Walk::new(&spec).source(&spec)).unwrap();
        assert_compiles(|_| problems.iter().map(source).collect());
    }
}
