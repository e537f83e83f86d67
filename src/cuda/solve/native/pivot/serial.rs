//! The kernel that gives each system one thread. Mirrors kernels/solve/pivot/serial/serial_lu.cu.

use super::band::{self, Band, Task};
use super::choice::scratch_allowance;
use crate::cuda::driver::{Family, Kernel, Launch, Limits, Source, WARP, mirrored, same_layout, same_values};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::native::config::{self, Method};
use crate::cuda::solve::native::systems::{Strided, Systems};
use crate::cuda::solve::{Call, StatusBuffers};
use crate::problem::{Matrices, Spec};
use crate::{Result, Status};

static SERIAL_LU: Family = Family { file: "solve/pivot/serial/serial_lu.cu", mirrors };

const THREADS: usize = 128;

mirrored! {
    struct Parameters {
        systems: Systems,
        statuses: StatusBuffers,
        store: Store,
        checkpoints: u64,
        batch: i64,
        warps: u32,
        lanes: u32,
        ends_solve: u32,
        unused: u32,
    }

    /// Mirrors `Store` in kernels/solve/pivot/serial/factors.cuh.
    pub struct Store {
        pub slot_of_matrix: u64,
        pub kinds: u64,
        pub entries: u64,
        pub swaps: u64,
        pub slots: i64,
    }
}

/// For each `Kind` of slot there: its name, the status of its matrix, and whether it holds factors.
pub const KINDS: [(&str, Status, bool); 5] = [
    ("OF_PLAIN_ROWS", Status::Solved, true),
    ("OF_EQUILIBRATED_ROWS", Status::Solved, true),
    ("UNFACTORED", Status::Solved, false),
    ("SINGULAR_MATRIX", Status::Singular, false),
    ("NON_FINITE_MATRIX", Status::NonFinite, false),
];

fn mirrors() -> String {
    let kinds: Vec<_> = KINDS.iter().enumerate().map(|(code, kind)| (kind.0, code)).collect();
    config::mirrors() + &band::mirrors() + &same_layout::<Parameters>("Parameters") + &same_values(&kinds)
}

pub struct SerialRecipe {
    spec: Spec,
    task: Task,
    /// No repair follows it.
    ends_solve: bool,
}

impl SerialRecipe {
    pub fn solving(spec: &Spec) -> Self {
        Self { spec: spec.clone(), task: Task::Solve, ends_solve: true }
    }

    /// Solves the systems that were rejected.
    pub fn repairing(spec: Spec) -> Self {
        Self { spec, task: Task::Repair, ends_solve: true }
    }

    /// Factors the distinct matrices that have a slot in the store.
    pub fn factoring(spec: &Spec) -> Self {
        Self { spec: Matrices::of(spec).one_system_each(spec), task: Task::Factor, ends_solve: true }
    }

    /// Solves the systems whose matrices have a slot in the store.
    pub fn substituting(spec: &Spec, ends_solve: bool) -> Self {
        Self { spec: spec.clone(), task: Task::Substitute, ends_solve }
    }

    pub fn source(&self) -> Source {
        let source = config::source(&SERIAL_LU, &self.spec, false, Method::Pivoting);
        // Wider rows would be slow to compile, and would spill all the same.
        let is_unrolled =
            !self.spec.form.is_wide() || !(self.spec.is_periodic() || self.spec.arithmetic.is_complex());
        Band::of(&self.spec).specialise(source, self.task, is_unrolled).constant("THREADS", THREADS)
    }

    /// Warps, and lanes in each, that work at once: as many as are resident and have room for checkpoints.
    fn workers(&self, resident_threads: usize, other_scratch: usize) -> (usize, usize) {
        let batch = self.spec.batch;
        let allowance = scratch_allowance(&self.spec).saturating_sub(other_scratch);
        let most = (allowance / Band::of(&self.spec).checkpoint_bytes().max(1)).clamp(1, resident_threads);
        // Equal waves, so that the last is not left with a few systems.
        let warps = batch.div_ceil(batch.div_ceil(most)).div_ceil(WARP);
        (warps, (most.min(batch.next_multiple_of(warps)) / warps).min(WARP))
    }
}

pub struct SerialLu {
    kernel: Kernel,
    launch: Launch,
    parameters: Parameters,
    checkpoints: Region,
}

impl SerialLu {
    /// `kernel` is that of `recipe.source`. A recipe that only solves has no use for `store`.
    pub fn new(
        limits: &Limits,
        recipe: &SerialRecipe,
        kernel: Kernel,
        store: Store,
        other_scratch: usize,
        regions: &mut Regions,
    ) -> Result<Self> {
        let (spec, multiprocessors) = (&recipe.spec, limits.multiprocessors);
        let resident_threads = kernel.resident_blocks(THREADS, 0)?.max(1) * THREADS * multiprocessors;
        let (warps, lanes) = recipe.workers(resident_threads, other_scratch);
        // Full warps spread over the device.
        let blocks = warps.div_ceil(THREADS / WARP).max((warps * lanes).div_ceil(WARP).min(multiprocessors));
        let checkpoints = regions.reserve(Band::of(spec).checkpoint_bytes() * warps * lanes, None);
        let parameters = Parameters {
            systems: Systems::new(spec, &Strided::operands(spec))?,
            store,
            batch: spec.batch as i64,
            warps: warps as u32,
            lanes: lanes as u32,
            ends_solve: recipe.ends_solve.into(),
            ..Default::default()
        };
        Ok(Self { kernel, launch: Launch::new(blocks, THREADS, 0)?.overlapping(), parameters, checkpoints })
    }

    /// # Safety
    /// As for `Pivot::enqueue`. The store must still exist, with room for every slot.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        let systems = self.parameters.systems.at(call, 0, 0);
        let parameters = Parameters {
            systems,
            batch: call.part.map_or(self.parameters.batch, |part| part.batch as i64),
            statuses: call.statuses,
            checkpoints: call.regions[self.checkpoints],
            ..self.parameters
        };
        // SAFETY: the caller vouches for the buffers, and there are checkpoints for every worker.
        unsafe { self.kernel.launch(call.stream, self.launch, &parameters) }
    }
}
