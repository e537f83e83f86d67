//! Kernels that give each unknown a thread's turn, in the order of the solution in memory. Mirrors
//! kernels/solve/common/place.cuh.

use cudarc::driver::sys::CUdeviceptr;

use super::config::{self, Method};
use super::systems::{BACKUP, Dense, OPERANDS, Strided, Systems};
use crate::cuda::driver::{Context, Divisor, Family, Kernel, Launch, Source, mirrored, same_layout};
use crate::cuda::solve::Call;
use crate::problem::Spec;
use crate::{Accuracy, Layout, Operand, Result};

const THREADS: usize = 256;
/// The bytes of output for each thread. Fewer leave too few loads under way.
const BYTES_PER_THREAD: usize = 16;

pub(super) static APPLY: Family = Family { file: "solve/apply.cu", mirrors };
pub(super) static BACK_UP: Family = Family { file: "solve/back_up.cu", mirrors };

fn mirrors() -> String {
    same_layout::<Parameters>("Parameters")
}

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
    }
}

/// How a kernel goes through a problem's unknowns.
pub(super) struct Walk {
    /// Fastest first. `None` is the rows, and any other is a batch axis.
    order: Vec<Option<usize>>,
    is_wide: bool,
    per_thread: usize,
    parameters: Parameters,
}

impl Walk {
    pub fn new(spec: &Spec, backup: Option<Dense>) -> Result<Self> {
        let mut arrays = Strided::operands(spec);
        arrays[BACKUP] = backup.map(|dense| Strided::dense(spec, dense));
        let stride = |array: &Strided, axis: Option<usize>| {
            axis.map_or(array.array.row_stride, |axis| array.batch_strides[axis])
        };
        let (mut order, solution): (Vec<_>, _) = (
            (0..spec.batch_axes.len()).map(Some).chain([None]).collect(),
            Strided::operand(spec, Operand::Solution),
        );
        // The solution has no stride along sides or packed systems, which therefore go last.
        order.sort_by_key(|&axis| stride(&solution, axis).unsigned_abs().wrapping_sub(1));
        // A shifted row, and a block's last threads, go a little past the end.
        let mut counts = spec.arrays.values().map(|array| array.reach.len()).chain([spec.n * spec.batch]);
        let is_wide = counts.any(|count| count >= 1 << 30);

        let mut parameters = Parameters { systems: Systems::new(spec, &arrays)?, ..Parameters::default() };
        for (axis, &of_spec) in parameters.axes.iter_mut().zip(&order) {
            axis.strides = arrays
                .each_ref()
                .map(|array| array.as_ref().map_or(0, |array| stride(array, of_spec) as i64));
        }
        let walk = Self {
            order,
            is_wide,
            per_thread: (BYTES_PER_THREAD / spec.arithmetic.size()).max(2),
            parameters,
        };
        walk.launch(spec).map(|_| walk)
    }

    pub fn source(&self, family: &'static Family, spec: &Spec) -> Source {
        let is_alike = |one: usize, other: usize| {
            self.parameters.axes.iter().all(|axis| axis.strides[one] == axis.strides[other])
        };
        let alike = (0..OPERANDS).map(|one| (0..one).find(|&other| is_alike(one, other)).unwrap_or(one));
        let position =
            |axis| self.order.iter().position(|&other| other == axis).expect("every axis is walked");
        let side_axis =
            if spec.form.sides > 1 { position(Some(spec.batch_axes.len() - 1)) as isize } else { -1 };
        // So that problems of any accuracy share the kernel.
        let spec = &Spec { accuracy: Accuracy::Unchecked, ..spec.clone() };
        config::source(family, spec, false, Method::Fast)
            .constant("AXES", self.order.len())
            .constant("ROW_AXIS", position(None))
            .constant("SIDE_AXIS", side_axis)
            .constant("THREADS", THREADS)
            .constant("PER_THREAD", self.per_thread)
            .constant("HAS_WIDE_OFFSETS", self.is_wide)
            .constants("ALIKE", alike)
    }

    fn launch(&self, spec: &Spec) -> Result<Launch> {
        Launch::new((spec.n * spec.batch).div_ceil(THREADS * self.per_thread), THREADS, 0)
    }
}

/// A walk with its kernel.
pub(super) struct Walker {
    walk: Walk,
    kernel: Kernel,
}

impl Walker {
    pub fn new(
        context: &Context,
        family: &'static Family,
        spec: &Spec,
        backup: Option<Dense>,
    ) -> Result<Self> {
        let walk = Walk::new(spec, backup)?;
        Ok(Self { kernel: context.kernel(walk.source(family, spec))?, walk })
    }

    /// # Safety
    /// The spec must be this one's or a part of it, and not empty. The call must be valid for it, but for its statuses and
    /// regions. Any backup must have the size that was planned.
    pub unsafe fn enqueue(&self, spec: &Spec, call: &Call<'_>, backup: CUdeviceptr) -> Result<()> {
        let Self { walk, kernel } = self;
        let mut parameters = walk.parameters;
        parameters.systems = parameters.systems.at(&Call { part: None, ..*call }, backup, 0);
        parameters.unknowns = (spec.n * spec.batch) as i64;
        for (axis, of_spec) in parameters.axes.iter_mut().zip(&walk.order) {
            let extent = of_spec.map_or(spec.n, |axis| spec.batch_axes[axis].extent);
            (axis.extent, axis.divisor) =
                (extent as i64, Divisor::new(if walk.is_wide { 1 } else { extent }));
        }
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(call.stream, walk.launch(spec)?, &parameters) }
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
            grid(ElementType::F32).with_conductances(Default::default()).with_ranges().with_sides(2),
        ];
        let source = |problem| {
            Spec::new(problem).map(|spec| Walk::new(&spec, None).unwrap().source(&APPLY, &spec)).unwrap()
        };
        let step = Spec::new(&problems[4].clone().with_step().in_place()).unwrap();
        let copy = Walk::new(&step, Some(Dense::of(&step, false))).unwrap().source(&BACK_UP, &step);
        assert_compiles(|_| problems.iter().map(source).chain([copy.clone()]).collect());
    }
}
