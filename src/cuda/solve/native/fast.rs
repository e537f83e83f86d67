//! Runs a recipe.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUdeviceptr;

use super::levels::LevelParameters;
use super::mail::{self, Post};
use super::recipe::{Recipe, Step};
use super::systems::{Strided, Systems};
use super::tiling::{Tiling, TilingParameters};
use crate::Result;
use crate::cuda::driver::compile::mirror::mirror;
use crate::cuda::driver::kernel::{CHUNK, Divisor, Kernel, Launch};
use crate::cuda::memory::regions::{Region, Regions};
use crate::cuda::solve::call::Call;
use crate::cuda::solve::statuses::StatusBuffers;
use crate::problem::Spec;
use crate::strategy::KernelShape;

/// Mirrors `Parameters` in kernels/solve/level.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PieceParameters {
    systems: Systems,
    ledger: StatusBuffers,
    level: LevelParameters,
}
mirror!(PieceParameters: systems, ledger, level);

/// Mirrors `Parameters` in kernels/solve/block.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileParameters {
    systems: Systems,
    ledger: StatusBuffers,
    post: Post,
    tiles: Divisor,
    lag: u32,
    tiling: TilingParameters,
}
mirror!(TileParameters: systems, ledger, post, tiles, lag, tiling);

/// A recipe with its kernels and scratch.
pub(super) struct Fast {
    recipe: Recipe,
    kernels: Vec<Kernel>,
    /// For the kernels that touch no array.
    systems: Systems,
    mail: Region,
    /// Where the right-hand side is kept for repair, if it is.
    pub backup: Option<Region>,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(spec: &Spec, recipe: Recipe, kernels: Vec<Kernel>, regions: &mut Regions) -> Result<Self> {
        let mail = regions.reserve(recipe.mail_bytes, Some(mail::EMPTY));
        let backup = recipe.backup.map(|_| regions.reserve(recipe.backup_bytes(spec), None));
        let systems = Systems::new(spec, &Strided::operands(spec))?;
        Ok(Self { recipe, kernels, systems, mail, backup })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.cut.shape
    }

    /// # Safety
    /// As for `Native::enqueue`.
    pub unsafe fn enqueue(&self, call: &Call<'_>, candidate: CUdeviceptr) -> Result<()> {
        let &Call { stream, ref origins, statuses: ledger, regions } = call;
        let Recipe { cut, steps, post, lag, .. } = &self.recipe;
        let mut kernels = &self.kernels[..];
        for step in steps {
            match step {
                Step::Tiles(sweep) => {
                    let backup = self.backup.map_or(0, |backup| regions[backup]);
                    let systems = sweep.systems.at(origins, backup, candidate);
                    let choice = usize::from(!is_as_aligned_as(&sweep.tilings[0], &systems));
                    let tiling = &sweep.tilings[choice];
                    let launch = Launch::new(cut.blocks(), cut.threads, tiling.shared_bytes)?.overlapping();
                    let launch = Launch { cluster: cut.cluster() as u32, ..launch };
                    let parameters = TileParameters {
                        systems,
                        ledger,
                        post: post.at(regions[self.mail]),
                        tiles: Divisor::new(cut.inner_extent.div_ceil(cut.systems)),
                        lag: *lag as u32,
                        tiling: tiling.parameters,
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
                            level: level.parameters(regions[self.mail]),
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
