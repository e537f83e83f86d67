//! Runs a recipe.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::recipe::{MOST_PIECE_THREADS, Recipe, Step};
use super::staging::CHUNK;
use super::systems::{Strided, Systems};
use super::tiling::{Spare, Tiling, TilingParameters, WARP};
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::kernel::{Divisor, Kernel, Launch};
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::Origins;
use crate::cuda::solve::ledger::LedgerParameters;
use crate::problem::Spec;
use crate::strategy::KernelShape;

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
struct TileParameters(Shared, Divisor, TilingParameters);

/// A recipe with its kernels and scratch.
pub(super) struct Fast {
    recipe: Recipe,
    kernels: Vec<Kernel>,
    batch: usize,
    /// For the kernels that touch no array.
    systems: Systems,
    slots: Scratch,
    findings: Scratch,
    backup: Scratch,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(gpu: &Gpu, spec: &Spec, recipe: Recipe, kernels: Vec<Kernel>) -> Result<Self> {
        let [slots, findings, backup] = recipe.scratch_bytes(spec).map(|bytes| Scratch::new(gpu, bytes));
        let systems = Systems::new(spec, &Strided::all(spec, None))?;
        Ok(Self {
            recipe,
            kernels,
            batch: spec.batch,
            systems,
            slots: slots?,
            findings: findings?,
            backup: backup?,
        })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.cut.shape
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
        ledger: LedgerParameters,
    ) -> Result<()> {
        let shared = |systems| Shared {
            systems,
            ledger,
            slots: self.slots.address(),
            findings: self.findings.address(),
        };
        let (cut, mut kernels) = (&self.recipe.cut, &self.kernels[..]);
        for step in &self.recipe.steps {
            if let Step::Tiles(sweep) = step {
                let spare = if sweep.spare == Spare::Given { given } else { self.backup.address() };
                let systems = sweep.systems.at(origins, spare);
                let choice = usize::from(!is_as_aligned_as(&sweep.tilings[0], &systems));
                let tiling = &sweep.tilings[choice];
                let launch = Launch::new(cut.blocks, cut.threads, tiling.shared_bytes)?.overlapping();
                let launch = Launch { cluster: cut.cluster() as u32, ..launch };
                let tiles = Divisor::new(cut.inner_extent.div_ceil(cut.systems));
                // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
                unsafe {
                    kernels[choice].launch(
                        stream,
                        launch,
                        &TileParameters(shared(systems), tiles, tiling.parameters),
                    )?
                };
                kernels = &kernels[sweep.tilings.len()..];
            } else {
                let threads = (cut.pieces / 2).next_power_of_two().clamp(WARP, MOST_PIECE_THREADS);
                let launch = Launch::new(self.batch, threads, 0)?.overlapping();
                // SAFETY: these kernels touch only the scratch and the ledger, which are sized for the batch.
                unsafe {
                    kernels[0].launch(
                        stream,
                        launch,
                        &PieceParameters(shared(self.systems), cut.pieces as i64),
                    )?
                };
                kernels = &kernels[1..];
            }
        }
        Ok(())
    }
}

fn is_as_aligned_as(tiling: &Tiling, systems: &Systems) -> bool {
    let mut arrays = tiling.parameters.staging.iter().zip(&systems.arrays);
    arrays.all(|(staging, array)| staging.is_aligned == 0 || array.row_zero.is_multiple_of(CHUNK as u64))
}
