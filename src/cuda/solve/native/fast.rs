//! The method without pivoting, and its check: one kernel, or two passes with a small kernel after each.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::systems::{self, Dense, OPERANDS, SOLUTION, Strided, Systems, family};
use super::tiling::{CHUNK, Sizes, Spare, Tiling, TilingParameters, WARP, systems_first};
use crate::cuda::compile::{Family, Source};
use crate::cuda::kernel::{Kernel, Launch};
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::ledger::LedgerParameters;
use crate::cuda::solve::{Ledger, Origins};
use crate::cuda::{Gpu, Limits};
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Result, Strategy};

static TILE_SOLVE: Family = family!(
    "tile_solve",
    "solve/tile_solve.cu",
    "solve/block.cuh",
    "solve/thread.cuh",
    "solve/tile.cuh",
    "solve/team.cuh",
    "solve/segment.cuh"
);
static COUPLE: Family =
    family!("couple", "solve/couple.cu", "solve/pieces.cuh", "solve/team.cuh", "solve/segment.cuh");
static JUDGE: Family =
    family!("judge", "solve/judge.cu", "solve/pieces.cuh", "solve/team.cuh", "solve/segment.cuh");

/// In a block that works on the pieces of one system.
const MOST_PIECE_THREADS: usize = 512;

/// Where the answers to check come from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Answers {
    /// The kernel finds them.
    Own,
    /// Another solver left them in an array of their own.
    Elsewhere(Dense),
    /// Another solver left them in the solution.
    InSolution,
}

/// Mirrors `Scope` in kernels/solve/block.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    Whole,
    Cluster,
    FirstPass,
    SecondPass,
}

#[derive(Clone, Debug)]
enum Step {
    Tiles { scope: Scope, spare: Spare, tiling: Box<Tiling>, systems: Box<Systems> },
    Couple,
    Judge,
}

/// The launches for one problem and kernel shape, as plain data.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    steps: Vec<Step>,
    answers: Answers,
    checks: bool,
    /// The layout of the copy of the right-hand side that repair needs, where the solve destroys the original.
    pub backup: Option<Dense>,
}

impl Recipe {
    pub fn new(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Self> {
        let is_own = matches!(answers, Answers::Own);
        let checks = spec.accuracy != Accuracy::Unchecked;
        let has_passes = matches!(shape.split, Split::Passes(_));
        let backup = (has_passes && checks && spec.in_place).then(|| match systems_first(spec) {
            true => Dense { row_stride: spec.batch as isize, system_stride: 1 },
            false => Dense { row_stride: 1, system_stride: spec.n as isize },
        });
        let tiles = |scope, spare, dense| -> Result<Step> {
            let arrays = Strided::all(spec, dense);
            let tiling = Tiling::new(spec, &arrays, spare, shape, limits)
                .map_err(|reason| Error::unsupported(Strategy::native(shape), reason))?;
            Ok(Step::Tiles {
                scope,
                spare,
                tiling: tiling.into(),
                systems: Systems::new(spec, &arrays)?.into(),
            })
        };

        let mut steps = Vec::new();
        if has_passes && (is_own || backup.is_some()) {
            steps.push(tiles(Scope::FirstPass, backup.map_or(Spare::Unused, |_| Spare::Backup), backup)?);
            steps.extend(is_own.then_some(Step::Couple));
        }
        let scope = match shape.split {
            Split::Blocks(1) => Scope::Whole,
            Split::Blocks(_) => Scope::Cluster,
            Split::Passes(_) => Scope::SecondPass,
        };
        steps.push(match answers {
            Answers::Own => tiles(scope, Spare::Unused, None)?,
            Answers::Elsewhere(dense) => tiles(scope, Spare::Given, Some(dense))?,
            Answers::InSolution => tiles(scope, Spare::Given, None)?,
        });
        steps.extend((has_passes && checks).then_some(Step::Judge));
        Ok(Self { steps, answers, checks, backup })
    }

    /// That of the kernel that stores the answers. A first pass cuts the systems in the same places.
    pub fn tiling(&self) -> &Tiling {
        self.last_tiles().0
    }

    fn last_tiles(&self) -> (&Tiling, &Systems) {
        let mut tiles = self.steps.iter().rev().filter_map(|step| match step {
            Step::Tiles { tiling, systems, .. } => Some((&**tiling, &**systems)),
            _ => None,
        });
        tiles.next().expect("every recipe has tiles")
    }

    /// One for each step.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let sizes = Sizes::of(spec);
        let source = |family| {
            systems::source(family, spec)
                .constant("SLOT_BYTES", sizes.slot)
                .constant("FINDINGS_BYTES", sizes.findings)
        };
        let of_step = |step: &Step| match *step {
            Step::Couple => source(&COUPLE).constant("MOST_THREADS", MOST_PIECE_THREADS),
            Step::Judge => source(&JUDGE).constant("MOST_THREADS", MOST_PIECE_THREADS),
            Step::Tiles { scope, spare, ref tiling, .. } => {
                let is_first_pass = scope == Scope::FirstPass;
                let routes: u32 =
                    (0..OPERANDS).map(|index| (tiling.routes[index] as u32) << (2 * index)).sum();
                let is_input =
                    |index: &usize| *index < SOLUTION || (*index > SOLUTION && spare == Spare::Given);
                let stores = match is_first_pass {
                    true => spare == Spare::Backup,
                    false => !matches!(self.answers, Answers::InSolution),
                };
                source(&TILE_SOLVE)
                    .constant("SCOPE", scope as u32)
                    .constant("ROWS", tiling.rows)
                    .constant("ALONE", tiling.alone)
                    .constant("SYSTEMS_FIRST", tiling.systems_first)
                    .constant("ROUTES", routes)
                    .constant(
                        "STAGES_INPUT",
                        (0..OPERANDS).filter(is_input).any(|index| tiling.is_staged(index)),
                    )
                    .constant("GIVEN", spare == Spare::Given)
                    .constant("CHECKS", self.checks && !is_first_pass)
                    .constant("STORES", stores)
                    .constant("MOST_THREADS", tiling.most_threads())
            }
        };
        self.steps.iter().map(of_step).collect()
    }

    /// Bytes for the pieces' slots, for their findings, and for the backup.
    pub fn scratch_bytes(&self, spec: &Spec) -> [usize; 3] {
        let (sizes, tiling) = (Sizes::of(spec), self.tiling());
        let long_systems = if tiling.has_passes() { spec.batch } else { 0 };
        [
            long_systems * (tiling.pieces + 1) * sizes.slot,
            long_systems * tiling.pieces * sizes.findings,
            self.backup.map_or(0, |_| (spec.n * spec.batch).saturating_mul(spec.arithmetic.size())),
        ]
    }
}

/// Mirrors `Parameters` in kernels/solve/pieces.cuh, whose start those in block.cuh share.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shared {
    systems: Systems,
    ledger: LedgerParameters,
    slots: u64,
    findings: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PieceParameters(Shared, i64);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TileParameters(Shared, TilingParameters);

/// A recipe with its kernels and scratch.
pub(super) struct Fast {
    recipe: Recipe,
    kernels: Vec<Kernel>,
    batch: usize,
    slots: Scratch,
    findings: Scratch,
    backup: Scratch,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(gpu: &Gpu, spec: &Spec, recipe: Recipe, kernels: Vec<Kernel>) -> Result<Self> {
        let [slots, findings, backup] = recipe.scratch_bytes(spec).map(|bytes| Scratch::new(gpu, bytes));
        Ok(Self { recipe, kernels, batch: spec.batch, slots: slots?, findings: findings?, backup: backup? })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.tiling().shape
    }

    /// Where the right-hand side is kept for repair, if it is.
    pub fn backup(&self) -> Option<CUdeviceptr> {
        self.recipe.backup.map(|_| self.backup.address())
    }

    pub fn scratch_bytes(&self) -> usize {
        self.slots.len() + self.findings.len() + self.backup.len()
    }

    /// # Safety
    /// As for `Engine::enqueue`. Answers that are given are at `given`.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        origins: &Origins,
        given: CUdeviceptr,
        ledger: &Ledger,
    ) -> Result<()> {
        let shared = |systems| Shared {
            systems,
            ledger: ledger.parameters(),
            slots: self.slots.address(),
            findings: self.findings.address(),
        };
        for (step, kernel) in self.recipe.steps.iter().zip(&self.kernels) {
            if let Step::Tiles { spare, tiling, systems, .. } = step {
                let systems =
                    systems.at(origins, if *spare == Spare::Given { given } else { self.backup.address() });
                let on_chunk = |index: usize| systems.arrays[index].row_zero.is_multiple_of(CHUNK as u64);
                let is_aligned = (0..OPERANDS).all(|index| !tiling.is_staged(index) || on_chunk(index));
                let layout = if is_aligned { &tiling.aligned } else { &tiling.unaligned };
                let launch = Launch::new(tiling.blocks, tiling.threads, layout.bytes)?.overlapping();
                let launch = Launch { cluster: tiling.cluster() as u32, ..launch };
                // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
                unsafe {
                    kernel.launch(stream, launch, &TileParameters(shared(systems), layout.parameters))?
                };
            } else {
                let (tiling, systems) = self.recipe.last_tiles();
                let threads = (tiling.pieces / 2).next_power_of_two().clamp(WARP, MOST_PIECE_THREADS);
                let launch = Launch::new(self.batch, threads, 0)?.overlapping();
                // SAFETY: these kernels touch only the scratch and the ledger, which are sized for the batch.
                unsafe {
                    kernel.launch(stream, launch, &PieceParameters(shared(*systems), tiling.pieces as i64))?
                };
            }
        }
        Ok(())
    }
}
