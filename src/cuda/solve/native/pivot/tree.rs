//! The repair kernel, and the tree that it solves each system as. Mirrors kernels/solve/pivot/tree/state.cuh.

use super::band::{self, Band, Task};
use super::choice::{MOST_ROWS_SERIAL_FIRST, scratch_allowance};
use crate::cuda::driver::{
    Family, Kernel, LINE, Launch, Limits, SECTOR, Source, mirrored, same_layout, same_values,
};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::native::config::{self, Method};
use crate::cuda::solve::native::systems::{Strided, Systems};
use crate::cuda::solve::native::traits::systems_first;
use crate::cuda::solve::{Call, StatusBuffers};
use crate::problem::Spec;
use crate::{Accuracy, Error, Result, Strategy};

static REPAIR: Family = Family { file: "solve/pivot/tree/repair.cu", mirrors };

/// Up to here, one thread's serial LU has the last word on a system that a tree leaves in doubt.
const MOST_ROWS_SERIAL_LAST: usize = 512;
/// The kernel counts leaves and tiles in 32 bits.
const MOST_LEAVES: usize = 1 << 31;
const MOST_LEVELS: usize = 6;
const LARGEST_WINDOW: usize = 1 << 20;
const TICKETS_BYTES: usize = 8;
const WINDOW_BYTES: usize = 36;
const ENTRY_BYTES: usize = 8;

mirrored! {
    struct Level {
        width: u32,
        tiles: u32,
        first_node: u32,
        lanes: u32,
    }

    struct Parameters {
        systems: Systems,
        statuses: StatusBuffers,
        tickets: u64,
        windows: u64,
        list: u64,
        workspace: u64,
        noisy_rows: u64,
        batch: i64,
        levels: [Level; MOST_LEVELS],
        top: u32,
        nodes_per_system: u32,
        window_size: u32,
        systems_first: u32,
        serial_threads: u32,
        solves_all: u32,
        diagnoses: u32,
        leaves_pivoting: u32,
    }
}

fn mirrors() -> String {
    let sizes = [
        ("sizeof(Tickets)", TICKETS_BYTES),
        ("sizeof(Window)", WINDOW_BYTES),
        ("sizeof(Entry)", ENTRY_BYTES),
    ];
    config::mirrors() + &band::mirrors() + &same_layout::<Parameters>("Parameters") + &same_values(&sizes)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Solve,
    /// Gives each system the status of its matrix.
    Diagnose,
    /// The same, but a system that needs pivoting stays rejected.
    DiagnoseWithoutPivoting,
}

pub struct RepairRecipe {
    spec: Spec,
    solves_all: bool,
    threads: usize,
    leaf_rows: usize,
    pub(super) largest_window: usize,
    /// From the leaves to the one tile at the top.
    levels: Vec<Level>,
}

impl RepairRecipe {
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

    fn has_serial_lu(&self) -> bool {
        self.spec.n <= MOST_ROWS_SERIAL_LAST
    }

    pub(super) fn node_bytes(&self) -> usize {
        let value = self.spec.arithmetic.size();
        (11 * value).max(4 * value + 10 * self.spec.arithmetic.real().size())
    }

    /// The top tile needs none.
    pub(super) fn nodes_per_system(&self) -> usize {
        self.levels.last().map_or(0, |top| top.first_node as usize)
    }

    /// Of each system: a byte for each leaf, which says where its row sums are noise.
    fn noise_bytes(&self) -> usize {
        if self.spec.accuracy == Accuracy::Verified { self.levels[0].width as usize } else { 0 }
    }

    /// The systems that are listed and repaired together, within `allowance` bytes if one of them is.
    fn window_size(&self, allowance: usize) -> usize {
        let per_system = ENTRY_BYTES + self.noise_bytes() + self.nodes_per_system() * self.node_bytes();
        (allowance / per_system).clamp(1, self.spec.batch.min(self.largest_window))
    }

    pub fn source(&self) -> Source {
        let source = config::source(&REPAIR, &self.spec, false, Method::Pivoting);
        Band::of(&self.spec)
            .specialise(source, Task::Solve, self.spec.n <= MOST_ROWS_SERIAL_FIRST)
            .constant("HAS_SERIAL_LU", self.has_serial_lu())
            .constant("THREADS", self.threads)
            .constant("LEAF_ROWS", self.leaf_rows)
            .constant("MOST_LEVELS", MOST_LEVELS)
            .constant("NODE_BYTES", self.node_bytes())
    }
}

pub struct Repair {
    kernel: Kernel,
    launch: Launch,
    parameters: Parameters,
    /// The tickets, and then the windows.
    counters: Region,
    list: Region,
    noisy_rows: Region,
    pub(super) workspace: Region,
}

impl Repair {
    /// `kernel` is that of `recipe.source`.
    pub fn new(
        limits: &Limits,
        recipe: RepairRecipe,
        kernel: Kernel,
        other_scratch: usize,
        regions: &mut Regions,
    ) -> Result<Self> {
        let (spec, threads) = (&recipe.spec, recipe.threads);
        let allowance =
            scratch_allowance(spec).saturating_sub(other_scratch).max(scratch_allowance(spec) / 8);
        let window_size = recipe.window_size(allowance / 2);

        // Repair asks for fewer blocks, as it is launched even when it has no work.
        let Level { tiles, lanes, .. } = recipe.levels[0];
        let tiles = window_size.div_ceil(threads / lanes as usize) * tiles as usize;
        let resident = kernel.resident_blocks(threads, 0)?.max(1) * limits.multiprocessors;
        let blocks = tiles.div_ceil(if recipe.solves_all { 1 } else { 4 }).min(resident);

        let serial_bytes =
            if recipe.has_serial_lu() { blocks * Band::of(spec).checkpoint_bytes() } else { 0 };
        let serial_threads =
            (allowance / 4 / serial_bytes.max(1)).clamp(1, threads.min(window_size.div_ceil(blocks)));
        let node_bytes = window_size * recipe.nodes_per_system() * recipe.node_bytes();
        let workspace = regions.reserve(node_bytes.max(serial_threads * serial_bytes), None);
        let counters =
            regions.reserve(TICKETS_BYTES + spec.batch.div_ceil(window_size) * WINDOW_BYTES, Some(0));
        let list = regions.reserve(window_size * ENTRY_BYTES, None);
        let noisy_rows = regions.reserve(window_size * recipe.noise_bytes(), None);

        let mut levels = [Level::default(); MOST_LEVELS];
        levels[..recipe.levels.len()].copy_from_slice(&recipe.levels);
        let parameters = Parameters {
            systems: Systems::new(spec, &Strided::operands(spec))?,
            batch: spec.batch as i64,
            levels,
            top: recipe.levels.len() as u32 - 1,
            nodes_per_system: recipe.nodes_per_system() as u32,
            window_size: window_size as u32,
            systems_first: systems_first(spec).into(),
            serial_threads: serial_threads as u32,
            solves_all: recipe.solves_all.into(),
            ..Default::default()
        };
        let launch = Launch::new(blocks, threads, 0)?.overlapping();
        Ok(Self { kernel, launch, parameters, counters, list, noisy_rows, workspace })
    }

    /// # Safety
    /// As for `Pivot::enqueue`.
    pub unsafe fn enqueue(&self, call: &Call<'_>, purpose: Purpose) -> Result<()> {
        let parameters = Parameters {
            systems: self.parameters.systems.at(call, 0, 0),
            batch: call.part.map_or(self.parameters.batch, |part| part.batch as i64),
            statuses: call.statuses,
            tickets: call.regions[self.counters],
            windows: call.regions[self.counters] + TICKETS_BYTES as u64,
            list: call.regions[self.list],
            workspace: call.regions[self.workspace],
            noisy_rows: call.regions[self.noisy_rows],
            diagnoses: (purpose != Purpose::Solve).into(),
            leaves_pivoting: (purpose == Purpose::DiagnoseWithoutPivoting).into(),
            ..self.parameters
        };
        // SAFETY: the caller vouches for the buffers, and the scratch holds a whole window.
        unsafe { self.kernel.launch(call.stream, self.launch, &parameters) }
    }
}
