//! The repair kernel, and the tree that it solves each system as. Mirrors kernels/solve/pivot/tree/state.cuh.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUstream;

use super::super::systems::{self, Role, Strided, Systems, family};
use super::super::tiling::systems_first;
use super::band::{self, Band, Task};
use super::{MOST_ROWS_TO_WALK_FIRST, scratch_allowance};
use crate::cuda::Gpu;
use crate::cuda::compile::mirror::{mirror, same_layout, same_values};
use crate::cuda::compile::{Family, Source};
use crate::cuda::kernel::{Kernel, LINE, Launch, SECTOR};
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::ledger::LedgerParameters;
use crate::cuda::solve::{Ledger, Origins};
use crate::problem::Spec;
use crate::{Error, Result, Strategy};

static REPAIR: Family = Family {
    mirrors,
    ..family!(
        "repair",
        "solve/pivot/tree/repair.cu",
        "solve/pivot/tree/visit.cuh",
        "solve/pivot/tree/verdict.cuh",
        "solve/pivot/tree/leaf.cuh",
        "solve/pivot/tree/tile.cuh",
        "solve/pivot/tree/state.cuh",
        "solve/pivot/tree/traits.cuh",
        "solve/pivot/tree/phases.cuh",
        "solve/pivot/tree/summed_rows.cuh",
        "solve/pivot/tree/pivoted_rows.cuh",
        "solve/pivot/tree/interface.cuh",
        "solve/pivot/serial/elimination.cuh",
        "solve/pivot/serial/band.cuh",
        "solve/pivot/serial/tour.cuh",
        "solve/pivot/quotient.cuh",
        "solve/pivot/system.cuh",
        "solve/pivot/tally.cuh",
        "solve/pivot/trial.cuh",
        "solve/segment.cuh"
    )
};

/// Up to here, one thread's serial LU has the last word on a system that a tree leaves in doubt.
const MOST_ROWS_TO_WALK: usize = 512;
/// The kernel counts leaves and tiles in 32 bits.
const MOST_LEAVES: usize = 1 << 31;
const MOST_LEVELS: usize = 6;
const LARGEST_WINDOW: usize = 1 << 20;
const TICKETS_BYTES: usize = 8;
const WINDOW_BYTES: usize = 36;
const ENTRY_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Level {
    width: u32,
    tiles: u32,
    first_node: u32,
    lanes: u32,
}
mirror!(Level: width, tiles, first_node, lanes);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    systems: Systems,
    ledger: LedgerParameters,
    tickets: u64,
    windows: u64,
    list: u64,
    workspace: u64,
    batch: i64,
    levels: [Level; MOST_LEVELS],
    top: u32,
    nodes_per_system: u32,
    window_size: u32,
    systems_first: u32,
    walkers: u32,
    solves_all: u32,
    diagnoses: u32,
    leaves_pivoting: u32,
}
mirror!(
    Parameters: systems, ledger, tickets, windows, list, workspace, batch, levels, top, nodes_per_system,
    window_size, systems_first, walkers, solves_all, diagnoses, leaves_pivoting
);

fn mirrors() -> String {
    let sizes = [
        ("sizeof(Tickets)", TICKETS_BYTES),
        ("sizeof(Window)", WINDOW_BYTES),
        ("sizeof(Entry)", ENTRY_BYTES),
    ];
    systems::mirrors() + &band::mirrors() + &same_layout::<Parameters>("Parameters") + &same_values(&sizes)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Solve,
    /// Gives each system the status of its matrix.
    Diagnose,
    /// The same, but a system that needs pivoting stays rejected.
    DiagnoseWithoutPivoting,
}

pub struct RepairJob {
    pub spec: Spec,
    solves_all: bool,
    threads: usize,
    leaf_rows: usize,
    pub(super) largest_window: usize,
    /// From the leaves to the one tile at the top.
    levels: Vec<Level>,
}

impl RepairJob {
    pub fn new(spec: Spec, solves_all: bool) -> Result<Self> {
        // A leaf and its pivot rows must fit in registers.
        let value = spec.arithmetic.size();
        let (threads, leaf_rows) = (if value == 4 { 256 } else { 128 }, if value == 16 { 4 } else { 8 });
        let leaves = spec.n.div_ceil(leaf_rows);
        if leaves > MOST_LEAVES {
            return Err(Error::unsupported(Strategy::NATIVE, "a system has too many rows to repair"));
        }
        // Interleaved systems fill cache lines together, or at least sectors if that lets one tile hold them whole.
        let lanes_beside = |bytes: usize| threads / (bytes / value).min(spec.batch.next_power_of_two());
        let mut most_lanes = match systems_first(&spec) {
            true if leaves <= lanes_beside(SECTOR) => lanes_beside(SECTOR),
            true => lanes_beside(LINE),
            false => threads,
        };
        let (mut levels, mut width, mut first_node) = (Vec::new(), leaves, 0);
        while levels.is_empty() || width > 1 {
            let lanes = width.next_power_of_two().min(most_lanes);
            let tiles = width.div_ceil(lanes);
            levels.push(Level { width: width as u32, tiles: tiles as u32, first_node, lanes: lanes as u32 });
            (width, most_lanes, first_node) = (tiles, threads, first_node + tiles as u32);
        }
        Ok(Self { spec, solves_all, threads, leaf_rows, largest_window: LARGEST_WINDOW, levels })
    }

    fn walks(&self) -> bool {
        self.spec.n <= MOST_ROWS_TO_WALK
    }

    pub(super) fn node_bytes(&self) -> usize {
        let value = self.spec.arithmetic.size();
        (11 * value).max(4 * value + 10 * self.spec.arithmetic.real().size())
    }

    /// The top tile needs none.
    pub(super) fn nodes_per_system(&self) -> usize {
        self.levels.last().map_or(0, |top| top.first_node as usize)
    }

    /// The systems that are listed and repaired together, within `allowance` bytes if one of them is.
    fn window_size(&self, allowance: usize) -> usize {
        let per_system = ENTRY_BYTES + self.nodes_per_system() * self.node_bytes();
        (allowance / per_system).clamp(1, self.spec.batch.min(self.largest_window))
    }

    pub fn source(&self) -> Source {
        let source = systems::source(&REPAIR, &self.spec, false, Role::Pivoting);
        Band::of(&self.spec)
            .specialise(source, Task::Solve, self.spec.n <= MOST_ROWS_TO_WALK_FIRST)
            .constant("WALKS", self.walks())
            .constant("THREADS", self.threads)
            .constant("LEAF_ROWS", self.leaf_rows)
            .constant("MOST_LEVELS", MOST_LEVELS)
            .constant("NODE_BYTES", self.node_bytes())
    }
}

pub struct Repair {
    pub job: RepairJob,
    kernel: Kernel,
    launch: Launch,
    parameters: Parameters,
    /// The tickets, and then the windows.
    counters: Scratch,
    list: Scratch,
    pub(super) workspace: Scratch,
}

impl Repair {
    /// `kernel` is that of `job.source`.
    pub fn new(gpu: &Gpu, job: RepairJob, kernel: Kernel, other_scratch: usize) -> Result<Self> {
        let (spec, threads) = (&job.spec, job.threads);
        let allowance =
            scratch_allowance(spec).saturating_sub(other_scratch).max(scratch_allowance(spec) / 8);
        let window_size = job.window_size(allowance / 2);

        // Repair asks for fewer blocks, as it is launched even when it has no work.
        let Level { tiles, lanes, .. } = job.levels[0];
        let tiles = window_size.div_ceil(threads / lanes as usize) * tiles as usize;
        let resident = kernel.resident_blocks(threads, 0)?.max(1) * gpu.limits().multiprocessors;
        let blocks = tiles.div_ceil(if job.solves_all { 1 } else { 4 }).min(resident);

        let walk_bytes = if job.walks() { blocks * Band::of(spec).bytes_per_walk() } else { 0 };
        let walkers = (allowance / 4 / walk_bytes.max(1)).clamp(1, threads.min(window_size.div_ceil(blocks)));
        let node_bytes = window_size * job.nodes_per_system() * job.node_bytes();
        let workspace = Scratch::new(gpu, node_bytes.max(walkers * walk_bytes))?;
        let counters = Scratch::zeroed(gpu, TICKETS_BYTES + spec.batch.div_ceil(window_size) * WINDOW_BYTES)?;
        let list = Scratch::new(gpu, window_size * ENTRY_BYTES)?;

        let mut levels = [Level::zeroed(); MOST_LEVELS];
        levels[..job.levels.len()].copy_from_slice(&job.levels);
        let parameters = Parameters {
            systems: Systems::new(spec, &Strided::all(spec, None))?,
            ledger: LedgerParameters::default(),
            tickets: counters.address(),
            windows: counters.address() + TICKETS_BYTES as u64,
            list: list.address(),
            workspace: workspace.address(),
            batch: spec.batch as i64,
            levels,
            top: job.levels.len() as u32 - 1,
            nodes_per_system: job.nodes_per_system() as u32,
            window_size: window_size as u32,
            systems_first: systems_first(spec).into(),
            walkers: walkers as u32,
            solves_all: job.solves_all.into(),
            diagnoses: 0,
            leaves_pivoting: 0,
        };
        let launch = Launch::new(blocks, threads, 0)?.overlapping();
        Ok(Self { job, kernel, launch, parameters, counters, list, workspace })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.counters.len() + self.list.len() + self.workspace.len()
    }

    /// # Safety
    /// As for `Pivot::enqueue`.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        origins: &Origins,
        ledger: &Ledger,
        purpose: Purpose,
    ) -> Result<()> {
        let parameters = Parameters {
            systems: self.parameters.systems.at(origins, 0),
            ledger: ledger.parameters(),
            diagnoses: (purpose != Purpose::Solve).into(),
            leaves_pivoting: (purpose == Purpose::DiagnoseWithoutPivoting).into(),
            ..self.parameters
        };
        // SAFETY: the caller vouches for the buffers, and the scratch holds a whole window.
        unsafe { self.kernel.launch(stream, self.launch, &parameters) }
    }
}
