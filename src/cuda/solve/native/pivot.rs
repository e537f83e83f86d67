//! The pivoting kernel, which repairs rejected systems, solves them all, or factors their matrices.
//! Mirrors kernels/solve/pivot_solve.cu.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUstream;

use super::sharing::{self, LARGEST_GROUP, LEAF_ROWS, Sharing, TICKETS_BYTES, Trees, scratch_allowance};
use super::systems::{self, RHS, SPARE, Strided, Systems, family};
use super::tiling::WARP;
use crate::Result;
use crate::cuda::compile::{Family, Source};
use crate::cuda::kernel::{Kernel, Launch};
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::ledger::LedgerParameters;
use crate::cuda::solve::{Ledger, Origins};
use crate::cuda::{Gpu, Limits};
use crate::problem::{Ends, Matrices, Spec};

static PIVOT_SOLVE: Family = family!(
    "pivot_solve",
    "solve/pivot_solve.cu",
    "solve/job.cuh",
    "solve/grid.cuh",
    "solve/lanes.cuh",
    "solve/tree.cuh",
    "solve/leaf.cuh",
    "solve/span.cuh",
    "solve/turns.cuh",
    "solve/factors.cuh",
    "solve/pivoting.cuh",
    "solve/quotient.cuh",
    "solve/tour.cuh",
    "solve/band.cuh"
);

const THREADS: usize = 128;
/// Stretches between the checkpoints that a very long system keeps for its whole walk.
const LEG: usize = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    systems: Systems,
    ledger: LedgerParameters,
    store: Store,
    trees: Trees,
    checkpoints: u64,
    batch: i64,
    warps: u32,
    lanes: u32,
    solves_all: u32,
    unused: u32,
}

/// Mirrors `Store` in kernels/solve/factors.cuh.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Store {
    pub slot_of_matrix: u64,
    pub kinds: u64,
    pub entries: u64,
    pub swaps: u64,
    pub slots: i64,
}

/// Mirrors `Task` in kernels/solve/band.cuh.
#[derive(Clone, Copy)]
enum Task {
    Solve,
    Factor,
    Substitute,
}

/// The band that the kernel eliminates.
struct Band {
    half_width: usize,
    /// Rows between checkpoints.
    stretch: usize,
    checkpoint_bytes: usize,
}

impl Band {
    fn of(spec: &Spec) -> Self {
        let half_width = if spec.ends == Ends::Periodic { 2 } else { 1 };
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        // A stretch and its factors must fit in registers.
        let stretch = if half_width * value >= 16 { 4 } else { 8 };
        Self { half_width, stretch, checkpoint_bytes: half_width * (value + 2 * half_width * matrix) }
    }

    /// The first stretch and the last need no checkpoint. Mirrors kernels/solve/tour.cuh.
    fn bytes_per_system(&self, n: usize, has_legs: bool) -> usize {
        let checkpoints = ((n - 1) / self.stretch).saturating_sub(1);
        let kept = if has_legs { LEG - 1 + checkpoints / LEG } else { checkpoints };
        kept.saturating_mul(self.checkpoint_bytes)
    }
}

/// Legs cost a walk a third elimination, so only a system whose checkpoints would crowd the scratch has them.
fn needs_legs(spec: &Spec) -> bool {
    Band::of(spec).bytes_per_system(spec.n, false) > scratch_allowance(spec) / 2
}

/// The bytes of one matrix's `Store::entries`, and of its `Store::swaps`.
pub(super) fn factor_bytes(spec: &Spec) -> [usize; 2] {
    let Band { half_width, stretch, .. } = Band::of(spec);
    let (stretches, planes) = (spec.n.div_ceil(stretch) + 1, 3 * half_width + 1);
    [planes * stretch * spec.matrix_arithmetic().size(), size_of::<u16>()]
        .map(|bytes| stretches.saturating_mul(bytes))
}

/// What the kernel solves: `spec`, with the right-hand side taken from `backup` if there is one.
#[derive(Clone)]
pub(super) struct Job {
    spec: Spec,
    task: Task,
    sharing: Sharing,
    solves_all: bool,
    has_legs: bool,
}

impl Job {
    fn new(spec: Spec, task: Task, sharing: Sharing, solves_all: bool) -> Self {
        Self { has_legs: needs_legs(&spec), spec, task, sharing, solves_all }
    }

    pub fn every_system(spec: &Spec, limits: &Limits) -> Self {
        Self::new(spec.clone(), Task::Solve, Sharing::for_every_system(spec, limits), true)
    }

    /// Factors the distinct matrices that have a slot in the store.
    pub fn factoring(spec: &Spec) -> Self {
        Self::new(Matrices::of(spec).one_system_each(spec), Task::Factor, Sharing::Nobody, true)
    }

    /// The same job, done with stored factors where there are any.
    pub fn substituting(self, sharing: Sharing) -> Self {
        Self { task: Task::Substitute, sharing, ..self }
    }

    pub fn repair(spec: &Spec, backup: Option<systems::Dense>, limits: &Limits) -> Self {
        let (mut spec, sharing) = (spec.clone(), Sharing::for_repair(spec, limits));
        if let Some(dense) = backup {
            let Strided { array, batch_strides, .. } = Strided::dense(&spec, dense);
            spec.batch_axes
                .iter_mut()
                .zip(batch_strides)
                .for_each(|(axis, stride)| axis.strides[RHS] = stride);
            (spec.arrays[RHS], spec.in_place) = (array, false);
        }
        Self::new(spec, Task::Solve, sharing, false)
    }

    pub fn source(&self) -> Source {
        let band = Band::of(&self.spec);
        systems::source(&PIVOT_SOLVE, &self.spec, false, true)
            .constant("TASK", self.task as u32)
            .constant("SHARING", self.sharing as u32)
            .constant("LEAF_ROWS", LEAF_ROWS)
            .constant("NODE_BYTES", sharing::node_bytes(&self.spec))
            .constant("LARGEST_GROUP", LARGEST_GROUP)
            .constant("THREADS", THREADS)
            .constant("STRETCH", band.stretch)
            .constant("HAS_LEGS", self.has_legs)
            .constant("LEG", LEG)
            .constant("CHECKPOINT_BYTES", band.checkpoint_bytes)
    }

    /// For each thread that walks.
    fn checkpoint_bytes(&self) -> usize {
        Band::of(&self.spec).bytes_per_system(self.spec.n, self.has_legs)
    }

    /// The warps that sharing has use for. Repair asks for fewer, as it is launched even when it has no work.
    fn sharing_warps(&self) -> usize {
        let rows_per_warp = WARP * LEAF_ROWS * if self.solves_all { 1 } else { 4 };
        match self.sharing {
            Sharing::Nobody => 0,
            _ => self.spec.n.saturating_mul(self.spec.batch).div_ceil(rows_per_warp),
        }
    }

    /// Warps, and lanes in each, that walk at once: as many as are resident and have room for checkpoints.
    fn workers(&self, resident_threads: usize, other_scratch: usize) -> (usize, usize) {
        let batch = self.spec.batch;
        let allowance = scratch_allowance(&self.spec).saturating_sub(other_scratch);
        let most = (allowance / self.checkpoint_bytes().max(1)).clamp(1, resident_threads);
        // Equal waves, so that the last is not left with a few systems.
        let wanted = batch.div_ceil(batch.div_ceil(most));
        // Lanes share the systems that their own warp would walk.
        let sharing = if self.sharing == Sharing::Lanes { self.sharing_warps() } else { 0 };
        let warps = wanted.div_ceil(WARP).max(sharing.min(wanted).min(resident_threads / WARP));
        (warps, (most.min(batch.next_multiple_of(warps)) / warps).min(WARP))
    }
}

/// A job with its kernel and scratch.
pub(super) struct Pivot {
    pub job: Job,
    kernel: Kernel,
    launch: Launch,
    parameters: Parameters,
    /// The nodes of the trees, and once those are done with, the checkpoints.
    workspace: Scratch,
    tickets: Option<Scratch>,
}

impl Pivot {
    /// `kernel` is that of `job.source`.
    pub fn new(gpu: &Gpu, job: &Job, kernel: Kernel, other_scratch: usize) -> Result<Self> {
        let (spec, multiprocessors) = (&job.spec, gpu.limits().multiprocessors);
        let trees = Trees::new(spec);
        let shared_bytes =
            if job.sharing == Sharing::Lanes { THREADS / WARP * trees.shared_bytes(spec) } else { 0 };
        let resident_threads =
            kernel.resident_blocks(THREADS, shared_bytes)?.max(1) * THREADS * multiprocessors;
        let (warps, lanes) = job.workers(resident_threads, other_scratch);
        let all_warps = warps.max(job.sharing_warps().min(resident_threads / WARP));
        // Full warps spread over the device.
        let blocks =
            all_warps.div_ceil(THREADS / WARP).max((warps * lanes).div_ceil(WARP).min(multiprocessors));

        let spans_grid = job.sharing == Sharing::Grid;
        let checkpoint_bytes = job.checkpoint_bytes().saturating_mul(warps * lanes);
        let workspace = Scratch::new(
            gpu,
            checkpoint_bytes.max(if spans_grid { sharing::global_bytes(spec) } else { 0 }),
        )?;
        let tickets = spans_grid.then(|| Scratch::zeroed(gpu, TICKETS_BYTES)).transpose()?;
        // The spare operand's offset numbers the matrices.
        let mut arrays = Strided::all(spec, None);
        arrays[SPARE].batch_strides =
            Matrices::of(spec).strides.iter().map(|&stride| stride as isize).collect();
        let parameters = Parameters {
            systems: Systems::new(spec, &arrays)?,
            store: Store::default(),
            ledger: LedgerParameters::default(),
            trees: trees.at(workspace.address(), tickets.as_ref().map_or(0, Scratch::address)),
            checkpoints: workspace.address(),
            batch: spec.batch as i64,
            warps: warps as u32,
            lanes: lanes as u32,
            solves_all: job.solves_all.into(),
            unused: 0,
        };
        Ok(Self {
            job: job.clone(),
            kernel,
            launch: Launch::new(blocks, THREADS, shared_bytes)?.overlapping(),
            parameters,
            workspace,
            tickets,
        })
    }

    /// A job that factors or substitutes must be given its store.
    pub fn with_store(self, store: Store) -> Self {
        Self { parameters: Parameters { store, ..self.parameters }, ..self }
    }

    pub fn scratch_bytes(&self) -> usize {
        self.workspace.len() + self.tickets.as_ref().map_or(0, Scratch::len)
    }

    /// # Safety
    /// As for `Engine::enqueue`, with the backup's address for the right-hand side if the job has one.
    pub unsafe fn enqueue(&self, stream: CUstream, origins: &Origins, ledger: &Ledger) -> Result<()> {
        let systems = self.parameters.systems.at(origins, 0);
        let parameters = Parameters { systems, ledger: ledger.parameters(), ..self.parameters };
        // SAFETY: the caller vouches for the buffers, and the workspace holds every tree and every worker's checkpoints.
        unsafe { self.kernel.launch(stream, self.launch, &parameters) }
    }
}

#[cfg(test)]
mod tests;
