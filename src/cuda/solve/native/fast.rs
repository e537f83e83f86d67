//! Runs a recipe.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::levels::LevelParameters;
use super::mail::{self, Post};
use super::recipe::{Recipe, Step};
use super::systems::{Strided, Systems};
use super::tiling::{Spare, Tiling, TilingParameters};
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::compile::mirror::mirror;
use crate::cuda::kernel::{CHUNK, Divisor, Kernel, Launch};
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::Origins;
use crate::cuda::solve::ledger::LedgerParameters;
use crate::problem::Spec;
use crate::strategy::KernelShape;

/// Mirrors `Parameters` in kernels/solve/level.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PieceParameters {
    systems: Systems,
    ledger: LedgerParameters,
    level: LevelParameters,
}
mirror!(PieceParameters: systems, ledger, level);

/// Mirrors `Parameters` in kernels/solve/block.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileParameters {
    systems: Systems,
    ledger: LedgerParameters,
    post: Post,
    tiles: Divisor,
    lag: u32,
    tiling: TilingParameters,
    unused: u32,
}
mirror!(TileParameters: systems, ledger, post, tiles, lag, tiling, unused);

/// A recipe with its kernels and scratch.
pub(super) struct Fast {
    recipe: Recipe,
    kernels: Vec<Kernel>,
    /// For the kernels that touch no array.
    systems: Systems,
    mail: Scratch,
    backup: Scratch,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(gpu: &Gpu, spec: &Spec, recipe: Recipe, kernels: Vec<Kernel>) -> Result<Self> {
        let mail = Scratch::repeating(gpu, mail::EMPTY, recipe.mail_bytes)?;
        let backup = Scratch::new(gpu, recipe.backup_bytes(spec))?;
        let systems = Systems::new(spec, &Strided::all(spec, None))?;
        Ok(Self { recipe, kernels, systems, mail, backup })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.cut.shape
    }

    /// Where the right-hand side is kept for repair, if it is.
    pub fn backup(&self) -> Option<CUdeviceptr> {
        self.recipe.backup.map(|_| self.backup.address())
    }

    pub fn scratch_bytes(&self) -> usize {
        self.mail.len() + self.backup.len()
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
        let Recipe { cut, steps, post, lag, cluster, .. } = &self.recipe;
        let mut kernels = &self.kernels[..];
        for step in steps {
            match step {
                Step::Tiles(sweep) => {
                    let spare = if sweep.spare == Spare::Given { given } else { self.backup.address() };
                    let systems = sweep.systems.at(origins, spare);
                    let choice = usize::from(!is_as_aligned_as(&sweep.tilings[0], &systems));
                    let tiling = &sweep.tilings[choice];
                    let launch = Launch::new(cut.blocks(), cut.threads, tiling.shared_bytes)?.overlapping();
                    let launch = Launch { cluster: *cluster as u32, ..launch };
                    let parameters = TileParameters {
                        systems,
                        ledger,
                        post: post.at(self.mail.address()),
                        tiles: Divisor::new(cut.inner_extent.div_ceil(cut.systems)),
                        lag: *lag as u32,
                        tiling: tiling.parameters,
                        unused: 0,
                    };
                    // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
                    unsafe { kernels[choice].launch(stream, launch, &parameters)? };
                    kernels = &kernels[sweep.tilings.len()..];
                }
                Step::Couple(levels) | Step::Judge(levels) => {
                    for level in levels {
                        let parameters = PieceParameters {
                            systems: self.systems,
                            ledger,
                            level: level.parameters(self.mail.address()),
                        };
                        // SAFETY: these kernels touch only the mail and the ledger, which are sized for the batch.
                        unsafe { kernels[0].launch(stream, level.launch, &parameters)? };
                    }
                    kernels = &kernels[1..];
                }
            }
        }
        Ok(())
    }
}

fn is_as_aligned_as(tiling: &Tiling, systems: &Systems) -> bool {
    let mut arrays = tiling.parameters.staging.iter().zip(&systems.arrays);
    arrays.all(|(staging, array)| staging.is_aligned == 0 || array.row_zero.is_multiple_of(CHUNK as u64))
}
